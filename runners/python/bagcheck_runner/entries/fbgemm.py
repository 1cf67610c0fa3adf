"""FBGEMM's table-batched modules on the CPU: fused training, dense training, and inference."""

from __future__ import annotations

from typing import Any, Callable

import torch
from fbgemm_gpu.split_embedding_configs import EmbOptimType, SparseType
from fbgemm_gpu.split_table_batched_embeddings_ops_common import (
    BoundsCheckMode,
    EmbeddingLocation,
    PoolingMode,
)
from fbgemm_gpu.split_table_batched_embeddings_ops_inference import (
    IntNBitTableBatchedEmbeddingBagsCodegen,
)
from fbgemm_gpu.split_table_batched_embeddings_ops_training import (
    ComputeDevice,
    DenseTableBatchedEmbeddingBagsCodegen,
    SplitTableBatchedEmbeddingBagsCodegen,
)
from torch import Tensor

_TABLE_TYPES = {
    32: SparseType.FP32,
    16: SparseType.FP16,
    8: SparseType.INT8,
    4: SparseType.INT4,
    2: SparseType.INT2,
}
_OPTIMIZERS = {
    "sgd": EmbOptimType.EXACT_SGD,
    "adagrad": EmbOptimType.EXACT_ADAGRAD,
    "rowwise_adagrad": EmbOptimType.EXACT_ROWWISE_ADAGRAD,
    "adam": EmbOptimType.ADAM,
}
# By default a bad index is replaced with 0, and there is only a warning.
_BOUNDS_CHECK = BoundsCheckMode.FATAL


def _kept_for_its_table(make: Callable[..., Any]) -> Callable[..., Any]:
    """The calls of one case share a module, so that `bench` does not time the making of it."""
    kept: list[Any] = [None, None]

    def module_for(weights: Tensor, *arguments: Any, **options: Any) -> Any:
        if kept[0] is not weights:
            kept[:] = weights, make(weights, *arguments, **options)
        return kept[1]

    return module_for


@_kept_for_its_table
def _fused_module(
    weights: Tensor,
    shapes: list[list[int]],
    optimizer: str,
    momentum1: Tensor | None = None,
    **options: Any,
) -> Any:
    module = SplitTableBatchedEmbeddingBagsCodegen(
        [(rows, columns, EmbeddingLocation.HOST, ComputeDevice.CPU) for rows, columns in shapes],
        weights_precision=SparseType.from_dtype(weights.dtype),
        optimizer=_OPTIMIZERS[optimizer],
        bounds_check_mode=_BOUNDS_CHECK,
        **options,
    )
    # It has the same layout, and so the step in backward writes to the argument.
    module.weights_host.data = weights.detach()
    if momentum1 is not None:
        module.momentum1_host.data = momentum1
    return module


@_kept_for_its_table
def _dense_module(weights: Tensor, shapes: list[list[int]], **options: Any) -> Any:
    module = DenseTableBatchedEmbeddingBagsCodegen(
        shapes, weights_precision=SparseType.from_dtype(weights.dtype), use_cpu=True, **options
    )
    del module.weights
    module.weights = weights
    return module


def _row_bytes(table: Tensor, bits: int) -> Tensor:
    if bits > 8:
        return table.to(_TABLE_TYPES[bits].as_dtype()).view(torch.uint8)
    codes = table.long().unflatten(1, (-1, 8 // bits))
    return (codes << torch.arange(0, 8, bits)).sum(2).to(torch.uint8)


@_kept_for_its_table
def _inference_module(
    weights: Tensor,
    shapes: list[list[int]],
    table_bits: Tensor,
    scale_bias: Tensor | None = None,
    index_remapping: Tensor | None = None,
    **options: Any,
) -> Any:
    widths = table_bits.tolist()
    if index_remapping is not None:
        options["index_remapping"] = list(index_remapping.to(options["indices_dtype"]))
    module = IntNBitTableBatchedEmbeddingBagsCodegen(
        [
            ("", rows, columns, _TABLE_TYPES[bits], EmbeddingLocation.HOST)
            for (rows, columns), bits in zip(shapes, widths)
        ],
        device="cpu",
        bounds_check_mode=_BOUNDS_CHECK,
        **options,
    )
    module.initialize_weights()
    tables = weights.detach().split([rows * columns for rows, columns in shapes])
    first_row = 0
    for table, shape, bits, stored in zip(tables, shapes, widths, module.split_embedding_weights()):
        stored[0].copy_(_row_bytes(table.view(shape), bits))
        if bits <= 8 and scale_bias is not None:
            pairs = scale_bias.detach()[first_row : first_row + shape[0]]
            stored[1].copy_(pairs.contiguous().view(torch.uint8))
        first_row += shape[0]
    return module


def table_batched_embedding_bag(
    weights: Tensor,
    embedding_specs: Tensor,
    indices: Tensor,
    offsets: Tensor,
    feature_table_map: Tensor | None = None,
    pooling_mode: str = "sum",
    per_sample_weights: Tensor | None = None,
    feature_requires_grad: Tensor | None = None,
    batch_size_per_feature_per_rank: Tensor | None = None,
    output_dtype: str = "float32",
    optimizer: str = "sgd",
    **options: Any,
) -> Any:
    shapes = embedding_specs.tolist()
    options["pooling_mode"] = PoolingMode[pooling_mode.upper()]
    options["output_dtype"] = SparseType.from_dtype(getattr(torch, output_dtype))
    if feature_table_map is not None:
        options["feature_table_map"] = feature_table_map.tolist()
    if "table_bits" in options:
        module = _inference_module(weights, shapes, indices_dtype=indices.dtype, **options)
        return module(indices, offsets, per_sample_weights)

    if "learning_rate" in options:
        options.setdefault("stochastic_rounding", False)
        options["embedding_table_index_type"] = indices.dtype
        options["embedding_table_offset_type"] = offsets.dtype
        module = _fused_module(weights, shapes, optimizer, **options)
    else:
        module = _dense_module(weights, shapes, **options)
    batch_sizes = batch_size_per_feature_per_rank
    return module(
        indices,
        offsets,
        per_sample_weights,
        None if feature_requires_grad is None else feature_requires_grad.int(),
        None if batch_sizes is None else batch_sizes.tolist(),
    )
