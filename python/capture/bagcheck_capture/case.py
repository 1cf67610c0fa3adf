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
from bagcheck_capture.tensors import (
    LARGEST_INTEGER,
    TENSOR_NAME,
    TensorFile,
    UnrecordableError,
    byte_size,
    describe,
)

# The most that a case file allows.
_MOST_THREADS = 256


def _real(value: Any) -> float | str:
    number = float(value)
    if math.isnan(number):
        raise UnrecordableError("an argument is NaN")
    return number if math.isfinite(number) else str(number)


def _integer(value: Any) -> int:
    return max(-LARGEST_INTEGER, min(operator.index(value), LARGEST_INTEGER))


_OPTIONS: dict[str, Callable[[Any], object]] = {
    "mode": lambda mode: mode if mode in ("sum", "mean", "max") else "invalid",
    "padding_idx": _integer,
    "max_norm": _real,
    "norm_type": _real,
    "scale_grad_by_freq": bool,
    "sparse": bool,
    "include_last_offset": bool,
}


class Case:
    def __init__(self, op: str, arguments: Mapping[str, Any]) -> None:
        """Reads no values yet. `arguments` are those that differ from their defaults."""
        self._options: dict[str, Any] = {"op": op}
        self._tensors: dict[str, dict[str, Any]] = {}
        self._unwritten: dict[str, torch.Tensor] = {}
        for name, value in arguments.items():
            if name in _OPTIONS:
                self._options[name] = _OPTIONS[name](value)
            else:
                self._add_tensor(name, value)
        if not torch.is_grad_enabled():
            self._options["autograd"] = "off"
        if torch.get_num_threads() > 1:
            self._options["threads"] = min(torch.get_num_threads(), _MOST_THREADS)
        self.differentiable = torch.is_grad_enabled() and any(
            each["requires_grad"] for each in self._tensors.values()
        )
        self._own_file: str | None = None

        tensors = self._tensors.items()
        forms = [(name, it["dtype"], len(it["shape"]), it["requires_grad"]) for name, it in tensors]
        sizes = [size.bit_length() for _, each in tensors for size in each["shape"]]
        # Three ways in which calls can be alike, from the loosest to the strictest.
        self.options = repr((self._options, forms))
        self.size_class = repr((self.options, sizes, self._tensors["weight"]["shape"]))
        self.shapes = repr((self._options, self._tensors))

    def _add_tensor(self, name: str, tensor: torch.Tensor) -> None:
        self._tensors[name] = describe(tensor)
        self._tensors[name]["requires_grad"] &= name in ("weight", "per_sample_weights")
        self._unwritten[name] = tensor

    def write(self, folder: Folder, table_files: dict[str, str], share: float) -> int:
        """Returns the bytes of its new tensors. `table_files` has those of this table, by layout.

        The call may change its table or crash, so this comes before it.
        """
        table = self._tensors["weight"]
        layout = repr((table["shape"], table["strides"]))
        if layout in table_files:
            del self._unwritten["weight"]
            table |= {"file": table_files[layout], "name": TENSOR_NAME}
        size = self._write(folder, share)
        table_files[layout] = table["file"]
        return size

    def add_gradient(self, gradient: torch.Tensor, folder: Folder) -> int:
        """The case with it takes the place of the one without, if that is this call's own file."""
        table = self._tensors["weight"]
        self._add_tensor("grad_output", gradient.detach())
        given = self._tensors["grad_output"]
        if (given["shape"], given["dtype"]) != (self._output_shape(), table["dtype"]):
            raise UnrecordableError("the output does not have the shape and dtype that it should")
        forward_only = self._own_file
        size = self._write(folder, share=1)
        if forward_only:
            (folder.path / forward_only).unlink(missing_ok=True)
        return size

    def _output_shape(self) -> list[int]:
        shapes = {name: each["shape"] for name, each in self._tensors.items()}
        leading: list[int] = shapes["input"]
        if "offsets" in shapes:
            leading = [shapes["offsets"][0] - self._options.get("include_last_offset", False)]
        elif self._options["op"] == "embedding_bag":
            leading = leading[:1]
        return [*leading, *shapes["weight"][1:]]

    def _write(self, folder: Folder, share: float) -> int:
        tensors, self._unwritten = self._unwritten, {}
        size = sum(map(byte_size, tensors.values()))
        folder.require_room(size, share=share)
        files = {}
        for name, tensor in tensors.items():
            file = TensorFile(tensor)
            files[file.name] = file
            self._tensors[name] |= {"file": file.name, "name": TENSOR_NAME}

        fields = (self._options | self._tensors).items()
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in fields)
        text = f"{{\n{lines}\n}}\n".encode()
        shape = "x".join(map(str, self._tensors["weight"]["shape"]))
        # Its whole content names it, so it never takes the place of another case.
        name = f"{self._options['op']}-{shape}-{hashlib.sha256(text).hexdigest()[:12]}.json"
        parts = {each: file.parts for each, file in files.items()}
        written = folder.write({**parts, name: [memoryview(text)]}, share)
        self._own_file = name if name in written else None
        return size
