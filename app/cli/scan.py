"""Commands for a first look at a folder."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..core.text import counted, natural_key
from .options import Database, Folder, Format, Predictions, Scans, Settings, State, Tracings, places
from .output import as_table, say, write

if TYPE_CHECKING:
    from ..discovery.survey import SeriesRow, Survey

_MOST_LINES = 4  # of one section, in the summary
_MOST_SERIES = 16


def scan(
    study: Folder,
    details: Annotated[
        bool, Option("--details", help="List every case, and every image that is not used.")
    ] = False,
    scans: Scans = None,
    tracings: Tracings = None,
    predictions: Predictions = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    kind: Format = "table",
) -> None:
    """Say what is in a folder: its cases, its series, and any question or problem."""
    from ..discovery.added import paths_by_slot
    from ..services.preparation import scanning

    found = scanning.scan(study, state, settings, database, places(scans, tracings, predictions))
    columns = ["case", "subject", "scan", "expert", *(method.key for method in found.methods)]
    listed = sorted(found.cases, key=natural_key) if details or kind != "table" else []
    cases = [(found.cases[case], paths_by_slot(found.cases[case])) for case in listed]
    if kind != "table":
        from ..tables.write import as_csv, as_json

        rows = [paths | {"case": case.id, "subject": case.subject} for case, paths in cases]
        write(as_csv(columns, rows) if kind == "csv" else as_json(rows))
        for line in (*questions(found.series), *_problems(found, True), *_unused(found, True)):
            say(line)
        return
    if cases:
        brief = [
            {name: _brief(paths.get(name), case.id) for name in columns} | {"case": case.id}
            for case, paths in cases
        ]
        write([*as_table({name: name for name in columns if name != "subject"}, brief), b"\n"])
    sys.stdout.writelines(f"{line}\n" for line in _report(found, details))


def init(
    study: Folder,
    settings: Annotated[Path | None, Option(metavar="FILE", help="Write it here instead.")] = None,
    state: State = None,
) -> None:
    """Write a short lesionqc.toml for the methods that `scan` finds, for you to edit."""
    from ..discovery.settings import SETTINGS_FILE
    from ..services.preparation import scanning

    found = scanning.scan(study, state)
    if state and not settings:
        state.mkdir(0o700, parents=True, exist_ok=True)
    target = settings or (state or study) / SETTINGS_FILE
    scanning.write_settings(found, target)
    say(f"Wrote {target}" + (f"; use it with --settings {target}" if settings else ""))


def summary(counts: dict[str, int]) -> str:
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items() if name != "cases")
    return f"{counted(counts.get('cases', 0), 'case')}: {listed}"


def questions(series: Sequence["SeriesRow"]) -> Iterator[str]:
    asked = [row for row in series if row.question]
    yield from _section("Questions", [f"{row.series}: {row.question}" for row in asked], True)
    if asked:
        yield "  Answer on the Study page, or with: lesionqc roles STUDY --set 'SERIES=ROLE'"


def _report(found: "Survey", in_full: bool) -> Iterator[str]:
    yield summary(found.counts)
    yield from questions(found.series)
    yield from _problems(found, in_full)
    shown = found.series if in_full else found.series[:_MOST_SERIES]
    if shown:
        columns = {name: name for name in ("files", "role", "name", "series")}
        yield "\n" + b"".join(as_table(columns, map(vars, shown))).decode().rstrip()
    if more := len(found.series) - len(shown):
        yield f"  and {more:,} more"
    yield from _unused(found, in_full)
    facts = found.facts
    if facts.names:
        yield f"\nFacts{f', from {facts.table}' if facts.table else ''}: {', '.join(facts.names)}"
    yield from _section("Rows of that table that match no case", facts.unmatched, in_full)
    if found.cases and not in_full:
        examples = ", ".join(sorted(found.cases, key=natural_key)[:3])
        yield f"\nIDs: {examples}{', …' * (len(found.cases) > 3)}"
        yield "--details lists all cases and unused images."


def _problems(found: "Survey", in_full: bool) -> Iterator[str]:
    from ..discovery.added import sources_by_slot

    doubts = [
        f"{case.id}, {name}: {source.problem}"
        for case in found.cases.values()
        for name, source in sources_by_slot(case).items()
        if source.problem
    ]
    if not (found.cases or found.skipped):
        doubts.append(
            "There is no NIfTI, Analyze, MGZ, MetaImage or NRRD image here. Convert any DICOM first"
        )
    return _section("Problems", [*found.problems, *doubts], in_full)


def _unused(found: "Survey", in_full: bool) -> Iterator[str]:
    title = f"Not used ({len(found.skipped):,})"
    if in_full or len(found.skipped) <= _MOST_LINES:
        return _section(title, [f"{path}: {why}" for path, why in found.skipped], True)
    example = {why: path for path, why in reversed(found.skipped)}
    counts = Counter(why for _, why in found.skipped).most_common()
    return _section(title, [f"{n:,} like {example[why]}: {why}" for why, n in counts], False)


def _section(title: str, lines: Sequence[str], in_full: bool) -> Iterator[str]:
    shown = lines if in_full else lines[:_MOST_LINES]
    if lines:
        yield f"\n{title}:"
    yield from (f"  {line}" for line in shown)
    if len(lines) > len(shown):
        yield f"  and {len(lines) - len(shown):,} more"


def _brief(paths: list[str] | None, case: str) -> str:
    if not paths or len(paths) > 1:
        return f"{len(paths)} files" if paths else "-"
    return paths[0].rpartition("/")[2].replace(f"{case}_", "…", 1)
