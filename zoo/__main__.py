"""Runs bagcheck on the zoo and prints the detection table."""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zoo.catalogue import specimens
from zoo.pairs import added_to
from zoo.scoring import gates, table
from zoo.scoring.run import ROOT, SpecimenRunner
from zoo.scoring.score import Score
from zoo.specimen import Specimen


def seed_list(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        seeds += range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return list(dict.fromkeys(seeds))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m zoo",
        description=__doc__,
        epilog="Arguments after -- go to `bagcheck run`. "
        "Exits 1 on a miss, a wrong kind, a false alarm or a run that did not finish.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these specimens")
    add("--faults", action="store_true", help="only faults")
    add("--lawful", action="store_true", help="only lawful variants")
    add("--forward", action="store_true", help="only forward faults, on an inference-only profile")
    add("--quick", action="store_true", help="only the sample that CI runs, which has every family")
    add("--family", metavar="NAME", help="only this module of zoo/faults, such as padding")
    add("--pairs", action="store_true", help="check pairs of faults with the three gates")
    add("--list", action="store_true", help="name the specimens and run nothing")
    add("--seeds", type=seed_list, default=[1], help="such as 1-5 or 2,7 (default: 1)")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time (default: 1)")
    add("--keep", type=Path, metavar="DIR", help="keep the profiles and reports here")
    add("--bagcheck", default=str(ROOT / "build/bin/bagcheck"), metavar="PATH")
    add("--python", default=sys.executable, metavar="PATH", help="for runners (default: this one)")
    return parser


def _is_chosen(specimen: Specimen, options: argparse.Namespace) -> bool:
    return (
        (not options.names or specimen.name in options.names)
        and (specimen.quick or not options.quick)
        and (specimen.in_forward or not options.forward)
        and options.family in (None, specimen.family)
        and (options.lawful == options.faults or options.lawful == specimen.lawful)
    )


def _score(
    runner: SpecimenRunner, chosen: list[Specimen], seeds: list[int], jobs: int
) -> list[Score]:
    width = max(len(table.label(specimen)) for specimen in chosen)
    print(table.header(width), flush=True)
    scores = []
    pool = ThreadPoolExecutor(jobs)
    try:
        pending = [[pool.submit(runner.run, specimen, s) for s in seeds] for specimen in chosen]
        for specimen, runs in zip(chosen, pending):
            scores.append(Score(specimen, [run.result() for run in runs]))
            print(table.row(scores[-1], width), flush=True)
    finally:
        # Or Ctrl-C would wait for the whole queue.
        pool.shutdown(cancel_futures=True)
    return scores


def _check_pairs(
    runner: SpecimenRunner, chosen: list[Specimen], seeds: list[int], jobs: int
) -> int:
    added = {each.name: added_to(each.name) for each in chosen}
    known = [name for name in added if added[name]]
    problems = 0
    pool = ThreadPoolExecutor(jobs)
    try:
        results = pool.map(lambda name: gates.check_pairs(runner, name, added[name], seeds), known)
        for name, found in zip(known, results):
            print(f"{name}: {len(added[name])} pairs", *found, sep="\n  WRONG ", flush=True)
            problems += len(found)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"\n{sum(map(len, added.values()))} pairs, on {len(seeds)} seeds: {problems} wrong")
    return 1 if problems or not known else 0


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = _parser()
    options = parser.parse_intermixed_args(arguments[:split])
    if unknown := [name for name in options.names if name not in specimens()]:
        parser.error(f"no specimen is named {', '.join(unknown)}; see --list")
    chosen = [specimen for specimen in specimens().values() if _is_chosen(specimen, options)]
    if not chosen:
        parser.error("no specimen matches")
    if options.list:
        for specimen in chosen:
            kinds = ",".join(sorted(kind.value for kind in specimen.kinds))
            print(specimen.name, specimen.family, kinds or "lawful")
        return 0
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    bagcheck, python = (
        shutil.which(program) or parser.error(f"{program} is not a program")
        for program in (options.bagcheck, options.python)
    )

    with tempfile.TemporaryDirectory(prefix="bagcheck-zoo-") as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        runner = SpecimenRunner(
            Path(bagcheck).absolute(),
            python,
            folder,
            arguments[split + 1 :],
            options.forward,
            options.quick,
        )
        if options.pairs:
            return _check_pairs(runner, chosen, options.seeds, options.jobs)
        scores = _score(runner, chosen, options.seeds, options.jobs)
    print("", *table.totals(scores), sep="\n")
    return 1 if any(score.problems for score in scores) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
