"""Imports the modules that a profile names."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from types import ModuleType


def import_module(name: str) -> ModuleType:
    """By its name or, if that ends in .py, from exactly that file."""
    if not name.endswith(".py"):
        return importlib.import_module(name)
    if not os.path.isfile(name):
        raise ModuleNotFoundError(f"no such file: {name}")
    folder, file = os.path.split(name)
    # For the modules beside it.
    sys.path.insert(0, folder)
    alias = file.removesuffix(".py").replace(".", "_")
    # Another module with its name, loaded or not, keeps that name.
    while (origin := _origin_of(alias)) is not None:
        if os.path.exists(origin) and os.path.samefile(origin, name):
            return importlib.import_module(alias)
        alias += "_"
    spec = importlib.util.spec_from_file_location(alias, name)
    assert spec is not None and spec.loader is not None
    module = sys.modules[alias] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _origin_of(name: str) -> str | None:
    """The file that importing the name gives: "" for a module without one, None for no module."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or ""
    spec = importlib.util.find_spec(name)
    return None if spec is None else spec.origin or ""
