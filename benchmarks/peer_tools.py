"""What other tools do with one case. Run as a module, it is the peer pipeline on a study.

Each function imports its own tool, so that the pipeline's start-up pays for no other.
"""

import io
import sys
from pathlib import Path
from typing import Any

import deflate
import nibabel as nib
import numpy as np
from numpy.typing import NDArray

_MIKAN_METRICS = ["dice", "precision", "recall", "hd", "hd95", "masd"]
_MASK_COLOURS = ("white", "red", "yellow", "green")
_FIGURE_INCHES, _FIGURE_DPI = (12, 4), 100


def masks_of(case: Path) -> list[Path]:
    """Return the files of a case's methods."""
    files = sorted(case.glob("*.nii.gz"))
    return [file for file in files if file.name not in ("t1.nii.gz", "expert.nii.gz")]


def score_files_with_mikan(expert: Path, masks: list[Path], threshold: float | None) -> list[Any]:
    """Score each mask, and return SimpleITK's images for a picture, the expert's first."""
    import mikan
    import SimpleITK

    def read(path: Path) -> Any:
        if threshold is None:
            return SimpleITK.ReadImage(path, SimpleITK.sitkUInt8)
        return SimpleITK.ReadImage(path) > threshold

    images = [read(path) for path in (expert, *masks)]
    for image in images[1:]:
        mikan.Evaluator(images[0], image).labels(1).metrics(_MIKAN_METRICS)
    return images


def score_with_mikan(case: Path, threshold: float | None = None) -> list[Any]:
    """Score a case's masks, and return SimpleITK's images of them, the expert's first."""
    return score_files_with_mikan(case / "expert.nii.gz", masks_of(case), threshold)


def run_pipeline(case: Path, threshold: float | None = None) -> None:
    """Score with SimpleITK and mikan-rs, and draw three planes with nibabel and matplotlib."""
    import SimpleITK
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure

    images = score_with_mikan(case, threshold)
    masks = [SimpleITK.GetArrayViewFromImage(image).T for image in images]
    scan = _read_array(case / "t1.nii.gz")
    figure = Figure(_FIGURE_INCHES)
    for axis, plane_axes in enumerate([(1, 2), (0, 2), (0, 1)]):
        fullest_slice = masks[0].sum(axis=plane_axes, dtype=np.int32).argmax()
        plane = (slice(None),) * axis + (fullest_slice,)
        panel = figure.add_axes((axis / 3, 0, 1 / 3, 1))
        panel.set_axis_off()
        panel.imshow(scan[plane].T, "gray", origin="lower")
        for mask, colour in zip(masks, _MASK_COLOURS, strict=False):
            fill = np.ma.masked_equal(mask[plane].T, 0)
            panel.imshow(fill, ListedColormap([colour]), alpha=0.5, origin="lower")
    figure.savefig(io.BytesIO(), format="png", dpi=_FIGURE_DPI)


def score_with_surface_distance(case: Path) -> None:
    from surface_distance import metrics

    expert, *masks = _read_masks(case)
    for mask in masks:
        distances = metrics.compute_surface_distances(expert, mask, (1, 1, 1))
        metrics.compute_dice_coefficient(expert, mask)
        metrics.compute_average_surface_distance(distances)
        for percent in (95, 100):
            metrics.compute_robust_hausdorff(distances, percent)


def score_with_medpy(case: Path) -> None:
    from medpy.metric.binary import assd, dc, hd, hd95, precision, recall

    expert, *masks = _read_masks(case)
    for mask in masks:
        for metric in (dc, precision, recall, hd, hd95, assd):
            metric(mask, expert)


def draw_with_nilearn(case: Path) -> None:
    from nilearn import plotting

    display = plotting.plot_roi(case / "expert.nii.gz", case / "t1.nii.gz")
    for path in masks_of(case):
        display.add_overlay(path, threshold=0.5)
    display.frame_axes.figure.savefig(io.BytesIO())
    display.close()


def inflate(case: Path) -> None:
    """Inflate a case's files and no more. This is the floor under any tool."""
    for path in case.glob("*.nii.gz"):
        deflate.gzip_decompress(path.read_bytes())


def _read_array(path: Path) -> NDArray[Any]:
    return np.asanyarray(nib.Nifti1Image.from_filename(path).dataobj)


def _read_masks(case: Path) -> list[NDArray[np.bool_]]:
    """Return the expert's mask, and then each method's."""
    return [_read_array(path) > 0 for path in (case / "expert.nii.gz", *masks_of(case))]


if __name__ == "__main__":
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        run_pipeline(folder)
