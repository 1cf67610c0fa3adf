"""Both operators, exported by torch.onnx.export and run by ONNX Runtime."""

from __future__ import annotations

import functools

import torch
from torch import Tensor
from torch.nn import functional
from torch.onnx._internal.exporter._registration import ONNXRegistry

from bagcheck_runner.entries._graph import Function, as_graph

# Every export builds the same table of translations again, which is half of its time.
ONNXRegistry.from_torchlib = staticmethod(functools.cache(ONNXRegistry.from_torchlib))


def _compile(module: torch.nn.Module, examples: tuple[Tensor, ...]) -> Function:
    program = torch.onnx.export(module, examples, dynamo=True, verbose=False)
    # Calling the program runs it in an InferenceSession.
    return lambda *tensors: program(*tensors)[0]


embedding_bag = as_graph(functional.embedding_bag, _compile)
embedding = as_graph(functional.embedding, _compile)
