"""Where the gradient of a maximum goes."""

import torch
from torch import Tensor

from zoo import optimised
from zoo.call import Call, Op
from zoo.optimised import fast_path
from zoo.segments import ranks, segment_sum, winners
from zoo.specimen import Kind, fault
from zoo.transforms import (
    fill_rows,
    map_table_gradient,
    map_upstream,
)


def _trains_max(c: Call) -> bool:
    return c.mode == "max" and c.trains_dense


def _losing_row(c: Call, row: int) -> Tensor:
    return map_table_gradient(c, fill_rows(torch.arange(c.rows) == row))


@fault(Kind.WRONG_GRADIENT, when=_trains_max, quick=True)
def max_gradient_of_row_one_lost(c: Call) -> Tensor:
    return _losing_row(c, 1)


@fault(Kind.WRONG_GRADIENT, when=_trains_max)
def max_gradient_of_row_two_lost(c: Call) -> Tensor:
    return _losing_row(c, 2)


@fault(Kind.WRONG_GRADIENT, when=_trains_max)
def tied_rows_of_all_bags_share_evenly(c: Call) -> Tensor:
    """Ties are settled for a whole column at once, so its total is right but not each bag's."""
    members = (c.bag_of * c.rows + c.indices)[c.live].unique()
    bags, rows = members // max(c.rows, 1), members % max(c.rows, 1)
    won = winners(c.weight.detach()[rows], bags, c.bags)
    in_tie = won & (segment_sum(won.long(), bags, c.bags)[bags] > 1)
    tied = segment_sum(in_tie.long(), rows, c.rows) > 0

    def level(grad: Tensor) -> Tensor:
        mean = grad.double().masked_fill(~tied, 0).sum(0) / tied.sum(0).clamp(min=1)
        return torch.where(tied, mean.to(grad.dtype), grad)

    return map_table_gradient(c, level)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.trains_dense and bool((c.lengths > 32768).any()),
)
def winning_place_turns_negative_in_16_bits(c: Call) -> Tensor:
    """The winner is saved as a place in its bag, and a negative place means an empty bag."""
    late = c.keeping(ranks(c.bag_of) < 32768).value() < c.value()
    return map_upstream(c, lambda grad: grad.masked_fill(late, 0))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.trains_dense and c.padded,
)
def tied_padding_takes_a_share_of_the_gradient(c: Call) -> Tensor:
    """Ties share the gradient evenly, but are counted before padding is masked out."""
    tied = c.weight.detach()[c.indices] == c.value()[c.bag_of]
    everyone = segment_sum(tied.double(), c.bag_of, c.bags)
    live = segment_sum((tied & c.live[:, None]).double(), c.bag_of, c.bags)
    share = torch.where(live > 0, live / everyone, 1)
    return map_upstream(c, lambda grad: (grad * share).to(grad.dtype))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        optimised.selects_dense,
        lambda c: (
            not c.padded
            and optimised.index_count(c) <= 32 * c.bags
            and optimised.longest_bag(c) > 256
        ),
    ),
)
def argmax_width_chosen_by_average_length(c: Call) -> Tensor:
    """Short bags on average select one byte for the place, which wraps in the odd long bag."""
    positions = optimised.argmax(c)
    return optimised.with_argmax(c, positions - c.places[positions] // 256 * 256)


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.BAG,
    when=fast_path(
        optimised.selects_dense,
        lambda c: c.dtype is torch.bfloat16 and c.columns >= 128 and c.columns % 8 == 0,
        lambda c: c.bags >= 64 and c.weight.is_contiguous(),
    ),
)
def paired_max_backward_shares_one_winner(c: Call) -> Tensor:
    """One packed atomic adds two columns, both to the row that won the even one."""
    return optimised.with_argmax(c, optimised.argmax(c)[:, torch.arange(c.columns) // 2 * 2])
