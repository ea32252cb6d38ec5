"""A selection of mask rows, or the whole history, as a file."""

from collections.abc import Iterable, Iterator
from typing import Literal

from ...tables.write import Row, as_csv, as_ids, as_json, as_xlsx
from ..access.user import User
from ..access.visibility import Sight
from ..cases.mask_row import COLUMNS, MaskRow
from ..cases.rows import all_masks, case_ids
from ..cases.selection import Selection
from ..reviewing.history import PastReview, full_history
from ..study import Study

Format = Literal["csv", "json", "ids", "xlsx"]


def export_masks(study: Study, user: User, selection: Selection, kind: Format) -> Iterator[bytes]:
    sight = Sight.of(study, user)
    if kind == "ids":
        # A list of approved cases must not hold one that has a flagged mask too.
        if selection.verdict == "approved" and not (
            selection.method or selection.show or sight.hidden
        ):
            selection = selection.model_copy(update={"show": "approved"})
        return as_ids(case_ids(study, user, selection))
    rows = all_masks(study, user, selection)
    if kind == "json":
        return as_json(map(vars, rows))
    facts = {f"fact_{name}" if name in COLUMNS else name: name for name in sight.facts}
    return (as_csv if kind == "csv" else as_xlsx)([*COLUMNS, *facts], _flat(rows, facts))


def export_history(study: Study, user: User) -> Iterator[bytes]:
    return as_csv(list(PastReview.__annotations__), map(vars, full_history(study, user)))


def _flat(rows: Iterable[MaskRow], facts: dict[str, str]) -> Iterator[Row]:
    return (
        vars(row) | {column: row.facts.get(name) for column, name in facts.items()} for row in rows
    )
