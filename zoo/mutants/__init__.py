"""Scores bagcheck and PyTorch's OpInfo samples on mutants of kernels that others wrote."""

# For each backend, the module that is mutated.
KERNELS = {
    "flaggems": "flag_gems.ops.embedding",
    "liger": "liger_kernel.ops.experimental.embedding",
}
