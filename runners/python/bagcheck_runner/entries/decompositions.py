"""Both operators, forward and backward, with torch._decomp's decompositions in place of kernels.

In torch 2.14 two operators are really decomposed: aten.embedding and aten.embedding_dense_backward.
No table (the general one, core ATen's or inductor's) decomposes embedding_renorm_ or any of the
_embedding_bag kernels, so `embedding_bag` and max_norm run as they do eagerly. A decomposition that
a later release adds to the general table is picked up; `DECOMPOSITIONS` holds those in use.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

DECOMPOSITIONS = {
    operator: decomposition
    for operator, decomposition in decomposition_table.items()
    if str(operator).startswith(("aten.embedding", "aten._embedding"))
}


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    forward = partial(
        functional.embedding_bag,
        input,
        offsets=offsets,
        max_norm=max_norm,
        norm_type=norm_type,
        scale_grad_by_freq=scale_grad_by_freq,
        mode=mode,
        sparse=sparse,
        include_last_offset=include_last_offset,
        padding_idx=padding_idx,
    )
    return _run_decomposed(
        lambda table, factors: forward(table, per_sample_weights=factors),
        weight,
        per_sample_weights,
    )


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    forward = partial(
        functional.embedding,
        input,
        padding_idx=padding_idx,
        max_norm=max_norm,
        norm_type=norm_type,
        scale_grad_by_freq=scale_grad_by_freq,
        sparse=sparse,
    )
    return _run_decomposed(forward, weight)


class _Decompose(TorchDispatchMode):
    def __torch_dispatch__(
        self,
        func: Any,
        types: tuple[type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        return DECOMPOSITIONS.get(func, func)(*args, **(kwargs or {}))


_decompose: Callable[[], TorchDispatchMode] = _Decompose


class _RunDecomposed(torch.autograd.Function):
    """Keeps a graph of its own, as the caller's backward would run outside the dispatch mode."""

    @staticmethod
    def forward(ctx: Any, forward: Callable[..., Tensor], *tensors: Tensor | None) -> Tensor:
        # Detaching keeps the strides and the storage, so max_norm still reaches the caller's table.
        ctx.leaves = [
            None if tensor is None else tensor.detach().requires_grad_(tensor.requires_grad)
            for tensor in tensors
        ]
        with torch.set_grad_enabled(True), _decompose():
            output = forward(*ctx.leaves)
        ctx.output = output
        return output.detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        trained = [leaf for leaf in ctx.leaves if leaf is not None and leaf.requires_grad]
        with _decompose():
            grads = iter(torch.autograd.grad(ctx.output, trained, grad, retain_graph=True))
        return tuple(next(grads) if needed else None for needed in ctx.needs_input_grad)


def _run_decomposed(forward: Callable[..., Tensor], *tensors: Tensor | None) -> Tensor:
    if torch.is_grad_enabled():
        return _RunDecomposed.apply(forward, *tensors)
    with _decompose():
        return forward(*tensors)
