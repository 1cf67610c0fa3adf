"""Chooses the calls to record. Nothing that goes wrong here may reach the program."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import torch

from bagcheck_capture.case import Case
from bagcheck_capture.folder import Folder, FolderFullError
from bagcheck_capture.tensors import UnrecordableError

# A program may call forward alone at first, as a warm-up. So many further calls are recorded in
# the hope of one with an upstream gradient.
_TRIES_FOR_A_GRADIENT = 2

# A kind of call, and the number of its table.
_Key = tuple[str, int]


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
        self._samples = samples
        self._tables: dict[str, list[weakref.ref[torch.Tensor]]] = defaultdict(list)
        self._recorded: Counter[_Key] = Counter()
        self._with_gradient: set[_Key] = set()
        self._notices: set[str] = set()
        self._stopped = False

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def recording(*args: Any, **kwargs: Any) -> Any:
            on_backward = None
            if not self._stopped:
                with self._reporting_errors(function.__name__):
                    arguments = {
                        name: value
                        for name, value in signature.bind(*args, **kwargs).arguments.items()
                        if not _is_default(value, signature.parameters[name].default)
                    }
                    on_backward = self._record(function.__name__, arguments)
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
        key = (case.kind, self._table_number(case.kind, arguments["weight"]))
        differentiable = torch.is_grad_enabled() and any(
            getattr(value, "requires_grad", False) for value in arguments.values()
        )
        lacks_gradient = differentiable and key not in self._with_gradient
        if self._recorded[key] >= self._samples + lacks_gradient * _TRIES_FOR_A_GRADIENT:
            return None
        self._recorded[key] += 1
        case.write(self._folder)
        waiting = [case]

        def on_backward(gradients: tuple[torch.Tensor | None, ...]) -> None:
            if waiting and gradients[0] is not None:
                self._with_gradient.add(key)
                with self._reporting_errors(f"the backward of {op}"):
                    waiting.pop().add_gradient(gradients[0], self._folder)

        return on_backward

    def _table_number(self, kind: str, table: torch.Tensor) -> int:
        """Tells apart tables of one shape. A temporary one passes its number on to the next."""
        tables = self._tables[kind]
        for wanted in (table, None):
            for number, reference in enumerate(tables):
                if reference() is wanted:
                    tables[number] = weakref.ref(table)
                    return number
        tables.append(weakref.ref(table))
        return len(tables) - 1

    @contextlib.contextmanager
    def _reporting_errors(self, op: str) -> Iterator[None]:
        try:
            yield
        except FolderFullError:
            self._stopped = True
            self._notify(f"stopped recording at --max-size, {self._folder.limit:,} bytes")
        except OSError as error:
            self._stopped = True
            self._notify(f"stopped recording: {error}")
        except Exception as error:
            self._notify(f"a call of {op} is not recorded: {error}")

    def _notify(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            # Not through sys.stderr, which the program may be collecting.
            with contextlib.suppress(OSError):
                os.write(2, f"bagcheck: {text}\n".encode(errors="replace"))


def _is_default(value: object, default: object) -> bool:
    return value is default or (isinstance(value, (int, float, str)) and value == default)
