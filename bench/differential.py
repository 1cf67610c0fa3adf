"""A differential test as one would write it by hand: draw a case, run both sides, compare.

The sizes and options are those of `bagcheck run --size small`, at about the same rates. It has no
oracle, views, invalid input or isolation, all of which would only slow it down.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Protocol, TypeVar

import torch

T = TypeVar("T")


class Chooser(Protocol):
    """Where a case's choices come from."""

    def integer(self, least: int, most: int) -> int: ...
    def integers(self, least: int, most: int, count: int) -> list[int]: ...
    def pick(self, options: Sequence[T]) -> T: ...


class RandomChooser:
    def __init__(self) -> None:
        self._random = random.Random(0)

    def integer(self, least: int, most: int) -> int:
        return self._random.randint(least, most)

    def integers(self, least: int, most: int, count: int) -> list[int]:
        return self._random.choices(range(least, most + 1), k=count)

    def pick(self, options: Sequence[T]) -> T:
        return self._random.choice(options)


def _size(choose: Chooser, usual: int, limit: int) -> int:
    return choose.integer(1, limit if choose.integer(0, 19) == 19 else usual)


def _bag_options(choose: Chooser, lengths: list[int]) -> dict[str, Any]:
    closed = choose.pick((False, False, True))
    bounds = [sum(lengths[:bag]) for bag in range(len(lengths) + closed)]
    return {
        "offsets": torch.tensor(bounds),
        "include_last_offset": closed,
        "mode": choose.pick(("sum", "mean", "max")),
    }


def check_one_case(choose: Chooser, backend: ModuleType) -> None:
    rows, columns = _size(choose, 8, 64), _size(choose, 8, 130)
    bagged = choose.pick((True, True, True, False))
    lengths = choose.integers(0, _size(choose, 6, 300), choose.integer(1, 5) if bagged else 1)
    dtype = choose.pick((torch.float32, torch.float32, torch.float64, torch.half, torch.bfloat16))
    indices = torch.tensor(
        choose.integers(0, rows - 1, sum(lengths)), dtype=choose.pick((torch.int64, torch.int32))
    )
    options = _bag_options(choose, lengths) if bagged else {}
    if options.get("mode") != "max":
        options[choose.pick(("sparse", "scale_grad_by_freq"))] = choose.pick((False, True))
    options["padding_idx"] = choose.pick((None, choose.integer(-rows, rows - 1)))
    options["max_norm"] = choose.pick((None, None, None, None, None, 2.0))

    # Values come from a seed: drawing each one would make Hypothesis look slower than it need be.
    generator = torch.Generator().manual_seed(choose.integer(0, 1 << 30))

    def values(*shape: int) -> torch.Tensor:
        return torch.randint(-8, 9, shape, generator=generator, dtype=dtype)

    leaves = {"weight": values(rows, columns)}
    if options.get("mode") == "sum" and choose.pick((False, True)):
        leaves["per_sample_weights"] = values(len(indices))
    trains = choose.pick((True, True, True, True, False))
    upstream = values(len(lengths) if bagged else len(indices), columns)

    def results(function: Callable[..., torch.Tensor]) -> list[torch.Tensor]:
        own = {name: leaf.clone().requires_grad_(trains) for name, leaf in leaves.items()}
        output = function(indices, **own, **options)
        if not trains:
            return [output]
        output.backward(upstream)
        return [output, *(leaf.grad.to_dense() for leaf in own.values())]

    name = "embedding_bag" if bagged else "embedding"
    expected = results(getattr(torch.nn.functional, name))
    for actual, due in zip(results(getattr(backend, name)), expected):
        if not torch.allclose(actual, due):
            raise AssertionError(f"{name} differs with {options}")
