"""The lookups as modules of torch.nn."""

from __future__ import annotations

from typing import Any

import torch


def embedding_module(input: torch.Tensor, weight: torch.Tensor, **options: Any) -> Any:
    return _module(torch.nn.Embedding, weight, options)(input)


def embedding_bag_module(
    input: torch.Tensor,
    weight: torch.Tensor,
    offsets: torch.Tensor | None = None,
    per_sample_weights: torch.Tensor | None = None,
    **options: Any,
) -> Any:
    return _module(torch.nn.EmbeddingBag, weight, options)(input, offsets, per_sample_weights)


def _module(kind: Any, weight: torch.Tensor, options: dict[str, Any]) -> Any:
    module = kind.from_pretrained(weight.detach(), **options)
    # Its parameter is a new leaf, and the gradient has to reach `weight`.
    del module.weight
    module.weight = weight
    return module
