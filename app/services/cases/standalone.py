"""Metrics and pictures of files or nibabel images that belong to no study."""

import gzip
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.case import TOLERANCE_MM, CaseFiles, Source
from ...core.errors import InputError
from ...core.hints import codes_of
from ...core.measurement import MaskResult
from ...core.words import EXPERT, NO_MASK, SCAN
from ...discovery.walk import stem_of
from ...imaging.read import ImageLike, name_of
from ...pipeline.load import load_case
from ...pipeline.loaded import LoadedCase
from ...pipeline.score import score_case
from ...pipeline.sources import read_scan
from .mask_row import COLUMNS, MaskRow

if TYPE_CHECKING:
    from nibabel import Nifti1Image
    from PIL.Image import Image

Masks = ImageLike | Sequence[ImageLike] | Mapping[str, ImageLike]


def compare(
    expert: ImageLike,
    mask: ImageLike,
    *,
    threshold: float | None = None,
    same_space: bool = False,
    tolerance_mm: float = TOLERANCE_MM,
) -> dict[str, Any]:
    """Return a mask's row: its metrics against the expert's mask, its suggestion and its hints.

    A mask that cannot be read raises `LesionQCError`. One whose grid leaves its space in doubt
    has the status `other_space` and no metrics, unless you vouch for it with `same_space`.
    """
    (row,) = compare_many(
        expert, [mask], threshold=threshold, same_space=same_space, tolerance_mm=tolerance_mm
    )
    if row.status in NO_MASK:
        raise InputError(row.problem)
    return {name: getattr(row, name) for name in (*COLUMNS, "hint_details")}


def compare_many(
    expert: ImageLike,
    masks: Masks,
    *,
    threshold: float | None = None,
    same_space: bool = False,
    tolerance_mm: float = TOLERANCE_MM,
) -> list[MaskRow]:
    case, loaded = _load(None, expert, masks, threshold, same_space)
    results = score_case(replace(case, tolerance_mm=tolerance_mm), loaded, Path).masks
    return [_row(case.id, method, result) for method, result in results.items()]


def overlay(
    scan: ImageLike | None = None,
    expert: ImageLike | None = None,
    masks: Masks | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    **view: Any,
) -> "Image":
    """Return the screenshot as a Pillow image. `masks` is one image, several, or a dict by label.

    `view` takes `style`, `sides`, `palette`, `arrangement`, `opacity` and `contrast`.
    """
    from ...render.layers import Layers
    from ...render.sheet import draw_sheet
    from ...render.view import EXPERT_STYLE, MaskStyle, View, colour_at

    case, loaded = _load(scan, expert, () if masks is None else masks, None, False)
    for mask in loaded.masks.values():
        if mask.reading is None:
            raise InputError(mask.problem)
    if loaded.scene is None or (scan is not None and loaded.scene.scan is None):
        raise InputError(loaded.scan_problem or "there is no image to draw")
    look = View(**view)
    styles = [EXPERT_STYLE] if case.expert else []
    styles += [
        MaskStyle(m, m, colour_at(n, look.palette), str(n + 1)) for n, m in enumerate(case.masks)
    ]
    picture = draw_sheet({"": Layers.of_case(loaded.scene, loaded.shapes)}, styles, look)
    if out is not None:
        picture.save(out)
    return picture


def detect(scan: ImageLike, *, out: str | os.PathLike[str] | None = None) -> "Nifti1Image":
    """Return a mask of the chronic stroke lesions in a T1, on the scan's own grid.

    A scan that is not a T1, or that cannot be registered well, raises `LesionQCError`.
    """
    from nibabel import Nifti1Image

    from ...imaging.write import mask_file
    from ...pipeline.detect import abnormality_of
    from ...pipeline.register import register_scan

    if out is not None and not str(out).lower().endswith((".nii", ".nii.gz")):
        raise InputError(f"the mask is a NIfTI file, so {out} should end in .nii.gz")
    if out is not None and os.path.lexists(out):  # it might be a scan, or someone's tracing
        raise InputError(f"{out} exists; name a new file")
    volume, problem, _ = read_scan(Source((SCAN,)), "", lambda _: scan)
    if volume is None:
        raise InputError(problem)
    try:
        found = abnormality_of(volume, register_scan(volume, "")).lesions(volume.grid)
    except InputError as error:
        raise InputError(f"no lesion can be detected in {name_of(scan)}: {error}") from None
    mask = Nifti1Image.from_bytes(gzip.decompress(mask_file(found)))
    if out is not None:
        mask.to_filename(out)
    return mask


def _load(
    scan: ImageLike | None,
    expert: ImageLike | None,
    masks: Masks,
    threshold: float | None,
    same_space: bool,
) -> tuple[CaseFiles, LoadedCase]:
    named = _by_name(masks)
    images = {
        name: image for name, image in {SCAN: scan, EXPERT: expert}.items() if image is not None
    }
    images |= named
    source = Source((), threshold=threshold, space="same" if same_space else None)
    case = CaseFiles(
        Path(expert).absolute().parent.name if isinstance(expert, str | os.PathLike) else "",
        scan=None if scan is None else Source((SCAN,)),
        expert=None if expert is None else Source((EXPERT,)),
        masks={name: replace(source, paths=(name,)) for name in named},
    )
    loaded = load_case(case, images.__getitem__)
    if loaded.expert and loaded.expert.problem:
        raise InputError(f"the expert's mask: {loaded.expert.problem}")
    return case, loaded


def _by_name(masks: Masks) -> dict[str, ImageLike]:
    if isinstance(masks, Mapping):
        pairs = list(masks.items())
    else:
        listed = (
            list(masks) if isinstance(masks, Sequence) and not isinstance(masks, str) else [masks]
        )
        names = [stem_of(name_of(image)) or "mask" for image in listed]
        pairs = [
            (str(image) if names.count(name) > 1 and isinstance(image, str | Path) else name, image)
            for name, image in zip(names, listed, strict=True)
        ]
    named: dict[str, ImageLike] = {}
    for number, (name, image) in enumerate(pairs, 1):
        named[f"{name} ({number})" if name in (SCAN, EXPERT, *named) else name] = image
    return named


def _row(case: str, method: str, result: MaskResult) -> MaskRow:
    measured = vars(result.assessment) | vars(result.metrics)
    return MaskRow(
        case, method, **measured, hints=codes_of(result.hints), hint_details=result.hints
    )
