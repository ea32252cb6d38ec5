"""The table that names an atlas's labels, as FSL, FreeSurfer, BIDS, AAL or a person writes it."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from xml.etree import ElementTree

from ..core.errors import InputError, TooLargeError
from ..core.limits import MAX_REQUEST_BYTES
from ..core.text import decode, folded
from .read import read_cells

_SUFFIXES = (".tsv", ".csv", ".txt", ".xml", ".lut", ".label", ".xlsx")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:\.0*)?", re.ASCII)
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_LEAST_SHARED_LETTERS = 3


def names_of(labels: Collection[int], table: Path, *, are_volumes: bool = False) -> dict[int, str]:
    """Return each label's name. Volumes have the labels 1, 2, 3, whatever the table calls them."""
    with table.open("rb") as file:
        content = file.read(MAX_REQUEST_BYTES + 1)
    if len(content) > MAX_REQUEST_BYTES:
        raise TooLargeError(f"{table.name} is too large for a table of labels")
    readings = [names for rows in _ways_to_split(content, table.name) for names in _readings(rows)]
    if are_volumes:
        readings += [
            dict(enumerate(own.values(), 1)) for own in readings if len(own) == len(labels)
        ]
    best = max(readings, key=lambda names: len(names.keys() & labels), default={})
    if lacking := sorted(set(labels) - best.keys()):
        listed = ", ".join(map(str, lacking[:5])) + " and more" * (len(lacking) > 5)
        raise InputError(f"{table.name} has no name for the atlas's label {listed}")
    return {label: best[label] for label in labels}


def table_beside(image: Path, labels: Collection[int], *, are_volumes: bool) -> Path | None:
    """Return the table in an atlas's folder that is named most like it, if it names every label."""

    def likeness(file: Path) -> int:
        return len(os.path.commonprefix([folded(file.name), folded(image.name)]))  # noqa: RUF071

    tables = [file for file in image.parent.iterdir() if file.suffix.lower() in _SUFFIXES]
    least = max([_LEAST_SHARED_LETTERS, *map(likeness, tables)])
    fitting = {}
    for file in sorted(file for file in tables if likeness(file) == least):
        with suppress(InputError):
            fitting[file] = names_of(labels, file, are_volumes=are_volumes)
    if len({tuple(names.values()) for names in fitting.values()}) > 1:
        names = " and ".join(file.name for file in fitting)
        raise InputError(f"{names} could each name the labels of {image.name}; say which one does")
    return next(iter(fitting), None)


def _ways_to_split(content: bytes, name: str) -> Iterator[list[list[str]]]:
    if name.lower().endswith(".xml"):
        yield _of_xml(content, name)
        return
    cells = read_cells(content, name, ("index", "name", "label"))[0]
    cells = [row for row in cells if any(row) and not row[0].startswith("#")]
    yield cells
    lines = [" ".join(filter(None, row)) for row in cells]
    if not name.lower().endswith(".xlsx"):
        lines = [line for line in decode(content, name).splitlines() if line.strip()[:1] not in "#"]
    yield [_in_words(line) for line in lines]
    if not any(_WHOLE_NUMBER.fullmatch(word) for line in lines for word in line.split()[:1]):
        named = [line.strip() for line in lines if folded(line.strip()) != "background"]
        if all(sum(map(bool, row)) == 1 for row in cells) and len(set(named)) == len(named):
            yield [[str(number), line] for number, line in enumerate(named, 1)]


def _in_words(line: str) -> list[str]:
    """Split at spaces, but keep the words of a name together."""
    cells: list[str] = []
    for quoted, word in _WORD.findall(line):
        if cells and _is_text(cells[-1]) and _is_text(word):
            cells[-1] += f" {word}"
        else:
            cells.append(quoted or word)
    return cells


def _of_xml(content: bytes, name: str) -> list[list[str]]:
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{name} is not XML that can be read: {error}") from None
    # FSL counts the volumes of a probabilistic atlas from 0, and its label images from 1.
    start = int(root.findtext("header/type", "").lower().startswith("probab"))
    rows = [
        (own.get("index") or own.findtext("index", ""), own.findtext("name") or own.text or "")
        for own in root.iter("label")
    ]
    return [[str(int(k) + start), text.strip()] for k, text in rows if k.isdecimal()]


def _readings(rows: list[list[str]]) -> Iterator[dict[int, str]]:
    """Yield the names by each column of numbers that could hold the labels, from the left."""
    numbered = [row for row in rows if any(map(_WHOLE_NUMBER.fullmatch, row))]
    numbered = [row for row in numbered if any(map(_is_text, row))]
    columns = list(zip_longest(*(row[:20] for row in numbered), fillvalue=""))
    headings = next(([folded(c) for c in row] for row in rows if row not in numbered[:1]), [])
    worded = [at for at, own in enumerate(columns) if 2 * sum(map(_is_text, own)) > len(own)]
    if not worded:
        return
    named = [at for at in worded if at < len(headings) and headings[at].endswith("name")]
    names = columns[max(named or worded, key=lambda at: len(set(columns[at])))]
    for column in columns:
        found = [
            (int(n[1]), name)
            for cell, name in zip(column, names, strict=True)
            if (n := _WHOLE_NUMBER.fullmatch(cell))
        ]
        if found and len(dict(found)) == len(found):
            yield dict(found)


def _is_text(cell: str) -> bool:
    return any(map(str.isalpha, cell))
