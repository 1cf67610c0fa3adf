"""The folder of a capture, which all processes of the program write to."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path


class NoRoomError(Exception):
    """Says which limit a write would pass."""


def _open_for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class Folder:
    def __init__(self, scratch: str, limit: int) -> None:
        """`scratch` is a folder in it, which `bagcheck capture` removes at the end."""
        self._scratch = Path(scratch)
        self.path = self._scratch.parent
        self._limit = limit

    def require_room(self, size: int, written: int = 0, share: float = 1) -> None:
        if written + size > share * self._limit:
            raise NoRoomError(f"it does not fit in --max-size, {self._limit:,} bytes")
        # The program needs the disk too, as for its checkpoints.
        if written + size > share * (shutil.disk_usage(self.path).free + written) / 2:
            raise NoRoomError("the capture would take more than half of the free disk space")

    def write(self, files: Mapping[str, Sequence[memoryview]], share: float = 1) -> list[str]:
        """Writes those that are not there yet, each from its parts, and returns their names.

        It writes all of them or none, and fills at most this share of the room.
        """
        with open(self._scratch / "bytes", "a+", encoding="ascii") as counter:
            fcntl.flock(counter, fcntl.LOCK_EX)
            try:
                new = {name: files[name] for name in files if not (self.path / name).exists()}
                size = sum(part.nbytes for parts in new.values() for part in parts)
                counter.seek(0)
                written = int(counter.read() or 0)
                self.require_room(size, written, share)
                counter.truncate(0)
                print(written + size, file=counter, flush=True)
                self._write_all(new)
                return list(new)
            finally:
                # Closing would not unlock it, if another thread has forked meanwhile.
                fcntl.flock(counter, fcntl.LOCK_UN)

    def _write_all(self, files: Mapping[str, Sequence[memoryview]]) -> None:
        partial = {name: self._scratch / f"partial-{number}" for number, name in enumerate(files)}
        try:
            for name, parts in files.items():
                with open(partial[name], "wb", opener=_open_for_owner) as file:
                    file.writelines(parts)
            for name, path in partial.items():
                (self.path / name).parent.mkdir(0o700, exist_ok=True)
                path.replace(self.path / name)
        finally:
            for path in partial.values():
                with contextlib.suppress(OSError):
                    path.unlink()
