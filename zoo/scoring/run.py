"""One run of bagcheck, on one specimen with one seed."""

from __future__ import annotations

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from zoo.specimen import Kind, Specimen

ROOT = Path(__file__).resolve().parents[2]
# A run comes to these families' cases only after thousands of others.
_FAMILY_FILTERS = {
    "compiled": "transform=compile",
    "determinism": "deterministic",
    "kernels": "op=embedding_bag|embedding,call!=function|module",
    "registration": "transform=opcheck",
    "sequences": "steps",
    "transformed": "transform!=none|compile",
}


@dataclass(frozen=True)
class Finding:
    id: str
    op: str
    kind: str
    features: dict[str, int]


@dataclass(frozen=True)
class RunResult:
    seed: int
    seconds: float
    exit_code: int
    unexpected: list[Finding]
    # Why the run says nothing about the specimen, if so.
    error: str | None = None


@dataclass(frozen=True)
class SpecimenRunner:
    bagcheck: Path
    python: str
    folder: Path
    extra_arguments: list[str]
    inference_only: bool = False
    aims_at_family: bool = False

    def run(self, specimen: Specimen, seed: int) -> RunResult:
        profile = self.folder / f"{specimen.name}.{seed}.profile.json"
        report = self.folder / f"{specimen.name}.{seed}.report.json"
        profile.write_text(json.dumps(self.profile(specimen), indent=2) + "\n")
        # A kept folder may hold the report of an earlier run.
        report.unlink(missing_ok=True)

        command = [str(self.bagcheck), "run", "--backend", str(profile), "--report", str(report)]
        defaults = {"--source": "generated", "--seed": str(seed), "--size": specimen.run_size}
        if specimen.operators:
            defaults["--only"] = f"op={'|'.join(specimen.operators)},call=function"
        if self.aims_at_family and specimen.family in _FAMILY_FILTERS:
            defaults["--only"] = _FAMILY_FILTERS[specimen.family]
        if Kind.HANG in specimen.kinds:
            defaults["--timeout"] = "2"
        if specimen.strict and "--strict" not in self.extra_arguments:
            command.append("--strict")
        for flag, value in defaults.items():
            if flag not in self.extra_arguments:
                command += [flag, value]

        start = time.monotonic()
        done = subprocess.run(
            command + self.extra_arguments,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        seconds = time.monotonic() - start

        if done.returncode not in (0, 1):
            last_line = " ".join(done.stderr.strip().splitlines()[-1:])
            error = f"exit {done.returncode}: {last_line}"
            return RunResult(seed, seconds, done.returncode, [], error)
        try:
            return RunResult(seed, seconds, done.returncode, _unexpected_findings(report))
        except (OSError, ValueError, KeyError) as cause:
            return RunResult(seed, seconds, done.returncode, [], f"unreadable report: {cause!r}")

    def profile(self, specimen: Specimen) -> dict[str, object]:
        return {
            "name": specimen.name,
            "runner": "python",
            # Not resolved: a virtual environment's interpreter is a link out of it.
            "python": os.path.abspath(self.python),
            "entry": "zoo.entry",
            "claims": [{"op": name, "call": "function"} for name in specimen.operators],
            "capabilities": {"unsupported": [{"backward": True}] if self.inference_only else []},
            "env": {
                "PYTHONPATH": str(ROOT),
                "BAGCHECK_ZOO": specimen.name,
                "BAGCHECK_ZOO_LIBRARY": str(self.bagcheck.parents[1] / "lib/libbagcheck_zoo.so"),
            },
            **specimen.settings,
        }


def _unexpected_findings(report: Path) -> list[Finding]:
    return [
        Finding(finding["id"], finding["op"], finding["kind"], finding["features"])
        for backend in json.loads(report.read_text())["backends"]
        for finding in backend["findings"]
        if not finding["expected"]
    ]
