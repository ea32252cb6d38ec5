"""Jinja, as the pages and the report both use it."""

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
        "prefixed": lambda text, start: start + text,
        "listed": lambda value: value if isinstance(value, str) else ", ".join(value),
        "series": lambda items, word: f" {word} ".join(
            filter(None, (", ".join(items[:-1]), items[-1]))
        ),
        "segment": lambda text: quote(text, safe=""),
        "query": lambda values: urlencode({k: v for k, v in values.items() if v}, doseq=True),
        "when": lambda stamp: f"{stamp[:16].replace('T', ' ')} UTC" if stamp else "",
    }
    environment.globals |= {
        "version": __version__,
        "REPAIRS": REPAIRS,
        "METRICS": {name: label_of(name) for name in METRICS},
    }
    return environment
