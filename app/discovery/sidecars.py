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
from .listing import stem_of

_CONTRAST_FIELDS = ("SeriesDescription", "ProtocolName", "ImageType", "Modality")
_LESION_WORDS = "lesions?|strokes?|infarcts?|ischemi[ac]"


def read_json(file: Path) -> dict[str, Any]:
    """Return a JSON file's fields. One that is absent or broken has none."""
    with suppress(OSError, ValueError, RecursionError, InputError), file.open("rb") as stream:
        fields = json.loads(decode(stream.read(MAX_REQUEST_BYTES), file.name))
        return fields if isinstance(fields, dict) else {}
    return {}


class Sidecars:
    """Reads the files that describe an image, by the image's path in the study."""

    def __init__(self, locate: Callable[[str], Path]) -> None:
        self._locate = locate

    def contrast(self, path: str) -> str:
        """Return the contrast that a scan's sidecars name, or blank."""
        stem = stem_of(path) or path
        dataset = self._dataset_json(path)
        channels = dataset.get("channel_names") or dataset.get("modality")
        if isinstance(channels, dict) and (channel := re.search(r"_(\d{4})$", stem)):
            channel_name = str(channels.get(str(int(channel[1])), ""))
            return names.contrast_in(channel_name) or names.normalize(channel_name)
        if self._locate(f"{stem}.bval").exists():
            return "dwi"
        sidecar = read_json(self._locate(f"{stem}.json"))
        contrasts = (names.contrast_in(str(sidecar.get(key, ""))) for key in _CONTRAST_FIELDS)
        return next(filter(None, contrasts), "")

    def labels(self, path: str) -> tuple[tuple[int, ...], int | None]:
        """Return the labels that dataset.json calls lesion, if not all; and its `ignore` label."""
        declared_labels = self._dataset_json(path).get("labels")
        if not isinstance(declared_labels, dict):
            return (), None
        labels_by_name: dict[str, list[int]] = {}
        for key, definition in declared_labels.items():
            # nnU-Net 1 has "1": "lesion". Version 2 has "lesion": 1, or a list for a region.
            if key.isdigit() and not str(definition).isdigit():
                name, numbers = str(definition), key
            else:
                name, numbers = key, definition
            labels_by_name[name] = [
                int(number) for number in re.findall(r"\d+", str(numbers)) if int(number)
            ]
        ignore_label = next(iter(labels_by_name.pop("ignore", ())), None)
        all_labels = {label for labels in labels_by_name.values() for label in labels}
        lesion_labels = {
            label
            for name, labels in labels_by_name.items()
            if names.has_word(_LESION_WORDS, name)
            for label in labels
        }
        is_narrower = ignore_label is not None or (lesion_labels and lesion_labels != all_labels)
        return tuple(sorted(lesion_labels or all_labels)) if is_narrower else (), ignore_label

    def _dataset_json(self, path: str) -> dict[str, Any]:
        """Return the fields of the dataset.json that lies beside an image's folder."""
        folder = path.rpartition("/")[0].rpartition("/")[0]
        return read_json(self._locate(f"{folder}/dataset.json" if folder else "dataset.json"))
