"""Imports slow modules before the first fork, so that a restarted worker has them already."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.metadata
import os
import sys
import threading
from typing import Any

# Importing these starts no thread and opens no device. A backend's own module may do either.
_SAFE_BEFORE_FORK = (
    "bagcheck_runner",
    "torch",
    "torch_xla",
    "executorch",
    "fbgemm_gpu",
    "jax",
    "onnxscript",
    "torchax",
    "triton",
)


def preload(settings: dict[str, Any]) -> bool:
    """Whether workers can be forked. A fork copies neither threads nor open devices."""
    # Metal and Objective-C do not work in a forked process.
    if sys.platform == "darwin" or _torch_autoloads_a_backend():
        return False
    # Imports make many objects and little garbage.
    gc.disable()
    importlib.import_module("bagcheck_runner.worker")
    _import_safe_modules(settings)
    if "guard" in settings:
        importlib.import_module("bagcheck_runner.guard").install(settings["guard"])
    gc.enable()
    return has_one_thread()


def _torch_autoloads_a_backend() -> bool:
    return os.environ.get("TORCH_DEVICE_BACKEND_AUTOLOAD", "1") == "1" and any(
        point.group == "torch.backends"
        for package in importlib.metadata.distributions()
        for point in package.entry_points
    )


def has_one_thread() -> bool:
    # Only Linux also lists the threads that C++ has started.
    with contextlib.suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return threading.active_count() == 1


def _import_safe_modules(settings: dict[str, Any]) -> None:
    for name in settings.get("import", ()):
        # The profile's order of imports holds.
        if name.endswith(".py") or name.partition(".")[0] not in _SAFE_BEFORE_FORK:
            return
        # The worker imports it again, and reports the error.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
