"""A table-batched lookup with the optimizers that keep a state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from zoo.imitations.table_batched import TableBatched


@dataclass(frozen=True)
class TrainedTable:
    """One table, and views of its state in the same shape. Row-wise Adagrad has one column."""

    weights: Tensor
    gradient: Tensor
    first: Tensor
    second: Tensor
    # For each feature of this table, the rows that it has looked up.
    uses: list[Tensor]


class WithOptimizers(TableBatched):
    def rows_to_update(self, table: TrainedTable) -> list[Tensor]:
        """One step is taken for each item."""
        return [torch.cat(table.uses).unique()] if table.uses else []

    def row_squares(self, gradient: Tensor) -> Tensor:
        return gradient.square().mean(1, keepdim=True)

    def denominator(self, squares: Tensor, eps: float) -> Tensor:
        return squares.sqrt() + eps

    def bias_correction(self, beta: float, step: int) -> float:
        return 1 - beta**step

    def update(self, table: TrainedTable, rows: Tensor, options: dict[str, Any]) -> None:
        gradient, eps = table.gradient[rows].float(), options.get("eps", 1e-8)
        if options["optimizer"] == "adam":
            beta1, beta2 = options.get("beta1", 0.9), options.get("beta2", 0.999)
            table.first[rows] = beta1 * table.first[rows] + (1 - beta1) * gradient
            table.second[rows] = beta2 * table.second[rows] + (1 - beta2) * gradient.square()
            gradient = table.first[rows] / self.bias_correction(beta1, int(options["step"]))
            squares = table.second[rows] / self.bias_correction(beta2, int(options["step"]))
        else:
            is_rowwise = options["optimizer"] == "rowwise_adagrad"
            table.first[rows] += self.row_squares(gradient) if is_rowwise else gradient.square()
            squares = table.first[rows]
        change = options["learning_rate"] * gradient / self.denominator(squares, eps)
        table.weights[rows] = (table.weights[rows] - change).to(table.weights.dtype)

    def train(self, weights: Tensor, gradient: Tensor, options: dict[str, Any]) -> None:
        if options["optimizer"] == "sgd":
            return super().train(weights, gradient, options)
        shapes = options["shapes"]
        sizes = [rows * columns for rows, columns in shapes]
        is_rowwise = options["optimizer"] == "rowwise_adagrad"
        of_state = [rows for rows, _ in shapes] if is_rowwise else sizes
        parts = [weights.split(sizes), gradient.split(sizes)] + [
            options.get(name, torch.zeros(sum(of_state))).split(of_state)
            for name in ("momentum1", "momentum2")
        ]
        options["step"] = options.get("step", torch.tensor(0)).add_(1)
        for number, (rows, _) in enumerate(shapes):
            own, of_own, first, second = (each[number].view(rows, -1) for each in parts)
            uses = [used.long() for table, used in options["uses"] if table == number]
            table = TrainedTable(own, of_own, first, second, uses)
            for updated in self.rows_to_update(table):
                self.update(table, updated, options)

    def table_batched_embedding_bag(
        self, *arguments: Any, optimizer: str = "sgd", **options: Any
    ) -> Tensor:
        return super().table_batched_embedding_bag(*arguments, optimizer=optimizer, **options)
