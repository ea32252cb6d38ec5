"""Metrics and hints that later stages add to the rows that the score stage wrote."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...core.hints import codes_of
from ...core.measurement import METRICS, Addition
from ...pipeline.stage import Stage
from ...store.derived import Case, CaseMask


def apply_additions(case: Case, masks: Iterable[CaseMask], stages: Sequence[Stage]) -> None:
    """Show what each stage last gave, but only while its inputs are still the same."""
    for mask in masks:
        for stage in (stage for stage in stages if stage.gives):
            run = case.runs.get(stage.name)
            given = run.additions if run and run.key == case.keys.get(stage.name) else {}
            own = given.get(mask.method, Addition()) if mask.assessment.version else Addition()
            numbers = {name: own.metrics.get(name) for name in stage.gives if name in METRICS}
            if (metrics := replace(mask.metrics, **numbers)) != mask.metrics:  # type: ignore[arg-type]
                mask.metrics = metrics
            others = [hint for hint in mask.hints or () if hint.code not in stage.gives]
            if (hints := [*others, *own.hints] or None) != mask.hints:
                mask.hints = hints
                index_hints(mask)


def index_hints(mask: CaseMask) -> None:
    mask.hint_codes = " ".join(codes_of(mask.all_hints)) or None
