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


class OwnKernels:
    """Every call passes the dispatch key BackendSelect, also one from C++ or from autograd."""

    def __init__(self, device_type: str) -> None:
        self._has_run = False
        self._library = torch.library.Library("aten", "IMPL")
        self._below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
        # A line of the dispatcher's dump names the key, and then the file that registered it.
        replaced = re.compile(rf"^{device_type.upper()}: (?!.*(aten/src|xpu)/ATen)", re.MULTILINE)
        for name in _KERNELS:
            if not replaced.search(torch._C._dispatch_dump(f"aten::{name}")):
                note = functools.partial(self._note, getattr(torch.ops.aten, name).default)
                self._library.impl(name, note, "BackendSelect", with_keyset=True)

    def _note(self, operator: Any, keys: Any, *arguments: Any) -> Any:
        self._has_run = True
        return operator.redispatch(keys & self._below, *arguments)

    def take(self) -> bool:
        """Whether one has run since the last call."""
        has_run, self._has_run = self._has_run, False
        return has_run
