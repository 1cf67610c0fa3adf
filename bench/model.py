"""One case of a recommender's size, forward and backward, beside bare torch."""

from __future__ import annotations

import contextlib
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import psutil

_REPEATS = 3


@dataclass(frozen=True)
class Shape:
    table_rows: int
    used_rows: int
    columns: int
    bags: int
    bag_length: int


MODEL = Shape(1_000_000, 20_000, 128, 4096, 20)
# What a process costs before it has any work.
EMPTY = Shape(2, 1, 1, 1, 1)


@dataclass(frozen=True)
class Usage:
    cpu: float
    mebibytes: float


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _resident(root: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            total += process.memory_info().rss
    return total


def _usage_of(command: list[str]) -> Usage:
    """CPU time and peak memory of all its processes together; the least of a few runs."""
    seconds, peaks = [], []
    for _ in range(_REPEATS):
        start, peak = _children_cpu(), 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _resident(process))
                time.sleep(0.005)
        if process.returncode:
            sys.exit(f"{command} exited {process.returncode}")
        seconds.append(_children_cpu() - start)
        peaks.append(peak / 2**20)
    return Usage(min(seconds), min(peaks))


def _case_of(shape: Shape) -> dict[str, object]:
    values = {"fill": "integers", "low": -8, "high": 8}
    rows = {"fill": "integers", "low": 0, "high": shape.used_rows - 1}
    return {
        "op": "embedding_bag",
        "mode": "sum",
        "input": {"shape": [shape.bags, shape.bag_length], **rows},
        "weight": {"shape": [shape.used_rows, shape.columns], **values},
        "grad_output": {"shape": [shape.bags, shape.columns], **values, "seed": 1},
        "skipped_rows": shape.table_rows - shape.used_rows,
        "spread_rows": True,
    }


def model_costs(bagcheck: Path, scratch: Path) -> dict[str, Usage]:
    """Each less its cost on an empty case."""

    def repro(backend: str, shape: Shape) -> list[str]:
        path = scratch / f"rows-{shape.table_rows}.json"
        path.write_text(json.dumps(_case_of(shape)))
        return [str(bagcheck), "repro", str(path), "--backend", backend]

    def floor(shape: Shape) -> list[str]:
        return [sys.executable, "-m", "bench.model_floor", *map(str, astuple(shape))]

    commands: dict[str, Callable[[Shape], list[str]]] = {
        "bagcheck, Python runner": lambda shape: repro("python", shape),
        "bagcheck, native": lambda shape: repro("cpu", shape),
        "bare torch, default allocator": lambda shape: ["env", "GLIBC_TUNABLES=", *floor(shape)],
        "bare torch floor": floor,
    }
    costs = {}
    for name, command in commands.items():
        full, empty = (_usage_of(command(shape)) for shape in (MODEL, EMPTY))
        costs[name] = Usage(full.cpu - empty.cpu, full.mebibytes - empty.mebibytes)
    return costs
