"""Right variants that behave as GPU kernels do. bagcheck must pass all of them."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, ClassVar, cast

import torch
from torch import Tensor

from zoo.call import Call
from zoo.lawful.choices import Choices, Division, NormEpsilon, Ties
from zoo.lawful.kernel import Kernel, KernelFunction, renorm
from zoo.lawful.summation import tree
from zoo.rules import broken_rule
from zoo.segments import ranks, segment_extreme, segment_sum, winners
from zoo.specimen import Specimen, register

_WARP = 32
# Private, since a kernel must not draw from the caller's random numbers.
_SCHEDULER = torch.Generator().manual_seed(2)


def _arrival_order(count: int) -> Tensor:
    if torch.are_deterministic_algorithms_enabled():
        return torch.arange(count)
    return torch.randperm(count, generator=_SCHEDULER)


def _atomic_sum(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    order = _arrival_order(len(labels))
    return segment_sum(terms[order], labels[order], count)


def _partial_sums(
    terms: Tensor, labels: Tensor, parts: Tensor, limit: int
) -> tuple[Tensor, Tensor]:
    """One sum for each label and part below `limit`, and its key, label * limit + part."""
    keys, groups = (labels * limit + parts).unique(return_inverse=True)
    return segment_sum(terms, groups, len(keys)), keys


def _warp_sum(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Each lane adds every 32nd term, then the upper half of the lanes is added to the lower."""
    lanes, width = ranks(labels), _WARP
    while width > 1:
        terms, keys = _partial_sums(terms, labels, lanes % width, width)
        labels, lanes, width = keys // width, keys % width, width // 2
    return segment_sum(terms, labels, count)


def _split_sum(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Fewer outputs are split over more blocks, whose sums arrive in any order."""
    splits = max(2, min(64, 1024 // max(count, 1)))
    parts = ranks(labels) * splits // torch.bincount(labels)[labels]
    sums, keys = _partial_sums(terms, labels, parts, splits)
    return _atomic_sum(sums, keys // splits, count)


def _sorted_segment_sum(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Tiles of 128 sorted terms are reduced apart, so a segment is cut wherever a tile ends."""
    labels, order = labels.sort(stable=True)
    limit = len(labels) // 128 + 1
    sums, keys = _partial_sums(terms[order], labels, torch.arange(len(labels)) // 128, limit)
    return segment_sum(sums, keys // limit, count)


class _CachedSortSum:
    """Reuses the last sort, only after comparing every label."""

    def __init__(self) -> None:
        self.labels = self.order = torch.zeros(0, dtype=torch.int64)

    def __call__(self, terms: Tensor, labels: Tensor, count: int) -> Tensor:
        if not torch.equal(labels, self.labels):
            # Autograd may save these later, which it cannot do with inference tensors.
            with torch.inference_mode(False):
                self.labels, self.order = labels.clone(), labels.argsort(stable=True)
        return segment_sum(terms[self.order], labels[self.order], count)


class _RefusesDeterministicBackward(Kernel):
    def table_gradient(self, upstream: Tensor) -> Tensor:
        if torch.are_deterministic_algorithms_enabled() and not self.call.sparse:
            message = "embedding backward does not have a deterministic implementation"
            if not torch.is_deterministic_algorithms_warn_only_enabled():
                raise RuntimeError(message)
            warnings.warn(message, stacklevel=1)
        return super().table_gradient(upstream)


class _LowestLaneWinsTies(Kernel):
    """The winner is neither the first nor the last, and varies with the column."""

    def _winners_share(self, upstream: Tensor) -> Tensor:
        count, size = self.call.bags, len(self.bags)
        won = winners(self.terms, self.bags, count)
        lanes = (ranks(self.bags)[:, None] + torch.arange(self.call.columns)) % 8
        keys = torch.where(won, lanes * size + torch.arange(size)[:, None], 8 * size)
        best = segment_extreme(keys, self.bags, count, "amin")[self.bags]
        return torch.where(won & (keys == best), upstream, 0)


class _CoalescesWithinBlocks(Kernel):
    """Blocks of 64 positions merge their own duplicates and append their rows in any order."""

    def _sparse_gradient(self, terms: Tensor) -> Tensor:
        c = self.call
        if c.scale_grad_by_freq:
            raise RuntimeError("sparse gradients are not scaled by frequency")
        limit = len(terms) // 64 + 1
        sums, keys = _partial_sums(terms, self.rows, torch.arange(len(terms)) // 64, limit)
        order = _arrival_order(len(keys))
        rows, values = (keys // limit)[None, order], sums[order].to(c.dtype)
        return torch.sparse_coo_tensor(rows, values, c.weight.shape, check_invariants=False)


class _PitchedOutput(Kernel):
    """Each output row starts on a multiple of 128 bytes."""

    def output(self) -> Tensor:
        values = super().output()
        lanes = 128 // values.element_size()
        strides, step = [1], max(1, -(-values.size(-1) // lanes)) * lanes
        for size in reversed(values.shape[:-1]):
            strides.insert(0, step)
            step *= max(size, 1)
        return values.new_empty_strided(values.shape, strides).copy_(values)


class _ReusedWorkspace(Kernel):
    """Gradients are staged in one growing buffer, written in full before each read."""

    buffers: ClassVar[dict[torch.dtype, Tensor]] = {}

    def _upstream_by_position(self, upstream: Tensor) -> Tensor:
        terms = super()._upstream_by_position(upstream)
        # A shared buffer cannot be part of a graph, nor outlive backward as sparse values.
        if terms.requires_grad or self.call.sparse or torch.is_inference_mode_enabled():
            return terms
        buffer = self.buffers.get(terms.dtype)
        if buffer is None or len(buffer) < terms.numel():
            buffer = self.buffers[terms.dtype] = terms.new_ones(terms.numel())
        return buffer[: terms.numel()].view(terms.shape).copy_(terms)


def _compute(kernel: type[Kernel], choices: Choices, call: Call) -> Tensor:
    if rule := broken_rule(call):
        raise ValueError(rule.value)
    if call.max_norm is not None and call.columns:
        renorm(call, call.max_norm, choices.norm_epsilon.value_for(call.dtype))
    function: Any = KernelFunction
    output = function.apply(kernel(choices, call), call.weight, call.per_sample_weights)
    # Autograd forbids in-place changes to a view that a custom function has made.
    return cast(Tensor, output.clone() if output._is_view() else output)


def _variant(
    name: str, choices: Choices, kernel: type[Kernel] = Kernel, float32: bool = False
) -> None:
    behaviour = partial(_compute, kernel, choices)
    register(
        Specimen(name, __name__, behaviour, settings={"accumulator": "float32"} if float32 else {})
    )


_variant("atomics-unless-deterministic", Choices(summation=_atomic_sum))
_variant(
    "atomic-backward-refuses-determinism",
    Choices(summation=_atomic_sum, division=Division.BY_RECIPROCAL),
    _RefusesDeterministicBackward,
)
_variant(
    "warp-shuffle-sum-in-float32",
    Choices(summation=_warp_sum, division=Division.BY_RECIPROCAL),
    float32=True,
)
_variant("split-k-sum", Choices(summation=_split_sum, norm_epsilon=NormEpsilon.NONE))
_variant(
    "sorted-segments-with-coalesced-sparse",
    Choices(summation=_sorted_segment_sum, coalesces=True, scales_sparse_by_frequency=True),
)
_variant("lowest-lane-wins-ties", Choices(summation=tree(8)), _LowestLaneWinsTies)
_variant("sparse-coalesced-within-blocks", Choices(summation=_atomic_sum), _CoalescesWithinBlocks)
_variant("sort-cache-checked-by-content", Choices(summation=_CachedSortSum(), ties=Ties.LAST))
_variant("pitched-output-rows", Choices(summation=tree(4)), _PitchedOutput)
_variant("reused-backward-workspace", Choices(summation=_sorted_segment_sum), _ReusedWorkspace)
