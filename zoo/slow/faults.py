"""Each fault does needless work beside PyTorch's kernel, as a slow kernel would."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from time import perf_counter

import torch
from torch import Tensor

from zoo.call import Call, Op

Work = Callable[[Call], object]
# When the latest call began.
_started = [0.0]


class Pass(Enum):
    FORWARD = "forward"
    BACKWARD = "backward"


@dataclass(frozen=True)
class SlowFault:
    slow_pass: Pass
    work: Work
    when: Callable[[Call], bool]
    # A right trigger names this feature, and no other.
    feature: str
    # It is no cliff, and so shows only against a build without it.
    needs_old_build: bool

    def run(self, call: Call) -> Tensor:
        _started[0] = perf_counter()
        output = call.run()
        if self.when(call) and self.slow_pass is Pass.FORWARD:
            with torch.no_grad():
                self.work(call)
        elif self.when(call) and output.requires_grad:
            output.register_hook(lambda gradient: (self.work(call), gradient)[1])
        return output


FAULTS: dict[str, SlowFault] = {}


def slow(
    slow_pass: Pass,
    feature: str,
    when: Callable[[Call], bool] = lambda _: True,
    needs_old_build: bool = False,
) -> Callable[[Work], Work]:
    def decorate(work: Work) -> Work:
        name = work.__name__.replace("_", "-")
        FAULTS[name] = SlowFault(slow_pass, work, when, feature, needs_old_build)
        return work

    return decorate


def _compare_all_pairs(values: Tensor) -> None:
    for part in values.split(256):
        torch.eq(part[:, None], values)


def _one_row_at_a_time(call: Call, count: int) -> None:
    total, table = call.weight.new_zeros(call.columns), call.weight.detach()
    for row in call.indices[:count].tolist():
        total += table[row]


def _one_column_at_a_time(call: Call) -> None:
    for column in call.weight.t():
        column[call.indices].sum()


def _is_bag(call: Call) -> bool:
    return call.op is Op.BAG


@slow(Pass.BACKWARD, "row_uses")
def repeats_are_merged_pair_by_pair(c: Call) -> None:
    _compare_all_pairs(c.indices[: int(c.uses.max())])


@slow(Pass.BACKWARD, "row_uses", when=lambda c: int(c.uses.max()) > 800)
def hot_row_takes_a_lock(c: Call) -> None:
    _one_row_at_a_time(c, len(c.indices))


@slow(Pass.FORWARD, "rows")
def table_is_copied_on_each_call(c: Call) -> None:
    c.weight.clone()


@slow(Pass.FORWARD, "dtype", when=lambda c: c.dtype is torch.float16)
def float16_has_no_vector_path(c: Call) -> None:
    _one_column_at_a_time(c)


@slow(Pass.BACKWARD, "dtype", when=lambda c: c.dtype is torch.bfloat16)
def bfloat16_gradient_is_added_row_by_row(c: Call) -> None:
    _one_row_at_a_time(c, len(c.indices))


@slow(Pass.FORWARD, "columns_alignment", when=lambda c: c.columns % 8 > 0)
def odd_width_has_no_vector_path(c: Call) -> None:
    _one_column_at_a_time(c)


@slow(Pass.FORWARD, "columns", when=lambda c: c.columns > 256)
def wide_rows_spill_from_the_registers(c: Call) -> None:
    _one_column_at_a_time(c)


@slow(Pass.FORWARD, "mode", when=lambda c: c.mode == "max")
def maximum_is_found_by_sorting(c: Call) -> None:
    c.weight[c.indices].sort(0)


@slow(Pass.FORWARD, "bag_length", when=_is_bag)
def long_bag_is_rescanned_for_each_index(c: Call) -> None:
    _compare_all_pairs(c.indices[: int(c.lengths.max())])


@slow(Pass.FORWARD, "index_dtype", when=lambda c: c.input.dtype is torch.int32)
def int32_indices_are_read_on_the_host(c: Call) -> None:
    [int(each) for each in c.input.flatten()]


@slow(Pass.FORWARD, "weight_layout", when=lambda c: _is_bag(c) and not c.weight.is_contiguous())
def table_with_gaps_is_packed_for_each_bag(c: Call) -> None:
    for _ in range(c.bags):
        c.weight.contiguous()


@slow(Pass.BACKWARD, "sparse", when=lambda c: c.sparse)
def sparse_gradient_is_coalesced_by_insertion(c: Call) -> None:
    _compare_all_pairs(c.indices)


@slow(Pass.BACKWARD, "padding_used", when=lambda c: c.padded and bool((~c.live).any()))
def padding_is_skipped_one_index_at_a_time(c: Call) -> None:
    _one_row_at_a_time(c, int((~c.live).sum()))


@slow(Pass.FORWARD, "threads", when=lambda c: _is_bag(c) and torch.get_num_threads() > 1)
def thread_pool_is_made_anew_for_each_bag(c: Call) -> None:
    for _ in range(c.bags):
        thread = threading.Thread()
        thread.start()
        thread.join()


@slow(Pass.FORWARD, "threads", when=lambda _: torch.get_num_threads() > 1, needs_old_build=True)
def thread_pool_is_lost(c: Call) -> None:
    """One thread does what the others should have."""
    for _ in range(1, torch.get_num_threads()):
        c.value()


@slow(Pass.FORWARD, "mode", when=lambda c: c.mode == "mean", needs_old_build=True)
def mean_takes_half_as_long_again(c: Call) -> None:
    """It spins, as no work is in the same proportion to the kernel's at every size."""
    end = perf_counter() + (perf_counter() - _started[0]) / 2
    while perf_counter() < end:
        pass
