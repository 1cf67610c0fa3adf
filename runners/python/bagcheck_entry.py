"""Gives a kernel the signature and the argument checks of torch.nn.functional."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch

Kernel = Callable[..., torch.Tensor]
# A kernel that does not take one of these gets only calls in which it has this value.
_PLAIN_OPTIONS = {
    "mode": "sum",
    "padding_idx": None,
    "per_sample_weights": None,
    "scale_grad_by_freq": False,
    "sparse": False,
}


def as_embedding(kernel: Kernel) -> Kernel:
    """For `kernel(weight, indices, ...)`, which returns one row for each of the 1-D indices."""
    taken = inspect.signature(kernel).parameters

    def embedding(
        input: torch.Tensor,
        weight: torch.Tensor,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> torch.Tensor:
        _check_table_and_input(weight, input, padding_idx)
        options = _kernel_options(
            taken,
            padding_idx=_padding_row(padding_idx, weight),
            scale_grad_by_freq=scale_grad_by_freq,
            sparse=sparse,
        )
        _rescale(weight, input, max_norm, norm_type)
        return kernel(weight, input.reshape(-1), **options).view(*input.shape, weight.shape[1])

    return embedding


def as_embedding_bag(kernel: Kernel) -> Kernel:
    """For `kernel(weight, indices, offsets, ...)`. Bag b is from offsets[b] to offsets[b + 1]."""
    taken = inspect.signature(kernel).parameters

    def embedding_bag(
        input: torch.Tensor,
        weight: torch.Tensor,
        offsets: torch.Tensor | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        per_sample_weights: torch.Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> torch.Tensor:
        _check_table_and_input(weight, input, padding_idx)
        _require(weight.is_floating_point(), "weight must be floating")
        _require(mode in ("sum", "mean", "max"), "mode must be sum, mean or max")
        _require(
            mode != "max" or not (sparse or scale_grad_by_freq),
            "max takes neither sparse nor scale_grad_by_freq",
        )
        if per_sample_weights is not None:
            _require(mode == "sum", "only sum takes per_sample_weights")
            _require(
                per_sample_weights.shape == input.shape,
                "per_sample_weights must have the shape of input",
            )
            _require(
                per_sample_weights.dtype == weight.dtype,
                "per_sample_weights must have the dtype of weight",
            )
            per_sample_weights = per_sample_weights.reshape(-1)
        offsets = _closed_offsets(input, offsets, include_last_offset)
        options = _kernel_options(
            taken,
            mode=mode,
            padding_idx=_padding_row(padding_idx, weight),
            per_sample_weights=per_sample_weights,
            scale_grad_by_freq=scale_grad_by_freq,
            sparse=sparse,
        )
        _rescale(weight, input, max_norm, norm_type)
        dtype = torch.promote_types(input.dtype, offsets.dtype)
        return kernel(
            weight, input.reshape(-1)[: int(offsets[-1])].to(dtype), offsets.to(dtype), **options
        )

    return embedding_bag


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise ValueError(rule)


def _check_table_and_input(
    weight: torch.Tensor, input: torch.Tensor, padding_idx: int | None
) -> None:
    if input.is_nested:
        raise NotImplementedError("the input is a nested tensor")
    _require(weight.dim() == 2, "weight must be 2-D")
    _require(input.dtype in (torch.int32, torch.int64), "input must be int32 or int64")
    _require(
        padding_idx is None or -len(weight) <= padding_idx < len(weight),
        "padding_idx is outside the table",
    )


def _padding_row(padding_idx: int | None, weight: torch.Tensor) -> int | None:
    return None if padding_idx is None else padding_idx % len(weight)


def _closed_offsets(
    input: torch.Tensor, offsets: torch.Tensor | None, is_closed: bool
) -> torch.Tensor:
    if offsets is None:
        _require(input.dim() == 2, "without offsets, input must be 2-D")
        return torch.arange(len(input) + 1, dtype=input.dtype, device=input.device) * input.shape[1]
    _require(input.dim() == 1 and offsets.dim() == 1, "input and offsets must be 1-D")
    _require(offsets.dtype in (torch.int32, torch.int64), "offsets must be int32 or int64")
    if not is_closed:
        offsets = torch.cat([offsets, offsets.new_full((1,), len(input) if len(offsets) else 0)])
    _require(len(offsets) > 0 and int(offsets[0]) == 0, "offsets must start with 0")
    _require(
        int(offsets[-1]) <= len(input) and bool((offsets.diff() >= 0).all()),
        "offsets must ascend within input",
    )
    return offsets


def _kernel_options(taken: Any, **options: Any) -> dict[str, Any]:
    for name, value in options.items():
        plain = _PLAIN_OPTIONS[name]
        if name not in taken and (value is not None if plain is None else value != plain):
            raise NotImplementedError(f"the kernel has no parameter {name}")
    return {name: value for name, value in options.items() if name in taken}


def _rescale(
    weight: torch.Tensor, input: torch.Tensor, max_norm: float | None, norm_type: float
) -> None:
    if max_norm is not None:
        torch.embedding_renorm_(weight.detach(), input.contiguous(), max_norm, norm_type)
