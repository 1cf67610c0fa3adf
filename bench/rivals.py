"""Runs the differential test: `python -m bench.rivals hypothesis|loop CASES [ENTRY]`.

Prints how many cases ran. Exits 1 once a difference is found and, by Hypothesis, shrunk.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from types import ModuleType

from bench.differential import RandomChooser, T, check_one_case


def run_loop(cases: int, backend: ModuleType) -> int:
    choose = RandomChooser()
    for _ in range(cases):
        check_one_case(choose, backend)
    return cases


def run_hypothesis(cases: int, backend: ModuleType) -> int:
    # Imported here, so that the plain loop is not charged for it.
    from hypothesis import HealthCheck, Phase, given, seed, settings, strategies

    class DataChooser:
        def __init__(self, data: strategies.DataObject) -> None:
            self._draw = data.draw

        def integer(self, least: int, most: int) -> int:
            return int(self._draw(strategies.integers(least, most)))

        def integers(self, least: int, most: int, count: int) -> list[int]:
            numbers = strategies.integers(least, most)
            return list(self._draw(strategies.lists(numbers, min_size=count, max_size=count)))

        def pick(self, options: Sequence[T]) -> T:
            return options[self.integer(0, len(options) - 1)]

    ran = 0

    @seed(0)
    @settings(
        max_examples=cases,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=(Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
    )
    @given(strategies.data())
    def test(data: strategies.DataObject) -> None:
        nonlocal ran
        check_one_case(DataChooser(data), backend)
        ran += 1

    test()
    return ran


if __name__ == "__main__":
    kind, count, *entry = sys.argv[1:]
    module = importlib.import_module(entry[0] if entry else "torch.nn.functional")
    print({"hypothesis": run_hypothesis, "loop": run_loop}[kind](int(count), module))
