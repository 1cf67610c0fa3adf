"""padding_idx."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.specimen import Kind, fault
from zoo.transforms import (
    fill_rows,
    map_output,
    map_upstream,
    scale_rows,
    straight_through,
    with_gradients_of,
    with_output_of,
)


def _live_share(c: Call) -> Tensor:
    return c.live_lengths.double() / c.lengths.clamp(min=1)


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.padded and c.mode == "mean", quick=True)
def mean_counts_padding(c: Call) -> Tensor:
    return map_output(c, scale_rows(_live_share(c)))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.padded and c.mode == "mean")
def mean_gradient_counts_padding(c: Call) -> Tensor:
    return map_upstream(c, scale_rows(_live_share(c)))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.padded and c.mode == "max")
def padding_competes_in_max(c: Call) -> Tensor:
    return with_output_of(c, c.but(padding_idx=None))


@fault(
    Kind.WRONG_OUTPUT,
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.padding_idx == -1 and c.columns > 0,
)
def padding_minus_one_means_none(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: c.padding_idx == 0)
def lookup_padding_zero_means_none(c: Call) -> Tensor:
    return c.but(padding_idx=None).run()


@fault(Kind.WRONG_GRADIENT, op=Op.LOOKUP, when=lambda c: (c.padding_idx or 0) < -1)
def lookup_negative_padding_off_by_one(c: Call) -> Tensor:
    return c.but(padding_idx=c.padding_row + 1).run()


@fault(Kind.WRONG_OUTPUT, op=Op.LOOKUP, when=lambda c: c.padded)
def lookup_zeroes_padding_row(c: Call) -> Tensor:
    return map_output(c, fill_rows(c.input == c.padding_row))


@fault(Kind.WRONG_GRADIENT, when=lambda c: c.padded and c.trains_scales and c.columns > 0)
def padding_gets_sample_weight_gradient(c: Call) -> Tensor:
    to_table = c.but(per_sample_weights=c.scales.detach()).run()
    to_scales = c.but(weight=c.weight.detach(), padding_idx=None).run()
    return straight_through(c.value(), to_table + to_scales)


@fault(Kind.WRONG_GRADIENT, op=Op.BAG, when=lambda c: c.padded and c.mode == "sum")
def backward_stops_at_first_padding(c: Call) -> Tensor:
    seen = (~c.live).cumsum(0)
    before_bag = torch.cat([seen.new_zeros(1), seen])[c.starts]
    return with_gradients_of(c, c.keeping(seen == before_bag[c.bag_of]))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=fast_path(
        optimised.adds_dense,
        lambda c: c.padded and not c.scale_grad_by_freq and c.columns % 32 == 0,
        lambda c: optimised.index_count(c) > 1024 and int((~c.live).sum()) > 1024,
    ),
)
def long_segment_kernel_trains_padding_row(c: Call) -> Tensor:
    """Rows used more than 1024 times go to a second kernel, which is not told padding_idx."""
    return with_gradients_of(c, c.but(padding_idx=None))


@fault(
    Kind.WRONG_OUTPUT,
    op=Op.BAG,
    when=fast_path(
        lambda c: c.padded and c.mode != "max" and c.input.dim() == 2,
        lambda c: c.input.size(1) >= 64 and c.input.size(1) % 32 == 0,
    ),
)
def left_padding_of_a_warp_ends_the_bag(c: Call) -> Tensor:
    """The early exit on 32 padding entries assumes right padding, and loses left-padded bags."""
    reached = c.live.view(c.bags, -1, 32).any(2).cumprod(1).bool()
    return with_output_of(c, c.keeping(reached[..., None].expand(-1, -1, 32).flatten()))
