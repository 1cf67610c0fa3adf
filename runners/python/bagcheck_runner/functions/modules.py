"""The lookups as modules of torch.nn."""

from __future__ import annotations

import contextlib
from typing import Any

import torch


def embedding_module(input: torch.Tensor, weight: torch.Tensor, **options: Any) -> Any:
    return _forward(torch.nn.Embedding, weight, {"input": input}, **options)


def embedding_bag_module(
    input: torch.Tensor,
    weight: torch.Tensor,
    offsets: torch.Tensor | None = None,
    per_sample_weights: torch.Tensor | None = None,
    **options: Any,
) -> Any:
    inputs = {"input": input, "offsets": offsets, "per_sample_weights": per_sample_weights}
    return _forward(torch.nn.EmbeddingBag, weight, inputs, **options)


def _forward(
    kind: Any, weight: torch.Tensor, inputs: dict[str, Any], function: Any = None, **options: Any
) -> Any:
    module = kind.from_pretrained(weight.detach(), **options)
    # Its parameter is a new leaf, and the gradient has to reach `weight`.
    del module.weight
    module.weight = weight
    given = {name for name, value in (inputs | options).items() if value is not None}
    with _LookupReplaced(function, given) if function else contextlib.nullcontext():
        return module(**inputs)


class _LookupReplaced(torch.overrides.TorchFunctionMode):
    """Sends a module's lookup to `function`, with the options that a direct call would have."""

    def __init__(self, function: Any, given: set[str]) -> None:
        self.function = function
        self.given = given

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func not in (torch.nn.functional.embedding, torch.nn.functional.embedding_bag):
            return func(*args, **kwargs or {})
        return self.function(*args, **{name: kwargs[name] for name in self.given & kwargs.keys()})
