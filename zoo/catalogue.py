"""Finds every specimen: a new module in `faults` or `lawful` needs no other mention."""

import importlib
import pkgutil

from zoo import faults, lawful
from zoo.specimen import REGISTERED, Specimen


def specimens() -> dict[str, Specimen]:
    for package in (faults, lawful):
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return REGISTERED
