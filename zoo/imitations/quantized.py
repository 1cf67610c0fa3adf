"""Quantized lookups that decode the whole table, and then make the plain lookup."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from zoo.imitations.imitation import Imitation, require


class Rows(NamedTuple):
    """In float64. The scales and the biases are one column each."""

    codes: Tensor
    scales: Tensor
    biases: Tensor


def scale_dtype(bits: int) -> torch.dtype:
    return torch.float32 if bits == 8 else torch.float16


class Quantized(Imitation):
    operators = ("quantized_embedding_bag", "quantized_embedding")

    def codes(self, data: Tensor, bits: int) -> Tensor:
        return (data.long()[..., None] >> torch.arange(0, 8, bits) & (1 << bits) - 1).flatten(1)

    def decoded(self, packed: Tensor, bits: int) -> Rows:
        trailer = 2 * scale_dtype(bits).itemsize
        require(packed.shape[1] >= trailer, "a row has no room for a scale and a bias")
        pairs = packed[:, -trailer:].flatten().clone().view(scale_dtype(bits)).view(-1, 2).double()
        return Rows(self.codes(packed[:, :-trailer], bits).double(), pairs[:, :1], pairs[:, 1:])

    def nearest(self, steps: Tensor) -> Tensor:
        return steps.round()

    def encoded(self, table: Tensor, bits: int) -> Rows:
        top, table = (1 << bits) - 1, table.double()
        biases = table.amin(1, keepdim=True).to(scale_dtype(bits)).double()
        scales = ((table.amax(1, keepdim=True) - biases) / top).to(scale_dtype(bits)).double()
        codes = self.nearest((table - biases) / scales).nan_to_num(0).clamp(0, top)
        return Rows(codes, scales, biases)

    def stored_rows(self, input: Tensor, mapping: Tensor, count: int) -> Tensor:
        """For each entry of the mapping. `count` stands for a pruned row."""
        used = functional.embedding(input, mapping[:, None])
        require(((used >= -1) & (used < count)).all(), "an index maps to no row")
        return torch.where((mapping >= 0) & (mapping < count), mapping, count)

    def pooled(self, input: Tensor, rows: Rows, **options: Any) -> Tensor:
        return functional.embedding_bag(input, rows.codes * rows.scales + rows.biases, **options)

    def rows(self, weight: Tensor, bits: int) -> Rows:
        require(weight.dim() == 2, "the table is not 2-D")
        return (self.encoded if weight.is_floating_point() else self.decoded)(weight, bits)

    def quantized_embedding_bag(
        self,
        input: Tensor,
        weight: Tensor,
        offsets: Tensor | None = None,
        mode: str = "sum",
        per_sample_weights: Tensor | None = None,
        include_last_offset: bool = False,
        bits: int = 8,
        compressed_indices_mapping: Tensor | None = None,
        **_: bool,
    ) -> Tensor:
        rows = self.rows(weight, bits)
        if compressed_indices_mapping is not None:
            stored = self.stored_rows(input, compressed_indices_mapping, len(weight))
            rows = Rows(*(functional.pad(part, (0, 0, 0, 1))[stored] for part in rows))
        return self.pooled(
            input,
            rows,
            offsets=offsets,
            mode=mode,
            per_sample_weights=None if per_sample_weights is None else per_sample_weights.double(),
            include_last_offset=include_last_offset and input.dim() == 1,
        ).float()

    def quantized_embedding(
        self, input: Tensor, weight: Tensor, bits: int = 8, **_: bool
    ) -> Tensor:
        codes, scales, biases = self.rows(weight, bits)
        return functional.embedding(input, codes * scales + biases).float()


class GroupWise(Quantized):
    """Also takes group-wise tables."""

    def by_element(self, of_groups: Tensor, size: int, columns: int) -> Tensor:
        return of_groups.repeat_interleave(size, 1)[:, :columns]

    def dequantized(self, codes: Tensor, zero_points: Tensor, scales: Tensor, bits: int) -> Tensor:
        return (codes.double() - zero_points) * scales

    def table(self, weight: Tensor, size: int, options: dict[str, Any]) -> Tensor:
        scales = options.pop("scales")
        zero_points = options.pop("zero_points", torch.zeros_like(scales, dtype=torch.int8))
        parts = (self.by_element(each, size, weight.shape[1]) for each in (zero_points, scales))
        return self.dequantized(weight, next(parts), next(parts), options.pop("bits", 8))

    def quantized_embedding_bag(  # type: ignore[override]
        self, input: Tensor, weight: Tensor, group_size: int | None = None, **options: Any
    ) -> Tensor:
        if group_size is None:
            return super().quantized_embedding_bag(input, weight, **options)
        dtype = options["scales"].dtype
        table = self.table(weight, group_size, options)
        if "per_sample_weights" in options:
            options["per_sample_weights"] = options["per_sample_weights"].double()
        options["include_last_offset"] = options.get("include_last_offset") and input.dim() == 1
        options = {"mode": "sum"} | {
            name: each for name, each in options.items() if each is not None
        }
        return functional.embedding_bag(input, table, **options).to(dtype)

    def quantized_embedding(  # type: ignore[override]
        self, input: Tensor, weight: Tensor, group_size: int | None = None, **options: Any
    ) -> Tensor:
        if group_size is None:
            return super().quantized_embedding(input, weight, **options)
        dtype = options["scales"].dtype
        return functional.embedding(input, self.table(weight, group_size, options)).to(dtype)
