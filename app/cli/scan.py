"""Commands for a first look at a folder."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..core.text import natural_key
from .options import Folder, Format, Settings, State
from .output import as_table, say, write

if TYPE_CHECKING:
    from ..core.case import CaseFiles, Source
    from ..discovery.survey import Survey


def scan(
    study: Folder, state: State = None, settings: Settings = None, kind: Format = "table"
) -> None:
    """Say what is in a folder: its layout, its cases by methods, and what was skipped, and why."""
    from ..services.workspace import scanning
    from ..tables.write import as_csv, as_json

    found = scanning.scan(study, state, settings)
    columns = ["case", "subject", "scan", "expert", *(method.key for method in found.methods)]
    rows = [_row(found.cases[case]) for case in sorted(found.cases, key=natural_key)]
    if kind == "table":
        for row in rows:
            row.update({name: _brief(row.get(name), row["case"]) for name in columns[2:]})
        write(as_table({name: name for name in columns if name != "subject"}, rows))
    else:
        write(as_csv(columns, rows) if kind == "csv" else as_json(rows))
    for line in _remarks(found):
        print(line, file=sys.stdout if kind == "table" else sys.stderr)
    if kind == "table":  # last, where a long list does not push it off the screen
        print(f"\nLayout: {scanning.layout_title(found.layout)}\n{summary(found)}")


def init(
    study: Folder,
    settings: Annotated[Path | None, Option(metavar="FILE", help="Write it here instead.")] = None,
    state: State = None,
) -> None:
    """Write what `scan` finds as a short lesionqc.toml, for you to edit."""
    from ..discovery.settings import SETTINGS_FILE
    from ..services.workspace import scanning

    found = scanning.scan(study, state)
    if state and not settings:
        state.mkdir(0o700, parents=True, exist_ok=True)
    target = settings or (state or study) / SETTINGS_FILE
    scanning.write_settings(found, target)
    say(f"Wrote {target}" + (f"; use it with --settings {target}" if settings else ""))


def summary(found: "Survey") -> str:
    cases = found.cases.values()
    masks = Counter(key for case in cases for key in case.masks)
    counts = {
        "scan": sum(bool(c.scan) for c in cases),
        "expert": sum(bool(c.expert) for c in cases),
    }
    counts |= {method.key: masks[method.key] for method in found.methods}
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return f"{len(cases):,} case{'s' * (len(cases) != 1)}: {listed}"


def _sources(case: "CaseFiles") -> "dict[str, Source | None]":
    return {"scan": case.scan, "expert": case.expert, **case.masks}


def _row(case: "CaseFiles") -> dict[str, Any]:
    paths = {name: list(source.paths) for name, source in _sources(case).items() if source}
    return paths | {"case": case.id, "subject": case.subject}


def _brief(paths: list[str] | None, case: str) -> str:
    if not paths or len(paths) > 1:
        return f"{len(paths)} files" if paths else "-"
    return paths[0].rpartition("/")[2].replace(f"{case}_", "…", 1)


def _remarks(found: "Survey") -> list[str]:
    doubts = [
        f"{case.id}, {name}: {source.problem}"
        for case in found.cases.values()
        for name, source in _sources(case).items()
        if source and source.problem
    ]
    if not (found.cases or found.skipped):
        doubts.append("There is no NIfTI, Analyze, MGZ or NRRD image here. Convert any DICOM first")
    facts = found.facts
    sections = {
        "Skipped": [f"{path}: {why}" for path, why in found.skipped],
        f"Facts, from {facts.table}": [", ".join(facts.names)] if facts.names else [],
        "Rows of that table that match no case": facts.unmatched,
        "To settle": [*doubts, *found.problems],
    }
    return [
        line
        for title, lines in sections.items()
        if lines
        for line in (f"\n{title}:", *(f"  {line}" for line in lines))
    ]
