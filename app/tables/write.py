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
_Sheet = tuple[Mapping[str, str], Iterable[Row]]  # each column's heading, and the rows

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_ROWS_PER_PIECE = 500
_BYTES_PER_PIECE = 2**20
_COLUMN_WIDTH_CHARS = 14
_FROZEN_ROWS, _FROZEN_COLUMNS = 1, 2  # they stay in view


def as_csv(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """Yield a CSV file in UTF-8: the header, and then the rows in pieces."""
    lines = ([_guard_formula(_as_cell(row.get(column))) for column in columns] for row in rows)
    piece = [[_guard_formula(column) for column in columns]]
    while piece:
        text = io.StringIO()
        csv.writer(text).writerows(piece)
        yield text.getvalue().encode()
        piece = list(islice(lines, _ROWS_PER_PIECE))


def as_json(rows: Iterable[Row]) -> Iterator[bytes]:
    """Yield a JSON array in pieces, with a row on each line."""
    rows = iter(rows)
    prefix = "[\n"
    while piece := list(islice(rows, _ROWS_PER_PIECE)):
        yield (prefix + ",\n".join(json.dumps(row, default=vars) for row in piece)).encode()
        prefix = ",\n"
    yield b"[]\n" if prefix == "[\n" else b"\n]\n"


def as_ids(cases: Iterable[str]) -> Iterator[bytes]:
    """Yield a text with a case's ID on each line."""
    yield "".join(f"{case}\n" for case in cases).encode()


def as_xlsx(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """Yield a workbook in pieces, with the rows on one sheet."""
    return _workbook({"masks": ({column: column for column in columns}, rows)})


def tables_as_xlsx(tables: "Mapping[str, Findings]") -> Iterator[bytes]:
    """Yield a workbook in pieces: a sheet of contents, and one for each table that has rows."""
    contents = [{"sheet": name, **vars(table)} for name, table in tables.items()]
    sheets: dict[str, _Sheet] = {
        name: (table.columns, table.rows) for name, table in tables.items() if table.rows
    }
    headings = {"sheet": "Sheet", "title": "Holds", "note": "Note"}
    return _workbook({"contents": (headings, contents), **sheets})


def in_pieces(file: IO[bytes]) -> Iterator[bytes]:
    """Yield an open file's bytes in pieces, from its start."""
    file.seek(0)
    return iter(lambda: file.read(_BYTES_PER_PIECE), b"")


def _workbook(sheets: Mapping[str, _Sheet]) -> Iterator[bytes]:
    """Yield an xlsx file in pieces. It is built on disk, so that its rows need little memory."""
    import xlsxwriter

    with tempfile.TemporaryFile() as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True})
        for name, (headings, rows) in sheets.items():
            _fill_sheet(book.add_worksheet(name), headings, rows, book.add_format({"bold": True}))
        book.close()
        yield from in_pieces(file)


def _fill_sheet(
    sheet: Any, headings: Mapping[str, str], rows: Iterable[Row], heading_format: Any
) -> None:
    sheet.freeze_panes(_FROZEN_ROWS, _FROZEN_COLUMNS)
    sheet.set_column(0, len(headings), _COLUMN_WIDTH_CHARS)
    for index, heading in enumerate(headings.values()):
        sheet.write_string(0, index, heading, heading_format)
    line = 0
    for line, row in enumerate(rows, 1):
        for index, column in enumerate(headings):
            # `write` would take text for a formula or a link.
            if isinstance(cell := _as_cell(row.get(column)), str):
                sheet.write_string(line, index, cell)
            elif cell is not None:
                sheet.write_number(line, index, cell)
    sheet.autofilter(0, 0, line, len(headings) - 1)


def _as_cell(field: Any) -> Any:
    """Return a row's field as a cell: "yes" for true, a list as one text, None for a blank."""
    if isinstance(field, bool):
        return "yes" if field else None
    if isinstance(field, list):
        return "; ".join(field) or None
    return field


def _guard_formula(cell: Any) -> Any:
    """Return a cell, with an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
