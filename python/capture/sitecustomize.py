"""`bagcheck capture` puts this folder on PYTHONPATH, so each Python that it starts runs this."""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden_sitecustomize() -> None:
    """This file hides the one that the environment may have. That of an outer capture stays so."""
    others = [
        folder for folder in sys.path if not os.path.isdir(os.path.join(folder, "bagcheck_capture"))
    ]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


# The folder is removed when the capture ends, which a child may outlive.
with contextlib.suppress(ImportError, OSError):
    import bagcheck_capture

    bagcheck_capture.install()
_run_hidden_sitecustomize()
