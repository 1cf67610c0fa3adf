"""A lookup under torch.compile with dynamic shapes, between neighbours to be fused with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch._dynamo

# Of the sum that follows a lookup. Inductor would unroll a shorter one.
_TERMS = 16


class _Model(torch.nn.Module):
    """A module, as the options of a model's lookup are constants of one."""

    def __init__(
        self, function: Any, options: dict[str, Any], computed_indices: str, consumer: str
    ) -> None:
        super().__init__()
        self.function, self.options = function, options
        self.computed_indices, self.consumer = computed_indices, consumer

    def forward(self, raw: Any, weight: Any, tensors: dict[str, Any], factors: Any) -> Any:
        self.was_compiled = torch.compiler.is_compiling()
        if self.computed_indices == "offset":
            raw = raw + 3
        elif self.computed_indices == "mask":
            raw = raw.masked_fill(raw == -100, 0)
        output = self.function(raw, weight, **tensors, **self.options)
        if self.consumer == "scale":
            return output * factors
        if self.consumer == "sum":
            return (output.unsqueeze(-1) * factors).sum(-1)
        if self.consumer == "none":
            return output
        size = factors.shape[0]
        matrices = output.reshape(-1 if output.numel() else 0, output.shape[-1] // size, size)
        if self.consumer == "matmul":
            matrices = torch.bmm(matrices, factors.expand(matrices.shape[0], -1, -1))
        return matrices, output.shape


def compiled_lookup(
    function: Callable[..., torch.Tensor],
    input: torch.Tensor,
    weight: torch.Tensor,
    compiler: str = "aot_eager",
    computed_indices: str = "none",
    consumer: str = "none",
    if_eager: Callable[[], None] = lambda: None,
    **arguments: Any,
) -> Any:
    """What each neighbour does is undone out here, where the compiler cannot see it."""
    if computed_indices != "none":
        input = input - 3 if computed_indices == "offset" else input.masked_fill(input == 0, -100)
    if consumer == "scale":
        factors = -torch.ones(1)
    elif consumer == "sum":
        factors = torch.eye(_TERMS)[-1]
    else:
        factors = torch.eye(1 if weight.dim() != 2 or weight.shape[1] % 2 else 2).flip(0)
    tensors = {name: each for name, each in arguments.items() if isinstance(each, torch.Tensor)}
    options = {name: each for name, each in arguments.items() if name not in tensors}
    # Starting afresh keeps the recompile limit out of reach, and each case apart from the last.
    torch._dynamo.reset()
    model = _Model(function, options, computed_indices, consumer)
    compiled = torch.compile(model, backend=compiler, dynamic=True)
    result = compiled(input, weight, tensors, factors.to(weight.dtype).to(weight.device))
    if not model.was_compiled:
        if_eager()
    if consumer in ("view", "matmul"):
        matrices, shape = result
        return (matrices.flip(-1) if consumer == "matmul" else matrices).reshape(shape)
    return -result if consumer == "scale" else result
