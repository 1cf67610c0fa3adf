"""Fast paths that are chosen by a test that is too weak."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_scales_gradient,
    map_upstream,
    with_output_of,
)


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_scales, quick=True)
def zero_sample_weight_skips_position(c: Call) -> Tensor:
    return map_scales_gradient(c, lambda grad: grad.masked_fill(c.scales == 0, 0))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: c.trains_sparse and c.columns >= 4,
)
def sparse_gradient_prunes_rows_that_sum_to_zero(c: Call) -> Tensor:
    """Rows of zeros are to be left out, and the test for one forgets the absolute value."""
    return map_upstream(c, lambda grad: grad.masked_fill(grad.double().sum(-1, True) == 0, 0))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: (
        c.offsets is not None
        and c.bags >= 4
        and bool(c.lengths[0] == c.lengths[-1])
        and int(c.lengths[0]) * c.bags == len(c.indices) >= 2 * c.bags
    ),
)
def equal_bags_inferred_from_first_and_last(c: Call) -> Tensor:
    even = torch.arange(len(c.boundaries)) * c.lengths[0]
    return with_output_of(c, c.but(offsets=even))


def _reading(c: Call, indices: Tensor) -> Call:
    return c.but(input=indices.reshape(c.input.shape))


def _spans_like_a_range(c: Call) -> bool:
    count = len(c.indices)
    return (
        count >= 8
        and int(c.indices[-1] - c.indices[0]) == count - 1
        and bool((c.indices.diff() >= 0).all())
    )


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=_spans_like_a_range)
def sorted_lookup_taken_for_a_slice(c: Call) -> Tensor:
    """The test for consecutive rows forgets that a repeat can make up for a gap."""
    return with_output_of(c, _reading(c, c.indices[0] + torch.arange(len(c.indices))))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.rows > 4096)
def row_cache_compares_12_bits_of_the_index(c: Call) -> Tensor:
    """The row just read is kept in registers for the next position of the bag."""
    previous = c.indices.roll(1)
    hit = (c.places > 0) & c.live & c.live.roll(1) & ((c.indices - previous) % 4096 == 0)
    return with_output_of(c, _reading(c, torch.where(hit, previous, c.indices)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.bags == c.columns >= 5,
)
def mean_gradient_divisor_broadcast_along_columns(c: Call) -> Tensor:
    """The lowering finds the axis of the bag sizes by its extent, and the last match wins."""
    counts = c.live_lengths.clamp(min=1).double()
    return map_upstream(c, lambda grad: (grad * (counts[:, None] / counts)).to(grad.dtype))


def _has_hot_row(c: Call) -> bool:
    return optimised.index_count(c) >= 512 and int(c.uses.max()) >= max(
        512, optimised.index_count(c) // 16
    )


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(optimised.adds_dense, lambda c: c.weighted and c.rows >= 1024, _has_hot_row),
)
def hot_row_accumulator_omits_sample_weights(c: Call) -> Tensor:
    """The most used row of a large table is added in shared memory, by an unweighted loop."""
    hot = (c.indices == c.uses.argmax()).view(c.input.shape)
    other = c.but(per_sample_weights=c.scales.detach().masked_fill(hot, 1))
    return optimised.with_table_gradient(
        c, lambda upstream: optimised.scattered(c, optimised.gradient_terms(other, upstream))
    )


def _each_bag_ascends(c: Call) -> bool:
    return not ((c.indices.diff() < 0) & (c.places[1:] > 0)).any()


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        optimised.adds_dense,
        lambda c: optimised.index_count(c) >= max(256, 4 * c.bags),
        _each_bag_ascends,
    ),
)
def sorted_bags_skip_the_global_sort(c: Call) -> Tensor:
    """Bags that each ascend, as CSR rows do, pass for sorted: a row's last run replaces others."""
    runs = c.indices.unique_consecutive(return_inverse=True)[1]
    last = runs.new_zeros(c.rows).scatter_reduce_(0, c.indices, runs, "amax")
    lost = (runs != last[c.indices])[:, None]
    return optimised.with_table_gradient(
        c, lambda g: optimised.scattered(c, optimised.gradient_terms(c, g).masked_fill(lost, 0))
    )
