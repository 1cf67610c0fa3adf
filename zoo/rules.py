"""The rules that PyTorch enforces before it computes anything."""

from __future__ import annotations

from enum import Enum

import torch

from zoo.call import Call, Op

_INDEX_DTYPES = (torch.int32, torch.int64)


class Rule(Enum):
    TABLE_RANK = "the table must be 2-D"
    TABLE_DTYPE = "the table of a bag must be floating"
    INPUT_DTYPE = "indices must be int32 or int64"
    INPUT_RANK = "the input of a bag must be 1-D or 2-D"
    INDEX_LOW = "indices must not be negative"
    INDEX_HIGH = "indices must be below the row count"
    PADDING_RANGE = "padding_idx must name a row"
    MODE = "mode must be sum, mean or max"
    MAX_SPARSE = "max does not go with sparse"
    MAX_FREQUENCY = "max does not go with scale_grad_by_freq"
    SCALES_MODE = "per_sample_weights need sum"
    SCALES_SHAPE = "per_sample_weights must have the input's shape"
    SCALES_DTYPE = "per_sample_weights must have the table's dtype"
    OFFSETS_MISSING = "1-D input needs offsets"
    OFFSETS_UNWANTED = "2-D input takes no offsets"
    OFFSETS_RANK = "offsets must be 1-D"
    OFFSETS_DTYPE = "offsets must be int32 or int64"
    OFFSETS_EMPTY = "include_last_offset needs an offset"
    FIRST_OFFSET = "the first offset must be 0"
    LAST_OFFSET = "the last offset must not pass the input"
    # PyTorch accepts most of these, but what they mean is disputed.
    UNSPECIFIED = "the bags must cover the input, in order"


def broken_rule(c: Call) -> Rule | None:
    if c.weight.dim() != 2:
        return Rule.TABLE_RANK
    if c.input.dtype not in _INDEX_DTYPES:
        return Rule.INPUT_DTYPE
    if c.padding_idx is not None and not -c.rows <= c.padding_idx < c.rows:
        return Rule.PADDING_RANGE
    if c.op is Op.BAG and (rule := _broken_option_rule(c) or _broken_offsets_rule(c)):
        return rule
    if c.input.numel() and int(c.input.min()) < 0:
        return Rule.INDEX_LOW
    if c.input.numel() and int(c.input.max()) >= c.rows:
        return Rule.INDEX_HIGH
    return None


def _broken_option_rule(c: Call) -> Rule | None:
    if not c.weight.is_floating_point():
        return Rule.TABLE_DTYPE
    if c.mode not in ("sum", "mean", "max"):
        return Rule.MODE
    if c.mode == "max" and c.sparse:
        return Rule.MAX_SPARSE
    if c.mode == "max" and c.scale_grad_by_freq:
        return Rule.MAX_FREQUENCY
    if c.weighted and c.mode != "sum":
        return Rule.SCALES_MODE
    if c.weighted and c.scales.shape != c.input.shape:
        return Rule.SCALES_SHAPE
    if c.weighted and c.scales.dtype != c.dtype:
        return Rule.SCALES_DTYPE
    return None


def _broken_offsets_rule(c: Call) -> Rule | None:
    if c.input.dim() == 2:
        if c.offsets is not None:
            return Rule.OFFSETS_UNWANTED
        return None if c.input.size(1) else Rule.UNSPECIFIED
    if c.input.dim() != 1:
        return Rule.INPUT_RANK
    if c.offsets is None:
        return Rule.OFFSETS_MISSING
    if c.offsets.dim() != 1:
        return Rule.OFFSETS_RANK
    if c.offsets.dtype not in _INDEX_DTYPES:
        return Rule.OFFSETS_DTYPE

    offsets: list[int] = c.offsets.tolist()
    count = c.input.numel()
    if not offsets:
        if c.include_last_offset:
            return Rule.OFFSETS_EMPTY
        return Rule.UNSPECIFIED if count else None
    if offsets[0] != 0:
        return Rule.FIRST_OFFSET
    if offsets[-1] > count:
        return Rule.LAST_OFFSET
    if offsets != sorted(offsets) or (c.include_last_offset and offsets[-1] != count):
        return Rule.UNSPECIFIED
    return None
