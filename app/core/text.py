"""Text as people save, type and read it."""

import re
import unicodedata

from .errors import InputError

_MAX_DIGITS = 12  # of a number in an ID that still sorts by its value


def decode(content: bytes, name: str) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252."""
    import ftfy

    text = ftfy.guess_bytes(content)[0].removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"{name} is not text; save it as UTF-8")
    return text


def folded(text: str) -> str:
    """Return one spelling for all ways to type a word: any case, macOS's accents, a full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def natural_key(text: str) -> str:
    """Return a key that sorts sub-2 before sub-10, and is as unique as the text."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(_MAX_DIGITS), text.casefold()) + f" {text}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return "1 case" or "1,200 cases"."""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"
