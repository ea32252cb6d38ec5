"""The facts about a study's cases: from its table, from each case's own file, and from sidecars."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from ..core.case import CaseFiles, Roots
from ..core.errors import InputError
from ..core.limits import MAX_CASES
from ..tables.facts import Facts, join_facts, read_facts
from ..tables.read import CASE_COLUMNS, Table, column_key, read_table_file
from .listing import Listing, stem_of
from .patterns import CaseFinder
from .settings import FactsSettings
from .sidecars import read_json

STUDY_TABLE = re.compile(
    r"(rawdata/)?(participants|facts|cases|subjects|metadata|demographics)\.\w+", re.I
)
_CASE_FILE = re.compile(
    r"(.*[/_. -])?(meta_?data|facts|demographics|clinical|baseline|outcome|info)\.\w+", re.I
)
# Only these of a sidecar's fields: others can name the patient or the day of the scan.
_SCANNER_FACTS = {
    "Manufacturer": "manufacturer",
    "ManufacturersModelName": "scanner",
    "MagneticFieldStrength": "field_strength",
}
_MAX_PROBLEMS = 5  # that are reported


def gather_facts(
    roots: Roots,
    listing: Listing,
    settings: FactsSettings,
    cases: Mapping[str, CaseFiles],
    get_finder: Callable[[], CaseFinder],
) -> tuple[Facts, list[str]]:
    """Return the facts, and what is wrong with their files.

    The study's table wins over a case's own file, and that over the scan's sidecar.
    """
    problems = []
    try:
        facts = _read_study_table(roots, listing, settings, cases)
    except InputError as error:
        facts = Facts()
        problems.append(f"The table of facts is not used: {error}")
    paths = [*listing.tables, *listing.sidecars]
    case_paths = [
        path for path in paths if _CASE_FILE.fullmatch(path) and not STUDY_TABLE.fullmatch(path)
    ]
    further_facts = list(_scanner_facts(roots, listing, cases))
    for path in case_paths:
        try:
            case_ids = [case_id for case_id in get_finder().cases_of(path) if case_id in cases]
            further_facts += [
                (case_id, _read_case_file(roots.locate(path), _ctime_ns(roots.locate(path))))
                for case_id in case_ids
            ]
        except InputError as error:
            problems.append(f"A case's file of facts is not used: {error}")
    for case_id, case_facts in reversed(further_facts):
        facts.by_case[case_id] = case_facts | facts.by_case.get(case_id, {})
    further_names = (name for _, case_facts in further_facts for name in case_facts)
    facts.names.extend(dict.fromkeys(name for name in further_names if name not in facts.names))
    return facts, problems[:_MAX_PROBLEMS]


def _read_study_table(
    roots: Roots, listing: Listing, settings: FactsSettings, cases: Mapping[str, CaseFiles]
) -> Facts:
    """Return the facts in the table that the settings name, or else in one with a usual name."""
    if settings.table:
        paths = [settings.table]
    else:
        paths = sorted(filter(STUDY_TABLE.fullmatch, listing.tables))
    if not paths:
        return Facts()
    if len(paths) > 1:
        raise InputError(f"{' and '.join(paths)} could each be it; set `table` under [facts]")
    id_column = column_key(settings.id) if settings.id else None
    table = read_table_file(roots.locate(paths[0]), [id_column] if id_column else CASE_COLUMNS)
    return join_facts(table, {case.id: case.subject for case in cases.values()}, id_column)


def _scanner_facts(
    roots: Roots, listing: Listing, cases: Mapping[str, CaseFiles]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the ID of each case whose scan has a sidecar, and what that says of the scanner."""
    sidecars = set(listing.sidecars)
    if not sidecars:
        return
    for case in cases.values():
        if case.scan and (path := f"{stem_of(case.scan.paths[0])}.json") in sidecars:
            file = roots.locate(path)
            yield case.id, _read_scanner_sidecar(file, _ctime_ns(file))


def _ctime_ns(file: Path) -> int:
    """Return when a file last changed, in nanoseconds, or 0 if that cannot be told."""
    try:
        return file.stat().st_ctime_ns
    except OSError:
        return 0


@lru_cache(MAX_CASES)  # a server surveys the folder again and again
def _read_scanner_sidecar(file: Path, ctime_ns: int) -> dict[str, str]:
    """Return the facts about the scanner, by name. `ctime_ns` only keys the cache."""
    fields = read_json(file)
    return {name: str(fields[key]) for key, name in _SCANNER_FACTS.items() if fields.get(key)}


@lru_cache(MAX_CASES)
def _read_case_file(file: Path, ctime_ns: int) -> dict[str, str]:
    """Return the facts in a case's JSON or one-row table. `ctime_ns` only keys the cache."""
    if file.suffix.lower() == ".json":
        row = {
            column_key(name): str(fact)
            for name, fact in read_json(file).items()
            if isinstance(fact, str | int | float)
        }
        table = Table(file.name, list(row), {1: row})
    else:
        table = read_table_file(file)
    if len(table.rows) > 1:
        raise InputError(f"{file.name} has {len(table.rows)} rows, and a case's own file has one")
    columns = read_facts(table, [name for name in table.columns if name not in CASE_COLUMNS])
    return {name: fact for name, column in columns.items() for fact in column.values() if fact}
