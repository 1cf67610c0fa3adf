"""Faults that show only among several steps on the same tensors."""

import weakref
from collections.abc import Hashable
from typing import Any, cast

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import (
    map_table_gradient,
    map_upstream,
    straight_through,
    with_gradients_of,
    with_output_of,
)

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


_bag_sizes: optimised.LastEntry[list[Tensor]] = optimised.LastEntry()


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(lambda c: c.weight.requires_grad and c.mode == "mean" and c.bags >= 32),
)
def second_forward_overwrites_saved_bag_sizes(c: Call) -> Tensor:
    """Bag sizes live in one workspace for each batch size, shared by all tables."""
    sizes = c.live_lengths.clamp(min=1)[:, None]
    workspace = _bag_sizes.get(c.bags, list)
    workspace[:] = [sizes]
    return map_upstream(c, lambda g: (g * (sizes.double() / workspace[0])).to(g.dtype))


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(
        optimised.adds_dense,
        lambda c: c.weight.is_leaf and c.rows >= max(2048, 8 * optimised.index_count(c)),
    ),
)
def in_place_backward_overwrites_existing_gradient(c: Call) -> Tensor:
    """To spare a large temporary, the few rows used are stored in .grad instead of added."""

    def store(gradient: Tensor) -> Tensor:
        existing = c.weight.grad
        if existing is not None and not existing.is_sparse:
            existing.data.index_fill_(0, c.indices[c.live], 0)
        return gradient

    return map_table_gradient(c, store)


_staged_terms: optimised.LastEntry[list[Tensor]] = optimised.LastEntry()


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(
        optimised.adds_dense, lambda c: optimised.index_count(c) > 256 and c.columns >= 16
    ),
)
def smaller_batch_adds_stale_workspace_tail(c: Call) -> Tensor:
    """A table's workspace is cleared only when it grows, and is read in whole tiles of 256."""

    def rule(upstream: Tensor) -> Tensor:
        terms, count = optimised.gradient_terms(c, upstream), optimised.index_count(c)
        end = (count + 255) // 256 * 256
        workspace = _staged_terms.get(optimised.address(c.weight), list)
        if not workspace or len(workspace[0]) < end:
            workspace[:] = c.indices.new_zeros(end), terms.new_zeros(end, c.columns)
        rows, staged = workspace
        stale = rows[count:end].clone(), staged[count:end].clone()
        rows.data[:count], staged.data[:count] = c.indices, terms.detach()
        return optimised.scattered(
            c, torch.cat([terms, stale[1]]), torch.cat([c.indices, stale[0]])
        )

    return optimised.with_table_gradient(c, rule)
