"""How a tensor stands in a case file and in a safetensors file."""

from __future__ import annotations

import ctypes
import hashlib
import json
import math
from typing import Any

import torch

_SAFETENSORS_DTYPES = {
    "float32": "F32",
    "float64": "F64",
    "float16": "F16",
    "bfloat16": "BF16",
    "int64": "I64",
    "int32": "I32",
    "int16": "I16",
    "int8": "I8",
    "uint8": "U8",
    "bool": "BOOL",
}
# A view far into a flat buffer keeps its alignment, without all the storage before it.
_ALIGNMENT = 4096
TENSOR_NAME = "values"
# The limits of a case file.
_MOST_DIMENSIONS = 16
_LARGEST_EXTENT = 2**48
LARGEST_INTEGER = 2**53 - 1


class UnrecordableError(Exception):
    """Says why a call cannot be written as a case."""


def describe(tensor: torch.Tensor) -> dict[str, Any]:
    """All but the values."""
    if (
        type(tensor) not in (torch.Tensor, torch.nn.Parameter)
        or tensor.is_meta
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    ):
        raise UnrecordableError("a tensor is a subclass, has no values, or is under torch.func")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise UnrecordableError("a tensor is sparse or nested")
    dtype = str(tensor.dtype).removeprefix("torch.")
    if dtype not in _SAFETENSORS_DTYPES:
        raise UnrecordableError(f"case files have no dtype {dtype}")
    sizes = [max(size, 1) for size in tensor.shape]
    extent = sum(size * stride for size, stride in zip(sizes, tensor.stride()))
    if len(sizes) > _MOST_DIMENSIONS or max(extent, math.prod(sizes)) > _LARGEST_EXTENT:
        raise UnrecordableError("a tensor's shape is past the limits of a case file")
    offset = tensor.storage_offset()
    return {
        "dtype": dtype,
        "shape": list(tensor.shape),
        "strides": list(tensor.stride()),
        "storage_offset": min(offset, _ALIGNMENT + offset % _ALIGNMENT),
        "requires_grad": tensor.requires_grad,
    }


def byte_size(tensor: torch.Tensor) -> int:
    return int(tensor.numel() * tensor.element_size())


class TensorFile:
    """The content of a safetensors file with one tensor. Equal tensors get the same name."""

    def __init__(self, tensor: torch.Tensor) -> None:
        # `parts` points into this tensor.
        self._host = tensor.detach().cpu().resolve_neg().contiguous()
        size = byte_size(tensor)
        if self._host._is_zerotensor():  # Some gradients are zeros that have no memory.
            self._host = torch.zeros(tensor.shape, dtype=tensor.dtype, device="cpu")
        if tensor.dtype == torch.int64 and size > 0:
            least, most = self._host.aminmax()
            if max(-int(least), int(most)) > LARGEST_INTEGER:
                raise UnrecordableError("an integer is past the limit of a case file, 2^53")
        entry = {
            "dtype": _SAFETENSORS_DTYPES[describe(tensor)["dtype"]],
            "shape": list(tensor.shape),
            "data_offsets": [0, size],
        }
        header = json.dumps({TENSOR_NAME: entry}).encode()
        header += b" " * (-len(header) % 8)
        self.parts = (
            memoryview(len(header).to_bytes(8, "little") + header),
            memoryview((ctypes.c_char * size).from_address(self._host.data_ptr())),
        )
        digest = hashlib.sha256()
        for part in self.parts:
            digest.update(part)
        self.name = f"tensors/{digest.hexdigest()[:16]}.safetensors"
