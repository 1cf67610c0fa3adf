"""For a call that may raise."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def exit_if_refused(memory_fault: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if re.search(memory_fault, str(error), re.I):
            raise
        print(f"Refused: {error}")
        sys.exit(0)
