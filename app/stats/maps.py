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
from .chart import STYLE, WIDTH_INCHES, Chart, Encoding, encode_figure

_MNI_2MM = Grid(
    (91, 109, 91), np.array([[2.0, 0, 0, -90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]])
)
_ROW_INCHES, _FOOTER_INCHES = 1.45, 0.2
_SLICES_WIDTH_SHARE = 0.9  # of the figure; the colour bar has the rest
_SLICES_HEIGHT_SHARE = 0.85  # of a row; its title has the rest
_COLOUR_MAPS = {"lesions": "plasma", "missed": "winter", "false": "autumn"}
_CAPTION = (
    "Cases per voxel, over the masks that the policy takes, with the left on the left. "
    "Missed voxels are in the expert's mask alone, and false ones in the method's alone."
)


def lesion_maps(
    cases: Iterable[Mapping[str, Mask]], labels: Mapping[str, str], encoding: Encoding = "svg"
) -> Chart | None:
    """Return the chart with a row of axial slices for each map, or None if there are no masks.

    Each case gives its masks in standard space by method, and the expert's if it has one.
    """
    maps = count_voxels(cases)
    if not maps:
        return None
    methods = [EXPERT, *labels]
    keys = sorted(maps, key=lambda key: (methods.index(key[0]), key[1]))
    # The maps of errors share one colour scale.
    max_errors = max(
        (int(counts.max()) for (_, kind), counts in maps.items() if kind != "lesions"), default=1
    )
    peaks = []
    with matplotlib.rc_context(STYLE):
        height_inches = _ROW_INCHES * len(keys) + _FOOTER_INCHES
        figure = Figure((WIDTH_INCHES, height_inches))
        row_height = _ROW_INCHES / height_inches  # as a share of the figure, like all positions
        for index, (method, kind) in enumerate(keys):
            counts = maps[method, kind]
            top = 1 - index * row_height
            title = f"{labels.get(method, 'Expert')}: {kind}"
            figure.text(0.01, top - 0.12 * row_height, title, size=9)
            max_cases = max(int(counts.max()) if kind == "lesions" else max_errors, 2)
            slices_height = _SLICES_HEIGHT_SHARE * row_height
            _draw_row(figure, counts, kind, max_cases, top - row_height, slices_height)
            x, y, z = _MNI_2MM.to_world(np.unravel_index(counts.argmax(), counts.shape)).tolist()
            peak = {"peak_cases": int(counts.max()), "peak_x": x, "peak_y": y, "peak_z": z}
            peaks.append({"method": method, "map": kind, **peak})
        for index, level_mm in enumerate(LEVELS_MM):
            x = _SLICES_WIDTH_SHARE * (index + 0.5) / len(LEVELS_MM)
            figure.text(x, 0.06 / height_inches, f"z = {level_mm}".replace("-", "−"), ha="center")
        for x, side in ((0.01, "L"), (0.125, "R")):
            figure.text(x, 1 - 0.3 * row_height, side)
        content = encode_figure(figure, encoding)
    return Chart("Where lesions lie, and where methods err", _CAPTION, content, peaks)


def count_voxels(cases: Iterable[Mapping[str, Mask]]) -> dict[tuple[str, str], Array]:
    """Return maps of cases per 2 mm voxel, shape (91, 109, 91), by method and kind of map.

    A method's voxels count as "missed" and "false" in a case with an expert, else as "lesions".
    """
    maps: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(_MNI_2MM.shape, np.int32))

    def add(method: str, kind: str, mask: Mask) -> None:
        start, stop = np.clip([mask.start, mask.stop], 0, _MNI_2MM.shape)
        maps[method, kind][slices(start, stop)] += mask.window(start, stop)

    for case in cases:
        masks = {method: resample_mask(mask, _MNI_2MM) for method, mask in case.items()}
        expert = masks.get(EXPERT)
        for method, mask in masks.items():
            if expert is None or method == EXPERT:
                add(method, "lesions", mask)
            else:
                add(method, "missed", expert - mask)
                add(method, "false", mask - expert)
    return dict(maps)


def _draw_row(
    figure: Figure, counts: Array, kind: str, max_cases: int, bottom: float, height: float
) -> None:
    """Draw one map's slices and colour bar. `bottom` and `height` are shares of the figure."""
    from nilearn import datasets, plotting

    axes = figure.add_axes((0, bottom, _SLICES_WIDTH_SHARE, height))
    if not counts.any():
        axes.set_axis_off()
        axes.text(0.5, 0.5, "none", ha="center")
        return
    plotting.plot_img(
        nib.Nifti1Image(counts.astype(np.float32), _MNI_2MM.affine),
        LEVELS_MM,
        bg_img=datasets.load_mni152_template(resolution=2),
        display_mode="z",
        axes=axes,
        figure=figure,
        threshold=0.5,  # hides the voxels that no case has
        vmin=1,
        vmax=max_cases,
        cmap=_COLOUR_MAPS[kind],
        black_bg=False,
        resampling_interpolation="nearest",
        annotate=False,
        colorbar=False,
    )
    bar_axes = figure.add_axes((0.915, bottom + 0.1 * height, 0.012, 0.8 * height))
    scale = ScalarMappable(Normalize(1, max_cases), _COLOUR_MAPS[kind])
    figure.colorbar(scale, bar_axes, ticks=MaxNLocator(4, integer=True), label="Cases")
