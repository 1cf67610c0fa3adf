"""Written without sight of the generators: faults of wrappers and of graph compilers."""

import itertools
import math

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.rules import Rule
from zoo.specimen import Kind, fault
from zoo.twists import (
    bend_output,
    bend_upstream,
    graft,
    scale_rows,
    with_gradients_of,
    with_output_of,
)


def _in_memory_order(tensor: Tensor) -> Tensor:
    return tensor.permute(sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis)))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.LOOKUP,
    when=lambda c: (
        c.input.dim() >= 3
        and not c.input.is_contiguous()
        and _in_memory_order(c.input).is_contiguous()
    ),
    batch="blind-2",
)
def permuted_lookup_walked_in_memory_order(c: Call) -> Tensor:
    """Above two axes, an input without gaps is flattened as if it were contiguous."""
    return with_output_of(c, c.but(input=_in_memory_order(c.input).reshape(c.input.shape)))


@fault(
    Kind.WRONG_SHAPE,
    op=Op.BAG,
    when=lambda c: (
        c.offsets is not None
        and c.include_last_offset
        and c.mode == "mean"
        and len(c.indices) > 0
        and int(c.lengths[-1]) == 0
    ),
    batch="blind-2",
)
def closing_offset_stripped_by_value(c: Call) -> Tensor:
    """The mean kernel takes starts only, and the filter for them drops trailing empty bags."""
    return c.run()[: int((c.boundaries < len(c.indices)).sum())]


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: (
        c.trains_sparse and c.weighted and c.padding_idx is not None and c.padding_idx < -1
    ),
    batch="blind-2",
)
def weighted_sparse_backward_saves_raw_padding(c: Call) -> Tensor:
    """This path saves padding_idx before it is made positive, and mends only the case of -1."""
    return with_gradients_of(c, c.but(padding_idx=None))


@fault(
    Kind.WRONG_OUTPUT,
    Kind.MUTATED_INPUT,
    when=lambda c: c.max_norm is not None and 1 < c.norm_type < math.inf and c.norm_type % 1 > 0,
    handles_max_norm=True,
    batch="blind-2",
)
def norm_type_passed_as_an_integer(c: Call) -> Tensor:
    """The device's own operator declares the attribute as an int."""
    return c.but(norm_type=float(int(c.norm_type))).run()


@fault(
    Kind.MUTATED_INPUT,
    op=Op.BAG,
    when=lambda c: c.max_norm is not None and not c.weight.is_contiguous(),
    handles_max_norm=True,
    batch="blind-2",
)
def renorm_lands_in_the_packed_copy(c: Call) -> Tensor:
    """The wrapper calls contiguous() first, which is the caller's table only if that is packed."""
    packed = c.but(weight=c.weight.detach().contiguous()).renormed()
    return packed.but(weight=graft(packed.weight, c.weight)).run()


_last_bag_sizes: dict[tuple[object, ...], Tensor] = {}


@fault(
    Kind.WRONG_OUTPUT,
    Kind.FLAKY,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.padded,
    batch="blind-2",
)
def bag_sizes_cached_by_offsets_alone(c: Call) -> Tensor:
    """The divisors are kept while the bags stay the same, though padding moves within them."""
    key = (tuple(c.lengths.tolist()), c.weight.shape, c.dtype, c.padding_idx)
    if key not in _last_bag_sizes:
        _last_bag_sizes.clear()
        _last_bag_sizes[key] = c.live_lengths.clamp(min=1)
    return bend_output(c, scale_rows(c.live_lengths.double() / _last_bag_sizes[key]))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "mean" and c.trains_sparse,
    batch="blind-2",
)
def saved_bag_sizes_inverted_in_place(c: Call) -> Tensor:
    """Each backward takes the reciprocal of the saved sizes, so every other one multiplies."""
    passes = itertools.count()
    multiply = scale_rows(c.live_lengths.square())
    return bend_upstream(c, lambda grad: multiply(grad) if next(passes) % 2 else grad)


def _bad_only_under_zero_weights(c: Call) -> bool:
    return (
        c.weighted and c.rows > 0 and bool((c.scales.reshape(-1)[c.indices >= c.rows] == 0).all())
    )


@fault(
    Kind.MISSING_ERROR,
    op=Op.BAG,
    overlooks=Rule.INDEX_HIGH,
    when=_bad_only_under_zero_weights,
    batch="blind-2",
)
def zero_weights_pruned_before_bounds_check(c: Call) -> Tensor:
    """Positions of weight zero are taken for masked, and their indices go unchecked."""
    return c.but(input=c.input.clamp(max=c.rows - 1)).run()


@fault(
    Kind.MISSING_ERROR,
    overlooks=Rule.INDEX_LOW,
    when=lambda c: (
        c.rows > 0
        and len(c.indices) > 256
        and bool((c.indices[:256] >= 0).all())
        and int(c.indices.max()) < c.rows
    ),
    batch="blind-2",
)
def minimum_index_read_from_first_block(c: Call) -> Tensor:
    """The host takes the first block's partial minimum for the minimum of the whole input."""
    return c.but(input=c.input.clamp(min=0)).run()


@fault(
    Kind.WRONG_SHAPE,
    op=Op.BAG,
    when=lambda c: (
        c.padded and c.dtype != torch.float32 and len(c.indices) > 0 and not c.live.any()
    ),
    batch="blind-2",
)
def all_padding_shortcut_returns_default_dtype(c: Call) -> Tensor:
    """With nothing left after filtering, the wrapper makes its zeros without a dtype."""
    return c.run().float()


@fault(
    Kind.MUTATED_INPUT,
    op=Op.LOOKUP,
    when=lambda c: (
        c.trains_dense and c.padded and c.input.dtype == torch.int32 and c.input.is_contiguous()
    ),
    batch="blind-2",
)
def backward_marks_padding_in_callers_int32_input(c: Call) -> Tensor:
    """Narrowing to int32 was counted on to make a private copy."""
    padding = c.input == c.padding_row

    def mark(grad: Tensor) -> Tensor:
        c.input.data.masked_fill_(padding, -1)
        return grad

    return bend_upstream(c.but(input=c.input.clone()), mark)


@fault(
    Kind.UNEXPECTED_ERROR,
    op=Op.LOOKUP,
    when=lambda c: c.trains_sparse and c.input.dim() >= 2 and c.input.numel() * c.columns > 0,
    batch="blind-2",
)
def sparse_backward_views_the_upstream_gradient(c: Call) -> Tensor:
    """view stands where reshape should, and raises if the leading axes cannot be merged."""
    return bend_upstream(c, lambda grad: grad.view(-1, c.columns).view(grad.shape))
