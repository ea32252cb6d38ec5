"""A finished chart, and the style that all charts share."""

import io
import re
from dataclasses import dataclass
from html import escape, unescape
from string import ascii_uppercase
from typing import Any, Literal
from urllib.parse import parse_qs

from matplotlib.figure import Figure

Encoding = Literal["svg", "pdf", "tiff"]
Rows = list[dict[str, Any]]

WIDTH_INCHES = 7.2  # two journal columns
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "lesionqc",  # the same data give the same bytes
    "text.parse_math": False,  # a method's name may hold dollar signs
}
_TIFF_DPI = 600
_EMBEDDED_RASTER_DPI = 300  # within an SVG or a PDF
_LINK_TO_A_CASE = re.compile(rb'<a xlink:href="[^"?]*\?(case=[^"]+)"[^>]*>')
_OMITTED_METADATA = {"svg": ("Date", "Creator", "Type", "Format"), "pdf": ("CreationDate",)}


@dataclass(frozen=True)
class Chart:
    """A figure as a file's bytes, with the rows of data that it shows."""

    title: str
    caption: str
    content: bytes
    data: Rows


def encode_figure(figure: Figure, encoding: Encoding) -> bytes:
    """Return the figure as a file's bytes. In SVG, a point that links to a case has a tooltip."""
    file = io.BytesIO()
    if encoding == "tiff":
        figure.savefig(file, format=encoding, dpi=_TIFF_DPI, pil_kwargs={"compression": "tiff_lzw"})
    else:
        metadata = dict.fromkeys(_OMITTED_METADATA[encoding])
        figure.savefig(file, format=encoding, dpi=_EMBEDDED_RASTER_DPI, metadata=metadata)
    content = file.getvalue().replace(b'target="_blank"', b'target="_top"')
    return _LINK_TO_A_CASE.sub(_with_tooltip, content) if encoding == "svg" else content


def _with_tooltip(link: re.Match[bytes]) -> bytes:
    """Return a link's opening tag and a title that names its case, which Matplotlib cannot add."""
    query = parse_qs(unescape(link[1].decode()))
    return link[0] + f"<title>{escape(query['case'][0])}</title>".encode()


def letter_panels(figure: Figure) -> None:
    """Label the panels A, B, C in reading order, if there are several."""
    panels: list[Any] = figure.axes
    if len(panels) > 1:
        panels = sorted(panels, key=lambda axes: axes.get_subplotspec().num1)
        for letter, axes in zip(ascii_uppercase, panels, strict=False):
            axes.set_title(letter, loc="left", weight="bold", x=-0.12)
