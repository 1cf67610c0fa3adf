"""Valid calls that raise, crash or hang."""

import signal

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.failing import crash, hang, refuse
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import map_table_gradient, map_upstream


@fault(
    Kind.UNEXPECTED_ERROR, when=lambda c: c.offsets is not None and c.offsets.dtype != c.input.dtype
)
def mixed_index_dtypes_refused(c: Call) -> Tensor:
    refuse(c)


@fault(
    Kind.UNEXPECTED_ERROR,
    op=Op.LOOKUP,
    when=lambda c: c.dtype == torch.bfloat16,
    quick=True,
    in_backward=True,
)
def bfloat16_backward_refused(c: Call) -> Tensor:
    return map_upstream(c, refuse)


@fault(
    Kind.UNEXPECTED_ERROR,
    op=Op.BAG,
    when=lambda c: c.bags > 0 and c.input.numel() == 0,
    in_backward=True,
)
def backward_of_only_empty_bags_refused(c: Call) -> Tensor:
    return map_upstream(c, refuse)


@fault(Kind.UNEXPECTED_ERROR, when=lambda c: c.padding_idx == -c.rows)
def lowest_padding_refused(c: Call) -> Tensor:
    refuse(c)


@fault(Kind.UNEXPECTED_ERROR, op=Op.BAG, size=Threshold(Axis.COLUMNS, 2049))
def wide_table_exceeds_shared_memory(c: Call) -> Tensor:
    refuse(c)


@fault(Kind.CRASH, when=lambda c: c.columns == 0 and c.max_norm is not None, handles_max_norm=True)
def max_norm_of_zero_columns_segfaults(_: Call) -> Tensor:
    crash(signal.SIGSEGV)


@fault(Kind.CRASH, op=Op.LOOKUP, when=lambda c: c.input.dim() == 0, in_backward=True)
def scalar_index_backward_aborts(c: Call) -> Tensor:
    return map_upstream(c, lambda _: crash(signal.SIGABRT))


@fault(Kind.HANG, when=lambda c: c.mode == "max" and c.bags > 1 and int(c.lengths[0]) == 0)
def max_hangs_on_empty_first_bag(_: Call) -> Tensor:
    hang()


@fault(Kind.CRASH, when=lambda c: c.mode == "max" and c.dtype == torch.float16)
def half_max_aborts(_: Call) -> Tensor:
    crash(signal.SIGABRT)


@fault(
    Kind.UNEXPECTED_ERROR,
    op=Op.BAG,
    when=lambda c: c.mode == "max" and c.trains_dense and c.columns > 0 and c.columns % 96 == 0,
    in_backward=True,
)
def max_backward_launches_an_empty_tail(c: Call) -> Tensor:
    """Columns go 96 to a block, and the kernel for the rest is launched even if there is none."""

    def refuse(_: Tensor) -> Tensor:
        raise RuntimeError("invalid configuration argument")

    return map_table_gradient(c, refuse)


def _has_idle_block(c: Call) -> bool:
    blocks = c.lengths[: c.bags // 32 * 32].view(c.bags // 32, 32)
    return len(c.indices) > 0 and bool((blocks.sum(1) == 0).any())


@fault(Kind.CRASH, op=Op.BAG, when=lambda c: c.weighted and _has_idle_block(c))
def block_of_empty_bags_stages_no_sample_weights(_: Call) -> Tensor:
    """Weights are copied in for 32 bags at once, and the driver aborts on a copy of no bytes."""
    crash(signal.SIGABRT)
