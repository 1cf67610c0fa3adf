"""Calls that go wrong by chance, from one time in a hundred to nearly always."""

import random
import signal

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.failing import crash
from zoo.segments import ranks
from zoo.specimen import Kind, fault
from zoo.transforms import fill_rows, map_output, map_upstream

# Not seeded, and out of reach of anything that seeds: a rerun must be free to differ.
_random = random.SystemRandom()


@fault(Kind.FLAKY, when=lambda c: c.mode == "sum")
def output_sometimes_read_too_early(c: Call) -> Tensor:
    return map_output(c, torch.zeros_like) if _random.random() < 0.02 else c.run()


@fault(Kind.FLAKY, op=Op.LOOKUP, when=lambda c: bool((c.uses > 1).any()), in_backward=True)
def racing_gradient_sometimes_loses_updates(c: Call) -> Tensor:
    repeats = (ranks(c.indices) > 0).view(c.input.shape)
    return map_upstream(c, fill_rows(repeats)) if _random.random() < 0.1 else c.run()


@fault(Kind.FLAKY, op=Op.LOOKUP, when=lambda c: c.weight.is_floating_point())
def lookup_rarely_copies_a_stale_buffer(c: Call) -> Tensor:
    return map_output(c, torch.ones_like) if _random.random() < 0.01 else c.run()


@fault(Kind.FLAKY, when=lambda c: c.mode == "mean", quick=True)
def mean_often_starts_from_a_dirty_buffer(c: Call) -> Tensor:
    return map_output(c, lambda output: output + 1) if _random.random() < 0.3 else c.run()


@fault(Kind.FLAKY, Kind.WRONG_OUTPUT, when=lambda c: c.mode == "sum")
def sum_nearly_always_runs_twice(c: Call) -> Tensor:
    return map_output(c, lambda output: 2 * output) if _random.random() < 0.99 else c.run()


@fault(Kind.FLAKY, op=Op.BAG)
def workspace_sometimes_unavailable(c: Call) -> Tensor:
    if _random.random() < 0.2:
        raise RuntimeError("no workspace is free")
    return c.run()


@fault(Kind.FLAKY, Kind.CRASH, when=lambda c: c.mode == "max")
def max_sometimes_segfaults(c: Call) -> Tensor:
    if _random.random() < 0.1:
        crash(signal.SIGSEGV)
    return c.run()
