"""What the files beside the images tell: nnU-Net's dataset.json, and JSON sidecars."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.limits import MAX_REQUEST_BYTES
from ..core.text import decode
from . import names
from .walk import stem_of

_DESCRIPTIONS = ("SeriesDescription", "ProtocolName", "ImageType", "Modality")
_LESION = "lesions?|strokes?|infarcts?|ischemi[ac]"


def read_json(file: Path) -> dict[str, Any]:
    """Return a JSON file's fields. One that is absent or broken has none."""
    with suppress(OSError, ValueError, RecursionError, InputError), file.open("rb") as content:
        fields = json.loads(decode(content.read(MAX_REQUEST_BYTES), file.name))
        return fields if isinstance(fields, dict) else {}
    return {}


class Sidecars:
    def __init__(self, locate: Callable[[str], Path]) -> None:
        self._locate = locate

    def contrast(self, path: str) -> str:
        """Return what a scan's sidecars call it, if anything."""
        stem, dataset = stem_of(path) or path, self._dataset(path)
        channels = dataset.get("channel_names") or dataset.get("modality")
        if isinstance(channels, dict) and (channel := re.search(r"_(\d{4})$", stem)):
            named = str(channels.get(str(int(channel[1])), ""))
            return names.contrast_in(named) or names.plain(named)
        if self._locate(f"{stem}.bval").exists():
            return "dwi"
        own = read_json(self._locate(f"{stem}.json"))
        return next(
            filter(None, (names.contrast_in(str(own.get(k, ""))) for k in _DESCRIPTIONS)), ""
        )

    def labels(self, path: str) -> tuple[tuple[int, ...], int | None]:
        """Return the labels that dataset.json calls lesion, if not all; and its `ignore` label."""
        labels = self._dataset(path).get("labels")
        if not isinstance(labels, dict):
            return (), None
        values: dict[str, list[int]] = {}
        for key, value in labels.items():
            # nnU-Net 1 has "1": "lesion". Version 2 has "lesion": 1, or a list for a region.
            name, numbers = (
                (str(value), key) if key.isdigit() and not str(value).isdigit() else (key, value)
            )
            values[name] = [
                int(number) for number in re.findall(r"\d+", str(numbers)) if int(number)
            ]
        ignored = next(iter(values.pop("ignore", ())), None)
        every = {number for own in values.values() for number in own}
        lesion = {
            number for name, own in values.items() if names.says(_LESION, name) for number in own
        }
        is_narrower = ignored is not None or (lesion and lesion != every)
        return tuple(sorted(lesion or every)) if is_narrower else (), ignored

    def _dataset(self, path: str) -> dict[str, Any]:
        above = path.rpartition("/")[0].rpartition("/")[0]
        return read_json(self._locate(f"{above}/dataset.json" if above else "dataset.json"))
