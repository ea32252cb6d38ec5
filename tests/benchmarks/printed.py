"""Reading the Markdown tables that the benchmark prints."""

import re
from typing import NamedTuple

_TABLE = re.compile(r"^(.+)\n\n(\|.*\|)\n\|(?:---\|)+\n((?:\|.*\|\n)*)", re.MULTILINE)


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def tables_in(output):
    return [
        Table(title, _cells(headings), [_cells(line) for line in body.splitlines()])
        for title, headings, body in _TABLE.findall(output)
    ]


def _cells(line):
    return [cell.strip() for cell in line.split("|")[1:-1]]
