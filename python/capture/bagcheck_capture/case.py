"""One call as a case file."""

from __future__ import annotations

import hashlib
import json
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch

from bagcheck_capture.folder import Folder
from bagcheck_capture.tensors import TENSOR_NAME, TensorFile, UnrecordableError, byte_size, describe

# The most that a case file allows.
_MOST_THREADS = 256


def _real(value: Any) -> float | str:
    number = float(value)
    if math.isnan(number):
        raise UnrecordableError("an argument is NaN")
    return number if math.isfinite(number) else str(number)


_OPTIONS: dict[str, Callable[[Any], object]] = {
    "mode": lambda mode: mode if mode in ("sum", "mean", "max") else "invalid",
    "padding_idx": operator.index,
    "max_norm": _real,
    "norm_type": _real,
    "scale_grad_by_freq": bool,
    "sparse": bool,
    "include_last_offset": bool,
}


class Case:
    def __init__(self, op: str, arguments: Mapping[str, Any]) -> None:
        """Reads no values yet. `arguments` are those that differ from their defaults."""
        self._fields: dict[str, Any] = {"op": op}
        self._unwritten: dict[str, torch.Tensor] = {}
        for name, value in arguments.items():
            if name in _OPTIONS:
                self._fields[name] = _OPTIONS[name](value)
            else:
                self._add_tensor(name, value)
        if not torch.is_grad_enabled():
            self._fields["autograd"] = "off"
        if torch.get_num_threads() > 1:
            self._fields["threads"] = min(torch.get_num_threads(), _MOST_THREADS)
        # Calls of one kind differ only in their values.
        self.kind = json.dumps(self._fields, sort_keys=True)
        self._file_name = ""

    def _add_tensor(self, name: str, tensor: torch.Tensor) -> None:
        self._fields[name] = describe(tensor)
        self._unwritten[name] = tensor

    def write(self, folder: Folder) -> None:
        """The call may change its table or crash, so this comes before it."""
        if sum(map(byte_size, self._unwritten.values())) > folder.limit:
            raise UnrecordableError("its tensors alone are larger than --max-size")
        files = self._tensor_files()
        shape = "x".join(map(str, self._fields["weight"]["shape"]))
        digest = hashlib.sha256(self._text()).hexdigest()[:8]
        self._file_name = f"{self._fields['op']}-{shape}-{digest}.json"
        folder.write({**{file.name: file.parts for file in files}, self._file_name: [self._text()]})

    def add_gradient(self, gradient: torch.Tensor, folder: Folder) -> None:
        self._add_tensor("grad_output", gradient.detach())
        (file,) = self._tensor_files()
        files = {file.name: file.parts, self._file_name: [self._text()]}
        folder.write(files, replacing=self._file_name)

    def _tensor_files(self) -> list[TensorFile]:
        files = []
        while self._unwritten:
            name, tensor = self._unwritten.popitem()
            files.append(file := TensorFile(tensor))
            self._fields[name] = {"file": file.name, "name": TENSOR_NAME, **self._fields[name]}
        return files

    def _text(self) -> memoryview:
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in self._fields.items())
        return memoryview(("{\n" + ",\n".join(lines) + "\n}\n").encode())
