"""Lookups through the modules that quantize_dynamic makes of float ones."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.ao import quantization


def _quantized(module: nn.Embedding | nn.EmbeddingBag, bits: int, reload: bool) -> Any:
    dtype, qconfig = {
        8: (torch.quint8, quantization.float_qparams_weight_only_qconfig),
        4: (torch.quint4x2, quantization.float_qparams_weight_only_qconfig_4bit),
    }[bits]
    (converted,) = quantization.quantize_dynamic(nn.Sequential(module), {type(module): qconfig})
    if not reload:
        return converted
    # A state_dict holds only the table, so the options are given again.
    names = ["max_norm", "norm_type"]
    names += ["mode", "include_last_offset"] if type(module) is nn.EmbeddingBag else []
    options = {name: getattr(module, name) for name in names}
    loaded = type(converted)(*module.weight.shape, dtype=dtype, **options)
    loaded.load_state_dict(converted.state_dict())
    return loaded


def quantized_embedding_bag_module(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    mode: str = "sum",
    per_sample_weights: Tensor | None = None,
    bits: int = 8,
    reload: bool = False,
    compressed_indices_mapping: Tensor | None = None,
    **options: Any,
) -> Any:
    module = _quantized(nn.EmbeddingBag.from_pretrained(weight, mode=mode, **options), bits, reload)
    module.pruned_weights = compressed_indices_mapping is not None
    return module(input, offsets, per_sample_weights, compressed_indices_mapping)


def quantized_embedding_module(
    input: Tensor, weight: Tensor, bits: int = 8, reload: bool = False, **options: Any
) -> Any:
    return _quantized(nn.Embedding.from_pretrained(weight, **options), bits, reload)(input)
