"""Where lesions lie, and where each method misses or invents them, in a shared template."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import matplotlib
import nibabel as nib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.anatomy import LEVELS_MM
from ..core.words import EXPERT
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask, slices
from ..imaging.resample import resample_mask
from .chart import STYLE, WIDTH, Chart, Encoding, encode

_GRID = Grid(
    (91, 109, 91), np.array([[2.0, 0, 0, -90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]])
)
_ROW_INCHES = 1.45
_COLOURS = {"lesions": "plasma", "missed": "winter", "false": "autumn"}
_CAPTION = (
    "Cases per voxel, over the masks that the policy takes, with the left on the left. "
    "Missed voxels are in the "
    "expert's mask alone, and false ones in the method's alone."
)


def lesion_maps(
    cases: Iterable[Mapping[str, Mask]], labels: Mapping[str, str], encoding: Encoding = "svg"
) -> Chart | None:
    """Each case gives its masks by method, and the expert's if it has one."""
    counts = count_voxels(cases)
    if not counts:
        return None
    order = [EXPERT, *labels]
    rows = sorted(counts, key=lambda row: (order.index(row[0]), row[1]))
    errors = max((int(counts[row].max()) for row in rows if row[1] != "lesions"), default=1)
    data = []
    with matplotlib.rc_context(STYLE):
        height = _ROW_INCHES * len(rows) + 0.2
        figure, share = Figure((WIDTH, height)), _ROW_INCHES / height
        for place, (name, kind) in enumerate(rows):
            count, top = counts[name, kind], 1 - place * share
            figure.text(0.01, top - 0.12 * share, f"{labels.get(name, 'Expert')}: {kind}", size=9)
            most = max(int(count.max()) if kind == "lesions" else errors, 2)
            _draw_row(figure, count, kind, most, top - share, 0.85 * share)
            x, y, z = _GRID.to_world(np.unravel_index(count.argmax(), count.shape)).tolist()
            peak = {"peak_cases": int(count.max()), "peak_x": x, "peak_y": y, "peak_z": z}
            data.append({"method": name, "map": kind, **peak})
        for place, level in enumerate(LEVELS_MM):
            across = 0.9 * (place + 0.5) / len(LEVELS_MM)
            figure.text(across, 0.06 / height, f"z = {level}".replace("-", "−"), ha="center")
        for across, side in ((0.01, "L"), (0.125, "R")):
            figure.text(across, 1 - 0.3 * share, side)
        content = encode(figure, encoding)
    return Chart("Where lesions lie, and where methods err", _CAPTION, content, data)


def count_voxels(cases: Iterable[Mapping[str, Mask]]) -> dict[tuple[str, str], Array]:
    counts: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(_GRID.shape, np.int32))

    def add(name: str, kind: str, mask: Mask) -> None:
        start, stop = np.clip([mask.start, mask.stop], 0, _GRID.shape)
        counts[name, kind][slices(start, stop)] += mask.window(start, stop)

    for case in cases:
        masks = {name: resample_mask(mask, _GRID) for name, mask in case.items()}
        expert = masks.get(EXPERT)
        for name, mask in masks.items():
            if expert is None or name == EXPERT:
                add(name, "lesions", mask)
            else:
                add(name, "missed", expert - mask)
                add(name, "false", mask - expert)
    return dict(counts)


def _draw_row(
    figure: Figure, count: Array, kind: str, most: int, bottom: float, height: float
) -> None:
    from nilearn import datasets, plotting

    axes = figure.add_axes((0, bottom, 0.9, height))
    if not count.any():
        axes.set_axis_off()
        axes.text(0.5, 0.5, "none", ha="center")
        return
    plotting.plot_img(
        nib.Nifti1Image(count.astype(np.float32), _GRID.affine),
        LEVELS_MM,
        bg_img=datasets.load_mni152_template(resolution=2),
        display_mode="z",
        axes=axes,
        figure=figure,
        threshold=0.5,
        vmin=1,
        vmax=most,
        cmap=_COLOURS[kind],
        black_bg=False,
        resampling_interpolation="nearest",
        annotate=False,
        colorbar=False,
    )
    bar = figure.add_axes((0.915, bottom + 0.1 * height, 0.012, 0.8 * height))
    scale = ScalarMappable(Normalize(1, most), _COLOURS[kind])
    figure.colorbar(scale, bar, ticks=MaxNLocator(4, integer=True), label="Cases")
