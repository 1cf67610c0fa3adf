"""Lets the supervisor import what a worker had to, so that the next worker has it already.

A custom operator, for one, imports torch._dynamo in its first call, which takes seconds.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import tempfile


class LazyImports:
    """Made before the first fork, so that both sides have its file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._known = set(sys.modules)

    def note(self) -> None:
        """In the worker, after each request."""
        if len(sys.modules) == len(self._known):
            return
        # The backend's own modules may start threads or open a device.
        new = [
            name
            for name in list(sys.modules)
            if name not in self._known and name.startswith("torch.")
        ]
        self._known = set(sys.modules)
        if new:
            # What it has set there, such as TRITON_INTERPRET, is read during these imports.
            self._file.write(json.dumps([dict(os.environ), new]).encode() + b"\n")
            self._file.flush()

    def catch_up(self) -> None:
        """In the supervisor, between two workers."""
        self._file.seek(0)
        if not (lines := self._file.readlines()):
            return
        self._file.seek(0)
        self._file.truncate()
        before = dict(os.environ)
        for line in lines:
            # A worker that died may have left half a line. The next one imports what fails here.
            with contextlib.suppress(ValueError):
                environment, names = json.loads(line)
                os.environ.update(environment)
                for name in names:
                    with contextlib.suppress(Exception):
                        importlib.import_module(name)
        os.environ.clear()
        os.environ.update(before)
        self._known = set(sys.modules)
