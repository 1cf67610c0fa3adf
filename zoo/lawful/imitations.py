"""Right forms of the prepared, quantized, table-batched and sharded lookups."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from zoo.call import Call
from zoo.imitations.imitation import specimen
from zoo.imitations.optimizers import WithOptimizers
from zoo.imitations.prepared import Prepared, State
from zoo.imitations.quantized import GroupWise, Quantized, Rows
from zoo.imitations.sharded import Sharded
from zoo.imitations.table_batched import TableBatched


@specimen()
class DecodedInFloat64(Quantized):
    pass


@specimen()
class BiasesAddedApart(Quantized):
    def nearest(self, steps: Tensor) -> Tensor:
        return (steps - 0.5).ceil()

    def pooled(self, input: Tensor, rows: Rows, **options: Any) -> Tensor:
        if options["mode"] == "max":
            return super().pooled(input, rows, **options)
        if options["per_sample_weights"] is not None:
            options["per_sample_weights"] = options["per_sample_weights"].float()
        codes, scales, biases = (part.float() for part in rows)
        scaled = super().pooled(input, Rows(codes, scales, 0 * biases), **options)
        return scaled + super().pooled(input, Rows(0 * codes, scales, biases), **options)


@specimen()
class OneLookupForEachFeature(TableBatched):
    pass


@specimen()
class FeaturesPooledInFloat32(TableBatched):
    def pooled(self, rows: Tensor, lengths: Tensor) -> Tensor:
        return super().pooled(rows.flip(0).float(), lengths.flip(0)).flip(0)

    def step(self, weights: Tensor, gradient: Tensor, learning_rate: float) -> None:
        weights.sub_((gradient.float() * torch.tensor(learning_rate)).to(weights.dtype))


@specimen()
class RanksInTurn(Sharded):
    pass


@specimen()
class ZeroPointsMultipliedApart(GroupWise):
    def dequantized(self, codes: Tensor, zero_points: Tensor, scales: Tensor, bits: int) -> Tensor:
        return (codes * scales - zero_points * scales).double()


@specimen()
class StepsInFloat32(WithOptimizers):
    def denominator(self, squares: Tensor, eps: float) -> Tensor:
        return squares.rsqrt().reciprocal() + eps


@specimen()
class ScratchBufferGrowsWithTheBatch(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        output = c.run()
        if len(state.get("scratch", ())) <= output.numel():
            state["scratch"] = output.new_empty(2 * output.numel())
        scratch: Tensor = state["scratch"][: output.numel()]
        return scratch.view(output.shape).copy_(output).clone()
