"""Text as people save and type it."""

import unicodedata

from .errors import InputError


def decode(content: bytes, name: str) -> str:
    from bs4 import UnicodeDammit

    # After any byte order mark, in this order. Guessing by statistics misreads short files.
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{name} is not text; save it as UTF-8")
    return text


def folded(text: str) -> str:
    """The same for all ways to type one word: any case, macOS's accents, a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
