"""Puts a call's tensors where a stray access shows. runners/guard does most of it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterable

import torch

from bagcheck_runner.breach import Breach, BreachKind

HOST = torch.device("cpu")
# Their memory is plain addresses, so a storage can be a slice of another.
_DEVICES_WITH_MARGINS = ("cuda", "xpu")
# It keeps the alignment that their allocators give.
_MARGIN = 512
# NaN in every floating dtype, and -1 as an index.
_POISON = 255


@functools.cache
def install(path: str) -> ctypes.PyDLL | None:
    """Call it before the backend is loaded."""
    if not os.path.exists(path):
        return None
    library = ctypes.PyDLL(path)
    library.bagcheck_guard_input.restype = ctypes.c_bool
    library.bagcheck_guard_input.argtypes = (
        ctypes.c_char_p,
        ctypes.c_size_t,
        ctypes.c_char_p,
        ctypes.c_bool,
    )
    library.bagcheck_guard_name.argtypes = (ctypes.c_void_p, ctypes.c_char_p)
    for name in ("start", "faulty_input", "describe"):
        getattr(library, f"bagcheck_guard_{name}").restype = ctypes.c_char_p
    library.bagcheck_guard_install()
    return library


class Unguarded:
    def __init__(self, checks_off: str = "") -> None:
        self.checks_off = checks_off

    def begin(self, before: bool) -> None:
        pass

    def on_host(
        self, data: bytes, shape: tuple[int, ...], dtype: torch.dtype, name: str, writable: bool
    ) -> torch.Tensor:
        host = torch.empty(shape, dtype=dtype, device=HOST)
        ctypes.memmove(host.data_ptr(), data, len(data))
        return host

    def on_device(self, host: torch.Tensor, device: torch.device, name: str) -> torch.Tensor:
        return host if device.type == "cpu" else host.to(device)

    def end(self, results: Iterable[tuple[str, torch.Tensor]]) -> list[Breach]:
        return []


class GuardPages(Unguarded):
    """For whatever is allocated on the host. Only on the CPU are the inputs among that."""

    def __init__(self, library: ctypes.PyDLL, on_cpu: bool, checks_off: str) -> None:
        super().__init__(checks_off)
        self._library = library
        self._on_cpu = on_cpu

    def begin(self, before: bool) -> None:
        self._library.bagcheck_guard_begin(before, False)

    def on_host(
        self, data: bytes, shape: tuple[int, ...], dtype: torch.dtype, name: str, writable: bool
    ) -> torch.Tensor:
        place = self._library.bagcheck_guard_input
        if self._on_cpu and place(data, len(data), name.encode(), writable):
            return torch.empty(shape, dtype=dtype, device=HOST)
        return super().on_host(data, shape, dtype, name, writable)

    def end(self, results: Iterable[tuple[str, torch.Tensor]]) -> list[Breach]:
        library = self._library
        if not (fault := library.bagcheck_guard_end()):
            return []
        for name, tensor in results:
            library.bagcheck_guard_name(tensor.data_ptr(), name.encode())
        texts = (library.bagcheck_guard_faulty_input(), library.bagcheck_guard_describe())
        return [Breach(BreachKind(fault - 1), *(each.decode(errors="replace") for each in texts))]


class Margins(Unguarded):
    """A write to them shows afterwards, and a read if its value is used."""

    def __init__(self, device: torch.device, checks_off: str) -> None:
        super().__init__(checks_off)
        self._device = device
        self._padded: list[tuple[str, torch.Tensor]] = []

    def on_device(self, host: torch.Tensor, device: torch.device, name: str) -> torch.Tensor:
        padded = torch.full((host.nbytes + 2 * _MARGIN,), _POISON, dtype=torch.uint8, device=HOST)
        ctypes.memmove(padded.data_ptr() + _MARGIN, host.data_ptr(), host.nbytes)
        padded = padded.to(device)
        self._padded.append((name, padded))
        # A slice of the storage, so that the tensor's own storage offset stays as the case has it.
        inner = padded.untyped_storage()[_MARGIN : _MARGIN + host.nbytes]
        return padded.new_empty(0, dtype=host.dtype).set_(inner, 0, host.shape)

    def begin(self, before: bool) -> None:
        self._padded = []
        # A device that an error has made unusable raises in the call too.
        with contextlib.suppress(RuntimeError):
            if self._device.type == "cuda":
                self._poison_free_blocks()

    def _poison_free_blocks(self) -> None:
        """The allocator gives each size the block that fits it best."""
        blocks = [block for segment in torch.cuda.memory_snapshot() for block in segment["blocks"]]
        sizes = sorted(block["size"] for block in blocks if block["state"] == "inactive")
        # A free block of the small pool takes at most 1 MiB at a time.
        pieces = [
            min(size - at, 1 << 20)
            for size in sizes
            if size <= 2 << 20
            for at in range(0, size, 1 << 20)
        ]
        pieces += [size for size in sizes if 2 << 20 < size <= 32 << 20]
        held = [
            torch.empty(size, dtype=torch.uint8, device=self._device) for size in reversed(pieces)
        ]
        for block in held:
            block.fill_(_POISON)

    def end(self, results: Iterable[tuple[str, torch.Tensor]]) -> list[Breach]:
        with contextlib.suppress(RuntimeError):
            return self._written_margin()
        return []

    def _written_margin(self) -> list[Breach]:
        for name, padded in self._padded:
            margins = torch.stack([padded[-_MARGIN:], padded[:_MARGIN].flip(0)]).cpu()
            for side, distance in (margins != _POISON).nonzero().tolist()[-1:]:
                place = "before the start" if side else "past the end"
                text = f"writes {distance + 1} bytes {place} of {name}"
                return [Breach(BreachKind.STRAY_ACCESS, name, text)]
        return []


def start_guard(path: str | None, device: torch.device) -> Unguarded:
    """The best that the device and the installation allow."""
    if path is None or device.type == "meta":
        return Unguarded()
    only_margins = "guard pages and read-only inputs are off, as {}; inputs have margins"
    if device.type in _DEVICES_WITH_MARGINS:
        return Margins(device, only_margins.format("the device has none"))
    on_cpu = device.type == "cpu"
    library = install(path)
    if library is None and on_cpu:
        return Margins(device, only_margins.format("their library is not installed"))
    cause = b"their library is not installed" if library is None else library.bagcheck_guard_start()
    if library is None or cause:
        return Unguarded(f"the memory guards are off, as {cause.decode()}")
    if not _serves_tensors(library):
        return Unguarded("the memory guards are off, as this torch has an allocator of its own")
    only_host = "the memory guards cover only what this device allocates on the host"
    return GuardPages(library, on_cpu, "" if on_cpu else only_host)


def _serves_tensors(library: ctypes.PyDLL) -> bool:
    library.bagcheck_guard_begin(False, False)
    fresh = torch.empty(64, dtype=torch.uint8, device=HOST)
    library.bagcheck_guard_end()
    return ctypes.string_at(fresh.data_ptr(), 64) == bytes([_POISON] * 64)
