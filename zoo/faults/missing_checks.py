"""Invalid input that is accepted: each rule overlooked, several only by the smallest step."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.rules import Rule
from zoo.specimen import Kind, fault

_KIND = Kind.MISSING_ERROR


@fault(_KIND, op=Op.LOOKUP, overlooks=Rule.INDEX_LOW)
def negative_index_wraps(c: Call) -> Tensor:
    return c.but(input=torch.where(c.input < 0, c.input + c.rows, c.input)).run()


@fault(_KIND, op=Op.BAG, overlooks=Rule.INDEX_LOW, when=lambda c: c.padded)
def negative_index_taken_for_padding(c: Call) -> Tensor:
    return c.but(input=c.input.masked_fill(c.input < 0, c.padding_row)).run()


@fault(_KIND, op=Op.BAG, overlooks=Rule.INDEX_HIGH, quick=True)
def index_one_past_table_accepted(c: Call) -> Tensor:
    return c.but(input=c.input.masked_fill(c.input == c.rows, 0)).run()


@fault(_KIND, overlooks=Rule.INDEX_HIGH, when=lambda c: c.mode == "max")
def max_clamps_indices(c: Call) -> Tensor:
    return c.but(input=c.input.clamp(max=c.rows - 1)).run()


@fault(_KIND, overlooks=Rule.INDEX_HIGH)
def index_narrowed_to_32_bits_before_check(c: Call) -> Tensor:
    return c.but(input=c.input.int()).run()


@fault(_KIND, op=Op.BAG, overlooks=Rule.PADDING_RANGE, when=lambda c: c.padding_idx == c.rows)
def padding_one_past_table_accepted(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(_KIND, op=Op.LOOKUP, overlooks=Rule.PADDING_RANGE, when=lambda c: (c.padding_idx or 0) < 0)
def lookup_padding_has_no_lower_limit(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(_KIND, overlooks=Rule.TABLE_RANK, when=lambda c: c.weight.dim() > 0)
def table_of_any_rank_accepted(c: Call) -> Tensor:
    return c.but(weight=c.weight[..., None].flatten(1), sparse=False).run()


@fault(_KIND, overlooks=Rule.TABLE_DTYPE, when=lambda c: not c.weight.is_complex())
def integer_bag_table_accepted(c: Call) -> Tensor:
    return c.but(weight=c.weight.float()).run().to(c.dtype)


@fault(_KIND, overlooks=Rule.INPUT_DTYPE, when=lambda c: c.input.is_floating_point())
def float_indices_accepted(c: Call) -> Tensor:
    return c.but(input=c.input.long()).run()


@fault(_KIND, overlooks=Rule.INPUT_RANK, when=lambda c: c.input.dim() == 3)
def bag_input_3d_flattened(c: Call) -> Tensor:
    return c.but(input=c.input.flatten(1), offsets=None, per_sample_weights=None).run()


@fault(_KIND, overlooks=Rule.MODE)
def unknown_mode_means_sum(c: Call) -> Tensor:
    return c.but(mode="sum").run()


@fault(_KIND, overlooks=Rule.MAX_SPARSE)
def max_with_sparse_accepted(c: Call) -> Tensor:
    return c.but(sparse=False).run()


@fault(_KIND, overlooks=Rule.MAX_FREQUENCY)
def max_with_frequency_accepted(c: Call) -> Tensor:
    return c.but(scale_grad_by_freq=False).run()


@fault(_KIND, overlooks=Rule.SCALES_MODE, when=lambda c: c.mode == "mean")
def mean_with_sample_weights_accepted(c: Call) -> Tensor:
    return c.but(per_sample_weights=None).run()


@fault(_KIND, overlooks=Rule.SCALES_SHAPE, when=lambda c: c.scales.numel() >= c.input.numel())
def sample_weights_only_need_to_be_enough(c: Call) -> Tensor:
    scales = c.scales.reshape(-1)[: c.input.numel()].view(c.input.shape)
    return c.but(per_sample_weights=scales).run()


@fault(_KIND, overlooks=Rule.SCALES_DTYPE)
def sample_weights_cast_silently(c: Call) -> Tensor:
    return c.but(per_sample_weights=c.scales.to(c.dtype)).run()


@fault(_KIND, overlooks=Rule.OFFSETS_MISSING)
def missing_offsets_mean_one_bag(c: Call) -> Tensor:
    return c.but(offsets=torch.tensor([0]), include_last_offset=False).run()


@fault(_KIND, overlooks=Rule.OFFSETS_UNWANTED)
def offsets_with_2d_input_ignored(c: Call) -> Tensor:
    return c.but(offsets=None).run()


@fault(_KIND, overlooks=Rule.OFFSETS_RANK)
def offsets_of_any_rank_accepted(c: Call) -> Tensor:
    return c.but(offsets=c.boundaries.reshape(-1)).run()


@fault(_KIND, overlooks=Rule.OFFSETS_DTYPE, when=lambda c: c.boundaries.is_floating_point())
def float_offsets_accepted(c: Call) -> Tensor:
    return c.but(offsets=c.boundaries.long()).run()


@fault(_KIND, overlooks=Rule.OFFSETS_EMPTY)
def absent_closing_offset_accepted(c: Call) -> Tensor:
    return c.weight[:0].clone()


@fault(_KIND, overlooks=Rule.FIRST_OFFSET, when=lambda c: len(c.boundaries) > c.include_last_offset)
def first_offset_unchecked(c: Call) -> Tensor:
    return c.but(offsets=torch.cat([c.boundaries.new_zeros(1), c.boundaries[1:]])).run()


@fault(_KIND, overlooks=Rule.LAST_OFFSET)
def last_offset_clamped(c: Call) -> Tensor:
    return c.but(offsets=c.boundaries.clamp(max=c.input.numel())).run()


def _bad_only_under_zero_weights(c: Call) -> bool:
    return (
        c.weighted and c.rows > 0 and bool((c.scales.reshape(-1)[c.indices >= c.rows] == 0).all())
    )


@fault(
    Kind.MISSING_ERROR,
    op=Op.BAG,
    overlooks=Rule.INDEX_HIGH,
    when=_bad_only_under_zero_weights,
)
def zero_weights_pruned_before_bounds_check(c: Call) -> Tensor:
    """Positions of weight zero are taken for masked, and their indices go unchecked."""
    return c.but(input=c.input.clamp(max=c.rows - 1)).run()


@fault(
    Kind.MISSING_ERROR,
    overlooks=Rule.INDEX_LOW,
    when=lambda c: (
        c.rows > 0
        and len(c.indices) > 256
        and bool((c.indices[:256] >= 0).all())
        and int(c.indices.max()) < c.rows
    ),
)
def minimum_index_read_from_first_block(c: Call) -> Tensor:
    """The host takes the first block's partial minimum for the minimum of the whole input."""
    return c.but(input=c.input.clamp(min=0)).run()


def _bad_only_in_tail(c: Call) -> bool:
    checked = len(c.indices) // 16 * 16
    return checked > 0 and bool((c.indices[:checked] < c.rows).all()) and c.rows > 0


@fault(Kind.MISSING_ERROR, overlooks=Rule.INDEX_HIGH, when=_bad_only_in_tail)
def bounds_check_skips_vector_tail(c: Call) -> Tensor:
    return c.but(input=c.input.clamp(max=c.rows - 1)).run()
