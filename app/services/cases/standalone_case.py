"""Loading files or nibabel images that belong to no study as if they were a case."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.case import CaseFiles, Source
from ...core.errors import InputError
from ...core.words import EXPERT, SCAN
from ...discovery.listing import stem_of
from ...imaging.read import ImageLike, name_of
from ...pipeline.load import load_case
from ...pipeline.loaded import LoadedCase

Masks = ImageLike | Sequence[ImageLike] | Mapping[str, ImageLike]


def load_as_case(
    scan: ImageLike | None,
    expert: ImageLike | None,
    masks: Masks,
    *,
    threshold: float | None = None,
    same_space: bool = False,
) -> tuple[CaseFiles, LoadedCase]:
    """Return a case whose paths are the images' names, and that case loaded.

    Its ID is the folder of the expert's mask. An expert's mask with a problem is refused.
    """
    masks_by_name = _by_name(masks)
    images = {
        name: image for name, image in {SCAN: scan, EXPERT: expert}.items() if image is not None
    }
    images |= masks_by_name
    case_files = CaseFiles(
        Path(expert).absolute().parent.name if isinstance(expert, str | os.PathLike) else "",
        scan=None if scan is None else Source((SCAN,)),
        expert=None if expert is None else Source((EXPERT,)),
        masks={
            name: Source((name,), threshold=threshold, space="same" if same_space else None)
            for name in masks_by_name
        },
    )
    loaded = load_case(case_files, images.__getitem__)
    if loaded.expert and loaded.expert.problem:
        raise InputError(f"the expert's mask: {loaded.expert.problem}")
    return case_files, loaded


def _by_name(masks: Masks) -> dict[str, ImageLike]:
    """Return the masks under distinct names: their labels, or else their files' stems or paths."""
    if isinstance(masks, Mapping):
        pairs = list(masks.items())
    else:
        images = (
            list(masks) if isinstance(masks, Sequence) and not isinstance(masks, str) else [masks]
        )
        stems = [stem_of(name_of(image)) or "mask" for image in images]
        pairs = [
            (str(image) if stems.count(stem) > 1 and isinstance(image, str | Path) else stem, image)
            for stem, image in zip(stems, images, strict=True)
        ]
    masks_by_name: dict[str, ImageLike] = {}
    for number, (name, image) in enumerate(pairs, 1):
        is_taken = name in (SCAN, EXPERT, *masks_by_name)
        masks_by_name[f"{name} ({number})" if is_taken else name] = image
    return masks_by_name
