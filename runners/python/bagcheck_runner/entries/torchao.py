"""`embedding` in torchao's group-wise quantized tensor, as IntxWeightOnlyConfig makes it."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional
from torchao.quantization import IntxUnpackedToInt8Tensor


def quantized_embedding(
    input: Tensor,
    weight: Tensor,
    group_size: int,
    scales: Tensor,
    zero_points: Tensor | None = None,
    bits: int = 8,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    if zero_points is None:
        zero_points = torch.zeros_like(scales, dtype=torch.int8)
    codes_dtype = getattr(torch, f"int{bits}")
    table = IntxUnpackedToInt8Tensor(
        weight, scales, zero_points, codes_dtype, (1, group_size), scales.dtype, None
    )
    return functional.embedding(input, table, scale_grad_by_freq=scale_grad_by_freq)
