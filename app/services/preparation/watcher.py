"""Looking at the folder again, and marking what has to be prepared."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sqlalchemy.orm import Session

from ...core.case import CaseFiles, Roots, Source
from ...core.chunks import in_chunks
from ...core.errors import InputError
from ...core.kinds import HAND_DRAWN, KINDS
from ...core.text import natural_key
from ...discovery.added import Hidden
from ...discovery.mapping import Mapping
from ...discovery.settings import UNSET, Settings, read_settings
from ...discovery.survey import SeriesRow, Survey, survey
from ...store import cases, due, files, job_cases, reviews, values
from ...store.database import Database
from ...store.records import AddedFile
from ...store.values import Value
from ..setup import (
    CONSENSUS,
    FOLDER_ERROR,
    FOUND,
    PROBLEMS,
    QUESTIONS,
    Found,
    chosen_spaces,
    read_setup,
)
from ..standing import update_every_standing
from ..workspace.folder import find_settings
from .inventory import store_cases, take_files
from .queue import CaseQueue

T = TypeVar("T")
_MOST_FILTER_VALUES = 40
_MOST_SKIPPED_KEPT = 5000


@dataclass(frozen=True)
class LastLook:
    """What the Study page tells of the last look at the folder."""

    settings: str | None = None
    series: list[SeriesRow] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    hidden: list[Hidden] = field(default_factory=list)  # on which no lead has decided
    skipped: list[tuple[str, str]] = field(default_factory=list)  # the first few thousand
    skipped_count: int = 0
    facts_table: str | None = None
    unmatched: list[str] = field(default_factory=list)  # rows of that table that fit no case


LAST_LOOK = Value("overview", LastLook, LastLook())
MAPPING = Value[Mapping | None]("mapping", Mapping, None)
KEPT_UPLOADS = Value[list[Hidden]]("kept_uploads", list[Hidden], [])
_HAD_FILES = Value[list[str] | None]("filled_folders", list[str], None)


@dataclass(frozen=True)
class Watcher:
    db: Database
    roots: Roots
    queue: CaseQueue
    # Held while files are looked at or added: an older look must not undo a newer one.
    looking: threading.RLock = field(default_factory=threading.RLock)

    def refresh(self) -> Survey:
        """Look at the whole folder. If it or the settings cannot be read, nothing changes."""
        with self.looking:
            with self.db.read() as session:  # first, or a mask made meanwhile would be in neither
                owed = job_cases.owed_masks(session)
            try:
                settings = self.settings()
                found = self.survey(settings)
            except InputError as error:
                self._put(FOLDER_ERROR, str(error))
                raise
            for case in owed.keys() & found.cases.keys():
                found.cases[case] = replace(found.cases[case], owed=owed[case])
            self._store(found, settings)
            return found

    def recheck(self, ids: Sequence[str]) -> list[str]:
        """Look at the files that some cases are known to have, and return those that are due."""
        due_ids = []
        for chunk in in_chunks(ids):
            with self.db.read() as session:
                known = cases.get_many(session, chunk).values()
            for case in known:
                if self.queue.stamp(case.files).case != case.stamp:
                    with self.db.write() as session:
                        self.take(session, cases.get(session, case.id).files)
                    self.queue.work_arrived.set()
                elif not case.due:
                    continue
                due_ids.append(case.id)
        return due_ids

    def bring_up_to_date(self, ids: Sequence[str]) -> None:
        """Return once these cases' rows describe their files as they are on the disk now."""
        self.queue.wait_until_prepared(self.recheck(ids))

    def take(self, session: Session, case: CaseFiles) -> None:
        """Give one known case its files, without a look at the whole folder."""
        take_files(session, self.queue, [(case, self.queue.stamp(case))], {})
        due.hurry(session, [case.id])

    def settings(self) -> Settings:
        return read_settings(find_settings(self.roots))

    def survey(
        self,
        settings: Settings,
        *,
        change: Callable[[Mapping], Mapping] | None = None,
        afresh: bool = False,
    ) -> Survey:
        """Read the folder, and store nothing."""
        with self.db.read() as session:
            had_files = _HAD_FILES.get(session)
            if had_files is None:
                uploaded = {case for case, _ in files.current(session)}
                had_files = [""] * (cases.count_present(session) > len(uploaded))
        found = survey_as_pinned(self.db, self.roots, settings, change, afresh=afresh)
        folders = {"": self.roots.study} | self.roots.places
        for name in (folders.keys() & had_files) - set(found.filled):
            raise InputError(
                f"{folders[name]} holds no scan or mask any more; is its disk or share mounted? "
                "Its reviews are kept"
            )
        return found

    def _store(self, found: Survey, settings: Settings) -> None:
        with self.db.read() as session:
            needed = read_setup(session).review.reviews_needed
            kept = set(KEPT_UPLOADS.get(session))
        hidden = [one for one in found.hidden if one not in kept]
        settings_file = find_settings(self.roots)
        last_look = LastLook(
            str(settings_file) if settings_file else None,
            found.series,
            found.counts,
            hidden[:_MOST_SKIPPED_KEPT],
            found.skipped[:_MOST_SKIPPED_KEPT],
            len(found.skipped),
            found.facts.table,
            found.facts.unmatched,
        )
        if found.is_new:
            self._put(MAPPING, found.mapping)
        has_experts = any(case.expert for case in found.cases.values())
        self._put(
            FOUND,
            Found(
                found.methods,
                settings.review,
                _filter_values(found),
                has_experts,
                settings.expert.consensus,
            ),
        )
        self._put(LAST_LOOK, last_look)
        self._put(QUESTIONS, len(hidden) + sum(bool(row.question) for row in found.series))
        self._put(PROBLEMS, found.problems)
        self._put(FOLDER_ERROR, None)
        self._put(_HAD_FILES, found.filled)
        store_cases(self.queue, found.cases, found.facts.by_case)
        with self.db.read() as session:
            if read_setup(session).review.reviews_needed == needed:
                return
        update_every_standing(self.db)

    def _put(self, place: Value[T], value: T) -> None:
        with self.db.read() as session:
            if place.holds(session, value):
                return
        with self.db.write() as session:
            place.put(session, value)
            values.note_change(session)


def survey_as_pinned(
    db: Database,
    roots: Roots,
    settings: Settings,
    change: Callable[[Mapping], Mapping] | None = None,
    *,
    afresh: bool = False,
) -> Survey:
    """Read a folder with the study's mapping, its uploads, and what was chosen in its pages."""
    with db.read() as session:
        added = {place: as_source(file) for place, file in files.current(session).items()}
        settings = _with_choices(session, settings)
        is_reviewed = bool(added) or reviews.any_record(session)
        pinned = None if afresh else MAPPING.get(session)
    return survey(roots, settings, added, pinned, is_reviewed=is_reviewed, change=change)


def as_source(file: AddedFile) -> Source:
    assert file.path is not None
    compared = not KINDS[file.kind].follows_review
    return Source((file.path,), basis=file.basis, kind=file.kind, compared=compared)


def _with_choices(session: Session, settings: Settings) -> Settings:
    """Add what was chosen in pages to the settings of the file, which win."""
    methods = dict(settings.methods)
    spelling = {key.casefold(): key for key in methods}
    for name, space in chosen_spaces(session).items():
        own = methods.get(key := spelling.get(name.casefold(), name), UNSET)
        if not (own.space or own.transform):
            methods[key] = own.model_copy(update={"space": space})
    # Or a study's first method would put the reviews of hand-drawn masks out of sight.
    reviewed = settings.expert.review or reviews.any_of_method(session, HAND_DRAWN.key)
    consensus = settings.expert.consensus or CONSENSUS.get(session)
    expert = settings.expert.model_copy(update={"review": reviewed, "consensus": consensus})
    return settings.model_copy(update={"methods": methods, "expert": expert})


def _filter_values(found: Survey) -> dict[str, list[str]]:
    known = found.facts.by_case.values()
    levels = {name: {own[name] for own in known if name in own} for name in found.facts.names}
    return {
        name: sorted(own, key=natural_key) if len(own) <= _MOST_FILTER_VALUES else []
        for name, own in levels.items()
    }
