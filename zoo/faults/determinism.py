"""Kernels whose bits vary although deterministic algorithms are demanded."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import straight_through, with_output_of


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
