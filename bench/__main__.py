"""Prints the benchmark's tables. `ci/bench` sets up what it needs and runs it."""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.model import model_costs

ROOT = Path(__file__).resolve().parent.parent
# What the rivals test too: single calls of the two functions.
PLAIN_CALLS = (
    "op=embedding|embedding_bag,call=function,!transform,!steps,!deterministic,"
    "dtype=float32|float64|float16|bfloat16"
)


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    cases: int = 1

    @property
    def rate(self) -> float:
        return self.cases / self.cpu


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _timed(*command: object, exits: int = 0) -> tuple[float, float, str]:
    """CPU seconds over all processes, wall seconds, and the output."""
    cpu, wall = _children_cpu(), time.monotonic()
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False
    )
    if done.returncode != exits:
        sys.exit(f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return _children_cpu() - cpu, time.monotonic() - wall, done.stdout


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path

    def run(self, *arguments: object, exits: int = 0) -> Cost:
        report = self.scratch / "report.json"
        program = self.build / "bin/bagcheck"
        cpu, wall, _ = _timed(program, "run", "--report", report, *arguments, exits=exits)
        (backend,) = json.loads(report.read_text())["backends"]
        not_run = sum(finding.get("not_run", 0) for finding in backend["findings"])
        return Cost(cpu, wall, backend["counts"]["total"] - not_run)

    def bagcheck(self, *arguments: object, exits: int = 0) -> Cost:
        small = ("--size", "small", "--source", "generated", "--only", PLAIN_CALLS)
        return self.run(*small, *arguments, exits=exits)

    def unguarded(self, name: str) -> Path:
        """A built-in profile without the memory guards, which some witnesses need."""
        known = json.loads((ROOT / "golden/expectations/cpu.json").read_text())
        for each in known["expectations"]:
            each.pop("witness", None)
        (self.scratch / "known.json").write_text(json.dumps(known))
        profile = json.loads((ROOT / f"runners/profiles/{name}.json").read_text())
        profile |= {"memory_guards": False, "expectations": "known.json"}
        path = self.scratch / f"{name}-unguarded.json"
        path.write_text(json.dumps(profile))
        return path

    def rival(self, kind: str, cases: int) -> Cost:
        cpu, wall, output = _timed(sys.executable, "-m", "bench.rivals", kind, cases)
        return Cost(cpu, wall, int(output))

    def floor(self, cases: int) -> Cost:
        output = _timed(self.build / "libexec/bagcheck/bagcheck-floor", cases, PLAIN_CALLS)[2]
        cpu, wall, count = output.split()
        return Cost(float(cpu), float(wall), int(count))

    def throughput(self, scale: int) -> dict[str, Cost]:
        """The counts are such that each way runs for about as long."""
        costs = {
            "Hypothesis": self.rival("hypothesis", 4 * scale),
            "plain Python loop": self.rival("loop", 25 * scale),
        }
        for runner, name, cases in (("Python runner", "python", 30), ("native", "cpu", 80)):
            for guards, backend in (("", name), (", guards off", self.unguarded(name))):
                cost = self.bagcheck("--backend", backend, "--cases", cases * scale)
                costs[f"bagcheck, {runner}{guards}"] = cost
        return costs | {"bare libtorch floor": self.floor(80 * scale)}

    def default_runs(self) -> dict[str, Cost]:
        costs = {}
        for name in ("python", "cpu"):
            costs[f"`{name}`"] = self.run("--backend", name)
            costs[f"`{name}`, guards off"] = self.run("--backend", self.unguarded(name))
        return costs

    def first_finding(self) -> dict[str, Cost]:
        profile = self.scratch / "faulty.json"
        profile.write_text(json.dumps({"name": "faulty", "entry": "bench.faulty"}))
        rival = _timed(
            sys.executable, "-m", "bench.rivals", "hypothesis", 10_000, "bench.faulty", exits=1
        )
        return {
            "Hypothesis": Cost(*rival[:2]),
            "bagcheck, Python runner": self.bagcheck("--backend", profile, "--fail-fast", exits=1),
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="ci/bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--scale", type=int, default=1000, help="of the case counts (1000)")
    options = parser.parse_args()
    path = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
    # As in the runners. Threads that spin between the threaded cases would inflate the floor.
    os.environ.update(OMP_NUM_THREADS="1", OMP_WAIT_POLICY="passive", PYTHONPATH=path)
    os.environ["GLIBC_TUNABLES"] = (
        "glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=67108864:"
        "glibc.malloc.mxfast=0:glibc.malloc.hugetlb=1"
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        bench = Bench(options.build, Path(scratch))
        costs = bench.throughput(options.scale)
        print("| | Cases | CPU s | Wall s | Cases per CPU s | x Hypothesis | Cost / floor |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name, cost in costs.items():
            print(
                f"| {name} | {cost.cases} | {cost.cpu:.1f} | {cost.wall:.1f} | {cost.rate:.0f} "
                f"| {cost.rate / costs['Hypothesis'].rate:.1f} "
                f"| {costs['bare libtorch floor'].rate / cost.rate:.2f} |"
            )
        print("\n| To the first shrunk finding | CPU s | Wall s |\n|---|--:|--:|")
        for name, cost in bench.first_finding().items():
            print(f"| {name} | {cost.cpu:.1f} | {cost.wall:.1f} |")
        print("\n| A default run | Cases | CPU s | Wall s |\n|---|--:|--:|--:|")
        for name, cost in bench.default_runs().items():
            print(f"| {name} | {cost.cases} | {cost.cpu:.1f} | {cost.wall:.1f} |")
        print("\n| A million rows | CPU s | MiB | Time / floor | Memory / floor |")
        print("|---|--:|--:|--:|--:|")
        usages = model_costs(options.build / "bin/bagcheck", Path(scratch))
        floor = usages["bare torch floor"]
        for name, usage in usages.items():
            print(
                f"| {name} | {usage.cpu:.2f} | {usage.mebibytes:.0f} "
                f"| {usage.cpu / floor.cpu:.2f} | {usage.mebibytes / floor.mebibytes:.2f} |"
            )


main()
