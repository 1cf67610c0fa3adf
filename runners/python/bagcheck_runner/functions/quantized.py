"""Lookups in a row-wise quantized table, which is given as packed bytes or as floats to pack."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor


def _kernel(bits: int, name: str) -> Callable[..., Tensor]:
    width = "byte" if bits == 8 else f"{bits}bit"
    kernel: Callable[..., Tensor] = getattr(torch.ops.quantized, f"embedding_bag_{width}_{name}")
    return kernel


def _packed(weight: Tensor, bits: int, optimized_qparams: bool) -> Tensor:
    if weight.dtype == torch.uint8:
        return weight
    options = {"optimized_qparams": True} if optimized_qparams else {}
    return _kernel(bits, "prepack")(weight, **options)


def quantized_embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    mode: str = "sum",
    bits: int = 8,
    optimized_qparams: bool = False,
    **options: Tensor | bool,
) -> Tensor:
    return _kernel(bits, "rowwise_offsets")(
        _packed(weight, bits, optimized_qparams),
        input,
        offsets,
        mode=("sum", "mean", "max").index(mode),
        pruned_weights="compressed_indices_mapping" in options,
        **options,
    )


def quantized_embedding(
    input: Tensor,
    weight: Tensor,
    scale_grad_by_freq: bool = False,
    bits: int = 8,
    optimized_qparams: bool = False,
) -> Tensor:
    table = _kernel(bits, "unpack")(_packed(weight, bits, optimized_qparams))
    return torch.nn.functional.embedding(input, table, scale_grad_by_freq=scale_grad_by_freq)
