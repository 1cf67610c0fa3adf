"""Options that are ignored or misread, alone and in conjunction."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.specimen import Kind, fault
from zoo.transforms import (
    map_scales_gradient,
    map_table_gradient,
    scale_rows,
    straight_through,
    with_gradients_of,
    with_output_of,
)


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, when=lambda c: c.scale_grad_by_freq and c.trains_dense)
def bag_frequency_ignored(c: Call) -> Tensor:
    return c.but(scale_grad_by_freq=False).run()


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, when=lambda c: c.scale_grad_by_freq and c.trains_dense)
def frequency_counts_bags_not_uses(c: Call) -> Tensor:
    pairs = torch.unique(c.bag_of * c.rows + c.indices)
    bags = torch.bincount(pairs % c.rows, minlength=c.rows)
    return map_table_gradient(c, scale_rows(c.uses.double() / bags.clamp(min=1)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: c.scale_grad_by_freq and c.trains_dense and c.input.dim() > 1,
)
def lookup_frequency_needs_flat_input(c: Call) -> Tensor:
    return c.but(scale_grad_by_freq=False).run()


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.scale_grad_by_freq and c.trains_scales)
def frequency_scales_sample_weight_gradient(c: Call) -> Tensor:
    return map_scales_gradient(c, lambda grad: grad / c.uses[c.input.long()])


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.weighted and c.trains_dense)
def table_gradient_ignores_sample_weights(c: Call) -> Tensor:
    ones = straight_through(torch.ones_like(c.scales), c.scales)
    return with_gradients_of(c, c.but(per_sample_weights=ones))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.trains_scales and not c.weight.requires_grad)
def frozen_table_zeroes_sample_weight_gradient(c: Call) -> Tensor:
    return map_scales_gradient(c, torch.zeros_like)


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.weighted and c.input.dim() == 2)
def sample_weights_ignored_for_2d_input(c: Call) -> Tensor:
    return with_output_of(c, c.but(per_sample_weights=None))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: c.weighted and not c.trains_scales and not c.weight.requires_grad,
)
def inference_path_ignores_sample_weights(c: Call) -> Tensor:
    return c.but(per_sample_weights=None).run()


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.mode == "mean" and c.scale_grad_by_freq and c.padded and c.trains_dense,
    quick=True,
)
def padded_mean_with_frequency_skips_division(c: Call) -> Tensor:
    return with_gradients_of(c, c.but(mode="sum"))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: c.weighted and c.include_last_offset and c.input.dtype == torch.int32,
)
def weighted_int32_last_offset_drops_final_index(c: Call) -> Tensor:
    count = c.input.numel()
    return with_output_of(c, c.keeping(torch.arange(count) < count - 1))


@fault(
    Kind.WRONG_OUTPUT,
    when=lambda c: (
        c.mode == "max" and c.input.dim() == 2 and c.dtype == torch.bfloat16 and c.columns > 0
    ),
)
def bfloat16_max_of_2d_input_takes_mean(c: Call) -> Tensor:
    return with_output_of(c, c.but(mode="mean"))


@fault(
    Kind.WRONG_GRADIENT,
    when=fast_path(
        optimised.adds_dense, lambda c: c.scale_grad_by_freq and optimised.index_count(c) > 8192
    ),
)
def frequency_counted_within_each_launch(c: Call) -> Tensor:
    """Backward takes 8192 indices for each launch, and counts a row's uses in that part alone."""
    keys = torch.arange(optimised.index_count(c)) // 8192 * c.rows + c.indices
    _, labels, counts = keys.unique(return_inverse=True, return_counts=True)
    unscaled, uses = c.but(scale_grad_by_freq=False), counts[labels, None]
    return optimised.with_table_gradient(
        c, lambda g: optimised.scattered(c, optimised.gradient_terms(unscaled, g) / uses)
    )
