"""Both operators, exported by torch.export and compiled ahead of time by inductor."""

from __future__ import annotations

import tempfile

import torch
import torch._inductor

from bagcheck_runner.entries._graph import Function, functions_of

# A pool of workers would outlive a runner that crashes or is killed.
torch._inductor.config.compile_threads = 1


def _compile(program: torch.export.ExportedProgram) -> Function:
    with tempfile.TemporaryDirectory() as folder:
        package = torch._inductor.aoti_compile_and_package(program, package_path=f"{folder}/a.pt2")
        compiled: Function = torch._inductor.aoti_load_package(package)
    return compiled


globals().update(functions_of(_compile))
