"""The TorchScript lazy backend."""

from __future__ import annotations

import contextlib

import torch._lazy.metrics
import torch._lazy.ts_backend

# A second start raises, and the profile's imports may have made the first.
with contextlib.suppress(RuntimeError):
    torch._lazy.ts_backend.init()


def fallback_ops() -> list[str]:
    metrics = torch._lazy.metrics
    names = [name for name in metrics.counter_names() if name.startswith("aten::")]
    fallen = [name for name in names if metrics.counter_value(name)]
    metrics.reset()
    return fallen
