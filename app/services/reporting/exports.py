"""A selection of mask rows, or the whole history, as a file."""

from collections.abc import Iterable, Iterator
from typing import Literal

from ...store.database import Database
from ...tables.write import Row, as_csv, as_ids, as_json, as_xlsx
from ..access.user import User
from ..access.visibility import visibility_of
from ..cases.mask_row import COLUMNS, MaskRow, fact_column
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..reviewing.history import HISTORY_COLUMNS, full_history

Format = Literal["csv", "json", "ids", "xlsx"]


def export_masks(cases: Cases, user: User, selection: Selection, kind: Format) -> Iterator[bytes]:
    """Return the pieces of a file with the selected masks, or with their cases' IDs."""
    if kind == "ids":
        cases.wait_for_verdicts(selection)
        return as_ids(listed_ids(cases, user, selection))
    rows = cases.all_masks(user, selection)
    if kind == "json":
        return as_json(map(vars, rows))
    facts_by_column = {
        fact_column(fact, COLUMNS): fact for fact in visibility_of(cases.db, user).facts
    }
    write = as_csv if kind == "csv" else as_xlsx
    return write([*COLUMNS, *facts_by_column], _with_facts(rows, facts_by_column))


def listed_ids(cases: Cases, user: User, selection: Selection) -> list[str]:
    """Return the cases of an ID list. A list of approved cases omits any with a flag too."""
    means_whole_case = selection.verdict == "approved" and not (selection.method or selection.show)
    if means_whole_case and not visibility_of(cases.db, user).hidden:
        selection = selection.model_copy(update={"show": "approved"})
    return cases.ids(user, selection)


def export_history(db: Database, user: User) -> Iterator[bytes]:
    """Return the pieces of a CSV file with the study's whole history."""
    return as_csv(HISTORY_COLUMNS, map(vars, full_history(db, user)))


def _with_facts(rows: Iterable[MaskRow], facts_by_column: dict[str, str]) -> Iterator[Row]:
    """Yield each row's fields, with a cell for each fact."""
    for row in rows:
        yield vars(row) | {column: row.facts.get(fact) for column, fact in facts_by_column.items()}
