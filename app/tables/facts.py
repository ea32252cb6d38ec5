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
    table: str | None = None
    names: list[str] = field(default_factory=list)
    by_case: dict[str, dict[str, str]] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)  # IDs in the table that fit no case


def join_facts(table: Table, subjects: Mapping[str, str], id_column: str | None = None) -> Facts:
    """`subjects` maps each case to its subject. A subject's row serves all of their cases."""
    index = CaseIndex(subjects)
    key = table.require([id_column]) if id_column else _id_column(table, index)
    if not any(row.get(key) for row in table.rows.values()):
        raise InputError(f"{table.name} has no row with a value under {key}")
    session = table.column(_SESSION_COLUMNS)
    columns = read_facts(table, [name for name in table.columns if name not in (key, session)])

    by_case: dict[str, dict[str, str]] = defaultdict(dict)
    lines: dict[tuple[str, str], int] = {}
    unmatched = []
    for line, row in table.rows.items():
        written, visit = row.get(key, ""), table.value(line, session).removeprefix("ses-")
        cases = index.find(written, visit)
        if written and not cases:
            unmatched.append(f"{written} {visit}".strip())
        for case in cases:
            for name, values in columns.items():
                if (value := values[line]) and by_case[case].setdefault(name, value) != value:
                    raise InputError(
                        f"{table.name}: lines {lines[case, name]} and {line} give case {case} "
                        f"different values of {name}"
                    )
                lines.setdefault((case, name), line)
    return Facts(table.name, list(columns), dict(by_case), unmatched)


def read_facts(table: Table, columns: Iterable[str]) -> dict[str, dict[int, str]]:
    """Each column by line, with one spelling for each value."""
    hemisphere = table.column(_HEMISPHERE_COLUMNS)
    facts = {}
    for column in columns:
        cells = {line: table.value(line, column) for line in table.rows}
        if column == hemisphere:
            facts["hemisphere"] = {n: _SIDES.get(folded(c), folded(c)) for n, c in cells.items()}
        elif table.is_numeric(column):
            facts[column] = {
                line: f"{table.number(line, column):.15g}" if set(cell) & set(".,") else cell
                for line, cell in cells.items()
            }
        else:
            usual = {folded(cell): cell for cell, _ in Counter(cells.values()).most_common()[::-1]}
            facts[column] = {line: usual[folded(cell)] for line, cell in cells.items()}
    return facts


class CaseIndex:
    """Exact IDs first; then without letter case or BIDS's `sub-`, where that leaves no doubt."""

    def __init__(self, subjects: Mapping[str, str]) -> None:
        self._cases: dict[str, list[str]] = defaultdict(list)
        self._loose: dict[str, set[str]] = defaultdict(set)
        for case, subject in subjects.items():
            for name in {case, subject or case}:
                self._cases[name].append(case)
                self._loose[_loosely(name)].add(name)

    def find(self, written: str, session: str = "") -> list[str]:
        if (
            written not in self._cases
            and len(near := self._loose.get(_loosely(written), set())) == 1
        ):
            (written,) = near
        cases = self._cases.get(written, [])
        if not session or cases == [written]:
            return cases
        return [case for case in cases if {session, f"ses-{session}"} & set(case.split("_"))]


def _loosely(name: str) -> str:
    return folded(name).removeprefix("sub-")


def _id_column(table: Table, index: CaseIndex) -> str:
    def matches(column: str) -> int:
        return sum(bool(index.find(row.get(column, ""))) for row in table.rows.values())

    named = [column for column in CASE_COLUMNS if column in table.columns]
    # Any other column of numbers might match IDs such as 7 by chance.
    best = max(named or table.columns[:1], key=matches)
    if not named and not matches(best):
        raise InputError(f"{table.name} has no column of case IDs; name it as `id` under [facts]")
    return best
