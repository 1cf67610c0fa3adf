"""The kernel of docs/tutorial.md. It has a bug."""

from __future__ import annotations

from torch import Tensor


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if max_norm is not None or scale_grad_by_freq or sparse:
        raise NotImplementedError("only plain lookups")
    if weight.dim() != 2:
        raise ValueError("weight must be 2-D")
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise ValueError("padding_idx is out of range")
    rows = weight.index_select(0, input.flatten())
    return rows.view(*input.shape, weight.shape[1])
