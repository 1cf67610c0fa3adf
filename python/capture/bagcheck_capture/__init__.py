"""Records the embedding calls of a program that `bagcheck capture` has started.

This module waits for the program to import torch, and loads nothing before that.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_FUNCTIONAL = "torch.nn.functional"


class _WrapOnImport:
    """Wraps the functions as their module is loaded, before `from ... import` can copy them."""

    def __init__(self, scratch: str, max_bytes: int, samples: int) -> None:
        self._scratch, self._max_bytes, self._samples = scratch, max_bytes, samples

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != _FUNCTIONAL:
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_wrap(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == _FUNCTIONAL:  # One loader may serve many modules.
                    self._wrap(module)

            spec.loader.exec_module = execute_and_wrap  # type: ignore[method-assign]
        return spec

    def _wrap(self, functional: ModuleType) -> None:
        try:
            from bagcheck_capture.folder import Folder
            from bagcheck_capture.recorder import Recorder
        except (ImportError, OSError):
            return  # The capture has ended, and has taken these files with it.
        recorder = Recorder(Folder(self._scratch, self._max_bytes), self._samples)
        for name in ("embedding", "embedding_bag"):
            setattr(functional, name, recorder.wrap(getattr(functional, name)))


def install() -> None:
    if settings := os.environ.get("BAGCHECK_CAPTURE"):
        max_bytes, samples, scratch = settings.split(" ", 2)
        sys.meta_path.insert(0, _WrapOnImport(scratch, int(max_bytes), int(samples)))
