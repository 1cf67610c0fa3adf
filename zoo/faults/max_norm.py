"""The details of max_norm. A table that is left other than it should be is `mutated-input`."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault
from zoo.twists import graft

_fault = partial(
    fault, when=lambda c: c.max_norm is not None and c.columns > 0, handles_max_norm=True
)
_BOTH = (Kind.WRONG_OUTPUT, Kind.MUTATED_INPUT)


def _renorming_rows(c: Call, rows: Tensor) -> Tensor:
    c.but(input=rows).renormed()
    return c.but(max_norm=None).run()


def _rescaling(c: Call, factors: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """`factors` gets the limit over the norm for each indexed row, and how often it is used."""
    if c.weight.is_floating_point():
        rows = c.uses.nonzero()[:, 0]
        values = c.weight.detach()[rows].double()
        ratios = c.max_norm / (torch.linalg.vector_norm(values, c.norm_type, dim=1) + 1e-7)
        factor = factors(ratios, c.uses[rows]).nan_to_num(nan=1)
        c.weight.data[rows] = (values * factor[:, None]).to(c.dtype)
    return c.but(max_norm=None).run()


@_fault(Kind.MUTATED_INPUT, quick=True)
def max_norm_not_written_back(c: Call) -> Tensor:
    return c.but(weight=graft(c.weight.clone(), c.weight)).run()


@_fault(Kind.MUTATED_INPUT)
def max_norm_applied_to_whole_table(c: Call) -> Tensor:
    return _renorming_rows(c, torch.arange(c.rows))


@_fault(Kind.MUTATED_INPUT, op=Op.BAG)
def max_norm_skips_padding_row(c: Call) -> Tensor:
    return _renorming_rows(c, c.indices[c.live])


@_fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP)
def max_norm_applied_after_lookup(c: Call) -> Tensor:
    output = c.but(max_norm=None).run()
    c.renormed()
    return output


@_fault(*_BOTH)
def norm_type_ignored(c: Call) -> Tensor:
    return c.but(norm_type=2.0).run()


@_fault(*_BOTH)
def max_norm_narrowed_to_float32(c: Call) -> Tensor:
    narrowed = torch.tensor(c.max_norm, dtype=torch.float32).item()
    return c.but(max_norm=narrowed if c.dtype == torch.float64 else c.max_norm).run()


@_fault(*_BOTH, op=Op.BAG)
def max_norm_applied_once_per_use(c: Call) -> Tensor:
    if not (c.uses > 1).any():
        return c.run()
    return _rescaling(c, lambda ratios, uses: ratios.clamp(max=1) ** uses)


@_fault(*_BOTH, op=Op.LOOKUP)
def max_norm_stretches_short_rows(c: Call) -> Tensor:
    return _rescaling(c, lambda ratios, _: ratios)
