"""Faults that only certain numbers expose."""

import math

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.segments import segment_sum, winners
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_output,
    map_upstream,
    straight_through,
    with_gradients_of,
)


def _with_nan(c: Call, where: Tensor) -> Tensor:
    return map_output(c, lambda output: output.masked_fill(where, math.nan))


def _not_finite(c: Call) -> Tensor:
    return ~c.weight.isfinite()


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "max" and not c.weight.requires_grad, quick=True)
def inference_max_starts_from_zero(c: Call) -> Tensor:
    return c.run().clamp(min=0)


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "max")
def max_starts_from_lowest_finite(c: Call) -> Tensor:
    return map_output(c, lambda output: output.clamp(min=torch.finfo(c.dtype).min))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.mode == "max" and c.trains_dense)
def every_tied_winner_gets_whole_gradient(c: Call) -> Tensor:
    bags, terms = c.bag_of[c.live], c.weight.index_select(0, c.indices[c.live])
    won = winners(terms.detach(), bags, c.bags)
    return straight_through(c.value(), segment_sum(terms.masked_fill(~won, 0), bags, c.bags))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.mode == "max" and c.trains_dense)
def max_gradient_goes_to_largest_magnitude(c: Call) -> Tensor:
    return with_gradients_of(c, c.but(weight=straight_through(c.weight.abs(), c.weight)))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.padded and c.mode in ("sum", "mean"))
def padding_masked_by_multiplying(c: Call) -> Tensor:
    return _with_nan(c, (c.live_lengths < c.lengths)[:, None] & _not_finite(c)[c.padding_row])


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP)
def one_hot_product_reads_every_row(c: Call) -> Tensor:
    bad = _not_finite(c)
    return _with_nan(c, bad.sum(0) > bad[c.indices].view(*c.input.shape, c.columns))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "sum" and c.bags > 1 and c.rows > 0)
def short_bags_filled_with_masked_row_zero(c: Call) -> Tensor:
    return _with_nan(c, (c.lengths < c.lengths.max())[:, None] & _not_finite(c)[0])


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP)
def lookup_loses_sign_of_zero(c: Call) -> Tensor:
    return map_output(c, lambda output: output.masked_fill(output == 0, 0))


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.weight.is_floating_point())
def lookup_flushes_subnormals(c: Call) -> Tensor:
    tiny = torch.finfo(c.dtype).tiny
    return map_output(c, lambda output: torch.where(output.abs() < tiny, output * 0, output))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "sum")
def sum_turns_nan_into_zero(c: Call) -> Tensor:
    return map_output(c, lambda output: output.masked_fill(output.isnan(), 0))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.dtype == torch.float16)
def half_gradient_saturates(c: Call) -> Tensor:
    return map_upstream(c, lambda grad: grad.clamp(-65504, 65504))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.mode == "max" and c.padded)
def max_masks_padding_with_minus_10000(c: Call) -> Tensor:
    """The constant comes from an attention mask, where it was low enough."""
    masked = (c.live_lengths < c.lengths)[:, None]
    return map_output(c, lambda out: torch.where(masked, out.clamp(min=-1e4), out))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.dtype == torch.float32 and len(c.indices) > 64,
)
def long_max_compares_float_bits_as_integers(c: Call) -> Tensor:
    """Bags of over 64 use an integer atomic maximum, which reverses the negative numbers."""
    lowest = -c.but(weight=-c.weight.detach()).value()
    long = (c.lengths > 64)[:, None]
    return map_output(c, lambda out: torch.where(long & (out < 0), lowest, out))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=fast_path(
        lambda c: c.mode != "max" and not c.padded and c.columns % 16 == 0,
        lambda c: (
            c.weight.is_contiguous() and c.bags > 1 and optimised.index_count(c) >= 8 * c.bags
        ),
    ),
)
def tail_lanes_multiply_next_bag_by_zero(c: Call) -> Tensor:
    """Rows are read eight at a time and masked by a factor, so the next bag's inf or NaN leaks."""
    lanes = torch.arange(7)
    positions = (c.starts + c.lengths)[:, None] + lanes
    masked = (lanes < (-c.lengths % 8)[:, None]) & (positions < optimised.index_count(c))
    rows = c.weight.detach()[c.indices[positions.clamp(max=optimised.index_count(c) - 1)]]
    leaked = (~rows.isfinite() & masked[..., None]).any(1)
    return map_output(c, lambda output: output.masked_fill_(leaked, torch.nan))
