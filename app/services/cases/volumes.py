"""A case's volumes, for looking closer than its screenshot and for taking to other programs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.case import CaseFiles
from ...core.errors import ConflictError, NotFoundError
from ...core.words import EXPERT, SCAN
from ...imaging.grid import Array, Grid
from ...imaging.mask import slices
from ...imaging.scene import Scene
from ...imaging.write import mask_file, nifti_gz
from ...metrics.shape import Shape
from ...pipeline.load import LoadedCase, load_case
from ...pipeline.stamps import stamp
from ...render.layers import Layers
from ...render.sheet import draw_slice, encode
from ...render.tiles import Tile, view_box
from ...store import cases
from ..access.user import User
from ..access.visibility import Sight
from ..study import Study
from .pictures import Look
from .rows import no_such_case


@dataclass(frozen=True)
class Space:
    """The part of the case's grid that the viewer shows. Its axes run right, forward and up."""

    start: list[int]
    shape: list[int]
    spacing: list[float]
    to_world: list[list[float]]  # from a voxel of the case's grid to millimetres
    to_voxel: list[list[float]]
    oriented: bool
    can_mirror: bool
    focus: list[int]
    masks: list[str]


def case_files(study: Study, case: str) -> CaseFiles:
    with study.db.read() as connection:
        row = cases.get(connection, case)
    if row is None:
        raise no_such_case(case)
    return CaseFiles.from_json(row.files)


def loaded_case(study: Study, case: str) -> tuple[LoadedCase, Scene]:
    files = case_files(study, case)
    key = case, stamp(files, study.roots).case
    loaded = study.scenes.get(key, lambda: load_case(files, study.roots.locate))
    if loaded.scene is None:
        raise NotFoundError(f"none of the files of case {case} can be read")
    return loaded, loaded.scene


def space(study: Study, user: User, case: str) -> Space:
    _, scene = loaded_case(study, case)
    start, stop = view_box(scene)
    inks = Sight.of(study, user, case).inks(case, scene.masks, "paper")
    in_order = (scene.masks[ink.name] for ink in inks.values())  # the study's would undo blinding
    marked = next((Shape(mask) for mask in in_order if mask.count), None)
    return Space(
        start.tolist(),
        (stop - start).tolist(),
        scene.grid.spacing.tolist(),
        scene.grid.affine.tolist(),
        scene.grid.inverse.tolist(),
        scene.grid.oriented,
        scene.midline is not None,
        (marked.centres[marked.sizes.argmax()] if marked else (start + stop) // 2).tolist(),
        list(inks),
    )


def viewer_volume(study: Study, user: User, case: str, name: str) -> bytes:
    """Without the grid's tilt, so that the viewer's voxels are the case's, one for one."""
    _, scene = loaded_case(study, case)
    start, stop = view_box(scene)
    values: Array
    if name != SCAN:
        values = scene.masks[drawn_key(scene, Sight.of(study, user, case), case, name)].window(
            start, stop
        )
    elif scene.scan is None:
        values = np.zeros(stop - start, np.uint8)
    else:
        values = scene.grey(scene.scan[slices(start, stop)])
    return nifti_gz(values, Grid(values.shape, np.diag([*scene.grid.spacing, 1])))


def slice_picture(study: Study, user: User, case: str, axis: int, index: int, look: Look) -> bytes:
    _, scene = loaded_case(study, case)
    start, stop = view_box(scene)
    if not start[axis] <= index < stop[axis]:
        raise NotFoundError(f"the slices run from {start[axis]} to {stop[axis] - 1}")
    point = (start + stop) // 2
    point[axis] = index
    layers = Layers.cut(scene, [Tile.at(scene.grid, "planes", axis, point)], start, stop, {})
    inks = look.inks(Sight.of(study, user, case), case, layers)
    return encode(draw_slice(layers, inks, look.view), "jpg")


def download_mask(study: Study, user: User, case: str, name: str) -> bytes:
    """On the case's grid, which is the one on which a correction is taken back."""
    loaded, scene = loaded_case(study, case)
    return mask_file(loaded.exact(drawn_key(scene, Sight.of(study, user, case), case, name)))


def scan_path(study: Study, user: User, case: str) -> Path:
    user.require("reviewer")  # the file itself, whose header may name the patient
    scan = case_files(study, case).scan
    if scan is None or scan.problem or not study.roots.locate(scan.paths[0]).is_file():
        raise NotFoundError(f"case {case} has no scan that can be read")
    if ".hdr" in scan.paths[0].lower():
        raise ConflictError(
            f"the scan is a pair of files; open {scan.paths[0]} in the study itself"
        )
    return study.roots.locate(scan.paths[0])


def drawn_key(scene: Scene, sight: Sight, case: str, name: str) -> str:
    key = EXPERT if name == EXPERT else sight.key_of(case, name)
    if key not in scene.masks:
        raise NotFoundError(f"case {case} has no mask {name} that can be read")
    return key
