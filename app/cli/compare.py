"""The command that scores loose masks. Scripts run it often, so it imports little."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.case import TOLERANCE_MM
from ..core.errors import InputError
from ..core.words import NO_MASK
from .options import Format
from .output import mask_table, write, write_rows


def compare(
    expert: Annotated[Path, Argument(show_default=False)],
    masks: Annotated[list[Path], Argument(metavar="MASK...", show_default=False)],
    output_format: Format = "table",
    threshold: Annotated[float | None, Option(min=0, help="Lesion is what lies above it.")] = None,
    same_space: Annotated[
        bool, Option("--same-space", help="Score masks on another grid too.")
    ] = False,
    tolerance: Annotated[float, Option(min=0, help="Of the surface Dice, in mm.")] = TOLERANCE_MM,
) -> None:
    """Score loose masks against an expert's. Needs no study."""
    from ..services.cases.compare import compare_many
    from ..services.cases.mask_row import COLUMNS

    rows = compare_many(
        expert,
        masks,
        threshold=threshold,
        same_space=same_space,
        tolerance_mm=tolerance,
        masks_to_score=len(masks),
    )
    if output_format == "table":
        write(mask_table(rows))
    else:
        write_rows(COLUMNS, map(vars, rows), output_format)
    if problems := [row.problem or "" for row in rows if row.status in NO_MASK]:
        raise InputError("; ".join(problems))
