"""Features, tables and SGD steps that get mixed up."""

from __future__ import annotations

import torch
from torch import Tensor

from zoo.imitations.imitation import specimen
from zoo.imitations.table_batched import TableBatched
from zoo.specimen import Kind
from zoo.transforms import straight_through


@specimen(Kind.WRONG_GRADIENT, Kind.MUTATED_INPUT, quick=True)
class WeightedMeanBackwardIsNotDivided(TableBatched):
    def averaged(self, sums: Tensor, lengths: Tensor, weighted: bool) -> Tensor:
        means = super().averaged(sums, lengths, weighted)
        return straight_through(means.detach(), sums) if weighted else means


@specimen(Kind.WRONG_OUTPUT)
class EmptyBagOfFeatureIsNan(TableBatched):
    def averaged(self, sums: Tensor, lengths: Tensor, weighted: bool) -> Tensor:
        return sums / lengths[:, None]


@specimen(Kind.WRONG_GRADIENT, Kind.MUTATED_INPUT)
class OnlyLastFeatureTrainsSharedTable(TableBatched):
    def table_for(self, feature: int, table_map: list[int], tables: list[Tensor]) -> Tensor:
        table = super().table_for(feature, table_map, tables)
        return table.detach() if table_map[feature] in table_map[feature + 1 :] else table


@specimen(Kind.WRONG_OUTPUT, Kind.UNEXPECTED_ERROR)
class FeatureTableMapIsTakenToAscend(TableBatched):
    def table_for(self, feature: int, table_map: list[int], tables: list[Tensor]) -> Tensor:
        return super().table_for(feature, sorted(table_map), tables)


@specimen(Kind.MISSING_ERROR)
class IndexPastItsTableIsClamped(TableBatched):
    def rows(self, indices: Tensor, table: Tensor) -> Tensor:
        return super().rows(indices.clamp(max=len(table) - 1), table)


@specimen(Kind.WRONG_OUTPUT)
class TableColumnsPast1024AreZero(TableBatched):
    def pooled(self, rows: Tensor, lengths: Tensor) -> Tensor:
        sums = super().pooled(rows, lengths)
        return straight_through(sums.detach() * (torch.arange(rows.shape[1]) < 1024), sums)


@specimen(Kind.WRONG_OUTPUT)
class VariableBatchGoesByFeature(TableBatched):
    def joined(self, outputs: list[Tensor], batch_sizes: Tensor | None) -> Tensor:
        one_rank = None if batch_sizes is None else batch_sizes.sum(1, keepdim=True)
        return super().joined(outputs, one_rank)


@specimen(Kind.MUTATED_INPUT)
class LearningRateIsHalfPrecision(TableBatched):
    def step(self, weights: Tensor, gradient: Tensor, learning_rate: float) -> None:
        super().step(weights, gradient, float(torch.tensor(learning_rate).half()))


@specimen(Kind.MUTATED_INPUT)
class StepRoundsUntouchedRows(TableBatched):
    def step(self, weights: Tensor, gradient: Tensor, learning_rate: float) -> None:
        weights.copy_(torch.where(gradient == 0, weights.half(), weights))
        super().step(weights, gradient, learning_rate)
