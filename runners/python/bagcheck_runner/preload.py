"""Imports slow modules before the first fork, so that a restarted worker has them already."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

# Importing these starts no thread and opens no device. A backend's own module may do either.
_SAFE_BEFORE_FORK = ("torch", "torch_xla", "executorch", "jax", "onnxscript", "torchax", "triton")


def preload(settings: dict[str, Any]) -> None:
    names = list(settings.get("import", ()))
    if settings["device"] == "meta":
        # The meta kernels import it on their first call, which would count as that case's time.
        names.insert(0, "torch._dynamo")
    for name in names:
        # The profile's order of imports holds.
        if name.endswith(".py") or name.partition(".")[0] not in _SAFE_BEFORE_FORK:
            return
        # The worker imports it again, and reports the error.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
