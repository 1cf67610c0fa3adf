"""Notices when an entry leaves its work to one of PyTorch's own embedding kernels."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

_KERNELS = (
    "embedding",
    "embedding_dense_backward",
    "_embedding_bag",
    "_embedding_bag_forward_only",
    "_embedding_bag_dense_backward",
    "_embedding_bag_per_sample_weights_backward",
)
DEVICES = ("cpu", "cuda", "mps", "xpu")


def has_foreign_kernel(operator: str, keys: str) -> bool:
    """Whether a dispatch key that matches this pattern has a kernel that is not torch's."""
    # A line of the dispatcher's dump names the key, and then the file that registered the kernel.
    line = rf"^{keys}: (?!.*(aten/src|xpu)/ATen)"
    return re.search(line, torch._C._dispatch_dump(operator), re.MULTILINE) is not None


class OwnKernels:
    """Every call passes the dispatch key BackendSelect, also one from C++ or from autograd."""

    def __init__(self, device_type: str) -> None:
        self._has_run = False
        self._library = torch.library.Library("aten", "IMPL")
        self._below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
        for name in _KERNELS:
            if not has_foreign_kernel(f"aten::{name}", device_type.upper()):
                note = functools.partial(self._note, getattr(torch.ops.aten, name).default)
                self._library.impl(name, note, "BackendSelect", with_keyset=True)

    def _note(self, operator: Any, keys: Any, *arguments: Any) -> Any:
        self._has_run = True
        return operator.redispatch(keys & self._below, *arguments)

    def remove(self) -> None:
        self._library._destroy()

    def take(self) -> bool:
        """Whether one has run since the last call."""
        has_run, self._has_run = self._has_run, False
        return has_run
