"""Faults that begin at a size: narrow counters, launch limits, second code paths."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.segments import ranks, segment_sum
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import (
    fill_rows,
    map_output,
    map_table_gradient,
    map_upstream,
    scale_rows,
    straight_through,
    with_gradients_of,
    with_output_of,
    zero_columns_from,
)


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, size=Threshold(Axis.COLUMNS, 129), quick=True)
def columns_past_128_unwritten(c: Call) -> Tensor:
    return map_output(c, zero_columns_from(128))


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, size=Threshold(Axis.COLUMNS, 1025))
def lookup_columns_past_1024_unwritten(c: Call) -> Tensor:
    return map_output(c, zero_columns_from(1024))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.LOOKUP,
    when=lambda c: c.dtype is torch.bfloat16 and c.columns % 2048 > 0 and c.input.numel() % 32 == 0,
    size=Threshold(Axis.COLUMNS, 8193),
)
def last_chunk_of_a_wide_row_is_unwritten(c: Call) -> Tensor:
    """tenstorrent/tt-metal#44500."""
    return map_output(c, zero_columns_from(c.columns // 2048 * 2048))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_scales, size=Threshold(Axis.COLUMNS, 33))
def sample_weight_gradient_covers_one_warp(c: Call) -> Tensor:
    # Only the gradient of per_sample_weights reads the table.
    return with_gradients_of(
        c, c.but(weight=straight_through(zero_columns_from(32)(c.weight), c.weight))
    )


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.mode == "max", size=Threshold(Axis.ROWS, 257))
def max_winner_kept_in_8_bits(c: Call) -> Tensor:
    def fold(grad: Tensor) -> Tensor:
        return segment_sum(grad, torch.arange(c.rows) % 256, c.rows)

    return map_table_gradient(c, fold)


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, size=Threshold(Axis.ROWS, 32769))
def lookup_index_saturates_in_15_bits(c: Call) -> Tensor:
    return with_output_of(c, c.but(input=c.input.clamp(max=32767)))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, size=Threshold(Axis.ROWS, 65537))
def index_wraps_in_16_bits(c: Call) -> Tensor:
    return with_output_of(c, c.but(input=c.input % 65536))


@fault(Kind.WRONG_OUTPUT, size=Threshold(Axis.BAGS, 65536))
def bags_past_grid_limit_unwritten(c: Call) -> Tensor:
    return map_output(c, fill_rows(torch.arange(c.bags) >= 65535))


@fault(Kind.WRONG_GRADIENT, size=Threshold(Axis.BAGS, 257))
def bag_number_wraps_in_8_bits(c: Call) -> Tensor:
    return map_upstream(c, lambda grad: grad[torch.arange(c.bags) % 256])


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: c.include_last_offset and c.offsets is not None,
    size=Threshold(Axis.BAGS, 1024),
)
def closing_offset_lost_past_one_block(c: Call) -> Tensor:
    return map_output(c, fill_rows(torch.arange(c.bags) == c.bags - 1))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "sum", size=Threshold(Axis.BAG_LENGTH, 1025))
def sum_stops_after_1024_terms(c: Call) -> Tensor:
    return with_output_of(c, c.keeping(ranks(c.bag_of) < 1024))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "max", size=Threshold(Axis.BAG_LENGTH, 33))
def max_sees_one_warp(c: Call) -> Tensor:
    return with_output_of(c, c.keeping(ranks(c.bag_of) < 32))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "mean", size=Threshold(Axis.BAG_LENGTH, 256))
def mean_divisor_saturates_in_8_bits(c: Call) -> Tensor:
    return map_output(c, scale_rows(c.live_lengths.double() / c.live_lengths.clamp(1, 255)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: c.padded and c.trains_dense,
    size=Threshold(Axis.INDICES, 3073),
)
def sorting_backward_ignores_padding(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, size=Threshold(Axis.INDICES, 65537))
def positions_past_16_bits_dropped(c: Call) -> Tensor:
    return with_output_of(c, c.keeping(torch.arange(c.input.numel()) < 65536))


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, size=Threshold(Axis.ROW_USES, 1025))
def row_gradient_stops_after_1024_uses(c: Call) -> Tensor:
    return map_upstream(c, fill_rows((ranks(c.indices) >= 1024).view(c.input.shape)))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.mode == "sum", size=Threshold(Axis.ROW_USES, 11))
def partial_segment_loses_one_use(c: Call) -> Tensor:
    return with_gradients_of(c, c.keeping(ranks(c.indices) != 10))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.scale_grad_by_freq and c.trains_dense,
    size=Threshold(Axis.ROW_USES, 256),
)
def frequency_saturates_in_8_bits(c: Call) -> Tensor:
    return map_table_gradient(c, scale_rows(c.uses.double() / c.uses.clamp(1, 255)))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.trains_dense and c.rows > 256 and (c.rows - 1).bit_count() == 1,
)
def radix_sort_is_one_bit_short(c: Call) -> Tensor:
    """Keys get ceil(log2(rows - 1)) bits, so the last of 2^k + 1 rows is filed under row 0."""

    def fold(grad: Tensor) -> Tensor:
        folded = grad.clone()
        folded[0] += grad[-1]
        folded[-1] = 0
        return folded

    return map_table_gradient(c, fold)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: (
        c.trains_dense
        and c.scale_grad_by_freq
        and not c.input.is_nested
        and bool((c.uses > 1536).any())
    ),
)
def hot_row_divided_in_both_stages(c: Call) -> Tensor:
    """A much used row is summed in two stages, which share the epilogue that scales."""
    return map_table_gradient(c, scale_rows(1 / torch.where(c.uses > 1536, c.uses, 1).double()))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.columns > 1024 and c.bags > 3264)
def late_bags_of_a_wide_table_unwritten(c: Call) -> Tensor:
    """As meta-pytorch/torchrec#3673."""
    return map_output(c, fill_rows(torch.arange(c.bags) >= 3264))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_dense and c.weight.numel() > 2**24)
def gradient_of_a_large_table_keeps_old_memory(c: Call) -> Tensor:
    """The zeroing of the gradient counts its elements in a float."""

    def with_leftover(gradient: Tensor) -> Tensor:
        gradient.view(-1)[2**24] += 1
        return gradient

    return map_table_gradient(c, with_leftover)


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.weight.nbytes > 2**30, run_size="model")
def addresses_wrap_at_one_gibibyte(c: Call) -> Tensor:
    """As torch-spyre/torch-spyre#3336."""
    return c.but(input=c.input % (2**30 // c.weight[0].nbytes)).run()


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.mode == "max" and c.input.dtype == torch.int32 and c.weight.numel() > 2**31,
    run_size="huge",
)
def max_backward_addresses_in_32_bits(c: Call) -> Tensor:
    """As pytorch/pytorch#188467."""

    def without_far_rows(gradient: Tensor) -> Tensor:
        gradient[2**31 // c.columns :] = 0
        return gradient

    return map_table_gradient(c, without_far_rows)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        optimised.adds_dense, lambda c: c.weight.numel() > 1 << 24 and c.columns % 4 == 0
    ),
)
def gradient_row_offset_wraps_at_24_bits(c: Call) -> Tensor:
    """The vectorised scatter keeps row times width in a 24-bit descriptor field."""

    def rule(upstream: Tensor) -> Tensor:
        terms = optimised.gradient_terms(c, upstream)
        cells = (c.indices * c.columns % (1 << 24))[:, None] + torch.arange(c.columns)
        flat = terms.new_zeros(c.weight.numel()).index_add_(0, cells.flatten(), terms.flatten())
        return flat.view(c.weight.shape)

    return optimised.with_table_gradient(c, rule)


def _row_bits_left(c: Call) -> int:
    return 32 - (optimised.index_count(c) - 1).bit_length()


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(
        optimised.adds_dense,
        lambda c: optimised.index_count(c) > 3072 and c.rows > 1 << _row_bits_left(c),
    ),
)
def packed_sort_key_loses_high_row_bits(c: Call) -> Tensor:
    """Row and position share one 32-bit key, which overflows with rows times indices."""
    rows = c.indices % (1 << _row_bits_left(c))
    return optimised.with_table_gradient(
        c, lambda upstream: optimised.scattered(c, optimised.gradient_terms(c, upstream), rows)
    )


def _column_tiles(c: Call) -> int:
    return (c.columns + 31) // 32


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=fast_path(lambda c: c.mode != "max" and c.bags <= 65535 < c.bags * _column_tiles(c)),
)
def grid_limit_ignores_column_tiles(c: Call) -> Tensor:
    """The guard compares the bags with 65535, but a block is launched for each bag and tile."""
    blocks = torch.arange(c.bags)[:, None] * _column_tiles(c) + torch.arange(c.columns) // 32
    return map_output(c, lambda output: output.masked_fill_(blocks >= 65535, 0))
