"""`bagcheck run` as a function."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Union

from bagcheck._program import report_of_run
from bagcheck._report import Report

StrPath = Union[str, os.PathLike[str]]


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in (
            given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        ):
            if value is True:
                flags.append(flag)
            elif value is not None and value is not False:
                flags += [flag, os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    return flags


def run(
    backend: StrPath | Sequence[StrPath] = (),
    *,
    entry: StrPath | Sequence[StrPath] = (),
    python: StrPath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    cases: int | None = None,
    time: float | None = None,
    size: str | None = None,
    source: str | None = None,
    only: str | Sequence[str] = (),
    shard: str | None = None,
    named: StrPath | Sequence[StrPath] = (),
    strict: bool = False,
    fail_fast: bool = False,
    baseline: StrPath | None = None,
    allow_lost_coverage: bool = False,
    report: StrPath | None = None,
    junit: StrPath | None = None,
    markdown: StrPath | None = None,
    html: StrPath | None = None,
    verbose: bool = False,
) -> Report:
    """Tests backends, and returns the report, whose "verdict" is "pass" or "fail".

    Each argument is the flag of that name of `bagcheck run`; a list repeats the flag. Only with
    `verbose` is the program's summary printed.

    Raises InputError for a bad argument or file, and RunError if the run cannot start or finish.
    """
    options = dict(locals())
    del options["report"]
    return report_of_run(_flags(options), path=report, verbose=verbose)
