"""One call of either operator, and the facts about it that specimens go by."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class Op(Enum):
    BAG = "embedding_bag"
    LOOKUP = "embedding"


@dataclass(frozen=True, eq=False)
class Call:
    """The arguments, under PyTorch's names. The derived facts assume that the call is valid."""

    op: Op
    input: Tensor
    weight: Tensor
    offsets: Tensor | None = None
    max_norm: float | None = None
    norm_type: float = 2.0
    scale_grad_by_freq: bool = False
    mode: str | None = None
    sparse: bool = False
    per_sample_weights: Tensor | None = None
    include_last_offset: bool = False
    padding_idx: int | None = None
    # Stands in for PyTorch, so that one fault can be laid over another.
    below: Callable[[Call], Tensor] | None = None

    def but(self, **changes: Any) -> Call:
        return replace(self, **changes)

    def run(self) -> Tensor:
        """What PyTorch itself does, or the specimen below."""
        if self.below is not None:
            return self.below(self.but(below=None))
        common: dict[str, Any] = {
            "max_norm": self.max_norm,
            "norm_type": self.norm_type,
            "scale_grad_by_freq": self.scale_grad_by_freq,
            "sparse": self.sparse,
            "padding_idx": self.padding_idx,
        }
        if self.op is Op.LOOKUP:
            return functional.embedding(self.input, self.weight, **common)
        return functional.embedding_bag(
            self.input,
            self.weight,
            self.offsets,
            mode=str(self.mode),
            per_sample_weights=self.per_sample_weights,
            include_last_offset=self.include_last_offset,
            **common,
        )

    def value(self) -> Tensor:
        with torch.no_grad():
            return self.run()

    def renormed(self) -> Call:
        """Applies max_norm to the caller's table, and gives the call that remains to be done."""
        if self.max_norm is None:
            return self
        torch.embedding_renorm_(self.weight.detach(), self.indices, self.max_norm, self.norm_type)
        return self.but(max_norm=None)

    def keeping(self, positions: Tensor) -> Call:
        """The same bags with only the positions that the mask selects."""
        lengths = torch.bincount(self.bag_of[positions], minlength=self.bags)
        scales = self.per_sample_weights
        return self.but(
            input=self.indices[positions],
            offsets=lengths.cumsum(0) - lengths,
            include_last_offset=False,
            per_sample_weights=None if scales is None else scales.reshape(-1)[positions],
        )

    @property
    def rows(self) -> int:
        return int(self.weight.size(0))

    @property
    def columns(self) -> int:
        return int(self.weight.size(1))

    @property
    def dtype(self) -> torch.dtype:
        return self.weight.dtype

    @property
    def bags(self) -> int:
        return len(self.lengths)

    @property
    def padded(self) -> bool:
        return self.padding_idx is not None

    @property
    def padding_row(self) -> int:
        assert self.padding_idx is not None
        return self.padding_idx % self.rows

    @property
    def weighted(self) -> bool:
        return self.per_sample_weights is not None

    @property
    def scales(self) -> Tensor:
        """per_sample_weights, where they are known to be present."""
        assert self.per_sample_weights is not None
        return self.per_sample_weights

    @property
    def boundaries(self) -> Tensor:
        """offsets, where they are known to be present."""
        assert self.offsets is not None
        return self.offsets

    @property
    def trains_dense(self) -> bool:
        return self.weight.requires_grad and not self.sparse

    @property
    def trains_sparse(self) -> bool:
        return self.weight.requires_grad and self.sparse

    @property
    def trains_scales(self) -> bool:
        return self.weighted and self.scales.requires_grad

    @property
    def is_eager(self) -> bool:
        """Neither jagged nor under a transform of torch.func."""
        return not self.input.is_nested and torch._C._functorch.peek_interpreter_stack() is None

    @property
    def only_reads_table(self) -> bool:
        """Eager, and with no derivative by the table in either mode."""
        in_forward_mode = torch.autograd.forward_ad._current_level >= 0
        return self.is_eager and not self.weight.requires_grad and not in_forward_mode

    @cached_property
    def indices(self) -> Tensor:
        return self.input.reshape(-1).long()

    @cached_property
    def lengths(self) -> Tensor:
        """Positions in each bag, padding included. A plain lookup has no bags."""
        if self.op is Op.LOOKUP:
            return torch.zeros(0, dtype=torch.int64)
        if self.offsets is None:
            return torch.full((self.input.size(0),), self.input.size(1))
        if self.include_last_offset:
            return self.offsets.long().diff()
        return self.offsets.long().diff(append=torch.tensor([self.input.numel()]))

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def places(self) -> Tensor:
        """Where each position lies within its bag."""
        return torch.arange(len(self.indices)) - self.starts[self.bag_of]

    @cached_property
    def bag_of(self) -> Tensor:
        # Not repeat_interleave, which wakes a thread pool for the smallest input.
        positions = torch.arange(self.input.numel())
        return torch.searchsorted(self.lengths.cumsum(0), positions, right=True)

    @cached_property
    def live(self) -> Tensor:
        """Which positions are not padding."""
        return self.indices != (self.padding_row if self.padded and self.rows else -1)

    @cached_property
    def live_lengths(self) -> Tensor:
        return torch.bincount(self.bag_of[self.live], minlength=self.bags)

    @cached_property
    def uses(self) -> Tensor:
        """How often each row is indexed."""
        return torch.bincount(self.indices, minlength=self.rows)
