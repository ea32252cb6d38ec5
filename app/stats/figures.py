"""The charts, with their data. In SVG, each bar or point links to its cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from ..core.measurement import METRICS
from ..core.numbers import label_of
from ..core.words import Policy
from . import describing
from .chart import STYLE, WIDTH, Chart, Encoding, Rows, encode, letter_panels
from .cohort import DISTANCES, TESTED, Array, Cohort
from .comparing import tests_and_ranks, volume_cases, volumes
from .significance import ALPHA, SEED

_MOST_LINKED_POINTS = 4000
_MOST_MARKS = 10  # as many as five methods can need
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#666666")
_SIDE_COLOURS = ("#2b4a6f", "#a9c3de", "#d9a441", "#8a8a8a")
_MILLIMETRES = np.array([0, 1, 2, 5, 10, 20, 50, 100, 200])
_BRACKETS = (
    " Brackets join methods that differ by Wilcoxon's test after correction, if ten pairs or "
    "fewer do: * p < 0.05, ** p < 0.01, *** p < 0.001."
)
_WORDS = {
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
    cohort: Cohort, policy: Policy, link: str | None, encoding: Encoding = "svg"
) -> dict[str, Chart]:
    """`link` is the address of the gallery, if the charts are to lead there."""
    drawer, drawn = _Drawer(cohort, policy, link), {}
    with matplotlib.rc_context(STYLE):
        for key, (title, caption) in _WORDS.items():
            figure = Figure(layout="constrained")
            if data := getattr(drawer, key)(figure):
                letter_panels(figure)
                marks = _BRACKETS if key == "violins" and len(cohort.methods) > 1 else ""
                drawn[key] = Chart(title, caption + marks, encode(figure, encoding), data)
    return drawn


@dataclass(frozen=True)
class _Drawer:
    cohort: Cohort
    policy: Policy
    link: str | None

    def violins(self, figure: Figure) -> Rows:
        cohort, data = self.cohort, []
        metrics = [m for m in TESTED if cohort.has(m) and m != "lesion_f1"]
        metrics = metrics or [m for m in ("volume_mm3", "lesions") if cohort.has(m)]
        shown, tests = self._methods(), tests_and_ranks(cohort, self.policy)["wilcoxon"].rows
        jitter = np.random.default_rng(SEED).uniform(-0.16, 0.16, len(cohort.cases))
        across = 3 if len(shown) < 6 else 2
        for metric, axes in zip(metrics, _panels(figure, len(metrics), across, 2.3), strict=True):
            # The density is estimated on the scale on which it is shown.
            scale: Any = np.log1p if metric in DISTANCES else np.asarray
            scale = (lambda mm3: mm3 / 1000) if metric.endswith("_mm3") else scale
            taken = cohort.taken(self.policy, metric) & ~np.isnan(cohort.values[metric])
            for place, at in enumerate(shown):
                column, used = cohort.values[metric][:, at], taken[:, at]
                if len(np.unique(column[used])) > 4:
                    violin = axes.violinplot(
                        scale(column[used]), [place], widths=0.8, showextrema=False
                    )
                    violin["bodies"][0].set(facecolor=_colour(at), alpha=0.22)
                if used.any():
                    low, median, high = scale(np.percentile(column[used], [25, 50, 75]))
                    self._points(axes, place + jitter, scale(column), used, at)
                    axes.vlines(place, low, high, "black", linewidth=1.2)
                    axes.hlines(median, place - 0.22, place + 0.22, "black", linewidth=1.4)
                data += self._data(used, at, metric=np.full(len(used), metric), value=column)
            names = [f"{cohort.label(at)}\nn = {taken[:, at].sum():,}" for at in shown]
            slanted = sum(len(cohort.label(at)) + 1 for at in shown) > 27
            axes.set_xticks(range(len(shown)), names, rotation=45 * slanted, size=7)
            axes.set(ylabel=label_of(metric), xlim=(-0.6, max(len(shown), 1) - 0.4))
            if metric in DISTANCES:
                limits = axes.get_ylim()
                axes.set_yticks(scale(_MILLIMETRES), _MILLIMETRES)
                axes.set_ylim(limits)
            elif METRICS[metric].is_share:
                axes.set_ylim(-0.03, 1.03)
            places = {cohort.methods[at]: place for place, at in enumerate(shown)}
            differing = (
                r for r in tests if r["metric"] == metric and r["p"] is not None and r["p"] < ALPHA
            )
            _mark(axes, [(*sorted((places[r["a"]], places[r["b"]])), r["p"]) for r in differing])
        return data

    def dice_histogram(self, figure: Figure) -> Rows:
        table = describing.dice_histogram(self.cohort, self.policy)
        sides = list(dict.fromkeys(row["level"] for row in table.rows))
        shown = self._methods() if sides else []
        width = 1 / describing.HISTOGRAM_BINS
        for at, axes in zip(shown, _panels(figure, len(shown), 3, 2.1, sharey=True), strict=True):
            stacked = np.zeros(describing.HISTOGRAM_BINS)
            for place, side in enumerate(sides):
                rows = [
                    r
                    for r in table.rows
                    if (r["method"], r["level"]) == (self.cohort.methods[at], side)
                ]
                counts = [int(row["n"]) for row in rows]
                look = {"color": _SIDE_COLOURS[place % 4], "edgecolor": "white", "linewidth": 0.5}
                bars = axes.bar(
                    np.arange(len(rows)) * width,
                    counts,
                    width,
                    stacked,
                    align="edge",
                    label=side,
                    **look,
                )
                for bar, row in zip(bars, rows, strict=True):
                    bar.set_url(
                        self._url(group=f"{self.policy}|dice_histogram|n|{table.name_of(row)}")
                    )
                    bar.sticky_edges.y[:] = [0]
                stacked += counts
            axes.set(title=self.cohort.label(at), xlabel="Dice", xlim=(0, 1))
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
            if axes.get_subplotspec().is_first_col():
                axes.set_ylabel("Cases")
        if shown:
            handles = figure.axes[0].get_legend_handles_labels()
            figure.legend(*handles, title="Hemisphere", loc="outside right center")
        return [row | {"n": int(row["n"])} for row in table.rows]

    def least_distances(self, figure: Figure) -> Rows:
        distances, chosen = self.cohort.metric("dmin_mm"), describing.misclassified(self.cohort)
        span = np.linspace(0, distances[chosen].max(initial=1) * 1.25, 200)
        shown = [at for at in range(len(self.cohort.methods)) if chosen[:, at].any()]
        (axes,) = _panels(figure, 1, 1, 0.6 + 0.6 * len(shown))
        data = []
        for place, at in enumerate(shown):
            if len(np.unique(values := distances[chosen[:, at], at])) > 2:
                density = gaussian_kde(values)
                curve = density(span) + density(-span)  # folded, as no distance is negative
                ridge = 0.75 * curve / curve.max() - place
                axes.fill_between(span, -place, ridge, color=_colour(at), alpha=0.22, linewidth=0)
            axes.axhline(-place, color="#cccccc", linewidth=0.5, zorder=0)
            self._points(axes, distances[:, at], np.full(len(chosen), -place), chosen[:, at], at)
            data += self._data(chosen[:, at], at, dmin_mm=distances[:, at])
        names = [f"{self.cohort.label(at)}\nn = {chosen[:, at].sum():,}" for at in shown]
        axes.set_yticks(-np.arange(len(shown)), names)
        axes.set(xlabel="Least distance to the expert's mask (mm)", xlim=(0, span[-1]))
        axes.set_ylim(0.7 - max(len(shown), 1), 0.85)
        return data

    def volumes(self, figure: Figure) -> Rows:
        cohort, data = self.cohort, []
        tables = volumes(cohort, self.policy)
        limits = {row["method"]: row for row in tables["bland_altman"].rows}
        fits = {
            r["method"]: r["statistic"] for r in tables["correlation"].rows if r["points"] == "all"
        }
        shown = [at for at, method in enumerate(cohort.methods) if method in limits]
        across = min(max(len(shown), 2), 4)
        figure.set_size_inches(WIDTH, 4.2 * max(-(-len(shown) // across), 1))
        grid = figure.add_gridspec(2 * max(-(-len(shown) // across), 1), across)
        first: list[Any] = [None, None]
        for place, at in enumerate(shown):
            row, column = divmod(place, across)
            scatter, plot = (
                figure.add_subplot(grid[2 * row + n, column], sharex=first[n], sharey=first[n])
                for n in (0, 1)
            )
            first = [first[0] or scatter, first[1] or plot]
            used = volume_cases(cohort, self.policy, at)
            own, expert = cohort.values["volume_mm3"][:, at] / 1000, cohort.expert_volume / 1000
            self._points(scatter, expert, own, used, at)
            scatter.axline((0, 0), slope=1, color="black", linewidth=0.6)
            scatter.set(title=cohort.label(at), xlabel="Expert's volume (mL)")
            fit, lines = fits[cohort.methods[at]], limits[cohort.methods[at]]
            words = f"n = {used.sum():,}" + ("" if fit is None else f"\nr = {fit:.3f}")
            scatter.text(0.05, 0.97, words, transform=scatter.transAxes, va="top", size=7)
            summary = "{bias:.1f} ({lower:.1f} to {upper:.1f}) mL".format_map(lines)
            plot.set_title(summary.replace("-", "−"), size=7)
            self._points(plot, (own + expert) / 2, own - expert, used, at)
            for line, dashes in (("bias", "-"), ("lower", "--"), ("upper", "--")):
                plot.axhline(lines[line], color="black", linewidth=0.6, linestyle=dashes)
            plot.set_xlabel("Mean of the two (mL)")
            if not column:
                scatter.set_ylabel("Method's volume (mL)")
                plot.set_ylabel("Method minus expert (mL)")
            data += self._data(used, at, volume_ml=own, expert_volume_ml=expert)
        return data

    def _methods(self) -> list[int]:
        return np.flatnonzero(self.cohort.taken(self.policy).any(axis=0)).tolist()

    def _url(self, **query: str) -> str | None:
        return self.link and f"{self.link}?{urlencode(query)}"

    def _points(self, axes: Any, x: Array, y: Array, used: Array, at: int) -> None:
        many = self.cohort.scored.sum() > _MOST_LINKED_POINTS
        look = {"color": _colour(at), "linewidths": 0, "alpha": 0.25 if many else 0.7}
        size = np.clip(220 / np.sqrt(used.sum() + 1), 2, 26)  # the fewer, the easier to point at
        dots = axes.scatter(x[used], y[used], size, rasterized=many, **look)
        if self.link and not many:
            dots.set_urls([self._url(case=self.cohort.cases[row]) for row in np.flatnonzero(used)])

    def _data(self, used: Array, at: int, **columns: Array) -> Rows:
        listed = {name: column.tolist() for name, column in columns.items()}
        return [
            {"case": self.cohort.cases[row], "method": self.cohort.methods[at]}
            | {name: column[row] for name, column in listed.items()}
            for row in np.flatnonzero(used)
        ]


def _panels(
    figure: Figure, count: int, across: int, height: float, *, sharey: bool = False
) -> Iterator[Any]:
    across = max(min(count, across), 1)
    down = -(-count // across)
    figure.set_size_inches(WIDTH, height * max(down, 1))
    for place in range(count):
        shared = figure.axes[0] if sharey and place else None
        yield figure.add_subplot(down, across, place + 1, sharey=shared)


def _mark(axes: Any, pairs: list[tuple[Any, ...]]) -> None:
    """Join the methods that differ with brackets, above the data. Too many would hide them."""
    if not 0 < len(pairs) <= _MOST_MARKS:
        return
    low, top = axes.get_ylim()
    ticks = zip(axes.get_yticks(), axes.get_yticklabels(), strict=True)
    within = {tick: label.get_text() for tick, label in ticks if low <= tick <= top}
    step = 0.085 * (top - low)
    for level, (left, right, p) in enumerate(sorted(pairs, key=lambda own: own[1] - own[0]), 1):
        y = top + (level - 0.5) * step
        axes.plot([left, left, right, right], [y - step / 4, y, y, y - step / 4], "k", lw=0.6)
        stars = "*" * sum(p < limit for limit in (ALPHA, 0.01, 0.001))
        axes.text((left + right) / 2, y + step / 6, stars, ha="center", va="center", size=8)
    axes.set_yticks(list(within), list(within.values()))
    axes.set_ylim(low, top + (len(pairs) + 0.3) * step)
    axes.spines["left"].set_bounds(low, top)


def _colour(at: int) -> str:
    return _COLOURS[at % len(_COLOURS)]
