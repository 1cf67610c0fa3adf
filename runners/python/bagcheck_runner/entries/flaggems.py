"""FlagGems' Triton kernels for `embedding`, on the CPU under Triton's interpreter.

FlagGems does not import without a GPU, so only the module with these kernels is loaded. That module
runs unchanged. Its device guard and its cache of compiled kernels are replaced by ones that do
nothing. Importing this module replaces PyTorch's CPU kernels for the whole process.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.metadata
import sys
from types import ModuleType, SimpleNamespace

import torch
from torch.nn import functional

_DISTRIBUTION = importlib.metadata.distribution("flag_gems")


def _replace(name: str, **members: object) -> None:
    """The modules of a package that is replaced can still be imported."""
    module = sys.modules[name] = ModuleType(name)
    module.__path__ = [str(_DISTRIBUTION.locate_file(name.replace(".", "/")))]
    vars(module).update(members)


_replace("flag_gems", __version__=_DISTRIBUTION.version)
_replace("flag_gems.ops")
_replace("flag_gems.utils", libentry=lambda: lambda kernel: kernel)
_replace("flag_gems.utils.triton_lang_helper", use_tl_extra=lambda function: function)
_replace("flag_gems.runtime", torch_device_fn=SimpleNamespace(device=contextlib.nullcontext))
_kernels = importlib.import_module("flag_gems.ops.embedding")

# As flag_gems.enable() registers them for a GPU.
_LIBRARY = torch.library.Library("aten", "IMPL")
_LIBRARY.impl("embedding", _kernels.embedding, "CPU")
_LIBRARY.impl("embedding_backward", _kernels.embedding_backward, "CPU")

# FlagGems has no kernel for embedding_bag.
embedding = functional.embedding
