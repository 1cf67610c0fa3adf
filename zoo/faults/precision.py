"""Arithmetic or storage in a narrower type than the caller's."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.lawful.choices import Accumulator, Choices
from zoo.lawful.kernel import compute
from zoo.lawful.summation import backwards
from zoo.optimised import fast_path
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_output,
    map_scales_gradient,
    map_table_gradient,
    map_upstream,
    scale_rows,
    through,
    with_output,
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


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.dtype == torch.bfloat16 and c.mode == "sum")
def bfloat16_sum_added_in_bfloat16(c: Call) -> Tensor:
    narrow = compute(Choices(summation=backwards, accumulator=Accumulator.OWN), c)
    return with_output(c, narrow.detach())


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


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        optimised.selects_dense,
        lambda c: (
            c.dtype is torch.float32
            and c.columns % 4 == 0
            and 16 <= optimised.longest_bag(c) <= 256
        ),
    ),
)
def argmax_key_overwrites_low_mantissa_bits(c: Call) -> Tensor:
    """The place is packed into the value's low byte, so the smaller of a near tie can win."""
    return optimised.with_argmax(
        c, optimised.argmax(c, lambda values: optimised.without_low_bits(values, 8))
    )


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(
        optimised.adds_dense,
        lambda c: c.dtype is torch.float16 and c.columns >= 32 and c.columns % 2 == 0,
        lambda c: optimised.index_count(c) >= 512,
    ),
)
def paired_half_backward_flushes_subnormals(c: Call) -> Tensor:
    """Gradients below 6e-5, usual without loss scaling, are loaded as zero."""

    def rule(upstream: Tensor) -> Tensor:
        flushed = upstream.masked_fill(upstream.abs() < torch.finfo(c.dtype).tiny, 0)
        return optimised.scattered(c, optimised.gradient_terms(c, flushed))

    return optimised.with_table_gradient(c, rule)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=fast_path(
        optimised.adds_dense,
        lambda c: c.dtype is torch.float32 and c.columns % 8 == 0,
        lambda c: c.rows <= 512 and optimised.index_count(c) >= 1024,
    ),
)
def small_table_backward_multiplies_in_tf32(c: Call) -> Tensor:
    """A one-hot matrix product on tensor cores keeps 10 mantissa bits of each gradient."""
    return optimised.with_table_gradient(
        c,
        lambda g: optimised.scattered(
            c, optimised.gradient_terms(c, optimised.without_low_bits(g, 13))
        ),
    )
