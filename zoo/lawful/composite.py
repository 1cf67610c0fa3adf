"""Both operators from differentiable operations alone, which carry them through every transform."""

from __future__ import annotations

from typing import Any, cast

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.rules import broken_rule

DENSE_GRADIENTS = {"sparse_gradient": "dense"}


def composite(c: Call) -> Tensor:
    if c.input.is_nested:
        return _jagged(c)
    # Under vmap the indices cannot be read. index_select checks them.
    if rule := broken_rule(c.but(input=torch.zeros(c.input.shape, dtype=c.input.dtype))):
        raise ValueError(rule.value)
    if not c.weight.is_floating_point():
        return c.run()
    c = c.renormed() if c.columns else c
    shares = c.live.double()
    if c.scale_grad_by_freq:
        shares = shares / shares.new_zeros(c.rows).index_add(0, c.indices, shares)[c.indices]
    function: Any = _ScaledDerivative
    rows = cast(Tensor, function.apply(c.weight.double().index_select(0, c.indices), shares))
    output = rows.reshape(*c.input.shape, c.columns) if c.op is Op.LOOKUP else _pooled(c, rows)
    return output.to(c.dtype)


def _pooled(c: Call, rows: Tensor) -> Tensor:
    terms = torch.where(c.live[:, None], rows, 0)
    if c.weighted:
        terms = terms * c.scales.reshape(-1, 1)
    # Padding goes to one more bag, which is cut off.
    bags = torch.where(c.live, c.bag_of, c.bags)
    sizes = torch.zeros(c.bags + 1).index_add(0, bags, torch.ones(len(bags)))[: c.bags, None]
    start = torch.zeros(c.bags + 1, c.columns, dtype=torch.float64)
    if c.mode == "max":
        # A start that equals the maximum would take a share of its gradient.
        cells = bags[:, None].expand(terms.shape).contiguous()
        largest = (start + torch.nan).scatter_reduce(0, cells, terms, "amax", include_self=False)
        return torch.where(sizes > 0, largest[: c.bags], 0)
    sums = start.index_add(0, bags, terms)[: c.bags]
    return sums / sizes.clamp(min=1) if c.mode == "mean" else sums


def _jagged(c: Call) -> Tensor:
    parts = c.input.unbind()
    offsets = torch.tensor([0, *map(len, parts)]).cumsum(0)
    c = c.but(input=torch.cat(parts))
    if c.op is Op.LOOKUP:
        return torch.nested.nested_tensor_from_jagged(composite(c), offsets)
    scales = torch.cat(c.scales.unbind()) if c.weighted else None
    return composite(c.but(offsets=offsets, include_last_offset=True, per_sample_weights=scales))


def _scaled(rows: Tensor, shares: Tensor) -> Tensor:
    return torch.where(shares[:, None] > 0, rows * shares[:, None].nan_to_num(), 0)


class _ScaledDerivative(torch.autograd.Function):
    """The rows as they are, with the derivative of each scaled by its share."""

    generate_vmap_rule = True

    @staticmethod
    def forward(rows: Tensor, _shares: Tensor) -> Tensor:
        return rows.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(inputs[1])
        ctx.save_for_forward(inputs[1])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return _scaled(grads[0], ctx.saved_tensors[0]), None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return _scaled(tangents[0], ctx.saved_tensors[0])
