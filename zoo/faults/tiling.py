"""Kernels that work in tiles, warps or blocks, and get an edge or a tail wrong."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.segments import ranks, segment_sum
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import (
    map_output,
    map_scales_gradient,
    map_table_gradient,
    map_upstream,
    scale_rows,
    with_output,
    with_output_of,
    zero_columns_from,
)


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.dtype == torch.float16, size=Threshold(Axis.COLUMNS, 9))
def half_vector_tail_unwritten(c: Call) -> Tensor:
    return map_output(c, zero_columns_from(c.columns // 8 * 8))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.mode == "max", size=Threshold(Axis.COLUMNS, 65))
def max_gradient_skips_column_tail(c: Call) -> Tensor:
    return map_upstream(c, zero_columns_from(c.columns // 64 * 64))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.columns % 32 == 0,
    size=Threshold(Axis.COLUMNS, 32),
)
def full_column_tile_loses_last_lane(c: Call) -> Tensor:
    return map_output(c, zero_columns_from(c.columns - 1))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_dense, size=Threshold(Axis.ROWS, 33))
def gradient_row_tail_starts_dirty(c: Call) -> Tensor:
    tail = torch.arange(c.rows) >= c.rows // 32 * 32
    return map_table_gradient(c, lambda grad: grad + tail[:, None])


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.weighted, size=Threshold(Axis.BAG_LENGTH, 5), quick=True)
def unrolled_tail_ignores_sample_weights(c: Call) -> Tensor:
    length = c.lengths[c.bag_of]
    tail = ((length > 4) & (ranks(c.bag_of) >= length // 4 * 4)).view(c.input.shape)
    return with_output_of(c, c.but(per_sample_weights=c.scales.masked_fill(tail, 1)))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_scales, size=Threshold(Axis.INDICES, 513))
def sample_weight_gradient_skips_last_block(c: Call) -> Tensor:
    count = c.input.numel()
    tail = (torch.arange(count) >= count // 512 * 512).view(c.input.shape)
    return map_scales_gradient(c, lambda grad: grad.masked_fill(tail, 0))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.mode == "sum")
def empty_bag_on_tile_edge_takes_the_carry(c: Call) -> Tensor:
    """A segmented scan hands its carry to the first bag of the next tile of 128 positions."""
    starts = c.starts
    inside = (starts > 0) & (starts < len(c.indices))
    hit = inside & (starts % 128 == 0) & (c.lengths == 0) & (c.lengths.roll(1) > 0)
    return map_output(c, lambda out: torch.where(hit[:, None], out.roll(1, 0), out))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.padded)
def warp_of_padding_ends_the_bag(c: Call) -> Tensor:
    """A ballot that finds no live lane among 32 is taken for the end of the bag."""
    places = c.places
    warp = (places % 32 == 0).cumsum(0) - 1
    idle = torch.bincount(warp[~c.live], minlength=len(warp))[warp] == 32
    before = idle.cumsum(0) - idle.long()
    return with_output_of(c, c.keeping(before == before[c.starts[c.bag_of]]))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.weighted)
def lone_tail_position_takes_stale_sample_weight(c: Call) -> Tensor:
    """Weights are staged 64 at a time, and a last stage of one is never loaded."""
    places = c.places
    stale = (places > 0) & (places % 64 == 0) & (places == c.lengths[c.bag_of] - 1)
    scales = c.scales.detach().reshape(-1)
    staged = torch.where(stale, scales.roll(64), scales)
    return with_output_of(c, c.but(per_sample_weights=staged.reshape(c.input.shape)))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: (
        c.trains_dense
        and c.dtype in (torch.float16, torch.bfloat16)
        and c.columns > 8
        and c.weight.numel() % 2 == 1
    ),
)
def paired_atomics_drop_last_element_of_odd_table(c: Call) -> Tensor:
    def drop(grad: Tensor) -> Tensor:
        dropped = grad.clone()
        dropped[-1, -1] = 0
        return dropped

    return map_table_gradient(c, drop)


def _column_tiles(c: Call) -> int:
    return (c.columns + 31) // 32


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.mode == "sum" and c.columns > 64 and c.bags * _column_tiles(c) > 2048,
)
def persistent_block_keeps_its_accumulator(c: Call) -> Tensor:
    """Wide tables get 2048 blocks of 32 columns, which clear their sums only on entry."""
    stride = max(2048 // _column_tiles(c), 1)

    def carry(out: Tensor) -> Tensor:
        for first in range(stride, c.bags, stride):
            wave = out[first : first + stride]
            wave += out[first - stride : first - stride + len(wave)]
        return out

    return map_output(c, carry)


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.padded and c.bags > 0 and int(c.lengths.max()) > 512,
)
def split_mean_counts_padding_of_later_parts(c: Call) -> Tensor:
    """A bag is split every 512 positions, and only the first part reports its padding."""
    places = c.places
    counted = torch.bincount(c.bag_of[c.live | (places >= 512)], minlength=c.bags)
    return map_output(c, scale_rows(c.live_lengths.double() / counted.clamp(min=1)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: (
        c.trains_dense and c.scale_grad_by_freq and c.padded and 1024 < len(c.indices) <= 3072
    ),
)
def midsize_padded_frequency_counted_per_block(c: Call) -> Tensor:
    """Between the one-block kernel and the sorting one, each 1024 positions count alone."""
    keys = torch.arange(len(c.indices)) // 1024 * c.rows + c.indices
    excess = c.uses[c.indices].double() / torch.bincount(keys)[keys]
    return map_upstream(c, scale_rows(excess.reshape(c.input.shape)))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=fast_path(
        lambda c: c.dtype is torch.float16 and c.mode == "sum" and not c.weighted,
        lambda c: (
            c.columns % 64 == 0 and c.weight.is_contiguous() and optimised.longest_bag(c) > 32
        ),
    ),
)
def unrolled_half_sum_drops_remainder(c: Call) -> Tensor:
    """Bags of more than 32 are added four rows at a time, with no loop for the rest."""
    lengths = c.lengths[c.bag_of]
    return with_output_of(c, c.keeping((lengths <= 32) | (c.places < lengths // 4 * 4)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=fast_path(
        optimised.adds_dense,
        lambda c: c.dtype in optimised.NARROW and optimised.index_count(c) >= 256,
        lambda c: c.columns > 1024 and c.columns % 8 == 0 and c.columns % 512,
    ),
)
def wide_backward_skips_partial_column_tile(c: Call) -> Tensor:
    """Tiles of 512 columns are counted by floor division: widths such as 1280 and 1600 lose one."""
    return map_table_gradient(c, zero_columns_from(c.columns // 512 * 512))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=fast_path(
        lambda c: c.mode == "mean" and not c.padded and c.columns >= 64 and c.columns % 4 == 0,
        lambda c: c.bags <= 32 and optimised.longest_bag(c) > 1024,
    ),
)
def split_mean_averages_chunk_means(c: Call) -> Tensor:
    """A few long bags are split into chunks of 1024, and the short last one weighs as much."""
    lengths = c.lengths[c.bag_of]
    chunk_sizes = (lengths - c.places // 1024 * 1024).clamp(max=1024)
    divisors = chunk_sizes * ((lengths + 1023) // 1024)
    terms = optimised.widened(c.weight.detach()[c.indices]) / divisors[:, None]
    return with_output(c, segment_sum(terms, c.bag_of, c.bags).to(c.dtype))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        lambda c: c.trains_scales and optimised.index_count(c) >= 256 and c.weight.is_contiguous(),
        lambda c: 128 < c.columns <= 1024 and c.columns % 32 == 0 and c.columns & (c.columns - 1),
    ),
)
def scales_gradient_assumes_power_of_two_warps(c: Call) -> Tensor:
    """The tree over a block's warps leaves some out at widths such as 192, 384 and 768."""
    reached = 1 << (c.columns.bit_length() - 1)
    return optimised.with_scales_gradient(c, lambda products: products[:, :reached].sum(1))
