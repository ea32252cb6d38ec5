"""Returning a study to a backup. The study may be in use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from ...core.errors import InputError
from ...discovery.listing import DATABASE_FILE
from ...discovery.settings import SETTINGS_FILE
from ...store import people, values
from ...store.copy import copy_tables, copy_to_file, is_damaged
from ...store.database import now
from ...store.records import Credential, Person
from ..setup import DAMAGE
from .archive import pack, unpack
from .folder import (
    FILES_FOLDER,
    PRIVATE_FILE_MODE,
    find_settings,
    locate,
    new_backup_path,
    private_folder,
    scratch_folder,
)
from .identity import holds_the_same_masks
from .opening import Workspace, is_lost, open_without_backup
from .places import PLACES_FILE, find_places
from .stored_files import is_whole


def restore_folder(folder: Path, state: Path | None, url: str | None, backup: Path) -> Path:
    """Return where the replaced state was saved, after restoring a study that is not open.

    A database that is too damaged to open is moved aside first, and then that is what is returned.
    """
    file = locate(folder, state).state / DATABASE_FILE
    damaged_database = None
    if url is None and (is_lost(file.parent) or (file.exists() and is_damaged(file))):
        # Unpack first, so that nothing is moved for a backup that is not whole.
        with scratch_folder(file.parent) as scratch, unpack(backup, scratch, file.parent):
            file.touch()
            damaged_database = file.rename(new_backup_path(file.parent, now(), "damaged.sqlite"))
        file.touch(PRIVATE_FILE_MODE)
        open_without_backup(file).close()
    with Workspace.open(folder, state, database=url) as workspace:
        safety_backup = restore(workspace, backup)
    return damaged_database or safety_backup


def restore(workspace: Workspace, backup: Path) -> Path:
    """Return a backup of the present state, after replacing that state with `backup`.

    Settings and places are restored only if the study has none.
    """
    state, db = workspace.roots.state, workspace.db
    safety_backup = new_backup_path(state, now(), "before-restore.zip")
    with scratch_folder(state) as scratch, unpack(backup, scratch, state) as backup_db:
        roots = replace(workspace.roots, places=workspace.roots.places or find_places(scratch))
        with backup_db.read() as backup_session, db.read() as session:
            has_same_secret = values.SECRET.get(backup_session) == values.SECRET.get(session)
        if not (has_same_secret or holds_the_same_masks(backup_db, roots)):
            raise InputError(f"{backup} is the backup of another study than {roots.study}")
        if (scratch / PLACES_FILE).exists() and not (state / PLACES_FILE).exists():
            (scratch / PLACES_FILE).rename(state / PLACES_FILE)
        for file in (scratch / FILES_FOLDER).glob("*"):
            if is_whole(file):
                file.replace(private_folder(state / FILES_FOLDER) / file.name)
        if (scratch / SETTINGS_FILE).exists() and not find_settings(workspace.roots):
            (scratch / SETTINGS_FILE).rename(state / SETTINGS_FILE)
        # In one transaction, so that no verdict falls between the copy and the replacing.
        with backup_db.read() as backup_session, db.write() as session:
            copy_to_file(db, session, scratch / "replaced.sqlite")
            pack(workspace.roots, scratch / "replaced.sqlite", safety_backup)
            _replace_rows(backup_session, session)
    return safety_backup


def _replace_rows(backup_session: Session, session: Session) -> None:
    """Replace all rows with the backup's, but keep who may sign in.

    A restore must not revive a revoked token.
    """
    secret = values.SECRET.get(session)
    members = people.everyone(session)
    credentials = people.valid_credentials(session)
    copy_tables(backup_session, session)
    values.SECRET.put(session, secret)
    DAMAGE.put(session, [])
    values.note_change(session)
    people.revoke_all(session)
    new_ids = _carry_members_over(session, members)
    session.add_all(
        Credential(
            user_id=new_ids[credential.user_id],
            kind=credential.kind,
            digest=credential.digest,
            label=credential.label,
            created_at=credential.created_at,
            expires_at=credential.expires_at,
        )
        for credential in credentials
    )


def _carry_members_over(session: Session, members: Sequence[Person]) -> dict[int, int]:
    """Return each member's ID among the restored people, by their ID before the restore.

    A member is matched by key, or else by name, or else is added. Each keeps their present access.
    """
    new_ids: dict[int, int] = {}
    by_key = {person.key: person for person in people.everyone(session)}
    for member in sorted(members, key=lambda member: member.key not in by_key):
        namesake = people.named(session, member.name)
        if namesake and namesake.id in new_ids.values() and member.key not in by_key:
            namesake.name = f"{namesake.name} ({namesake.id})"  # another person had the name then
            namesake = None
        person = by_key.get(member.key) or namesake or people.add(session, member.name, member.role)
        if not namesake:
            person.name = member.name
        person.role, person.active = member.role, member.active
        new_ids[member.id] = person.id
        session.flush()
    return new_ids
