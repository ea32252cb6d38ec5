"""CSV, TSV and xlsx tables as people really save them. Every cell is read as text."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.errors import InputError, TooLargeError
from ..core.limits import MAX_TABLE_BYTES
from ..core.text import decode, folded

CASE_COLUMNS = ("case", "case_id", "participant_id", "subject_id", "subject", "participant", "id")

_BLANK = {"", "na", "n/a", "#n/a", "nan", "null"}
_TITLE_ROWS = 30
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # as our own exports write it
_SPACING = str.maketrans({" ": "", "\xa0": "", "\u202f": "", "'": "", "’": "", "−": "-"})
_WITH_POINT = re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_WITH_COMMA = re.compile(r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?")


def column_key(heading: str) -> str:
    return re.sub(r"[\s\-_]+", "_", folded(heading.strip()))


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: dict[int, dict[str, str]]  # by line number
    delimiter: str = ","

    def column(self, names: Sequence[str]) -> str | None:
        return next((name for name in names if name in self.columns), None)

    def require(self, names: Sequence[str]) -> str:
        if found := self.column(names):
            return found
        raise InputError(
            f"{self.name} has no column named {' or '.join(names[:3])}; "
            f"its columns are {', '.join(self.columns[:20])}"
        )

    def value(self, line: int, column: str | None) -> str:
        """A cell, with the usual ways to write "no value" read as blank."""
        cell = self.rows[line].get(column or "", "")
        return "" if cell.casefold() in _BLANK else cell

    def is_numeric(self, column: str) -> bool:
        cells = {self.value(line, column).translate(_SPACING) for line in self.rows} - {""}
        return bool(cells) and all(any(_readings(cell)) for cell in cells)

    def number(self, line: int, column: str) -> float | None:
        cell = self.value(line, column)
        if not cell:
            return None
        digits = cell.removesuffix("%").translate(_SPACING)
        with_point, with_comma = _readings(digits)
        where = f"{self.name}, line {line}: {column} is {cell!r}"
        if not (with_point or with_comma):
            raise InputError(f"{where}, which is not a number")
        if with_point and with_comma and with_point != with_comma:
            mark = self._decimal_mark or ("." if "." in digits and self.delimiter != ";" else None)
            if mark is None:
                raise InputError(
                    f"{where}, which could be {float(with_point):g} or {float(with_comma):g}; "
                    "save the table with decimal points and no thousands separators"
                )
            with_point = with_point if mark == "." else None
        return float(with_point or with_comma or 0) / (100 if cell.endswith("%") else 1)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What the cells that can be read only one way say of the others."""
        marks = set()
        for cell in {cell for row in self.rows.values() for cell in row.values()}:
            with_point, with_comma = _readings(cell.translate(_SPACING))
            if bool(with_point) != bool(with_comma):
                marks.add("." if with_point else ",")
        return marks.pop() if len(marks) == 1 else None


def read_table_file(path: Path, keys: Collection[str] = CASE_COLUMNS) -> Table:
    try:
        with path.open("rb") as file:
            return read_table(file.read(MAX_TABLE_BYTES + 1), path.name, keys)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def read_table(content: bytes, name: str, keys: Collection[str] = CASE_COLUMNS) -> Table:
    """The header is the first row that names one of `keys`, or else the first full one."""
    grid, delimiter = read_cells(content, name, keys)
    top = _header_line(grid, keys)
    headings = [column_key(cell) for cell in grid[top]]
    repeated = [heading for heading, count in Counter(headings).items() if heading and count > 1]
    if repeated:
        raise InputError(f"{name} has two columns named {repeated[0]}")
    rows = {}
    for line, cells in enumerate(grid[top + 1 :], top + 2):
        if any(cells[len(headings) :]):
            raise InputError(f"{name}, line {line}: there are more cells than headings")
        if any(cells) and cells != grid[top]:
            rows[line] = {key: cell for key, cell in zip(headings, cells, strict=False) if key}
    return Table(name, [heading for heading in headings if heading], rows, delimiter)


def read_cells(content: bytes, name: str, keys: Collection[str]) -> tuple[list[list[str]], str]:
    """Return every row's cells, and the delimiter."""
    if len(content) > MAX_TABLE_BYTES:
        raise TooLargeError(f"{name} is over the limit of {MAX_TABLE_BYTES:,} bytes for a table")
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or password-protected Excel file; save it as .xlsx")
    if content.startswith(b"PK\x03\x04"):
        grid, delimiter = _sheet(content, name, keys), ","
    else:
        grid, delimiter = _delimited(decode(content, name), name, keys)
    if not any(map(any, grid)):
        raise InputError(f"{name} is empty")
    return grid, delimiter


def _readings(digits: str) -> tuple[str | None, str | None]:
    """The number if its decimal mark is a point, and if it is a comma."""
    return (
        digits.replace(",", "") if _WITH_POINT.fullmatch(digits) else None,
        digits.replace(".", "").replace(",", ".") if _WITH_COMMA.fullmatch(digits) else None,
    )


def _names_a_key(cells: Sequence[str], keys: Collection[str]) -> bool:
    return any(column_key(cell) in keys for cell in cells)


def _header_line(grid: list[list[str]], keys: Collection[str]) -> int:
    first = next(line for line, cells in enumerate(grid) if any(cells))
    widths = {line: sum(map(bool, grid[line])) for line in range(first, len(grid))[:_TITLE_ROWS]}
    full = [line for line, width in widths.items() if 2 * width > max(widths.values())]
    return next((line for line in full if _names_a_key(grid[line], keys)), full[0])


def _delimited(text: str, name: str, keys: Collection[str]) -> tuple[list[list[str]], str]:
    def split(part: str, delimiter: str, strict: bool = False) -> list[list[str]]:
        lines = io.StringIO(part, newline=None)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        return [[_FORMULA_GUARD.sub("", cell.strip()) for cell in row] for row in rows]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = split(text[:20_000], delimiter)
        named = max((len(row) for row in rows if _names_a_key(row, keys)), default=0)
        return named, sum(len(row) > 1 for row in rows)

    try:
        delimiter = max("\t;,|", key=fit)
        # An unclosed quote would swallow the rows after it.
        return split(text, delimiter, strict=text.count('"') % 2 == 1), delimiter
    except csv.Error as error:
        raise InputError(f"{name} has a quotation mark that is never closed: {error}") from None


def _sheet(content: bytes, name: str, keys: Collection[str]) -> list[list[str]]:
    import openpyxl

    try:
        inflated = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if inflated > 4 * MAX_TABLE_BYTES:
            raise TooLargeError(f"{name} inflates to over {4 * MAX_TABLE_BYTES:,} bytes")
        grids = []
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
            sheet.reset_dimensions()  # some programs declare a million rows
            grids.append([[_as_shown(cell) for cell in row] for row in sheet.iter_rows()])
    except TooLargeError:
        raise
    except Exception as error:  # openpyxl raises many unrelated types on a bad file
        raise InputError(f"{name} is not an xlsx workbook that can be read: {error}") from None
    named = (grid for grid in grids if any(_names_a_key(row, keys) for row in grid[:_TITLE_ROWS]))
    return next(named, grids[0] if grids else [])


def _as_shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an ID such as 007
    return str(cell.value).strip().removesuffix(" 00:00:00")
