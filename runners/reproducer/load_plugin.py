"""For a device that a shared library registers."""

from __future__ import annotations

import ctypes
from types import ModuleType

import torch


def load_plugin(path: str, device_type: str) -> None:
    plugin = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    if hasattr(plugin, "bagcheck_initialize"):
        plugin.bagcheck_initialize.restype = ctypes.c_char_p
        error = plugin.bagcheck_initialize()
        assert error is None, error
    if not hasattr(torch, device_type):  # Python wants a module for each device.
        module = ModuleType(device_type)
        vars(module)["is_available"] = lambda: True
        torch._register_device_module(device_type, module)
