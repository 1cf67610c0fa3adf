"""`embedding` on ExecuTorch's portable kernels, without a delegate, and on its quantized ones."""

from __future__ import annotations

import importlib
from typing import Any

import torch
from executorch.exir import to_edge
from executorch.runtime import Runtime
from torch import Tensor

from bagcheck_runner.entries._graph import Function, functions_of
from bagcheck_runner.entries._groups import packed

# It adds the quantized kernels to the runtime.
importlib.import_module("executorch.kernels.quantized")


def _bounded(dim: int, size: int) -> object:
    """The runtime plans its memory ahead, and so needs a largest size."""
    return torch.export.Dim.DYNAMIC(max=max(size, 16 if dim else 512))


def _compile(exported: torch.export.ExportedProgram) -> Function:
    program = Runtime.get().load_program(to_edge(exported).to_executorch().buffer)
    method = program.load_method("forward")
    # The program owns the bytes that its method reads, so it has to be kept.
    return lambda *tensors, kept=program: method.execute(tensors)[0]


globals().update(functions_of(_compile, _bounded))


def quantized_embedding(
    input: Tensor,
    weight: Tensor,
    group_size: int,
    scales: Tensor,
    zero_points: Tensor | None = None,
    bits: int = 8,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    data = weight if bits == 8 else packed(weight, bits)
    if bits == 4:
        data = data << 4 | data >> 4
    name = "embedding_byte" if bits == 8 else f"embedding_{bits}bit"
    half = 1 << bits - 1
    offsets = None if zero_points is None else zero_points.to(scales.dtype)

    class Lookup(torch.nn.Module):
        def forward(self, indices: Tensor) -> Any:
            kernel = getattr(torch.ops.quantized_decomposed, name).dtype
            return kernel(data, scales, offsets, -half, half - 1, indices, dtype=scales.dtype)

    return _compile(torch.export.export(Lookup(), (input,)))(input)
