"""The form and content of sparse gradients."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.segments import ranks
from zoo.specimen import Kind, fault
from zoo.transforms import map_table_gradient, with_gradients_of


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
