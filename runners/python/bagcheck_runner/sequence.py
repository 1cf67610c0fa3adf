"""The steps of a sequence. Nothing waits for the device between two of them."""

from __future__ import annotations

import contextlib
from enum import IntEnum
from typing import Any, NamedTuple

import torch

from bagcheck_runner.arguments import TensorArgument, decode_arguments
from bagcheck_runner.frames import Request
from bagcheck_runner.operators import Operator
from bagcheck_runner.results import Results, Role

# About a millisecond, so that a kernel on another stream overtakes the change that follows.
_CUDA_DELAY_CYCLES = 2_000_000


class Action(IntEnum):
    CALL = 0
    BACKWARD = 1
    TIE = 2
    ZERO_GRAD = 3
    WRITE = 4
    WRITE_DATA = 5
    REPLACE_DATA = 6
    PRODUCE = 7


# In the order of the protocol.
_MODES = (contextlib.nullcontext, torch.no_grad, torch.inference_mode)


class Step(NamedTuple):
    action: Action
    mode: int
    scalars: dict[str, Any]
    tensors: list[TensorArgument]


def decode_steps(request: Request) -> list[Step]:
    words = request.words
    return [
        Step(Action(next(words)), next(words), *decode_arguments(request))
        for _ in range(next(words))
    ]


class Sequence:
    """The case's own tensors, and what the steps have made of them so far."""

    def __init__(
        self, operator: Operator, scalars: dict[str, Any], tensors: list[TensorArgument]
    ) -> None:
        self._operator = operator
        self._scalars = scalars
        self._sent = tensors
        self._tensors = {each.name: each.leaf for each in tensors}
        self._changed: set[str] = set()
        # Both by their names in the reply.
        self._outputs: dict[str, torch.Tensor] = {}
        self._leaves = dict(self._tensors)
        # With their upstream gradients, for the next backward.
        self._roots: list[tuple[torch.Tensor, torch.Tensor | None]] = []

    def take(self, step: Step, position: int) -> bool:
        """False after an output of a wrong type or shape, on which autograd would only raise."""
        given = {each.name: each.leaf for each in step.tensors}
        if step.action is Action.CALL:
            with _MODES[step.mode]():
                return self._call(step.scalars, given, f"steps[{position}].")
        if step.action is Action.BACKWARD:
            self._backward()
        elif step.action is Action.TIE:
            self._roots += [(self._tensors[name], gradient) for name, gradient in given.items()]
        elif step.action is Action.ZERO_GRAD:
            for tensor in self._tensors.values():
                tensor.grad = None
        else:
            for name, values in given.items():
                self._change(step.action, name, values)
        return True

    def add_results(self, results: Results) -> None:
        """Only now are they fetched, so that it shows if a later step has overwritten one."""
        for name, output in self._outputs.items():
            results.add(Role.OUTPUT, name, output)
        for name, leaf in self._leaves.items():
            if leaf.grad is not None:
                results.add(Role.GRADIENT, name, leaf.grad)
        for argument in self._sent:
            if argument.name in self._changed:
                results.add(Role.INPUT_AFTER, argument.name, self._tensors[argument.name])
            else:
                results.add_if_changed(argument)

    def _call(self, scalars: dict[str, Any], given: dict[str, torch.Tensor], prefix: str) -> bool:
        tensors = self._tensors | given
        (described,) = self._operator.outputs
        (output,) = self._operator.call(self._scalars | scalars | tensors)
        # A pool must not take the memory back when only the tensor object has gone.
        is_tensor = isinstance(output, torch.Tensor)
        self._outputs[prefix + described.name] = output.detach() if is_tensor else output
        self._leaves |= {prefix + name: tensor for name, tensor in given.items()}
        upstream = tensors.get(described.upstream)
        if torch.is_grad_enabled() and any(each.requires_grad for each in tensors.values()):
            self._roots.append((output, upstream))
        return is_tensor and (upstream is None or upstream.shape == output.shape)

    def _backward(self) -> None:
        roots, self._roots = self._roots, []
        torch.autograd.backward(
            [root for root, _ in roots],
            [torch.ones_like(root) if upstream is None else upstream for root, upstream in roots],
        )

    def _change(self, action: Action, name: str, values: torch.Tensor) -> None:
        tensor = self._tensors[name]
        self._changed.add(name)
        if tensor.is_cuda:
            torch.cuda._sleep(_CUDA_DELAY_CYCLES)
        if action is Action.WRITE:
            with torch.no_grad():
                tensor.copy_(values)
        elif action is Action.WRITE_DATA:
            tensor.data.copy_(values)
        elif action is Action.REPLACE_DATA:
            tensor.data = values
        else:
            self._tensors[name] = values * 1
