"""The outputs of a forward kernel that only its backward kernels read."""

from __future__ import annotations

import functools
from typing import Any

import torch

from bagcheck_runner.backend import Backend
from bagcheck_runner.operators import Operator


def own_auxiliary_outputs(
    forward: Operator, arguments: dict[str, Any], backend: Backend
) -> dict[str, torch.Tensor]:
    """By name, for a backward kernel: their form is the backend's own affair."""
    try:
        results = zip(forward.outputs, forward.call(arguments))
        return {each.name: value for each, value in results if each.auxiliary and value.numel()}
    except Exception:
        # Its forward is not written yet. The arguments that the harness sent stand in.
        backend.drain_error()
        return {}


def beside_fake_outputs(
    forward: Operator, arguments: dict[str, Any], outputs: tuple[Any, ...]
) -> list[tuple[str, str, str]]:
    """For each auxiliary output: its name, its dtype and shape, and those under FakeTensorMode."""
    try:
        with _fake_mode(), torch.no_grad():
            fakes = forward.call({name: _fake(value) for name, value in arguments.items()})
    except Exception:
        # torch.compile cannot trace this device, so nothing relies on the fake outputs.
        return []
    return [
        (each.name, _description(real), _description(fake))
        for each, real, fake in zip(forward.outputs, outputs, fakes)
        if each.auxiliary
    ]


@functools.cache
def _fake_mode() -> Any:
    from torch._subclasses.fake_tensor import FakeTensorMode

    mode = FakeTensorMode()
    # Hardly any shape comes twice, so its cache would only cost time and memory.
    mode.cache_enabled = False
    return mode


def _fake(value: object) -> object:
    if not isinstance(value, torch.Tensor):
        return value
    return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device=value.device)


def _description(tensor: torch.Tensor | None) -> str:
    if tensor is None:
        return "None"
    return f"{str(tensor.dtype).removeprefix('torch.')} {list(tensor.shape)}"
