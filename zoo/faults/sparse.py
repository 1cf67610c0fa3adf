"""The form and content of sparse gradients."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.segments import ranks
from zoo.specimen import Kind, fault
from zoo.twists import bend_table_gradient, with_gradients_of


@fault(Kind.WRONG_SHAPE, op=Op.BAG, when=lambda c: c.trains_sparse, quick=True)
def sparse_gradient_comes_dense(c: Call) -> Tensor:
    return c.but(sparse=False).run()


@fault(Kind.WRONG_SHAPE, op=Op.LOOKUP, when=lambda c: c.trains_dense and c.dtype == torch.float64)
def dense_gradient_comes_sparse(c: Call) -> Tensor:
    return bend_table_gradient(c, lambda grad: grad.to_sparse(1))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_sparse)
def coalescing_keeps_one_duplicate(c: Call) -> Tensor:
    def first_of_each_row(grad: Tensor) -> Tensor:
        first = ranks(grad._indices()[0]) == 0
        return torch.sparse_coo_tensor(
            grad._indices()[:, first], grad._values()[first], grad.shape, check_invariants=False
        )

    return bend_table_gradient(c, first_of_each_row)


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.trains_sparse and c.padded)
def sparse_gradient_keeps_padding(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_sparse and c.mode == "mean")
def sparse_mean_gradient_undivided(c: Call) -> Tensor:
    return with_gradients_of(c, c.but(mode="sum"))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_sparse and c.scale_grad_by_freq)
def sparse_frequency_silently_ignored(c: Call) -> Tensor:
    return c.but(scale_grad_by_freq=False).run()
