"""What the trials of one specimen add up to."""

from __future__ import annotations

from dataclasses import dataclass

from zoo.scoring.trial import Finding, Trial
from zoo.specimen import Specimen


@dataclass(frozen=True)
class Score:
    specimen: Specimen
    trials: list[Trial]

    @property
    def accused(self) -> int:
        """Seeds on which bagcheck failed the specimen, for whatever reason."""
        return sum(trial.exit_code == 1 and bool(trial.unexpected) for trial in self.trials)

    @property
    def right_kind(self) -> int:
        return sum(bool(self._hits(trial)) for trial in self.trials)

    @property
    def stable(self) -> bool:
        return len({frozenset(f.id for f in trial.unexpected) for trial in self.trials}) == 1

    @property
    def single(self) -> bool:
        """Whether each run has one finding for each operator that has any."""
        return all(len({f.op for f in t.unexpected}) == len(t.unexpected) for t in self.trials)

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
        for trial in self.trials:
            if problem := self._problem(trial):
                seeds.setdefault(problem, []).append(str(trial.seed))
        return [f"{problem} (seed {','.join(on)})" for problem, on in seeds.items()]

    def _hits(self, trial: Trial) -> list[Finding]:
        kinds = {kind.value for kind in self.specimen.kinds}
        return [f for f in trial.unexpected if f.kind in kinds and trial.exit_code == 1]

    def _smallest(self, feature: str) -> list[int]:
        sizes = ([f.features.get(feature, 0) for f in self._hits(trial)] for trial in self.trials)
        return [min(found) for found in sizes if found]

    def _problem(self, trial: Trial) -> str | None:
        kinds = ", ".join(sorted({finding.kind for finding in trial.unexpected}))
        if trial.trouble:
            return f"ERROR {trial.trouble}"
        if self.specimen.lawful:
            return f"FALSE ALARM {kinds}" if trial.exit_code else None
        if self._hits(trial):
            return None
        return f"WRONG KIND {kinds}" if trial.exit_code and kinds else "MISSED"
