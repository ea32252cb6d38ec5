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

Cells = list[list[str]]  # by row, and then by column

CASE_COLUMNS = ("case", "case_id", "participant_id", "subject_id", "subject", "participant", "id")

_OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ZIP_SIGNATURE = b"PK\x03\x04"
_MAX_INFLATED_BYTES = 4 * MAX_TABLE_BYTES
_DELIMITERS = "\t;,|"
_DELIMITER_SAMPLE_CHARS = 20_000
_HEADER_SEARCH_ROWS = 30  # titles and notes may stand above the header
_MAX_KEYS_IN_MESSAGE, _MAX_COLUMNS_IN_MESSAGE = 3, 20

_BLANK_WORDS = {"", "na", "n/a", "#n/a", "nan", "null"}
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # as our own exports write it
# Drops the spaces and apostrophes between thousands, and makes a minus sign plain.
_PLAIN_DIGITS = str.maketrans({" ": "", "\xa0": "", "\u202f": "", "'": "", "’": "", "−": "-"})
_POINT_NUMBER = re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_COMMA_NUMBER = re.compile(r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?")


def column_key(heading: str) -> str:
    """Return a heading as a key: "Lesion side" gives "lesion_side"."""
    return re.sub(r"[\s\-_]+", "_", folded(heading.strip()))


@dataclass(frozen=True)
class Table:
    """A table's cells as text, under the keys of its columns."""

    name: str  # of its file
    columns: list[str]
    rows: dict[int, dict[str, str]]  # by line number
    delimiter: str = ","

    def column(self, keys: Sequence[str]) -> str | None:
        """Return the first of `keys` that is a column, if any is."""
        return next((key for key in keys if key in self.columns), None)

    def require(self, keys: Sequence[str]) -> str:
        """Return the first of `keys` that is a column, or raise InputError."""
        if column := self.column(keys):
            return column
        raise InputError(
            f"{self.name} has no column named {' or '.join(keys[:_MAX_KEYS_IN_MESSAGE])}; "
            f"its columns are {', '.join(self.columns[:_MAX_COLUMNS_IN_MESSAGE])}"
        )

    def value(self, line: int, column: str | None) -> str:
        """Return a cell, with the usual ways to write "no value" read as blank."""
        cell = self.rows[line].get(column or "", "")
        return "" if cell.casefold() in _BLANK_WORDS else cell

    def is_numeric(self, column: str) -> bool:
        """Whether a column has any value, and all of its values are numbers."""
        cells = {self.value(line, column).translate(_PLAIN_DIGITS) for line in self.rows} - {""}
        return bool(cells) and all(any(_number_readings(cell)) for cell in cells)

    def number(self, line: int, column: str) -> float | None:
        """Return a cell as a number, with either decimal mark, or None if blank. 50% is 0.5."""
        cell = self.value(line, column)
        if not cell:
            return None
        digits = cell.removesuffix("%").translate(_PLAIN_DIGITS)
        with_point, with_comma = _number_readings(digits)
        context = f"{self.name}, line {line}: {column} is {cell!r}"
        if not (with_point or with_comma):
            raise InputError(f"{context}, which is not a number")
        if with_point and with_comma and with_point != with_comma:
            mark = self._decimal_mark or ("." if "." in digits and self.delimiter != ";" else None)
            if mark is None:
                raise InputError(
                    f"{context}, which could be {float(with_point):g} or {float(with_comma):g}; "
                    "save the table with decimal points and no thousands separators"
                )
            with_point = with_point if mark == "." else None
        return float(with_point or with_comma or 0) / (100 if cell.endswith("%") else 1)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark of the cells that can be read only one way, if they agree on one."""
        marks = set()
        for cell in {cell for row in self.rows.values() for cell in row.values()}:
            with_point, with_comma = _number_readings(cell.translate(_PLAIN_DIGITS))
            if bool(with_point) != bool(with_comma):
                marks.add("." if with_point else ",")
        return marks.pop() if len(marks) == 1 else None


def read_table_file(path: Path, keys: Collection[str] = CASE_COLUMNS) -> Table:
    """Return the table in a file, as `read_table` reads it."""
    try:
        with path.open("rb") as file:
            return read_table(file.read(MAX_TABLE_BYTES + 1), path.name, keys)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None


def read_table(content: bytes, file_name: str, keys: Collection[str] = CASE_COLUMNS) -> Table:
    """Return the table in a file's bytes.

    Its header is the first full row that names one of `keys`, or else the first full row.
    """
    cells, delimiter = read_cells(content, file_name, keys)
    header_index = _header_index(cells, keys)
    header = cells[header_index]
    columns = [column_key(heading) for heading in header]
    duplicates = [column for column, count in Counter(columns).items() if column and count > 1]
    if duplicates:
        raise InputError(f"{file_name} has two columns named {duplicates[0]}")
    rows = {}
    for line, row in enumerate(cells[header_index + 1 :], header_index + 2):
        if any(row[len(columns) :]):
            raise InputError(f"{file_name}, line {line}: there are more cells than headings")
        if any(row) and row != header:
            rows[line] = {key: cell for key, cell in zip(columns, row, strict=False) if key}
    return Table(file_name, [column for column in columns if column], rows, delimiter)


def read_cells(content: bytes, file_name: str, keys: Collection[str]) -> tuple[Cells, str]:
    """Return every row's cells, and the delimiter. `keys` help to choose it, or the worksheet."""
    if len(content) > MAX_TABLE_BYTES:
        raise TooLargeError(
            f"{file_name} is over the limit of {MAX_TABLE_BYTES:,} bytes for a table"
        )
    if content.startswith(_OLD_EXCEL_SIGNATURE):
        raise InputError(
            f"{file_name} is an old or password-protected Excel file; save it as .xlsx"
        )
    if content.startswith(_ZIP_SIGNATURE):
        cells, delimiter = _workbook_cells(content, file_name, keys), ","
    else:
        cells, delimiter = _delimited_cells(decode(content, file_name), file_name, keys)
    if not any(map(any, cells)):
        raise InputError(f"{file_name} is empty")
    return cells, delimiter


def _number_readings(digits: str) -> tuple[str | None, str | None]:
    """Return the text for `float` if the decimal mark is a point, and if it is a comma; or None."""
    return (
        digits.replace(",", "") if _POINT_NUMBER.fullmatch(digits) else None,
        digits.replace(".", "").replace(",", ".") if _COMMA_NUMBER.fullmatch(digits) else None,
    )


def _names_a_key(row: Sequence[str], keys: Collection[str]) -> bool:
    return any(column_key(cell) in keys for cell in row)


def _header_index(cells: Cells, keys: Collection[str]) -> int:
    """Return the index of the header: a full row, which has over half as many cells as any."""
    first_index = next(index for index, row in enumerate(cells) if any(row))
    indices = range(first_index, len(cells))[:_HEADER_SEARCH_ROWS]
    widths = {index: sum(map(bool, cells[index])) for index in indices}
    full_rows = [index for index, width in widths.items() if 2 * width > max(widths.values())]
    return next((index for index in full_rows if _names_a_key(cells[index], keys)), full_rows[0])


def _delimited_cells(text: str, file_name: str, keys: Collection[str]) -> tuple[Cells, str]:
    """Return the cells of a text, and the delimiter that splits it best."""

    def split(excerpt: str, delimiter: str, strict: bool = False) -> Cells:
        lines = io.StringIO(excerpt, newline=None)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        return [[_FORMULA_GUARD.sub("", cell.strip()) for cell in row] for row in rows]

    def merit(delimiter: str) -> tuple[int, int]:
        """Return how wide a header the delimiter gives, and how many rows it splits."""
        rows = split(text[:_DELIMITER_SAMPLE_CHARS], delimiter)
        header_width = max((len(row) for row in rows if _names_a_key(row, keys)), default=0)
        return header_width, sum(len(row) > 1 for row in rows)

    try:
        delimiter = max(_DELIMITERS, key=merit)
        # An unclosed quote would swallow the rows after it.
        return split(text, delimiter, strict=text.count('"') % 2 == 1), delimiter
    except csv.Error as error:
        raise InputError(
            f"{file_name} has a quotation mark that is never closed: {error}"
        ) from None


def _workbook_cells(content: bytes, file_name: str, keys: Collection[str]) -> Cells:
    """Return the cells of the first worksheet that names one of `keys`, or else of the first."""
    import openpyxl

    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > _MAX_INFLATED_BYTES:
            raise TooLargeError(f"{file_name} inflates to over {_MAX_INFLATED_BYTES:,} bytes")
        by_sheet = []
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
            sheet.reset_dimensions()  # some programs declare a million rows
            by_sheet.append([[_cell_text(cell) for cell in row] for row in sheet.iter_rows()])
    except TooLargeError:
        raise
    except Exception as error:  # openpyxl raises many unrelated types on a bad file
        raise InputError(f"{file_name} is not an xlsx workbook that can be read: {error}") from None
    for cells in by_sheet:
        if any(_names_a_key(row, keys) for row in cells[:_HEADER_SEARCH_ROWS]):
            return cells
    return by_sheet[0] if by_sheet else []


def _cell_text(cell: Any) -> str:
    """Return a worksheet's cell as text, with its leading zeros, and a date without a time."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an ID such as 007
    return str(cell.value).strip().removesuffix(" 00:00:00")
