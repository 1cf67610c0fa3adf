"""A lookup that is prepared once, with a hook for each part that a compiler or a runtime has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

from zoo.call import Call, Op
from zoo.imitations.imitation import Imitation
from zoo.rules import broken_rule

# What one prepared lookup keeps between its calls.
State = dict[Any, Any]


class Prepared(Imitation):
    operators = ("prepare_embedding_bag", "prepare_embedding")

    def table(self, weight: Tensor) -> Tensor:
        return weight.clone()

    def run(self, c: Call, state: State) -> Tensor:
        """Gets the valid calls on a floating table."""
        return c.run()

    def _prepare(self, op: Op, weight: Tensor, options: dict[str, Any]) -> Callable[..., Tensor]:
        table = self.table(weight)
        state: State = {}

        def run(input: Tensor, **batch: Any) -> Tensor:
            call = Call(op, input, table, **batch, **options)
            return call.run() if broken_rule(call) else self.run(call, state)

        return run

    def prepare_embedding_bag(self, weight: Tensor, **options: Any) -> Callable[..., Tensor]:
        return self._prepare(Op.BAG, weight, {"mode": "mean"} | options)

    def prepare_embedding(self, weight: Tensor, **options: Any) -> Callable[..., Tensor]:
        return self._prepare(Op.LOOKUP, weight, options)
