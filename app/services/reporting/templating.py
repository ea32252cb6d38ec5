"""Jinja, as the pages and the report both use it."""

from collections.abc import Mapping, Sequence
from functools import cache
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from ... import __version__
from ...core.measurement import METRICS
from ...core.numbers import figure, in_shown_unit, label_of
from ...core.repairs import REPAIRS
from ...core.text import counted


@cache
def templates() -> Environment:
    """Return the one environment, with the filters and globals that templates use."""
    environment = Environment(
        loader=PackageLoader("lesionqc.templates", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "figure": figure,
        "in_shown_unit": in_shown_unit,
        "counted": counted,
        "prefixed": lambda text, prefix: prefix + text,
        "listed": lambda words: words if isinstance(words, str) else ", ".join(words),
        "series": _series,
        "segment": lambda text: quote(text, safe=""),
        "query": _query_string,
        "when": lambda stamp: f"{stamp[:16].replace('T', ' ')} UTC" if stamp else "",
    }
    environment.globals |= {
        "version": __version__,
        "REPAIRS": REPAIRS,
        "METRICS": {name: label_of(name) for name in METRICS},
    }
    return environment


def _series(words: Sequence[str], conjunction: str) -> str:
    """Return words as a sentence lists them: "a, b and c"."""
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _query_string(parameters: Mapping[str, object]) -> str:
    """Return the query of a URL, without the parameters that are blank."""
    return urlencode({name: value for name, value in parameters.items() if value}, doseq=True)
