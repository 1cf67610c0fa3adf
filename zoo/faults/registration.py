"""Custom operators that are right in eager mode, and registered wrongly."""

from __future__ import annotations

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from zoo.call import Call, Op
from zoo.specimen import Kind, fault

Fake = Callable[[Tensor, Tensor], Tensor]


@functools.cache
def custom_lookup(name: str, fake: Fake | None) -> Callable[[Tensor, Tensor], Tensor]:
    operator = f"zoo::{name}"
    torch.library.define(operator, "(Tensor weight, Tensor indices) -> Tensor")
    torch.library.impl(operator, "cpu", lambda weight, indices: weight.index_select(0, indices))
    if fake is not None:
        torch.library.register_fake(operator, fake)
    lookup: Callable[[Tensor, Tensor], Tensor] = getattr(torch.ops.zoo, name)
    return lookup


def is_served(c: Call) -> bool:
    return c.op is Op.LOOKUP and c.only_reads_table


def through(c: Call, name: str, fake: Fake | None) -> Tensor:
    return custom_lookup(name, fake)(c.weight, c.indices).view(*c.input.shape, c.columns)


def _as_the_table(weight: Tensor, indices: Tensor) -> Tensor:
    return weight.new_empty(weight.shape)


def _in_float32(weight: Tensor, indices: Tensor) -> Tensor:
    return torch.empty(indices.shape[0], weight.shape[1])


@fault(Kind.BAD_REGISTRATION, when=is_served, quick=True)
def fake_has_the_shape_of_the_table(c: Call) -> Tensor:
    return through(c, "table_shaped", _as_the_table)


@fault(Kind.BAD_REGISTRATION, when=is_served)
def fake_is_always_float32(c: Call) -> Tensor:
    return through(c, "always_float32", _in_float32)


@fault(Kind.BAD_REGISTRATION, when=is_served)
def fake_is_missing(c: Call) -> Tensor:
    return through(c, "without_fake", None)
