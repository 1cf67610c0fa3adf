"""Vectorised work on rows that are grouped by a label, such as their bag."""

import torch
from torch import Tensor


def ranks(labels: Tensor) -> Tensor:
    """How many earlier elements have the same label."""
    ordered, order = labels.sort(stable=True)
    rank = torch.arange(len(labels)) - torch.searchsorted(ordered, ordered)
    return torch.empty_like(rank).index_copy_(0, order, rank)


def segment_sum(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Adds first to last in the terms' own dtype, which only the 1-D index_add_ always does."""
    columns = terms.size(1)
    cells = (labels[:, None] * columns + torch.arange(columns)).reshape(-1)
    sums = terms.new_zeros(count * columns).index_add_(0, cells, terms.reshape(-1))
    return sums.view(count, columns)


def segment_extreme(terms: Tensor, labels: Tensor, count: int, reduce: str = "amax") -> Tensor:
    """Zero where a label does not occur."""
    # An expanded index would select a kernel whose cost grows with `count`.
    cells = labels[:, None].expand_as(terms).contiguous()
    zeros = terms.new_zeros(count, terms.size(1))
    return zeros.scatter_reduce_(0, cells, terms, reduce, include_self=False)


def winners(terms: Tensor, labels: Tensor, count: int) -> Tensor:
    """Which terms equal the maximum of their column and label. NaN beats any number."""
    return (terms == segment_extreme(terms, labels, count)[labels]) | terms.isnan()
