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

# For each operator and each feature, its values.
AllowedFeatures = dict[str, dict[str, list[str]]]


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


def _execute(
    arguments: Sequence[str], cwd: Path | None, stdout: int | None
) -> tuple[int, bytes, str]:
    """The exit code, the standard output if it is piped, and the standard error."""
    program = _wheel_program()
    # The wheel tests the torch beside it, also where it is installed outside an environment.
    environment = {"BAGCHECK_PYTHON": sys.executable, **os.environ} if program else None
    try:
        process = subprocess.Popen(
            [program or "bagcheck", *arguments],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise RunError(f"cannot start the bagcheck program: {error}") from error
    with process:
        try:
            output, errors = process.communicate()
        finally:
            # After an interrupt, this lets the program stop its runners.
            process.terminate()
            process.wait()
    return process.returncode, output, errors.decode(errors="replace").strip()


def features_of_run(flags: Sequence[str], cwd: Path) -> AllowedFeatures | None:
    """What the profile leaves of each operator. None if the run will end in an error."""
    try:
        code, output, _ = _execute(["run", "--list-features", *flags], cwd, subprocess.PIPE)
    except RunError:
        return None
    return json.loads(output) if code == _PASSED else None


def report_of_run(
    flags: Sequence[str],
    *,
    path: str | os.PathLike[str] | None = None,
    cwd: Path | None = None,
    verbose: bool = False,
) -> Report:
    """Runs `bagcheck run FLAGS`. With `path`, the report is also kept in that file."""
    with tempfile.TemporaryDirectory(prefix="bagcheck-") as folder:
        file = Path(cwd or "", path or Path(folder, "report.json")).absolute()
        before = file.stat() if file.exists() else None
        stdout = None if verbose else subprocess.DEVNULL
        code, _, errors = _execute(["run", f"--report={file}", *flags], cwd, stdout)
        if code == _BAD_INPUT:
            raise InputError(errors)
        # A run that ends early leaves an older report as it was.
        if not file.is_file() or (before and os.path.samestat(before, file.stat())):
            raise RunError(errors or f"bagcheck ended with status {code} and wrote no report")
        report: Report = json.loads(file.read_bytes())
    if code not in (_PASSED, _FINDINGS):
        raise RunError(errors, report)
    return report
