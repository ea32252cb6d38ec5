"""Looking at the folder again, and marking what has to be prepared."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sqlalchemy.orm import Session

from ...core.case import CaseFiles, Roots, Source
from ...core.chunks import in_chunks
from ...core.errors import InputError
from ...core.kinds import HAND_DRAWN, OWN_METHODS
from ...core.text import natural_key
from ...discovery.settings import UNSET, Settings, read_settings
from ...discovery.survey import Survey, survey
from ...pipeline.stamps import stamp
from ...store import cases, files, reviews, values
from ...store.database import Database
from ...store.records import AddedFile
from ...store.values import Value
from ..setup import CONFIRMED_SPACES, FOLDER_ERROR, FOUND, PROBLEMS, Found, read_setup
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
    layout: str | None = None
    skipped: list[tuple[str, str]] = field(default_factory=list)  # the first few thousand
    skipped_count: int = 0
    facts_table: str | None = None
    unmatched: list[str] = field(default_factory=list)  # rows of that table that fit no case


LAST_LOOK = Value("overview", LastLook, LastLook())
_HAD_FILES = Value[bool | None]("had_files", bool, None)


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
            try:
                settings = read_settings(find_settings(self.roots))
                found = self._survey(settings)
            except InputError as error:
                self._put(FOLDER_ERROR, str(error))
                raise
            self._store(found, settings)
            return found

    def recheck(self, ids: Sequence[str]) -> list[str]:
        """Look at the files that some cases are known to have, and return those that are due."""
        due = []
        for chunk in in_chunks(ids):
            with self.db.read() as session:
                known = cases.get_many(session, chunk).values()
            for case in known:
                if stamp(case.files, self.roots, self.queue.stages).case != case.stamp:
                    with self.db.write() as session:
                        self.take(session, cases.get(session, case.id).files)
                    self.queue.work_arrived.set()
                elif not case.due:
                    continue
                due.append(case.id)
        return due

    def bring_up_to_date(self, ids: Sequence[str]) -> None:
        """Return once these cases' rows describe their files as they are on the disk now."""
        self.queue.wait_for(self.recheck(ids))

    def take(self, session: Session, case: CaseFiles) -> None:
        """Give one known case its files, without a look at the whole folder."""
        take_files(session, self.queue, [(case, stamp(case, self.roots, self.queue.stages))], {})
        cases.hurry(session, [case.id])

    def _survey(self, settings: Settings) -> Survey:
        with self.db.read() as session:
            added = {place: as_source(file) for place, file in files.current(session).items()}
            chosen = _with_choices(session, settings)
            had_files = _HAD_FILES.get(session)
            if had_files is None:
                had_files = cases.count_present(session) > len({case for case, _ in added})
        found = survey(self.roots.study, chosen, added, self.roots.state)
        if had_files and not (found.has_files or found.skipped):
            raise InputError(
                f"{self.roots.study} holds no scan or mask any more; is its disk or share mounted? "
                "Its reviews are kept"
            )
        return found

    def _store(self, found: Survey, settings: Settings) -> None:
        with self.db.read() as session:
            needed = read_setup(session).review.reviews_needed
        settings_file = find_settings(self.roots)
        last_look = LastLook(
            str(settings_file) if settings_file else None,
            found.layout,
            found.skipped[:_MOST_SKIPPED_KEPT],
            len(found.skipped),
            found.facts.table,
            found.facts.unmatched,
        )
        self._put(FOUND, Found(found.methods, settings.review, _filter_values(found)))
        self._put(LAST_LOOK, last_look)
        self._put(PROBLEMS, found.problems)
        self._put(FOLDER_ERROR, None)
        self._put(_HAD_FILES, found.has_files)
        store_cases(self.queue, self.roots, found.cases, found.facts.by_case)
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


def as_source(file: AddedFile) -> Source:
    assert file.path is not None
    source = Source((file.path,), basis=file.basis)
    own = OWN_METHODS.get(file.slot)
    if own and own.treatment.follows_review:
        return replace(source, kind=own.kind, compared=own.compared)
    return source


def _with_choices(session: Session, settings: Settings) -> Settings:
    """Add what was chosen in pages to the settings of the file, which win."""
    methods = dict(settings.methods)
    spelling = {key.casefold(): key for key in methods}
    for key in (spelling.get(key.casefold(), key) for key in CONFIRMED_SPACES.get(session)):
        own = methods.get(key, UNSET)
        if not (own.space or own.transform):
            methods[key] = own.model_copy(update={"space": "same"})
    # Or a study's first method would put the reviews of hand-drawn masks out of sight.
    reviewed = settings.expert.review or reviews.any_of_method(session, HAND_DRAWN.key)
    expert = settings.expert.model_copy(update={"review": reviewed})
    return settings.model_copy(update={"methods": methods, "expert": expert})


def _filter_values(found: Survey) -> dict[str, list[str]]:
    known = found.facts.by_case.values()
    levels = {name: {own[name] for own in known if name in own} for name in found.facts.names}
    return {
        name: sorted(own, key=natural_key) if len(own) <= _MOST_FILTER_VALUES else []
        for name, own in levels.items()
    }
