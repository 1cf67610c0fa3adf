"""A profile's `entry`: both operators with the slow fault that BAGCHECK_ZOO names, if any."""

from __future__ import annotations

import os
from typing import Any

from torch import Tensor

from zoo.call import Call, Op
from zoo.slow.faults import FAULTS

_name = os.environ.get("BAGCHECK_ZOO")
_run = FAULTS[_name].run if _name else Call.run


def embedding_bag(input: Tensor, weight: Tensor, mode: str = "mean", **options: Any) -> Tensor:
    return _run(Call(Op.BAG, input, weight, mode=mode, **options))


def embedding(input: Tensor, weight: Tensor, **options: Any) -> Tensor:
    return _run(Call(Op.LOOKUP, input, weight, **options))
