"""What torch imports on the first use of a transform, which each new worker would pay for again."""

import contextlib
import importlib

for _name in (
    "torch._dynamo",
    "torch._decomp.decompositions_for_jvp",
    "torch.nested._internal.nested_tensor",
    "torch.nested._internal.ops",
):
    # They are private, so another release may lack one.
    with contextlib.suppress(ImportError):
        importlib.import_module(_name)
