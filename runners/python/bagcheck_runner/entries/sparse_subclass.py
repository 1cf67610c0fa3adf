"""Sparse gradients as a tensor subclass, in the manner of pytorch/xla#8905.

With sparse=True the table's gradient is a `CooGradient`, and no native sparse tensor is ever made.
The forward, and with it every refusal, is torch's own. With sparse=False so is the backward.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ._coo_gradient import CooGradient


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    forward = partial(
        functional.embedding_bag,
        input,
        offsets=offsets,
        max_norm=max_norm,
        norm_type=norm_type,
        scale_grad_by_freq=scale_grad_by_freq,
        mode=mode,
        sparse=sparse,
        per_sample_weights=per_sample_weights,
        include_last_offset=include_last_offset,
        padding_idx=padding_idx,
    )
    if not (sparse and weight.requires_grad):
        return forward(weight)
    lookup = _Lookup(input, offsets, padding_idx, mode, scale_grad_by_freq)
    return _with_coo_gradient(forward, lookup, weight, per_sample_weights)


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    forward = partial(
        functional.embedding,
        input,
        padding_idx=padding_idx,
        max_norm=max_norm,
        norm_type=norm_type,
        scale_grad_by_freq=scale_grad_by_freq,
        sparse=sparse,
    )
    if not (sparse and weight.requires_grad):
        return forward(weight)
    # To the gradient, `embedding` is a bag for each index.
    lookup = _Lookup(input.reshape(input.numel(), 1), None, padding_idx, "sum", scale_grad_by_freq)
    return _with_coo_gradient(forward, lookup, weight, None)


class _Lookup(NamedTuple):
    input: Tensor
    offsets: Tensor | None
    padding_idx: int | None
    mode: str
    scale_grad_by_freq: bool


class _Terms(NamedTuple):
    """For each position that is not padding: where it is, what it reads and what it adds to."""

    positions: Tensor
    rows: Tensor
    bags: Tensor
    divisors: Tensor


def _find_terms(lookup: _Lookup, table_rows: int, bag_count: int) -> _Terms:
    # Their number depends on the data, which a tracing device cannot express: work on the host.
    rows = lookup.input.cpu().reshape(-1).long()
    positions = torch.arange(rows.numel())
    if lookup.offsets is None:
        bags = positions // lookup.input.size(1)
    else:
        starts = lookup.offsets.cpu().long().contiguous()
        bags = torch.searchsorted(starts, positions, right=True) - 1

    kept = (bags >= 0) & (bags < bag_count)
    if lookup.padding_idx is not None:
        kept &= rows != lookup.padding_idx % max(table_rows, 1)
    positions, rows, bags = positions[kept], rows[kept], bags[kept]

    divisors = torch.ones_like(rows)
    if lookup.mode == "mean":
        divisors *= torch.bincount(bags)[bags]
    if lookup.scale_grad_by_freq:
        divisors *= torch.bincount(rows)[rows]
    return _Terms(positions, rows, bags, divisors)


class _WithCooGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        forward: Callable[[Tensor], Tensor],
        lookup: _Lookup,
        weight: Tensor,
        factors: Tensor | None,
    ) -> Tensor:
        ctx.lookup = lookup
        ctx.table_rows = weight.size(0)
        # Keep the table only where it is needed: a later max_norm may write to it.
        factors_train = factors is not None and factors.requires_grad
        # The indices are saved too, so that autograd raises if they change before backward.
        table = weight if factors_train else None
        ctx.save_for_backward(table, factors, lookup.input, lookup.offsets)
        return forward(weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, None, Tensor, Tensor | None]:
        weight, factors, *_ = ctx.saved_tensors
        bag_count = grad.shape[:-1].numel()
        terms = _find_terms(ctx.lookup, ctx.table_rows, bag_count)
        positions, rows, bags, divisors = (tensor.to(grad.device) for tensor in terms)

        # Half and bfloat16 cannot even hold the size of a long bag.
        wide = torch.promote_types(grad.dtype, torch.float32)
        upstream = grad.reshape(bag_count, grad.size(-1)).index_select(0, bags).to(wide)
        values = upstream / divisors.to(wide).unsqueeze(1)
        if factors is not None:
            values = values * factors.reshape(-1).index_select(0, positions).to(wide).unsqueeze(1)
        weight_grad = CooGradient(rows.unsqueeze(0), values.to(grad.dtype), ctx.table_rows)
        if weight is None:
            return None, None, weight_grad, None

        dots = (upstream * weight.index_select(0, rows).to(wide)).sum(dim=1)
        factors_grad = dots.new_zeros(factors.numel()).index_add(0, positions, dots)
        return None, None, weight_grad, factors_grad.to(grad.dtype).reshape(factors.shape)


_with_coo_gradient: Callable[..., Tensor] = _WithCooGradient.apply
