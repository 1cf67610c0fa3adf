"""The detection table."""

from statistics import mean, median

from zoo.scoring.score import Score
from zoo.specimen import Specimen

_COLUMNS = ("found", "kind", "findings", "same ids", "indices", "threshold", "seconds")


def label(specimen: Specimen) -> str:
    return f"{specimen.family}/{specimen.name}"


def header(width: int) -> str:
    return _line("specimen", width, _COLUMNS, "result")


def row(score: Score, width: int) -> str:
    """Where seeds differ, findings and indices show the worst; seconds are the mean."""
    specimen, seeds = score.specimen, len(score.runs)
    cells = (
        f"{score.failed_seeds}/{seeds}",
        "-" if specimen.lawful else f"{score.right_kind}/{seeds}",
        str(max(len(run.unexpected) for run in score.runs)),
        "-" if seeds == 1 or not score.failed_seeds else "yes" if score.stable else "no",
        str(max(score.shrunk_indices, default="-")),
        f"{score.on_threshold}/{seeds}" if specimen.threshold else "-",
        f"{mean(run.seconds for run in score.runs):.1f}",
    )
    result = "; ".join(score.problems) or ("passed" if specimen.lawful else "found")
    return _line(label(specimen), width, cells, result)


def totals(scores: list[Score]) -> list[str]:
    faults = [score for score in scores if not score.specimen.lawful]
    lawful = [score for score in scores if score.specimen.lawful]
    shares = {
        "faults found on every seed": [s.failed_seeds == len(s.runs) for s in faults],
        "with the right kind": [not s.problems for s in faults],
        "with one finding for each operator": [s.single and s.failed_seeds > 0 for s in faults],
        "with the same ids on every seed": [
            s.stable and s.failed_seeds > 0 for s in faults if len(s.runs) > 1
        ],
        "size faults shrunk to their threshold": [
            s.on_threshold == len(s.runs) for s in faults if s.specimen.threshold
        ],
        "lawful variants passed": [not s.problems for s in lawful],
    }
    lines = [f"{what}: {sum(met)} of {len(met)}" for what, met in shares.items() if met]
    if indices := [count for score in faults for count in score.shrunk_indices]:
        lines.append(f"median indices in a shrunk case: {median(indices):g}")
    slowest = max(run.seconds for score in scores for run in score.runs)
    return [*lines, f"slowest run: {slowest:.1f} s"]


def _line(name: str, width: int, cells: tuple[str, ...], result: str) -> str:
    aligned = (cell.rjust(len(title)) for cell, title in zip(cells, _COLUMNS))
    return "  ".join((name.ljust(width), *aligned, result))
