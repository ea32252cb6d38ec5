"""The survey of a folder, as lines of text for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..core.text import counted, natural_key
from .output import first_few, plain_table

if TYPE_CHECKING:
    from ..discovery.survey import SeriesRow, Survey

# How much is shown without --details.
_MAX_LINES_IN_A_SECTION = 4
_MAX_SERIES = 16
_MAX_EXAMPLE_IDS = 3


def summary(counts: dict[str, int]) -> str:
    """Return a line such as "12 cases: scan 12, expert 10, linda 12"."""
    parts = ", ".join(f"{name} {count:,}" for name, count in counts.items() if name != "cases")
    return f"{counted(counts.get('cases', 0), 'case')}: {parts}"


def questions(series: Sequence["SeriesRow"]) -> Iterator[str]:
    """Yield the section of the questions that a lead has to answer, if there are any."""
    lines = [f"{row.series}: {row.question}" for row in series if row.question]
    yield from _section("Questions", lines, in_full=True)
    if lines:
        yield "  Answer on the Study page, or with: lesionqc roles STUDY --set 'SERIES=ROLE'"


def survey_lines(survey: "Survey", *, in_full: bool) -> Iterator[str]:
    """Yield every section: counts, questions, problems, series, unused images and facts."""
    yield summary(survey.counts)
    yield from questions(survey.series)
    yield from problem_lines(survey, in_full=in_full)
    series = survey.series if in_full else survey.series[:_MAX_SERIES]
    if series:
        table = plain_table(("files", "role", "name", "series"), map(vars, series))
        yield "\n" + b"".join(table).decode().rstrip()
    if omitted_count := len(survey.series) - len(series):
        yield f"  and {omitted_count:,} more"
    yield from unused_lines(survey, in_full=in_full)
    facts = survey.facts
    if facts.names:
        title = f"Facts, from {facts.table}" if facts.table else "Facts"
        yield f"\n{title}: {', '.join(facts.names)}"
    yield from _section("Rows of that table that match no case", facts.unmatched, in_full=in_full)
    if survey.cases and not in_full:
        yield f"\nIDs: {first_few(sorted(survey.cases, key=natural_key), _MAX_EXAMPLE_IDS)}"
        yield "--details lists all cases and unused images."


def problem_lines(survey: "Survey", *, in_full: bool) -> Iterator[str]:
    """Yield the section of the problems with the folder, and with single files."""
    from ..discovery.added import sources_by_slot

    file_problems = [
        f"{case.id}, {slot}: {source.problem}"
        for case in survey.cases.values()
        for slot, source in sources_by_slot(case).items()
        if source.problem
    ]
    if not (survey.cases or survey.skipped):
        file_problems.append(
            "There is no NIfTI, Analyze, MGZ, MetaImage or NRRD image here. Convert any DICOM first"
        )
    return _section("Problems", [*survey.problems, *file_problems], in_full=in_full)


def unused_lines(survey: "Survey", *, in_full: bool) -> Iterator[str]:
    """Yield the section of the images that are not used: each one, or an example of each reason."""
    title = f"Not used ({len(survey.skipped):,})"
    if in_full or len(survey.skipped) <= _MAX_LINES_IN_A_SECTION:
        lines = [f"{path}: {reason}" for path, reason in survey.skipped]
    else:
        first_paths = {reason: path for path, reason in reversed(survey.skipped)}
        counts = Counter(reason for _, reason in survey.skipped).most_common()
        lines = [f"{count:,} like {first_paths[reason]}: {reason}" for reason, count in counts]
    return _section(title, lines, in_full=in_full)


def _section(title: str, lines: Sequence[str], *, in_full: bool) -> Iterator[str]:
    """Yield a title and its indented lines, or nothing if there are no lines."""
    shown_lines = lines if in_full else lines[:_MAX_LINES_IN_A_SECTION]
    if lines:
        yield f"\n{title}:"
    yield from (f"  {line}" for line in shown_lines)
    if omitted_count := len(lines) - len(shown_lines):
        yield f"  and {omitted_count:,} more"
