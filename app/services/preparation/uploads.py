"""Scans and masks added to the state folder. The study's own files are never touched."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from ...core.errors import ConflictError, NotFoundError, TooLargeError
from ...core.kinds import HAND_DRAWN, OWN_METHODS
from ...core.limits import MAX_CASES, MAX_METHODS
from ...core.words import EXPERT, SCAN
from ...discovery.added import source_in
from ...store import cases, files, jobs
from ...store.database import Database
from ...store.records import AddedFile
from ..access.user import User
from ..revisions import Revisable, revise
from ..setup import FORMER_KEYS, read_setup
from ..workspace import stored_files
from .jobs import cancel_job
from .method_names import check_name
from .watcher import KEPT_UPLOADS, Watcher


@dataclass(frozen=True)
class Uploads:
    db: Database
    state: Path
    watcher: Watcher

    def add(self, user: User, case: str, slot: str, upload: Path, revision: int | None) -> None:
        """Add or replace a case's scan, expert's mask or method's mask."""
        user.require("lead")
        for name in (case, slot):
            check_name(name)
        from ...imaging.read import read_volume  # most of this module needs no numerical library

        upload = stored_files.with_its_suffix(upload)
        read_volume(upload)
        self._require_case(case, slot)
        with self.watcher.surveying, self.db.write() as session:
            _check_slot(session, case, slot)
            _add(session, user, case, slot, stored_files.keep(self.state, upload), revision)

    def withdraw(self, user: User, case: str, slot: str, revision: int | None) -> None:
        """Take an upload out. It and its reviews are kept, and count again if it is added again."""
        user.require("lead")
        with self.db.write() as session:
            latest = files.latest(session, case, slot)
            if latest is None or latest.path is None:
                raise NotFoundError(f"nothing was added as {slot} of case {case}")
            _add(session, user, case, slot, None, revision)
        self.watcher.refresh()

    def remove_method(self, user: User, method: str) -> None:
        """Withdraw all masks that were uploaded or made under one name, and stop making more."""
        user.require("lead")
        with self.db.write() as session:
            owing_jobs = jobs.owing_masks(session, method)
            case_ids = [case for case, slot in files.current(session) if slot == method]
            if method in (SCAN, EXPERT, *OWN_METHODS) or not (case_ids or owing_jobs):
                raise NotFoundError(
                    f"no masks were uploaded or made as {method}. To leave out a method of the "
                    "study's own folder, give its series the role `ignored`"
                )
            for job in owing_jobs:
                cancel_job(session, user, job)
            for case in case_ids:
                _add(session, user, case, method, None, None)
            FORMER_KEYS.put(session, sorted({*FORMER_KEYS.get(session), method}))
        self.watcher.refresh()

    def keep(self, user: User, case: str, slot: str) -> None:
        """Go on using an upload, although the study now has a file of its own for that slot."""
        user.require("lead")
        hidden = [
            file for file in self.watcher.refresh().hidden if (file.case, file.slot) == (case, slot)
        ]
        if not hidden:
            raise NotFoundError(f"no upload hides a file as {slot} of case {case}")
        with self.db.write() as session:
            KEPT_UPLOADS.put(session, list(dict.fromkeys(KEPT_UPLOADS.get(session) + hidden)))
        self.watcher.refresh()

    def _require_case(self, case: str, slot: str) -> None:
        """Refuse a mask for an unknown case: a slip in a script must not add one to the results."""
        with self.db.read() as session:
            is_known = cases.get_many(session, [case]) or files.any_for(session, case)
        if not (is_known or slot in (SCAN, EXPERT) or case in self.watcher.refresh().cases):
            raise NotFoundError(
                f"there is no case {case}; to add it, upload its scan or expert first"
            )


def _add(
    session: Session, user: User, case: str, slot: str, path: str | None, revision: int | None
) -> None:
    origin = "uploaded" if path else "withdrawn"
    if revise(session, user, Revisable.file(case, slot), revision, {"file": origin}):
        session.add(AddedFile(case=case, slot=slot, path=path, user_id=user.id, origin=origin))


def _check_slot(session: Session, case: str, slot: str) -> None:
    """Refuse an upload for a slot that the study fills itself, or that passes a limit."""
    setup = read_setup(session)
    keys = [method.key for method in setup.methods]
    if (method := setup.method(slot)) and method.kind == "repair":
        raise ConflictError(f"the masks named {slot} were made by a recipe; use another name")
    for key in (SCAN, EXPERT, *OWN_METHODS, *keys):
        if key != slot and key.casefold() == slot.casefold():
            raise ConflictError(f"{slot} differs from {key} only in letter case; use another name")
    if slot not in (SCAN, EXPERT, *keys) and len(keys) >= MAX_METHODS:
        raise TooLargeError(f"the study has reached the limit of {MAX_METHODS} methods")
    row = cases.get_many(session, [case]).get(case)
    if row is None and cases.count_present(session) >= MAX_CASES:
        raise TooLargeError(f"the study has reached the limit of {MAX_CASES:,} cases")
    source = row and source_in(row.files, slot)
    if row and slot == EXPERT:
        source = source or source_in(row.files, HAND_DRAWN.key)
    if source and not source.is_added:
        raise ConflictError(
            f"the study has its own file for this, {source.paths[0]}; "
            "replace that file, or upload under another method's name"
        )
