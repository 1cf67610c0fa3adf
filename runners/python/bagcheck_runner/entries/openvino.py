"""Both operators, exported by torch.export, converted by OpenVINO and run by its CPU plugin."""

from __future__ import annotations

import openvino
import torch
from torch import Tensor
from torch.nn import functional

from bagcheck_runner.entries._graph import Function, as_graph

_CORE = openvino.Core()
# By default, a processor with bfloat16 instructions computes a float32 model in bfloat16.
_SETTINGS = {"EXECUTION_MODE_HINT": "ACCURACY"}


def _compile(module: torch.nn.Module, examples: tuple[Tensor, ...]) -> Function:
    # Without shapes the model is dynamic, and then per_sample_weights never reach a kernel.
    shapes = [openvino.PartialShape(list(example.shape)) for example in examples]
    model = openvino.convert_model(torch.export.export(module, examples), input=shapes)
    compiled = _CORE.compile_model(model, "CPU", _SETTINGS)

    def run(*tensors: Tensor) -> Tensor:
        output = torch.from_numpy(compiled([_to_input(tensor) for tensor in tensors])[0])
        is_bfloat16 = compiled.output(0).element_type == openvino.Type.bf16
        return output.view(torch.bfloat16) if is_bfloat16 else output

    return run


def _to_input(tensor: Tensor) -> object:
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy()
    # NumPy has no bfloat16, so OpenVINO takes and gives its bits as float16.
    bits = tensor.contiguous().view(torch.float16).numpy()
    return openvino.Tensor(bits, list(tensor.shape), openvino.Type.bf16)


embedding_bag = as_graph(functional.embedding_bag, _compile)
embedding = as_graph(functional.embedding, _compile)
