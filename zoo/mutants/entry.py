"""The built-in entry that BAGCHECK_MUTATED names, with the file BAGCHECK_MUTANT as its kernels."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec

from zoo.mutants import KERNELS

_BACKEND = os.environ["BAGCHECK_MUTATED"]


class _MutantFinder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        if name != KERNELS[_BACKEND]:
            return None
        return importlib.util.spec_from_file_location(name, os.environ["BAGCHECK_MUTANT"])


sys.meta_path.insert(0, _MutantFinder)
embedding = importlib.import_module(f"bagcheck_runner.entries.{_BACKEND}").embedding
