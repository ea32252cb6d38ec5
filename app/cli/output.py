"""Data go to standard output; progress and messages to standard error."""

import json
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MOST_LISTED = 10  # cases, in a message that goes through them one by one

_SHOWN = "case method status suggestion verdict dice hd95_mm assd_mm volume_mm3 hints problem"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def write(pieces: Iterable[bytes], out: Path | None = None) -> None:
    if out is None:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
        return
    if out.suffix.lower() == ".csv":  # Excel reads accents only after this mark
        pieces = list(pieces)
        pieces = pieces if all(map(bytes.isascii, pieces)) else [BOM_UTF8, *pieces]
    with out.open("wb") as file:
        file.writelines(pieces)
    say(f"Wrote {out}")


@contextmanager
def progress_bar(total: int, words: str = "Preparing cases") -> Iterator[Callable[[int], object]]:
    """Gives a function that is told how many cases are left."""
    if not sys.stderr.isatty():
        yield lambda left: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(words, total=total)
        yield lambda left: bar.update(task, completed=total - left)


def as_table(columns: Mapping[str, str], rows: Iterable[Mapping[str, Any]]) -> list[bytes]:
    """Aligned text, without the columns that are blank throughout."""
    from ..core.numbers import figure, in_shown_unit

    def cell(value: Any, column: str) -> str:
        text = ", ".join(value) if isinstance(value, list) else figure(value, column)
        return "".join(letter if letter.isprintable() else " " for letter in text)

    listed = list(rows)
    printed = []
    for key, heading in columns.items():
        cells = [cell(in_shown_unit(row.get(key), key, row.get("metric")), key) for row in listed]
        if any(cells) or not listed:
            is_number = any(isinstance(row.get(key), int | float) for row in listed)
            align, width = str.rjust if is_number else str.ljust, max(map(len, [heading, *cells]))
            printed.append([align(text, width) for text in (heading, *cells)])
    return [f"{'  '.join(line).rstrip()}\n".encode() for line in zip(*printed, strict=True)]


def mask_table(rows: Iterable[object]) -> list[bytes]:
    return as_table({name: name for name in _SHOWN.split()}, map(vars, rows))


def write_json(record: Mapping[str, Any], out: Path | None = None) -> None:
    write([f"{json.dumps(record, indent=1)}\n".encode()], out)


def write_rows(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], kind: str, out: Path | None = None
) -> None:
    """Write rows as CSV, as JSON, as a workbook, or else as aligned text."""
    from ..tables.write import as_csv, as_json, as_xlsx

    if kind in ("csv", "xlsx"):
        write((as_csv if kind == "csv" else as_xlsx)(columns, rows), out)
    else:
        write(as_json(rows) if kind == "json" else as_table({n: n for n in columns}, rows), out)
