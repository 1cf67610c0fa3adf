"""Both operators through torch.onnx.export on ONNX Runtime, and its GatherBlockQuantized."""

from __future__ import annotations

import functools

import onnx
import onnxruntime
import torch
from onnx import helper
from torch import Tensor
from torch.onnx._internal.exporter._registration import ONNXRegistry

from bagcheck_runner.entries._graph import Function, functions_of
from bagcheck_runner.entries._groups import packed

_TYPES = {
    torch.float32: onnx.TensorProto.FLOAT,
    torch.float16: onnx.TensorProto.FLOAT16,
    torch.int64: onnx.TensorProto.INT64,
    torch.int32: onnx.TensorProto.INT32,
    torch.uint8: onnx.TensorProto.UINT8,
}

# Every export builds the same table of translations again, which is half of its time.
ONNXRegistry.from_torchlib = staticmethod(functools.cache(ONNXRegistry.from_torchlib))


def _compile(exported: torch.export.ExportedProgram) -> Function:
    program = torch.onnx.export(exported, dynamo=True, verbose=False)
    # Calling the program runs it in an InferenceSession.
    return lambda *tensors: program(*tensors)[0]


globals().update(functions_of(_compile))


def _constant(name: str, tensor: Tensor) -> onnx.TensorProto:
    data = tensor.contiguous().view(torch.uint8).numpy().tobytes()
    return helper.make_tensor(name, _TYPES[tensor.dtype], tensor.shape, data, raw=True)


def quantized_embedding(
    input: Tensor,
    weight: Tensor,
    group_size: int,
    scales: Tensor,
    zero_points: Tensor | None = None,
    bits: int = 8,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    constants = {"data": packed(weight, bits), "scales": scales}
    if zero_points is not None:
        constants["zero_points"] = packed(zero_points, bits)
    # A single group may have any size that is large enough, and this one is a power of two.
    is_single = scales.shape[1] == 1
    node = helper.make_node(
        "GatherBlockQuantized",
        ["data", "input", *list(constants)[1:]],
        ["output"],
        domain="com.microsoft",
        bits=bits,
        block_size=max(16, 1 << (group_size - 1).bit_length()) if is_single else group_size,
    )
    graph = helper.make_graph(
        [node],
        "lookup",
        [helper.make_tensor_value_info("input", _TYPES[input.dtype], input.shape)],
        [helper.make_tensor_value_info("output", _TYPES[scales.dtype], None)],
        [_constant(*each) for each in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return torch.from_numpy(session.run(None, {"input": input.contiguous().numpy()})[0])
