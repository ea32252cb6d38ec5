"""A finished chart, and the look that all charts share."""

import io
import re
from dataclasses import dataclass
from html import escape, unescape
from typing import Any, Literal
from urllib.parse import parse_qs

from matplotlib.figure import Figure

Encoding = Literal["svg", "pdf", "tiff"]
Rows = list[dict[str, Any]]

WIDTH = 7.2  # inches: two journal columns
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
_LINK_TO_A_CASE = re.compile(rb'<a xlink:href="[^"?]*\?(case=[^"]+)"[^>]*>')
_METADATA = {"svg": ("Date", "Creator", "Type", "Format"), "pdf": ("CreationDate",)}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    content: bytes
    data: Rows


def encode(figure: Figure, encoding: Encoding) -> bytes:
    out = io.BytesIO()
    if encoding == "tiff":
        figure.savefig(out, format=encoding, dpi=600, pil_kwargs={"compression": "tiff_lzw"})
    else:
        figure.savefig(out, format=encoding, dpi=300, metadata=dict.fromkeys(_METADATA[encoding]))
    content = out.getvalue().replace(b'target="_blank"', b'target="_top"')
    return _LINK_TO_A_CASE.sub(_with_tooltip, content) if encoding == "svg" else content


def _with_tooltip(link: re.Match[bytes]) -> bytes:
    """Matplotlib cannot give a point a title, so it is taken from the point's link."""
    query = parse_qs(unescape(link[1].decode()))
    return link[0] + f"<title>{escape(query['case'][0])}</title>".encode()


def letter_panels(figure: Figure) -> None:
    """In reading order, if there are several."""
    panels: list[Any] = figure.axes
    in_order = sorted(panels, key=lambda axes: axes.get_subplotspec().num1)
    for letter, axes in zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", in_order, strict=False):
        if len(panels) > 1:
            axes.set_title(letter, loc="left", weight="bold", x=-0.12)
