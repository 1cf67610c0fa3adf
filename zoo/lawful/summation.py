"""Orders of summation. Each adds the rows that share a label, in the terms' own dtype."""

from collections.abc import Callable

import torch
from torch import Tensor

from zoo.segments import ranks, segment_sum

Summation = Callable[[Tensor, Tensor, int], Tensor]


def backwards(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    return segment_sum(terms.flip(0), labels.flip(0), count)


def shuffled(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Another order on every call, as with atomic additions, unless that is ruled out."""
    if torch.are_deterministic_algorithms_enabled():
        return backwards(terms, labels, count)
    order = torch.randperm(len(labels))
    return segment_sum(terms[order], labels[order], count)


def always_shuffled(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    if torch.are_deterministic_algorithms_enabled():
        raise RuntimeError("this sum does not have a deterministic implementation")
    return shuffled(terms, labels, count)


def compensated(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Kahan's summation. It takes a step for each term of the longest run, so keep runs short."""
    rank = ranks(labels)
    sums = terms.new_zeros(count, terms.size(1))
    errors = torch.zeros_like(sums)
    for step in range(int(rank.max()) + 1):
        now = rank == step
        at = labels[now]
        before, term = sums[at], terms[now] - errors[at]
        after = before + term
        sums[at] = after
        # An infinite sum has no rounding error, and inf - inf would make it NaN.
        errors[at] = ((after - before) - term).nan_to_num(0, 0, 0)
    return sums


def tree(width: int, add_chunks: Summation = segment_sum) -> Summation:
    """Adds chunks of `width` terms, then chunks of their sums, and so on."""

    def add(terms: Tensor, labels: Tensor, count: int) -> Tensor:
        labels, order = labels.sort(stable=True)
        terms = terms[order]
        while (rank := torch.arange(len(labels)) - torch.searchsorted(labels, labels)).any():
            opens_chunk = rank % width == 0
            labels = labels[opens_chunk]
            terms = add_chunks(terms, opens_chunk.cumsum(0) - 1, len(labels))
        return terms.new_zeros(count, terms.size(1)).index_copy_(0, labels, terms)

    return add
