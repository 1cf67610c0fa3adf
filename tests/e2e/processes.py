"""Finds the processes that a test started, however far they have moved from their parent."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

MARK = "BAGCHECK_TEST_MARK"


@dataclass
class Process:
    pid: int
    parent: int
    is_reference: bool


def marked_processes(mark):
    """Those alive with MARK=mark in their environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            environment = (folder / "environ").read_bytes().split(b"\0")
            if f"{MARK}={mark}".encode() in environment:
                parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
                is_reference = b"TORCH_DEVICE_BACKEND_AUTOLOAD=0" in environment
                found.append(Process(int(folder.name), parent, is_reference))
    return found


def wait_for(condition, patience=120):
    deadline = time.monotonic() + patience
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value
