"""Faults that show only under a transform, in an implementation that is otherwise right."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.lawful.composite import DENSE_GRADIENTS, composite
from zoo.specimen import Behaviour, Kind, Specimen, register
from zoo.transforms import Transform, scale_rows, straight_through, through


def _fault(kind: Kind, quick: bool = False) -> Callable[[Behaviour], None]:
    def decorate(misbehave: Behaviour) -> None:
        name = misbehave.__name__.replace("_", "-")
        register(
            Specimen(
                name, __name__, misbehave, frozenset({kind}), quick=quick, settings=DENSE_GRADIENTS
            )
        )

    return decorate


def _unchanged(tensor: Tensor) -> Tensor:
    return tensor


def _identity(
    tensor: Tensor,
    gradient: Transform = _unchanged,
    tangent: Transform = _unchanged,
    batch: Transform = _unchanged,
) -> Tensor:
    """The tensor, but for what each mode does to it. `batch` gets the samples along dimension 0."""

    class Identity(torch.autograd.Function):
        @staticmethod
        def forward(value: Tensor) -> Tensor:
            return value.clone()

        @staticmethod
        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            pass

        @staticmethod
        def backward(ctx: Any, *grads: Tensor) -> Tensor:
            return gradient(grads[0])

        @staticmethod
        def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
            return tangent(tangents[0])

        @staticmethod
        def vmap(info: Any, in_dims: tuple[int], *args: Tensor) -> tuple[Tensor, int]:
            return _identity(batch(args[0].movedim(in_dims[0], 0)), gradient, tangent), 0

    function: Any = Identity
    return cast(Tensor, function.apply(tensor))


def _is_mean(c: Call) -> bool:
    return c.mode == "mean" and not c.input.is_nested


@_fault(Kind.WRONG_GRADIENT, quick=True)
def tangent_of_mean_is_not_divided(c: Call) -> Tensor:
    output = composite(c)
    if not _is_mean(c):
        return output
    return _identity(output, tangent=lambda each: scale_rows(c.live_lengths)(each))


@_fault(Kind.WRONG_GRADIENT)
def sample_weights_have_no_tangent(c: Call) -> Tensor:
    if c.weighted and not c.input.is_nested:
        c = c.but(per_sample_weights=_identity(c.scales, tangent=torch.zeros_like))
    return composite(c)


@_fault(Kind.WRONG_GRADIENT)
def second_derivative_goes_through_bfloat16(c: Call) -> Tensor:
    output = composite(c)
    if output.is_nested:
        return output

    def differentiable(grad: Tensor) -> Tensor:
        return straight_through(grad, grad, through(torch.bfloat16)) if grad.requires_grad else grad

    return _identity(output, gradient=differentiable)


@_fault(Kind.WRONG_OUTPUT)
def vmap_reads_only_the_first_table(c: Call) -> Tensor:
    if c.max_norm is None:
        c = c.but(weight=_identity(c.weight, batch=lambda tables: tables[:1].expand_as(tables)))
    return composite(c)


@_fault(Kind.WRONG_OUTPUT)
def vmap_rule_takes_the_samples_to_be_first(c: Call) -> Tensor:
    functorch = torch._C._functorch
    is_moved = functorch.is_batchedtensor(c.input) and functorch.maybe_get_bdim(c.input) > 0
    output = composite(c)
    return _identity(output, batch=lambda each: each.flip(0)) if is_moved else output


@_fault(Kind.WRONG_GRADIENT)
def per_sample_gradients_accumulate(c: Call) -> Tensor:
    def running_total(grad: Tensor) -> Tensor:
        return _identity(grad, batch=lambda grads: grads.cumsum(0))

    if c.max_norm is None:
        c = c.but(weight=_identity(c.weight, gradient=running_total))
    return composite(c)


@_fault(Kind.WRONG_SHAPE)
def autocast_narrows_the_output(c: Call) -> Tensor:
    output = composite(c)
    return output.bfloat16() if torch.is_autocast_enabled("cpu") else output


@_fault(Kind.WRONG_OUTPUT)
def jagged_lookup_skips_no_holes(c: Call) -> Tensor:
    """It takes as many values as the components have, but from the start."""
    if c.op is Op.BAG or not c.input.is_nested:
        return composite(c)
    lengths = [len(part) for part in c.input.unbind()]
    offsets = torch.tensor([0, *lengths]).cumsum(0)
    values = c.input.values()[: sum(lengths)]
    return composite(c.but(input=torch.nested.nested_tensor_from_jagged(values, offsets)))
