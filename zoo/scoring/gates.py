"""Runs a pull request through the three gates: baseline, drafted expectations and golden file."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from zoo.catalogue import specimens
from zoo.scoring.run import ROOT, SpecimenRunner


@dataclass
class Gates:
    """Those of a main branch that has one known fault."""

    runner: SpecimenRunner
    known: str
    seed: int
    # What did not end as it should have.
    problems: list[str] = field(default_factory=list)

    def record(self) -> None:
        selection = self._selection(self.seed)
        self._expect(1, "main", self.known, "run", *selection, "--report", self._file("main"))
        record = ("golden", "record", *selection, "--out", str(self._file("golden")))
        self._expect(0, "recording", self.known, *record)
        self._file("expectations").unlink(missing_ok=True)
        self._run("expect", self._file("main"), "--out", self._file("expectations"))

    def check(self, faults: str, exit_code: int) -> None:
        early = ["--fail-fast"] if exit_code == 1 else []
        run = ("run", *self._selection(self.seed), *early)
        self._expect(exit_code, "baseline", faults, *run, "--baseline", self._file("main"))
        self._expect(exit_code, "expectations", faults, *run, drafts=True)
        check = ("golden", "check", "--golden", str(self._file("golden")), *early)
        self._expect(exit_code, "golden file", faults, *check)

    def check_other_seed(self, seed: int) -> None:
        run = ("run", *self._selection(seed))
        self._expect(0, f"expectations on seed {seed}", self.known, *run, drafts=True)

    def _selection(self, seed: int) -> list[str]:
        return ["--seed", str(seed), *self.runner.extra_arguments]

    def _file(self, name: str) -> Path:
        return self.runner.folder / f"{self.known}.{self.seed}.{name}.json"

    def _run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [self.runner.bagcheck, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def _expect(
        self, exit_code: int, gate: str, faults: str, *arguments: str | Path, drafts: bool = False
    ) -> None:
        profile = self.runner.profile(specimens()[self.known])
        profile["env"] = {"PYTHONPATH": str(ROOT), "BAGCHECK_ZOO": faults}
        if drafts:
            profile["expectations"] = self._file("expectations").name
        self._file("profile").write_text(json.dumps(profile))
        done = self._run(*arguments, "--backend", self._file("profile"))
        if done.returncode != exit_code:
            self.problems.append(f"{faults}, seed {self.seed}: {gate}: exit {done.returncode}")
            log = self.runner.folder / f"{faults}.{self.seed}.{gate}.log"
            log.write_text(done.stdout + done.stderr)


def check_pairs(
    runner: SpecimenRunner, known: str, added: tuple[str, ...], seeds: list[int]
) -> list[str]:
    """The gates are made anew on each seed. Its expectations must hold on the next one too."""
    problems = []
    for seed in seeds:
        gates = Gates(runner, known, seed)
        gates.record()
        gates.check(known, exit_code=0)
        gates.check_other_seed(seed + 1)
        for second in added:
            gates.check(f"{known}+{second}", exit_code=1)
        problems += gates.problems
    return problems
