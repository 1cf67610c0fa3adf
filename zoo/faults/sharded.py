"""Ranks that disagree about their shards."""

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
