"""Both operators under torch.compile with inductor. A call is compiled, or it raises.

Importing this module changes the compiler's settings for the whole process: the backward is
compiled only when it first runs, after the call has returned.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch
import torch._dynamo
import torch._functorch.config
import torch._inductor.config
from torch import Tensor
from torch.nn import functional

Function = Callable[..., Tensor]

torch._dynamo.config.suppress_errors = False
# Each size of 0 or 1, and each layout, is a graph of its own.
torch._dynamo.config.cache_size_limit = 256
# Parameters that need no gradient become constants of the graph.
torch._inductor.config.freezing = True
# A pool of workers would outlive a runner that crashes or is killed.
torch._inductor.config.compile_threads = 1
# A backward that reuses the buffers saved for it cannot run twice. Torch 2.4 never does.
if hasattr(torch._functorch.config, "donated_buffer"):
    torch._functorch.config.donated_buffer = False


def embedding_bag(input: Tensor, weight: Tensor, **options: Any) -> Tensor:
    return _with_static_shapes(functional.embedding_bag, input, weight, options)


def embedding(input: Tensor, weight: Tensor, **options: Any) -> Tensor:
    return _with_static_shapes(functional.embedding, input, weight, options)


def prepare_embedding_bag(weight: Tensor, **options: Any) -> Function:
    return _with_constant_table(functional.embedding_bag, weight, options)


def prepare_embedding(weight: Tensor, **options: Any) -> Function:
    return _with_constant_table(functional.embedding, weight, options)


class _Lookup(torch.nn.Module):
    def __init__(self, function: Function, table: Tensor | None, options: dict[str, Any]) -> None:
        super().__init__()
        self.function, self.options = function, options
        self.weight = None if table is None else torch.nn.Parameter(table, requires_grad=False)

    def forward(self, input: Tensor, **tensors: Tensor) -> Tensor:
        if not torch.compiler.is_compiling():
            raise RuntimeError("torch.compile is switched off, so this call would run eagerly")
        return self.function(input, **{"weight": self.weight} | tensors, **self.options)


def _compiled(module: _Lookup, dynamic: bool) -> Function:
    # Starting afresh keeps each case apart from the last.
    torch._dynamo.reset()
    compiled: Function = torch.compile(module, fullgraph=True, dynamic=dynamic)
    return compiled


def _with_constant_table(function: Function, weight: Tensor, options: dict[str, Any]) -> Function:
    return _compiled(_Lookup(function, weight, options).eval(), dynamic=True)


def _with_static_shapes(
    function: Function, input: Tensor, weight: Tensor, arguments: dict[str, Any]
) -> Tensor:
    # The transform `compile` has a compiler of its own.
    if torch.compiler.is_compiling():
        return function(input, weight, **arguments)
    tensors = {name: each for name, each in arguments.items() if isinstance(each, Tensor)}
    options = {name: each for name, each in arguments.items() if name not in tensors}
    tensors |= {"input": input, "weight": weight}
    forms = tuple(
        (name, each.shape, each.stride(), each.dtype, each.requires_grad)
        for name, each in tensors.items()
    )
    return _compiled_for(function, tuple(options.items()), forms)(**tensors)


@functools.lru_cache(1)
def _compiled_for(function: Function, options: tuple[Any, ...], forms: object) -> Function:
    """Cases that share their shapes share a compilation."""
    return _compiled(_Lookup(function, None, dict(options)), dynamic=False)
