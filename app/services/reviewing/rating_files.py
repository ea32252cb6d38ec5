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
_BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN")  # as R and Excel write them
_ZIP_MAGIC = b"PK"  # a workbook is a zip file


@dataclass(frozen=True)
class Rating:
    """One person's verdict on one mask, as a line of a file gives it."""

    line: int
    case: str
    method: str
    verdict: str  # as written, if it is not known
    reviewer: str
    reasons: str = ""
    note: str = ""
    version: str = ""
    decision: bool = False
    skipped: str | None = None  # why it is not imported


@dataclass(frozen=True)
class Defaults:
    """What to assume where a file of ratings does not say."""

    method: str = ""
    reviewer: str = "imported"
    flag: Verdict = "poor"  # what "fail", or being in PALS's list, means
    grades: Mapping[str, Verdict] = field(default_factory=dict)  # a lab's own, such as 1 to 3

    def verdict_for(self, text: str) -> str:
        """Return the verdict that a cell means, or else its text in lower case."""
        word = folded(text)
        common_words = dict.fromkeys(_PASSES, "pass") | dict.fromkeys(_FAILS, self.flag)
        lab_grades = {folded(grade): verdict for grade, verdict in self.grades.items()}
        return (common_words | lab_grades).get(word, word)


def parse_grades(text: str) -> dict[str, Verdict]:
    """Return the verdicts by grade, from text such as "1=pass, 2=poor"."""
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
    content: bytes, name: str, method_keys: Mapping[str, str], defaults: Defaults
) -> tuple[list[Rating], list[str]]:
    """Return a file's ratings, and the columns that were not used. `method_keys` is by heading."""
    table = read_table(content, name)
    method_column = table.column(_METHOD_COLUMNS)
    # A table has either one column of verdicts, or a column for each method.
    wide_columns = {}
    if not table.column(_VERDICT_COLUMNS):
        wide_columns = {
            column: method_keys[column] for column in table.columns if column in method_keys
        }
    if not (defaults.method or method_column or wide_columns):
        raise InputError(f"{name} does not say which method was rated; choose one")
    if len(table.columns) == 1 and not content.startswith(_ZIP_MAGIC):
        return list(_ratings_of_list(decode(content, name), defaults)), []

    case_column = table.require(CASE_COLUMNS)
    verdict_columns = wide_columns or {table.require(_VERDICT_COLUMNS): defaults.method}
    ratings: list[Rating] = []
    for line, row in table.rows.items():
        for column, column_method in verdict_columns.items():
            verdict = defaults.verdict_for(table.value(line, column))
            method = row.get(method_column or "") or column_method
            rating = Rating(line, row.get(case_column, ""), method, verdict, reviewer="")
            if verdict or _is_our_history(table):  # where a blank verdict withdraws an earlier one
                ratings += _with_details(rating, table, defaults)
    detail_columns = map(table.column, (_REVIEWER_COLUMNS, _REASON_COLUMNS, _NOTE_COLUMNS))
    expected_columns = {case_column, method_column, *verdict_columns, *detail_columns, "version"}
    if _is_our_export(table):
        expected_columns |= {*COLUMNS, "decision", "origin"}
    return ratings, [column for column in table.columns if column not in expected_columns]


def _ratings_of_list(text: str, defaults: Defaults) -> Iterator[Rating]:
    """Yield a flag for each line that holds an ID or a folder, as PALS writes them."""
    for line, line_text in enumerate(text.splitlines(), 1):
        id_or_folder = line_text.strip().strip('"')
        if id_or_folder and column_key(id_or_folder) not in CASE_COLUMNS:
            case = PurePosixPath(id_or_folder).name
            yield Rating(line, case, defaults.method, defaults.flag, defaults.reviewer)


def _is_our_export(table: Table) -> bool:
    """Whether lesionqc wrote the table, as mask rows or as a history."""
    return "reviewed_at" in table.columns


def _is_our_history(table: Table) -> bool:
    return _is_our_export(table) and "origin" in table.columns


def _with_details(rating: Rating, table: Table, defaults: Defaults) -> Iterator[Rating]:
    """Yield a rating with the rest of its line filled in, once for each of the line's reviewers."""

    def cell(*names: str) -> str:
        return table.value(rating.line, table.column(names))

    rating = replace(
        rating,
        reasons=cell(*_REASON_COLUMNS),
        note=cell(*_NOTE_COLUMNS),
        version=cell("version"),
        decision=_is_our_history(table) and cell("decision").casefold() == "yes",
    )
    # Not by `cell`, which would take people called Nan or Na for blanks.
    reviewers = table.rows[rating.line].get(table.column(_REVIEWER_COLUMNS) or "", "")
    if reviewers in _BLANKS:
        reviewers = defaults.reviewer
    # Our own exports list everyone behind a verdict. Elsewhere "Surname, Name" is one person.
    names = reviewers.split(",") if _is_our_export(table) else [reviewers.replace(",", " ")]
    return (replace(rating, reviewer=" ".join(name.split())) for name in names)
