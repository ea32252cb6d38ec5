"""The metrics of masks that belong to no study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.case import TOLERANCE_MM
from ...core.errors import InputError
from ...core.hints import codes_of
from ...core.measurement import MaskResult
from ...core.words import NO_MASK
from ...imaging.read import ImageLike
from ...metrics.distance import MANY_MASKS
from ...pipeline.score import score_case
from .mask_row import COLUMNS, MaskRow
from .standalone_case import Masks, load_as_case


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
    masks_to_score: int = MANY_MASKS,
) -> list[MaskRow]:
    """Return a row for each mask. One that cannot be read has its problem in its row.

    `masks_to_score` is how many the whole process will score, which affects only the speed.
    """
    case_files, loaded = load_as_case(
        None, expert, masks, threshold=threshold, same_space=same_space
    )
    case_files = replace(case_files, tolerance_mm=tolerance_mm)
    scores = score_case(case_files, loaded, Path, masks_to_score=masks_to_score).masks
    return [_as_row(case_files.id, method, score) for method, score in scores.items()]


def _as_row(case: str, method: str, score: MaskResult) -> MaskRow:
    return MaskRow(
        case,
        method,
        **vars(score.assessment),
        **vars(score.metrics),
        hints=codes_of(score.hints),
        hint_details=score.hints,
    )
