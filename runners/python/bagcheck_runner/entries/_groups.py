"""What the kernels for group-wise quantized tables have in common."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


def packed(codes: Tensor, bits: int) -> Tensor:
    """As unsigned codes, the first in the lowest bits of a byte. Each row starts a new byte."""
    each = 8 // bits
    unsigned = functional.pad(codes.long() + (1 << bits - 1), (0, -codes.shape[1] % each))
    by_byte = unsigned.view(len(codes), unsigned.shape[1] // each, each)
    return (by_byte << torch.arange(0, 8, bits)).sum(2).to(torch.uint8)
