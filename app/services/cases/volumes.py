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
from ...discovery.listing import companions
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
from .display import Display

_MAX_CLUSTERS = 2000  # that the viewer can step through
_CACHED_CASES = 2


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
    """A cluster's centre, and how far the cluster reaches from there."""

    voxel: Public[list[int]]
    reach_mm: Public[float]


@dataclass(frozen=True)
class MaskRuns:
    """A mask as runs of voxels on the case's grid."""

    runs: Public[list[list[int]]]  # x, y, z and length along x


@dataclass(frozen=True)
class OpenCase:
    """A case's images, as far as one person may see them."""

    images: CaseImages
    visibility: Visibility

    @property
    def case_files(self) -> CaseFiles:
        return self.images.files

    @property
    def loaded(self) -> LoadedCase:
        return self.images.loaded

    @property
    def scene(self) -> Scene:
        return self.images.scene

    def key_of(self, name: str) -> str:
        """Return the key of a readable mask, given the name or alias that the person sees."""
        key = EXPERT if name == EXPERT else self.visibility.key_of(self.case_files.id, name)
        if key not in self.scene.masks:
            raise NotFoundError(f"case {self.case_files.id} has no mask {name} that can be read")
        return key


class Volumes:
    def __init__(self, stage_files: StageFiles) -> None:
        self._db = stage_files.queue.db
        self._roots = roots = stage_files.queue.roots

        # The condition makes requests that come together share one reading.
        @cached(
            LRUCache[tuple[str, str], CaseImages](_CACHED_CASES),
            key=lambda case_files: (case_files.id, stamp(case_files, roots, ()).case),
            condition=threading.Condition(),
        )
        def load_images(case_files: CaseFiles) -> CaseImages:
            loaded = load_case(case_files, roots.locate, at_once=True)
            read_map = partial(map_file, stage_files, case_files.id)
            return CaseImages(case_files, loaded, roots.locate, read_map)

        self._load_images = load_images

    def open(self, user: User, case: str) -> OpenCase:
        """Return a case's images, without the correction if the person may not see it yet."""
        with self._db.read() as session:
            case_files = cases.get(session, case).files
            visibility = Visibility.of(session, user, case)
        images = self._load_images(case_files)
        return OpenCase(
            images if visibility.sees_corrections else images.before_review(), visibility
        )

    def space(self, user: User, case: str) -> Space:
        """Return the viewer's box, focused on the largest lesion of the first mask that has any."""
        open_case = self.open(user, case)
        scene = open_case.scene
        styles = open_case.visibility.styles(case, scene.masks, "paper")
        start, stop = view_box(scene)
        # In this person's order: the study's own would undo the aliases.
        shapes = (open_case.loaded.shapes[style.name] for style in styles.values())
        first_shape = next((shape for shape in shapes if shape.mask.count), None)
        if first_shape:
            focus = first_shape.centres[first_shape.sizes.argmax()]
            voxels_to_reach = first_shape.sample
        else:
            focus = (start + stop) // 2
            voxels_to_reach = start[None]
        offsets_mm = (voxels_to_reach - focus) * scene.grid.spacing
        return Space(
            start=start.tolist(),
            shape=(stop - start).tolist(),
            spacing=scene.grid.spacing.tolist(),
            to_world=scene.grid.affine.tolist(),
            to_voxel=scene.grid.inverse.tolist(),
            oriented=scene.grid.oriented,
            can_mirror=scene.midline is not None,
            focus=focus.tolist(),
            reach_mm=float(np.linalg.norm(offsets_mm, axis=1).max()),
            masks=list(styles),
            with_probabilities=[
                name
                for name, style in styles.items()
                if open_case.images.probability_source(style.name)
            ],
        )

    def clusters(self, user: User, case: str) -> list[Spot]:
        """Return the masks' clusters in the order of the screenshot, with the main one first."""
        clusters = clusters_of(self.open(user, case).loaded.shapes)[:_MAX_CLUSTERS]
        return [Spot(cluster.centre.tolist(), cluster.reach_mm) for cluster in clusters]

    def runs(self, user: User, case: str, name: str) -> MaskRuns:
        """Return the voxels of the mask that the person knows as `name`."""
        open_case = self.open(user, case)
        return MaskRuns(to_runs(open_case.scene.masks[open_case.key_of(name)]))

    def abnormal(self, user: User, case: str) -> list[MaskRuns]:
        """Return what looks abnormal, at three levels from the faintest to the surest."""
        open_case = self.open(user, case)
        open_case.visibility.require_the_map()
        abnormality, grid = open_case.images.abnormality(), open_case.scene.grid
        return [
            MaskRuns(to_runs(abnormality.above(level, grid))) for level in (NORMAL, LESION, SURE)
        ]

    def slab(self, user: User, case: str, axis: int, number: int, scan: str) -> bytes:
        """Return a few slices of a scan, one under the other, as grey pixels for the viewer."""
        open_case = self.open(user, case)
        start, stop = view_box(open_case.scene)
        start[axis] += number * SLICES_IN_A_SLAB
        if start[axis] >= stop[axis]:
            raise NotFoundError(f"there is no slab {number} along this axis")
        stop[axis] = min(stop[axis], start[axis] + SLICES_IN_A_SLAB)
        return encode_slab(
            open_case.images.scan(scan).greys(open_case.scene.grid.box(start, stop)), axis
        )

    def slice_picture(
        self, user: User, case: str, axis: int, index: int, display: Display
    ) -> bytes:
        """Return a JPEG of one slice with its masks. `index` counts along the case's grid."""
        open_case = self.open(user, case)
        scene = open_case.scene
        start, stop = view_box(scene)
        if not start[axis] <= index < stop[axis]:
            raise NotFoundError(f"the slices run from {start[axis]} to {stop[axis] - 1}")
        voxel = (start + stop) // 2
        voxel[axis] = index
        layers = Layers.cut(scene, [Tile.at(scene.grid, "planes", axis, voxel)], start, stop, {})
        if display.scan in scan_names(open_case.case_files):
            layers = layers.with_scan(open_case.images.scan(display.scan).greys)
        styles = display.styles(open_case.visibility, case, layers.masks)
        return encode(draw_slice(layers, styles, display.view), "jpg")

    def mask_file(self, user: User, case: str, name: str) -> bytes:
        """Return a mask as gzipped NIfTI on the case's grid, where a correction must lie too."""
        open_case = self.open(user, case)
        key = open_case.key_of(name)
        return mask_file(open_case.loaded.exact(key))

    def scan_path(self, user: User, case: str) -> Path:
        """Return the path of the scan's own file. A scan in a pair of files is refused."""
        user.require("reviewer")  # the file's header may name the patient
        with self._db.read() as session:
            scan = cases.get(session, case).files.scan
        if scan is None or scan.problem or not self._roots.locate(scan.paths[0]).is_file():
            raise NotFoundError(f"case {case} has no scan that can be read")
        if any(companions(scan.paths[0])):
            raise ConflictError(
                f"the scan is a pair of files; open {scan.paths[0]} in the study itself"
            )
        return self._roots.locate(scan.paths[0])
