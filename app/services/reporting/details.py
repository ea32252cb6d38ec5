"""What model developers ask beyond the metrics: a row per lesion, and the best threshold."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.chunks import in_chunks
from ...core.errors import InputError, UnavailableError
from ...core.repairs import Recipe, Repair
from ...core.tuning import LEAST_ML, THRESHOLDS, TUNED, TunedMetric
from ...pipeline.stage import Stage
from ...pipeline.stages import LESIONS, SWEEP
from ...stats.tuning import Tuning, tune
from ...store import cases
from ..access.user import User
from ..preparation.stage_files import StageFiles
from .results import Results

LESION_COLUMNS = (
    *("case", "method", "source", "lesion", "volume_mm3", "x", "y", "z", "side"),
    *("matched", "dice", "match_volume_mm3", "covered"),
)


@dataclass(frozen=True)
class Details:
    files: StageFiles
    results: Results

    def scored_cases(self, user: User, method: str = "", metric: str = "dice") -> list[str]:
        """Return the cases in which a method, or any method, has a metric."""
        cohort = self.results.evaluation(user).cohort
        if method and method not in cohort.methods:
            raise InputError(f"there is no method {method}; there are {', '.join(cohort.methods)}")
        has = (cohort.scored & ~np.isnan(cohort.metric(metric)))[
            :, [method in ("", m) for m in cohort.methods]
        ]
        return [cohort.cases[at] for at in np.flatnonzero(has.any(axis=1))]

    def with_maps(self, user: User, method: str) -> list[str]:
        """Return all scored cases of a method, if it has a probability map in any."""
        if not self.scored_cases(user, method, "pr_auc"):
            raise InputError(
                f"{method} has no probability map, or none that can be scored against an expert"
            )
        return self.scored_cases(user, method)

    def lesions(self, user: User, method: str = "") -> Iterator[dict[str, Any]]:
        """Wait for the rows, and then read them as they are wanted."""
        self.files.queue.wait_until_analysed(ids := self.scored_cases(user, method), [LESIONS])
        return (
            dict(zip(LESION_COLUMNS, (case, key, *row), strict=True))
            for case, key, content in self._files(ids, LESIONS, method)
            for row in json.loads(content)
        )

    def left_to_sweep(self, user: User, method: str) -> int:
        """Return how many cases the tuning still waits for, and move them forward."""
        return sum(
            len(self.files.queue.hurry_unfinished(ids, [SWEEP]))
            for ids in in_chunks(self.with_maps(user, method))
        )

    def tuning(self, user: User, method: str, metric: TunedMetric) -> Tuning:
        self.files.queue.wait_until_analysed(ids := self.with_maps(user, method), [SWEEP])
        found = {
            case: np.frombuffer(own, "<f8") for case, _, own in self._files(ids, SWEEP, method)
        }
        if not found:
            raise UnavailableError(f"the maps of {method} have just changed; try again")
        with self.files.queue.db.read() as session:
            subjects = cases.subjects(session)
        sweeps = np.reshape([*found.values()], (-1, len(THRESHOLDS), len(LEAST_ML), len(TUNED)))
        return tune(sweeps, [subjects.get(case) or case for case in found], metric)

    def _files(
        self, ids: Sequence[str], stage: Stage, method: str
    ) -> Iterator[tuple[str, str, bytes]]:
        for chunk in in_chunks(ids):
            with self.files.queue.db.read() as session:
                found = cases.get_many(session, chunk)
            for case in filter(found.__contains__, chunk):
                run = found[case].current_run(stage.name)
                if run is None or run.failure:
                    cause = run.failure if run else "its files have just changed"
                    raise UnavailableError(f"case {case} could not be analysed: {cause}")
                for key in (key for key in run.files if method in ("", key)):
                    yield case, key, self.files.wait_for(case, stage, key)


def recipe_of(tuning: Tuning, method: str) -> Recipe:
    steps = [Repair("threshold", tuning.threshold)]
    steps += [Repair("drop_small", tuning.least_ml)] if tuning.least_ml else []
    name = f"{method[:70]} at {tuning.threshold:g}"
    name += f" from {tuning.least_ml:g} mL" if tuning.least_ml else ""
    return Recipe(name, method, tuple(steps), as_method=True)
