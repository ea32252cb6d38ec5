"""Rows as CSV, JSON, xlsx or PALS's list of IDs, a piece at a time."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..stats.findings import Findings

Row = Mapping[str, Any]
Sheet = tuple[Mapping[str, str], Iterable[Row]]  # each column's heading, and the rows

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_ROWS_AT_ONCE = 500


def as_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else None
    return "; ".join(value) or None if isinstance(value, list) else value


def as_csv(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    lines = ([_as_text(as_cell(row.get(column))) for column in columns] for row in rows)
    chunk = [[_as_text(column) for column in columns]]
    while chunk:
        out = io.StringIO()
        csv.writer(out).writerows(chunk)
        yield out.getvalue().encode()
        chunk = list(islice(lines, _ROWS_AT_ONCE))


def as_json(rows: Iterable[Row]) -> Iterator[bytes]:
    remaining, opening = iter(rows), "[\n"
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        yield (opening + ",\n".join(json.dumps(row, default=vars) for row in chunk)).encode()
        opening = ",\n"
    yield b"[]\n" if opening == "[\n" else b"\n]\n"


def as_ids(cases: Iterable[str]) -> Iterator[bytes]:
    yield "".join(f"{case}\n" for case in cases).encode()


def as_xlsx(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    return _workbook({"masks": (dict(zip(columns, columns, strict=True)), rows)})


def tables_as_xlsx(tables: "Mapping[str, Findings]") -> Iterator[bytes]:
    contents = [{"sheet": name, **vars(table)} for name, table in tables.items()]
    sheets: dict[str, Sheet] = {name: (t.columns, t.rows) for name, t in tables.items() if t.rows}
    headings = {"sheet": "Sheet", "title": "Holds", "note": "Note"}
    return _workbook({"contents": (headings, contents), **sheets})


def in_pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(2**20), b"")


def _workbook(sheets: Mapping[str, Sheet]) -> Iterator[bytes]:
    import xlsxwriter

    with tempfile.TemporaryFile() as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True})
        for name, (headings, rows) in sheets.items():
            _fill(book.add_worksheet(name), headings, rows, book.add_format({"bold": True}))
        book.close()
        yield from in_pieces(file)


def _fill(sheet: Any, headings: Mapping[str, str], rows: Iterable[Row], bold: Any) -> None:
    sheet.freeze_panes(1, 2)
    sheet.set_column(0, len(headings), 14)
    for place, heading in enumerate(headings.values()):
        sheet.write_string(0, place, heading, bold)
    line = 0
    for line, row in enumerate(rows, 1):
        for place, column in enumerate(headings):
            # `write` would take text for a formula or a link.
            if isinstance(cell := as_cell(row.get(column)), str):
                sheet.write_string(line, place, cell)
            elif cell is not None:
                sheet.write_number(line, place, cell)
    sheet.autofilter(0, 0, line, len(headings) - 1)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
