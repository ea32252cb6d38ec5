"""Text on pictures."""

from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from ..core.bundled import bundled

TEXT_COLOUR, QUIET_COLOUR = "#e8ecf2", "#a3adbb"
_PATCH_COLOUR = "#000000c0"
_MAX_CACHED_TEXTS = 4096


def draw_text(
    picture: Image.Image, text: str, x: int, y: int, font_px: int, colour: str = QUIET_COLOUR
) -> int:
    """Draw text with its top left corner at (x, y), and return its width in pixels."""
    lettering = text_image(text, font_px, colour)
    picture.paste(lettering, (x - 1, y - 1), lettering)
    return lettering.width


def line_height_px(font_px: int) -> int:
    return font_px * 4 // 3


@lru_cache(_MAX_CACHED_TEXTS)
def text_image(text: str, font_px: int, colour: str) -> Image.Image:
    """Return text as an RGBA image, on a dark patch that keeps it readable over bright tissue."""
    font = _font(font_px)
    lettering = Image.new("RGBA", (int(font.getlength(text)) + 3, line_height_px(font_px) + 2))
    pen = ImageDraw.Draw(lettering)
    pen.rectangle(pen.textbbox((1, 1), text, font, stroke_width=1), fill=_PATCH_COLOUR)
    pen.text((1, 1), text, colour, font)
    return lettering


@cache
def _font(font_px: int) -> ImageFont.FreeTypeFont:
    """Return Matplotlib's own font, which covers most alphabets."""
    return ImageFont.truetype(bundled("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf"), font_px)
