"""Keeps the recorder out of the program's graphs, without the slow import of torch._dynamo.

After a graph break, Dynamo compiles each function that is called, unless it is torch's own.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import torch


def as_torchs_own(function: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo skips the function itself, though not those that it calls."""
    place = os.path.join(torch.__path__[0], "nn", "<bagcheck capture>")
    function.__code__ = function.__code__.replace(co_filename=place)
    return function


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo is off while the function runs."""

    @as_torchs_own
    def call(*arguments: Any) -> Any:
        set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame
        compiler = set_eval_frame(None)
        try:
            return function(*arguments)
        finally:
            set_eval_frame(compiler)

    return call
