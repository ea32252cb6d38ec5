"""A case's map of what looks abnormal, for the viewer and for repairs."""

from collections import defaultdict
from contextlib import suppress

from ...core.anatomy import why_no_opinion
from ...core.chunks import in_chunks
from ...core.errors import InputError, NotFoundError, UnavailableError
from ...pipeline.stage import MAP
from ...pipeline.stages import ABNORMALITY
from ...store import anatomy, cases
from ...store.database import Database
from ...store.derived import Case
from .stage_files import StageFiles


def why_no_map(case: Case) -> str | None:
    """Return why the scan gives no opinion. It is None if it gives one, or may yet do so."""
    if case.files.scan is None:
        return "the case has no scan"
    run = case.current_run(ABNORMALITY.name)
    placement = case.fit.placement if case.fit and case.placement == "waiting" else case.placement
    stage_problem = (run.failure or (run.fit.problem if run.fit else None)) if run else None
    return why_no_opinion(placement, case.fit) or stage_problem


def map_file(files: StageFiles, case: str) -> bytes:
    """Return a case's map as `AbnormalityMap.to_bytes` wrote it, and wait for it if need be."""
    with suppress(NotFoundError):
        _require_a_map(files.queue.db, case)
        return files.wait_for(case, ABNORMALITY, MAP)
    _require_a_map(files.queue.db, case)  # the stage has now said why there is none
    raise UnavailableError(f"the scan of case {case} has just changed; try again")


def _require_a_map(db: Database, case: str) -> None:
    with db.read() as session:
        if why := why_no_map(cases.get(session, case)):
            raise InputError(f"there is no map of what looks abnormal: {why}")


def reasons_for_no_map(db: Database) -> dict[str, list[str]]:
    """Return the cases whose scan gives no opinion, by the reason."""
    by_reason = defaultdict(list)
    with db.read() as session:
        for chunk in in_chunks(anatomy.case_ids(session)):
            for case in sorted(
                cases.get_many(session, chunk).values(), key=lambda row: row.sort_key
            ):
                if why := why_no_map(case):
                    by_reason[why].append(case.id)
    return by_reason
