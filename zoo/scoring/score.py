"""What the runs of one specimen add up to."""

from __future__ import annotations

from dataclasses import dataclass

from zoo.scoring.run import Finding, RunResult
from zoo.specimen import Specimen


@dataclass(frozen=True)
class Score:
    specimen: Specimen
    runs: list[RunResult]

    @property
    def failed_seeds(self) -> int:
        """Seeds on which bagcheck failed the specimen, for whatever reason."""
        return sum(run.exit_code == 1 and bool(run.unexpected) for run in self.runs)

    @property
    def right_kind(self) -> int:
        return sum(bool(self._hits(run)) for run in self.runs)

    @property
    def stable(self) -> bool:
        return len({frozenset(f.id for f in run.unexpected) for run in self.runs}) == 1

    @property
    def single(self) -> bool:
        """Whether each run has one finding for each operator that has any."""
        return all(len({f.op for f in r.unexpected}) == len(r.unexpected) for r in self.runs)

    @property
    def shrunk_indices(self) -> list[int]:
        """The index count of the smallest case, for each seed that found the fault."""
        return self._smallest("indices")

    @property
    def on_threshold(self) -> int:
        threshold = self.specimen.threshold
        if threshold is None:
            return 0
        return self._smallest(threshold.axis.value).count(threshold.smallest_failing)

    @property
    def problems(self) -> list[str]:
        seeds: dict[str, list[str]] = {}
        for run in self.runs:
            if problem := self._problem(run):
                seeds.setdefault(problem, []).append(str(run.seed))
        return [f"{problem} (seed {','.join(on)})" for problem, on in seeds.items()]

    def _hits(self, run: RunResult) -> list[Finding]:
        kinds = {kind.value for kind in self.specimen.kinds}
        return [f for f in run.unexpected if f.kind in kinds and run.exit_code == 1]

    def _smallest(self, feature: str) -> list[int]:
        sizes = ([f.features.get(feature, 0) for f in self._hits(run)] for run in self.runs)
        return [min(found) for found in sizes if found]

    def _problem(self, run: RunResult) -> str | None:
        kinds = ", ".join(sorted({finding.kind for finding in run.unexpected}))
        if run.error:
            return f"ERROR {run.error}"
        if self.specimen.lawful:
            return f"FALSE ALARM {kinds}" if run.exit_code else None
        if self._hits(run):
            return None
        return f"WRONG KIND {kinds}" if run.exit_code and kinds else "MISSED"
