"""Runs `bagcheck bench` on each slow fault, and checks the trigger of each finding."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from zoo.scoring.run import ROOT
from zoo.slow.faults import FAULTS, SlowFault


def _write_profile(path: Path, fault: str, python: str) -> Path:
    env = {"PYTHONPATH": str(ROOT), "BAGCHECK_ZOO": fault}
    profile = {"name": path.stem, "python": python, "entry": "zoo.slow.entry", "env": env}
    path.write_text(json.dumps(profile))
    return path


def _verdict(fault: SlowFault, findings: list[dict[str, Any]]) -> str:
    def is_right(finding: dict[str, Any]) -> bool:
        said = (finding["kind"], finding.get("phase"), tuple(finding["trigger"]))
        return said == ("slow", fault.slow_pass.value, (fault.feature,))

    if not findings:
        return "MISSED"
    return "found" if any(map(is_right, findings)) else "WRONG TRIGGER"


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(
        prog="python -m zoo.slow",
        description=__doc__,
        epilog="Arguments after -- go to `bagcheck bench`. Run it on idle cores.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these faults")
    parser.add_argument("--bagcheck", default=str(ROOT / "build/bin/bagcheck"), metavar="PATH")
    parser.add_argument("--python", default=sys.executable, metavar="PATH", help="for runners")
    options = parser.parse_args(arguments[:split])
    if unknown := [name for name in options.names if name not in FAULTS]:
        parser.error(f"no fault is named {', '.join(unknown)}; there are {', '.join(FAULTS)}")

    verdicts = []
    python = os.path.abspath(options.python)
    for name in options.names or FAULTS:
        with tempfile.TemporaryDirectory(prefix="bagcheck-zoo-") as scratch:
            report = Path(scratch, "report.json")
            profile = _write_profile(Path(scratch, "new.json"), name, python)
            command = [options.bagcheck, "bench", "--backend", profile, "--report", report]
            if FAULTS[name].needs_old_build:
                command += ["--against", _write_profile(Path(scratch, "old.json"), "", python)]
            done = subprocess.run(
                command + arguments[split + 1 :], capture_output=True, text=True, check=False
            )
            if done.returncode > 1:
                parser.exit(3, done.stderr)
            findings = json.loads(report.read_text())["backends"][0]["findings"]
        findings = [each for each in findings if not each["expected"]]
        verdicts.append(_verdict(FAULTS[name], findings))
        details = (f"{each['op']}: {each['detail']}" for each in findings)
        print(f"{name}: {verdicts[-1]}", *details, sep="\n  ", flush=True)
    print(f"\n{verdicts.count('found')} of {len(verdicts)} found with the right trigger")
    return int(verdicts.count("found") < len(verdicts))


sys.exit(main(sys.argv[1:]))
