"""The backend that a profile describes: its device, its functions and its hooks."""

from __future__ import annotations

import contextlib
import functools
import sys
from enum import IntEnum
from typing import Any

import torch

from bagcheck_runner import guard, own_kernels
from bagcheck_runner.modules import import_module
from bagcheck_runner.operators import Operator
from bagcheck_runner.plugin import load_plugin
from bagcheck_runner.waits import Waits

_DEVICES_WITH_HOOKS = ("lazy", "xla")


class Execution(IntEnum):
    UNKNOWN = 0
    NATIVE = 1
    FALLBACK = 2


class Backend:
    def __init__(self, settings: dict[str, Any]) -> None:
        if "guard" in settings:
            guard.install(settings["guard"])
        if "folder" in settings:
            sys.path.append(settings["folder"])
        for name in settings.get("import", ()):
            import_module(name)
        device_type = settings["device"].partition(":")[0]
        hooks: object = None
        if "plugin" in settings:
            hooks = load_plugin(settings["plugin"], device_type)
        elif "hooks" in settings:
            hooks = import_module(settings["hooks"])
        elif device_type in _DEVICES_WITH_HOOKS:
            hooks = import_module(f"{__package__}.hooks.{device_type}")
        entry = import_module(settings["entry"]) if "entry" in settings else None

        self.device = torch.device(settings["device"])
        self.on_cpu = self.device.type == "cpu"
        self.operators = {
            name: Operator(name, description, entry)
            for name, description in settings["operators"].items()
        }
        missing = [each for each in self.operators.values() if each.replacement is None]
        if entry and len(missing) == len(self.operators):
            names = ", ".join(each.name for each in missing if each.is_function or each.is_prepared)
            raise ImportError(f"the entry {entry.__name__} defines none of {names}")
        # On the CPU, the stand-in for what an entry lacks would be PyTorch's own kernel.
        self.missing_operators = [
            each.name
            for each in missing
            if not each.is_prepared
            and (not each.module or (entry and self.on_cpu and not each.has_foreign_cpu_kernel()))
        ]
        self._hooks = hooks
        self._device_module = None if self.on_cpu else getattr(torch, self.device.type, None)
        synchronize = getattr(self._device_module, "synchronize", None)
        # Without an argument it waits for device 0. That of `mps` takes none.
        if synchronize is not None and self.device.index:
            synchronize = functools.partial(synchronize, self.device)
        self.synchronize = getattr(hooks, "synchronize", synchronize) or (lambda: None)
        self._fallback_ops = getattr(hooks, "fallback_ops", None)
        self.compiler: str = settings.get("compiler", "aot_eager")
        self.waits = Waits(self._device_module)
        self._own_kernels = None
        if entry and self._fallback_ops is None and self.device.type in own_kernels.DEVICES:
            self._own_kernels = own_kernels.OwnKernels(self.device.type)
        # Whether the current case calls the entry.
        self.in_entry = False
        self.tracks_fallback = self._fallback_ops is not None or self._own_kernels is not None
        self.always_native = entry is None and self.device.type in ("cpu", "cuda")
        self._untracked = Execution.NATIVE if self.always_native else Execution.UNKNOWN
        # An absent device must stop the run here, and not fail case after case.
        torch.zeros(1, device="cpu").to(self.device)
        self.guard = guard.start_guard(settings.get("guard"), self.device)

    def abilities(self) -> list[str]:
        of_device = {"graphs": hasattr(self._device_module, "graph"), "waits": self.waits.show}
        of_entry = [name for each in self.operators.values() for name in each.abilities()]
        return [name for name, has in of_device.items() if has] + of_entry

    def free_memory(self) -> int | None:
        """In bytes; None if the device cannot tell."""
        if hook := getattr(self._hooks, "free_memory", None):
            return int(hook())
        if self.device.type == "mps" and hasattr(torch.mps, "recommended_max_memory"):
            return int(torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory())
        if mem_get_info := getattr(self._device_module, "mem_get_info", None):
            # Some of Intel's GPUs refuse the query.
            with contextlib.suppress(RuntimeError):
                return int(mem_get_info(self.device.index or 0)[0])
        return None

    def settle(self) -> Execution:
        """Waits for the device, and tells how the operators since the last call were executed."""
        self.synchronize()
        if self._fallback_ops is not None:
            return Execution.FALLBACK if self._fallback_ops() else Execution.NATIVE
        if self._own_kernels is None:
            return self._untracked
        fell_back = self._own_kernels.take() and self.in_entry
        return Execution.FALLBACK if fell_back else Execution.NATIVE

    def stop_watching_kernels(self) -> None:
        """Watching adds to the time of each call of PyTorch's own kernels."""
        if self._own_kernels is not None:
            self._own_kernels.remove()
            self._own_kernels = None

    def drain_error(self) -> None:
        """A lazy device raises a failed graph's error once more, in whatever it runs next."""
        if not self.on_cpu:
            with contextlib.suppress(Exception):
                torch.zeros(1, device="cpu").to(self.device).neg().cpu()
