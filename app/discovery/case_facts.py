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
from .patterns import CaseFinder
from .settings import FactsSettings
from .sidecars import read_json
from .walk import Listing, stem_of

STUDY_TABLE = re.compile(
    r"(rawdata/)?(participants|facts|cases|subjects|metadata|demographics)\.\w+", re.I
)
_CASE_FILE = re.compile(
    r"(.*[/_. -])?(meta_?data|facts|demographics|clinical|baseline|outcome|info)\.\w+", re.I
)
# Only these of a sidecar's fields: others can name the patient or the day of the scan.
_SCANNER = {
    "Manufacturer": "manufacturer",
    "ManufacturersModelName": "scanner",
    "MagneticFieldStrength": "field_strength",
}


def gather_facts(
    roots: Roots,
    listing: Listing,
    settings: FactsSettings,
    cases: Mapping[str, CaseFiles],
    finder: Callable[[], CaseFinder],
) -> tuple[Facts, list[str]]:
    """Return the facts, and what is wrong with their files. The study's table wins."""
    problems = []
    try:
        facts = _of_the_table(roots, listing, settings, cases)
    except InputError as error:
        facts = Facts()
        problems.append(f"The table of facts is not used: {error}")
    paths = [*listing.tables, *listing.sidecars]
    own_files = [
        path for path in paths if _CASE_FILE.fullmatch(path) and not STUDY_TABLE.fullmatch(path)
    ]
    found = list(_of_scanners(roots, listing, cases))
    owner = finder() if own_files else None
    for path in own_files:
        try:
            owners = [case for case in (owner.cases_of(path) if owner else ()) if case in cases]
            found += [
                (case, _of_one_case(roots.locate(path), _changed_at(roots.locate(path))))
                for case in owners
            ]
        except InputError as error:
            problems.append(f"A case's file of facts is not used: {error}")
    for case, known in reversed(found):
        facts.by_case[case] = known | facts.by_case.get(case, {})
    facts.names.extend(
        dict.fromkeys(n for _, known in found for n in known if n not in facts.names)
    )
    return facts, problems[:5]


def _of_the_table(
    roots: Roots, listing: Listing, own: FactsSettings, cases: Mapping[str, CaseFiles]
) -> Facts:
    found = [own.table] if own.table else sorted(filter(STUDY_TABLE.fullmatch, listing.tables))
    if not found:
        return Facts()
    if len(found) > 1:
        raise InputError(f"{' and '.join(found)} could each be it; set `table` under [facts]")
    id_column = column_key(own.id) if own.id else None
    table = read_table_file(roots.locate(found[0]), [id_column] if id_column else CASE_COLUMNS)
    return join_facts(table, {case.id: case.subject for case in cases.values()}, id_column)


def _of_scanners(
    roots: Roots, listing: Listing, cases: Mapping[str, CaseFiles]
) -> Iterator[tuple[str, dict[str, str]]]:
    there = set(listing.sidecars)
    for case in cases.values() if there else ():
        if case.scan and (path := f"{stem_of(case.scan.paths[0])}.json") in there:
            yield case.id, _of_a_scanner(file := roots.locate(path), _changed_at(file))


def _changed_at(file: Path) -> int:
    try:
        return file.stat().st_ctime_ns
    except OSError:
        return 0


@lru_cache(MAX_CASES)  # a server looks at the folder again and again
def _of_a_scanner(file: Path, changed_at: int) -> dict[str, str]:
    fields = read_json(file)
    return {name: str(fields[key]) for key, name in _SCANNER.items() if fields.get(key)}


@lru_cache(MAX_CASES)
def _of_one_case(file: Path, changed_at: int) -> dict[str, str]:
    if file.suffix.lower() == ".json":
        plain = (pair for pair in read_json(file).items() if isinstance(pair[1], str | int | float))
        row = {column_key(name): str(value) for name, value in plain}
        table = Table(file.name, list(row), {1: row})
    else:
        table = read_table_file(file)
    if len(table.rows) > 1:
        raise InputError(f"{file.name} has {len(table.rows)} rows, and a case's own file has one")
    columns = read_facts(table, [name for name in table.columns if name not in CASE_COLUMNS])
    return {name: value for name, values in columns.items() for value in values.values() if value}
