"""What a specimen is, and how one is registered."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from torch import Tensor

from zoo.call import Call, Op
from zoo.rules import Rule, broken_rule

Behaviour = Callable[[Call], Tensor]

# For bench/triggers.cpp, which asks where a fault applies, whether or not it shows.
_ANNOUNCES = "BAGCHECK_ZOO_ANNOUNCE" in os.environ


class Kind(Enum):
    WRONG_OUTPUT = "wrong-output"
    WRONG_GRADIENT = "wrong-gradient"
    WRONG_SHAPE = "wrong-shape"
    MUTATED_INPUT = "mutated-input"
    UNEXPECTED_ERROR = "unexpected-error"
    MISSING_ERROR = "missing-error"
    CRASH = "crash"
    HANG = "hang"
    FLAKY = "flaky"
    NONDETERMINISTIC = "nondeterministic"
    MEMORY_ERROR = "memory-error"
    ALIASED_RESULT = "aliased-result"
    BAD_REGISTRATION = "bad-registration"


class Axis(Enum):
    """Spelled as in the features of a finding."""

    ROWS = "rows"
    COLUMNS = "columns"
    BAGS = "bags"
    INDICES = "indices"
    BAG_LENGTH = "bag_length"
    ROW_USES = "row_uses"


_SIZE: dict[Axis, Callable[[Call], int]] = {
    Axis.ROWS: lambda c: c.rows,
    Axis.COLUMNS: lambda c: c.columns,
    Axis.BAGS: lambda c: c.bags,
    Axis.INDICES: lambda c: c.input.numel(),
    Axis.BAG_LENGTH: lambda c: int(c.lengths.max()) if c.bags else 0,
    Axis.ROW_USES: lambda c: int(c.uses.max()) if c.rows else 0,
}


@dataclass(frozen=True)
class Threshold:
    axis: Axis
    smallest_failing: int

    def reached_by(self, call: Call) -> bool:
        return _SIZE[self.axis](call) >= self.smallest_failing


@dataclass(frozen=True)
class Specimen:
    name: str
    # The module that defines it.
    module: str
    behaviour: Behaviour
    kinds: frozenset[Kind] = frozenset()
    threshold: Threshold | None = None
    # Part of the sample that CI runs: at least one of each family, found early on any seed.
    quick: bool = False
    # PyTorch's CPU has the same bug, so it counts as inherited unless the run is `--strict`.
    strict: bool = False
    # Whatever its kinds, it shows only where backward runs.
    in_backward: bool = False
    # The `--size` that reaches it.
    run_size: str = "all"
    # Further members of its profile.
    settings: Mapping[str, object] = field(default_factory=dict)
    # They replace the CPU's ATen kernels of these names, and get that kernel as a first argument.
    kernels: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    # Further functions of the entry, by name.
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    # The entry calls it when it is imported.
    start: Callable[[], None] = lambda: None

    @property
    def operators(self) -> list[str]:
        """Beyond the two lookups. A specimen that has any is run on those alone."""
        return [name for name in self.functions if not name.startswith("prepare_")]

    @property
    def family(self) -> str:
        return self.module.rpartition(".")[2]

    @property
    def in_forward(self) -> bool:
        return bool(self.kinds - {Kind.WRONG_GRADIENT}) and not self.in_backward

    @property
    def lawful(self) -> bool:
        return not self.kinds


REGISTERED: dict[str, Specimen] = {}


def register(specimen: Specimen) -> None:
    if specimen.name in REGISTERED:
        raise ValueError(f"two specimens are named {specimen.name}")
    REGISTERED[specimen.name] = specimen


def fault(
    *kinds: Kind,
    op: Op | None = None,
    when: Callable[[Call], bool] = lambda _: True,
    size: Threshold | None = None,
    overlooks: Rule | None = None,
    handles_max_norm: bool = False,
    quick: bool = False,
    in_backward: bool = False,
    run_size: str = "all",
) -> Callable[[Behaviour], Behaviour]:
    """Registers a function as a fault, under its own name with dashes.

    It gets the valid calls that meet `op`, `size` and `when`; with `overlooks`, the calls that
    break that rule instead. PyTorch gets the rest, so a fault is otherwise right and refuses what
    it should. max_norm has been applied already, unless the fault `handles_max_norm`.
    """
    if not kinds:
        raise ValueError("a fault needs a kind")

    def triggered(call: Call) -> bool:
        return (
            op in (None, call.op)
            and broken_rule(call) is overlooks
            and (size is None or size.reached_by(call))
            and when(call)
        )

    def decorate(misbehave: Behaviour) -> Behaviour:
        def behave(call: Call) -> Tensor:
            if not triggered(call):
                return call.run()
            if _ANNOUNCES:
                raise RuntimeError("the call meets the fault's condition")
            return misbehave(call if handles_max_norm or overlooks else call.renormed())

        name = misbehave.__name__.replace("_", "-")
        register(
            Specimen(
                name,
                misbehave.__module__,
                behave,
                frozenset(kinds),
                size,
                quick,
                in_backward=in_backward,
                run_size=run_size,
            )
        )
        return misbehave

    return decorate
