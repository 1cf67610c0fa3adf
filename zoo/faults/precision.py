"""Arithmetic or storage in a narrower type than the caller's."""

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_output,
    map_scales_gradient,
    map_table_gradient,
    map_upstream,
    scale_rows,
    through,
    with_output_of,
)


def _table_through(c: Call, dtype: torch.dtype) -> Tensor:
    return with_output_of(c, c.but(weight=through(dtype)(c.weight.detach())))


def _float32_reciprocal_error(counts: Tensor) -> Tensor:
    return counts.clamp(min=1).float().reciprocal().double() * counts


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.dtype == torch.float64, quick=True)
def float64_through_float32(c: Call) -> Tensor:
    return _table_through(c, torch.float32)


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.dtype == torch.float32)
def float32_through_half(c: Call) -> Tensor:
    return _table_through(c, torch.float16)


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.dtype == torch.float16)
def lookup_half_through_bfloat16(c: Call) -> Tensor:
    return _table_through(c, torch.bfloat16)


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.dtype == torch.bfloat16)
def bfloat16_through_half_loses_range(c: Call) -> Tensor:
    return _table_through(c, torch.float16)


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.dtype == torch.float64 and c.mode == "mean")
def mean_by_float32_reciprocal(c: Call) -> Tensor:
    return map_output(c, scale_rows(_float32_reciprocal_error(c.live_lengths)))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.dtype == torch.float64 and c.scale_grad_by_freq and c.trains_dense,
)
def frequency_by_float32_reciprocal(c: Call) -> Tensor:
    return map_table_gradient(c, scale_rows(_float32_reciprocal_error(c.uses)))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.dtype == torch.float64 and c.weighted)
def sample_weights_through_float32(c: Call) -> Tensor:
    return with_output_of(c, c.but(per_sample_weights=through(torch.float32)(c.scales)))


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.dtype == torch.float32)
def lookup_gradient_through_bfloat16(c: Call) -> Tensor:
    return map_upstream(c, through(torch.bfloat16))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.dtype == torch.float64 and c.trains_scales)
def sample_weight_gradient_through_float32(c: Call) -> Tensor:
    return map_scales_gradient(c, through(torch.float32))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.trains_dense and c.dtype == torch.float32 and bool((c.uses > 8).any()),
)
def contended_rows_add_in_fixed_point(c: Call) -> Tensor:
    """Integer atomics make the sum repeatable, and 32 fractional bits lose small gradients."""

    def quantise(grad: Tensor) -> Tensor:
        fixed = ((grad.double() * 2**32).round() / 2**32).float()
        return torch.where((c.uses > 8)[:, None], fixed, grad)

    return map_table_gradient(c, quantise)


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=lambda c: (
        c.weighted
        and c.dtype == torch.float32
        and c.bags >= 16
        and c.columns > 0
        and c.columns % 8 == 0
    ),
)
def matrix_unit_reads_sample_weights_as_tf32(c: Call) -> Tensor:
    bits = c.scales.detach().contiguous().view(torch.int32) & -(1 << 13)
    return with_output_of(c, c.but(per_sample_weights=bits.view(torch.float32)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.trains_scales and c.dtype == torch.float64 and c.columns > 256,
)
def wide_dot_product_meets_in_float32_scratch(c: Call) -> Tensor:
    return map_scales_gradient(c, lambda grad: grad.float().double())


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.dtype in (torch.int64, torch.int32))
def integer_table_read_through_float32(c: Call) -> Tensor:
    return through(torch.float32)(c.run())


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.dtype == torch.complex128)
def complex128_table_read_through_complex64(c: Call) -> Tensor:
    return through(torch.complex64)(c.run())
