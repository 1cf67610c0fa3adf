"""The choices that the definition leaves to an implementation."""

from dataclasses import dataclass
from enum import Enum, auto

import torch

from zoo.lawful.summation import Summation
from zoo.segments import segment_sum


class Accumulator(Enum):
    OWN = auto()
    AT_LEAST_FLOAT32 = auto()
    FLOAT64 = auto()

    def dtype_for(self, dtype: torch.dtype) -> torch.dtype:
        if self is Accumulator.OWN:
            return dtype
        floor = torch.float64 if self is Accumulator.FLOAT64 else torch.float32
        return torch.promote_types(dtype, floor)


class Division(Enum):
    OF_SUM = auto()
    BY_RECIPROCAL = auto()
    OF_EACH_TERM = auto()


class NormEpsilon(Enum):
    """What max_norm adds to a norm before it divides."""

    OF_CPU = auto()
    NONE = auto()
    OF_ACCUMULATOR = auto()

    def value_for(self, dtype: torch.dtype) -> float:
        if self is NormEpsilon.OF_ACCUMULATOR:
            return float(torch.finfo(torch.promote_types(dtype, torch.float32)).eps)
        return 1e-7 if self is NormEpsilon.OF_CPU else 0


class Ties(Enum):
    FIRST = auto()
    LAST = auto()
    SPLIT = auto()


class Strides(Enum):
    CONTIGUOUS = auto()
    REVERSED = auto()
    GAPPED = auto()


@dataclass(frozen=True)
class Choices:
    summation: Summation = segment_sum
    accumulator: Accumulator = Accumulator.AT_LEAST_FLOAT32
    division: Division = Division.OF_SUM
    norm_epsilon: NormEpsilon = NormEpsilon.OF_CPU
    ties: Ties = Ties.FIRST
    strides: Strides = Strides.CONTIGUOUS
    coalesces: bool = False
    scales_sparse_by_frequency: bool = False
    # Backward then works even if the caller has changed them in place.
    copies_indices: bool = False
