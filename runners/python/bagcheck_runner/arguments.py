"""From a request to the arguments of a call."""

from __future__ import annotations

import ctypes
import functools
import math
import mmap
from itertools import islice
from typing import Any

import torch

from bagcheck_runner.backend import Backend
from bagcheck_runner.frames import Request
from bagcheck_runner.guard import Unguarded

# In the order of the protocol.
DTYPES = (
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.int64,
    torch.int32,
    torch.int16,
    torch.int8,
    torch.uint8,
    torch.bool,
    torch.complex64,
    torch.complex128,
)
_FLAG, _INTEGER, _REAL, _TEXT, _TENSOR, _UPSTREAM, _SPREAD_TABLE, _MAPPED_TABLE = range(8)


class TensorArgument:
    """A tensor as the harness sent it, and the leaf that is made of it."""

    __slots__ = (
        "base",
        "data",
        "dtype",
        "leading",
        "leaf",
        "mapped",
        "name",
        "offset",
        "plain",
        "requires_grad",
        "shape",
        "size",
        "spread",
        "strides",
        "upstream",
        "version",
        "writable",
    )
    leaf: torch.Tensor
    # What holds the whole storage: the leaf itself, unless that is a view with gaps or overlaps.
    base: torch.Tensor

    def __init__(self, request: Request, name: str, tag: int) -> None:
        words = request.words
        self.name = name
        self.upstream, self.spread = tag == _UPSTREAM, tag == _SPREAD_TABLE
        self.dtype = DTYPES[next(words)]
        self.requires_grad, self.writable = next(words), bool(next(words))
        rank = next(words)
        self.shape = tuple(islice(words, rank))
        self.strides = tuple(islice(words, rank))
        self.offset = next(words)
        # Elements of zero in a huge table: before the data, or spread between its rows.
        self.leading = next(words)
        self.size = next(words)
        self.mapped = tag == _MAPPED_TABLE
        size = self.size * self.dtype.itemsize
        self.data = (
            _mapped(next(request.texts), next(words), size) if self.mapped else request.blob(size)
        )

    def build(self, guard: Unguarded) -> None:
        """Makes the storage on the host, whatever the backend has made the default device."""
        if self.leading:
            self.base, self.plain = self._huge_table(), True
            return
        self.plain = self.offset == 0 and self.strides == _contiguous_strides(self.shape)
        shape = self.shape if self.plain else (self.size,)
        self.base = guard.on_host(self.data, shape, self.dtype, self.name, self.writable)

    def _huge_table(self) -> torch.Tensor:
        """Its zeros are pages that take no memory until they are written."""
        rows, columns = self.shape
        row_bytes = columns * self.dtype.itemsize
        pages = mmap.mmap(-1, rows * row_bytes, flags=mmap.MAP_PRIVATE)
        sent = self.size // columns
        step = rows // sent if self.spread else 1
        data = memoryview(self.data)
        for row in range(sent):
            start = (rows - 1 - (sent - 1 - row) * step) * row_bytes
            pages[start : start + row_bytes] = data[row * row_bytes : (row + 1) * row_bytes]
        return torch.frombuffer(pages, dtype=self.dtype).view(self.shape).detach()

    def move_to(self, backend: Backend) -> torch.Tensor:
        """Makes the leaf."""
        if self.leading:
            self.base = self.base.to(backend.device)
        else:
            self.base = backend.guard.on_device(self.base, backend.device, self.name)
        self.leaf = self.base
        if not self.plain:
            # A copy would close the gaps, so the view is taken on the device.
            self.leaf = self.base.as_strided(self.shape, self.strides, self.offset).detach()
        if self.requires_grad:
            self.leaf.requires_grad = True
        self.version = self.leaf._version
        return self.leaf


def _mapped(path: str, start: int, size: int) -> Any:
    """ctypes takes it as it takes bytes."""
    with open(path, "rb") as file:
        pages = mmap.mmap(file.fileno(), start + size, access=mmap.ACCESS_COPY)
    return (ctypes.c_char * size).from_buffer(pages, start)


@functools.lru_cache(4096)
def _contiguous_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(max(size, 1) for size in shape[dim + 1 :]) for dim in range(len(shape)))


def decode_arguments(request: Request) -> tuple[dict[str, Any], list[TensorArgument]]:
    """The arguments that are no tensors, by name, and those that are."""
    words, texts = request.words, request.texts
    scalars: dict[str, Any] = {}
    tensors = []
    for _ in range(next(words)):
        name, tag = next(texts), next(words)
        if tag >= _TENSOR:
            tensors.append(TensorArgument(request, name, tag))
        elif tag == _TEXT:
            scalars[name] = next(texts)
        elif tag == _FLAG:
            scalars[name] = bool(next(words))
        elif tag == _INTEGER:
            scalars[name] = next(words)
        else:
            scalars[name] = float(next(texts))
    return scalars, tensors
