"""Forks a worker whenever the harness asks, so that a restart need not import torch again."""

from __future__ import annotations

import contextlib
import ctypes
import os
import resource
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

_CONTROL_FD = 3
_PR_SET_CHILD_SUBREAPER = 36
_SPAWN = 0
_STILL_RUNNING = -1
_WORD = struct.Struct("=q")

Work = Callable[[int, int], None]


def supervise(next_work: Callable[[], Work]) -> NoReturn:
    """Once the harness is gone, kills the worker with all that it started, and exits."""
    # A core dump of torch takes seconds, and crashes are routine here.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    # What the profile's command started, such as a simulator, must outlive each worker.
    spared = _children()
    control = socket.socket(fileno=_CONTROL_FD)
    worker = 0
    with contextlib.suppress(ConnectionError):
        while True:
            message, pipes, _, _ = socket.recv_fds(control, _WORD.size, 2)
            if not message:
                break
            if _WORD.unpack(message)[0] == _SPAWN:
                answer = worker = _spawn(next_work(), control, pipes)
            else:
                ended, answer = os.waitpid(worker, os.WNOHANG)
                if ended:
                    _kill_descendants(worker, spared)
                    worker = 0
                else:
                    answer = _STILL_RUNNING
            control.sendall(_WORD.pack(answer))
    if worker:
        _kill_descendants(worker, spared)
    os._exit(0)


def _spawn(work: Work, control: socket.socket, pipes: list[int]) -> int:
    worker = os.fork()
    # Both sides set the group, so that it exists whichever runs first.
    with contextlib.suppress(OSError):
        os.setpgid(worker, worker)
    if worker == 0:
        control.close()
        _work_and_exit(work, pipes)
    for pipe in pipes:
        os.close(pipe)
    return worker


def _work_and_exit(work: Work, pipes: list[int]) -> NoReturn:
    status = 1
    try:
        for pipe in pipes:
            os.set_inheritable(pipe, False)
        work(*pipes)
        status = 0
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(status)


def _children() -> set[int]:
    # macOS and some Linux kernels lack this list; then only the worker's group is killed.
    with contextlib.suppress(OSError), open(f"/proc/self/task/{os.getpid()}/children") as file:
        return set(map(int, file.read().split()))
    return set()


def _kill_descendants(worker: int, spared: set[int]) -> None:
    """Kills the worker's group, and then the children that left it, which a subreaper inherits."""
    with contextlib.suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    with contextlib.suppress(OSError):
        while orphans := _children() - spared:
            for child in orphans:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
