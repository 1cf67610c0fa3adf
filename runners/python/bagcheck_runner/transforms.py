"""How a call is made and differentiated under each transform."""

from __future__ import annotations

from typing import Any

import torch
from torch.autograd import forward_ad

from bagcheck_runner.functions.captured import replayed_lookup
from bagcheck_runner.operators import Operator

Arguments = dict[str, Any]
Tensors = dict[str, torch.Tensor]
Outputs = tuple[Any, ...]

# `Tensor.backward` ends here too, but first imports sympy: a second more for each restart.
_run_backward = torch.autograd.Variable._execution_engine.run_backward


class Plain:
    """The call as it is, and an ordinary backward."""

    def __init__(
        self,
        operator: Operator,
        arguments: Arguments,
        upstreams: Tensors,
        passes: int,
        compiler: str,
    ) -> None:
        self.operator = operator
        self.function = operator.call
        self.arguments = arguments
        # The outputs' gradients and the arguments' tangents, as far as the case gives them.
        self.upstreams = upstreams
        self.passes = passes
        self.compiler = compiler
        self.leaves: Tensors = {
            name: value
            for name, value in arguments.items()
            if getattr(value, "requires_grad", False)
        }
        # Of the first output, in forward mode.
        self.tangent: torch.Tensor | None = None
        self.registration_error = ""
        # The call ran, but not under the transform.
        self.was_bypassed = False

    def forward(self) -> Outputs:
        return self.function(self.arguments)

    def backward(self, outputs: Outputs, upstreams: Outputs) -> Tensors:
        """The gradients by their arguments' names."""
        for left in range(self.passes, 0, -1):
            _run_backward(outputs, upstreams, left > 1, False, (), True, True)
        for _ in range(1, self.arguments.get("iterations", 1)):
            _run_backward(self.forward(), upstreams, False, False, (), True, True)
        return {name: grad for name, leaf in self.leaves.items() if (grad := leaf.grad) is not None}

    def second_backward(self) -> Tensors:
        """Runs once the first gradients are fetched, so that they are judged even if it raises."""
        return {}

    def _tangents(self) -> Tensors:
        return {
            name: self.upstreams.get(f"{name}_tangent", torch.ones_like(leaf))
            for name, leaf in self.leaves.items()
        }

    def _batched_names(self) -> list[str]:
        """Without vmap_over, the arguments that have a value for each index."""
        names = self.operator.batched[self.arguments.get("vmap_over", "input")]
        return [name for name in names if name in self.arguments]


class DoubleBackward(Plain):
    def backward(self, outputs: Outputs, upstreams: Outputs) -> Tensors:
        self._upstream = upstreams[0].detach().requires_grad_()
        leaves = list(self.leaves.values())
        self._first = torch.autograd.grad(outputs, leaves, self._upstream, create_graph=True)
        return dict(zip(self.leaves, self._first))

    def second_backward(self) -> Tensors:
        tangents = list(self._tangents().values())
        gradient = torch.autograd.grad(self._first, self._upstream, tangents)[0]
        return {self.operator.outputs[0].upstream: gradient}


class Jvp(Plain):
    def forward(self) -> Outputs:
        with forward_ad.dual_level():
            duals = {
                name: forward_ad.make_dual(self.leaves[name].detach(), tangent)
                for name, tangent in self._tangents().items()
            }
            output, self.tangent = forward_ad.unpack_dual(self.function(self.arguments | duals)[0])
        if self.tangent is None:
            raise RuntimeError("the output has no tangent")
        return (output,)


class Vmap(Plain):
    def forward(self) -> Outputs:
        dim = -1 if self.arguments.get("vmap_dim") == "last" else 0
        batched = {name: self.arguments[name] for name in self._batched_names()}
        if dim:
            batched = {name: tensor.movedim(0, dim) for name, tensor in batched.items()}
        mapped = torch.vmap(lambda sample: self.function(self.arguments | sample), dim)
        return tuple(mapped(batched))


class PerSampleGrad(Vmap):
    def forward(self) -> Outputs:
        if not self.passes:
            return super().forward()

        def loss(leaves: Tensors, sample: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
            output = self.function(self.arguments | sample | leaves)[0]
            return (output * sample.get(self.operator.outputs[0].upstream, 1)).sum(), output

        names = self._batched_names()
        leaves = {name: leaf.detach() for name, leaf in self.leaves.items()}
        dims = {name: 0 if name in names else None for name in leaves}
        batched = {name: self.arguments[name] for name in names} | self.upstreams
        per_sample = torch.vmap(torch.func.grad(loss, has_aux=True), (dims, 0))
        self._gradients: Tensors
        self._gradients, output = per_sample(leaves, batched)
        return (output,)

    def backward(self, outputs: Outputs, upstreams: Outputs) -> Tensors:
        return self._gradients


class Autocast(Plain):
    def forward(self) -> Outputs:
        with torch.autocast(self.arguments[self.operator.positional[0]].device.type):
            return super().forward()


class Jagged(Plain):
    def forward(self) -> Outputs:
        arguments = self.arguments
        nested = {
            name: torch.nested.nested_tensor_from_jagged(
                arguments[name], arguments["jagged_offsets"], arguments.get("jagged_lengths")
            )
            for name in self._batched_names()
        }
        output = self.function(arguments | nested)[0]
        if output.is_nested:
            output = output.values() if output.lengths() is None else torch.cat(output.unbind())
        return (output,)


class Opcheck(Plain):
    def forward(self) -> Outputs:
        # It imports the compiler, which only the runner for transforms has loaded.
        from bagcheck_runner.functions.registration import CustomCalls

        with CustomCalls() as custom:
            outputs = super().forward()
        self.registration_error = custom.registration_error()
        return outputs


class Compile(Plain):
    def forward(self) -> Outputs:
        from bagcheck_runner.functions.compiled import compiled_lookup

        self.operator.called = True
        output = compiled_lookup(
            self.operator.function,
            compiler=self.compiler,
            if_eager=self._note_eager,
            **self.arguments,
        )
        return (output,)

    def _note_eager(self) -> None:
        self.was_bypassed = True


class GraphCapture(Plain):
    def forward(self) -> Outputs:
        self.operator.called = True
        output, self._gradients = replayed_lookup(
            self.operator.function, **self.arguments, **self.upstreams
        )
        return (output,)

    def backward(self, outputs: Outputs, upstreams: Outputs) -> Tensors:
        return self._gradients


# In the order of the protocol.
TRANSFORMS = (
    Plain,
    DoubleBackward,
    Jvp,
    Vmap,
    PerSampleGrad,
    Autocast,
    Jagged,
    Opcheck,
    Compile,
    GraphCapture,
)
