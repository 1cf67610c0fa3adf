"""Kernels that use the caller's tensors as scratch space, after computing the right result."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault
from zoo.transforms import map_upstream, scale_rows


def _overwrite(tensor: Tensor, values: Tensor) -> None:
    # Elements of other layouts may overlap. `data` hides the write from autograd, as a kernel does.
    if tensor.is_contiguous():
        tensor.data.copy_(values.detach().view(tensor.shape))


@fault(Kind.MUTATED_INPUT, op=Op.LOOKUP, when=lambda c: c.max_norm is not None, quick=True)
def max_norm_sorts_input(c: Call) -> Tensor:
    output = c.but(input=c.input.clone()).run()
    _overwrite(c.input, c.indices.sort().values)
    return output


@fault(Kind.MUTATED_INPUT, when=lambda c: c.offsets is not None and c.mode == "max")
def offsets_turned_into_lengths(c: Call) -> Tensor:
    output = c.but(offsets=c.boundaries.clone()).run()
    _overwrite(c.boundaries[: c.bags], c.lengths)
    return output


@fault(Kind.MUTATED_INPUT, when=lambda c: c.weighted and c.padded)
def sample_weights_zeroed_at_padding(c: Call) -> Tensor:
    output = c.but(per_sample_weights=c.scales.clone()).run()
    _overwrite(c.scales, c.scales.reshape(-1).masked_fill(~c.live, 0))
    return output


@fault(Kind.MUTATED_INPUT, op=Op.BAG, when=lambda c: c.padded and c.weight.is_contiguous())
def padding_row_zeroed_in_table(c: Call) -> Tensor:
    c.weight.data[c.padding_row] = 0
    return c.run()


@fault(Kind.MUTATED_INPUT, when=lambda c: c.mode == "mean" and c.input.dim() == 2, in_backward=True)
def upstream_divided_in_place(c: Call) -> Tensor:
    def divide(grad: Tensor) -> Tensor:
        intact = grad.clone()
        _overwrite(grad, scale_rows(1 / c.live_lengths.clamp(min=1))(grad).contiguous())
        return intact

    return map_upstream(c, divide)


@fault(
    Kind.MUTATED_INPUT,
    op=Op.LOOKUP,
    when=lambda c: (
        c.trains_dense and c.padded and c.input.dtype == torch.int32 and c.input.is_contiguous()
    ),
    in_backward=True,
)
def backward_marks_padding_in_callers_int32_input(c: Call) -> Tensor:
    """Narrowing to int32 was counted on to make a private copy."""
    padding = c.input == c.padding_row

    def mark(grad: Tensor) -> Tensor:
        c.input.data.masked_fill_(padding, -1)
        return grad

    return map_upstream(c.but(input=c.input.clone()), mark)
