"""Kernels that take a data pointer and assume the rest."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault
from zoo.twists import bend_upstream, graft, with_gradients_of, with_output_of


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
    return with_gradients_of(c, c.but(weight=graft(_without_strides(c.weight), c.weight)))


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
    return bend_upstream(c, _without_strides)


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP)
def expanded_upstream_misread(c: Call) -> Tensor:
    def misread(grad: Tensor) -> Tensor:
        if 0 not in grad.stride() or grad.is_contiguous():
            return grad
        stored = grad.untyped_storage().nbytes() // grad.element_size() - grad.storage_offset()
        beyond = torch.arange(grad.numel()).view(grad.shape) >= stored
        return _without_strides(grad).masked_fill(beyond, 0)

    return bend_upstream(c, misread)
