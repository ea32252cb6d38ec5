"""Text on pictures."""

from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from ..core.bundled import bundled

TEXT, QUIET = "#e8ecf2", "#a3adbb"


def write(sheet: Image.Image, text: str, x: int, y: int, size: int, colour: str = QUIET) -> int:
    lettering = lettered(text, size, colour)
    sheet.paste(lettering, (x - 1, y - 1), lettering)
    return lettering.width


@lru_cache(4096)
def lettered(text: str, size: int, colour: str) -> Image.Image:
    """On a dark patch, which keeps it readable over bright tissue."""
    lettering = Image.new("RGBA", (int(_font(size).getlength(text)) + 3, size * 4 // 3 + 2))
    pen = ImageDraw.Draw(lettering)
    pen.rectangle(pen.textbbox((1, 1), text, _font(size), stroke_width=1), fill="#000000c0")
    pen.text((1, 1), text, colour, _font(size))
    return lettering


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own, which covers most alphabets."""
    return ImageFont.truetype(bundled("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
