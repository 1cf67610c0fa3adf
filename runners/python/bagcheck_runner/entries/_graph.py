"""What the backends that run an exported graph have in common."""

from __future__ import annotations

import functools
import inspect
from typing import Callable, NamedTuple

import torch
from torch import Tensor

Function = Callable[..., Tensor]
# Takes a module and example inputs, and gives what runs the module's graph on such inputs.
Compiler = Callable[[torch.nn.Module, tuple[Tensor, ...]], Function]
_Options = tuple[tuple[str, object], ...]
# A compiled graph may own a pool of threads.
_GRAPHS_KEPT = 32


class _Input(NamedTuple):
    name: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype


class _Call(torch.nn.Module):
    def __init__(self, function: Function, names: list[str], options: _Options) -> None:
        super().__init__()
        self.function, self.names, self.options = function, names, dict(options)

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.function(**dict(zip(self.names, tensors)), **self.options)


def as_graph(function: Function, compiler: Compiler) -> Function:
    """The function for inference. Its tensors are a graph's inputs, and its options constants."""
    signature = inspect.signature(function)

    @functools.lru_cache(_GRAPHS_KEPT)
    def compiled(inputs: tuple[_Input, ...], options: _Options) -> Function:
        # The compiler never sees the call's values, so it can neither fold nor check them.
        examples = tuple(
            torch.empty_strided(each.shape, each.strides, dtype=each.dtype) for each in inputs
        )
        return compiler(_Call(function, [each.name for each in inputs], options).eval(), examples)

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> Tensor:
        arguments = signature.bind(*args, **kwargs).arguments
        tensors = {name: value for name, value in arguments.items() if isinstance(value, Tensor)}
        options = tuple(item for item in arguments.items() if item[0] not in tensors)
        inputs = tuple(
            _Input(name, tuple(tensor.shape), tensor.stride(), tensor.dtype)
            for name, tensor in tensors.items()
        )
        return compiled(inputs, options)(*(tensor.detach() for tensor in tensors.values()))

    return call
