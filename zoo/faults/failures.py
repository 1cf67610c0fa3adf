"""Valid calls that raise, crash, hang, or go wrong only now and then."""

import random
import signal

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.endings import die, hang, refuse
from zoo.segments import ranks
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.twists import bend_output, bend_upstream, fill_rows

# Not seeded, and out of reach of anything that seeds: a rerun must be free to differ.
_chance = random.SystemRandom()


@fault(
    Kind.UNEXPECTED_ERROR, when=lambda c: c.offsets is not None and c.offsets.dtype != c.input.dtype
)
def mixed_index_dtypes_refused(c: Call) -> Tensor:
    refuse(c)


@fault(Kind.UNEXPECTED_ERROR, op=Op.LOOKUP, when=lambda c: c.dtype == torch.bfloat16)
def bfloat16_backward_refused(c: Call) -> Tensor:
    return bend_upstream(c, refuse)


@fault(Kind.UNEXPECTED_ERROR, op=Op.BAG, when=lambda c: c.bags > 0 and c.input.numel() == 0)
def backward_of_only_empty_bags_refused(c: Call) -> Tensor:
    return bend_upstream(c, refuse)


@fault(Kind.UNEXPECTED_ERROR, when=lambda c: c.padding_idx == -c.rows)
def lowest_padding_refused(c: Call) -> Tensor:
    refuse(c)


@fault(Kind.UNEXPECTED_ERROR, op=Op.BAG, size=Threshold(Axis.COLUMNS, 2049))
def wide_table_exceeds_shared_memory(c: Call) -> Tensor:
    refuse(c)


@fault(Kind.CRASH, when=lambda c: c.columns == 0 and c.max_norm is not None, handles_max_norm=True)
def max_norm_of_zero_columns_segfaults(_: Call) -> Tensor:
    die(signal.SIGSEGV)


@fault(Kind.CRASH, op=Op.LOOKUP, when=lambda c: c.input.dim() == 0)
def scalar_index_backward_aborts(c: Call) -> Tensor:
    return bend_upstream(c, lambda _: die(signal.SIGABRT))


@fault(Kind.HANG, when=lambda c: c.mode == "max" and c.bags > 1 and int(c.lengths[0]) == 0)
def max_hangs_on_empty_first_bag(_: Call) -> Tensor:
    hang()


@fault(Kind.FLAKY, when=lambda c: c.mode == "sum")
def output_sometimes_read_too_early(c: Call) -> Tensor:
    return bend_output(c, torch.zeros_like) if _chance.random() < 0.02 else c.run()


@fault(Kind.FLAKY, op=Op.LOOKUP, when=lambda c: bool((c.uses > 1).any()))
def racing_gradient_sometimes_loses_updates(c: Call) -> Tensor:
    repeats = (ranks(c.indices) > 0).view(c.input.shape)
    return bend_upstream(c, fill_rows(repeats)) if _chance.random() < 0.1 else c.run()
