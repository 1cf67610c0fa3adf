"""Notices when a pass makes the host wait for the device."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from bagcheck_runner.breach import Breach, BreachKind

T = TypeVar("T")


class Waits:
    def __init__(self, device_module: Any) -> None:
        self._set_mode: Any = getattr(device_module, "set_sync_debug_mode", None)
        self.show = self._set_mode is not None

    def watch(self, phase: str, run: Callable[[], T], breaches: list[Breach]) -> T:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self._set_mode("warn")
            try:
                result = run()
            finally:
                self._set_mode("default")
        if any("called a synchronizing" in str(each.message) for each in caught):
            breaches.append(Breach(BreachKind.WAIT, phase, ""))
        return result
