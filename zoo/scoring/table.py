"""The detection table."""

from statistics import mean, median

from zoo.scoring.score import Score

_COLUMNS = ("found", "kind", "findings", "same ids", "indices", "threshold", "seconds")


def header(width: int) -> str:
    return _line("specimen", width, _COLUMNS, "result")


def row(score: Score, width: int) -> str:
    """Where seeds differ, findings and indices show the worst; seconds are the mean."""
    specimen, seeds = score.specimen, len(score.trials)
    cells = (
        f"{score.accused}/{seeds}",
        "-" if specimen.lawful else f"{score.right_kind}/{seeds}",
        str(max(len(trial.unexpected) for trial in score.trials)),
        "-" if seeds == 1 or not score.accused else "yes" if score.stable else "no",
        str(max(score.shrunk_indices, default="-")),
        f"{score.on_threshold}/{seeds}" if specimen.threshold else "-",
        f"{mean(trial.seconds for trial in score.trials):.1f}",
    )
    result = "; ".join(score.problems) or ("cleared" if specimen.lawful else "found")
    return _line(specimen.name, width, cells, result)


def totals(scores: list[Score]) -> list[str]:
    faults = [score for score in scores if not score.specimen.lawful]
    lawful = [score for score in scores if score.specimen.lawful]
    shares = {
        "faults found on every seed": [s.accused == len(s.trials) for s in faults],
        "with the right kind": [not s.problems for s in faults],
        "with one finding for each operator": [s.single and s.accused > 0 for s in faults],
        "with the same ids on every seed": [
            s.stable and s.accused > 0 for s in faults if len(s.trials) > 1
        ],
        "size faults shrunk to their threshold": [
            s.on_threshold == len(s.trials) for s in faults if s.specimen.threshold
        ],
        "lawful variants cleared": [not s.problems for s in lawful],
    }
    lines = [f"{label}: {sum(met)} of {len(met)}" for label, met in shares.items() if met]
    if indices := [count for score in faults for count in score.shrunk_indices]:
        lines.append(f"median indices in a shrunk case: {median(indices):g}")
    slowest = max(trial.seconds for score in scores for trial in score.trials)
    return [*lines, f"slowest run: {slowest:.1f} s"]


def _line(name: str, width: int, cells: tuple[str, ...], result: str) -> str:
    aligned = (cell.rjust(len(title)) for cell, title in zip(cells, _COLUMNS))
    return "  ".join((name.ljust(width), *aligned, result))
