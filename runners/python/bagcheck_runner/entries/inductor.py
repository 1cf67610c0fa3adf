"""Both operators under torch.compile with inductor. A call is compiled, or it raises.

Importing this module changes the compiler's settings for the whole process: the backward is
compiled only when it first runs, after the call has returned.
"""

from __future__ import annotations

from typing import Callable

import torch
import torch._dynamo
import torch._functorch.config
import torch._inductor.config
from torch import Tensor
from torch.nn import functional

torch._dynamo.config.suppress_errors = False
# A pool of workers would outlive a runner that crashes or is killed.
torch._inductor.config.compile_threads = 1
# A backward that reuses the buffers saved for it cannot run twice. Torch 2.4 never does.
if hasattr(torch._functorch.config, "donated_buffer"):
    torch._functorch.config.donated_buffer = False


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    return _run_compiled(
        functional.embedding_bag,
        input=input,
        weight=weight,
        offsets=offsets,
        max_norm=max_norm,
        norm_type=norm_type,
        scale_grad_by_freq=scale_grad_by_freq,
        mode=mode,
        sparse=sparse,
        per_sample_weights=per_sample_weights,
        include_last_offset=include_last_offset,
        padding_idx=padding_idx,
    )


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    return _run_compiled(
        functional.embedding,
        input=input,
        weight=weight,
        padding_idx=padding_idx,
        max_norm=max_norm,
        norm_type=norm_type,
        scale_grad_by_freq=scale_grad_by_freq,
        sparse=sparse,
    )


def _run_compiled(function: Callable[..., Tensor], **arguments: object) -> Tensor:
    # Starting afresh keeps the recompile limit out of reach, and each case apart from the last.
    torch._dynamo.reset()
    compiled = torch.compile(_traced, backend="inductor", fullgraph=True, dynamic=False)
    return compiled(function, arguments)


def _traced(function: Callable[..., Tensor], arguments: dict[str, object]) -> Tensor:
    if not torch.compiler.is_compiling():
        raise RuntimeError("torch.compile is switched off, so this call would run eagerly")
    return function(**arguments)
