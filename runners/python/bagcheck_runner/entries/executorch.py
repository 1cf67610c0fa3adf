"""Both operators, exported to ExecuTorch and run by its portable kernels, without a delegate."""

from __future__ import annotations

import torch
from executorch.exir import to_edge
from executorch.runtime import Runtime
from torch import Tensor
from torch.nn import functional

from bagcheck_runner.entries._graph import Function, as_graph


def _compile(module: torch.nn.Module, examples: tuple[Tensor, ...]) -> Function:
    exported = to_edge(torch.export.export(module, examples)).to_executorch()
    program = Runtime.get().load_program(exported.buffer)
    # The program owns the bytes that its method reads, so it is the one to keep.
    return lambda *tensors: program.load_method("forward").execute(tensors)[0]


embedding_bag = as_graph(functional.embedding_bag, _compile)
embedding = as_graph(functional.embedding, _compile)
