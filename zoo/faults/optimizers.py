"""Fused optimizers whose steps or state go wrong."""

from __future__ import annotations

import torch
from torch import Tensor

from zoo.imitations.imitation import specimen
from zoo.imitations.optimizers import TrainedTable, WithOptimizers
from zoo.specimen import Kind


@specimen(Kind.MUTATED_INPUT, quick=True)
class SharedTableIsSteppedForEachFeature(WithOptimizers):
    """pytorch/FBGEMM#753."""

    def rows_to_update(self, table: TrainedTable) -> list[Tensor]:
        return [each.unique() for each in table.uses]


@specimen(Kind.MUTATED_INPUT)
class UnusedRowsDecayToo(WithOptimizers):
    def rows_to_update(self, table: TrainedTable) -> list[Tensor]:
        return [torch.arange(len(table.weights))]


@specimen(Kind.MUTATED_INPUT)
class RowwiseStateIsASum(WithOptimizers):
    def row_squares(self, gradient: Tensor) -> Tensor:
        return gradient.square().sum(1, keepdim=True)


@specimen(Kind.MUTATED_INPUT)
class EpsIsUnderTheRoot(WithOptimizers):
    def denominator(self, squares: Tensor, eps: float) -> Tensor:
        return (squares + eps * eps).sqrt()


@specimen(Kind.MUTATED_INPUT)
class BiasCorrectionStaysAtTheFirstStep(WithOptimizers):
    def bias_correction(self, beta: float, step: int) -> float:
        return 1 - beta
