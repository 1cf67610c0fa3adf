"""Fetches the results of one call from the device, and writes them into its reply."""

from __future__ import annotations

import ctypes
from enum import IntEnum

import torch

from bagcheck_runner.arguments import DTYPES, TensorArgument
from bagcheck_runner.backend import Backend
from bagcheck_runner.breach import Breach, BreachKind
from bagcheck_runner.frames import Reply
from bagcheck_runner.functions.aliases import first_alias, has_address
from bagcheck_runner.guard import HOST

_DTYPE_NUMBERS = {dtype: number for number, dtype in enumerate(DTYPES)}
# Plain numbers, as these are on the hot path.
_DENSE, _ENTRIES, _NO_VALUES, _DEFECT, _ERROR = range(5)
_STRIDED, _COO, _SUBCLASS = range(3)


class Role(IntEnum):
    OUTPUT = 0
    GRADIENT = 1
    INPUT_AFTER = 2
    STORAGE_AFTER = 3
    TANGENT = 4


class Results:
    __slots__ = ("_backend", "_limit", "breaches", "count", "in_memory", "reply")

    def __init__(self, backend: Backend, element_limit: int) -> None:
        self._backend = backend
        self._limit = element_limit
        self.count = 0
        self.reply = Reply()
        self.breaches: list[Breach] = []
        # The outputs and gradients whose addresses can be compared.
        self.in_memory: list[tuple[str, torch.Tensor]] = []

    def add(self, role: Role, name: str, tensor: torch.Tensor, huge: bool = False) -> None:
        """Of a huge table and its gradient, only the rows that are not zero are sent."""
        reply = self.reply
        defect = self._defect_of(tensor)
        if defect:
            self._add_defect(role, name, defect)
            return
        if role <= Role.GRADIENT and has_address(tensor):
            self.in_memory.append((f"{name}.grad" if role else name, tensor))
        form, indices, values = _parts_of(tensor, huge)
        if indices is not None and (defect := _defect_of_entries(tensor, indices, values)):
            self._add_defect(role, name, defect)
            return
        description = (_DTYPE_NUMBERS[tensor.dtype], tensor.dim(), *tensor.shape, form)
        # Fetching may raise, so nothing is written before it is done.
        if values.is_meta or values.numel() > self._limit:
            reply.words += (role, _NO_VALUES, *description)
        elif indices is None:
            reply.blobs.append(_bytes_of(values))
            reply.words += (role, _DENSE, *description)
        else:
            reply.blobs += (_bytes_of(indices.long()), _bytes_of(values))
            coalesced = form == _COO and tensor.is_coalesced()
            reply.words += (role, _ENTRIES, *description, *indices.shape, coalesced)
        reply.texts.append(name)
        self.count += 1

    def add_if_changed(self, argument: TensorArgument) -> None:
        """Adds the argument as it is now, unless it is known to be as it was sent."""
        leaf, base = argument.leaf, argument.base
        if leaf.is_meta:
            return
        on_cpu = self._backend.on_cpu
        reshaped = leaf.shape != argument.shape or (on_cpu and leaf.stride() != argument.strides)
        if argument.leading or reshaped:
            self.add(Role.INPUT_AFTER, argument.name, leaf, huge=argument.leading > 0)
            return
        rows = _changed_rows(argument) if argument.mapped else None
        changed = _bytes_of(base) != argument.data if rows is None else len(rows) > 0
        if changed and argument.writable and leaf._version == argument.version:
            text = f"changes {argument.name} in place, but not its version counter"
            self.breaches.append(Breach(BreachKind.UNCHANGED_VERSION, argument.name, text))
        # On a device that only imitates views, a write to the leaf need not reach its base.
        if rows is not None and changed:
            self._add_rows(argument, rows)
        elif changed or (base is not leaf and not on_cpu):
            self.add(Role.INPUT_AFTER, argument.name, leaf)
        if changed and base is not leaf:
            self.add(Role.STORAGE_AFTER, argument.name, base)

    def _add_rows(self, argument: TensorArgument, rows: torch.Tensor) -> None:
        # Past the limit, a row that is not in use is among those that are sent.
        rows = rows[: self._limit // argument.shape[1]]
        values = argument.leaf.detach().cpu().index_select(0, rows)
        self.reply.blobs += (_bytes_of(rows), _bytes_of(values))
        description = (_DTYPE_NUMBERS[values.dtype], 2, *argument.shape, _STRIDED)
        self.reply.words += (Role.INPUT_AFTER, _ENTRIES, *description, 1, len(rows), False)
        self.reply.texts.append(argument.name)
        self.count += 1

    def find_alias(self, arguments: list[TensorArgument]) -> None:
        inputs = ((each.name, each.base) for each in arguments)
        if self.in_memory and (text := first_alias(self.in_memory, inputs)):
            tensor = text.partition(" ")[0].removesuffix(".grad").rpartition(".")[2]
            self.breaches.append(Breach(BreachKind.ALIAS, tensor, text))

    def add_error(self, name: str, error: str) -> None:
        """In place of an output, if later calls went on."""
        self._add_defect(Role.OUTPUT, name, error, _ERROR)

    def _add_defect(self, role: Role, name: str, defect: str, contents: int = _DEFECT) -> None:
        self.reply.words += (role, contents)
        self.reply.texts += (name, defect)
        self.count += 1

    def _defect_of(self, tensor: object) -> str:
        if not isinstance(tensor, torch.Tensor):
            return f"is a {type(tensor).__name__}, not a tensor"
        backend = self._backend
        if not (tensor.is_cpu if backend.on_cpu else tensor.device.type == backend.device.type):
            return f"is on the device {tensor.device}"
        if tensor.dtype not in _DTYPE_NUMBERS:
            return f"has the dtype {tensor.dtype}"
        if tensor.layout is not torch.strided and not tensor.is_sparse:
            return f"has the layout {tensor.layout}"
        return ""


def _changed_rows(table: TensorArgument) -> torch.Tensor:
    """A part at a time, as a whole comparison would take as much memory as the table."""
    sent = torch.frombuffer(table.data, dtype=torch.uint8).view(table.shape[0], -1)
    step = max((1 << 22) // sent.shape[1], 1)
    changed = [torch.zeros(0, dtype=torch.int64, device=HOST)]
    for first in range(0, len(sent), step):
        now = table.leaf.detach()[first : first + step].cpu().view(torch.uint8)
        if _bytes_of(now) != _bytes_of(sent[first : first + step]):
            changed.append((now != sent[first : first + step]).any(1).nonzero().flatten() + first)
    return torch.cat(changed)


def _parts_of(tensor: torch.Tensor, huge: bool) -> tuple[int, torch.Tensor | None, torch.Tensor]:
    """The tensor's form, and its indices and values if it is sent as entries."""
    if type(tensor) is not torch.Tensor and (parts := _subclass_parts(tensor)):
        return (_SUBCLASS, *parts)
    if tensor.is_sparse:
        return _COO, tensor._indices(), tensor._values()
    if huge and not tensor.is_meta:
        host = tensor.detach().cpu().contiguous()
        # Bytes are scanned several times as fast as floats, but take -0 for a value.
        rows = host.view(torch.uint8).amax(1).nonzero().flatten()
        values = host.index_select(0, rows)
        kept = values.any(1)
        return _STRIDED, rows[kept].unsqueeze(0), values[kept]
    return _STRIDED, None, tensor


def _subclass_parts(tensor: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor] | None:
    """The indices and values of a subclass that imitates a COO tensor; None for any other."""
    for names in (("_indices", "_values"), ("indices", "values")):
        try:
            members = [getattr(tensor, name) for name in names]
            indices, values = (member() if callable(member) else member for member in members)
        except Exception:
            # Every tensor has these methods. A dense subclass may refuse them in any way.
            continue
        if isinstance(indices, torch.Tensor) and isinstance(values, torch.Tensor):
            return indices.unsqueeze(0) if indices.dim() == 1 else indices, values
    return None


def _defect_of_entries(tensor: torch.Tensor, indices: torch.Tensor, values: torch.Tensor) -> str:
    if (
        indices.dim() != 2
        or indices.shape[0] > tensor.dim()
        or values.shape != (indices.shape[1], *tensor.shape[indices.shape[0] :])
        or values.dtype != tensor.dtype
    ):
        return f"has indices {list(indices.shape)} and {values.dtype} values {list(values.shape)}"
    return ""


def _bytes_of(tensor: torch.Tensor) -> bytes:
    if type(tensor) is not torch.Tensor:
        # A wrapper subclass has no memory of its own to read.
        tensor = torch.empty(tensor.shape, dtype=tensor.dtype, device=HOST).copy_(tensor.detach())
        tensor = tensor.as_subclass(torch.Tensor)
    elif not tensor.is_cpu:
        tensor = tensor.detach().cpu()
    if not tensor.is_contiguous() or tensor.is_neg() or tensor.is_conj():
        tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)
