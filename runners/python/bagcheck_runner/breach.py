"""What a call has done wrong that its results do not show."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class BreachKind(IntEnum):
    STRAY_ACCESS = 0
    WRITE_TO_INPUT = 1
    ALIAS = 2
    UNCHANGED_VERSION = 3
    REGISTRATION = 4
    FROZEN_VIEW = 5
    WAIT = 6


class Breach(NamedTuple):
    kind: BreachKind
    # The argument or the output that it concerns, or "".
    tensor: str
    text: str
