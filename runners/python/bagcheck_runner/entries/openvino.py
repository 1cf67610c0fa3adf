"""Both operators, exported by torch.export, converted by OpenVINO and run by its CPU plugin."""

from __future__ import annotations

import openvino
import torch
from torch import Tensor

from bagcheck_runner.entries._graph import Function, functions_of

_CORE = openvino.Core()
# By default, a processor with bfloat16 instructions computes a float32 model in bfloat16.
_SETTINGS = {"EXECUTION_MODE_HINT": "ACCURACY"}


def _compile(program: torch.export.ExportedProgram) -> Function:
    names = program.graph_signature.user_inputs
    examples = [node.meta["val"] for node in program.graph.nodes if node.name in names]
    # Without shapes even a static model is dynamic.
    shapes = [[size if isinstance(size, int) else -1 for size in each.shape] for each in examples]
    model = openvino.convert_model(program, input=list(map(openvino.PartialShape, shapes)))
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


globals().update(functions_of(_compile))
