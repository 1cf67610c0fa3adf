"""The folder of a capture, which all processes of the program write to."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Mapping, Sequence
from pathlib import Path


class FolderFullError(Exception):
    pass


class Folder:
    def __init__(self, scratch: str, limit: int) -> None:
        """`scratch` is a folder in it, which `bagcheck capture` removes at the end."""
        self._scratch = Path(scratch)
        self.path = self._scratch.parent
        self.limit = limit

    def write(self, files: Mapping[str, Sequence[memoryview]], replacing: str = "") -> None:
        """Writes those that are not there yet, in order, each from its parts.

        A file appears only when it is whole. If they do not all fit, none is written.
        """
        with open(self._scratch / "bytes", "a+", encoding="ascii") as written:
            fcntl.flock(written, fcntl.LOCK_EX)
            try:
                new = [
                    name for name in files if name == replacing or not (self.path / name).exists()
                ]
                written.seek(0)
                total = int(written.read() or 0)
                total += sum(part.nbytes for name in new for part in files[name])
                if total > self.limit:
                    raise FolderFullError
                written.truncate(0)
                print(total, file=written, flush=True)
                for name in new:
                    self._write_atomically(self.path / name, files[name])
            finally:
                # Closing would not unlock it, if another thread has forked meanwhile.
                fcntl.flock(written, fcntl.LOCK_UN)

    def _write_atomically(self, path: Path, parts: Sequence[memoryview]) -> None:
        partial = self._scratch / "partial"
        with open(partial, "wb") as file:
            file.writelines(parts)
        path.parent.mkdir(exist_ok=True)
        os.replace(partial, path)
