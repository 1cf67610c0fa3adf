"""Runs PyTorch's OpInfo samples of `embedding`, as its own test of a backend would.

`save FILE` stores the samples with the CPU's results. `run FILE` prints the numbers of those that
the mutant passes.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import torch

Sample = tuple[torch.Tensor, torch.Tensor, dict[str, Any]]


def _results(function: Callable[..., torch.Tensor], sample: Sample) -> list[torch.Tensor]:
    weight = sample[0].detach().clone().requires_grad_()
    output = function(sample[1].clone(), weight, **sample[2])
    upstream = torch.rand(output.shape, generator=torch.Generator().manual_seed(0))
    output.backward(upstream.to(output.dtype))
    return [output.detach(), weight.grad.to_dense()]


def save(path: str) -> None:
    from torch.testing._internal.common_methods_invocations import op_db

    (info,) = [each for each in op_db if each.name == "nn.functional.embedding"]
    samples = [
        (each.input, each.args[0], each.kwargs)
        for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16)
        for plain in info.sample_inputs("cpu", dtype)
        for each in (plain, plain.noncontiguous())
        # Neither backend has sparse gradients.
        if not each.kwargs.get("sparse")
    ]
    torch.save([(each, _results(torch.nn.functional.embedding, each)) for each in samples], path)


def run(path: str) -> None:
    stored = torch.load(path)
    from zoo.mutants.entry import embedding

    for number, (sample, expected) in enumerate(stored):
        with contextlib.suppress(Exception):
            torch.testing.assert_close(_results(embedding, sample), expected)
            print(number, flush=True)


if __name__ == "__main__":
    {"save": save, "run": run}[sys.argv[1]](sys.argv[2])
