"""An imitation of two CUDA devices, for any Python that has this folder on PYTHONPATH.

PyTorch's CPU kernels do the work. An index out of range raises nothing at first. The error appears
once its device is waited for, and from then on in every call, as a device-side assertion does.
The first offset is taken as 0, and a closing offset is ignored, as CUDA's bag does on purpose.

A graph records the operators of its capture, and runs them again. Waiting for the device is an
error meanwhile, and otherwise a warning if that is asked for.

MOCK_CUDA_FAULT=wait makes the backward of `embedding` wait if it has over 3,072 indices.
MOCK_CUDA_FAULT=bake makes it take its indices from the host, so that a graph keeps the first ones.
MOCK_CUDA_FAULT=max makes a bag in max mode fail in the same way.
MOCK_CUDA_FREE lists the free bytes of each device.
MOCK_CUDA_LOG names a file that gets the index of each device that is synchronized.
"""

import contextlib
import os
import warnings
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

FREE_BYTES = [int(each) for each in os.getenv("MOCK_CUDA_FREE", f"{1 << 36},{1 << 36}").split(",")]
pending = {}
errors = []
state = SimpleNamespace(capturing=False, sync_debug_mode="default")
plain_to = torch.Tensor.to


def index_of(device):
    return device if isinstance(device, int) else torch.device(device or "cuda").index or 0


def raise_errors(waited_for=None):
    if waited_for in pending:
        errors.append(pending[waited_for])
    if errors:
        raise RuntimeError(f"CUDA error: {errors[0]}")


def synchronize(device=None):
    if log := os.getenv("MOCK_CUDA_LOG"):
        with open(log, "a") as file:
            print(index_of(device), file=file)
    raise_errors(index_of(device))


def wait(*_):
    if state.capturing:
        raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
    if state.sync_debug_mode == "warn":
        warnings.warn("called a synchronizing CUDA operation", stacklevel=1)


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **keywords or {})
        if not operator.is_view:
            self.calls.append((operator, arguments, keywords or {}, result))
        return result

    def replay(self):
        with torch.no_grad(), torch._C.DisableTorchFunctionSubclass():
            for operator, arguments, keywords, kept in self.calls:
                try:
                    results = operator(*arguments, **keywords)
                except (IndexError, RuntimeError):
                    pending[0] = "device-side assert triggered"
                    return
                for old, new in zip(tree_leaves(kept), tree_leaves(results)):
                    if isinstance(old, torch.Tensor) and old is not new:
                        old.copy_(new)


@contextlib.contextmanager
def capture(graph):
    state.capturing = True
    try:
        with graph:
            yield
    finally:
        state.capturing = False


def on_device(tensor, index):
    tensor.__class__ = DeviceTensor
    tensor.ordinal = index
    return tensor


def launch(function, index, indices, table, *arguments, **keywords):
    if table.dim() == 2 and len(table) and not indices.is_floating_point():
        inside = indices.long().clamp(0, len(table) - 1)
        if not torch.equal(inside, indices.long()):
            pending[index] = "device-side assert triggered"
            indices = plain_to(inside, indices.dtype)
    offsets = keywords.get("offsets")
    if offsets is not None and offsets.dim() == 1 and len(offsets):
        keywords["offsets"] = offsets = offsets.clone()
        offsets[:1].zero_()
        if keywords.get("include_last_offset") and len(offsets) > 1:
            offsets[-1:].fill_(indices.numel())
    if keywords.get("mode", "none") == os.getenv("MOCK_CUDA_FAULT"):
        pending[index] = "an illegal memory access was encountered"
    fault = os.getenv("MOCK_CUDA_FAULT") if function is F.embedding else None
    if fault == "bake":
        indices = torch.tensor(indices.tolist(), dtype=indices.dtype).view(indices.shape)
    if keywords.get("max_norm") is not None:
        wait()
    output = function(indices, table, *arguments, **keywords)
    waits = keywords.get("sparse") or (fault == "wait" and indices.numel() > 3072)
    if waits and table.requires_grad and output.requires_grad:
        output.register_hook(wait)
    return output


class DeviceTensor(torch.Tensor):
    is_cpu = False

    @property
    def device(self):
        # PyTorch's own Python code, which runs with overrides off, must stay on the CPU.
        inside = not torch._C._is_torch_function_enabled()
        return torch.device("cpu") if inside else torch.device("cuda", self.ordinal)

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        given = [*arguments, *keywords.values()]
        index = next((each.ordinal for each in given if isinstance(each, cls)), 0)
        copies_back = function in (torch.Tensor.cpu, torch.Tensor.copy_, torch.Tensor.item)
        raise_errors(index if copies_back else None)
        with torch._C.DisableTorchFunctionSubclass():
            if function is torch.Tensor.cpu:
                return arguments[0].clone()
            if function in (F.embedding, F.embedding_bag):
                result = launch(function, index, *arguments, **keywords)
            else:
                result = function(*arguments, **keywords)
        for each in result if type(result) is tuple else [result]:
            if type(each) is torch.Tensor and not copies_back:
                on_device(each, index)
        return result


def to(tensor, *arguments, **keywords):
    target = arguments[0] if arguments else None
    if not isinstance(target, (str, torch.device)) or torch.device(target).type != "cuda":
        return plain_to(tensor, *arguments, **keywords)
    raise_errors()
    return on_device(tensor.clone(), index_of(target))


torch.Tensor.to = to
torch.cuda.synchronize = synchronize
torch.cuda.graph, torch.cuda.CUDAGraph = capture, Graph
torch.cuda.stream = torch.cuda.device = contextlib.nullcontext
torch.cuda.Stream = object
torch.cuda.set_sync_debug_mode = lambda mode: setattr(state, "sync_debug_mode", mode)
torch.cuda._sleep = lambda cycles: None
torch.cuda.mem_get_info = lambda device=None: (FREE_BYTES[index_of(device)], 1 << 36)
torch.cuda.is_available = lambda: True
torch.cuda.device_count = lambda: len(FREE_BYTES)
# What FlagGems asks when it is imported.
torch.cuda.current_device = lambda: 0
torch.cuda.get_device_capability = lambda device=None: (9, 0)
torch.cuda.memory_snapshot = list
torch.cuda.get_device_name = lambda device=None: "mock"
torch.cuda.get_device_properties = lambda device=None: SimpleNamespace(
    name="mock", major=9, minor=0, multi_processor_count=132, L2_cache_size=1 << 25
)
