"""A case's correction and its versions. None is ever lost, and none is replaced unseen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy.orm import Session

from ...core.blinding import Public, RevealsMethods, RevealsVerdicts, redact
from ...core.case import Basis, Roots
from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.kinds import CORRECTION
from ...core.words import EXPERT
from ...discovery.added import with_source
from ...imaging.mask import Mask
from ...imaging.plausibility import why_no_lesion, why_too_large
from ...imaging.spaces import align, why_not_aligned
from ...imaging.values import read_mask
from ...imaging.volume import Volume
from ...imaging.write import mask_file
from ...store import cases, files
from ...store.database import Database
from ...store.records import AddedFile
from ..access.user import User
from ..access.visibility import Visibility
from ..cases.volumes import OpenCase, Volumes
from ..preparation.watcher import Watcher, as_source
from ..revisions import Revisable, Revisions, revise
from ..setup import FOUND
from ..workspace.stored_files import keep_content, with_its_suffix


@dataclass(frozen=True, kw_only=True)
class Version:
    id: Public[int]
    author: RevealsVerdicts[str] = ""
    created_at: Public[str]
    origin: RevealsMethods[str] = ""  # what it was made from, and how
    withdrawal: Public[bool]  # it has no mask, and took the one before it away
    current: Public[bool]
    waits_for_lead: RevealsVerdicts[bool] = False
    scan: Public[str | None]  # the digest of the scan that it was made on
    stale: Public[bool]  # the case no longer has the images that it was made on


@dataclass(frozen=True)
class Versions:
    revision: Public[int]
    versions: Public[list[Version]]  # oldest first


@dataclass(frozen=True)
class Corrections:
    db: Database
    roots: Roots
    watcher: Watcher
    volumes: Volumes

    def versions(self, user: User, case: str) -> Versions:
        opened = self.volumes.open(user, case)
        if not opened.visibility.sees_corrections:
            return Versions(0, [])
        with self.db.read() as session:
            stored, revision = (
                files.versions(session, case, CORRECTION.key),
                _revision(session, case),
            )
            waiting = {file.id for file in files.waiting_for_a_lead(session)}
        now, last = opened.loaded.basis(), next((f for f in stored[::-1] if not f.held), None)
        versions = [
            Version(
                id=number,
                author=file.author.name,
                created_at=file.created_at,
                origin=file.origin,
                withdrawal=file.path is None,
                current=file is last and file.path is not None,
                waits_for_lead=file.id in waiting,
                scan=file.basis.scan if file.basis else None,
                stale=bool(file.basis and not file.basis.holds_for(now)),
            )
            for number, file in enumerate(stored, 1)
        ]
        return redact(Versions(revision, versions), opened.visibility.hidden)

    def file_of(self, user: User, case: str, number: int) -> Path:
        with self.db.read() as session:
            return self.roots.locate(_numbered(session, user, case, number).path or "")

    def mask_of(self, user: User, opened: OpenCase, number: int) -> Mask:
        return _on_grid(self.file_of(user, opened.files.id, number), opened)

    def upload(self, user: User, case: str, upload: Path, revision: int | None) -> None:
        """Take a mask that comes back from ITK-SNAP or Slicer."""
        user.require("reviewer")
        opened = self.volumes.open(user, case)
        path = self.store(opened, _on_grid(with_its_suffix(upload), opened))
        with self.watcher.looking, self.db.write() as session:
            last = visible_correction(session, user, case)
            if revision is None and last and last.path and last.user_id != user.id:
                raise ConflictError(
                    f"{told_of(session, user, last)}. To replace it, look at it and then send "
                    f"yours with ?revision={_revision(session, case)}"
                )
            self.add(session, user, case, path, "uploaded", opened.loaded.basis(), revision)

    def restore(self, user: User, case: str, number: int, revision: int | None) -> None:
        """Make an earlier version the correction again, on the images that the case has now."""
        user.require("reviewer")
        opened = self.volumes.open(user, case)
        self.mask_of(user, opened, number)  # refuses one that is damaged, or on another grid
        with self.watcher.looking, self.db.write() as session:
            path, origin = _numbered(session, user, case, number).path, f"version {number} restored"
            self.add(session, user, case, path, origin, opened.loaded.basis(), revision)

    def withdraw(self, user: User, case: str, revision: int | None) -> None:
        user.require("reviewer")
        with self.watcher.looking, self.db.write() as session:
            if Revisions(session, [case]).has_taken(user, Revisable.file(case, CORRECTION.key)):
                return
            last = visible_correction(session, user, case)
            if last is None or last.path is None:
                raise NotFoundError(f"case {case} has no correction to withdraw")
            self.add(session, user, case, None, "withdrawn", None, revision)

    def store(self, opened: OpenCase, mask: Mask) -> str:
        """Write a corrected mask to the state folder, and return its path."""
        loaded, scene = opened.loaded, opened.scene
        scan = None if scene.scan is None else Volume(scene.scan, scene.grid)
        if doubt := why_no_lesion(mask) or (
            not _is_vouched_for(opened) and why_too_large(mask, scan)
        ):
            raise InputError(f"the correction {doubt}")
        others = (key for key in loaded.in_space if key != CORRECTION.key)
        same = [key for key in others if loaded.exact(key).digest == mask.digest]
        # A copy would become final, whatever people have said of the mask itself.
        if same and EXPERT not in same:
            label = opened.visibility.methods(opened.files.id)[same[0]].label
            raise InputError(f"nothing is corrected: this is {label} as it is. To use it, pass it")
        return keep_content(self.roots.state, mask_file(mask))

    def add(
        self,
        session: Session,
        user: User,
        case: str,
        path: str | None,
        origin: str,
        basis: Basis | None,
        revision: int | None = None,
    ) -> None:
        """Add a version. If it would replace one that is hidden from its author, a lead chooses."""
        last = files.latest(session, case, CORRECTION.key)
        sees = Visibility.of(session, user, case).sees_corrections
        held = bool(not sees and last and last.path and last.user_id != user.id)
        changed = {"the correction": "a new version" if path else None}
        seen = revision if sees else None
        if not revise(session, user, Revisable.file(case, CORRECTION.key), seen, changed):
            return
        file = AddedFile(
            case=case,
            slot=CORRECTION.key,
            kind=CORRECTION.kind,
            path=path,
            origin=origin,
            basis=basis,
            held=held,
            user_id=user.id,
        )
        session.add(file)
        if not held:
            self._put_in_case(session, file)

    def _put_in_case(self, session: Session, file: AddedFile) -> None:
        found, own = FOUND.get(session), cases.get(session, file.case).files
        if all(method.key != CORRECTION.key for method in found.methods):
            FOUND.put(session, replace(found, methods=[*found.methods, CORRECTION]))
        without = replace(own, masks={k: v for k, v in own.masks.items() if k != file.slot})
        self.watcher.take(
            session, with_source(own, file.slot, as_source(file)) if file.path else without
        )


def visible_correction(session: Session, user: User, case: str) -> AddedFile | None:
    sees = Visibility.of(session, user, case).sees_corrections
    return files.latest(session, case, CORRECTION.key) if sees else None


def told_of(session: Session, user: User, file: AddedFile) -> str:
    who = "someone" if Visibility.of(session, user).hidden else file.author.name
    return f"{'you' if file.user_id == user.id else who} saved a correction of case {file.case}"


def _revision(session: Session, case: str) -> int:
    return Revisions(session, [case]).of(Revisable.file(case, CORRECTION.key))


def _numbered(session: Session, user: User, case: str, number: int) -> AddedFile:
    stored: Sequence[AddedFile] = ()
    if Visibility.of(session, user, case).sees_corrections:
        stored = files.versions(session, case, CORRECTION.key)
    if not (0 < number <= len(stored) and stored[number - 1].path):
        raise NotFoundError(f"the correction of case {case} has no version {number} with a mask")
    return stored[number - 1]


def _is_vouched_for(opened: OpenCase) -> bool:
    """Whether the lab has confirmed that a mask of this case is as large as a brain."""
    scene = opened.scene
    scan = None if scene.scan is None else Volume(scene.scan, scene.grid)
    return any(why_too_large(mask, scan) for mask in scene.masks.values())


def _on_grid(file: Path, opened: OpenCase) -> Mask:
    mask = read_mask(
        file, 0.5 if _is_vouched_for(opened) else None, setting="the program that saved it"
    ).mask
    aligned = align(mask, opened.scene.grid)
    if aligned is None:
        raise InputError(
            f"the mask is not on the case's grid: {why_not_aligned(mask.grid, opened.scene.grid)}. "
            "Draw on the mask that lesionqc gives you, or on the scan"
        )
    return aligned.mask
