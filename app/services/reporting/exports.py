"""A selection of mask rows, or the whole history, as a file."""

from collections.abc import Iterable, Iterator
from typing import Literal

from ...store.database import Database
from ...tables.write import Row, as_csv, as_ids, as_json, as_xlsx
from ..access.user import User
from ..access.visibility import visibility_of
from ..cases.mask_row import COLUMNS, MaskRow
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..reviewing.history import HISTORY_COLUMNS, full_history

Format = Literal["csv", "json", "ids", "xlsx"]


def export_masks(cases: Cases, user: User, selection: Selection, kind: Format) -> Iterator[bytes]:
    if kind == "ids":
        cases.wait_for_verdicts(selection)
        return as_ids(listed_ids(cases, user, selection))
    rows = cases.all_masks(user, selection)
    if kind == "json":
        return as_json(map(vars, rows))
    names = visibility_of(cases.db, user).facts
    facts = {f"fact_{name}" if name in COLUMNS else name: name for name in names}
    return (as_csv if kind == "csv" else as_xlsx)([*COLUMNS, *facts], _flat(rows, facts))


def listed_ids(cases: Cases, user: User, selection: Selection) -> list[str]:
    """Return the cases of an ID list. One of approved cases holds none that has a flag too."""
    of_all_masks = selection.verdict == "approved" and not (selection.method or selection.show)
    if of_all_masks and not visibility_of(cases.db, user).hidden:
        selection = selection.model_copy(update={"show": "approved"})
    return cases.ids(user, selection)


def export_history(db: Database, user: User) -> Iterator[bytes]:
    return as_csv(HISTORY_COLUMNS, map(vars, full_history(db, user)))


def _flat(rows: Iterable[MaskRow], facts: dict[str, str]) -> Iterator[Row]:
    return (
        vars(row) | {column: row.facts.get(name) for column, name in facts.items()} for row in rows
    )
