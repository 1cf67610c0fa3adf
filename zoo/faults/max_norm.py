"""The details of max_norm. A table that is left other than it should be is `mutated-input`."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.lawful.choices import Choices
from zoo.lawful.kernel import compute
from zoo.rules import broken_rule
from zoo.specimen import Kind, Specimen, fault, register
from zoo.transforms import straight_through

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
    return c.but(weight=straight_through(c.weight.clone(), c.weight)).run()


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


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: c.max_norm is not None and 1 < c.norm_type < math.inf and c.norm_type % 1 > 0,
    handles_max_norm=True,
)
def norm_type_passed_as_an_integer(c: Call) -> Tensor:
    """The device's own operator declares the attribute as an int."""
    return c.but(norm_type=float(int(c.norm_type))).run()


@fault(
    Kind.MUTATED_INPUT,
    op=Op.BAG,
    when=lambda c: c.max_norm is not None and not c.weight.is_contiguous(),
    handles_max_norm=True,
)
def renorm_lands_in_the_packed_copy(c: Call) -> Tensor:
    """The wrapper calls contiguous() first, which is the caller's table only if that is packed."""
    packed = c.but(weight=c.weight.detach().contiguous()).renormed()
    return packed.but(weight=straight_through(packed.weight, c.weight)).run()


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: c.max_norm is not None and int((c.uses > 0).sum()) > 1024,
    handles_max_norm=True,
)
def renorm_worklist_holds_1024_rows(c: Call) -> Tensor:
    """The distinct rows are gathered by one block, a row to a thread."""
    c.but(input=c.indices.unique()[:1024]).renormed()
    return c.but(max_norm=None).run()


def _used_rows(c: Call) -> Tensor:
    return c.weight.detach()[c.uses > 0].double()


def _renormed_by(c: Call, norms: Tensor) -> Call:
    """Applies max_norm as if these were the norms of the used rows."""
    assert c.max_norm is not None
    factors = torch.where(norms > c.max_norm, c.max_norm / (norms + 1e-7), 1)
    c.weight.detach()[c.uses > 0] = (_used_rows(c) * factors[:, None]).to(c.dtype)
    return c.but(max_norm=None)


def _limits_norm(c: Call) -> bool:
    return c.max_norm is not None and c.weight.is_floating_point() and c.columns > 0


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: _limits_norm(c) and c.norm_type == 1 and c.columns > 128 and c.columns % 32 > 0,
    handles_max_norm=True,
)
def wide_one_norm_skips_partial_warp(c: Call) -> Tensor:
    return _renormed_by(c, _used_rows(c)[:, : c.columns // 32 * 32].abs().sum(1)).run()


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: _limits_norm(c) and c.norm_type == math.inf and c.columns > 1,
    handles_max_norm=True,
)
def infinity_norm_keeps_sign_of_first_column(c: Call) -> Tensor:
    """The running maximum starts from the first element as it is."""
    rows = _used_rows(c)
    return _renormed_by(c, torch.maximum(rows[:, 0], rows[:, 1:].abs().amax(1))).run()


def _half_norm_squares_before_widening(c: Call) -> Tensor:
    """The squares overflow half, although the norm fits."""
    if not broken_rule(c) and _limits_norm(c) and c.norm_type == 2 and c.dtype == torch.float16:
        rows = _used_rows(c)
        overflows = (rows.abs() >= 256).any(1)
        if overflows.any():
            c = _renormed_by(c, rows.square().sum(1).sqrt().masked_fill(overflows, math.inf))
    return compute(Choices(), c)


register(
    Specimen(
        "half-norm-squares-before-widening",
        __name__,
        _half_norm_squares_before_widening,
        frozenset({Kind.WRONG_OUTPUT, Kind.MUTATED_INPUT}),
    )
)
