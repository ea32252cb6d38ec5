"""Scans and masks added to the state folder. The study's own files are never touched."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.case import CaseFiles, Source
from ...core.errors import ConflictError, InputError, NotFoundError, TooLargeError
from ...core.limits import MAX_CASES, MAX_METHODS, MAX_NAME_CHARS
from ...core.words import CORRECTED, EXPERT, HAND_DRAWN, SCAN
from ...imaging.read import read_volume
from ...pipeline.task import STATE_PREFIX
from ...store import cases, files
from ..access.user import User
from ..study import Study
from ..workspace.folder import FILES_FOLDER
from .jobs import Job, recompute
from .watcher import change_files, refresh

_NAME = re.compile(rf"[^./\\\s][^/\\]{{0,{MAX_NAME_CHARS - 1}}}(?<!\s)")


@contextmanager
def incoming(study: Study) -> Iterator[Path]:
    """A place for an upload while it arrives, on the same disk as where it is kept."""
    (study.roots.state / "cache").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=study.roots.state / "cache") as folder:
        yield Path(folder) / "upload"


def with_its_suffix(upload: Path) -> Path:
    """An upload has no name to go by, so its first bytes tell its format."""
    with upload.open("rb") as file:
        start = file.read(4)
    suffix = ".nrrd" if start == b"NRRD" else ".nii.gz" if start[:2] == b"\x1f\x8b" else ".nii"
    return upload.rename(upload.with_name(upload.name + suffix))


def add_file(study: Study, user: User, case: str, slot: str, upload: Path) -> Job:
    """Add or replace a case's scan, expert's mask or method's mask."""
    user.require("lead")
    for name in (case, slot):
        if not (_NAME.fullmatch(name) and name.isprintable()):
            raise InputError(
                f"{name!r} cannot be a name: it takes up to {MAX_NAME_CHARS} printable characters, "
                "no slash, and no dot or space at its start"
            )
    upload = with_its_suffix(upload)
    read_volume(upload)
    _check_names(study, case, slot)
    _check_room(study, case, slot)
    keep(study, user, case, slot, upload, "uploaded")
    return recompute(study, user)


def withdraw_file(study: Study, user: User, case: str, slot: str) -> None:
    """The file and its reviews are kept, and count again if it is added again."""
    user.require("reviewer" if slot == CORRECTED else "lead")
    with study.db.write() as connection:
        if (case, slot) not in files.current(connection):
            raise NotFoundError(f"nothing was added as {slot} of case {case}")
        files.add(connection, case=case, slot=slot, path=None, user_id=user.id, origin="withdrawn")
    refresh(study)


def keep(study: Study, user: User, case: str, slot: str, file: Path, origin: str) -> None:
    """The file is on disk before the row that names it."""
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()[:32]
        os.fsync(content.fileno())
    name = f"{FILES_FOLDER}/{digest}{''.join(file.suffixes)}"
    target = study.roots.state / name
    target.parent.mkdir(exist_ok=True)
    if not target.exists():
        file.rename(target)
    with study.looking:
        with study.db.write() as connection:
            path = STATE_PREFIX + name
            files.add(connection, case=case, slot=slot, path=path, user_id=user.id, origin=origin)
        if slot == CORRECTED:
            change_files(study, case, {CORRECTED: Source((path,), compared=False)})


def _check_names(study: Study, case: str, slot: str) -> None:
    """A slip in a script must not add a case or a method to everyone's results."""
    with study.db.read() as connection:
        is_known = cases.get(connection, case) or files.of_case(connection, case)
    if not (is_known or slot in (SCAN, EXPERT) or case in refresh(study).cases):
        raise NotFoundError(f"there is no case {case}; to add it, upload its scan or expert first")
    for key in (SCAN, EXPERT, CORRECTED, *(method.key for method in study.setup().methods)):
        if key != slot and key.casefold() == slot.casefold():
            raise ConflictError(f"{slot} differs from {key} only in letter case; use another name")


def _check_room(study: Study, case: str, slot: str) -> None:
    keys = [method.key for method in study.setup().methods]
    with study.db.read() as connection:
        row = cases.get(connection, case)
        is_full = row is None and cases.count_present(connection) >= MAX_CASES
    if is_full:
        raise TooLargeError(f"the study has reached the limit of {MAX_CASES:,} cases")
    if slot not in (SCAN, EXPERT, *keys) and len(keys) >= MAX_METHODS - 1:
        raise TooLargeError(f"the study has reached the limit of {MAX_METHODS} methods")
    if row:
        own = CaseFiles.from_json(row.files)
        expert = own.expert or own.masks.get(HAND_DRAWN)
        source = {SCAN: own.scan, EXPERT: expert}.get(slot, own.masks.get(slot))
        if source and not source.paths[0].startswith(STATE_PREFIX):
            raise ConflictError(
                f"the study has its own file for this, {source.paths[0]}; "
                "replace that file, or upload under another method's name"
            )
