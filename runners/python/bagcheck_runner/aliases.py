"""Finds results that share memory with an input or with each other."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from bagcheck_runner.arguments import TensorArgument
from bagcheck_runner.breach import Breach, BreachKind


def has_address(tensor: torch.Tensor) -> bool:
    """Sparse gradients are left out, as PyTorch's own hold views of the indices."""
    return (
        type(tensor) is torch.Tensor
        and tensor.layout is torch.strided
        and (tensor.is_cpu or tensor.is_cuda or tensor.is_xpu)
        and torch._C._has_storage(tensor)
    )


def aliases(
    results: Sequence[tuple[str, torch.Tensor]], arguments: Sequence[TensorArgument]
) -> list[Breach]:
    """By their addresses, which also shows a tensor that was made from a pointer."""
    if not results:
        return []
    others = [
        (each.name, each.upstream, start := each.base.data_ptr(), start + each.base.nbytes)
        for each in arguments
    ]
    for name, result in results:
        if not result.numel():
            continue
        start, end = _extent(result)
        # Autograd lets a backward return a view of the gradient that it gets.
        is_gradient = name.endswith(".grad")
        for other, upstream, other_start, other_end in others:
            if max(start, other_start) < min(end, other_end) and not (upstream and is_gradient):
                text = f"{name} shares memory with {other}"
                return [
                    Breach(BreachKind.ALIAS, name.removesuffix(".grad").rpartition(".")[2], text)
                ]
        others.append((name, False, start, end))
    return []


def _extent(tensor: torch.Tensor) -> tuple[int, int]:
    start = tensor.data_ptr()
    if tensor.is_contiguous():
        return start, start + tensor.nbytes
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return start, start + (last + 1) * tensor.itemsize
