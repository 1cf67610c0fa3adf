"""For a profile that names a module by its path."""

from __future__ import annotations

import importlib.util
import os
import sys
from types import ModuleType


def import_file(path: str) -> ModuleType:
    sys.path.insert(0, os.path.dirname(path))
    name = os.path.basename(path)[:-3].replace(".", "_")
    while name in sys.modules:  # Another module of its name keeps that name.
        if getattr(sys.modules[name], "__file__", None) == path:
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
