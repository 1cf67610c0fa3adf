"""Liger-Kernel's embedding. Without a GPU, it runs under Triton's interpreter."""

from __future__ import annotations

import torch
from bagcheck_entry import as_embedding
from liger_kernel.transformers.experimental.embedding import LigerEmbedding


@as_embedding
def embedding(weight: torch.Tensor, indices: torch.Tensor, padding_idx: int | None) -> torch.Tensor:
    module = LigerEmbedding(*weight.shape, padding_idx=padding_idx)
    return torch.func.functional_call(module, {"weight": weight}, (indices,))
