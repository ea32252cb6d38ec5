"""Between the database and the workers: the tasks that are due, and their results."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ...core.case import CaseFiles
from ...core.hints import Hint
from ...core.measurement import Score
from ...metrics.cohort import Measured, cohort_hints
from ...pipeline.task import CaseResult, MaskResult, Task
from ...store import cases, preferences
from ...store import selections as selecting
from ...store.common import Record, Values
from ...store.database import now
from ..standing import restand
from ..study import Study, read_setup
from .watcher import UNMEASURED, in_chunks

Stamped = tuple[Task, str]  # with the stamp of the files as they were when it was made


def due_tasks(study: Study, count: int, busy: Collection[str]) -> list[Stamped]:
    with study.db.read() as connection:
        first = cases.due(connection, count + len(busy))
        due = [row for row in first if row.id not in busy][:count]
        earlier = cases.masks_of(connection, [row.id for row in due], "score_key", "score")
    return [
        (Task(CaseFiles.from_json(row.files), study.roots, _scores(row.id, earlier)), row.stamp)
        for row in due
    ]


def record(study: Study, finished: Sequence[tuple[Stamped, CaseResult]]) -> None:
    """A result is dropped if its files changed meanwhile; the case is then still due."""
    pictures = [result.layers and study.pictures.put(result.layers) for _, result in finished]
    with study.db.write() as connection:
        known = cases.get_many(connection, [task.case.id for (task, _), _ in finished])
        case_rows: list[Values] = []
        mask_rows: list[Values] = []
        for ((task, stamp), result), picture in zip(finished, pictures, strict=True):
            case = task.case.id
            if case in known and known[case].stamp == stamp:
                case_rows.append(_case_row(case, result) | {"picture": picture})
                mask_rows += [_mask_row(case, key, mask) for key, mask in result.masks.items()]
        cases.change(connection, case_rows)
        cases.change_masks(connection, mask_rows)
        ids = [row["id"] for row in case_rows]
        restand(connection, ids, read_setup(connection).review.reviews_needed)
        preferences.put(connection, measured_at=now(), cohort_due=True)
    for row in case_rows:
        if (old := known[row["id"]].picture) and old != row["picture"]:
            study.pictures.drop(old)


def all_measurements(study: Study, *columns: str) -> Iterator[Record]:
    """Read a few cases at a time, so that no verdict waits for a large study."""
    after = ""
    while True:
        with study.db.read() as connection:
            rows = selecting.measurements(connection, after, 500, *columns)
        if not rows:
            return
        yield from (row for row in rows if row.method is not None)
        after = rows[-1].sort_key


def record_cohort_hints(study: Study) -> None:
    stored = list(all_measurements(study, *Measured._fields, "hints", "cohort_hints"))
    found = cohort_hints(Measured(*row[: len(Measured._fields)]) for row in stored)
    changed = []
    for row in stored:
        hints = [vars(hint) for hint in found.get((row.case, row.method), [])] or None
        if hints != row.cohort_hints:
            values = {"cohort_hints": hints, "hint_codes": _codes(row.hints, hints)}
            changed.append({"case": row.case, "method": row.method, **values})
    for chunk in in_chunks(changed):
        with study.db.write() as connection:
            cases.change_masks(connection, chunk)
            ids = list({row["case"] for row in chunk})
            restand(connection, ids, read_setup(connection).review.reviews_needed)
    with study.db.write() as connection:
        preferences.put(connection, cohort_due=False)


def _scores(case: str, masks: Sequence[Record]) -> dict[str, Score]:
    return {
        mask.score_key: Score(**mask.score | {"hints": [Hint(**h) for h in mask.score["hints"]]})
        for mask in masks
        if mask.case == case and mask.score
    }


def _case_row(case: str, result: CaseResult) -> Values:
    names = ("expert_digest", "expert_side", "in_template", "notes", "failed")
    return {"id": case, "due": False, "priority": 0} | {
        name: getattr(result, name) for name in names
    }


def _mask_row(case: str, method: str, result: MaskResult) -> Values:
    hints = [vars(hint) for hint in result.hints]
    row: Values = UNMEASURED | vars(result) | {"case": case, "method": method}
    row |= {"hints": hints, "hint_codes": _codes(hints)}
    if score := result.score:
        row["score"] = vars(score) | {"hints": [vars(hint) for hint in score.hints]}
        row |= score.metrics | {"suggestion": score.suggestion, "detection": score.detection}
    return row


def _codes(*lists: list[dict[str, Any]] | None) -> str | None:
    return " ".join(dict.fromkeys(hint["code"] for hints in lists for hint in hints or ())) or None
