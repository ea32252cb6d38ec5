"""What commands print. Data go to standard output; progress and messages to standard error."""

import json
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from ..core.errors import InputError

RowsFormat = Literal["table", "csv", "json", "ids", "xlsx"]

MAX_LISTED = 10  # cases, in a message that goes through them one by one
_MAX_IN_A_LINE = 5  # cases, in a message of one line
_BAR_REFRESHES_PER_SECOND = 2

_FORMAT_BY_SUFFIX: dict[str, RowsFormat] = {
    ".csv": "csv",
    ".json": "json",
    ".txt": "ids",
    ".xlsx": "xlsx",
}
_MASK_TABLE_COLUMNS = (
    "case",
    "method",
    "status",
    "suggestion",
    "verdict",
    "dice",
    "hd95_mm",
    "assd_mm",
    "volume_mm3",
    "hints",
    "problem",
)


def say(message: str) -> None:
    """Print a line to standard error."""
    print(message, file=sys.stderr, flush=True)


def first_few(texts: Iterable[str], most: int = _MAX_IN_A_LINE, ending: str = ", …") -> str:
    """Return up to `most` texts with commas between, and then `ending` if there are more."""
    first_texts = list(islice(texts, most + 1))
    line = ", ".join(first_texts[:most])
    return line + ending if len(first_texts) > most else line


@contextmanager
def progress_bar(total: int, words: str = "Preparing cases") -> Iterator[Callable[[int], object]]:
    """Yield a function that takes the number of cases left, and shows it in a terminal."""
    if not sys.stderr.isatty():
        yield lambda cases_left: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, refresh_per_second=_BAR_REFRESHES_PER_SECOND
    ) as bar:
        bar_id = bar.add_task(words, total=total)
        yield lambda cases_left: bar.update(bar_id, completed=total - cases_left)


def format_by_suffix(out: Path | None) -> RowsFormat | None:
    """Return the format that the name of --out implies, or None if it implies none."""
    return _FORMAT_BY_SUFFIX.get(out.suffix.lower()) if out else None


def choose_format(format_option: RowsFormat | None, out: Path | None) -> RowsFormat:
    """Return the format to write: that of --format, or else of --out's name, or else a table."""
    if format_option == "xlsx" and out is None and sys.stdout.isatty():
        raise InputError("xlsx is not text; name a file with --out")
    if output_format := format_option or format_by_suffix(out):
        return output_format
    if out and (suffix := out.suffix.lower()):
        raise InputError(f"{suffix} files cannot be written; use .csv, .xlsx, .json or --format")
    return "table"


def text_table(headings: Mapping[str, str], rows: Iterable[Mapping[str, Any]]) -> list[bytes]:
    """Return lines of aligned text, without blank columns. `headings` is by the rows' keys."""
    from ..core.numbers import figure, in_shown_unit

    def cell(value: Any, column: str) -> str:
        text = ", ".join(value) if isinstance(value, list) else figure(value, column)
        return "".join(letter if letter.isprintable() else " " for letter in text)

    rows = list(rows)
    columns = []
    for key, heading in headings.items():
        cells = [cell(in_shown_unit(row.get(key), key, row.get("metric")), key) for row in rows]
        if any(cells) or not rows:
            is_number = any(isinstance(row.get(key), int | float) for row in rows)
            align = str.rjust if is_number else str.ljust
            width = max(map(len, [heading, *cells]))
            columns.append([align(text, width) for text in (heading, *cells)])
    return [f"{'  '.join(line).rstrip()}\n".encode() for line in zip(*columns, strict=True)]


def plain_table(columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> list[bytes]:
    """Return a `text_table` whose headings are the rows' own keys."""
    return text_table({column: column for column in columns}, rows)


def mask_table(rows: Iterable[object]) -> list[bytes]:
    """Return a `text_table` of the main columns of mask rows."""
    return plain_table(_MASK_TABLE_COLUMNS, map(vars, rows))


def write(chunks: Iterable[bytes], out: Path | None = None) -> None:
    """Write bytes to the file `out`, or else to standard output."""
    if out is None:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    if format_by_suffix(out) == "csv":
        chunks = list(chunks)
        if not all(map(bytes.isascii, chunks)):
            chunks = [BOM_UTF8, *chunks]  # Excel reads accents only after this mark
    with out.open("wb") as file:
        file.writelines(chunks)
    say(f"Wrote {out}")


def write_json(record: Mapping[str, Any], out: Path | None = None) -> None:
    write([f"{json.dumps(record, indent=1)}\n".encode()], out)


def write_rows(
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    output_format: RowsFormat,
    out: Path | None = None,
) -> None:
    """Write rows as CSV, as a workbook, as JSON, or else as aligned text."""
    from ..tables.write import as_csv, as_json, as_xlsx

    if output_format == "csv":
        write(as_csv(columns, rows), out)
    elif output_format == "xlsx":
        write(as_xlsx(columns, rows), out)
    elif output_format == "json":
        write(as_json(rows), out)
    else:
        write(plain_table(columns, rows), out)
