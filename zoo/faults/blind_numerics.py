"""Written without sight of the generators: faults of arithmetic, of values and of state."""

import math

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.lawful.kernel import compute
from zoo.lawful.switches import Switches
from zoo.rules import broken_rule
from zoo.specimen import Kind, Specimen, fault, register
from zoo.twists import (
    bend_output,
    bend_scales_gradient,
    bend_upstream,
    scale_rows,
    with_gradients_of,
    with_output_of,
)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.bags == c.columns >= 5,
    batch="blind",
)
def mean_gradient_divisor_broadcast_along_columns(c: Call) -> Tensor:
    """The lowering finds the axis of the bag sizes by its extent, and the last match wins."""
    counts = c.live_lengths.clamp(min=1).double()
    return bend_upstream(c, lambda grad: (grad * (counts[:, None] / counts)).to(grad.dtype))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.padded and c.bags > 0 and int(c.lengths.max()) > 512,
    batch="blind",
)
def split_mean_counts_padding_of_later_parts(c: Call) -> Tensor:
    """A bag is split every 512 positions, and only the first part reports its padding."""
    places = torch.arange(len(c.indices)) - (c.lengths.cumsum(0) - c.lengths)[c.bag_of]
    counted = torch.bincount(c.bag_of[c.live | (places >= 512)], minlength=c.bags)
    return bend_output(c, scale_rows(c.live_lengths.double() / counted.clamp(min=1)))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.dtype == torch.float32 and len(c.indices) > 64,
    batch="blind",
)
def long_max_compares_float_bits_as_integers(c: Call) -> Tensor:
    """Bags of over 64 use an integer atomic maximum, which reverses the negative numbers."""
    lowest = -c.but(weight=-c.weight.detach()).value()
    long = (c.lengths > 64)[:, None]
    return bend_output(c, lambda out: torch.where(long & (out < 0), lowest, out))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: (
        c.weighted
        and c.dtype == torch.float32
        and c.bags >= 16
        and c.columns > 0
        and c.columns % 8 == 0
    ),
    batch="blind",
)
def matrix_unit_reads_sample_weights_as_tf32(c: Call) -> Tensor:
    bits = c.scales.detach().contiguous().view(torch.int32) & -(1 << 13)
    return with_output_of(c, c.but(per_sample_weights=bits.view(torch.float32)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.trains_scales and c.dtype == torch.float64 and c.columns > 256,
    batch="blind",
)
def wide_dot_product_meets_in_float32_scratch(c: Call) -> Tensor:
    return bend_scales_gradient(c, lambda grad: grad.float().double())


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: c.trains_sparse and c.columns >= 4,
    batch="blind",
)
def sparse_gradient_prunes_rows_that_sum_to_zero(c: Call) -> Tensor:
    """Rows of zeros are to be left out, and the test for one forgets the absolute value."""
    return bend_upstream(c, lambda grad: grad.masked_fill(grad.double().sum(-1, True) == 0, 0))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: (
        c.trains_dense and c.scale_grad_by_freq and c.padded and 1024 < len(c.indices) <= 3072
    ),
    batch="blind",
)
def midsize_padded_frequency_counted_per_block(c: Call) -> Tensor:
    """Between the one-block kernel and the sorting one, each 1024 positions count alone."""
    keys = torch.arange(len(c.indices)) // 1024 * c.rows + c.indices
    excess = c.uses[c.indices].double() / torch.bincount(keys)[keys]
    return bend_upstream(c, scale_rows(excess.reshape(c.input.shape)))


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
    batch="blind",
)
def wide_one_norm_skips_partial_warp(c: Call) -> Tensor:
    return _renormed_by(c, _used_rows(c)[:, : c.columns // 32 * 32].abs().sum(1)).run()


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: _limits_norm(c) and c.norm_type == math.inf and c.columns > 1,
    handles_max_norm=True,
    batch="blind",
)
def infinity_norm_keeps_sign_of_first_column(c: Call) -> Tensor:
    """The running maximum starts from the first element as it is."""
    rows = _used_rows(c)
    return _renormed_by(c, torch.maximum(rows[:, 0], rows[:, 1:].abs().amax(1))).run()


def _half_norm_squares_before_widening(c: Call) -> Tensor:
    """Lawful in half's own accumulator. PyTorch is not right in float32, so it is no base here."""
    if not broken_rule(c) and _limits_norm(c) and c.norm_type == 2 and c.dtype == torch.float16:
        rows = _used_rows(c)
        overflows = (rows.abs() >= 256).any(1)
        if overflows.any():
            c = _renormed_by(c, rows.square().sum(1).sqrt().masked_fill(overflows, math.inf))
    return compute(Switches(), c)


register(
    Specimen(
        "half-norm-squares-before-widening",
        _half_norm_squares_before_widening,
        frozenset({Kind.WRONG_OUTPUT, Kind.MUTATED_INPUT}),
        batch="blind",
        held_to_float32=True,
    )
)


_last_compiled: dict[tuple[object, ...], int | None] = {}


@fault(
    Kind.WRONG_GRADIENT,
    Kind.FLAKY,
    op=Op.LOOKUP,
    when=lambda c: c.trains_dense and c.padded,
    batch="blind",
)
def padding_row_missing_from_graph_key(c: Call) -> Tensor:
    """The latest backward graph is kept, with the padding row that it was compiled for."""
    key = (c.input.shape, c.weight.shape, c.dtype, c.scale_grad_by_freq)
    if key not in _last_compiled:
        _last_compiled.clear()
        _last_compiled[key] = c.padding_idx
    return with_gradients_of(c, c.but(padding_idx=_last_compiled[key]))
