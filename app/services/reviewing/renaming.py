"""Letting a method's reviews, uploads and choices follow it to a new key."""

from sqlalchemy.orm import Session

from ...store import cases, files, reviews, values
from ...store.records import AddedFile
from ..access.user import User
from ..setup import CONFIRMED_SPACES, FORMER_KEYS, IN_STANDARD_SPACE, RULES
from .ledger import append, lineage, repeated


def is_free(session: Session, key: str) -> bool:
    """Whether no other method's records are under this key."""
    return key in FORMER_KEYS.get(session) or not reviews.any_of_method(session, key)


def follow_method(session: Session, user: User, old: str, new: str) -> None:
    """Reviews and uploads are never rewritten, so each is repeated under the new key."""
    origin = f"{old} renamed by {user.name}"
    copies = []
    for review in {lineage(one): one for one in reviews.of_method(session, old)}.values():
        copies.append(repeated(review, origin))
        copies[-1].method, copies[-1].created_at = new, review.created_at
    append(session, user, copies)
    for (case, slot), file in files.current(session).items():
        for key, path in ((old, None), (new, file.path)) if slot == old else ():
            session.add(
                AddedFile(
                    case=case, slot=key, kind=file.kind, path=path, origin=origin, user_id=user.id
                )
            )
    cases.rename_method(session, old, new)
    values.note_change(session)

    FORMER_KEYS.put(session, sorted({*FORMER_KEYS.get(session), old} - {new}))
    for chosen in (CONFIRMED_SPACES, IN_STANDARD_SPACE):
        if old in (keys := chosen.get(session)):
            chosen.put(session, [new if key == old else key for key in keys])
    if old in (rules := RULES.get(session)).order:
        order = tuple(new if key == old else key for key in rules.order)
        RULES.put(session, rules.model_copy(update={"order": order}))
