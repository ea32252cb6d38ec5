"""What model developers ask beyond the metrics: a row per lesion, and the best threshold."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.chunks import in_chunks
from ...core.errors import InputError, UnavailableError
from ...core.repairs import Recipe, Repair
from ...core.tuning import MIN_ML, THRESHOLDS, TUNED, TunedMetric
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
_MAX_CHARS_FROM_METHOD = 70  # of a recipe's name, which has to stay within the limit on names


@dataclass(frozen=True)
class Details:
    stage_files: StageFiles
    results: Results

    def scored_cases(self, user: User, method: str = "", metric: str = "dice") -> list[str]:
        """Return the cases in which a method, or any method, has a metric."""
        scores = self.results.evaluation(user).scores
        if method and method not in scores.methods:
            raise InputError(f"there is no method {method}; there are {', '.join(scores.methods)}")
        has_metric = scores.scored & ~np.isnan(scores.metric(metric))
        is_wanted = [method in ("", key) for key in scores.methods]
        return [scores.cases[row] for row in np.flatnonzero(has_metric[:, is_wanted].any(axis=1))]

    def with_maps(self, user: User, method: str) -> list[str]:
        """Return all scored cases of a method, if it has a probability map in any."""
        if not self.scored_cases(user, method, "pr_auc"):
            raise InputError(
                f"{method} has no probability map, or none that can be scored against an expert"
            )
        return self.scored_cases(user, method)

    def lesions(self, user: User, method: str = "") -> Iterator[dict[str, Any]]:
        """Return a row for each lesion, read lazily once every scored case has been analysed."""
        ids = self.scored_cases(user, method)
        self.stage_files.queue.wait_until_analysed(ids, [LESIONS])
        return (
            dict(zip(LESION_COLUMNS, (case, key, *row), strict=True))
            for case, key, content in self._stage_outputs(ids, LESIONS, method)
            for row in json.loads(content)
        )

    def left_to_sweep(self, user: User, method: str) -> int:
        """Return how many cases the tuning still waits for, and move them forward."""
        return sum(
            len(self.stage_files.queue.hurry_unfinished(ids, [SWEEP]))
            for ids in in_chunks(self.with_maps(user, method))
        )

    def tuning(self, user: User, method: str, metric: TunedMetric) -> Tuning:
        """Return the threshold and least lesion size that serve a metric best, once swept."""
        ids = self.with_maps(user, method)
        self.stage_files.queue.wait_until_analysed(ids, [SWEEP])
        sweep_by_case = {
            case: np.frombuffer(content, "<f8")
            for case, _, content in self._stage_outputs(ids, SWEEP, method)
        }
        if not sweep_by_case:
            raise UnavailableError(f"the maps of {method} have just changed; try again")
        with self.stage_files.queue.db.read() as session:
            subjects = cases.subjects(session)
        shape = -1, len(THRESHOLDS), len(MIN_ML), len(TUNED)
        sweeps = np.reshape([*sweep_by_case.values()], shape)
        return tune(sweeps, [subjects.get(case) or case for case in sweep_by_case], metric)

    def _stage_outputs(
        self, ids: Sequence[str], stage: Stage, method: str
    ) -> Iterator[tuple[str, str, bytes]]:
        """Yield the case, method and content of a stage's files, for one method or for all."""
        for chunk in in_chunks(ids):
            with self.stage_files.queue.db.read() as session:
                cases_by_id = cases.get_many(session, chunk)
            for case in chunk:
                if case not in cases_by_id:
                    continue
                run = cases_by_id[case].current_run(stage.name)
                if run is None or run.failure:
                    cause = run.failure if run else "its files have just changed"
                    raise UnavailableError(f"case {case} could not be analysed: {cause}")
                for key in run.files:
                    if method in ("", key):
                        yield case, key, self.stage_files.wait_for(case, stage, key)


def recipe_of(tuning: Tuning, method: str) -> Recipe:
    """Return the recipe that makes a new method from a method's maps, at the tuned settings."""
    steps = [Repair("threshold", tuning.threshold)]
    name = f"{method[:_MAX_CHARS_FROM_METHOD]} at {tuning.threshold:g}"
    if tuning.least_ml:
        steps.append(Repair("drop_small", tuning.least_ml))
        name += f" from {tuning.least_ml:g} mL"
    return Recipe(name, method, tuple(steps), as_method=True)
