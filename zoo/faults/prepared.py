"""Lookups that are right for the batch that they were prepared with, and wrong for a later one."""

from __future__ import annotations

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.imitations.imitation import specimen
from zoo.imitations.prepared import Prepared, State
from zoo.specimen import Kind


@specimen(Kind.WRONG_SHAPE, quick=True)
class FirstBatchSizeIsBakedIn(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        output = c.run()
        return output[: state.setdefault("size", len(output))]


@specimen(Kind.WRONG_OUTPUT)
class FirstBagLengthIsBakedIntoTheMean(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if c.mode != "mean" or c.input.dim() != 2 or c.padded:
            return c.run()
        length = state.setdefault("length", c.input.shape[1])
        return c.run() * (c.input.shape[1] / length)


@specimen(Kind.WRONG_OUTPUT)
class FirstIndexCountClosesTheLastBag(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if c.offsets is None or c.include_last_offset or not c.bags:
            return c.run()
        end = max(state.setdefault("count", len(c.input)), int(c.offsets[-1]))
        return c.keeping(torch.arange(len(c.input)) < end).run()


@specimen(Kind.WRONG_OUTPUT, Kind.ALIASED_RESULT)
class OutputBufferOfEachShapeIsReused(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        output = c.run()
        buffer: Tensor = state.setdefault(output.shape, output)
        return buffer.copy_(output)


@specimen(Kind.WRONG_OUTPUT)
class EmptyBagKeepsTheLastCallsRow(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        output = c.run()
        stale = state.get("scratch", output)[: len(output)]
        empty = (c.lengths == 0)[: len(stale)]
        if c.op is Op.BAG:
            output[: len(stale)][empty] = stale[empty]
        state["scratch"] = output.clone()
        return output


@specimen(Kind.WRONG_OUTPUT)
class SmallerBatchAddsTheStaleTailOfItsBuffer(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if c.mode != "sum" or c.offsets is None or c.weighted or c.padded or not c.bags:
            return c.run()
        # The kernel reads whole tiles of 8 indices.
        count = len(c.indices)
        state["buffer"] = buffer = torch.cat([c.indices, state.get("buffer", c.indices)[count:]])
        tiles = buffer[: -(-count // 8) * 8]
        return c.but(input=tiles, offsets=c.starts, include_last_offset=False).run()


@specimen(Kind.WRONG_OUTPUT)
class OffsetsAreCachedByShape(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if c.offsets is None:
            return c.run()
        return c.but(offsets=state.setdefault((len(c.input), c.bags), c.offsets.clone())).run()


@specimen(Kind.WRONG_OUTPUT)
class UniformBagsAreAssumedAfterTheFirstBatch(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if c.offsets is None or c.bags < 2 or not len(c.input):
            return c.run()
        if not state.setdefault("uniform", bool((c.lengths == c.lengths[0]).all())):
            return c.run()
        starts = torch.arange(c.bags) * (len(c.input) // c.bags)
        return c.but(offsets=starts.to(c.offsets.dtype), include_last_offset=False).run()


@specimen(Kind.WRONG_OUTPUT)
class BatchOfOneIsCompiledAsABroadcast(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if c.op is Op.BAG or not c.input.dim() or not state.setdefault("one", len(c.input) == 1):
            return c.run()
        return c.but(input=c.input[:1].expand_as(c.input)).run()


@specimen(Kind.WRONG_OUTPUT)
class ContiguousIndicesAreNotGuarded(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if not state.setdefault("contiguous", c.input.is_contiguous()) or c.input.is_contiguous():
            return c.run()
        flat = c.input.as_strided((c.input.numel(),), (1,))
        return c.but(input=flat.view(c.input.shape).remainder(c.rows)).run()


@specimen(Kind.WRONG_OUTPUT)
class LaunchHasTheTilesOfTheFirstBatch(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        output = c.run()
        if c.input.dim():
            output[state.setdefault("rows", (len(output) // 32 + 1) * 32) :] = 0
        return output


@specimen(Kind.UNEXPECTED_ERROR)
class EmptyBatchFreesTheWorkspace(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if state.get("freed") and c.input.numel():
            raise RuntimeError("the workspace is null")
        state["freed"] = bool(state) and not c.input.numel()
        return c.run()


@specimen(Kind.WRONG_OUTPUT)
class ReturnToTheFirstShapeReplaysItsWeights(Prepared):
    def run(self, c: Call, state: State) -> Tensor:
        if not c.weighted:
            return c.run()
        return c.but(per_sample_weights=state.setdefault(c.input.shape, c.scales.clone())).run()


@specimen(Kind.WRONG_OUTPUT)
class ConstantTableIsStoredInHalfPrecision(Prepared):
    def table(self, weight: Tensor) -> Tensor:
        return weight.half().float() if weight.dtype == torch.float32 else weight


@specimen(Kind.UNEXPECTED_ERROR)
class DynamicLengthOfOffsetsSizesABuffer(Prepared):
    """pytorch/TensorRT#3683."""

    def run(self, c: Call, state: State) -> Tensor:
        if c.offsets is not None and not c.include_last_offset:
            torch.empty(-1)
        return c.run()
