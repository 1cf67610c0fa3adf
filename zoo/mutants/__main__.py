"""Mutates an installed backend's kernels, and prints which mutants each tool kills."""

from __future__ import annotations

import argparse
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zoo.mutants import KERNELS
from zoo.mutants.mutations import Mutant, mutants_of

ROOT = Path(__file__).resolve().parents[2]


class Scorer:
    def __init__(self, options: argparse.Namespace, folder: Path, original: Mutant) -> None:
        self._options, self._folder = options, folder
        self._samples = folder / "samples.pt"
        self._opinfo = ROOT / "zoo/mutants/opinfo.py"
        subprocess.run([sys.executable, self._opinfo, "save", self._samples], check=True)
        env = self._env(original, "original")
        self._passing = self._samples_passed(env)
        if not self._passing or self._bagcheck_fails(env, "original"):
            sys.exit("the kernels fail without a mutation")

    def score(self, number: int, mutant: Mutant) -> tuple[bool, bool]:
        """Whether bagcheck kills it, and whether the samples do."""
        env = self._env(mutant, str(number))
        return self._bagcheck_fails(env, str(number)), not self._passing <= self._samples_passed(
            env
        )

    def _env(self, mutant: Mutant, name: str) -> dict[str, str]:
        file = self._folder / f"mutant_{name}.py"
        file.write_text(mutant.source)
        return {
            "PYTHONPATH": f"{ROOT}:{ROOT / 'runners/python'}",
            "TRITON_INTERPRET": "1",
            "BAGCHECK_MUTATED": self._options.backend,
            "BAGCHECK_MUTANT": str(file),
        }

    def _samples_passed(self, env: dict[str, str]) -> set[str]:
        command = [self._options.python, self._opinfo, "run", self._samples]
        done = subprocess.run(
            command, env=os.environ | env, capture_output=True, text=True, check=False
        )
        return set(done.stdout.split())

    def _bagcheck_fails(self, env: dict[str, str], name: str) -> bool:
        """With the backend's own profile and its known bugs."""
        profiles = ROOT / "runners/profiles"
        profile = json.loads((profiles / f"{self._options.backend}.json").read_text())
        profile["expectations"] = str(profiles / profile["expectations"])
        profile |= {"entry": "zoo.mutants.entry", "env": env, "shrink_attempts": 0}
        path, report = (self._folder / f"{name}.{kind}.json" for kind in ("profile", "report"))
        path.write_text(json.dumps(profile))
        command = [self._options.bagcheck, "run", "--backend", path, "--report", report]
        command += ["--python", self._options.python, "--seed", self._options.seed, "--fail-fast"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode > 1:
            sys.exit(f"mutant {name}: {done.stderr}")
        # A stale expectation fails a run too, but is no kill.
        findings = json.loads(report.read_text())["backends"][0]["findings"]
        return any(not each["expected"] for each in findings)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m zoo.mutants", description=__doc__)
    parser.add_argument("backend", choices=KERNELS)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--bagcheck", default=str(ROOT / "build/bin/bagcheck"), metavar="PATH")
    parser.add_argument("--python", default=sys.executable, metavar="PATH", help="for runners")
    options = parser.parse_args()
    module = KERNELS[options.backend]
    package = importlib.metadata.distribution(module.partition(".")[0])
    source = Path(str(package.locate_file(module.replace(".", "/") + ".py"))).read_text()
    mutants = mutants_of(source)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        scorer = Scorer(options, Path(folder), Mutant("original", source))
        kills = []
        print("bagcheck  OpInfo    mutant")
        for mutant, killed in zip(mutants, pool.map(scorer.score, range(len(mutants)), mutants)):
            kills.append(killed)
            print(
                *("killed   " if each else "SURVIVED " for each in killed),
                mutant.description,
                flush=True,
            )
    ours, theirs = map(sum, zip(*kills))
    print(f"Of {len(mutants)} mutants, bagcheck kills {ours} and the OpInfo samples {theirs}.")


if __name__ == "__main__":
    main()
