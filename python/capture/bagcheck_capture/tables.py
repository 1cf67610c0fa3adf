"""Tells a program's tables apart, and chooses a few varied batches for each."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

import torch

from bagcheck_capture.case import Case
from bagcheck_capture.folder import Folder
from bagcheck_capture.tensors import byte_size

_MOST_BATCHES = 16
# Batches of these calls are taken though they are like earlier ones, if their shapes are new.
_SAMPLED_CALLS = (2, 8, 32, 128, 512, 2048)
# A table's batches get as many bytes as it has, and at least these.
_LEAST_BATCH_BYTES = 1 << 20
# Further batches fill only this share of the room. The rest is kept for tables not yet seen.
_SHARE_FOR_BATCHES = 0.5
# A program may call forward alone at first, as a warm-up. So many further calls are recorded in
# the hope of one with an upstream gradient.
_TRIES_FOR_A_GRADIENT = 2


def _place_of(weight: torch.Tensor) -> tuple[Any, int]:
    """A weak reference to the tensor itself would make `swap_tensors` raise."""
    storage = torch.multiprocessing.reductions.StorageWeakRef(weight.untyped_storage())
    return storage, int(weight.storage_offset())


class Table:
    """Its values are stored once, as they were in its first call."""

    def __init__(self, weight: torch.Tensor, samples: int) -> None:
        self.place = _place_of(weight)
        self._samples = samples
        self._files: dict[str, str] = {}
        self._bytes_left = byte_size(weight) + max(byte_size(weight), _LEAST_BATCH_BYTES)
        self._calls = 0
        self._recorded: Counter[str] = Counter()
        self._classes: set[str] = set()
        self._with_gradient: set[str] = set()

    def wants(self, case: Case) -> bool:
        self._calls += 1
        if times := self._recorded[case.shapes]:
            lacks_gradient = case.differentiable and case.shapes not in self._with_gradient
            return times < self._samples + lacks_gradient * _TRIES_FOR_A_GRADIENT
        if len(self._recorded) >= _MOST_BATCHES:
            return False
        is_varied = case.size_class not in self._classes or self._calls in _SAMPLED_CALLS
        return case.options not in self._classes or (is_varied and self._bytes_left > 0)

    def record(self, case: Case, folder: Folder) -> None:
        share = _SHARE_FOR_BATCHES if self._files else 1
        # First, so that a call which does not fit is not tried again at each step.
        self._recorded[case.shapes] += 1
        self._classes |= {case.options, case.size_class}
        self._bytes_left -= case.write(folder, self._files, share)

    def add_gradient(self, case: Case, gradient: torch.Tensor, folder: Folder) -> None:
        self._with_gradient.add(case.shapes)
        self._bytes_left -= case.add_gradient(gradient, folder)


class Tables:
    def __init__(self, samples: int) -> None:
        self._samples = samples
        self._alike: dict[object, list[Table]] = defaultdict(list)

    def of(self, weight: torch.Tensor) -> Table:
        """A temporary tensor, such as a cast, hands its table on to the next like it."""
        rows, *columns = weight.shape or (0,)
        tables = self._alike[weight.dtype, rows.bit_length(), tuple(columns)]
        place = _place_of(weight)
        known = [table for table in tables if table.place == place]
        for table in known or (table for table in tables if table.place[0].expired()):
            table.place = place
            return table
        tables.append(Table(weight, self._samples))
        return tables[-1]
