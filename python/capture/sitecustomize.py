"""`bagcheck capture` puts this folder on PYTHONPATH, so each Python that it starts runs this."""

import importlib.machinery
import importlib.util
import os
import sys

import bagcheck_capture


def _run_hidden_sitecustomize() -> None:
    """This file hides the one that the environment may have."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


bagcheck_capture.install()
_run_hidden_sitecustomize()
