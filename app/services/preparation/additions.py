"""What the slow stages add to the rows that the score stage wrote."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from ...core.anatomy import Fit, Location
from ...core.hints import codes_of
from ...core.measurement import METRICS, Addition
from ...core.words import EXPERT
from ...pipeline.stage import WARP, Stage
from ...pipeline.stages import NORMALISE, REGISTER
from ...store import anatomy
from ...store.derived import Case, CaseMask
from .stage_files import anatomy_path
from .tasks import RETRY_ADVICE


def apply_additions(
    session: Session,
    rows: Sequence[Case],
    masks: Mapping[str, Mapping[str, CaseMask]],
    stages: Sequence[Stage],
) -> None:
    """Show what each stage last gave, but only while its inputs are still the same."""
    with session.no_autoflush:
        rejected = anatomy.rejected_scans(session, [case.id for case in rows])
    for case in rows:
        _set_placement(case, rejected.get(case.id))
        case.expert_location = _location(case, EXPERT)
        for mask in masks[case.id].values():
            mask.location = _location(case, mask.method)
            _add_to(mask, case, (stage for stage in stages if stage.gives))


def _set_placement(case: Case, rejected_scan: str | None) -> None:
    registered, normalised = (case.current_run(stage.name) for stage in (REGISTER, NORMALISE))
    case.fit = next((run.fit for run in (normalised, registered) if run and run.fit), None)
    if normalised and normalised.failure:
        case.fit = Fit("none", problem=f"{normalised.failure}; {RETRY_ADVICE}")
    is_rejected = case.fit is not None and case.fit.scan == rejected_scan
    placement = case.fit.placement if normalised and case.fit else "waiting"
    case.placement = "rejected" if is_rejected else placement
    is_good = (
        registered and registered.fit and registered.fit.placement == "placed" and not is_rejected
    )
    case.warp = anatomy_path(registered.files[WARP]) if registered and is_good else None


def _location(case: Case, name: str) -> Location | None:
    """Return where a mask, or the expert's, lies in standard space, if that may be used."""
    run = case.current_run(NORMALISE.name) if case.placement == "placed" else None
    location = run.additions.get(name, Addition()).location if run else None
    return replace(location, file=run.files[name]) if run and location else None


def _add_to(mask: CaseMask, case: Case, stages: Iterable[Stage]) -> None:
    for stage in stages:
        run = case.current_run(stage.name)
        applies = mask.assessment.version and not (stage.slow and case.placement == "rejected")
        addition = run.additions.get(mask.method, Addition()) if run and applies else Addition()
        added_metrics = {
            name: addition.metrics.get(name) for name in stage.gives if name in METRICS
        }
        if (metrics := replace(mask.metrics, **added_metrics)) != mask.metrics:  # type: ignore[arg-type]
            mask.metrics = metrics
        other_hints = [hint for hint in mask.hints or () if hint.code not in stage.gives]
        if (hints := [*other_hints, *addition.hints] or None) != mask.hints:
            mask.hints = hints
            index_hints(mask)


def index_hints(mask: CaseMask) -> None:
    """Note the codes of a mask's hints in the column that filters read."""
    mask.hint_codes = " ".join(codes_of(mask.all_hints)) or None
