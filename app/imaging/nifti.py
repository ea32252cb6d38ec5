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

MAX_HEADER_BYTES = 2**26  # with its extensions

_NIFTI2_HEADER_BYTES = 540  # NIfTI-1's is shorter
_SPACE_UNIT_BITS = 0b111  # of `xyzt_units`
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
_MAX_QFORM_GAP_MM = 0.5  # from the sform, at any corner of the image
_header_repairs = logging.getLogger(f"{__name__}.repairs")
_header_repairs.disabled = True  # routine repairs, such as a qfac of 0, are not news


def read_nifti(content: bytes) -> Volume:
    """Return the volume in a single-file NIfTI 1 or 2, gzipped or not. MRIcron's .voi is one."""
    is_gzipped, file = content.startswith(GZIP_MAGIC), io.BytesIO(content)
    stream = gzip.GzipFile(fileobj=file) if is_gzipped else file
    header = _parse_header(stream.read(_NIFTI2_HEADER_BYTES))
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    offset = max(int(header["vox_offset"]), header.single_vox_offset)
    if offset > MAX_HEADER_BYTES:
        raise UnreadableError(f"has a header that puts its voxels {offset:,} bytes in")
    size = offset + checked_size(shape, dtype.itemsize)
    buffer = inflate(content, size) if is_gzipped else content
    if len(buffer) < size:
        raise UnreadableError("is cut short: it holds fewer voxels than its header says")
    slope, intercept = header.get_slope_inter()
    raw = np.ndarray(shape, dtype, buffer, offset, order="F")
    return _nifti_volume(raw, header, header.get_best_affine(), slope or 1.0, intercept or 0.0)


def read_with_nibabel(path: Path) -> Volume:
    """Return the volume in a file of any other format that nibabel can load."""
    image: Any = nib.load(path)
    checked_size(image.shape, image.get_data_dtype().itemsize)
    if type(image) in (nib.AnalyzeImage, nib.Spm99AnalyzeImage, nib.Spm2AnalyzeImage):
        # Analyze has no orientation of its own; SPM keeps one in a .mat file beside it.
        oriented = Path(image.file_map["mat"].filename).exists()
        return Volume.of_file(np.asanyarray(image.dataobj), image.affine, oriented)
    return from_image(image)


def from_image(image: Any) -> Volume:
    """Return the volume of a nibabel image, which may be on disk or in memory."""
    checked_size(image.shape, image.dataobj.dtype.itemsize)
    values = np.asanyarray(image.dataobj)
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    if isinstance(image.header, nib.Nifti1Header):
        return _nifti_volume(values, image.header, affine)
    return Volume.of_file(values, affine, oriented=not isinstance(image, nib.AnalyzeImage))


@lru_cache(16)
def _parse_header(block: bytes) -> Any:
    """Return nibabel's NIfTI-1 or NIfTI-2 header, from a file's first bytes."""
    header_classes: tuple[Any, ...] = (nib.Nifti1Header, nib.Nifti2Header)
    for header_class in header_classes:
        if header_class.may_contain_header(block):
            header = header_class(block[: header_class.sizeof_hdr], check=False)
            header.check_fix(logger=_header_repairs)
            return header
    raise UnreadableError("is not a NIfTI image")


def _nifti_volume(
    raw: Array, header: Any, affine: Array, slope: float = 1.0, intercept: float = 0.0
) -> Volume:
    """Return a volume whose grid is in mm, whatever unit the header names."""
    mm_per_unit = _MM_PER_UNIT.get(int(header["xyzt_units"]) & _SPACE_UNIT_BITS, 1.0)
    form_code = int(header["sform_code"] or header["qform_code"])
    return Volume.of_file(
        raw,
        np.diag([mm_per_unit, mm_per_unit, mm_per_unit, 1]) @ affine,
        oriented=bool(form_code),
        form_code=form_code or 1,
        slope=slope,
        intercept=intercept,
        hints=_qform_hints(header, raw.shape, mm_per_unit),
    )


def _qform_hints(header: Any, shape: tuple[int, ...], mm_per_unit: float) -> tuple[Hint, ...]:
    """Return a hint if the header's qform and sform disagree, or else none."""
    if not (header["sform_code"] and header["qform_code"]):
        return ()
    try:
        difference = header.get_sform() - header.get_qform()
    except ValueError:  # not a rotation; the sform is the one in use anyway
        return ()
    corner_voxels = corners(0, (*shape, 1, 1)[:3])
    gap_mm = np.linalg.norm(apply_affine(difference, corner_voxels), axis=1).max() * mm_per_unit
    if not gap_mm > _MAX_QFORM_GAP_MM:  # which NaN is not, either
        return ()
    reason = (
        f"qform and sform differ by up to {gap_mm:.0f} mm; "
        "the sform is used, but ITK-based programs may take the qform"
    )
    return (Hint("qform_differs", reason),)
