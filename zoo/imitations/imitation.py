"""How an imitation becomes a specimen."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import ClassVar, TypeVar

from torch import Tensor

from zoo.call import Call
from zoo.specimen import Kind, Specimen, register


class Imitation:
    # The functions that it has for an entry, each named as its operator.
    operators: ClassVar[tuple[str, ...]]


_Class = TypeVar("_Class", bound=type[Imitation])


def specimen(*kinds: Kind, quick: bool = False, strict: bool = False) -> Callable[[_Class], _Class]:
    """Registers a class under its name with dashes: as a fault, or without kinds as lawful."""

    def decorate(imitation: _Class) -> _Class:
        name = re.sub(r"(?<=.)([A-Z])", r"-\1", imitation.__name__).lower()
        functions = {each: getattr(imitation(), each) for each in imitation.operators}
        register(
            Specimen(
                name,
                imitation.__module__,
                Call.run,
                frozenset(kinds),
                quick=quick,
                strict=strict,
                functions=functions,
            )
        )
        return imitation

    return decorate


def require(condition: bool | Tensor, message: str) -> None:
    if not condition:
        raise ValueError(message)
