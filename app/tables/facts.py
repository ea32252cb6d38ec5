"""Facts about cases, such as site or territory, joined from a table on the ID as text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ..core.errors import InputError
from ..core.text import folded
from .read import CASE_COLUMNS, Table

_SESSION_COLUMNS = ("session_id", "session", "ses")
_HEMISPHERE_COLUMNS = ("hemisphere", "lesion_hemisphere", "stroke_hemisphere", "lesion_side")
_SIDES = {"l": "left", "lh": "left", "r": "right", "rh": "right", "b": "both", "bilateral": "both"}


@dataclass(frozen=True)
class Facts:
    """What a table says of a study's cases."""

    table: str | None = None  # its file's name
    names: list[str] = field(default_factory=list)
    by_case: dict[str, dict[str, str]] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)  # IDs in the table that fit no case


def join_facts(table: Table, subjects: Mapping[str, str], id_column: str | None = None) -> Facts:
    """Return a table's facts by case. A subject's row serves all of their cases.

    `subjects` maps each case to its subject.
    """
    case_index = CaseIndex(subjects)
    id_column = table.require([id_column]) if id_column else _find_id_column(table, case_index)
    if not any(row.get(id_column) for row in table.rows.values()):
        raise InputError(f"{table.name} has no row with a value under {id_column}")
    session_column = table.column(_SESSION_COLUMNS)
    fact_columns = [column for column in table.columns if column not in (id_column, session_column)]
    facts = read_facts(table, fact_columns)

    by_case: dict[str, dict[str, str]] = defaultdict(dict)
    first_lines: dict[tuple[str, str], int] = {}
    unmatched_ids = []
    for line, row in table.rows.items():
        row_id = row.get(id_column, "")
        session = table.value(line, session_column).removeprefix("ses-")
        cases = case_index.find(row_id, session)
        if row_id and not cases:
            unmatched_ids.append(f"{row_id} {session}".strip())
        for case in cases:
            for fact, cells in facts.items():
                if not (cell := cells[line]):
                    continue
                if by_case[case].setdefault(fact, cell) != cell:
                    raise InputError(
                        f"{table.name}: lines {first_lines[case, fact]} and {line} give case "
                        f"{case} different values of {fact}"
                    )
                first_lines.setdefault((case, fact), line)
    return Facts(table.name, list(facts), dict(by_case), unmatched_ids)


def read_facts(table: Table, columns: Iterable[str]) -> dict[str, dict[int, str]]:
    """Return the columns' cells by fact and line, with one spelling for each value."""
    hemisphere_column = table.column(_HEMISPHERE_COLUMNS)
    facts = {}
    for column in columns:
        cells = {line: table.value(line, column) for line in table.rows}
        if column == hemisphere_column:
            facts["hemisphere"] = {
                line: _SIDES.get(folded(cell), folded(cell)) for line, cell in cells.items()
            }
        elif table.is_numeric(column):
            facts[column] = {
                line: f"{table.number(line, column):.15g}" if set(cell) & set(".,") else cell
                for line, cell in cells.items()
            }
        else:
            rarest_first = Counter(cells.values()).most_common()[::-1]
            usual_spellings = {folded(cell): cell for cell, _ in rarest_first}
            facts[column] = {line: usual_spellings[folded(cell)] for line, cell in cells.items()}
    return facts


class CaseIndex:
    """A study's cases by their own IDs and their subjects', as a table may write those."""

    def __init__(self, subjects: Mapping[str, str]) -> None:
        self._cases_by_id: dict[str, list[str]] = defaultdict(list)
        self._ids_by_loose_id: dict[str, set[str]] = defaultdict(set)
        for case, subject in subjects.items():
            for exact_id in {case, subject or case}:
                self._cases_by_id[exact_id].append(case)
                self._ids_by_loose_id[_loose_id(exact_id)].add(exact_id)

    def find(self, row_id: str, session: str = "") -> list[str]:
        """Return the cases that an ID names, or of a subject's cases those of one session.

        An exact ID comes first. Letter case and BIDS's `sub-` may differ where no doubt is left.
        """
        if row_id not in self._cases_by_id:
            similar_ids = self._ids_by_loose_id.get(_loose_id(row_id), set())
            if len(similar_ids) == 1:
                (row_id,) = similar_ids
        cases = self._cases_by_id.get(row_id, [])
        if not session or cases == [row_id]:
            return cases
        return [case for case in cases if {session, f"ses-{session}"} & set(case.split("_"))]


def _loose_id(exact_id: str) -> str:
    return folded(exact_id).removeprefix("sub-")


def _find_id_column(table: Table, case_index: CaseIndex) -> str:
    """Return the column with an ID's heading that matches most cases, or else the first column."""

    def match_count(column: str) -> int:
        return sum(bool(case_index.find(row.get(column, ""))) for row in table.rows.values())

    id_columns = [column for column in CASE_COLUMNS if column in table.columns]
    # Any other column of numbers might match IDs such as 7 by chance.
    best_column = max(id_columns or table.columns[:1], key=match_count)
    if not id_columns and not match_count(best_column):
        raise InputError(f"{table.name} has no column of case IDs; name it as `id` under [facts]")
    return best_column
