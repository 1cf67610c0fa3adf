"""A table-batched lookup that makes one plain lookup for each feature."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from zoo.imitations.imitation import Imitation, require


class TableBatched(Imitation):
    operators = ("table_batched_embedding_bag",)

    def table_for(self, feature: int, table_map: list[int], tables: list[Tensor]) -> Tensor:
        return tables[table_map[feature]]

    def rows(self, indices: Tensor, table: Tensor) -> Tensor:
        return functional.embedding(indices, table)

    def pooled(self, rows: Tensor, lengths: Tensor) -> Tensor:
        sums = rows.new_zeros(len(lengths), rows.shape[1])
        return sums.index_add(0, torch.repeat_interleave(lengths), rows)

    def averaged(self, sums: Tensor, lengths: Tensor, weighted: bool) -> Tensor:
        return sums / lengths.clamp(min=1)[:, None]

    def joined(self, outputs: list[Tensor], batch_sizes: Tensor | None) -> Tensor:
        if batch_sizes is None:
            return torch.cat(outputs, 1)
        parts = (output.split(sizes) for output, sizes in zip(outputs, batch_sizes.tolist()))
        return torch.cat([part.flatten() for of_rank in zip(*parts) for part in of_rank])

    def step(self, weights: Tensor, gradient: Tensor, learning_rate: float) -> None:
        weights.copy_(weights - learning_rate * gradient)

    def train(self, weights: Tensor, gradient: Tensor, options: dict[str, Any]) -> None:
        """The options also have the tables' `shapes`, and each feature's table and rows: `uses`."""
        self.step(weights, gradient, options["learning_rate"])

    def tables(
        self, flat: Tensor, shapes: list[list[int]], options: dict[str, Any]
    ) -> list[Tensor]:
        """In float64, with a row for each index."""
        parts = flat.split([rows * columns for rows, columns in shapes])
        tables = [part.view(shape) for part, shape in zip(parts, shapes)]
        if "scale_bias" in options:
            pairs = options["scale_bias"].split([rows for rows, _ in shapes])
            tables = [
                table * pair[:, :1] + pair[:, 1:] if bits <= 8 else table
                for table, pair, bits in zip(tables, pairs, options["table_bits"])
            ]
        if "index_remapping" in options:
            # -1 picks the added row of zeros.
            tables = [
                functional.pad(table, (0, 0, 0, 1))[rows]
                for table, rows in zip(tables, options["index_remapping"])
            ]
        return tables

    def table_batched_embedding_bag(
        self,
        weights: Tensor,
        embedding_specs: Tensor,
        indices: Tensor,
        offsets: Tensor,
        pooling_mode: str = "sum",
        per_sample_weights: Tensor | None = None,
        output_dtype: str = "float32",
        **options: Any,
    ) -> Tensor:
        flat = weights.double()
        if "learning_rate" in options:
            flat = flat.detach().requires_grad_()
            flat.register_hook(lambda gradient: self.train(weights.detach(), gradient, options))
        tables = self.tables(flat, embedding_specs.tolist(), options)
        table_map = options.get("feature_table_map", torch.arange(len(tables))).tolist()
        batch_sizes = options.get("batch_size_per_feature_per_rank")
        bags = [(len(offsets) - 1) // len(table_map)] * len(table_map)
        if batch_sizes is not None:
            bags = batch_sizes.sum(1).tolist()
        require(offsets.diff().ge(0).all() and offsets[-1] == len(indices), "bad offsets")
        lengths = offsets.diff().long().split(bags)
        counts = [int(each.sum()) for each in lengths]
        weighted = per_sample_weights is not None
        factors = torch.ones(len(indices)) if per_sample_weights is None else per_sample_weights
        trained = options.get("feature_requires_grad", [True] * len(table_map))

        options["shapes"] = embedding_specs.tolist()
        options["uses"] = list(zip(table_map, indices.split(counts)))

        outputs = []
        for feature, (own, factor) in enumerate(zip(indices.split(counts), factors.split(counts))):
            rows = self.rows(own, self.table_for(feature, table_map, tables))
            rows = rows * (factor if trained[feature] else factor.detach())[:, None]
            if pooling_mode != "none":
                rows = self.pooled(rows, lengths[feature])
            if pooling_mode == "mean":
                rows = self.averaged(rows, lengths[feature], weighted)
            outputs.append(rows)
        output = torch.cat(outputs) if pooling_mode == "none" else self.joined(outputs, batch_sizes)
        return output.to(getattr(torch, output_dtype))
