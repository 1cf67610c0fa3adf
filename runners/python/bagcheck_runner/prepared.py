"""A lookup that gets its table and options once, and then one batch after another."""

from __future__ import annotations

from typing import Any

import torch

from bagcheck_runner.arguments import TensorArgument
from bagcheck_runner.operators import Operator


class PreparedLookup:
    def __init__(self, operator: Operator, options: dict[str, Any], tensors: list[TensorArgument]):
        assert operator.replacement is not None
        self._own_batch = {each.name: each.leaf for each in tensors}
        self._run = operator.replacement(self._own_batch.pop("weight"), **options)

    def call(self, tensors: list[TensorArgument]) -> Any:
        """With these in place of the case's own."""
        batch = self._own_batch | {each.name: each.leaf for each in tensors}
        output = self._run(batch.pop("input"), **batch)
        # A pool must not take the memory back when only the tensor object has gone.
        return output.detach() if isinstance(output, torch.Tensor) else output
