"""A case's volumes, for looking closer than its screenshot and for taking to other programs."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from ...core.blinding import Public
from ...core.case import CaseFiles, Roots
from ...core.errors import ConflictError, NotFoundError
from ...core.words import EXPERT, SCAN
from ...discovery.walk import companions
from ...imaging.grid import Array, Grid
from ...imaging.mask import slices
from ...imaging.scene import Scene
from ...imaging.write import mask_file, nifti_gz
from ...pipeline.load import LoadedCase, load_case
from ...pipeline.stamps import stamp
from ...render.layers import Layers
from ...render.sheet import draw_slice, encode
from ...render.tiles import Tile, view_box
from ...store import cases
from ...store.database import Database
from ..access.user import User
from ..access.visibility import Visibility
from .look import Look


@dataclass(frozen=True)
class Space:
    """The part of the case's grid that the viewer shows. Its axes run right, forward and up."""

    start: Public[list[int]]
    shape: Public[list[int]]
    spacing: Public[list[float]]
    to_world: Public[list[list[float]]]  # from a voxel of the case's grid to millimetres
    to_voxel: Public[list[list[float]]]
    oriented: Public[bool]
    can_mirror: Public[bool]
    focus: Public[list[int]]
    masks: Public[list[str]]


@dataclass(frozen=True)
class OpenCase:
    """A case's images, as far as one person may see them."""

    files: CaseFiles
    loaded: LoadedCase
    scene: Scene
    visibility: Visibility

    def key_of(self, name: str) -> str:
        key = EXPERT if name == EXPERT else self.visibility.key_of(self.files.id, name)
        if key not in self.scene.masks:
            raise NotFoundError(f"case {self.files.id} has no mask {name} that can be read")
        return key


class Volumes:
    def __init__(self, db: Database, roots: Roots) -> None:
        self._db, self._roots = db, roots
        # The condition makes requests that come together share one reading.
        keep = cached(
            LRUCache[tuple[str, str], LoadedCase](2),
            key=lambda files: (files.id, stamp(files, roots, ()).case),
            condition=threading.Condition(),
        )
        self._load = keep(partial(load_case, locate=roots.locate))

    def open(self, user: User, case: str) -> OpenCase:
        with self._db.read() as session:
            files, visibility = cases.get(session, case).files, Visibility.of(session, user, case)
        loaded = self._load(files)
        loaded = loaded if visibility.sees_corrections else loaded.before_review
        if loaded.scene is None:
            raise NotFoundError(f"none of the files of case {case} can be read")
        return OpenCase(files, loaded, loaded.scene, visibility)

    def space(self, user: User, case: str) -> Space:
        opened = self.open(user, case)
        scene, styles = opened.scene, opened.visibility.styles(case, opened.scene.masks, "paper")
        start, stop = view_box(scene)
        # In this person's order: the study's own would undo the aliases.
        shapes = (opened.loaded.shapes[style.name] for style in styles.values())
        marked = next((shape for shape in shapes if shape.mask.count), None)
        return Space(
            start.tolist(),
            (stop - start).tolist(),
            scene.grid.spacing.tolist(),
            scene.grid.affine.tolist(),
            scene.grid.inverse.tolist(),
            scene.grid.oriented,
            scene.midline is not None,
            (marked.centres[marked.sizes.argmax()] if marked else (start + stop) // 2).tolist(),
            list(styles),
        )

    def for_viewer(self, user: User, case: str, name: str) -> bytes:
        """Return a volume without the grid's tilt, so that the viewer's voxels are the case's."""
        opened = self.open(user, case)
        scene = opened.scene
        start, stop = view_box(scene)
        values: Array
        if name != SCAN:
            values = scene.masks[opened.key_of(name)].window(start, stop)
        elif scene.scan is None:
            values = np.zeros(stop - start, np.uint8)
        else:
            values = scene.grey(scene.scan[slices(start, stop)])
        return nifti_gz(values, Grid(values.shape, np.diag([*scene.grid.spacing, 1])))

    def slice_picture(self, user: User, case: str, axis: int, index: int, look: Look) -> bytes:
        opened = self.open(user, case)
        scene = opened.scene
        start, stop = view_box(scene)
        if not start[axis] <= index < stop[axis]:
            raise NotFoundError(f"the slices run from {start[axis]} to {stop[axis] - 1}")
        point = (start + stop) // 2
        point[axis] = index
        layers = Layers.cut(scene, [Tile.at(scene.grid, "planes", axis, point)], start, stop, {})
        styles = look.styles(opened.visibility, case, layers.masks)
        return encode(draw_slice(layers, styles, look.view), "jpg")

    def mask_file(self, user: User, case: str, name: str) -> bytes:
        """Return a mask on the case's grid, which is the one on which a correction is taken."""
        opened = self.open(user, case)
        return mask_file(opened.loaded.exact(opened.key_of(name)))

    def scan_path(self, user: User, case: str) -> Path:
        user.require("reviewer")  # the file itself, whose header may name the patient
        with self._db.read() as session:
            scan = cases.get(session, case).files.scan
        if scan is None or scan.problem or not self._roots.locate(scan.paths[0]).is_file():
            raise NotFoundError(f"case {case} has no scan that can be read")
        if any(companions(scan.paths[0])):
            raise ConflictError(
                f"the scan is a pair of files; open {scan.paths[0]} in the study itself"
            )
        return self._roots.locate(scan.paths[0])
