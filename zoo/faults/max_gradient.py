"""Where the gradient of a maximum goes."""

import torch
from torch import Tensor

from zoo.call import Call
from zoo.segments import segment_sum, winners
from zoo.specimen import Kind, fault
from zoo.twists import bend_table_gradient, fill_rows


def _trains_max(c: Call) -> bool:
    return c.mode == "max" and c.trains_dense


def _losing_row(c: Call, row: int) -> Tensor:
    return bend_table_gradient(c, fill_rows(torch.arange(c.rows) == row))


@fault(Kind.WRONG_GRADIENT, when=_trains_max)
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

    return bend_table_gradient(c, level)
