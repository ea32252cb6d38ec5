"""Parsing a table of an atlas's labels, as FSL, FreeSurfer, BIDS, AAL or a person writes it."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from xml.etree import ElementTree

from ..core.errors import InputError
from ..core.text import decode, folded
from .read import Cells, read_cells

_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:\.0*)?", re.ASCII)
_QUOTED_OR_BARE_WORD = re.compile(r'"([^"]*)"|(\S+)')
_MAX_COLUMNS = 20  # any further ones are ignored
_NAME_HEADINGS = ("name", "region", "roi", "structure")
_SIDE_HEADINGS = ("hemisphere", "hemi", "side")
_LABEL_HEADINGS = ("index", "id", "label", "value", "intensity")
_ROW_NUMBER_HEADINGS = ("", "row")
# First lines of a plain list that name no region.
_LIST_HEADINGS = (
    *("background", "unknown", "none"),
    *("region", "regions", "name", "names", "label", "labels"),
)


def label_readings(content: bytes, file_name: str, highest_label: int) -> list[dict[int, str]]:
    """Return each way to read a file as names by label, in order of preference."""
    splits = _ways_to_split(content, file_name, highest_label)
    return [names for rows in splits for names in _readings_by_column(rows)]


def _ways_to_split(content: bytes, file_name: str, highest_label: int) -> Iterator[Cells]:
    """Yield the file's rows as XML; or else split by a delimiter, at spaces, and as a list."""
    if file_name.lower().endswith(".xml"):
        yield _xml_rows(content, file_name)
        return
    rows = read_cells(content, file_name, _LABEL_HEADINGS)[0]
    rows = [row for row in rows if any(row) and not row[0].startswith("#")]
    yield rows

    if file_name.lower().endswith(".xlsx"):
        lines = [" ".join(filter(None, row)) for row in rows]
    else:
        lines = [line.strip() for line in decode(content, file_name).splitlines()]
        lines = [line for line in lines if line and not line.startswith("#")]
    yield _split_at_spaces(lines)

    # A plain list can be trusted only if it has exactly one name for each label.
    names = lines[1:] if lines and folded(lines[0]) in _LIST_HEADINGS else lines
    is_list = all(sum(map(bool, row)) == 1 for row in rows) and len(names) == highest_label
    if is_list and not any(_WHOLE_NUMBER.fullmatch(name.split()[0]) for name in names):
        yield [[str(label), name] for label, name in enumerate(names, 1)]


def _split_at_spaces(lines: list[str]) -> Cells:
    """Return the lines as cells. The name is one cell: all between the columns of numbers."""

    def leading_number_count(words: list[str]) -> int:
        return next(index for index, word in enumerate(words) if _is_text(word))

    rows = [
        [quoted_word or bare_word for quoted_word, bare_word in _QUOTED_OR_BARE_WORD.findall(line)]
        for line in lines
    ]
    rows = [
        row for row in rows if any(map(_is_text, row)) and not all(map(_is_text, (row[0], row[-1])))
    ]
    name_start = min((leading_number_count(row) for row in rows), default=0)
    trailing_count = min((leading_number_count(row[::-1]) for row in rows), default=0)
    cells = []
    for row in rows:
        name_stop = len(row) - trailing_count
        cells.append([*row[:name_start], " ".join(row[name_start:name_stop]), *row[name_stop:]])
    return cells


def _xml_rows(content: bytes, file_name: str) -> Cells:
    """Return the label and the name of each `label` element, as FSL or AAL writes them."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{file_name} is not XML that can be read: {error}") from None
    # FSL counts the volumes of a probabilistic atlas from 0, and its label images from 1.
    offset = 1 if root.findtext("header/type", "").lower().startswith("probab") else 0
    rows = []
    for element in root.iter("label"):
        index = element.get("index") or element.findtext("index", "")
        name = element.findtext("name") or element.text or ""
        if index.isdecimal():
            rows.append([str(int(index) + offset), name.strip()])
    return rows


def _readings_by_column(rows: Cells) -> Iterator[dict[int, str]]:
    """Yield the names by each column of numbers that could hold the labels, from the left."""
    body = [
        row for row in rows if any(map(_WHOLE_NUMBER.fullmatch, row)) and any(map(_is_text, row))
    ]
    columns = list(zip_longest(*(row[:_MAX_COLUMNS] for row in body), fillvalue=""))
    preamble = rows[: rows.index(body[0])] if body else []
    headings = dict(enumerate(map(folded, preamble[-1] if preamble else ())))
    indices = range(len(columns))
    text_indices = [
        index for index in indices if 2 * sum(map(_is_text, columns[index])) > len(body)
    ]
    if not text_indices:
        return

    name_indices = [
        index for index in text_indices if headings.get(index, "").endswith(_NAME_HEADINGS)
    ]
    names = columns[max(name_indices or text_indices, key=lambda index: len(set(columns[index])))]
    for index in text_indices:
        if headings.get(index) in _SIDE_HEADINGS and len(set(names)) < len(names):
            names = tuple(
                f"{name} {side}".strip() for name, side in zip(names, columns[index], strict=True)
            )

    label_indices = [
        index
        for index in indices
        if headings.get(index) in _LABEL_HEADINGS and index not in text_indices
    ]
    if not label_indices:
        label_indices = [
            index for index in indices if headings.get(index) not in _ROW_NUMBER_HEADINGS
        ]
    for index in label_indices:
        pairs = [
            (int(number[1]), name)
            for cell, name in zip(columns[index], names, strict=True)
            if (number := _WHOLE_NUMBER.fullmatch(cell))
        ]
        if pairs and len(dict(pairs)) == len(pairs):  # no label comes twice
            yield dict(pairs)


def _is_text(cell: str) -> bool:
    """Whether a cell has a letter, and is not a colour such as #ff0000."""
    return any(map(str.isalpha, cell)) and not cell.startswith("#")
