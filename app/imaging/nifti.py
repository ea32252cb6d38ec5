"""NIfTI, and the other formats that nibabel knows: header and image pairs, Analyze and MGZ."""

import gzip
import io
import logging
from functools import lru_cache
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine

from ..core.errors import UnreadableError
from ..core.hints import Hint
from .grid import Array, corners
from .inflate import GZIP_MAGIC, inflate
from .volume import Volume, checked_size

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
_MAX_HEADER_BYTES = 2**26
_header_repairs = logging.getLogger(f"{__name__}.repairs")
_header_repairs.disabled = True  # routine repairs, such as a qfac of 0, are not news


def read_nifti(content: bytes) -> Volume:
    """A single-file NIfTI 1 or 2, gzipped or not, whatever its name (MRIcron calls it .voi)."""
    packed, start = content.startswith(GZIP_MAGIC), io.BytesIO(content)
    header = _parse_header((gzip.GzipFile(fileobj=start) if packed else start).read(540))
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    offset = max(int(header["vox_offset"]), header.single_vox_offset)
    if offset > _MAX_HEADER_BYTES:
        raise UnreadableError(f"has a header that puts its voxels {offset:,} bytes in")
    size = offset + checked_size(shape, dtype.itemsize)
    data = inflate(content, size) if packed else content
    if len(data) < size:
        raise UnreadableError("is cut short: it holds fewer voxels than its header says")
    slope, intercept = header.get_slope_inter()
    stored = np.ndarray(shape, dtype, data, offset, order="F")
    return _placed(stored, header, header.get_best_affine(), slope or 1.0, intercept or 0.0)


def read_with_nibabel(path: Path) -> Volume:
    image: Any = nib.load(path)
    checked_size(image.shape, image.get_data_dtype().itemsize)
    if type(image) in (nib.AnalyzeImage, nib.Spm99AnalyzeImage, nib.Spm2AnalyzeImage):
        # Analyze has no orientation of its own; SPM keeps one in a .mat file beside it.
        oriented = Path(image.file_map["mat"].filename).exists()
        return Volume.of_file(np.asanyarray(image.dataobj), image.affine, oriented)
    return from_image(image)


def from_image(image: Any) -> Volume:
    """A nibabel image, on disk or in memory."""
    checked_size(image.shape, image.dataobj.dtype.itemsize)
    stored = np.asanyarray(image.dataobj)
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    if isinstance(image.header, nib.Nifti1Header):
        return _placed(stored, image.header, affine)
    return Volume.of_file(stored, affine, oriented=not isinstance(image, nib.AnalyzeImage))


@lru_cache(16)
def _parse_header(block: bytes) -> Any:
    kinds: tuple[Any, ...] = (nib.Nifti1Header, nib.Nifti2Header)
    for kind in kinds:
        if kind.may_contain_header(block):
            header = kind(block[: kind.sizeof_hdr], check=False)
            header.check_fix(logger=_header_repairs)
            return header
    raise UnreadableError("is not a NIfTI image")


def _placed(
    stored: Array, header: Any, affine: Array, slope: float = 1.0, intercept: float = 0.0
) -> Volume:
    mm = _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    code = int(header["sform_code"] or header["qform_code"])
    return Volume.of_file(
        stored,
        np.diag([mm, mm, mm, 1]) @ affine,
        oriented=bool(code),
        form_code=code or 1,
        slope=slope,
        intercept=intercept,
        hints=_qform_hints(header, stored.shape, mm),
    )


def _qform_hints(header: Any, shape: tuple[int, ...], mm: float) -> tuple[Hint, ...]:
    if not (header["sform_code"] and header["qform_code"]):
        return ()
    try:
        difference = header.get_sform() - header.get_qform()
    except ValueError:  # not a rotation; the sform is the one in use anyway
        return ()
    box = corners(0, (*shape, 1, 1)[:3])
    apart = np.linalg.norm(apply_affine(difference, box), axis=1).max() * mm
    if not apart > 0.5:
        return ()
    reason = (
        f"qform and sform differ by up to {apart:.0f} mm; "
        "the sform is used, but ITK-based programs may take the qform"
    )
    return (Hint("qform_differs", reason),)
