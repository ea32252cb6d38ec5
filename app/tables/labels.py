"""Finding the table that names an atlas's labels, and the reading of it that fits the atlas."""

import os
from collections.abc import Collection
from pathlib import Path

from ..core.errors import InputError, TooLargeError
from ..core.limits import MAX_REQUEST_BYTES
from ..core.text import folded
from .label_formats import label_readings

_TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xml", ".lut", ".label", ".xlsx")
_MIN_SHARED_PREFIX_CHARS = 3  # of the names of an atlas and its table
_MAX_NAMES_PER_LABEL = 1.25  # a table with more may be another atlas's
_MAX_LABELS_IN_MESSAGE = 5


def names_of(labels: Collection[int], table: Path, *, are_volumes: bool = False) -> dict[int, str]:
    """Return the table's names by label. A 4D image's volumes have the labels 1, 2, 3."""
    with table.open("rb") as file:
        content = file.read(MAX_REQUEST_BYTES + 1)
    if len(content) > MAX_REQUEST_BYTES:
        raise TooLargeError(f"{table.name} is too large for a table of labels")
    readings = label_readings(content, table.name, max(labels, default=0))
    if are_volumes:
        readings += [
            dict(enumerate(names.values(), 1)) for names in readings if len(names) == len(labels)
        ]
    best_reading = max(readings, key=lambda names: len(names.keys() & labels), default={})
    if unnamed_labels := sorted(set(labels) - best_reading.keys()):
        examples = ", ".join(map(str, unnamed_labels[:_MAX_LABELS_IN_MESSAGE]))
        if len(unnamed_labels) > _MAX_LABELS_IN_MESSAGE:
            examples += " and more"
        raise InputError(f"{table.name} has no name for the atlas's label {examples}")
    return best_reading


def table_beside(image: Path, labels: Collection[int], *, are_volumes: bool) -> Path | None:
    """Return the table in an atlas's folder that is named most like it, if there is one."""

    def shared_prefix_chars(table: Path) -> int:
        return len(os.path.commonprefix([folded(table.name), folded(image.name)]))  # noqa: RUF071

    tables = [file for file in image.parent.iterdir() if file.suffix.lower() in _TABLE_SUFFIXES]
    longest_prefix = max([_MIN_SHARED_PREFIX_CHARS, *map(shared_prefix_chars, tables)])
    names_by_table, errors = {}, []
    for table in sorted(table for table in tables if shared_prefix_chars(table) == longest_prefix):
        try:
            names = names_of(labels, table, are_volumes=are_volumes)
            if len(names.keys() - {0}) > _MAX_NAMES_PER_LABEL * len(labels):
                raise InputError(
                    f"{table.name} has {len(names)} names for {len(labels)} labels, so it may be "
                    "of another atlas. If it is the right table, name it with --labels"
                )
            names_by_table[table] = names
        except InputError as error:
            errors.append(error)
    if errors and not names_by_table:
        raise errors[0]
    if len({tuple(names.values()) for names in names_by_table.values()}) > 1:
        rivals = " and ".join(table.name for table in names_by_table)
        raise InputError(f"{rivals} could each name the labels of {image.name}; say which one does")
    return next(iter(names_by_table), None)
