"""Both operators from their definition, without PyTorch's embedding kernels."""

from __future__ import annotations

from typing import Any, cast

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.lawful.choices import Choices, Division, Strides, Ties
from zoo.rules import broken_rule
from zoo.segments import segment_extreme, segment_sum, winners


def compute(choices: Choices, call: Call) -> Tensor:
    if rule := broken_rule(call):
        raise ValueError(rule.value)
    if call.max_norm is not None and call.columns:
        renorm(call, call.max_norm, choices.norm_epsilon.value_for(call.dtype))
    if choices.copies_indices:
        offsets = None if call.offsets is None else call.offsets.clone()
        call = call.but(input=call.input.clone(), offsets=offsets)
    function: Any = KernelFunction
    kernel = Kernel(choices, call)
    return cast(Tensor, function.apply(kernel, call.weight, call.per_sample_weights))


def renorm(c: Call, limit: float, epsilon: float) -> None:
    table, rows = c.weight.detach(), c.indices.unique()
    values = table[rows].to(torch.promote_types(c.dtype, torch.float64))
    norms = torch.linalg.vector_norm(values, c.norm_type, dim=1)
    above = norms > limit
    table[rows[above]] = (values * (limit / (norms + epsilon))[:, None])[above].to(c.dtype)


def _laid_out(values: Tensor, strides: Strides) -> Tensor:
    if strides is Strides.REVERSED:
        axes = tuple(reversed(range(values.dim())))
        return values.permute(axes).contiguous().permute(axes)
    if strides is Strides.GAPPED:
        wide = values.new_ones(*values.shape[:-1], 2 * values.size(-1) + 3)
        return wide[..., 3::2].copy_(values)
    return values


class Kernel:
    """One call. Padding is dropped by selection, never by a factor of zero: it may hold NaN."""

    def __init__(self, choices: Choices, call: Call) -> None:
        self.choices = choices
        self.call = call
        self.wide = choices.accumulator.dtype_for(call.dtype)
        self.rows = call.indices[call.live]
        if call.op is Op.BAG:
            self.bags = call.bag_of[call.live]
            self.terms = call.weight.detach()[self.rows].to(self.wide)
        if call.weighted:
            self.scales = call.scales.detach().reshape(-1)[call.live, None].to(self.wide)

    def output(self) -> Tensor:
        c = self.call
        if c.op is Op.LOOKUP:
            output = c.weight[c.indices].view(*c.input.shape, c.columns)
        elif c.mode == "max":
            output = segment_extreme(self.terms, self.bags, c.bags)
        else:
            terms = self.terms * self.scales if c.weighted else self.terms
            output = self._sum(
                terms, self.bags, c.bags, c.live_lengths if c.mode == "mean" else None
            )
        return _laid_out(output.to(c.dtype), self.choices.strides)

    def table_gradient(self, upstream: Tensor) -> Tensor:
        c, terms = self.call, self._upstream_by_position(upstream)
        if c.mode == "max":
            terms = self._winners_share(terms)
        elif c.mode == "mean":
            terms = self._divide(terms, c.live_lengths[self.bags])
        elif c.weighted:
            terms = terms * self.scales

        if c.sparse:
            return self._sparse_gradient(terms)
        gradient = self._sum(terms, self.rows, c.rows, c.uses if c.scale_grad_by_freq else None)
        return gradient.to(c.dtype)

    def scales_gradient(self, upstream: Tensor) -> Tensor:
        c = self.call
        products = (self._upstream_by_position(upstream) * self.terms).T
        dots = self._sum(products, torch.zeros(c.columns, dtype=torch.int64), 1)[0]
        gradient = dots.new_zeros(c.input.numel()).masked_scatter_(c.live, dots)
        return gradient.view(c.input.shape).to(c.dtype)

    def _upstream_by_position(self, upstream: Tensor) -> Tensor:
        c = self.call
        if c.op is Op.BAG:
            return upstream[self.bags].to(self.wide)
        return upstream.reshape(c.input.numel(), c.columns)[c.live].to(self.wide)

    def _winners_share(self, upstream: Tensor) -> Tensor:
        count = self.call.bags
        won = winners(self.terms, self.bags, count)
        if self.choices.ties is Ties.SPLIT:
            tied = segment_sum(won.long(), self.bags, count)[self.bags]
            return torch.where(won, upstream / tied, 0)
        # Both orders are positive, so that 0 can stand for a loser.
        order = torch.arange(1, len(won) + 1)[:, None]
        priority = won * (order if self.choices.ties is Ties.LAST else order.flip(0))
        return torch.where(won & winners(priority, self.bags, count), upstream, 0)

    def _sparse_gradient(self, terms: Tensor) -> Tensor:
        c, rows = self.call, self.rows
        if c.scale_grad_by_freq:
            if not self.choices.scales_sparse_by_frequency:
                raise RuntimeError("sparse gradients are not scaled by frequency")
            terms = self._divide(terms, c.uses[rows])
        if self.choices.coalesces:
            rows, labels = rows.unique(return_inverse=True)
            terms = self._sum(terms, labels, len(rows))
        return torch.sparse_coo_tensor(
            # A copy, since autograd may keep this tensor and add to it in place.
            rows[None].clone(),
            terms.to(c.dtype).contiguous(),
            c.weight.shape,
            is_coalesced=self.choices.coalesces,
            check_invariants=False,
        )

    def _sum(
        self, terms: Tensor, labels: Tensor, count: int, divisors: Tensor | None = None
    ) -> Tensor:
        add = self.choices.summation
        if divisors is None:
            return add(terms, labels, count)
        if self.choices.division is Division.OF_EACH_TERM:
            return add(self._divide(terms, divisors[labels]), labels, count)
        return self._divide(add(terms, labels, count), divisors.clamp(min=1))

    def _divide(self, values: Tensor, counts: Tensor) -> Tensor:
        # Even a narrow accumulator must not round the count: half holds none above 65504.
        divisors = counts[:, None].to(torch.promote_types(self.wide, torch.float32))
        if self.choices.division is Division.BY_RECIPROCAL:
            return (values * divisors.reciprocal()).to(self.wide)
        return (values / divisors).to(self.wide)


class KernelFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: Kernel, _table: Tensor, _scales: Tensor | None) -> Tensor:
        ctx.kernel = kernel
        ctx.save_for_backward(kernel.call.input, kernel.call.offsets)
        return kernel.output()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        # The kernel reads them again, so autograd must raise if they have changed.
        _ = ctx.saved_tensors
        _, table, scales = ctx.needs_input_grad
        return (
            None,
            ctx.kernel.table_gradient(grads[0]) if table else None,
            ctx.kernel.scales_gradient(grads[0]) if scales else None,
        )
