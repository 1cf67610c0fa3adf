"""What the backends that run an exported graph have in common."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[..., Tensor]
# Takes an exported program, and gives what runs it.
Compiler = Callable[[torch.export.ExportedProgram], Function]
# Takes a dimension and its size in the first batch, and gives its torch.export.Dim.
Dynamic = Callable[[int, int], Any]
_Options = tuple[tuple[str, object], ...]
# A compiled graph may own a pool of threads.
_GRAPHS_KEPT = 32


class _Input(NamedTuple):
    name: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype


class _Call(torch.nn.Module):
    def __init__(
        self, function: Function, names: list[str], options: _Options, table: Tensor | None = None
    ) -> None:
        super().__init__()
        self.function, self.names, self.options = function, names, dict(options)
        self.weight = None if table is None else torch.nn.Parameter(table, requires_grad=False)

    def forward(self, *tensors: Tensor) -> Tensor:
        arguments = {"weight": self.weight} | dict(zip(self.names, tensors))
        return self.function(**arguments, **self.options)


def as_graph(function: Function, compiler: Compiler) -> Function:
    """The function for inference. Its tensors are a graph's inputs, and its options constants."""
    signature = inspect.signature(function)

    @functools.lru_cache(_GRAPHS_KEPT)
    def compiled(inputs: tuple[_Input, ...], options: _Options) -> Function:
        # The compiler never sees the call's values, so it can neither fold nor check them.
        examples = tuple(
            torch.empty_strided(each.shape, each.strides, dtype=each.dtype) for each in inputs
        )
        module = _Call(function, [each.name for each in inputs], options).eval()
        return compiler(torch.export.export(module, examples))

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


def as_prepared(
    function: Function, compiler: Compiler, dynamic: Dynamic
) -> Callable[..., Function]:
    """For a table that is a constant of the graph, and batches of any size."""

    def prepare(weight: Tensor, **options: Any) -> Function:
        # The first batch tells the ranks and dtypes. An error stands for all later ones too.
        compiled: Function | Exception | None = None

        def run(input: Tensor, **others: Tensor) -> Tensor:
            nonlocal compiled
            batch = {"input": input} | others
            if compiled is None:
                module = _Call(function, list(batch), tuple(options.items()), weight).eval()
                try:
                    compiled = compiler(_with_dynamic_sizes(module, batch, dynamic))
                except Exception as error:
                    compiled = error
            if isinstance(compiled, Exception):
                raise compiled
            return compiled(*batch.values())

        return run

    return prepare


def _with_dynamic_sizes(
    module: _Call, batch: dict[str, Tensor], dynamic: Dynamic
) -> torch.export.ExportedProgram:
    """The examples have other sizes, as export takes sizes of 0 and 1 for constants."""
    examples, shapes = [], []
    for name, tensor in batch.items():
        # The weights have the sizes of the input, unless the call is invalid.
        owner = "input" if name != "offsets" and tensor.shape == batch["input"].shape else name
        first = {"input": 5, "offsets": 3}.get(owner, 11)
        examples.append(tensor.new_zeros([first + 2 * dim for dim in range(tensor.dim())]))
        shapes.append([dynamic(dim, size) for dim, size in enumerate(tensor.shape)])
    return torch.export.export(module, tuple(examples), dynamic_shapes=(tuple(shapes),))


def functions_of(
    compiler: Compiler, dynamic: Dynamic = lambda *_: torch.export.Dim.DYNAMIC
) -> dict[str, Callable[..., Any]]:
    """All that an entry defines."""
    functions = (functional.embedding_bag, functional.embedding)
    return {each.__name__: as_graph(each, compiler) for each in functions} | {
        f"prepare_{each.__name__}": as_prepared(each, compiler, dynamic) for each in functions
    }
