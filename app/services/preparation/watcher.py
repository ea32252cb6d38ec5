"""Surveying the folder again, and marking what has to be prepared."""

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
from ...discovery.added import HiddenFile
from ...discovery.mapping import StudyMapping
from ...discovery.settings import UNSET, Settings, read_settings
from ...discovery.survey import SeriesRow, Survey, survey
from ...store import cases, due, files, job_cases, reviews, values
from ...store.database import Database
from ...store.records import AddedFile
from ...store.values import Value
from ..setup import (
    CONSENSUS,
    FOLDER_ERROR,
    PROBLEMS,
    QUESTIONS,
    SURVEYED_SETUP,
    SurveyedSetup,
    chosen_spaces,
    read_setup,
)
from ..standing import update_every_standing
from ..workspace.folder import find_settings
from .inventory import store_cases, take_files
from .queue import CaseQueue

T = TypeVar("T")
_MAX_FILTER_VALUES = 40
_MAX_SKIPPED_KEPT = 5000


@dataclass(frozen=True)
class SurveySummary:
    """What the Study page tells of the last survey."""

    settings: str | None = None
    series: list[SeriesRow] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    hidden: list[HiddenFile] = field(default_factory=list)  # on which no lead has decided
    skipped: list[tuple[str, str]] = field(default_factory=list)  # the first few thousand
    skipped_count: int = 0
    facts_table: str | None = None
    unmatched: list[str] = field(default_factory=list)  # rows of that table that fit no case


LAST_SURVEY = Value("overview", SurveySummary, SurveySummary())
MAPPING = Value[StudyMapping | None]("mapping", StudyMapping, None)
KEPT_UPLOADS = Value[list[HiddenFile]]("kept_uploads", list[HiddenFile], [])
_HAD_FILES = Value[list[str] | None]("filled_folders", list[str], None)


@dataclass(frozen=True)
class Watcher:
    db: Database
    roots: Roots
    queue: CaseQueue
    # Taken while files are surveyed or added: an older survey must not undo a newer one.
    surveying: threading.RLock = field(default_factory=threading.RLock)

    def refresh(self) -> Survey:
        """Return a new survey, once it is stored. If it fails, only its error is stored."""
        with self.surveying:
            with self.db.read() as session:  # first, or a mask made meanwhile would be in neither
                owed = job_cases.owed_masks(session)
            try:
                settings = self.settings()
                surveyed = self.survey(settings)
            except InputError as error:
                self._put(FOLDER_ERROR, str(error))
                raise
            for case in owed.keys() & surveyed.cases.keys():
                surveyed.cases[case] = replace(surveyed.cases[case], owed=owed[case])
            self._store(surveyed, settings)
            return surveyed

    def refresh_quietly(self) -> bool:
        """Return whether a new survey succeeded. If it did not, every page shows its error."""
        try:
            self.refresh()
        except InputError:
            return False
        return True

    def recheck(self, ids: Sequence[str]) -> list[str]:
        """Return which of some cases are due, after checking the files that they already have."""
        due_ids = []
        for chunk in in_chunks(ids):
            with self.db.read() as session:
                rows = cases.get_many(session, chunk).values()
            for case in rows:
                if self.queue.stamp(case.files).case != case.stamp:
                    with self.db.write() as session:
                        self.take(session, cases.get(session, case.id).files)
                    self.queue.work_arrived.set()
                elif not case.due:
                    continue
                due_ids.append(case.id)
        return due_ids

    def bring_up_to_date(self, ids: Sequence[str]) -> None:
        """Wait until these cases' rows describe their files as they are on the disk now."""
        self.queue.wait_until_prepared(self.recheck(ids))

    def take(self, session: Session, case: CaseFiles) -> None:
        """Give one known case its files, without a survey of the whole folder."""
        take_files(session, self.queue, [(case, self.queue.stamp(case))], {})
        due.hurry(session, [case.id])

    def settings(self) -> Settings:
        return read_settings(find_settings(self.roots))

    def survey(
        self,
        settings: Settings,
        *,
        change: Callable[[StudyMapping], StudyMapping] | None = None,
        afresh: bool = False,
    ) -> Survey:
        """Return a survey, and store nothing. A folder that has lost all its images is refused."""
        with self.db.read() as session:
            had_files = _HAD_FILES.get(session)
            if had_files is None:
                uploaded = {case for case, _ in files.current(session)}
                had_files = [""] * (cases.count_present(session) > len(uploaded))
        surveyed = survey_as_pinned(self.db, self.roots, settings, change, afresh=afresh)
        folders = {"": self.roots.study} | self.roots.places
        for name in (folders.keys() & had_files) - set(surveyed.filled):
            raise InputError(
                f"{folders[name]} holds no scan or mask any more; is its disk or share mounted? "
                "Its reviews are kept"
            )
        return surveyed

    def _store(self, surveyed: Survey, settings: Settings) -> None:
        with self.db.read() as session:
            reviews_needed = read_setup(session).review.reviews_needed
            kept_uploads = set(KEPT_UPLOADS.get(session))
        hidden = [file for file in surveyed.hidden if file not in kept_uploads]
        settings_file = find_settings(self.roots)
        summary = SurveySummary(
            str(settings_file) if settings_file else None,
            surveyed.series,
            surveyed.counts,
            hidden[:_MAX_SKIPPED_KEPT],
            surveyed.skipped[:_MAX_SKIPPED_KEPT],
            len(surveyed.skipped),
            surveyed.facts.table,
            surveyed.facts.unmatched,
        )
        if surveyed.is_new:
            self._put(MAPPING, surveyed.mapping)
        has_experts = any(case.expert for case in surveyed.cases.values())
        self._put(
            SURVEYED_SETUP,
            SurveyedSetup(
                surveyed.methods,
                settings.review,
                _filter_values(surveyed),
                has_experts,
                settings.expert.consensus,
            ),
        )
        self._put(LAST_SURVEY, summary)
        self._put(QUESTIONS, len(hidden) + sum(bool(row.question) for row in surveyed.series))
        self._put(PROBLEMS, surveyed.problems)
        self._put(FOLDER_ERROR, None)
        self._put(_HAD_FILES, surveyed.filled)
        store_cases(self.queue, surveyed.cases, surveyed.facts.by_case)
        with self.db.read() as session:
            if read_setup(session).review.reviews_needed == reviews_needed:
                return
        update_every_standing(self.db)

    def _put(self, stored: Value[T], value: T) -> None:
        with self.db.read() as session:
            if stored.holds(session, value):
                return
        with self.db.write() as session:
            stored.put(session, value)
            values.note_change(session)


def survey_as_pinned(
    db: Database,
    roots: Roots,
    settings: Settings,
    change: Callable[[StudyMapping], StudyMapping] | None = None,
    *,
    afresh: bool = False,
) -> Survey:
    """Return a survey under the study's mapping, its uploads, and what was chosen in its pages."""
    with db.read() as session:
        added = {
            case_and_slot: as_source(file) for case_and_slot, file in files.current(session).items()
        }
        settings = _with_choices(session, settings)
        is_reviewed = bool(added) or reviews.any_record(session)
        pinned = None if afresh else MAPPING.get(session)
    return survey(roots, settings, added, pinned, is_reviewed=is_reviewed, change=change)


def as_source(file: AddedFile) -> Source:
    """Return an upload or a correction as a source of its case."""
    assert file.path is not None
    compared = not KINDS[file.kind].follows_review
    return Source((file.path,), basis=file.basis, kind=file.kind, compared=compared)


def _with_choices(session: Session, settings: Settings) -> Settings:
    """Return the file's settings, with what was chosen in pages where the file is silent."""
    methods = dict(settings.methods)
    spelling = {key.casefold(): key for key in methods}
    for name, space in chosen_spaces(session).items():
        method_settings = methods.get(key := spelling.get(name.casefold(), name), UNSET)
        if not (method_settings.space or method_settings.transform):
            methods[key] = method_settings.model_copy(update={"space": space})
    # Or a study's first method would put the reviews of hand-drawn masks out of sight.
    is_reviewed = settings.expert.review or reviews.any_of_method(session, HAND_DRAWN.key)
    consensus = settings.expert.consensus or CONSENSUS.get(session)
    expert = settings.expert.model_copy(update={"review": is_reviewed, "consensus": consensus})
    return settings.model_copy(update={"methods": methods, "expert": expert})


def _filter_values(surveyed: Survey) -> dict[str, list[str]]:
    """Return each fact's values in order, or none if they are too many for a filter."""
    facts_of_cases = surveyed.facts.by_case.values()
    filters = {}
    for name in surveyed.facts.names:
        levels = {facts[name] for facts in facts_of_cases if name in facts}
        filters[name] = sorted(levels, key=natural_key) if len(levels) <= _MAX_FILTER_VALUES else []
    return filters
