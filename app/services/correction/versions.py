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
from ..setup import SURVEYED_SETUP
from ..workspace.stored_files import keep_content, with_its_suffix

# Giving a threshold spares a very large mask the check of whether it can be a lesion.
_LARGE_MASK_THRESHOLD = 0.5


@dataclass(frozen=True, kw_only=True)
class Version:
    """One saved version of a correction."""

    id: Public[int]  # its number in the case, from 1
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
        """Return the versions of a case's correction, or none to someone who may not see it."""
        open_case = self.volumes.open(user, case)
        if not open_case.visibility.sees_corrections:
            return Versions(0, [])
        with self.db.read() as session:
            records = files.versions(session, case, CORRECTION.key)
            revision = _revision(session, case)
            held_ids = {file.id for file in files.waiting_for_a_lead(session)}
        current_basis = open_case.loaded.basis()
        latest = next((file for file in reversed(records) if not file.held), None)
        versions = [
            Version(
                id=number,
                author=file.author.name,
                created_at=file.created_at,
                origin=file.origin,
                withdrawal=file.path is None,
                current=file is latest and file.path is not None,
                waits_for_lead=file.id in held_ids,
                scan=file.basis.scan if file.basis else None,
                stale=bool(file.basis and not file.basis.holds_for(current_basis)),
            )
            for number, file in enumerate(records, 1)
        ]
        return redact(Versions(revision, versions), open_case.visibility.hidden)

    def file_of(self, user: User, case: str, number: int) -> Path:
        """Return the path of a version's mask."""
        with self.db.read() as session:
            return self.roots.locate(_version_with_mask(session, user, case, number).path or "")

    def mask_of(self, user: User, open_case: OpenCase, number: int) -> Mask:
        """Return a version's mask on the grid that the case has now."""
        return _read_onto_grid(self.file_of(user, open_case.case_files.id, number), open_case)

    def upload(self, user: User, case: str, upload: Path, revision: int | None) -> None:
        """Make a mask that comes back from ITK-SNAP or Slicer the case's correction."""
        user.require("reviewer")
        open_case = self.volumes.open(user, case)
        path = self.store(open_case, _read_onto_grid(with_its_suffix(upload), open_case))
        with self.watcher.surveying, self.db.write() as session:
            latest = visible_correction(session, user, case)
            if revision is None and latest and latest.path and latest.user_id != user.id:
                raise ConflictError(
                    f"{who_saved(session, user, latest)}. To replace it, look at it and then send "
                    f"yours with ?revision={_revision(session, case)}"
                )
            self.add(session, user, case, path, "uploaded", open_case.loaded.basis(), revision)

    def restore(self, user: User, case: str, number: int, revision: int | None) -> None:
        """Make an earlier version the correction again, on the images that the case has now."""
        user.require("reviewer")
        open_case = self.volumes.open(user, case)
        self.mask_of(user, open_case, number)  # refuses one that is damaged, or on another grid
        with self.watcher.surveying, self.db.write() as session:
            path = _version_with_mask(session, user, case, number).path
            origin = f"version {number} restored"
            self.add(session, user, case, path, origin, open_case.loaded.basis(), revision)

    def withdraw(self, user: User, case: str, revision: int | None) -> None:
        """Take a case's correction away, by adding a version without a mask."""
        user.require("reviewer")
        with self.watcher.surveying, self.db.write() as session:
            if Revisions(session, [case]).has_taken(user, Revisable.file(case, CORRECTION.key)):
                return
            latest = visible_correction(session, user, case)
            if latest is None or latest.path is None:
                raise NotFoundError(f"case {case} has no correction to withdraw")
            self.add(session, user, case, None, "withdrawn", None, revision)

    def store(self, open_case: OpenCase, mask: Mask) -> str:
        """Return a corrected mask's path, after writing it to the state folder.

        A mask that cannot be a lesion is refused, and so is a copy of a method's mask.
        """
        if problem := why_no_lesion(mask) or (
            not _has_brain_sized_mask(open_case) and why_too_large(mask, _scan_of(open_case))
        ):
            raise InputError(f"the correction {problem}")
        loaded = open_case.loaded
        identical_keys = [
            key
            for key in loaded.in_space
            if key != CORRECTION.key and loaded.exact(key).digest == mask.digest
        ]
        # A copy would become final, whatever people have said of the mask itself.
        if identical_keys and EXPERT not in identical_keys:
            label = open_case.visibility.methods(open_case.case_files.id)[identical_keys[0]].label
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
        latest = files.latest(session, case, CORRECTION.key)
        sees_corrections = Visibility.of(session, user, case).sees_corrections
        is_held = bool(
            not sees_corrections and latest and latest.path and latest.user_id != user.id
        )
        changes = {"the correction": "a new version" if path else None}
        seen_revision = revision if sees_corrections else None
        if not revise(session, user, Revisable.file(case, CORRECTION.key), seen_revision, changes):
            return
        file = AddedFile(
            case=case,
            slot=CORRECTION.key,
            kind=CORRECTION.kind,
            path=path,
            origin=origin,
            basis=basis,
            held=is_held,
            user_id=user.id,
        )
        session.add(file)
        if not is_held:
            self._put_in_case(session, file)

    def _put_in_case(self, session: Session, file: AddedFile) -> None:
        """Make a version the case's correction, and list corrections among the methods."""
        survey = SURVEYED_SETUP.get(session)
        case_files = cases.get(session, file.case).files
        if all(method.key != CORRECTION.key for method in survey.methods):
            SURVEYED_SETUP.put(session, replace(survey, methods=[*survey.methods, CORRECTION]))
        if file.path:
            case_files = with_source(case_files, file.slot, as_source(file))
        else:
            masks = {key: source for key, source in case_files.masks.items() if key != file.slot}
            case_files = replace(case_files, masks=masks)
        self.watcher.take(session, case_files)


def visible_correction(session: Session, user: User, case: str) -> AddedFile | None:
    """Return the latest version of a case's correction, if the person may see it."""
    sees_corrections = Visibility.of(session, user, case).sees_corrections
    return files.latest(session, case, CORRECTION.key) if sees_corrections else None


def who_saved(session: Session, user: User, file: AddedFile) -> str:
    """Return words that say who saved a version, without the name for a blinded reader."""
    author = "someone" if Visibility.of(session, user).hidden else file.author.name
    return f"{'you' if file.user_id == user.id else author} saved a correction of case {file.case}"


def _revision(session: Session, case: str) -> int:
    return Revisions(session, [case]).of(Revisable.file(case, CORRECTION.key))


def _version_with_mask(session: Session, user: User, case: str, number: int) -> AddedFile:
    """Return a version by its number from 1. One that is hidden or a withdrawal is not found."""
    records: Sequence[AddedFile] = ()
    if Visibility.of(session, user, case).sees_corrections:
        records = files.versions(session, case, CORRECTION.key)
    if not (0 < number <= len(records) and records[number - 1].path):
        raise NotFoundError(f"the correction of case {case} has no version {number} with a mask")
    return records[number - 1]


def _has_brain_sized_mask(open_case: OpenCase) -> bool:
    """Whether the lab has confirmed that a mask of this case is as large as a brain."""
    scan = _scan_of(open_case)
    return any(why_too_large(mask, scan) for mask in open_case.scene.masks.values())


def _scan_of(open_case: OpenCase) -> Volume | None:
    scene = open_case.scene
    return None if scene.scan is None else Volume(scene.scan, scene.grid)


def _read_onto_grid(path: Path, open_case: OpenCase) -> Mask:
    """Return the mask in a file, on the case's grid. One in another space is refused."""
    threshold = _LARGE_MASK_THRESHOLD if _has_brain_sized_mask(open_case) else None
    mask = read_mask(path, threshold, setting="the program that saved it").mask
    grid = open_case.scene.grid
    aligned = align(mask, grid)
    if aligned is None:
        raise InputError(
            f"the mask is not on the case's grid: {why_not_aligned(mask.grid, grid)}. "
            "Draw on the mask that lesionqc gives you, or on the scan"
        )
    return aligned.mask
