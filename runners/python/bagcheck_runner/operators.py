"""How to call each operator, as the harness describes it."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any


class Operator:
    __slots__ = ("function", "kernels", "outputs", "positional")

    def __init__(self, name: str, description: dict[str, Any], entry: ModuleType | None) -> None:
        # On a device, an operator that the entry lacks goes to that device's own kernel.
        stock = getattr(importlib.import_module(description["module"]), name)
        self.function = getattr(entry, name, stock)
        self.positional: list[str] = description["parameters"][: description["positional"]]
        # Each output's name, and the argument that holds its gradient, if it has one.
        self.outputs = [(each["name"], each["upstream"]) for each in description["outputs"]]
        self.kernels = {f"aten::{kernel}" for kernel in description["kernels"]}

    def call(self, keywords: dict[str, Any]) -> tuple[Any, ...]:
        """One result for each of `outputs`."""
        positional = [keywords.pop(name) for name in self.positional]
        result = self.function(*positional, **keywords)
        return (result,) if len(self.outputs) == 1 else tuple(result)
