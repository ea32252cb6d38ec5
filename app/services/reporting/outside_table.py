"""A table of mask rows from elsewhere, made ready for the same statistics as a study."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import InputError, TooLargeError
from ...core.kinds import OWN_METHODS
from ...core.limits import MAX_METHODS
from ...core.measurement import METRICS
from ...core.text import folded
from ...core.words import Policy
from ...stats.bootstrap import bootstrap
from ...stats.evaluation import Tables, headline, under_policy, whatever_the_policy
from ...stats.score_table import WORDS, ScoreTable
from ...tables.facts import read_facts
from ...tables.read import CASE_COLUMNS, Table, read_table_file
from ..cases.mask_row import COLUMNS

_SHARE_METRICS = [name for name, metric in METRICS.items() if metric.is_share]
# What spreadsheets and scripts put in the case's column of a row that sums up the others.
_SUMMARY_ROW_NAME = re.compile(
    r"(?:(?:mean|average|avg|mittelwert|moyenne|median?|sd|std|st(?:d|andard)?\.? ?dev(?:iation)?"
    r"|sem?|iqr|q[13]|min(?:imum)?|max(?:imum)?|(?:grand )?total|sum|overall|count|[257][05]%)"
    r"[\W_]*)+",
    re.I,
)
_NOT_EXCLUDED = ("", "no", "false", "0")
_MAX_NUMBER = 1e12  # far above any real volume, distance or time

Notify = Callable[[str], object]  # shows the user a remark on how the table was read


def _ignore(message: str) -> None:
    pass


def evaluate_table(
    path: Path,
    policy: Policy,
    not_compared: Collection[str],
    *,
    with_intervals: bool,
    tell: Notify = _ignore,
) -> tuple[str, Tables]:
    """Return the headline and the tables that a study's results page would show."""
    scores = read_score_table(path, not_compared, tell)
    general = whatever_the_policy(scores)
    if not (scores.outcome != "").any():
        if policy != "all":
            raise InputError(
                f"the policy {policy} needs a verdict or suggestion column in {path.name}"
            )
        del general["verdicts"], general["policies"]
    tables = under_policy(scores, policy) | general
    return headline(scores), tables | (bootstrap(scores, policy) if with_intervals else {})


def read_score_table(
    path: Path, not_compared: Collection[str] = (), tell: Notify = _ignore
) -> ScoreTable:
    """Return a table's masks by case and method, with whichever metrics they have.

    Every row that is not marked as excluded is taken. Columns that are not known become facts.
    """
    table = read_table_file(path)
    case_column, method_column = table.require(CASE_COLUMNS), table.require(("method",))
    table.require(list(METRICS))
    summary_lines = [
        line for line in table.rows if _SUMMARY_ROW_NAME.fullmatch(table.value(line, case_column))
    ]
    if summary_lines:
        names = ", ".join(dict.fromkeys(table.value(line, case_column) for line in summary_lines))
        tell(f"The rows named {names} sum up the others, so they are left out.")
        rows = {line: row for line, row in table.rows.items() if line not in summary_lines}
        table = replace(table, rows=rows)
    if not table.rows:
        raise InputError(f"{table.name} has a header but no rows")
    columns: dict[str, list[Any]] = _cases_and_methods(table, case_column, method_column)
    numeric_columns = [name for name in (*METRICS, "run_time_s") if name in table.columns]
    for name in numeric_columns:
        columns[name] = [_number(table, line, name) for line in table.rows]
    for name in WORDS:
        columns[name] = [folded(table.value(line, name)) for line in table.rows]
    for name in {"subject", "excluded"} & set(table.columns):
        columns[name] = [table.value(line, name) for line in table.rows]
    if "excluded" in columns:
        columns["excluded"] = [cell.lower() not in _NOT_EXCLUDED for cell in columns["excluded"]]
    columns["status"] = [status or "ok" for status in columns["status"]]

    methods = dict.fromkeys(columns["method"])
    if len(methods) > MAX_METHODS:
        raise TooLargeError(f"{table.name} has {len(methods)} methods; the limit is {MAX_METHODS}")
    if unknown_methods := set(not_compared) - set(methods):
        raise InputError(
            f"{table.name} has no method {unknown_methods.pop()}; it has {', '.join(methods)}"
        )
    fact_columns = [
        name for name in table.columns if name not in (case_column, *COLUMNS, *numeric_columns)
    ]
    facts: dict[str, dict[str, str]] = {case: {} for case in columns["case"]}
    for name, cells in read_facts(table, fact_columns).items():
        for case, cell in zip(columns["case"], cells.values(), strict=True):
            facts[case][name] = facts[case].get(name) or cell
    never_compared = [key for key, method in OWN_METHODS.items() if not method.compared]
    compared = {name: name not in (*not_compared, *never_compared) for name in methods}
    return ScoreTable.of_columns(columns, compared, facts, takes_every_row=True)


def _cases_and_methods(table: Table, case_column: str, method_column: str) -> dict[str, list[str]]:
    """Return the columns `case` and `method`, with each method spelt as it first is.

    A blank cell is refused, and so is a mask with two rows.
    """
    spellings: dict[str, str] = {}
    lines: dict[tuple[str, str], int] = {}
    for line, row in table.rows.items():
        if not (row.get(case_column) and row.get(method_column)):
            raise InputError(f"{table.name}, line {line}: the case or the method is blank")
        case = row[case_column]
        method = spellings.setdefault(folded(row[method_column]), row[method_column])
        if (first_line := lines.setdefault((case, method), line)) != line:
            raise InputError(
                f"{table.name}: lines {first_line} and {line} are both {method} in case {case}"
            )
    return {"case": [case for case, _ in lines], "method": [method for _, method in lines]}


def _number(table: Table, line: int, column: str) -> float | None:
    """Return a cell's number, without the sign of an error. One out of range is refused."""
    if table.value(line, column).lower() in ("inf", "infinity"):  # some tools' distance to nothing
        return math.inf
    number = table.number(line, column)
    if number is None:
        return None
    if column in METRICS and METRICS[column].is_error:
        number = abs(number)
    is_share = column in _SHARE_METRICS
    if not 0 <= number <= (1 if is_share else _MAX_NUMBER):
        limits = "between 0 and 1" if is_share else "0 or more"
        if not is_share and number > _MAX_NUMBER:
            limits = f"{_MAX_NUMBER:g} or less"
        raise InputError(f"{table.name}, line {line}: {column} is {number:g}; it must be {limits}")
    return number
