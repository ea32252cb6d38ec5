"""What other tools do with one case. Run as a module, it is the peer pipeline on a study."""

import io
import sys
from pathlib import Path

import deflate
import nibabel as nib
import numpy as np

_MIKAN_METRICS = ["dice", "precision", "recall", "hd", "hd95", "masd"]

SCRIPT = f"""
import sys, SimpleITK, mikan
images = (SimpleITK.ReadImage(path, SimpleITK.sitkUInt8) for path in sys.argv[1:])
print(mikan.Evaluator(*images).labels(1).metrics({_MIKAN_METRICS}))
"""
PANOPTICA = """
import sys, time, nibabel, numpy, panoptica
evaluator = panoptica.Panoptica_Evaluator(
    expected_input=panoptica.InputType.SEMANTIC,
    instance_approximator=panoptica.ConnectedComponentsInstanceApproximator(),
    instance_matcher=panoptica.NaiveThresholdMatching(matching_threshold=0.25),
)
started = time.process_time()
expert, mask = (numpy.uint8(numpy.asarray(nibabel.load(p).dataobj) > 0) for p in sys.argv[1:])
found = evaluator.evaluate(mask, expert, verbose=False)["ungrouped"]
print(found.rq, found.n_pred_instances - found.n_ref_instances, time.process_time() - started)
"""


def masks_of(case: Path) -> list[Path]:
    return [
        path
        for path in sorted(case.glob("*.nii.gz"))
        if path.name not in ("t1.nii.gz", "expert.nii.gz")
    ]


def mikan_scores(expert: Path, masks: list[Path], threshold: float | None = None) -> list[object]:
    """Returns the images, for the picture."""
    import mikan
    import SimpleITK

    def read(path: Path) -> object:
        return (
            SimpleITK.ReadImage(path) > threshold
            if threshold
            else SimpleITK.ReadImage(path, SimpleITK.sitkUInt8)
        )

    images = [read(path) for path in (expert, *masks)]
    for image in images[1:]:
        mikan.Evaluator(images[0], image).labels(1).metrics(_MIKAN_METRICS)
    return images


def mikan_rs(case: Path) -> list[object]:
    is_graded = "graded" in masks_of(case)[0].resolve().parts
    return mikan_scores(case / "expert.nii.gz", masks_of(case), 0.5 if is_graded else None)


def peer_pipeline(case: Path) -> None:
    """SimpleITK and mikan-rs for the metrics, nibabel and matplotlib for three planes."""
    import SimpleITK
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure

    images = mikan_rs(case)
    masks = [SimpleITK.GetArrayViewFromImage(image).T for image in images]
    scan = np.asanyarray(nib.load(case / "t1.nii.gz").dataobj)
    figure = Figure((12, 4))
    for axis, others in enumerate([(1, 2), (0, 2), (0, 1)]):
        plane = (slice(None),) * axis + (masks[0].sum(axis=others, dtype=np.int32).argmax(),)
        axes = figure.add_axes((axis / 3, 0, 1 / 3, 1))
        axes.set_axis_off()
        axes.imshow(scan[plane].T, "gray", origin="lower")
        for mask, colour in zip(masks, ("white", "red", "yellow", "green"), strict=False):
            axes.imshow(
                np.ma.masked_equal(mask[plane].T, 0),
                ListedColormap([colour]),
                alpha=0.5,
                origin="lower",
            )
    figure.savefig(io.BytesIO(), format="png", dpi=100)


def _arrays(case: Path) -> list[np.ndarray]:
    return [
        np.asanyarray(nib.load(path).dataobj) > 0
        for path in (case / "expert.nii.gz", *masks_of(case))
    ]


def surface_distance(case: Path) -> None:
    from surface_distance import metrics

    expert, *masks = _arrays(case)
    for mask in masks:
        distances = metrics.compute_surface_distances(expert, mask, (1, 1, 1))
        metrics.compute_dice_coefficient(expert, mask)
        metrics.compute_average_surface_distance(distances)
        for percent in (95, 100):
            metrics.compute_robust_hausdorff(distances, percent)


def medpy(case: Path) -> None:
    from medpy.metric import binary

    expert, *masks = _arrays(case)
    for mask in masks:
        for metric in (
            binary.dc,
            binary.precision,
            binary.recall,
            binary.hd,
            binary.hd95,
            binary.assd,
        ):
            metric(mask, expert)


def nilearn_picture(case: Path) -> None:
    from nilearn import plotting

    display = plotting.plot_roi(case / "expert.nii.gz", case / "t1.nii.gz")
    for path in masks_of(case):
        display.add_overlay(path, threshold=0.5)
    display.frame_axes.figure.savefig(io.BytesIO())
    display.close()


def floor(case: Path) -> None:
    for path in case.glob("*.nii.gz"):
        deflate.gzip_decompress(path.read_bytes())


if __name__ == "__main__":
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        peer_pipeline(folder)
