"""Faults that show only among several steps on the same tensors."""

import weakref
from collections.abc import Hashable
from typing import Any, cast

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import map_table_gradient, straight_through, with_gradients_of, with_output_of

# What a kernel keeps of each tensor, by its id. It goes when the tensor does.
_kept: dict[int, dict[Hashable, Any]] = {}


def _kept_with(tensor: Tensor) -> dict[Hashable, Any]:
    if id(tensor) not in _kept:
        weakref.finalize(tensor, _kept.pop, id(tensor))
    return _kept.setdefault(id(tensor), {})


def _cached(tensor: Tensor, key: Hashable) -> Tensor:
    """The tensor as it was when this key was first seen."""
    return cast(Tensor, _kept_with(tensor).setdefault(key, tensor.detach().clone()))


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, quick=True)
def packed_table_cached_by_data_pointer(c: Call) -> Tensor:
    return with_output_of(c, c.but(weight=_cached(c.weight, c.weight.data_ptr())))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.max_norm is None, handles_max_norm=True)
def packed_table_cached_by_version_counter(c: Call) -> Tensor:
    """A write through `.data` leaves the counter as it is."""
    return with_output_of(c, c.but(weight=_cached(c.weight, c.weight._version)))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.offsets is not None, size=Threshold(Axis.BAGS, 17))
def bag_partition_cached_by_offsets_buffer(c: Call) -> Tensor:
    return with_output_of(c, c.but(offsets=_cached(c.boundaries, len(c.indices))))


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.trains_dense)
def sorted_indices_cached_by_input_buffer(c: Call) -> Tensor:
    return with_gradients_of(c, c.but(input=_cached(c.input, "sorted")))


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, when=lambda c: c.trains_sparse)
def sparse_backward_replaces_existing_grad(c: Call) -> Tensor:
    """It takes a gradient that is there before the call for its own stale result."""
    stale = c.weight.grad is not None

    def forget(grad: Tensor) -> Tensor:
        if stale:
            c.weight.grad = None
        return grad

    return map_table_gradient(c, forget)


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.trains_dense)
def tied_gradient_masked_at_padding_row(c: Call) -> Tensor:
    """It clears the padding row of the table's whole gradient, and not only of its own part."""
    if c.padded:
        c.weight.register_hook(lambda grad: grad.index_fill(0, torch.tensor(c.padding_row), 0))
    return c.run()


class _LateBackward(torch.autograd.Function):
    """Its backward reads the indices only then, and autograd does not know that they are saved."""

    @staticmethod
    def forward(ctx: Any, _table: Tensor, call: Call) -> Tensor:
        ctx.call = call
        return call.value()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        table = ctx.call.weight.detach().requires_grad_()
        with torch.set_grad_enabled(True):
            return torch.autograd.grad(ctx.call.but(weight=table).run(), table, grads)[0], None


def _with_late_backward(c: Call) -> Tensor:
    function: Any = _LateBackward
    return cast(Tensor, function.apply(c.weight, c))


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.trains_dense)
def indices_saved_without_version_check(c: Call) -> Tensor:
    return _with_late_backward(c)


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, when=lambda c: c.trains_dense and c.mode == "mean")
def two_forwards_share_a_workspace(c: Call) -> Tensor:
    """Each forward leaves its indices in the table's one workspace of their shape."""
    workspace = _kept_with(c.weight).setdefault(c.input.shape, c.input.clone())
    return _with_late_backward(c.but(input=workspace.copy_(c.input)))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG)
def output_buffer_reused_by_next_call(c: Call) -> Tensor:
    output = c.run()
    buffer = _kept_with(c.weight).setdefault(output.shape, torch.empty_like(output))
    buffer.data.copy_(output)
    return straight_through(buffer.data, output)


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.input._version > 0)
def lookup_races_index_producer(c: Call) -> Tensor:
    """An imitation of flagos-ai/Torch-FL#133. Indices that an operator has written are not there
    yet, as the kernel does not wait for that stream."""
    return with_output_of(c, c.but(input=torch.zeros_like(c.input)))
