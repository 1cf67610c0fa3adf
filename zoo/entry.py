"""A profile's `entry`: both operators, as the specimen that BAGCHECK_ZOO names.

"first+second" is the second fault laid over the first.
"""

from __future__ import annotations

import os

from torch import Tensor

from zoo.call import Call, Op
from zoo.catalogue import specimens
from zoo.dispatch import replace_kernel

_names = os.environ.get("BAGCHECK_ZOO", "").split("+")
if len(_names) > 2 or not set(_names) <= set(specimens()):
    raise ImportError(f"BAGCHECK_ZOO is {'+'.join(_names)!r}; see `python -m zoo --list`")
_behave = specimens()[_names[-1]].behaviour
_below = specimens()[_names[0]].behaviour if len(_names) == 2 else None
for _name in _names:
    specimens()[_name].start()
    for _kernel, _replacement in specimens()[_name].kernels.items():
        replace_kernel(_kernel, _replacement)
globals().update(specimens()[_names[-1]].functions)


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    return _behave(Call(Op.BAG, **locals(), below=_below))


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    return _behave(Call(Op.LOOKUP, **locals(), below=_below))
