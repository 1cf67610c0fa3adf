"""Checks how the custom operators that a call runs are registered."""

from __future__ import annotations

import warnings
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

_OWN_NAMESPACES = ("aten", "prim", "prims", "profiler", "_c10d_functional", "c10d")


def _copied(arguments: Any) -> Any:
    """With the same strides."""

    def copy(tensor: torch.Tensor) -> torch.Tensor:
        other = tensor.new_empty(0).set_(
            tensor.untyped_storage().clone(), tensor.storage_offset(), tensor.shape, tensor.stride()
        )
        return other.requires_grad_(tensor.requires_grad)

    return tree_map_only(torch.Tensor, copy, arguments)


class CustomCalls(TorchDispatchMode):
    """Records the first call of each operator that is not PyTorch's own."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[Any, Any] = {}

    def __torch_dispatch__(
        self, operator: Any, types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if operator.namespace not in _OWN_NAMESPACES and operator not in self.calls:
            self.calls[operator] = _copied((arguments, options or {}))
            # Inside an autograd.Function, an operator needs no autograd formula of its own.
            if not torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "Autograd"):
                self.calls[operator] = tree_map_only(
                    torch.Tensor, torch.Tensor.detach, self.calls[operator]
                )
        return operator(*arguments, **(options or {}))

    def registration_error(self) -> str:
        for operator, (arguments, options) in self.calls.items():
            check = "opcheck"
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    torch.library.opcheck(operator, *_copied((arguments, options)))
                    check = "torch.compile with dynamic shapes"
                    _compile(operator, arguments, options)
            except Exception as error:
                cause = str(error).strip().partition("\n")[0]
                return f"{operator.name()} fails {check}: {cause}"
        return ""


def _compile(operator: Any, arguments: Any, options: Any) -> None:
    torch._dynamo.reset()
    compiled = torch.compile(operator, backend="aot_eager", dynamic=True)
    results = []
    for function in (operator, compiled):
        copies, named_copies = _copied((arguments, options))
        results.append(tree_leaves(function(*copies, **named_copies)))
    for eager, traced in zip(*results):
        if isinstance(eager, torch.Tensor):
            torch.testing.assert_close(traced, eager, equal_nan=True)
