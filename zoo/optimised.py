"""The parts from which the faults of optimised kernels are made."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.multiprocessing.reductions import StorageWeakRef

from zoo.call import Call, Op
from zoo.segments import segment_extreme, segment_sum, winners
from zoo.transforms import (
    Transform,
)

T = TypeVar("T")
NARROW = (torch.float16, torch.bfloat16)
# Private, so that a caller's manual_seed does not make the order of atomics repeat.
SCHEDULER = torch.Generator().manual_seed(1)


def _is_plain(tensor: Tensor | None) -> bool:
    return tensor is None or (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and not tensor.is_nested
        and tensor.layout is torch.strided
        and forward_ad.unpack_dual(tensor).tangent is None
    )


def fast_path(*conditions: Callable[[Call], object]) -> Callable[[Call], bool]:
    """Only ordinary, non-empty floating tensors reach an optimised kernel."""

    def applies(c: Call) -> bool:
        return (
            not torch._C._are_functorch_transforms_active()
            and all(map(_is_plain, (c.input, c.weight, c.offsets, c.per_sample_weights)))
            and c.weight.is_floating_point()
            and c.weight.numel() > 0
            and c.input.numel() > 0
            and all(condition(c) for condition in conditions)
        )

    return applies


def adds_dense(c: Call) -> bool:
    return c.trains_dense and c.mode != "max"


def selects_dense(c: Call) -> bool:
    return c.trains_dense and c.mode == "max"


def index_count(c: Call) -> int:
    return int(c.input.numel())


def longest_bag(c: Call) -> int:
    return int(c.lengths.max())


def widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def without_low_bits(values: Tensor, bits: int) -> Tensor:
    cut = (values.detach().contiguous().view(torch.int32) & -(1 << bits)).view(torch.float32)
    return torch.where(values.isfinite(), cut, values)


class _OwnBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, output: Tensor, _source: Tensor, c: Call, rule: Transform) -> Tensor:
        ctx.rule, ctx.dtype = rule, c.dtype
        ctx.save_for_backward(c.input, c.offsets, c.per_sample_weights)
        return output.clone()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        # The rule reads them again, so autograd must raise if they have changed.
        _ = ctx.saved_tensors
        return grads[0], ctx.rule(grads[0]).to(ctx.dtype), None, None


def with_table_gradient(c: Call, rule: Transform) -> Tensor:
    """`rule` maps grad_output to the table's gradient. All else is right."""
    function: Any = _OwnBackward
    return cast(Tensor, function.apply(c.but(weight=c.weight.detach()).run(), c.weight, c, rule))


def with_scales_gradient(c: Call, products_to_dots: Transform) -> Tensor:
    def rule(upstream: Tensor) -> Tensor:
        dots = products_to_dots(by_position(c, upstream) * widened(c.weight.detach()[c.indices]))
        return dots.masked_fill(~c.live, 0).view(c.input.shape)

    function: Any = _OwnBackward
    output = c.but(per_sample_weights=c.scales.detach()).run()
    return cast(Tensor, function.apply(output, c.scales, c, rule))


def by_position(c: Call, upstream: Tensor) -> Tensor:
    return widened(upstream[c.bag_of] if c.op is Op.BAG else upstream.reshape(-1, c.columns))


def gradient_terms(c: Call, upstream: Tensor) -> Tensor:
    """What each position rightly adds to its row's gradient, in any mode but max."""
    terms = by_position(c, upstream)
    if c.mode == "mean":
        terms = terms / c.live_lengths[c.bag_of, None]
    if c.weighted:
        terms = terms * c.scales.detach().reshape(-1, 1)
    if c.scale_grad_by_freq:
        terms = terms / c.uses[c.indices, None]
    return terms.masked_fill(~c.live[:, None], 0) if c.padded else terms


def scattered(c: Call, terms: Tensor, rows: Tensor | None = None) -> Tensor:
    return segment_sum(terms, c.indices if rows is None else rows, c.rows)


def sparse_gradient(c: Call, rows: Tensor, values: Tensor) -> Tensor:
    return torch.sparse_coo_tensor(rows[None], values, c.weight.shape, check_invariants=False)


def argmax(c: Call, compared_as: Transform = lambda values: values) -> Tensor:
    """The first winning position for each bag and column."""
    values = compared_as(widened(c.weight.detach()[c.indices[c.live]]))
    bags, positions = c.bag_of[c.live], c.live.nonzero()
    candidates = torch.where(winners(values, bags, c.bags), positions, index_count(c) - 1)
    return segment_extreme(candidates, bags, c.bags, "amin")


def with_argmax(c: Call, positions: Tensor) -> Tensor:
    def rule(upstream: Tensor) -> Tensor:
        terms = widened(upstream).masked_fill((c.live_lengths == 0)[:, None], 0)
        return terms.new_zeros(c.weight.shape).scatter_add(0, c.indices[positions], terms)

    return with_table_gradient(c, rule)


def address(tensor: Tensor) -> Hashable:
    """The weak reference keeps a new tensor at a freed address from matching by chance."""
    reference: Any = StorageWeakRef
    storage = reference(tensor.untyped_storage())
    return storage, tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


class LastEntry(Generic[T]):
    """A cache with room for one entry."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.entries:
            self.entries = {key: make()}
        return self.entries[key]
