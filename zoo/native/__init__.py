"""Calls the kernels of kernels.c, which `ci/test` builds."""

from __future__ import annotations

import ctypes
import functools
import os
from enum import IntEnum, auto
from typing import Any

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.rules import broken_rule


class Slip(IntEnum):
    NO_FAULT = 0
    VECTOR_TAIL_READS_PAST_ROW = auto()
    VECTOR_TAIL_WRITES_PAST_OUTPUT = auto()
    NEXT_INDEX_READ_AHEAD = auto()
    OFFSET_READ_BEFORE_FIRST = auto()
    OFFSET_READ_PAST_LAST = auto()
    SAMPLE_WEIGHTS_READ_IN_FOURS = auto()
    EMPTY_BAG_READS_ITS_FIRST_INDEX = auto()
    SCRATCH_ROW_ONE_SHORT = auto()
    SCRATCH_SIZED_FOR_256_COLUMNS = auto()
    PADDING_ROW_ZEROED_AND_RESTORED = auto()
    INDICES_MARKED_AND_RESTORED = auto()
    EMPTY_BAG_LEFT_UNWRITTEN = auto()
    SCRATCH_NOT_CLEARED = auto()
    PREVIOUS_INDEX_READ_BEFORE_FIRST = auto()
    ROWS_COPIED_IN_PAIRS = auto()
    UPSTREAM_TAIL_READ_PAST_END = auto()
    GRADIENT_CLEARED_ONE_ROW_TOO_FAR = auto()
    GUARD_ROW_WRITTEN_BEFORE_GRADIENT = auto()
    UPSTREAM_SCALED_AND_RESTORED = auto()
    COUNTS_FREED_TWICE = auto()


class _Arguments(ctypes.Structure):
    _fields_ = [(name, ctypes.c_void_p) for name in ("weight", "indices", "offsets", "scales")] + [
        (name, ctypes.c_int64)
        for name in ("rows", "columns", "count", "bags", "padding", "mean", "slip")
    ]


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ["BAGCHECK_ZOO_LIBRARY"])


def can_take(c: Call) -> bool:
    """A plain float32 call on tensors that have memory of their own."""
    tensors = [c.input, c.weight, c.offsets, c.per_sample_weights]
    return (
        c.dtype == torch.float32
        and all(_is_plain(each) for each in tensors if each is not None)
        and broken_rule(c) is None
        and c.mode != "max"
        and c.max_norm is None
        and not (c.sparse or c.scale_grad_by_freq or c.trains_scales)
        and torch.autograd.forward_ad._current_level < 0
    )


def _is_plain(tensor: Tensor) -> bool:
    return (
        not tensor.is_nested
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        and tensor.is_contiguous()
    )


def _launch(kernel: str, c: Call, slip: Slip, *buffers: Tensor) -> None:
    tensors: list[Tensor | None] = [c.weight, c.indices, None, c.per_sample_weights]
    if c.op is Op.BAG:
        is_closed = c.offsets is not None and c.include_last_offset
        closed = c.boundaries if is_closed else torch.cat([c.starts, c.lengths.sum()[None]])
        tensors[2] = closed.long()
    arguments = _Arguments(
        *[None if each is None else each.data_ptr() for each in tensors],
        *(c.rows, c.columns, len(c.indices), c.bags if c.op is Op.BAG else len(c.indices)),
        *(c.padding_row if c.padded else -1, c.mode == "mean", slip),
    )
    pointers = [ctypes.c_void_p(each.data_ptr()) for each in buffers]
    getattr(_library(), kernel)(ctypes.byref(arguments), *pointers)


class _Kernels(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, c: Call, slip: Slip) -> Tensor:
        context.call, context.slip = c, slip
        # So that autograd notices if one of them changes before backward.
        context.save_for_backward(c.input, c.offsets, c.per_sample_weights)
        shape = (c.bags,) if c.op is Op.BAG else c.input.shape
        output = weight.new_empty((*shape, c.columns))
        _launch("bag_forward" if c.op is Op.BAG else "lookup_forward", c, slip, output)
        return output

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        c: Call = context.call
        _ = context.saved_tensors
        if torch.is_grad_enabled():
            return (
                torch.autograd.grad(c.run(), c.weight, upstream, create_graph=True)[0],
                None,
                None,
            )
        gradient = upstream.new_empty(c.weight.shape)
        _launch("table_gradient", c, context.slip, upstream.contiguous(), gradient)
        return gradient, None, None


def run(c: Call, slip: Slip) -> Tensor:
    _library()
    output: Tensor = _Kernels.apply(c.weight, c, slip)
    return output
