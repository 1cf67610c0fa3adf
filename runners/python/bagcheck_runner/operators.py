"""How to call each operator, as the harness describes it."""

from __future__ import annotations

import functools
import inspect
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from bagcheck_runner.own_kernels import has_foreign_kernel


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
        self.is_function = description["call"] == "function"
        self.is_prepared = description["call"] == "prepared"
        self._aten: str = description["aten"]
        # For a module of torch.nn: the function that it calls.
        self._wraps: str = description["wraps"]
        replaced = name if self.is_function or self.is_prepared else self._wraps
        self.replacement: Callable[..., Any] | None = getattr(entry, replaced, None)
        # Whether the current case has got as far as the backend's own code.
        self.called = False
        parameters: list[str] = description["parameters"]
        self.positional = parameters[: description["positional"]]
        self.named = frozenset(parameters[description["positional"] :])
        self._optional: list[str] = description["optional"]
        self.outputs = [Output(**each) for each in description["outputs"]]
        self.kernels = {
            each if "::" in each else f"aten::{each}" for each in description["kernels"]
        }
        self.prepared_by: str = description["prepared_by"]
        # For each value of vmap_over, the arguments that it maps over.
        self.batched: dict[str, list[str]] = description["batched"]

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        if self.replacement is not None and self.is_function:
            return self.replacement
        # On a device, an operator that the entry lacks goes to that device's own kernel.
        function: Callable[..., Any] = getattr(pkgutil.resolve_name(self.module), self.name)
        if self.replacement is None:
            return function
        return functools.partial(function, function=self._call_replacement)

    def abilities(self) -> list[str]:
        """What the entry has of it, among the things that an entry need not have."""
        if self.replacement is None or not (self.is_prepared or self._optional):
            return []
        if self.is_prepared:
            return [self.name]
        named = inspect.signature(self.replacement).parameters
        return [f"{self.name}.{each}" for each in self._optional if each in named]

    def has_foreign_cpu_kernel(self) -> bool:
        """For a call that no entry can replace: whether it reaches a kernel that is not torch's."""
        if self.is_function or self.is_prepared or self._wraps:
            return False
        kernels = [self._aten] if self._aten else self.kernels
        return any(has_foreign_kernel(each, "(Quantized|Autograd)?CPU") for each in kernels)

    def _call_replacement(self, *arguments: Any, **options: Any) -> Any:
        assert self.replacement is not None
        self.called = True
        return self.replacement(*arguments, **options)

    def call(self, arguments: dict[str, Any]) -> tuple[Any, ...]:
        """One result for each of `outputs`. Arguments that are not its own are left out."""
        # A module checks some of its arguments before it calls the entry.
        self.called = self.called or self.is_function or self.replacement is None
        result = self.function(
            *[arguments.get(name) for name in self.positional],
            **{name: value for name, value in arguments.items() if name in self.named},
        )
        return (result,) if len(self.outputs) == 1 else tuple(result)
