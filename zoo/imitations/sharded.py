"""A sharded `embedding` whose two ranks take turns in one process."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from zoo.imitations.imitation import Imitation, require


class Sharded(Imitation):
    operators = ("sharded_embedding",)

    def first_row_of_rank_one(self, rows: int) -> int:
        return (rows + 1) // 2

    def local_padding(self, padding: int, first_row: int) -> int:
        return padding - first_row

    def replica(self, weight: Tensor) -> Tensor:
        return weight

    def by_row(
        self, input: Tensor, weight: Tensor, padding_idx: int | None = None, **options: Any
    ) -> Tensor:
        rows = len(weight)
        require(((input >= 0) & (input < rows)).all(), "an index is outside the table")
        require(
            padding_idx is None or -rows <= padding_idx < rows, "padding_idx is outside the table"
        )
        parts = []
        for first, shard in zip((0, self.first_row_of_rank_one(rows)), weight.chunk(2)):
            local = input - first
            padding = -1 if padding_idx is None else self.local_padding(padding_idx % rows, first)
            # The indices of the other rank read an added row of zeros.
            local = torch.where((local >= 0) & (local < len(shard)), local, len(shard))
            options["padding_idx"] = padding if 0 <= padding < len(shard) else None
            parts.append(
                functional.embedding(local, functional.pad(shard, (0, 0, 0, 1)), **options)
            )
        return torch.stack(parts).sum(0)

    def sharded_embedding(
        self, input: Tensor, weight: Tensor, sharding: str = "row", **options: Any
    ) -> Tensor:
        splits = weight.dim() == 2 and weight.numel() > 0 and input.numel() > 1
        if not splits or "max_norm" in options or options.get("sparse"):
            return functional.embedding(input, weight, **options)
        if sharding == "row":
            return self.by_row(input, weight, **options)
        if sharding == "column":
            return torch.cat(
                [functional.embedding(input, shard, **options) for shard in weight.chunk(2, 1)], -1
            )
        # Frequencies are those of the whole batch.
        parts = input.chunk(1 if options.get("scale_grad_by_freq") else 2)
        return torch.cat(
            [functional.embedding(part, self.replica(weight), **options) for part in parts]
        )
