"""PyTorch/XLA."""

from __future__ import annotations

import torch_xla.core.xla_model as xla_model
from torch_xla.debug import metrics

# Reading a number back to the host is counted like a fallback, but computes nothing there.
_TRANSFERS = ("aten::_local_scalar_dense",)


def synchronize() -> None:
    xla_model.mark_step()
    xla_model.wait_device_ops()


def fallback_ops() -> list[str]:
    fallen = [name for name in metrics.executed_fallback_ops() if name not in _TRANSFERS]
    metrics.clear_all()
    return fallen
