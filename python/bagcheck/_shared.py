"""A result that pytest-xdist's workers compute once between them."""

from __future__ import annotations

import fcntl
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def computed_once(folder: str | None, key: str, compute: Callable[[], T]) -> T:
    """Without a folder, nothing is shared. The result must be JSON."""
    if folder is None:
        return compute()
    # A worker on another machine does not have it yet.
    Path(folder).mkdir(0o700, parents=True, exist_ok=True)
    with Path(folder, hashlib.sha256(key.encode()).hexdigest()).open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if stored := file.read():
            result: T = json.loads(stored)
            return result
        result = compute()
        file.write(json.dumps(result))
        return result
