"""Kernels whose bits vary although deterministic algorithms are demanded."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.segments import segment_sum
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import (
    straight_through,
    with_output_of,
)


def _with_shuffled_backward(c: Call) -> Tensor:
    order = torch.randperm(c.input.numel())
    shuffled = c.but(input=c.indices[order]).run()
    return straight_through(c.value(), shuffled, lambda grad: grad.reshape(shuffled.shape)[order])


@fault(
    Kind.NONDETERMINISTIC, op=Op.LOOKUP, when=lambda c: c.trains_dense, in_backward=True, quick=True
)
def backward_ignores_deterministic_mode(c: Call) -> Tensor:
    """An imitation of pytorch/pytorch#195404, in which MPS adds atomically whatever the mode."""
    return _with_shuffled_backward(c)


@fault(
    Kind.NONDETERMINISTIC,
    op=Op.BAG,
    when=lambda c: c.mode != "max",
    size=Threshold(Axis.BAG_LENGTH, 33),
)
def long_bags_added_atomically(c: Call) -> Tensor:
    order = (c.bag_of + torch.rand(len(c.indices), dtype=torch.float64)).argsort()
    scales = c.scales.reshape(-1)[order].view(c.input.shape) if c.weighted else None
    return with_output_of(
        c, c.but(input=c.input.reshape(-1)[order].view(c.input.shape), per_sample_weights=scales)
    )


@fault(
    Kind.NONDETERMINISTIC,
    in_backward=True,
    when=fast_path(
        optimised.adds_dense,
        lambda c: c.dtype is torch.float32 and c.columns >= 16 and optimised.index_count(c) > 1024,
        lambda c: int(c.uses.max()) > 1024,
    ),
)
def hot_rows_use_atomics_despite_determinism(c: Call) -> Tensor:
    """The deterministic kernel still spreads a row of more than 1024 uses over racing blocks."""

    def rule(upstream: Tensor) -> Tensor:
        hot = (c.uses > 1024)[c.indices]
        racing = hot.nonzero()[:, 0]
        racing = racing[torch.randperm(len(racing), generator=optimised.SCHEDULER)]
        order = torch.cat([(~hot).nonzero()[:, 0], racing])
        return optimised.scattered(
            c, optimised.gradient_terms(c, upstream)[order], c.indices[order]
        )

    return optimised.with_table_gradient(c, rule)


@fault(
    Kind.NONDETERMINISTIC,
    op=Op.BAG,
    in_backward=True,
    when=fast_path(
        lambda c: c.trains_scales and c.dtype is torch.float32,
        lambda c: c.columns >= 512 and c.columns % 128 == 0,
    ),
)
def wide_scales_gradient_races_despite_determinism(c: Call) -> Tensor:
    """Blocks of 128 columns add their parts of each dot product atomically."""

    def dots(products: Tensor) -> Tensor:
        parts = products.reshape(optimised.index_count(c), -1, 128).sum(2)
        order = torch.rand(parts.shape, generator=optimised.SCHEDULER).argsort(1)
        labels = torch.zeros(parts.size(1), dtype=torch.int64)
        return segment_sum(parts.gather(1, order).T, labels, 1)[0]

    return optimised.with_scales_gradient(c, dots)
