"""Kernels that take a data pointer and assume the rest."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_upstream,
    straight_through,
    with_gradients_of,
    with_output_of,
)


def _without_strides(tensor: Tensor) -> Tensor:
    """Wraps at the end of the storage, where a kernel would read on."""
    stored = tensor.untyped_storage().nbytes() // tensor.element_size()
    cells = (torch.arange(tensor.numel()) + tensor.storage_offset()) % max(stored, 1)
    return tensor.detach().as_strided((stored,), (1,), 0)[cells].view(tensor.shape)


def _without_storage_offset(tensor: Tensor) -> Tensor:
    return tensor.detach().as_strided(tensor.shape, tensor.stride(), 0)


def _reading_indices(c: Call, misread: Tensor) -> Call:
    return c.but(input=misread.clamp(0, c.rows - 1))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.weight.stride(1) != 1)
def table_column_stride_ignored(c: Call) -> Tensor:
    return with_output_of(c, c.but(weight=_without_strides(c.weight)))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: c.weight.stride(1) == 1 and c.weight.stride(0) > c.columns,
)
def table_row_stride_taken_for_width(c: Call) -> Tensor:
    return with_output_of(c, c.but(weight=_without_strides(c.weight)))


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.weight.storage_offset() != 0)
def table_storage_offset_ignored(c: Call) -> Tensor:
    return with_output_of(c, c.but(weight=_without_storage_offset(c.weight)))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_scales and not c.weight.is_contiguous())
def sample_weight_gradient_ignores_table_strides(c: Call) -> Tensor:
    return with_gradients_of(
        c, c.but(weight=straight_through(_without_strides(c.weight), c.weight))
    )


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: not c.input.is_contiguous())
def input_strides_ignored(c: Call) -> Tensor:
    return with_output_of(c, _reading_indices(c, _without_strides(c.input)))


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.input.storage_offset() != 0)
def backward_ignores_input_storage_offset(c: Call) -> Tensor:
    return with_gradients_of(c, _reading_indices(c, _without_storage_offset(c.input)))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.offsets is not None and not c.offsets.is_contiguous())
def offsets_stride_ignored(c: Call) -> Tensor:
    # Made valid again, or PyTorch would turn this wrong answer into an error or a crash.
    offsets = _without_strides(c.boundaries).clamp(0, c.input.numel()).cummax(0).values
    if c.include_last_offset:
        offsets[-1] = c.input.numel()
    return with_output_of(c, c.but(offsets=offsets))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.weighted and not c.scales.is_contiguous())
def sample_weight_strides_ignored(c: Call) -> Tensor:
    return with_output_of(c, c.but(per_sample_weights=_without_strides(c.scales)))


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, quick=True)
def upstream_strides_ignored(c: Call) -> Tensor:
    return map_upstream(c, _without_strides)


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP)
def expanded_upstream_misread(c: Call) -> Tensor:
    def misread(grad: Tensor) -> Tensor:
        if 0 not in grad.stride() or grad.is_contiguous():
            return grad
        stored = grad.untyped_storage().nbytes() // grad.element_size() - grad.storage_offset()
        beyond = torch.arange(grad.numel()).view(grad.shape) >= stored
        return _without_strides(grad).masked_fill(beyond, 0)

    return map_upstream(c, misread)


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
)
def permuted_lookup_walked_in_memory_order(c: Call) -> Tensor:
    """Above two axes, an input without gaps is flattened as if it were contiguous."""
    return with_output_of(c, c.but(input=_in_memory_order(c.input).reshape(c.input.shape)))


@fault(
    Kind.UNEXPECTED_ERROR,
    op=Op.LOOKUP,
    when=lambda c: c.trains_sparse and c.input.dim() >= 2 and c.input.numel() * c.columns > 0,
    in_backward=True,
)
def sparse_backward_views_the_upstream_gradient(c: Call) -> Tensor:
    """view stands where reshape should, and raises if the leading axes cannot be merged."""
    return map_upstream(c, lambda grad: grad.view(-1, c.columns).view(grad.shape))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: c.rows == c.columns >= 8 and c.weight.stride() == (1, c.rows),
)
def square_column_major_table_read_as_row_major(c: Call) -> Tensor:
    """The test for a packed table compares the larger stride with the width."""
    return with_output_of(c, c.but(weight=c.weight.t()))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: (
        c.dtype == torch.float32
        and c.weight.is_contiguous()
        and c.columns >= 16
        and c.columns % 4 == 0
        and c.weight.storage_offset() % 4 != 0
    ),
)
def vector_load_rounds_table_address_down(c: Call) -> Tensor:
    aligned = int(c.weight.storage_offset()) // 4 * 4
    table = c.weight.detach().as_strided(c.weight.shape, c.weight.stride(), aligned)
    return with_output_of(c, c.but(weight=table))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: c.weighted and c.input.dim() == 2 and c.bags > 1 and 0 in c.scales.stride(),
)
def broadcast_sample_weights_taken_for_a_scalar(c: Call) -> Tensor:
    """Any stride of zero selects the kernel for one weight, though the other axis may vary."""
    return with_output_of(c, c.but(per_sample_weights=c.scales[0, 0].expand(c.input.shape)))


def _lanes(c: Call) -> int:
    return 16 // int(c.weight.element_size())


@fault(
    Kind.WRONG_OUTPUT,
    when=fast_path(
        lambda c: c.columns >= 32 and c.columns % _lanes(c) == 0 and optimised.index_count(c) >= 64,
        lambda c: c.weight.stride(1) == 1 and c.weight.stride(0) % _lanes(c) == 0,
        lambda c: c.weight.storage_offset() % _lanes(c),
    ),
)
def vector_loads_round_table_address_down(c: Call) -> Tensor:
    """Width and stride are checked for alignment, but not a table's start in a flat buffer."""
    start = c.weight.storage_offset() // _lanes(c) * _lanes(c)
    table = c.weight.detach().as_strided(c.weight.shape, c.weight.stride(), start)
    return with_output_of(c, c.but(weight=table))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(optimised.adds_dense, lambda c: c.columns % 8 == 0 and c.bags >= 128),
)
def vector_backward_ignores_upstream_row_stride(c: Call) -> Tensor:
    """An aligned slice of a wider gradient, as torch.cat sends back, is read as contiguous."""

    def read(upstream: Tensor) -> Tensor:
        pitch, step = upstream.stride()
        if step == 1 and pitch > c.columns and pitch % 4 == 0:
            return upstream.as_strided(upstream.shape, (c.columns, 1))
        return upstream

    return map_upstream(c, read)
