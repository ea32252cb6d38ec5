"""Looking at the folder again, and marking what has to be prepared."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import TypeVar

from sqlalchemy import Connection

from ...core.case import CaseFiles, Source
from ...core.errors import InputError
from ...core.words import CORRECTED, HAND_DRAWN, METRICS
from ...discovery.settings import MethodSettings, Settings, read_settings
from ...discovery.survey import Survey, survey
from ...pipeline.stamps import Stamps, stamp
from ...store import cases, files, preferences, reviews
from ...store.common import Values
from ..standing import restand
from ..study import Setup, Study, read_setup
from ..workspace.folder import find_settings
from ..workspace.scanning import natural_key

T = TypeVar("T")

NO_FILE = "no file"
UNMEASURED: Values = dict.fromkeys(
    (
        *("problem", "version", "digest", "value_rule", "alignment", "suggestion"),
        *("detection", "agreement", "hints", "cohort_hints", "hint_codes", *METRICS),
    )
)
_CASES_AT_ONCE = 200  # a verdict never waits behind more
_MOST_FILTER_VALUES = 40
_MOST_SKIPPED_KEPT = 5000


def in_chunks(items: Sequence[T], size: int = _CASES_AT_ONCE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def refresh(study: Study) -> Survey:
    """No image is opened. If the folder or the settings cannot be read, nothing changes."""
    with study.looking:
        try:
            settings = read_settings(find_settings(study.roots))
            with study.db.read() as connection:
                added = files.current(connection)
                hand_drawn_reviewed = reviews.any_of_method(connection, HAND_DRAWN)
            chosen = _with_confirmed_spaces(settings, study.preference("spaces") or [])
            if (
                hand_drawn_reviewed
            ):  # or a study's first method would put those reviews out of sight
                expert = settings.expert.model_copy(update={"review": True})
                chosen = chosen.model_copy(update={"expert": expert})
            found = survey(study.roots.study, chosen, added, study.roots.state)
        except InputError as error:
            _put_if_changed(study, error=str(error))
            raise
        _store(study, found, settings)
        return found


def retry_failed(study: Study) -> None:
    with study.db.read() as connection:
        failed = cases.failed(connection)
    if failed:
        with study.db.write() as connection:
            cases.change(connection, [{"id": case, "due": True} for case in failed])
        study.work_arrived.set()


def recheck(study: Study, ids: Sequence[str]) -> None:
    """As `refresh`, for the files that some cases are known to have."""
    for chunk in in_chunks(ids):
        with study.db.read() as connection:
            known = cases.get_many(connection, chunk).values()
        for row in known:
            if stamp(CaseFiles.from_json(row.files), study.roots).case != row.stamp:
                change_files(study, row.id, {})


def change_files(study: Study, case: str, masks: Mapping[str, Source]) -> None:
    """Give one case further masks, without a look at the whole folder."""
    with study.db.write() as connection:
        if row := cases.get(connection, case):
            own = CaseFiles.from_json(row.files)
            own = replace(own, masks={**own.masks, **masks})
            _mark_due(connection, [(own, stamp(own, study.roots))], read_setup(connection))
            cases.hurry(connection, [case])
    study.work_arrived.set()


def restand_all(study: Study) -> None:
    with study.db.read() as connection:
        reviewed = reviews.reviewed_cases(connection)
    for chunk in in_chunks(reviewed):
        with study.db.write() as connection:
            restand(connection, chunk, read_setup(connection).review.reviews_needed)


def _with_confirmed_spaces(settings: Settings, confirmed: Sequence[str]) -> Settings:
    methods = dict(settings.methods)
    spelling = {key.casefold(): key for key in methods}
    for key in (spelling.get(key.casefold(), key) for key in confirmed):
        own = methods.get(key, MethodSettings())
        if not (own.space or own.transform):
            methods[key] = own.model_copy(update={"space": "same"})
    return settings.model_copy(update={"methods": methods})


def _store(study: Study, found: Survey, settings: Settings) -> None:
    before = study.setup()
    summary = {
        "methods": [asdict(method) for method in found.methods],
        "review": settings.review.model_dump(mode="json", exclude_unset=True),
        "facts": _filter_values(found),
    }
    overview = {
        "settings": str(path) if (path := find_settings(study.roots)) else None,
        "layout": found.layout,
        "skipped": [list(entry) for entry in found.skipped[:_MOST_SKIPPED_KEPT]],
        "skipped_count": len(found.skipped),
        "facts_table": found.facts.table,
        "unmatched": found.facts.unmatched,
    }
    _put_if_changed(study, found=summary, overview=overview, problems=found.problems, error=None)
    setup = study.setup()
    _store_cases(study, found, setup)
    if setup.review.reviews_needed != before.review.reviews_needed:
        restand_all(study)


def _store_cases(study: Study, found: Survey, setup: Setup) -> None:
    with study.db.read() as connection:
        known = cases.inventory(connection)
    keys = [method.key for method in setup.methods if method.key != CORRECTED]
    same_methods = keys == study.preference("methods_with_rows")
    settled = {case: row.stamp for case, row in known.items() if row.present and same_methods}

    ordered = sorted(found.cases, key=natural_key)
    for number, chunk in enumerate(in_chunks(ordered)):
        looks = [(found.cases[case], stamp(found.cases[case], study.roots)) for case in chunk]
        new = [
            {
                "id": own.id,
                "sort_key": natural_key(own.id),
                "subject": own.subject,
                "priority": -(number * _CASES_AT_ONCE + place),
                "present": True,
                "due": True,
                "stamp": "",
                "files": {},
                "facts": {},
            }
            for place, (own, _) in enumerate(looks)
            if own.id not in known
        ]
        changed = [(own, stamps) for own, stamps in looks if settled.get(own.id) != stamps.case]
        facts = {case: found.facts.by_case.get(case, {}) for case in chunk}
        facts = {
            c: own for c, own in facts.items() if own != (known[c].facts if c in known else {})
        }
        if changed or facts:
            with study.db.write() as connection:
                raced = cases.get_many(connection, chunk)  # another process may have looked too
                cases.add(connection, [row for row in new if row["id"] not in raced])
                cases.set_facts(connection, facts)
                _mark_due(connection, changed, setup)
            study.work_arrived.set()

    gone = [case for case, row in known.items() if row.present and case not in found.cases]
    if gone:  # their rows wait, so that nothing is redone when a share is mounted again
        with study.db.write() as connection:
            cases.change(connection, [{"id": case, "present": False} for case in gone])
            preferences.note_change(connection)
    _put_if_changed(study, methods_with_rows=keys)


def _mark_due(
    connection: Connection, looks: Sequence[tuple[CaseFiles, Stamps]], setup: Setup
) -> None:
    """Bring the mask rows in line with the files. A changed mask is pending until it is read."""
    ids = [own.id for own, _ in looks]
    stored = {(m.case, m.method): m.stamp for m in cases.masks_of(connection, ids, "stamp")}
    stamped = cases.stamps_of(connection, ids)
    everywhere = [method.key for method in setup.methods if method.key != CORRECTED]
    new, changed, case_rows = [], [], []
    for own, stamps in looks:
        for method in dict.fromkeys([*everywhere, *own.masks]):
            mask_stamp = stamps.masks.get(method)
            state = (
                {"status": "pending"} if mask_stamp else {"status": "missing", "problem": NO_FILE}
            )
            row = UNMEASURED | state | {"case": own.id, "method": method, "stamp": mask_stamp}
            if (own.id, method) not in stored:
                new.append(row)
            elif stored.pop((own.id, method)) != mask_stamp:
                changed.append(row)
        row = {"id": own.id, "present": True, "subject": own.subject, "files": own.to_json()}
        differs = stamped[own.id] != stamps.case
        case_rows.append(row | {"stamp": stamps.case, "due": True} if differs else row)

    left_over = defaultdict(list)
    for case, method in stored:
        left_over[method].append(case)
    for method, owners in left_over.items():
        cases.drop_masks(connection, method, owners)
    cases.add_masks(connection, new)
    cases.change_masks(connection, changed)
    cases.change(connection, case_rows)
    restand(connection, ids, setup.review.reviews_needed)


def _filter_values(found: Survey) -> dict[str, list[str]]:
    known = found.facts.by_case.values()
    values = {name: {own[name] for own in known if name in own} for name in found.facts.names}
    return {
        name: sorted(own, key=natural_key) if len(own) <= _MOST_FILTER_VALUES else []
        for name, own in values.items()
    }


def _put_if_changed(study: Study, **values: object) -> None:
    with study.db.read() as connection:
        stored = preferences.get(connection, *values)
    if changed := {key: value for key, value in values.items() if stored.get(key) != value}:
        with study.db.write() as connection:
            preferences.put(connection, **changed)
            preferences.note_change(connection)
