"""The table that names an atlas's labels, as FSL, FreeSurfer, BIDS, AAL or a person writes it."""

import os
import re
from collections.abc import Collection, Iterator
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
_MOST_NAMES_PER_LABEL = 1.25
_NAME_HEADINGS = ("name", "region", "roi", "structure")
_SIDE_HEADINGS = ("hemisphere", "hemi", "side")
_LABEL_HEADINGS = ("index", "id", "label", "value", "intensity")
_NO_REGION = (
    "background",
    "unknown",
    "none",
    "region",
    "regions",
    "name",
    "names",
    "label",
    "labels",
)


def names_of(labels: Collection[int], table: Path, *, are_volumes: bool = False) -> dict[int, str]:
    """Return the table's names by label. A 4D image's volumes have the labels 1, 2, 3."""
    with table.open("rb") as file:
        content = file.read(MAX_REQUEST_BYTES + 1)
    if len(content) > MAX_REQUEST_BYTES:
        raise TooLargeError(f"{table.name} is too large for a table of labels")
    splits = _ways_to_split(content, table.name, max(labels, default=0))
    readings = [names for rows in splits for names in _readings(rows)]
    if are_volumes:
        readings += [
            dict(enumerate(own.values(), 1)) for own in readings if len(own) == len(labels)
        ]
    best = max(readings, key=lambda names: len(names.keys() & labels), default={})
    if lacking := sorted(set(labels) - best.keys()):
        listed = ", ".join(map(str, lacking[:5])) + " and more" * (len(lacking) > 5)
        raise InputError(f"{table.name} has no name for the atlas's label {listed}")
    return best


def table_beside(image: Path, labels: Collection[int], *, are_volumes: bool) -> Path | None:
    """Return the table in an atlas's folder that is named most like it, if there is one."""

    def likeness(file: Path) -> int:
        return len(os.path.commonprefix([folded(file.name), folded(image.name)]))  # noqa: RUF071

    tables = [file for file in image.parent.iterdir() if file.suffix.lower() in _SUFFIXES]
    least = max([_LEAST_SHARED_LETTERS, *map(likeness, tables)])
    fitting, refusals = {}, []
    for file in sorted(file for file in tables if likeness(file) == least):
        try:
            fitting[file] = own = names_of(labels, file, are_volumes=are_volumes)
            if len(own.keys() - {0}) > _MOST_NAMES_PER_LABEL * len(labels):
                del fitting[file]
                raise InputError(
                    f"{file.name} has {len(own)} names for {len(labels)} labels, so it may be of "
                    "another atlas. If it is the right table, name it with --labels"
                )
        except InputError as error:
            refusals.append(error)
    if refusals and not fitting:
        raise refusals[0]
    if len({tuple(names.values()) for names in fitting.values()}) > 1:
        names = " and ".join(file.name for file in fitting)
        raise InputError(f"{names} could each name the labels of {image.name}; say which one does")
    return next(iter(fitting), None)


def _ways_to_split(content: bytes, name: str, highest: int) -> Iterator[list[list[str]]]:
    if name.lower().endswith(".xml"):
        yield _of_xml(content, name)
        return
    cells = read_cells(content, name, _LABEL_HEADINGS)[0]
    cells = [row for row in cells if any(row) and not row[0].startswith("#")]
    yield cells
    lines = [" ".join(filter(None, row)) for row in cells]
    if not name.lower().endswith(".xlsx"):
        lines = [line for line in decode(content, name).splitlines() if line.strip()[:1] not in "#"]
    yield _in_words(lines)
    # A plain list can be trusted only if it has exactly one name for each label.
    named = [
        line.strip() for line in lines[bool(lines) and folded(lines[0].strip()) in _NO_REGION :]
    ]
    is_list = all(sum(map(bool, row)) == 1 for row in cells) and len(named) == highest
    if is_list and not any(_WHOLE_NUMBER.fullmatch(line.split()[0]) for line in named):
        yield [[str(number), line] for number, line in enumerate(named, 1)]


def _in_words(lines: list[str]) -> list[list[str]]:
    """Split at spaces. The name is all that lies between the columns of numbers."""

    def numbers_before(row: list[str]) -> int:
        return next(at for at, word in enumerate(row) if _is_text(word))

    rows = [[quoted or word for quoted, word in _WORD.findall(line)] for line in lines]
    rows = [
        row for row in rows if any(map(_is_text, row)) and not all(map(_is_text, (row[0], row[-1])))
    ]
    first, last = (min((numbers_before(row[::way]) for row in rows), default=0) for way in (1, -1))
    return [
        [*row[:first], " ".join(row[first : len(row) - last]), *row[len(row) - last :]]
        for row in rows
    ]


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
    above = rows[: rows.index(numbered[0])] if numbered else []
    headings = dict(enumerate(map(folded, above[-1] if above else ())))
    worded = [at for at, own in enumerate(columns) if 2 * sum(map(_is_text, own)) > len(own)]
    if not worded:
        return
    named = [at for at in worded if headings.get(at, "").endswith(_NAME_HEADINGS)]
    names = columns[max(named or worded, key=lambda at: len(set(columns[at])))]
    for at in (at for at in worded if headings.get(at) in _SIDE_HEADINGS):
        if len(set(names)) < len(names):
            names = tuple(
                f"{name} {side}".strip() for name, side in zip(names, columns[at], strict=True)
            )
    labelled = [
        at for at in range(len(columns)) if headings.get(at) in _LABEL_HEADINGS and at not in worded
    ]
    for at in labelled or (at for at in range(len(columns)) if headings.get(at) not in ("", "row")):
        column = columns[at]
        found = [
            (int(n[1]), name)
            for cell, name in zip(column, names, strict=True)
            if (n := _WHOLE_NUMBER.fullmatch(cell))
        ]
        if found and len(dict(found)) == len(found):
            yield dict(found)


def _is_text(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not cell.startswith("#")  # which is a colour
