"""Lets a stray access end the program, where bagcheck's guard library is installed."""

from __future__ import annotations

import ctypes
import os

import torch


class MemoryGuard:
    """Without the library it does nothing."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.PyDLL(path) if os.path.exists(path) else None
        if self.library:
            self.library.bagcheck_guard_install()

    def begin(self, before: bool) -> None:
        if self.library and not self.library.bagcheck_guard_start():
            self.library.bagcheck_guard_begin(before, True)

    def place(self, tensor: torch.Tensor, name: str, writable: bool = False) -> torch.Tensor:
        tensor = tensor.contiguous()
        data = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.nbytes)
        if self.library and self.library.bagcheck_guard_input(*data, name.encode(), writable) & 1:
            return tensor.new_empty(0).set_(torch.UntypedStorage(tensor.nbytes), 0, tensor.shape)
        return tensor
