"""The charts, with their data. In SVG, each bar or point links to its cases."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from ..core.measurement import METRICS
from ..core.numbers import label_of
from ..core.units import MM3_PER_ML
from ..core.words import Policy
from . import describing
from .chart import STYLE, WIDTH_INCHES, Chart, Encoding, Rows, encode_figure, letter_panels
from .comparing import tests_and_ranks
from .score_table import DISTANCE_METRICS, TESTED, Array, ScoreTable
from .significance import ALPHA, SEED
from .volume_agreement import cases_with_volumes, volume_tables

_METHOD_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666")
_SIDE_COLOURS = ("#2b4a6f", "#a9c3de", "#d9a441", "#8a8a8a")
_DENSITY_OPACITY = 0.22
_MAX_LINKED_POINTS = 4000  # beyond which the points are one raster image
# A point's area in pt² is the first over the root of their number, within the other two.
_LONE_POINT_AREA, _MIN_POINT_AREA, _MAX_POINT_AREA = 220, 2, 26

# Violins stand one unit apart.
_VIOLIN_ROW_INCHES = 2.3
_JITTER_HALF_WIDTH, _MEDIAN_HALF_WIDTH = 0.16, 0.22
_MIN_VALUES_FOR_VIOLIN = 5  # distinct ones
_MAX_METHODS_IN_NARROW_PANEL = 5
_MAX_LEVEL_LABEL_CHARS = 27  # in all of a panel's labels; more are slanted
_DISTANCE_TICKS_MM = np.array([0, 1, 2, 5, 10, 20, 50, 100, 200])
_MAX_BRACKETS = 10  # as many as five methods can need
_BRACKET_STEP_SHARE = 0.085  # of the data's height
_P_FOR_EACH_STAR = (ALPHA, 0.01, 0.001)

_HISTOGRAM_ROW_INCHES = 2.1

# Ridges lie one unit apart.
_RIDGE_INCHES, _RIDGE_AXIS_INCHES = 0.6, 0.6
_RIDGE_HEIGHT = 0.75
_RIDGE_SAMPLES = 200
_RIDGE_REACH_FACTOR = 1.25  # times the largest distance
_MIN_VALUES_FOR_RIDGE = 3  # distinct ones

_VOLUME_ROW_INCHES = 4.2  # a scatter plot and its Bland-Altman plot
_MIN_VOLUME_PANELS_ACROSS, _MAX_VOLUME_PANELS_ACROSS = 2, 4

_BRACKETS_CAPTION = (
    " Brackets join methods that differ by Wilcoxon's test after correction, if ten pairs or "
    "fewer do: * p < 0.05, ** p < 0.01, *** p < 0.001."
)
# By the chart's key, which also names the method of _Plotter that draws it.
_TITLES_AND_CAPTIONS = {
    "violins": (
        "Each metric, by method",
        "Each point is a case. The bar is the median, and the line spans the quartiles. "
        "Distances are spaced as log(1 + mm); an empty mask has none, and no precision.",
    ),
    "dice_histogram": ("Dice, by hemisphere", "Cases are stacked by the side of their lesion."),
    "least_distances": (
        "Least distance of misclassified masks",
        "Each point is a mask that misses the expert's. A method with three or more has a "
        "kernel density estimate, scaled to its own peak.",
    ),
    "volumes": (
        "Volume against the expert's, and Bland-Altman plots",
        "Above, the line of equality and Pearson's r. Below, the mean difference (solid) and "
        "the 95% limits of agreement (dashed).",
    ),
}


def charts(
    scores: ScoreTable, policy: Policy, gallery_url: str | None, encoding: Encoding = "svg"
) -> dict[str, Chart]:
    """Return the charts that have any data, by key. With `gallery_url`, they link to the cases."""
    plotter = _Plotter(scores, policy, gallery_url)
    by_key = {}
    with matplotlib.rc_context(STYLE):
        for key, (title, caption) in _TITLES_AND_CAPTIONS.items():
            figure = Figure(layout="constrained")
            if rows := getattr(plotter, key)(figure):
                letter_panels(figure)
                if key == "violins" and len(scores.methods) > 1:
                    caption += _BRACKETS_CAPTION
                by_key[key] = Chart(title, caption, encode_figure(figure, encoding), rows)
    return by_key


class _Bracket(NamedTuple):
    """Two violins whose methods differ, by their positions on the x axis."""

    left: int
    right: int
    p: float


@dataclass(frozen=True)
class _Plotter:
    """Each public method draws one chart on an empty figure, and returns the rows that it shows."""

    scores: ScoreTable
    policy: Policy
    gallery_url: str | None

    def violins(self, figure: Figure) -> Rows:
        """Draw a panel per metric, with a violin per method."""
        scores = self.scores
        metrics = [metric for metric in TESTED if scores.has(metric) and metric != "lesion_f1"]
        metrics = metrics or list(filter(scores.has, ("volume_mm3", "lesions")))
        columns = scores.columns_under(self.policy)
        x_of = {scores.methods[column]: x for x, column in enumerate(columns)}
        tests = tests_and_ranks(scores, self.policy)["wilcoxon"].rows
        random = np.random.default_rng(SEED)
        jitter = random.uniform(-_JITTER_HALF_WIDTH, _JITTER_HALF_WIDTH, len(scores.cases))
        panels_across = 3 if len(columns) <= _MAX_METHODS_IN_NARROW_PANEL else 2
        panels = _add_panels(figure, len(metrics), panels_across, _VIOLIN_ROW_INCHES)
        rows = []
        for metric, axes in zip(metrics, panels, strict=True):
            rows += self._draw_violin_panel(axes, metric, columns, jitter)
            brackets = []
            for test in tests:
                if test["metric"] == metric and test["p"] is not None and test["p"] < ALPHA:
                    left, right = sorted((x_of[test["a"]], x_of[test["b"]]))
                    brackets.append(_Bracket(left, right, test["p"]))
            _draw_brackets(axes, brackets)
        return rows

    def _draw_violin_panel(self, axes: Any, metric: str, columns: list[int], jitter: Array) -> Rows:
        """Draw one metric, and return its rows. `jitter` is each case's shift in x."""
        scores = self.scores
        masks = scores.masks_under(self.policy, metric) & ~np.isnan(scores.values[metric])
        rows = []
        for x, column in enumerate(columns):
            values, cases = scores.values[metric][:, column], masks[:, column]
            if len(np.unique(values[cases])) >= _MIN_VALUES_FOR_VIOLIN:
                # The density is estimated on the scale on which it is shown.
                heights = _on_axis_scale(values[cases], metric)
                violin = axes.violinplot(heights, [x], widths=0.8, showextrema=False)
                violin["bodies"][0].set(facecolor=_method_colour(column), alpha=_DENSITY_OPACITY)
            if cases.any():
                q1, median, q3 = _on_axis_scale(np.percentile(values[cases], [25, 50, 75]), metric)
                self._draw_points(axes, x + jitter, _on_axis_scale(values, metric), cases, column)
                axes.vlines(x, q1, q3, "black", linewidth=1.2)
                bar_ends = x - _MEDIAN_HALF_WIDTH, x + _MEDIAN_HALF_WIDTH
                axes.hlines(median, *bar_ends, "black", linewidth=1.4)
            rows += self._case_rows(cases, column, metric=np.full(len(cases), metric), value=values)
        label_chars = sum(len(scores.label(column)) + 1 for column in columns)
        rotation = 45 if label_chars > _MAX_LEVEL_LABEL_CHARS else 0
        labels = self._labels_with_counts(masks, columns)
        axes.set_xticks(range(len(columns)), labels, rotation=rotation, size=7)
        axes.set(ylabel=label_of(metric), xlim=(-0.6, max(len(columns), 1) - 0.4))
        if metric in DISTANCE_METRICS:
            limits = axes.get_ylim()  # setting the ticks would widen them
            axes.set_yticks(_on_axis_scale(_DISTANCE_TICKS_MM, metric), _DISTANCE_TICKS_MM)
            axes.set_ylim(limits)
        elif METRICS[metric].is_share:
            axes.set_ylim(-0.03, 1.03)
        return rows

    def dice_histogram(self, figure: Figure) -> Rows:
        """Draw a histogram of Dice per method, stacked by hemisphere."""
        table = describing.dice_histogram(self.scores, self.policy)
        sides = list(dict.fromkeys(row["level"] for row in table.rows))
        columns = self.scores.columns_under(self.policy) if sides else []
        bin_width = 1 / describing.HISTOGRAM_BINS
        panels = _add_panels(figure, len(columns), 3, _HISTOGRAM_ROW_INCHES, sharey=True)
        for column, axes in zip(columns, panels, strict=True):
            method = self.scores.methods[column]
            bottoms = np.zeros(describing.HISTOGRAM_BINS)
            for index, side in enumerate(sides):
                bins = [
                    row for row in table.rows if (row["method"], row["level"]) == (method, side)
                ]
                counts = [int(row["n"]) for row in bins]
                bars = axes.bar(
                    np.arange(len(bins)) * bin_width,
                    counts,
                    bin_width,
                    bottoms,
                    align="edge",
                    label=side,
                    color=_SIDE_COLOURS[index % len(_SIDE_COLOURS)],
                    edgecolor="white",
                    linewidth=0.5,
                )
                for bar, row in zip(bars, bins, strict=True):
                    group = f"{self.policy}|dice_histogram|n|{table.name_of(row)}"
                    bar.set_url(self._gallery_link(group=group))
                    bar.sticky_edges.y[:] = [0]
                bottoms += counts
            axes.set(title=self.scores.label(column), xlabel="Dice", xlim=(0, 1))
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
            if axes.get_subplotspec().is_first_col():
                axes.set_ylabel("Cases")
        if columns:
            handles, labels = figure.axes[0].get_legend_handles_labels()
            figure.legend(handles, labels, title="Hemisphere", loc="outside right center")
        return [row | {"n": int(row["n"])} for row in table.rows]

    def least_distances(self, figure: Figure) -> Rows:
        """Draw a ridge per method, of how far its misclassified masks lie from the expert's."""
        distances_mm = self.scores.metric("dmin_mm")
        masks = describing.misclassified(self.scores)
        reach_mm = distances_mm[masks].max(initial=1) * _RIDGE_REACH_FACTOR
        x_mm = np.linspace(0, reach_mm, _RIDGE_SAMPLES)
        columns = np.flatnonzero(masks.any(axis=0)).tolist()
        (axes,) = _add_panels(figure, 1, 1, _RIDGE_AXIS_INCHES + _RIDGE_INCHES * len(columns))
        rows = []
        for index, column in enumerate(columns):
            method_mm, cases = distances_mm[:, column], masks[:, column]
            baseline = -index
            if len(np.unique(method_mm[cases])) >= _MIN_VALUES_FOR_RIDGE:
                density = gaussian_kde(method_mm[cases])
                curve = density(x_mm) + density(-x_mm)  # folded, as no distance is negative
                axes.fill_between(
                    x_mm,
                    baseline,
                    baseline + _RIDGE_HEIGHT * curve / curve.max(),
                    color=_method_colour(column),
                    alpha=_DENSITY_OPACITY,
                    linewidth=0,
                )
            axes.axhline(baseline, color="#cccccc", linewidth=0.5, zorder=0)
            self._draw_points(axes, method_mm, np.full(len(cases), baseline), cases, column)
            rows += self._case_rows(cases, column, dmin_mm=method_mm)
        axes.set_yticks(-np.arange(len(columns)), self._labels_with_counts(masks, columns))
        axes.set(xlabel="Least distance to the expert's mask (mm)", xlim=(0, reach_mm))
        axes.set_ylim(0.7 - max(len(columns), 1), 0.85)
        return rows

    def volumes(self, figure: Figure) -> Rows:
        """Draw each method's volumes against the expert's, above its Bland-Altman plot."""
        scores = self.scores
        tables = volume_tables(scores, self.policy)
        limits_of = {row["method"]: row for row in tables["bland_altman"].rows}
        correlation_of = {
            row["method"]: row["statistic"]
            for row in tables["correlation"].rows
            if row["points"] == "all"
        }
        columns = [column for column, method in enumerate(scores.methods) if method in limits_of]
        panels_across = min(max(len(columns), _MIN_VOLUME_PANELS_ACROSS), _MAX_VOLUME_PANELS_ACROSS)
        pairs_down = max(math.ceil(len(columns) / panels_across), 1)
        figure.set_size_inches(WIDTH_INCHES, _VOLUME_ROW_INCHES * pairs_down)
        grid = figure.add_gridspec(2 * pairs_down, panels_across)
        first_pair: list[Any] = []  # the later methods share its axes
        rows = []
        for index, column in enumerate(columns):
            down, across = divmod(index, panels_across)
            scatter, bland_altman = (
                figure.add_subplot(grid[2 * down + offset, across], sharex=axes, sharey=axes)
                for offset, axes in enumerate(first_pair or [None, None])
            )
            first_pair = first_pair or [scatter, bland_altman]
            cases = cases_with_volumes(scores, self.policy, column)
            method_ml = scores.values["volume_mm3"][:, column] / MM3_PER_ML
            expert_ml = scores.expert_volume / MM3_PER_ML

            self._draw_points(scatter, expert_ml, method_ml, cases, column)
            scatter.axline((0, 0), slope=1, color="black", linewidth=0.6)
            scatter.set(title=scores.label(column), xlabel="Expert's volume (mL)")
            inset = f"n = {cases.sum():,}"
            if (correlation := correlation_of[scores.methods[column]]) is not None:
                inset += f"\nr = {correlation:.3f}"
            scatter.text(0.05, 0.97, inset, transform=scatter.transAxes, va="top", size=7)

            limits = limits_of[scores.methods[column]]
            title = "{bias:.1f} ({lower:.1f} to {upper:.1f}) mL".format_map(limits)
            bland_altman.set_title(title.replace("-", "−"), size=7)
            means_ml, differences_ml = (method_ml + expert_ml) / 2, method_ml - expert_ml
            self._draw_points(bland_altman, means_ml, differences_ml, cases, column)
            for line, dashes in (("bias", "-"), ("lower", "--"), ("upper", "--")):
                bland_altman.axhline(limits[line], color="black", linewidth=0.6, linestyle=dashes)
            bland_altman.set_xlabel("Mean of the two (mL)")

            if across == 0:
                scatter.set_ylabel("Method's volume (mL)")
                bland_altman.set_ylabel("Method minus expert (mL)")
            rows += self._case_rows(cases, column, volume_ml=method_ml, expert_volume_ml=expert_ml)
        return rows

    def _labels_with_counts(self, masks: Array, columns: list[int]) -> list[str]:
        return [
            f"{self.scores.label(column)}\nn = {masks[:, column].sum():,}" for column in columns
        ]

    def _gallery_link(self, **query: str) -> str | None:
        return self.gallery_url and f"{self.gallery_url}?{urlencode(query)}"

    def _draw_points(self, axes: Any, x: Array, y: Array, cases: Array, column: int) -> None:
        """Draw a point in a method's colour for each of a set of cases. All have shape (cases,)."""
        is_crowded = self.scores.scored.sum() > _MAX_LINKED_POINTS
        # The fewer the points, the larger and easier to click.
        area = _LONE_POINT_AREA / np.sqrt(cases.sum() + 1)
        points = axes.scatter(
            x[cases],
            y[cases],
            np.clip(area, _MIN_POINT_AREA, _MAX_POINT_AREA),
            rasterized=is_crowded,
            color=_method_colour(column),
            linewidths=0,
            alpha=0.25 if is_crowded else 0.7,
        )
        if self.gallery_url and not is_crowded:
            ids = (self.scores.cases[row] for row in np.flatnonzero(cases))
            points.set_urls([self._gallery_link(case=case) for case in ids])

    def _case_rows(self, cases: Array, column: int, **variables: Array) -> Rows:
        """Return a method's row of data for each of a set of cases. All have shape (cases,)."""
        lists = {name: values.tolist() for name, values in variables.items()}
        return [
            {"case": self.scores.cases[row], "method": self.scores.methods[column]}
            | {name: values[row] for name, values in lists.items()}
            for row in np.flatnonzero(cases)
        ]


def _on_axis_scale(values: Array, metric: str) -> Array:
    """Return a metric's values as they are plotted: volumes in mL, distances as log(1 + mm)."""
    if metric.endswith("_mm3"):
        return values / MM3_PER_ML
    return np.asarray(np.log1p(values)) if metric in DISTANCE_METRICS else values


def _add_panels(
    figure: Figure, count: int, max_across: int, row_inches: float, *, sharey: bool = False
) -> Iterator[Any]:
    """Yield the axes of `count` new panels in reading order, and size the figure to fit them."""
    across = max(min(count, max_across), 1)
    down = math.ceil(count / across)
    figure.set_size_inches(WIDTH_INCHES, row_inches * max(down, 1))
    for index in range(count):
        shared_axes = figure.axes[0] if sharey and index else None
        yield figure.add_subplot(down, across, index + 1, sharey=shared_axes)


def _draw_brackets(axes: Any, brackets: list[_Bracket]) -> None:
    """Draw the brackets above the data, the narrowest lowest, unless so many would hide them."""
    if not 0 < len(brackets) <= _MAX_BRACKETS:
        return
    bottom, top = axes.get_ylim()
    ticks = zip(axes.get_yticks(), axes.get_yticklabels(), strict=True)
    tick_labels = {tick: label.get_text() for tick, label in ticks if bottom <= tick <= top}
    step = _BRACKET_STEP_SHARE * (top - bottom)
    by_width = sorted(brackets, key=lambda bracket: bracket.right - bracket.left)
    for level, (left, right, p) in enumerate(by_width, 1):
        y = top + (level - 0.5) * step
        axes.plot([left, left, right, right], [y - step / 4, y, y, y - step / 4], "k", lw=0.6)
        stars = "*" * sum(p < limit for limit in _P_FOR_EACH_STAR)
        axes.text((left + right) / 2, y + step / 6, stars, ha="center", va="center", size=8)
    axes.set_yticks(list(tick_labels), list(tick_labels.values()))
    axes.set_ylim(bottom, top + (len(brackets) + 0.3) * step)
    axes.spines["left"].set_bounds(bottom, top)


def _method_colour(column: int) -> str:
    return _METHOD_COLOURS[column % len(_METHOD_COLOURS)]
