"""Starts the backend, says hello, and answers each request in turn."""

from __future__ import annotations

import faulthandler
import json
import platform
import sys
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

import torch

from bagcheck_runner import frames
from bagcheck_runner.backend import Backend
from bagcheck_runner.call import answer_call, error_text
from bagcheck_runner.frames import Kind, Reply

_DISPATCH_KEYS = {"cpu": "CPU", "lazy": "Lazy", "meta": "Meta"}


def serve(
    settings: dict[str, Any], request_fd: int, reply_fd: int, after_request: Callable[[], None]
) -> None:
    faulthandler.enable(all_threads=False)
    with open(request_fd, "rb", 1 << 18) as requests, open(reply_fd, "wb") as replies:
        try:
            _answer_all(settings, requests, replies, after_request)
        except Exception as error:
            traceback.print_exc()
            frames.send(replies, Kind.FAILURE, Reply(error_text(error)))


def _answer_all(
    settings: dict[str, Any],
    requests: BinaryIO,
    replies: BinaryIO,
    after_request: Callable[[], None],
) -> None:
    backend = Backend(settings)
    after_request()
    frames.send(replies, Kind.HELLO, Reply(json.dumps(_hello(backend, settings))))
    while request := frames.receive(requests):
        if request.kind == Kind.DISPATCH:
            tables = _dispatch_tables(json.loads(next(request.texts)), backend)
            frames.send(replies, Kind.DISPATCH, Reply(json.dumps(tables)))
        else:
            reply = answer_call(request, backend)
            # First, as the harness may end this worker as soon as it has the reply.
            after_request()
            frames.send(replies, Kind.REPLY, reply)


def _hello(backend: Backend, settings: dict[str, Any]) -> dict[str, Any]:
    environment = {"torch": str(torch.__version__), "python": platform.python_version()}
    for name in (*settings.get("import", ()), f"torch_{backend.device.type}"):
        if hasattr(sys.modules.get(name), "__version__"):
            environment[name] = str(sys.modules[name].__version__)
    present = {"cuda": torch.cuda, "xpu": torch.xpu, "mps": torch.backends.mps}
    return {
        "environment": environment,
        "tracks_fallback": backend.tracks_fallback,
        "always_native": backend.always_native,
        "missing_operators": backend.missing_operators,
        "abilities": backend.abilities(),
        "checks_off": backend.guard.checks_off,
        "free_memory": backend.free_memory(),
        "accelerators": [name for name, module in present.items() if module.is_available()],
    }


def _dispatch_tables(names: list[str], backend: Backend) -> dict[str, Any]:
    device_type = backend.device.type
    if device_type == torch._C._get_privateuse1_backend_name():
        key = "PrivateUse1"
    else:
        key = _DISPATCH_KEYS.get(device_type, device_type.upper())
    return {"key": key, "tables": {name: torch._C._dispatch_dump_table(name) for name in names}}
