"""Loads the C++ plugin of a native profile, for the cases that only Python can run."""

from __future__ import annotations

import ctypes
import types

import torch


def load_plugin(path: str, device_type: str) -> types.SimpleNamespace:
    """Gives the plugin's hooks, in the form of a hooks module."""
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    if initialize := getattr(library, "bagcheck_initialize", None):
        initialize.restype = ctypes.c_char_p
        if (error := initialize()) is not None:
            raise RuntimeError(error.decode(errors="replace"))
    if not hasattr(torch, device_type):
        # Python wants a module for each device.
        module = types.ModuleType(device_type)
        vars(module)["is_available"] = lambda: True
        torch._register_device_module(device_type, module)
    hooks = types.SimpleNamespace()
    for name, result_type in (("synchronize", None), ("fallback_ops", ctypes.c_char_p)):
        if function := getattr(library, f"bagcheck_{name}", None):
            function.restype = result_type
            setattr(hooks, name, function)
    return hooks
