"""Wraps the two functions. Nothing that goes wrong here may reach the program."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import signal
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import torch

from bagcheck_capture.case import Case
from bagcheck_capture.dynamo import as_torchs_own, uncompiled
from bagcheck_capture.folder import Folder
from bagcheck_capture.tables import Tables
from bagcheck_capture.tensors import UnrecordableError


def _require_eager() -> None:
    """Otherwise the copying would become a part of the program's graph."""
    if (
        torch.jit.is_tracing()
        or torch._C._len_torch_dispatch_stack() > 0
        or (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
    ):
        raise UnrecordableError("it is being traced or compiled")


class Recorder:
    def __init__(self, folder: Folder, samples: int) -> None:
        self._folder = folder
        self._tables = Tables(samples)
        self._notices: set[str] = set()
        self._stopped = False

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)

        @uncompiled
        def record(args: Any, kwargs: Any) -> Callable[[Any], None] | None:
            with self._reporting_errors(function.__name__):
                arguments = {
                    name: value
                    for name, value in signature.bind(*args, **kwargs).arguments.items()
                    if not _is_default(value, signature.parameters[name].default)
                }
                return self._record(function.__name__, arguments)
            return None

        @functools.wraps(function)
        @as_torchs_own
        def recording(*args: Any, **kwargs: Any) -> Any:
            on_backward = None if self._stopped else record(args, kwargs)
            output = function(*args, **kwargs)
            if on_backward and output.grad_fn is not None:
                output.grad_fn.register_prehook(on_backward)
            return output

        # TorchScript compiles what this returns.
        recording.__prepare_scriptable__ = lambda: function  # type: ignore[attr-defined]
        return recording

    def _record(self, op: str, arguments: dict[str, Any]) -> Callable[[Any], None] | None:
        """If it records the call, it returns the hook that adds the upstream gradient."""
        _require_eager()
        case = Case(op, arguments)
        table = self._tables.of(arguments["weight"])
        if not table.wants(case):
            return None
        table.record(case, self._folder)
        waiting = [case]

        @uncompiled
        def on_backward(gradients: tuple[torch.Tensor | None, ...]) -> None:
            if waiting and gradients[0] is not None:
                with self._reporting_errors(f"the backward of {op}"):
                    table.add_gradient(waiting.pop(), gradients[0], self._folder)

        return on_backward

    @contextlib.contextmanager
    def _reporting_errors(self, op: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if _is_from_signal_handler(error):
                raise
            if isinstance(error, OSError):
                self._stopped = True
                self._notify(f"stopped recording: {error}")
            else:
                self._notify(f"a call of {op} is not recorded: {error}")

    def _notify(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            # Not through sys.stderr, which the program may be collecting.
            with contextlib.suppress(OSError):
                os.write(2, f"bagcheck: {text}\n".encode(errors="replace"))


def _is_from_signal_handler(error: Exception) -> bool:
    """Such an error is the program's own, though it comes up in the recorder."""
    handlers = map(signal.getsignal, signal.valid_signals())
    codes = {getattr(getattr(each, "func", each), "__code__", None) for each in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))


def _is_default(value: object, default: object) -> bool:
    return value is default or (isinstance(value, (int, float, str)) and value == default)
