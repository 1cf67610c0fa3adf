"""FlagGems' Triton kernels for `embedding` on a GPU, registered by FlagGems itself."""

import flag_gems
from torch.nn import functional

_OPERATORS = ["embedding", "embedding_backward"]

# The runner's copies and fills stay PyTorch's, so that a finding is one of these two kernels'.
flag_gems.only_enable(include=_OPERATORS)
# FlagGems only warns, and PyTorch's own kernels would then be tested under its name.
if _missing := set(_OPERATORS) - set(flag_gems.all_registered_keys()):
    raise ImportError(f"FlagGems did not register {', '.join(sorted(_missing))}")

embedding = functional.embedding
