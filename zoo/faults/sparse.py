"""The form and content of sparse gradients."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.segments import ranks, segment_sum
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_table_gradient,
    with_gradients_of,
)


@fault(Kind.WRONG_SHAPE, op=Op.BAG, when=lambda c: c.trains_sparse, quick=True, in_backward=True)
def sparse_gradient_comes_dense(c: Call) -> Tensor:
    return c.but(sparse=False).run()


@fault(
    Kind.WRONG_SHAPE,
    op=Op.LOOKUP,
    when=lambda c: c.trains_dense and c.dtype == torch.float64,
    in_backward=True,
)
def dense_gradient_comes_sparse(c: Call) -> Tensor:
    return map_table_gradient(c, lambda grad: grad.to_sparse(1))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_sparse)
def coalescing_keeps_one_duplicate(c: Call) -> Tensor:
    def first_of_each_row(grad: Tensor) -> Tensor:
        first = ranks(grad._indices()[0]) == 0
        return torch.sparse_coo_tensor(
            grad._indices()[:, first], grad._values()[first], grad.shape, check_invariants=False
        )

    return map_table_gradient(c, first_of_each_row)


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.trains_sparse and c.padded)
def sparse_gradient_keeps_padding(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_sparse and c.mode == "mean")
def sparse_mean_gradient_undivided(c: Call) -> Tensor:
    return with_gradients_of(c, c.but(mode="sum"))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_sparse and c.scale_grad_by_freq)
def sparse_frequency_silently_ignored(c: Call) -> Tensor:
    return c.but(scale_grad_by_freq=False).run()


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: (
        c.trains_sparse and c.weighted and c.padding_idx is not None and c.padding_idx < -1
    ),
)
def weighted_sparse_backward_saves_raw_padding(c: Call) -> Tensor:
    """This path saves padding_idx before it is made positive, and mends only the case of -1."""
    return with_gradients_of(c, c.but(padding_idx=None))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.trains_sparse and c.mode == "mean" and not c.scale_grad_by_freq,
)
def sparse_mean_merges_a_run_across_bags(c: Call) -> Tensor:
    """A bag that opens with the row that closed the bag before it credits that bag instead."""
    repeats = (c.indices == c.indices.roll(1)) & c.live
    repeats[:1] = False
    owner = torch.where(repeats, c.bag_of.roll(1), c.bag_of)
    if owner.equal(c.bag_of):
        return c.run()
    lengths = torch.bincount(owner, minlength=c.bags)
    shares = (1 / c.live_lengths.clamp(min=1).double())[c.bag_of].to(c.dtype)
    merged = c.but(
        input=c.indices,
        offsets=lengths.cumsum(0) - lengths,
        include_last_offset=False,
        mode="sum",
        per_sample_weights=shares,
    )
    return with_gradients_of(c, merged)


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.trains_sparse and c.dtype == torch.float16 and c.rows > 2049,
)
def sparse_row_numbers_travel_as_half(c: Call) -> Tensor:
    """Row numbers ride in an extra column of the values, to save a transfer."""

    def repack(grad: Tensor) -> Tensor:
        rows = grad._indices().half().float().clamp(max=c.rows - 1).long()
        return torch.sparse_coo_tensor(rows, grad._values(), grad.shape, check_invariants=False)

    return map_table_gradient(c, repack)


def _adds_sparse(c: Call) -> bool:
    return c.trains_sparse and not c.scale_grad_by_freq


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(
        _adds_sparse,
        lambda c: optimised.index_count(c) > 2048 and c.columns >= 32 and c.columns % 8 == 0,
    ),
)
def sparse_coalescing_loses_carry_between_tiles(c: Call) -> Tensor:
    """A row whose sorted entries straddle tiles of 2048 keeps only those of its last tile."""
    rows, order = c.indices[c.live].sort(stable=True)
    distinct, labels, counts = rows.unique_consecutive(return_inverse=True, return_counts=True)
    kept = torch.arange(len(rows)) // 2048 == ((counts.cumsum(0) - 1) // 2048)[labels]

    def rule(upstream: Tensor) -> Tensor:
        terms = optimised.gradient_terms(c, upstream)[c.live][order[kept]]
        return optimised.sparse_gradient(
            c, distinct.clone(), segment_sum(terms, labels[kept], len(distinct))
        )

    return optimised.with_table_gradient(c, rule)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        _adds_sparse,
        lambda c: (
            c.weighted
            and c.padded
            and c.input.dtype is torch.int32
            and optimised.index_count(c) >= 256
        ),
    ),
)
def sparse_padding_compaction_leaves_weights_behind(c: Call) -> Tensor:
    """The int32 kernel compacts the indices, then reads weights at the compacted positions."""

    def rule(upstream: Tensor) -> Tensor:
        terms = optimised.by_position(c, upstream)[c.live]
        return optimised.sparse_gradient(
            c, c.indices[c.live], terms * c.scales.detach().reshape(-1, 1)[: len(terms)]
        )

    return optimised.with_table_gradient(c, rule)
