"""Reading ratings from elsewhere: PALS's list, a spreadsheet, or our own export."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from ...core.errors import InputError
from ...core.text import decode, folded
from ...core.words import VERDICTS, Verdict
from ...tables.read import CASE_COLUMNS, Table, column_key, read_table
from ..cases.mask_row import COLUMNS

_VERDICT_COLUMNS = ("verdict", "rating", "qc", "qc_rating", "grade", "decision", "result", "flag")
_METHOD_COLUMNS = ("method", "tool", "algorithm", "model")
_REVIEWER_COLUMNS = ("reviewer", "rater")
_REASON_COLUMNS = ("reasons", "reason")
_NOTE_COLUMNS = ("note", "notes", "comment", "comments")
_PASSES = {"pass", "passed", "ok", "good", "accept", "accepted", "approved"}
_FAILS = {"fail", "failed", "bad", "reject", "rejected", "flagged"}


@dataclass(frozen=True)
class Rating:
    line: int
    case: str
    method: str
    verdict: str  # as written, if it is not known
    reviewer: str
    reasons: str = ""
    note: str = ""
    version: str = ""
    decision: bool = False
    skipped: str | None = None  # why


@dataclass(frozen=True)
class Defaults:
    """What a file leaves unsaid."""

    method: str = ""
    reviewer: str = "imported"
    flag: Verdict = "poor"  # what "fail", or being in PALS's list, means
    grades: Mapping[str, Verdict] = field(default_factory=dict)  # a lab's own, such as 1 to 3

    def verdict_for(self, written: str) -> str:
        word = folded(written)
        known = dict.fromkeys(_PASSES, "pass") | dict.fromkeys(_FAILS, self.flag)
        return (known | {folded(grade): v for grade, v in self.grades.items()}).get(word, word)


def parse_grades(text: str) -> dict[str, Verdict]:
    """Read "1=pass, 2=poor"."""
    grades = {}
    for pair in filter(str.strip, re.split("[,;]", text)):
        grade, _, word = (part.strip() for part in pair.rpartition("="))
        verdict = next((verdict for verdict in VERDICTS if verdict == word.lower()), None)
        if not (grade and verdict):
            raise InputError(
                f"{pair.strip()!r} must look like 1=pass, with one of {', '.join(VERDICTS)}"
            )
        grades[grade] = verdict
    return grades


def read_ratings(
    content: bytes, name: str, methods: Mapping[str, str], defaults: Defaults
) -> tuple[list[Rating], list[str]]:
    """Return the ratings, and the columns that were not used. `methods` has keys by heading."""
    table = read_table(content, name)
    verdict, named = table.column(_VERDICT_COLUMNS), table.column(_METHOD_COLUMNS)
    # Either a column of verdicts, or a column for each method.
    wide = {} if verdict else {c: methods[c] for c in table.columns if c in methods}
    if not (defaults.method or named or wide):
        raise InputError(f"{name} does not say which method was rated; choose one")
    if len(table.columns) == 1 and not content.startswith(b"PK"):
        return list(_listed(decode(content, name), defaults)), []

    case = table.require(CASE_COLUMNS)
    columns = wide or {table.require(_VERDICT_COLUMNS): defaults.method}
    ratings: list[Rating] = []
    for line, row in table.rows.items():
        for column, method in columns.items():
            word = defaults.verdict_for(table.value(line, column))
            rating = Rating(line, row.get(case, ""), row.get(named or "") or method, word, "")
            if word or _is_our_history(table):  # where a blank verdict withdraws an earlier one
                ratings += _with_details(rating, table, defaults)
    details = map(table.column, (_REVIEWER_COLUMNS, _REASON_COLUMNS, _NOTE_COLUMNS))
    used = {case, named, *columns, *details, "version"}
    ours = {*COLUMNS, "decision", "origin"} if "reviewed_at" in table.columns else set()
    return ratings, [column for column in table.columns if column not in used | ours]


def _listed(text: str, defaults: Defaults) -> Iterator[Rating]:
    """An ID or a folder on each line, as PALS writes them."""
    for line, written in enumerate(text.splitlines(), 1):
        if (entry := written.strip().strip('"')) and column_key(entry) not in CASE_COLUMNS:
            case = PurePosixPath(entry).name
            yield Rating(line, case, defaults.method, defaults.flag, defaults.reviewer)


def _is_our_history(table: Table) -> bool:
    return {"origin", "reviewed_at"} <= set(table.columns)


def _with_details(rating: Rating, table: Table, defaults: Defaults) -> Iterator[Rating]:
    def cell(*names: str) -> str:
        return table.value(rating.line, table.column(names))

    rating = replace(
        rating,
        reasons=cell(*_REASON_COLUMNS),
        note=cell(*_NOTE_COLUMNS),
        version=cell("version"),
        decision=_is_our_history(table) and cell("decision").casefold() == "yes",
    )
    # As written, and not by `cell`: people are called Nan and Na. R's and Excel's blanks are not.
    written = table.rows[rating.line].get(table.column(_REVIEWER_COLUMNS) or "", "")
    written = defaults.reviewer if written in ("", "NA", "N/A", "n/a", "#N/A", "NaN") else written
    # Our own exports list everyone behind a verdict. Elsewhere "Surname, Name" is one person.
    names = written.split(",") if "reviewed_at" in table.columns else [written.replace(",", " ")]
    return (replace(rating, reviewer=" ".join(name.split())) for name in names)
