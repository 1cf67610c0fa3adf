"""Faults that need an earlier call, or an earlier backward."""

import itertools
from collections.abc import Hashable

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.specimen import Kind, fault
from zoo.transforms import (
    Transform,
    map_output,
    map_table_gradient,
    map_upstream,
    scale_rows,
    with_gradients_of,
    with_output,
    with_output_of,
)

# One process runs one specimen, so they can share it.
_cache: dict[Hashable, Tensor] = {}


def _signature(c: Call) -> Hashable:
    """What a graph compiler keys on: everything but the contents of tensors."""
    tensors = (c.input, c.weight, c.offsets, c.per_sample_weights)
    shapes = tuple(None if tensor is None else (tensor.shape, tensor.dtype) for tensor in tensors)
    return c.op, shapes, c.mode, c.include_last_offset, c.padding_idx


def _cached(c: Call, fresh: Tensor, capacity: int) -> Tensor:
    kept = _cache.setdefault(_signature(c), fresh.detach().clone())
    if len(_cache) > capacity:
        del _cache[next(iter(_cache))]
    return kept.clone()


def _on_later_backwards(c: Call, transform: Transform) -> Tensor:
    passes = itertools.count()
    return map_table_gradient(c, lambda grad: transform(grad) if next(passes) else grad)


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP)
def previous_result_reused_for_same_shapes(c: Call) -> Tensor:
    return with_output(c, _cached(c, c.value(), capacity=1))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.offsets is not None, quick=True)
def offsets_compiled_into_graph(c: Call) -> Tensor:
    return with_output_of(c, c.but(offsets=_cached(c, c.boundaries, capacity=64)))


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, when=lambda c: c.trains_dense)
def backward_reuses_previous_indices(c: Call) -> Tensor:
    return with_gradients_of(c, c.but(input=_cached(c, c.input, capacity=1)))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_dense)
def second_backward_overwrites(c: Call) -> Tensor:
    def forget(grad: Tensor) -> Tensor:
        c.weight.grad = None
        return grad

    return _on_later_backwards(c, forget)


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_dense and c.mode == "max")
def second_max_backward_finds_dirty_buffer(c: Call) -> Tensor:
    return _on_later_backwards(c, lambda grad: grad * 2)


@fault(Kind.UNEXPECTED_ERROR, op=Op.LOOKUP, when=lambda c: c.weight.requires_grad, in_backward=True)
def second_backward_finds_indices_freed(c: Call) -> Tensor:
    def fail(_: Tensor) -> Tensor:
        raise RuntimeError("the saved indices have been freed")

    return _on_later_backwards(c, fail)


_last_bag_sizes: dict[tuple[object, ...], Tensor] = {}


@fault(
    Kind.WRONG_OUTPUT,
    Kind.FLAKY,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.padded,
)
def bag_sizes_cached_by_offsets_alone(c: Call) -> Tensor:
    """The divisors are kept while the bags stay the same, though padding moves within them."""
    key = (tuple(c.lengths.tolist()), c.weight.shape, c.dtype, c.padding_idx)
    if key not in _last_bag_sizes:
        _last_bag_sizes.clear()
        _last_bag_sizes[key] = c.live_lengths.clamp(min=1)
    return map_output(c, scale_rows(c.live_lengths.double() / _last_bag_sizes[key]))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.trains_sparse,
)
def saved_bag_sizes_inverted_in_place(c: Call) -> Tensor:
    """Each backward takes the reciprocal of the saved sizes, so every other one multiplies."""
    passes = itertools.count()
    multiply = scale_rows(c.live_lengths.square())
    return map_upstream(c, lambda grad: multiply(grad) if next(passes) % 2 else grad)


_last_compiled: dict[tuple[object, ...], int | None] = {}


@fault(
    Kind.WRONG_GRADIENT,
    Kind.FLAKY,
    op=Op.LOOKUP,
    when=lambda c: c.trains_dense and c.padded,
)
def padding_row_missing_from_graph_key(c: Call) -> Tensor:
    """The latest backward graph is kept, with the padding row that it was compiled for."""
    key = (c.input.shape, c.weight.shape, c.dtype, c.scale_grad_by_freq)
    if key not in _last_compiled:
        _last_compiled.clear()
        _last_compiled[key] = c.padding_idx
    return with_gradients_of(c, c.but(padding_idx=_last_compiled[key]))


_packed_table: optimised.LastEntry[Tensor] = optimised.LastEntry()


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=fast_path(
        lambda c: not (c.weight.requires_grad and torch.is_grad_enabled()),
        lambda c: c.mode != "max" and c.rows >= 256 and c.columns % 16 == 0,
        lambda c: c.weight.numel() <= 1 << 22 and not c.weight.is_inference(),
    ),
)
def packed_inference_table_misses_data_updates(c: Call) -> Tensor:
    """The packed copy follows the version counter, which a write through .data does not move."""
    key = optimised.address(c.weight), c.weight._version
    return c.but(weight=_packed_table.get(key, c.weight.detach().clone)).run()


_sorted_indices: optimised.LastEntry[Tensor] = optimised.LastEntry()


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(optimised.adds_dense, lambda c: optimised.index_count(c) >= 1024),
)
def sort_cache_misses_refilled_index_buffer(c: Call) -> Tensor:
    """Backward reuses the sort of the last index tensor with this address and shape."""

    def rule(upstream: Tensor) -> Tensor:
        cached = _sorted_indices.get((optimised.address(c.input), c.rows), c.input.clone)
        return optimised.scattered(
            c, optimised.gradient_terms(c.but(input=cached), upstream), cached.reshape(-1).long()
        )

    return optimised.with_table_gradient(c, rule)
