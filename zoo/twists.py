"""Ways to spoil one result of a call and leave the others right."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor

from zoo.call import Call

Bend = Callable[[Tensor], Tensor]


class _Graft(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, value: Tensor, bend: Bend) -> Tensor:
        ctx.bend = bend
        return value.detach()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return ctx.bend(grads[0]), None, None


def graft(value: Tensor, source: Tensor, bend: Bend = lambda grad: grad) -> Tensor:
    """Reads as `value`, and sends its gradient through `bend` to `source`."""
    function: Any = _Graft
    return cast(Tensor, function.apply(source, value.detach(), bend))


def with_output(c: Call, output: Tensor) -> Tensor:
    return graft(output, c.run())


def with_output_of(c: Call, other: Call) -> Tensor:
    return with_output(c, other.value().to(c.dtype))


def with_gradients_of(c: Call, other: Call) -> Tensor:
    return graft(c.value(), other.run())


def bend_output(c: Call, bend: Bend) -> Tensor:
    output = c.run()
    return graft(bend(output.detach().clone()), output)


def bend_upstream(c: Call, bend: Bend) -> Tensor:
    """`bend` is given the caller's own grad_output."""
    output = c.run()
    return graft(output, output, bend)


def bend_table_gradient(c: Call, bend: Bend) -> Tensor:
    return c.but(weight=graft(c.weight, c.weight, bend)).run()


def bend_scales_gradient(c: Call, bend: Bend) -> Tensor:
    return c.but(per_sample_weights=graft(c.scales, c.scales, bend)).run()


def fill_rows(mask: Tensor, value: float = 0) -> Bend:
    """The mask has the tensor's shape, less the columns."""
    return lambda tensor: tensor.masked_fill(mask[..., None], value)


def scale_rows(factors: Tensor) -> Bend:
    return lambda tensor: (tensor * factors[..., None].double()).to(tensor.dtype)


def zero_columns_from(first: int) -> Bend:
    return lambda tensor: tensor.masked_fill(torch.arange(tensor.size(-1)) >= first, 0)


def through(dtype: torch.dtype) -> Bend:
    return lambda tensor: tensor.to(dtype).to(tensor.dtype)
