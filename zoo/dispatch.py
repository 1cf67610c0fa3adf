"""Specimens that are ATen kernels, registered with the dispatcher as a backend's are."""

from collections.abc import Callable
from typing import Any

import torch

# Only then is a wrong shape of an auxiliary output a finding.
CLAIMS_KERNELS = {"claims": [{"call": {"not": "function"}}]}

_LIBRARY = torch.library.Library("aten", "IMPL")


def replace_kernel(name: str, replacement: Callable[..., Any]) -> None:
    """`replacement` gets the CPU's own kernel, and then each argument by its schema name."""
    original = torch.library.get_kernel(f"aten::{name}", "CPU")
    formals = getattr(torch.ops.aten, name).default._schema.arguments

    def kernel(keys: Any, *arguments: Any) -> Any:
        named = {each.name: each.default_value for each in formals}
        named.update(zip(list(named), arguments))
        return replacement(lambda **changed: original.call_boxed(keys, *changed.values()), **named)

    _LIBRARY.impl(name, kernel, "CPU", with_keyset=True)
