"""Times the passes of one call. runners/native/call.cpp does the same."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter_ns
from typing import TypeVar

T = TypeVar("T")
_BUDGET_NS = 6_000_000


def best_nanoseconds(
    reset: Callable[[], object],
    forward: Callable[[], T],
    backward: Callable[[T], object] | None,
    synchronize: Callable[[], object],
) -> tuple[int, int]:
    """The shortest time of each pass, after a run that warms up. It is 0 without a backward."""
    runs: list[tuple[int, int]] = []
    deadline = 0
    while len(runs) < 2 or perf_counter_ns() < deadline:
        reset()
        synchronize()
        start = perf_counter_ns()
        outputs = forward()
        synchronize()
        middle = perf_counter_ns()
        if backward is not None:
            backward(outputs)
            synchronize()
        end = perf_counter_ns()
        del outputs
        runs.append((middle - start, end - middle if backward else 0))
        deadline = deadline or end + _BUDGET_NS
    return min(run[0] for run in runs[1:]), min(run[1] for run in runs[1:])
