"""Forward and backward of a lookup, captured in a graph on other contents and then replayed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

_Results = tuple[torch.Tensor, dict[str, torch.Tensor]]


def replayed_lookup(
    function: Callable[..., torch.Tensor],
    input: torch.Tensor,
    weight: torch.Tensor,
    grad_output: torch.Tensor | None = None,
    **options: Any,
) -> _Results:
    """The output, and the gradients by their arguments' names."""
    given = options | {"input": input, "weight": weight, "grad_output": grad_output}
    tensors = {name: each for name, each in given.items() if isinstance(each, torch.Tensor)}
    leaves = {name: each for name, each in tensors.items() if each.requires_grad}

    def both_passes() -> _Results:
        output = function(input, weight, **options)
        if not (leaves and torch.is_grad_enabled()):
            return output, {}
        upstream = torch.ones_like(output) if grad_output is None else grad_output
        gradients = torch.autograd.grad(output, list(leaves.values()), upstream, allow_unused=True)
        return output, {name: each for name, each in zip(leaves, gradients) if each is not None}

    contents = {name: each.detach().clone() for name, each in tensors.items()}
    for name, tensor in tensors.items():
        # Zeros are valid for all but a closing offset.
        closed = name == "offsets" and tensor.dim() == 1 and options.get("include_last_offset")
        (tensor[:-1] if closed else tensor).detach().zero_()
    device = getattr(torch, weight.device.type)
    # A first run, off the default stream, makes the workspaces that a capture could not.
    with device.device(weight.device):
        device.synchronize()
        with device.stream(device.Stream()):
            both_passes()
        device.synchronize()
        graph = getattr(device, f"{weight.device.type.upper()}Graph")()
        with device.graph(graph):
            results = both_passes()
        for name, tensor in tensors.items():
            tensor.detach().copy_(contents[name])
        graph.replay()
        device.synchronize()
    return results
