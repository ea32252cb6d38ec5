"""All that a case has, beyond what scoring reads. Each part is read when it is first wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from ..anatomy.abnormality import AbnormalityMap
from ..core.case import CaseFiles, Source
from ..core.contrasts import contrast_of, scan_names
from ..core.errors import InputError, NotFoundError
from ..imaging.grid import Array, Grid
from ..imaging.head import Head
from ..imaging.mask import Mask
from ..imaging.morphology import grow, shrink
from ..imaging.probability import ProbabilityMap, read_probabilities
from ..imaging.read import read_volume
from ..imaging.resample import resample_scan
from ..imaging.scene import Scene
from ..imaging.spaces import align
from ..imaging.values import Reading
from ..imaging.volume import Volume
from ..imaging.window import Window, ct_window
from .loaded import LoadedCase
from .sources import Locate, read_scan
from .transform import transform_mask, without_needless_transform

_STRAND_RADIUS_MM = 1.5
_BLANK_WINDOW = Window(0, 1)
_unpack_abnormality = lru_cache(2)(AbnormalityMap.from_bytes)


@dataclass(frozen=True)
class ShownScan:
    """A scan, and the window in which it is shown."""

    volume: Volume
    window: Window

    @classmethod
    def of(cls, scan: Volume, name: str) -> Self:
        """Return a scan with the window that suits its name: a contrast, or a CT window."""
        if window := ct_window(scan, name):
            return cls(scan, window)
        head = Head.find(scan.raw, scan.grid, None, contrast_of(name))
        return cls(scan, head.window if head else _BLANK_WINDOW)

    def greys(self, grid: Grid) -> Array:
        """Return 8-bit greys on any grid, placed by the headers."""
        return self.window.grey(resample_scan(self.volume, grid, outside=self.window.black))


def shown_scan(case: CaseFiles, name: str, locate: Locate) -> ShownScan:
    """Return one of a case's scans by its name, freshly read."""
    if name not in scan_names(case):
        raise NotFoundError(
            f"case {case.id} has no scan {name}; it has {', '.join(scan_names(case)) or 'none'}"
        )
    contrast = contrast_of(name)
    scan, problem, _ = read_scan(case.other_scans.get(contrast, case.scan), contrast, locate)
    if scan is None:
        raise InputError(problem)
    return ShownScan.of(scan, name)


@dataclass(frozen=True)
class CaseImages:
    """What the viewer and the repairs may ask of a case."""

    files: CaseFiles
    loaded: LoadedCase
    locate: Locate
    map_file: Callable[[], bytes]  # of what looks abnormal
    # These caches are fields, so that the copy from `before_review` shares them.
    _scans: dict[str, ShownScan] = field(default_factory=dict)
    _greys_and_interiors: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    _brain: list[Mask] = field(default_factory=list)
    _probabilities: dict[str, ProbabilityMap] = field(default_factory=dict)

    @property
    def scene(self) -> Scene:
        if self.loaded.scene is None:
            raise NotFoundError(f"none of the files of case {self.files.id} can be read")
        return self.loaded.scene

    def scan(self, name: str = "") -> ShownScan:
        """Return one of the scans, or the default one. A case that has none is black."""
        scene = self.scene
        if name in ("", *scan_names(self.files)[:1]):
            blank = np.broadcast_to(np.uint8(0), scene.grid.shape)
            volume = Volume(blank if scene.scan is None else scene.scan, scene.grid)
            return ShownScan(volume, scene.head.window if scene.head else _BLANK_WINDOW)
        if name not in self._scans:
            self._scans[name] = shown_scan(self.files, name, self.locate)
        return self._scans[name]

    def probability_source(self, method: str) -> Source | None:
        """Return the source of a method's map: its own file, or else its mask if that is graded."""
        reading = self._aligned_reading(method)
        if reading is None:
            return None
        graded_mask = self.files.masks[method] if reading.graded_values else None
        return self.files.probabilities.get(method) or graded_mask

    def above(self, method: str, threshold: float) -> Mask:
        """Return a method's probability map, cut at a threshold, on the scene's grid."""
        source, reading = self.probability_source(method), self._aligned_reading(method)
        if source is None and reading and reading.is_float:
            return self.loaded.exact(method)
        if source is None or source.problem:
            raise InputError(source.problem if source else "this mask has no probability map")
        if method not in self._probabilities:
            self._probabilities[method] = read_probabilities(self.locate(source.paths[0]))
        mask, grid = self._probabilities[method].above(threshold), self.scene.grid
        if (source := without_needless_transform(source, mask, grid)).is_moved:
            mask = transform_mask(mask, source, self.locate, self.loaded.scan_grid, grid)
        aligned_mask = align(mask, grid, is_confirmed=bool(source.space or source.transform))
        if aligned_mask is None:
            raise InputError("the probability map is on another grid than its mask")
        return aligned_mask.mask

    def abnormality(self) -> AbnormalityMap:
        if self.loaded.is_apart_from_its_scan:
            raise InputError("the masks are in standard space, but the scan is not")
        return _unpack_abnormality(self.map_file())

    def brain(self) -> Mask:
        """Return the case's brain mask or, without one, all that a skull-stripped scan holds."""
        if not self._brain:
            self._brain.append(self._find_brain())
        return self._brain[0]

    def candidates(self, scan: str, grey: float, *, bright: bool) -> Mask:
        """Return what is brighter, or darker, than a grey within the head, without thin strands."""
        scene = self.scene
        if scene.head is None:
            raise InputError("the case has no scan to find clusters in")
        start, stop = scene.head.box
        if scan not in self._greys_and_interiors:
            greys = np.asfortranarray(self.scan(scan).greys(scene.grid.box(start, stop)))
            self._greys_and_interiors[scan] = greys, self._brain_or_head().window(start, stop)
        greys, interior = self._greys_and_interiors[scan]
        mask = Mask.of((greys > grey if bright else greys < grey) & interior, scene.grid, start)
        # Dark lesions join the fluid around the brain by thin strands.
        return mask if bright else grow(shrink(mask, _STRAND_RADIUS_MM), _STRAND_RADIUS_MM)

    def before_review(self) -> "CaseImages":
        """Return the images without the masks whose presence would reveal a verdict."""
        return replace(self, loaded=self.loaded.before_review)

    def _aligned_reading(self, method: str) -> Reading | None:
        """Return the reading of a method's mask, if that is known to lie in the scene's space."""
        mask = self.loaded.masks.get(method)
        return mask.reading if mask and mask.alignment else None

    def _find_brain(self) -> Mask:
        from ..anatomy.skull import stripped_brain  # here, as it loads SciPy

        scene = self.scene
        if self.files.brain:
            volume = read_volume(self.locate(self.files.brain.paths[0]))
            aligned_mask = align(Mask.of(volume.scaled(volume.raw) > 0.5, volume.grid), scene.grid)
            if aligned_mask is None:
                raise InputError("the brain mask is on another grid than the masks")
            return aligned_mask.mask
        if scene.scan is None or scene.head is None:
            raise InputError("the case has no scan or brain mask to clip to")
        if (brain := stripped_brain(Volume(scene.scan, scene.grid), scene.contrast)) is None:
            raise InputError("the scan has its skull, and the case has no brain mask to clip to")
        return brain

    def _brain_or_head(self) -> Mask:
        try:
            return self.brain()
        except InputError:
            assert self.scene.head is not None
            return self.scene.head.as_mask()
