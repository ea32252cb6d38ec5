"""Keeping the rows of cases and masks in line with their files."""

from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from ...core.case import CaseFiles
from ...core.chunks import in_chunks
from ...core.kinds import MaskKind
from ...core.measurement import Assessment, MaskResult
from ...core.text import natural_key
from ...pipeline.stages import REGISTER, SCORE
from ...pipeline.stamps import Stamps
from ...store import cases, values
from ...store.derived import Case, CaseMask
from ...store.values import Value
from ..setup import read_setup
from ..standing import derive_standing
from .additions import apply_additions, index_hints
from .queue import CaseQueue
from .tasks import RETRY_ADVICE

_PENDING = Assessment("pending")
_METHODS_WITH_ROWS = Value[list[str] | None]("methods_with_rows", list[str], None)


def store_cases(
    queue: CaseQueue,
    surveyed: Mapping[str, CaseFiles],
    facts: Mapping[str, dict[str, str]],
) -> None:
    """Store the cases of a survey. Those that did not change cost no write."""
    with queue.db.read() as session:
        summaries = cases.inventory(session)
        methods = list(_in_every_case(session))
        same_methods = methods == _METHODS_WITH_ROWS.get(session)
    settled_stamps = {
        case: row.stamp for case, row in summaries.items() if row.present and same_methods
    }
    ordered = sorted(surveyed, key=natural_key)
    positions = {case: position for position, case in enumerate(ordered)}
    for chunk in in_chunks(ordered):
        linked = (
            surveyed[case].with_registration(summaries[case].warp if case in summaries else None)
            for case in chunk
        )
        stamped = [(files, queue.stamp(files)) for files in linked]
        changed = [
            (files, stamps)
            for files, stamps in stamped
            if settled_stamps.get(files.id) != stamps.case
            or summaries[files.id].facts != facts.get(files.id, {})
        ]
        if changed:
            with queue.db.write() as session:
                rows = take_files(session, queue, changed, positions)
                new_facts = {row: facts.get(row.id, {}) for row in rows}
                cases.set_facts(
                    session,
                    {
                        row: case_facts
                        for row, case_facts in new_facts.items()
                        if case_facts != row.facts
                    },
                )
            queue.work_arrived.set()

    gone_ids = [case for case, row in summaries.items() if row.present and case not in surveyed]
    if gone_ids or not same_methods:
        with queue.db.write() as session:
            # Their rows wait, so that they are not scored again if they return.
            cases.mark_gone(session, gone_ids)
            _METHODS_WITH_ROWS.put(session, methods)
            values.note_change(session)


def take_files(
    session: Session,
    queue: CaseQueue,
    stamped: Sequence[tuple[CaseFiles, Stamps]],
    positions: Mapping[str, int],
) -> list[Case]:
    """Return the cases' rows, with their new files and what now has to run.

    A new case takes its position in the queue.
    """
    ids = [files.id for files, _ in stamped]
    stored, masks = cases.get_many(session, ids, gone_too=True), cases.masks_of(session, ids)
    common_kinds, rows = _in_every_case(session), []
    for files, stamps in stamped:
        case = stored.get(files.id) or Case(
            id=files.id,
            sort_key=natural_key(files.id),
            subject=files.subject,
            files=files,
            priority=-positions[files.id],
        )
        session.add(case)
        case.present, case.subject, case.files = True, files.subject, files
        case.stamp, case.keys = stamps.case, stamps.stages
        kinds = common_kinds | {method: source.kind for method, source in files.masks.items()}
        if _match_masks(session, files, masks[files.id], kinds, stamps):
            # Even if the files are back as they once were, their rows have been cleared since.
            queue.outdate(case, SCORE)
        if files.needs_registration and case.warp and not queue.roots.locate(case.warp).exists():
            queue.outdate(case, REGISTER)  # its warp has left the cache
        queue.update(case)
        rows.append(case)
    settle(session, queue, rows, masks)
    return rows


def settle(
    session: Session,
    queue: CaseQueue,
    rows: Sequence[Case],
    masks: dict[str, dict[str, CaseMask]],
    *,
    keeps_baseline: bool = False,
) -> None:
    """Derive all that follows from these cases' runs."""
    apply_additions(session, rows, masks, queue.stages)
    derive_standing(session, rows, masks, keeps_baseline=keeps_baseline)
    # Masks that come back from standard space are scored again when the registration changes.
    via_registration = (case for case in rows if case.files.needs_registration)
    linked = [(case, case.files.with_registration(case.warp)) for case in via_registration]
    stamped = [(case, files, queue.stamp(files)) for case, files in linked]
    if changed := [(files, stamps) for case, files, stamps in stamped if stamps.case != case.stamp]:
        take_files(session, queue, changed, {})


def set_result(mask: CaseMask, result: MaskResult) -> None:
    mask.assessment, mask.metrics, mask.digest = result.assessment, result.metrics, result.digest
    mask.detection, mask.agreement = result.detection, result.agreement
    mask.hints, mask.study_hints = result.hints or None, None
    index_hints(mask)


def _in_every_case(session: Session) -> dict[str, MaskKind]:
    """Return the kind of each method that has a row in every case, by its key."""
    methods = read_setup(session).methods
    return {method.key: method.kind for method in methods if method.treatment.in_every_case}


def _match_masks(
    session: Session,
    case: CaseFiles,
    masks: dict[str, CaseMask],
    kinds: dict[str, MaskKind],
    stamps: Stamps,
) -> bool:
    """Return whether any mask now waits to be read, after adding, clearing and dropping rows."""
    for method in set(masks) - set(kinds):
        session.delete(masks.pop(method))
    any_unread = False
    for method, kind in kinds.items():
        if is_new := method not in masks:
            masks[method] = CaseMask(case=case.id, method=method, kind=kind)
            session.add(masks[method])
        mask, stamp = masks[method], stamps.masks.get(method)
        blank = _PENDING if stamp else _without_a_file(case.owed.get(method))
        if is_new or mask.stamp != stamp or not (stamp or mask.assessment == blank):
            mask.kind, mask.stamp = kind, stamp
            set_result(mask, MaskResult(blank))
            any_unread |= bool(stamp)
    return any_unread


def _without_a_file(failure: str | None) -> Assessment:
    """Return what a row without a file says. `failure` is None unless a job owes the mask."""
    if failure is None:
        return Assessment("missing", "no file")
    if failure:
        return Assessment("unreadable", f"this mask could not be made: {failure}; {RETRY_ADVICE}")
    return Assessment("pending", "this mask is still being made")
