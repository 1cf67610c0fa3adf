"""Packed rows that are written or read wrongly."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from zoo.imitations.imitation import specimen
from zoo.imitations.quantized import GroupWise, Quantized, Rows
from zoo.specimen import Kind


@specimen(Kind.WRONG_OUTPUT, quick=True)
class FirstCodeInHighestBits(Quantized):
    def codes(self, data: Tensor, bits: int) -> Tensor:
        return super().codes(data, bits).unflatten(1, (data.shape[1], 8 // bits)).flip(2).flatten(1)


@specimen(Kind.WRONG_OUTPUT)
class ByteCodesAreSigned(Quantized):
    def codes(self, data: Tensor, bits: int) -> Tensor:
        return data.to(torch.int8) if bits == 8 else super().codes(data, bits)


@specimen(Kind.WRONG_OUTPUT)
class CodesAfterLastWholeVectorAreZero(Quantized):
    def codes(self, data: Tensor, bits: int) -> Tensor:
        codes = super().codes(data, bits)
        if codes.shape[1] > 64:
            codes[:, codes.shape[1] // 64 * 64 :] = 0
        return codes


@specimen(Kind.WRONG_OUTPUT)
class SubnormalScaleIsFlushed(Quantized):
    def decoded(self, packed: Tensor, bits: int) -> Rows:
        rows = super().decoded(packed, bits)
        if bits < 8:
            rows.scales[rows.scales.abs() < torch.finfo(torch.float16).tiny] = 0
        return rows


@specimen(Kind.WRONG_OUTPUT)
class DecodesInHalfPrecision(Quantized):
    def decoded(self, packed: Tensor, bits: int) -> Rows:
        codes, scales, biases = super().decoded(packed, bits)
        return Rows((codes * scales).half().double(), torch.ones_like(scales), biases)


@specimen(Kind.WRONG_OUTPUT)
class BiasIsNotWeighted(Quantized):
    def pooled(self, input: Tensor, rows: Rows, **options: Any) -> Tensor:
        scaled = super().pooled(input, rows._replace(biases=0 * rows.biases), **options)
        if options["per_sample_weights"] is None:
            return super().pooled(input, rows, **options)
        options["per_sample_weights"] = None
        return scaled + super().pooled(input, rows._replace(codes=0 * rows.codes), **options)


@specimen(Kind.WRONG_OUTPUT)
class PrunedRowReadsRowZero(Quantized):
    def stored_rows(self, input: Tensor, mapping: Tensor, count: int) -> Tensor:
        return super().stored_rows(input, mapping, count) % count


@specimen(Kind.MISSING_ERROR, strict=True)
class MappingIsNotChecked(Quantized):
    def stored_rows(self, input: Tensor, mapping: Tensor, count: int) -> Tensor:
        return super().stored_rows(input, mapping.clamp(-1, count - 1), count)


@specimen(Kind.WRONG_OUTPUT)
class PrepackTruncates(Quantized):
    def nearest(self, steps: Tensor) -> Tensor:
        return steps.floor()


@specimen(Kind.WRONG_OUTPUT)
class PrepackReadsTransposedTableAsContiguous(Quantized):
    def encoded(self, table: Tensor, bits: int) -> Rows:
        if table.stride(0) < table.stride(1):
            table = table.t().reshape(table.shape)
        return super().encoded(table, bits)


@specimen(Kind.WRONG_OUTPUT)
class GroupComesFromTheFlatPosition(GroupWise):
    """microsoft/onnxruntime#32663."""

    def by_element(self, of_groups: Tensor, size: int, columns: int) -> Tensor:
        positions = torch.arange(len(of_groups) * columns).view(-1, columns)
        return of_groups.flatten()[positions // size]


@specimen(Kind.WRONG_OUTPUT)
class ZeroPointIsSubtractedInEightBits(GroupWise):
    def dequantized(self, codes: Tensor, zero_points: Tensor, scales: Tensor, bits: int) -> Tensor:
        return (codes - zero_points).double() * scales


@specimen(Kind.WRONG_OUTPUT)
class TwoBitCodesAreNotSignExtended(GroupWise):
    def dequantized(self, codes: Tensor, zero_points: Tensor, scales: Tensor, bits: int) -> Tensor:
        return super().dequantized(codes & 3 if bits == 2 else codes, zero_points, scales, bits)
