"""Moving a mask as the settings say: by a transform, back from standard space, or by its voxels."""

from dataclasses import replace
from pathlib import Path

from ..core.case import TEMPLATE, Source
from ..core.errors import InputError, UnreadableError
from ..discovery.listing import ants_affine_of
from ..imaging.grid import Grid
from ..imaging.mask import Mask
from ..imaging.read import naming, read_volume
from ..imaging.spaces import align, with_header_of
from ..imaging.transforms import to_native
from .loaded import LoadedMask
from .sources import Locate

_NOT_REGISTERED = "is in standard space, and the scan's registration is not done, poor or rejected"


def without_needless_transform(source: Source, mask: Mask, reference: Grid | None) -> Source:
    """Return the source, without its way back from standard space if its mask needs none."""
    if source.space != TEMPLATE:
        return source
    is_apart = reference and mask.grid.looks_like_template and not align(mask, reference)
    return source if is_apart else replace(source, space=None, transform=None)


def transform_loaded(
    loaded_mask: LoadedMask,
    source: Source,
    locate: Locate,
    scan_grid: Grid | None,
    expert_grid: Grid | None,
) -> LoadedMask:
    """Return a loaded mask after `transform_mask`, or with the reason why that failed."""
    if not (loaded_mask.reading and source.is_moved):
        return loaded_mask
    if source.space == TEMPLATE and not source.transform:
        return replace(loaded_mask, status="other_space", problem=_NOT_REGISTERED, reading=None)
    try:
        if not (scan_grid or expert_grid):
            raise UnreadableError("there is no scan or expert's mask to bring it onto")
        mask = transform_mask(loaded_mask.reading.mask, source, locate, scan_grid, expert_grid)
    except InputError as error:
        return LoadedMask.of_error(error, source.kind)
    return replace(loaded_mask, reading=replace(loaded_mask.reading, mask=mask, is_moved=True))


def transform_mask(
    mask: Mask, source: Source, locate: Locate, scan_grid: Grid | None, expert_grid: Grid | None
) -> Mask:
    """Return a mask on the scan's grid by its transform or, with none, on the expert's as it is.

    Either grid stands in for the other.
    """
    if not source.transform:
        reference = expert_grid or scan_grid
        assert reference is not None
        with naming(source.paths[0]):
            return with_header_of(mask, reference)
    native = scan_grid or expert_grid
    assert native is not None
    path = Path(str(locate(source.transform)))
    if source.space == TEMPLATE:
        return _from_standard_space(mask, path, native)
    affine_path = ants_affine_of(str(path))
    template = read_volume(locate(source.reference)).grid if source.reference else None
    return to_native(
        mask, path, native, source.moving, template, Path(affine_path) if affine_path else None
    )


def _from_standard_space(mask: Mask, warp_path: Path, native: Grid) -> Mask:
    from ..imaging.warping import unpack_warp

    with naming("the scan's registration"):
        return unpack_warp(warp_path.read_bytes()).push(mask, native)
