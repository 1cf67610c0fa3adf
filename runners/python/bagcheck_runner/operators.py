"""How to call each operator, as the harness describes it."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple


class Output(NamedTuple):
    name: str
    # The argument that holds its gradient, or "" if it has none.
    upstream: str
    # Only the backend's own backward reads it.
    auxiliary: bool


class Operator:
    def __init__(self, name: str, description: dict[str, Any], entry: ModuleType | None) -> None:
        self.name = name
        self.module: str = description["module"]
        # An entry replaces an operator's function, but not its module or its kernels.
        self.is_function = description["call"] == "function"
        self.replacement = getattr(entry, name, None) if self.is_function else None
        parameters: list[str] = description["parameters"]
        self.positional = parameters[: description["positional"]]
        self.named = frozenset(parameters[description["positional"] :])
        self.outputs = [Output(**each) for each in description["outputs"]]
        self.kernels = {
            each if "::" in each else f"aten::{each}" for each in description["kernels"]
        }
        self.prepared_by: str = description["prepared_by"]

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        # On a device, an operator that the entry lacks goes to that device's own kernel.
        function: Callable[..., Any] = self.replacement or getattr(
            pkgutil.resolve_name(self.module), self.name
        )
        return function

    def call(self, arguments: dict[str, Any]) -> tuple[Any, ...]:
        """One result for each of `outputs`. Arguments that are not its own are left out."""
        result = self.function(
            *[arguments.get(name) for name in self.positional],
            **{name: value for name, value in arguments.items() if name in self.named},
        )
        return (result,) if len(self.outputs) == 1 else tuple(result)
