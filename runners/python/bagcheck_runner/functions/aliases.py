"""Finds results that share memory with an input or with each other."""

from __future__ import annotations

from collections.abc import Iterable

import torch


def has_address(tensor: torch.Tensor) -> bool:
    """Sparse gradients are left out, as PyTorch's own hold views of the indices."""
    return (
        type(tensor) is torch.Tensor
        and tensor.layout is torch.strided
        and (tensor.is_cpu or tensor.is_cuda or tensor.is_xpu)
        and torch._C._has_storage(tensor)
    )


def first_alias(
    results: Iterable[tuple[str, torch.Tensor]], inputs: Iterable[tuple[str, torch.Tensor]]
) -> str:
    """By their addresses, which also shows a tensor that was made from a pointer."""
    others = [(name, *_extent(tensor)) for name, tensor in inputs]
    for name, result in results:
        if not result.numel():
            continue
        start, end = _extent(result)
        # Autograd lets a backward return a view of the gradient that it gets.
        is_gradient = name.endswith(".grad")
        if end - start < result.nbytes and not is_gradient:
            return f"{name} has elements that share memory"
        for other, other_start, other_end in others:
            if max(start, other_start) < min(end, other_end) and not (
                is_gradient and other.endswith(("grad_output", "_tangent"))
            ):
                return f"{name} shares memory with {other}"
        others.append((name, start, end))
    return ""


def assert_no_alias(results: dict[str, torch.Tensor], inputs: dict[str, torch.Tensor]) -> None:
    addressable = [
        [(name, each) for name, each in tensors.items() if has_address(each)]
        for tensors in (results, inputs)
    ]
    assert not (alias := first_alias(*addressable)), alias


def _extent(tensor: torch.Tensor) -> tuple[int, int]:
    start = tensor.data_ptr()
    if tensor.is_contiguous():
        return start, start + tensor.nbytes
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return start, start + (last + 1) * tensor.itemsize
