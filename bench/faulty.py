"""An entry with one common fault, for timing the way to a shrunk finding: max starts from zero."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn.functional import embedding

__all__ = ["embedding", "embedding_bag"]


def embedding_bag(input: torch.Tensor, weight: torch.Tensor, **options: Any) -> torch.Tensor:
    output = torch.nn.functional.embedding_bag(input, weight, **options)
    return output.clamp(min=0) if options.get("mode") == "max" else output
