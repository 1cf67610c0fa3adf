"""Both operators, exported by torch.export, lowered by torch-mlir and run by IREE on the CPU."""

from __future__ import annotations

import torch
from iree import runtime
from iree.turbine import aot
from torch import Tensor

from bagcheck_runner.entries._graph import Function, functions_of


def _compile(program: torch.export.ExportedProgram) -> Function:
    exported = aot.export(program)
    # By default, a float64 model is computed in float32.
    exported.session.set_flags(
        "--iree-input-demote-f64-to-f32=false", "--iree-llvmcpu-target-cpu=host"
    )
    binary = exported.compile(save_to=None)
    config = runtime.Config("local-sync")
    code = runtime.VmModule.copy_buffer(config.vm_instance, binary.map_memory())
    main = runtime.load_vm_module(code, config).main

    def run(*tensors: Tensor) -> Tensor:
        return torch.from_numpy(
            main(*(each.contiguous().numpy() for each in tensors)).to_host().copy()
        )

    return run


globals().update(functions_of(_compile))
