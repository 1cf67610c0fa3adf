"""Starts the `bagcheck` program, and reads its report."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from bagcheck._report import Report

_PASSED, _FINDINGS, _BAD_INPUT = range(3)


class InputError(ValueError):
    """Bad usage or a bad input file: the program's exit code 2."""


class RunError(RuntimeError):
    """The run could not start or finish: the program's exit code 3."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


def _wheel_program() -> str | None:
    """None if this package was imported from the source tree."""
    for wheel in metadata.distributions(name="bagcheck", path=[str(Path(__file__).parents[1])]):
        for file in wheel.files or ():
            if file.match("bin/bagcheck"):
                return str(file.locate())
    return None


def _execute(arguments: Sequence[str], cwd: Path | None, verbose: bool) -> tuple[int, str]:
    """The exit code and the standard error."""
    program = _wheel_program()
    # The wheel tests the torch beside it, also where it is installed outside an environment.
    environment = {"BAGCHECK_PYTHON": sys.executable, **os.environ} if program else None
    try:
        process = subprocess.Popen(
            [program or "bagcheck", *arguments],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=None if verbose else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise RunError(f"cannot start the bagcheck program: {error}") from error
    with process:
        try:
            errors = process.communicate()[1]
        finally:
            # After an interrupt, this lets the program stop its runners.
            process.terminate()
            process.wait()
    return process.returncode, errors.decode(errors="replace").strip()


def report_of_run(
    flags: Sequence[str],
    *,
    path: str | os.PathLike[str] | None = None,
    cwd: Path | None = None,
    verbose: bool = False,
) -> Report:
    """Runs `bagcheck run FLAGS`. With `path`, the report is also kept in that file."""
    with tempfile.TemporaryDirectory(prefix="bagcheck-") as folder:
        file = Path(path or Path(folder, "report.json")).absolute()
        before = file.stat() if file.exists() else None
        code, errors = _execute(["run", f"--report={file}", *flags], cwd, verbose)
        if code == _BAD_INPUT:
            raise InputError(errors)
        # A run that ends early leaves an older report as it was.
        if not file.is_file() or (before and os.path.samestat(before, file.stat())):
            raise RunError(errors or f"bagcheck ended with status {code} and wrote no report")
        report: Report = json.loads(file.read_bytes())
    if code not in (_PASSED, _FINDINGS):
        raise RunError(errors, report)
    return report
