"""Bags with nothing in them, or nothing but padding."""

import math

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
    straight_through,
)


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "mean")
def empty_mean_is_nan(c: Call) -> Tensor:
    return map_output(c, fill_rows(c.lengths == 0, math.nan))


@fault(Kind.WRONG_OUTPUT, when=lambda c: c.mode == "max" and c.padded)
def all_padding_max_is_minus_infinity(c: Call) -> Tensor:
    return map_output(c, fill_rows((c.lengths > 0) & (c.live_lengths == 0), -math.inf))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda c: c.bags > 1 and int(c.lengths[-1]) == 0)
def empty_last_bag_repeats_previous(c: Call) -> Tensor:
    return map_output(c, lambda output: torch.cat([output[:-1], output[-2:-1]]))


@fault(Kind.WRONG_OUTPUT, op=Op.BAG)
def second_empty_bag_in_a_row_is_unwritten(c: Call) -> Tensor:
    empty = c.lengths == 0
    return map_output(c, fill_rows(empty & empty.roll(1) & (torch.arange(c.bags) > 0), 7))


@fault(
    Kind.WRONG_GRADIENT,
    when=lambda c: c.mode == "max" and c.trains_dense and c.rows > 0 and 0 in c.lengths,
    quick=True,
)
def empty_max_sends_gradient_to_row_zero(c: Call) -> Tensor:
    return straight_through(c.value(), torch.where(c.lengths[:, None] == 0, c.weight[0], c.run()))


def _previous_filled_bag(c: Call) -> Tensor:
    filled = torch.where(c.lengths > 0, torch.arange(c.bags), -1).cummax(0).values
    return torch.cat([torch.tensor([-1]), filled[:-1]])


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        optimised.adds_dense,
        lambda c: optimised.index_count(c) >= 128 and c.bags > 32 and (c.lengths == 0).sum() >= 32,
    ),
)
def bag_search_stops_after_a_warp_of_empty_bags(c: Call) -> Tensor:
    """Backward looks 32 offsets ahead, so the bag after a longer gap gets another's gradient."""
    found = torch.minimum(torch.arange(c.bags), _previous_filled_bag(c) + 32)
    return map_upstream(c, lambda upstream: upstream[found])
