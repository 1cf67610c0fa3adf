"""Both operators on torchax's `jax` device, with gradients from JAX, as torchax trains models.

An entry moves the tensors, because to the runner a torchax tensor looks like a meta tensor.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import jax
import torch
import torchax
from torch import Tensor
from torch.nn import functional
from torchax.interop import jax_view, torch_view

_Function = Callable[..., Tensor]

# Otherwise JAX narrows float64 and int64 to 32 bits.
torchax.enable_accuracy_mode()


def _moved(value: Any, device: str) -> Any:
    with torchax.default_env():
        return value.to(device) if isinstance(value, Tensor) else value


class _OnJax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: _Function, names: list[str], *values: Any) -> Tensor:
        on_host = dict(zip(names, values))
        on_device = {name: _moved(value, "jax") for name, value in on_host.items()}
        ctx.names = names

        def call(trained: dict[str, Any]) -> tuple[Any, Any]:
            arguments = {**on_device, **torch_view(trained)}
            before = jax_view(arguments["weight"])
            with torchax.default_env():
                output = function(**arguments)
            # JAX's arrays are immutable, so a write to a tensor gives it a new one.
            after = jax_view(arguments["weight"])
            return jax_view(output), None if after is before else after

        trained = {
            name: jax_view(on_device[name])
            for name, needs_grad in zip(names, ctx.needs_input_grad[2:])
            if needs_grad
        }
        if trained:
            output, ctx.pull_back, written = jax.vjp(call, trained, has_aux=True)
        else:
            output, written = call({})
        if written is not None:
            on_host["weight"].copy_(_moved(torch_view(written), "cpu"))
        return _moved(torch_view(output), "cpu").clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (gradients,) = torch_view(ctx.pull_back(jax_view(_moved(upstream, "jax"))))
        # What torchax copies to the host shares JAX's read-only memory, and autograd adds in place.
        on_host = {name: _moved(value, "cpu").clone() for name, value in gradients.items()}
        return (None, None, *map(on_host.get, ctx.names))


def _on_jax(function: _Function) -> _Function:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> Tensor:
        arguments = signature.bind(*args, **kwargs).arguments
        return _OnJax.apply(function, list(arguments), *arguments.values())

    return call


embedding_bag = _on_jax(functional.embedding_bag)
embedding = _on_jax(functional.embedding)
