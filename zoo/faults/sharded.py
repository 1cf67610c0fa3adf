"""Ranks that disagree about their shards."""

from typing import Any

import torch
from torch import Tensor

from zoo.imitations.imitation import specimen
from zoo.imitations.sharded import Sharded
from zoo.specimen import Kind
from zoo.transforms import straight_through


@specimen(Kind.WRONG_OUTPUT, quick=True)
class UnevenShardStartsTooEarly(Sharded):
    def first_row_of_rank_one(self, rows: int) -> int:
        return rows // 2


@specimen(Kind.WRONG_GRADIENT)
class PaddingIsNotLocalToItsShard(Sharded):
    def local_padding(self, padding: int, first_row: int) -> int:
        return padding


@specimen(Kind.WRONG_GRADIENT)
class GradientsOfRanksAreAveraged(Sharded):
    def replica(self, weight: Tensor) -> Tensor:
        return straight_through(weight.detach(), weight / 2)


@specimen(Kind.UNEXPECTED_ERROR)
class MaskOfRowShardsIsLostUnderCompile(Sharded):
    """pytorch/pytorch#160697."""

    def sharded_embedding(
        self, input: Tensor, weight: Tensor, sharding: str = "row", **options: Any
    ) -> Tensor:
        if sharding == "row" and torch.compiler.is_compiling():
            torch._check(False, lambda: "the mask has not been set")
        return super().sharded_embedding(input, weight, sharding, **options)
