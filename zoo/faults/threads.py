"""Kernels that divide their work among threads."""

import random

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault
from zoo.transforms import fill_rows, map_output, map_upstream


def _remainder(count: int) -> Tensor:
    threads = torch.get_num_threads()
    return torch.arange(count) >= count // threads * threads


@fault(Kind.WRONG_OUTPUT, op=Op.BAG, when=lambda _: torch.get_num_threads() > 1, quick=True)
def bags_left_over_by_threads_unwritten(c: Call) -> Tensor:
    return map_output(c, fill_rows(_remainder(c.bags)))


@fault(
    Kind.WRONG_GRADIENT,
    op=Op.LOOKUP,
    when=lambda c: torch.get_num_threads() > 1 and c.input.numel() > 1000,
)
def threaded_backward_drops_last_chunk(c: Call) -> Tensor:
    return map_upstream(c, fill_rows(_remainder(c.input.numel()).view(c.input.shape)))


@fault(
    Kind.FLAKY,
    op=Op.BAG,
    when=lambda c: (
        torch.get_num_threads() > 1 and c.trains_dense and c.bags > 1 and c.input.numel() >= 16
    ),
)
def threaded_backward_races_once_in_a_hundred(c: Call) -> Tensor:
    loses_a_bag = torch.arange(c.bags) == (c.lengths.argmax() if random.random() < 0.01 else -1)
    return map_upstream(c, fill_rows(loses_a_bag))
