"""A case's volumes, for looking closer than its screenshot and for taking to other programs."""

import threading
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from ...anatomy.abnormality import LESION, NORMAL, SURE
from ...core.blinding import Public, RevealsMethods
from ...core.case import CaseFiles
from ...core.contrasts import scan_names
from ...core.errors import ConflictError, NotFoundError
from ...core.words import EXPERT
from ...discovery.walk import companions
from ...imaging.runs import to_runs
from ...imaging.scene import Scene
from ...imaging.write import mask_file
from ...metrics.clusters import clusters_of
from ...pipeline.images import CaseImages
from ...pipeline.load import load_case
from ...pipeline.loaded import LoadedCase
from ...pipeline.stamps import stamp
from ...render.layers import Layers
from ...render.sheet import draw_slice, encode
from ...render.slabs import SLICES_IN_A_SLAB, encode_slab
from ...render.tiles import Tile, view_box
from ...store import cases
from ..access.user import User
from ..access.visibility import Visibility
from ..preparation.abnormality import map_file
from ..preparation.stage_files import StageFiles
from .look import Look

_MOST_CLUSTERS = 2000


@dataclass(frozen=True, kw_only=True)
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
    reach_mm: Public[float]  # of the first mask, from the focus
    masks: Public[list[str]]
    slab: Public[int] = SLICES_IN_A_SLAB
    with_probabilities: RevealsMethods[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Spot:
    voxel: Public[list[int]]
    reach_mm: Public[float]


@dataclass(frozen=True)
class MaskRuns:
    runs: Public[list[list[int]]]  # x, y, z and length along x


@dataclass(frozen=True)
class OpenCase:
    """A case's images, as far as one person may see them."""

    images: CaseImages
    visibility: Visibility

    @property
    def files(self) -> CaseFiles:
        return self.images.files

    @property
    def loaded(self) -> LoadedCase:
        return self.images.loaded

    @property
    def scene(self) -> Scene:
        return self.images.scene

    def key_of(self, name: str) -> str:
        key = EXPERT if name == EXPERT else self.visibility.key_of(self.files.id, name)
        if key not in self.scene.masks:
            raise NotFoundError(f"case {self.files.id} has no mask {name} that can be read")
        return key


class Volumes:
    def __init__(self, stage_files: StageFiles) -> None:
        self._db = stage_files.queue.db
        self._roots = roots = stage_files.queue.roots

        # The condition makes requests that come together share one reading.
        @cached(
            LRUCache[tuple[str, str], CaseImages](2),
            key=lambda files: (files.id, stamp(files, roots, ()).case),
            condition=threading.Condition(),
        )
        def load(files: CaseFiles) -> CaseImages:
            loaded = load_case(files, roots.locate, at_once=True)
            return CaseImages(files, loaded, roots.locate, partial(map_file, stage_files, files.id))

        self._load = load

    def open(self, user: User, case: str) -> OpenCase:
        with self._db.read() as session:
            files, visibility = cases.get(session, case).files, Visibility.of(session, user, case)
        images = self._load(files)
        return OpenCase(
            images if visibility.sees_corrections else images.before_review(), visibility
        )

    def space(self, user: User, case: str) -> Space:
        opened = self.open(user, case)
        scene, styles = opened.scene, opened.visibility.styles(case, opened.scene.masks, "paper")
        start, stop = view_box(scene)
        # In this person's order: the study's own would undo the aliases.
        shapes = (opened.loaded.shapes[style.name] for style in styles.values())
        marked = next((shape for shape in shapes if shape.mask.count), None)
        focus = marked.centres[marked.sizes.argmax()] if marked else (start + stop) // 2
        spread = marked.sample if marked else start[None]
        graded = opened.images.probability_source
        return Space(
            start=start.tolist(),
            shape=(stop - start).tolist(),
            spacing=scene.grid.spacing.tolist(),
            to_world=scene.grid.affine.tolist(),
            to_voxel=scene.grid.inverse.tolist(),
            oriented=scene.grid.oriented,
            can_mirror=scene.midline is not None,
            focus=focus.tolist(),
            reach_mm=float(np.linalg.norm((spread - focus) * scene.grid.spacing, axis=1).max()),
            masks=list(styles),
            with_probabilities=[name for name, style in styles.items() if graded(style.name)],
        )

    def clusters(self, user: User, case: str) -> list[Spot]:
        """Return the masks' clusters in the order of the screenshot, with the main one first."""
        found = clusters_of(self.open(user, case).loaded.shapes)[:_MOST_CLUSTERS]
        return [Spot(cluster.centre.tolist(), cluster.reach_mm) for cluster in found]

    def runs(self, user: User, case: str, name: str) -> MaskRuns:
        opened = self.open(user, case)
        return MaskRuns(to_runs(opened.scene.masks[opened.key_of(name)]))

    def abnormal(self, user: User, case: str) -> list[MaskRuns]:
        """Return what looks abnormal, at three levels from the faintest to the surest."""
        opened = self.open(user, case)
        opened.visibility.require_the_map()
        found, grid = opened.images.abnormality(), opened.scene.grid
        return [MaskRuns(to_runs(found.above(level, grid))) for level in (NORMAL, LESION, SURE)]

    def slab(self, user: User, case: str, axis: int, number: int, scan: str) -> bytes:
        """Return a few slices of a scan, one under the other, as grey pixels for the viewer."""
        opened = self.open(user, case)
        start, stop = view_box(opened.scene)
        start[axis] += number * SLICES_IN_A_SLAB
        if start[axis] >= stop[axis]:
            raise NotFoundError(f"there is no slab {number} along this axis")
        stop[axis] = min(stop[axis], start[axis] + SLICES_IN_A_SLAB)
        return encode_slab(opened.images.scan(scan).greys(opened.scene.grid.box(start, stop)), axis)

    def slice_picture(self, user: User, case: str, axis: int, index: int, look: Look) -> bytes:
        opened = self.open(user, case)
        scene = opened.scene
        start, stop = view_box(scene)
        if not start[axis] <= index < stop[axis]:
            raise NotFoundError(f"the slices run from {start[axis]} to {stop[axis] - 1}")
        point = (start + stop) // 2
        point[axis] = index
        layers = Layers.cut(scene, [Tile.at(scene.grid, "planes", axis, point)], start, stop, {})
        if look.scan in scan_names(opened.files):
            layers = layers.with_scan(opened.images.scan(look.scan).greys)
        styles = look.styles(opened.visibility, case, layers.masks)
        return encode(draw_slice(layers, styles, look.view), "jpg")

    def mask_file(self, user: User, case: str, name: str) -> bytes:
        """Return a mask on the case's grid, which is the one on which a correction is taken."""
        opened = self.open(user, case)
        key = opened.key_of(name)
        return mask_file(opened.loaded.exact(key))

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
