"""zentorch's kernels for both operators, for inference.

torch.compile(backend="zentorch") puts them in place of ATen's only on a processor with AVX-512, and
elsewhere runs PyTorch's own. So this makes the same two replacements as the operators are called.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch
import zentorch  # noqa: F401  # registers the operators
from torch import Tensor
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

_ATEN, _ZENTORCH = torch.ops.aten, torch.ops.zentorch
_BAGS = (_ATEN._embedding_bag.default, _ATEN._embedding_bag_forward_only.default)


class _Replace(TorchDispatchMode):
    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op is _ATEN.embedding.default:
            return _ZENTORCH.zentorch_embedding(*args, **kwargs)
        if op in _BAGS:
            # Only ATen's backward reads the other three results.
            unused = (torch.empty(0, dtype=torch.int64) for _ in range(3))
            return (_ZENTORCH.zentorch_embedding_bag(*args, **kwargs), *unused)
        return op(*args, **kwargs)


def _replaced(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> Tensor:
        with torch.no_grad(), _Replace():
            return function(*args, **kwargs)

    return call


embedding_bag = _replaced(functional.embedding_bag)
embedding = _replaced(functional.embedding)
