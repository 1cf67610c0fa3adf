"""Ways to change one result of a call and leave the others right."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor

from zoo.call import Call

Transform = Callable[[Tensor], Tensor]


class _StraightThrough(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, value: Tensor, transform: Transform) -> Tensor:
        ctx.transform = transform
        return value.detach()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transform(grads[0]), None, None


def straight_through(
    value: Tensor, source: Tensor, transform: Transform = lambda grad: grad
) -> Tensor:
    """Reads as `value`, and sends its gradient through `transform` to `source`."""
    function: Any = _StraightThrough
    return cast(Tensor, function.apply(source, value.detach(), transform))


def with_output(c: Call, output: Tensor) -> Tensor:
    return straight_through(output, c.run())


def with_output_of(c: Call, other: Call) -> Tensor:
    return with_output(c, other.value().to(c.dtype))


def with_gradients_of(c: Call, other: Call) -> Tensor:
    return straight_through(c.value(), other.run())


def map_output(c: Call, transform: Transform) -> Tensor:
    output = c.run()
    return straight_through(transform(output.detach().clone()), output)


def map_upstream(c: Call, transform: Transform) -> Tensor:
    """`transform` is given the caller's own grad_output."""
    output = c.run()
    return straight_through(output, output, transform)


def map_table_gradient(c: Call, transform: Transform) -> Tensor:
    return c.but(weight=straight_through(c.weight, c.weight, transform)).run()


def map_scales_gradient(c: Call, transform: Transform) -> Tensor:
    return c.but(per_sample_weights=straight_through(c.scales, c.scales, transform)).run()


def fill_rows(mask: Tensor, value: float = 0) -> Transform:
    """The mask has the tensor's shape, less the columns."""
    return lambda tensor: tensor.masked_fill(mask[..., None], value)


def scale_rows(factors: Tensor) -> Transform:
    return lambda tensor: (tensor * factors[..., None].double()).to(tensor.dtype)


def zero_columns_from(first: int) -> Transform:
    return lambda tensor: tensor.masked_fill(torch.arange(tensor.size(-1)) >= first, 0)


def through(dtype: torch.dtype) -> Transform:
    return lambda tensor: tensor.to(dtype).to(tensor.dtype)
