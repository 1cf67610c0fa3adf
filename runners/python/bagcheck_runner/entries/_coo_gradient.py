"""A sparse gradient for devices that have no sparse tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


class CooGradient(Tensor):
    """The gradient of an [N, D] table: `values[k]` adds to row `indices[0, k]`, and rows repeat.

    To autograd it is a dense tensor of the table's shape. It has no storage, only the two ordinary
    tensors, and supports what it takes to store and accumulate a gradient. The two tensors are
    replaced and never written to, so copies may share them.
    """

    _coo_indices: Tensor
    _coo_values: Tensor

    def __new__(cls, indices: Tensor, values: Tensor, rows: int) -> CooGradient:
        self: CooGradient = Tensor._make_wrapper_subclass(
            cls, (rows, values.size(1)), dtype=values.dtype, device=values.device
        )
        self._coo_indices = indices
        self._coo_values = values
        return self

    def _indices(self) -> Tensor:
        """int64, of shape [1, nnz]."""
        return self._coo_indices

    def _values(self) -> Tensor:
        """Of shape [nnz, D]."""
        return self._coo_values

    def __repr__(self, *, tensor_contents: object = None) -> str:
        return f"CooGradient({self._indices()}, {self._values()}, rows={self.size(0)})"

    @classmethod
    def __torch_dispatch__(
        cls,
        func: Any,
        types: tuple[type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Tensor:
        # Torch calls this with functionalization off, but XLA and lazy tensors need it.
        with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.Functionalize, False):
            return _dispatch(func, args, kwargs or {})


def _dispatch(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
    self = args[0]
    rows = self.size(0)
    if func in (aten.detach.default, aten.alias.default, aten.clone.default):
        return CooGradient(*_entries(self), rows)
    if func is aten._to_copy.default:
        indices, values = _entries(self)
        values = func(values, **kwargs)
        return CooGradient(indices.to(values.device), values, rows)
    if func is aten.add.Tensor:
        return CooGradient(*_entries_of_sum(*args, **kwargs), rows)
    if func is aten.add_.Tensor:
        return _assign(self, *_entries_of_sum(*args, **kwargs))
    # With these two, autograd copies a gradient into the strides of a transposed table.
    if func is aten.new_empty_strided.default and tuple(args[1]) == self.shape:
        return CooGradient(*_entries(self), rows)
    if func is aten.copy_.default:
        return _assign(self, *_entries(args[1]))
    raise NotImplementedError(f"CooGradient does not support {func}")


def _entries(gradient: Tensor) -> tuple[Tensor, Tensor]:
    if isinstance(gradient, CooGradient):
        return gradient._indices(), gradient._values()
    # A table that is also used densely gets a dense gradient too: an entry for every row.
    return torch.arange(gradient.size(0), device=gradient.device).unsqueeze(0), gradient.clone()


def _entries_of_sum(left: Tensor, right: Tensor, alpha: float = 1) -> tuple[Tensor, Tensor]:
    left_indices, left_values = _entries(left)
    right_indices, right_values = _entries(right)
    indices = torch.cat([left_indices, right_indices], dim=1)
    return indices, torch.cat([left_values, right_values * alpha])


def _assign(target: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    if isinstance(target, CooGradient):
        target._coo_indices, target._coo_values = indices, values
        return target
    return target.zero_().index_add_(0, indices[0], values)
