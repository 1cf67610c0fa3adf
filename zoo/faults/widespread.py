"""Backends that fail all cases, or a large class. They test how soon and how briefly a run ends."""

import random
import signal

import torch
from torch import Tensor

from zoo.call import Call
from zoo.failing import crash, hang, refuse
from zoo.specimen import Axis, Kind, Threshold, fault
from zoo.transforms import straight_through

_random = random.SystemRandom()


@fault(Kind.WRONG_OUTPUT, Kind.WRONG_GRADIENT)
def every_result_is_wrong(c: Call) -> Tensor:
    output = c.run()
    return straight_through(2 * output + 1, output, lambda grad: 2 * grad + 1)


@fault(Kind.WRONG_OUTPUT, Kind.WRONG_GRADIENT)
def every_result_is_slightly_wrong(c: Call) -> Tensor:
    return c.run() * 1.001


@fault(Kind.UNEXPECTED_ERROR, quick=True)
def every_call_raises(c: Call) -> Tensor:
    refuse(c)


@fault(Kind.CRASH)
def every_call_crashes(_: Call) -> Tensor:
    crash(signal.SIGSEGV)


@fault(Kind.HANG)
def every_call_hangs(_: Call) -> Tensor:
    hang()


@fault(Kind.CRASH, when=lambda c: c.dtype == torch.float16)
def half_crashes(_: Call) -> Tensor:
    crash(signal.SIGSEGV)


@fault(Kind.HANG, when=lambda c: c.padded)
def padding_hangs(_: Call) -> Tensor:
    hang()


@fault(Kind.CRASH, size=Threshold(Axis.INDICES, 257))
def many_indices_crash(_: Call) -> Tensor:
    crash(signal.SIGSEGV)


@fault(Kind.HANG, when=lambda c: c.mode is not None and c.bags > 0 and int(c.lengths.max()) > 128)
def long_bags_hang(_: Call) -> Tensor:
    hang()


@fault(Kind.FLAKY, Kind.CRASH, when=lambda _: _random.random() < 0.1)
def any_call_may_crash(_: Call) -> Tensor:
    crash(signal.SIGSEGV)


@fault(Kind.FLAKY, Kind.HANG, when=lambda _: _random.random() < 0.02)
def any_call_may_hang(_: Call) -> Tensor:
    hang()
