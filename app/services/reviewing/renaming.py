"""Letting a method's reviews, uploads, choices and jobs follow it to a new key."""

from dataclasses import replace

from sqlalchemy.orm import Session

from ...store import cases, files, jobs, reviews, values
from ...store.records import AddedFile
from ..access.user import User
from ..setup import CHOSEN_RULES, CONFIRMED_SPACES, FORMER_KEYS, IN_STANDARD_SPACE
from .ledger import append, copy_review, lineage


def is_free(session: Session, key: str) -> bool:
    """Whether no other method's records are under this key."""
    return key in FORMER_KEYS.get(session) or not reviews.any_of_method(session, key)


def rename_method(session: Session, user: User, old_key: str, new_key: str) -> None:
    """Move a method's records to a new key.

    Reviews and uploads are never rewritten, so each is repeated under the new key.
    """
    origin = f"{old_key} renamed by {user.name}"
    last_reviews = {lineage(review): review for review in reviews.of_method(session, old_key)}
    copies = []
    for review in last_reviews.values():
        copy = copy_review(review, origin)
        copy.method = new_key
        copy.created_at = review.created_at
        copies.append(copy)
    append(session, user, copies)
    for (case, slot), file in files.current(session).items():
        if slot != old_key:
            continue
        for key, path in ((old_key, None), (new_key, file.path)):  # no path withdraws the file
            session.add(
                AddedFile(
                    case=case, slot=key, kind=file.kind, path=path, origin=origin, user_id=user.id
                )
            )
    for job in (*jobs.unfinished(session), *jobs.with_failed_cases(session)):
        if job.recipe and job.recipe.method == old_key:
            job.recipe = replace(job.recipe, method=new_key)
    cases.rename_method(session, old_key, new_key)
    values.note_change(session)

    FORMER_KEYS.put(session, sorted({*FORMER_KEYS.get(session), old_key} - {new_key}))
    for space_choice in (CONFIRMED_SPACES, IN_STANDARD_SPACE):
        if old_key in (keys := space_choice.get(session)):
            space_choice.put(session, [new_key if key == old_key else key for key in keys])
    if old_key in (rules := CHOSEN_RULES.get(session)).order:
        order = tuple(new_key if key == old_key else key for key in rules.order)
        CHOSEN_RULES.put(session, rules.model_copy(update={"order": order}))
