"""Adding ratings from elsewhere. A preview is the real import, rolled back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from ...core.errors import InputError
from ...core.limits import MAX_NOTE_CHARS
from ...core.review import Judgement
from ...core.words import DISPUTED, VERDICTS
from ...store import cases, people, reviews
from ...store.database import Database
from ...store.derived import CaseMask
from ...store.records import Review
from ...tables.facts import CaseIndex
from ...tables.read import column_key
from ..access.people import checked_name, find_or_add
from ..access.user import User
from ..preparation.watcher import Watcher
from ..setup import read_setup
from ..standing import latest_reviews
from .ledger import append, new_batch_id
from .rating_files import Defaults, Rating, read_ratings


@dataclass(frozen=True)
class Import:
    id: str  # for undoing it
    added: int
    skipped: int
    disputes: int  # masks that are disputed because of it
    unused_columns: list[str]
    ratings: list[Rating]


@dataclass(frozen=True)
class Imports:
    db: Database
    watcher: Watcher

    def add(
        self, user: User, content: bytes, name: str, defaults: Defaults, *, preview: bool = True
    ) -> Import:
        user.require("lead")
        with self.db.read() as session:
            methods, index = read_setup(session).methods, CaseIndex(cases.subjects(session))
        keys = {column_key(text): m.key for m in methods for text in (m.label, m.key)}
        originals = [method.key for method in methods if not method.treatment.follows_review]
        if len(originals) == 1 and not defaults.method:
            defaults = replace(defaults, method=originals[0])
        written, unused = read_ratings(content, name, keys, defaults)
        ratings = [_resolved(rating, index, keys) for rating in written]
        ids = list({rating.case for rating in ratings if not rating.skipped})
        self.watcher.bring_up_to_date(ids)

        batch = user.request or new_batch_id()
        with self.db.write(rehearse=preview) as session:
            masks = cases.masks_of(session, ids)
            disputed = _count_disputed(masks)
            ratings, added = _as_reviews(session, ratings, masks)
            for review in added:
                review.origin, review.batch = f"imported by {user.name}", batch
            append(session, user, added)
            disputes = max(_count_disputed(masks) - disputed, 0)
        return Import(batch, len(added), len(ratings) - len(added), disputes, unused, ratings)


def _resolved(rating: Rating, index: CaseIndex, keys: Mapping[str, str]) -> Rating:
    found, method = index.find(rating.case), keys.get(column_key(rating.method))
    found = [rating.case] if rating.case in found else found
    why = None
    if len(found) != 1:
        why = f"this subject has {len(found)} cases; name one" if found else "no such case"
    elif method is None:
        why = "no such method"
    elif rating.verdict and rating.verdict not in VERDICTS:
        why = f"the verdict is not one of {', '.join(VERDICTS)} or fail; say what this grade means"
    elif len(rating.note) > MAX_NOTE_CHARS:
        why = f"the note has over {MAX_NOTE_CHARS:,} characters"
    try:
        rating = replace(rating, reviewer=checked_name(rating.reviewer))
    except InputError as error:
        why = why or str(error)
    case = found[0] if len(found) == 1 else rating.case
    return replace(rating, case=case, method=method or rating.method, skipped=why)


def _as_reviews(
    session: Session, ratings: Sequence[Rating], masks: dict[str, dict[str, CaseMask]]
) -> tuple[list[Rating], list[Review]]:
    """Return the ratings with the reasons for skipping some, and the reviews of the others."""
    history = reviews.by_mask(session, list(masks))
    last = {_author_and_mask(rating): rating for rating in ratings if not rating.skipped}
    authors: dict[str, int] = {}
    told, added = [], []
    for rating in ratings:
        mask = masks[rating.case].get(rating.method)
        version = mask.assessment.version if mask else None
        given = latest_reviews(history[rating.case, rating.method], version)
        why = rating.skipped or _why_not(rating, last, version, given)
        told.append(replace(rating, skipped=why))
        if mask and version and not why:
            if rating.reviewer not in authors:
                authors[rating.reviewer] = find_or_add(session, rating.reviewer, "reviewer").id
            author = authors[rating.reviewer]
            own = [
                r.judgement for r in given if (r.user_id, r.decision) == (author, rating.decision)
            ]
            added.append(
                Review(
                    case=mask.case,
                    method=mask.method,
                    version=version,
                    mask_digest=mask.digest,
                    user_id=author,
                    judgement=_joined(own[0] if own else Judgement(), rating),
                    decision=rating.decision,
                )
            )
    return told, added


def _why_not(
    rating: Rating, last: Mapping[object, Rating], version: str | None, given: Sequence[Review]
) -> str | None:
    verdicts = [review for review in given if review.judgement.verdict]
    if version is None:
        return "the mask is missing or unreadable"
    if last[_author_and_mask(rating)] is not rating:
        return "a later line replaces it"
    if not rating.verdict:
        return "it withdraws a verdict"
    if re.fullmatch("[0-9a-f]{16}", rating.version) and rating.version != version:
        return "the mask has changed since"
    if rating.decision:
        return "a lead has decided already" if any(r.decision for r in verdicts) else None
    if people.name_key(rating.reviewer) in (people.name_key(r.author.name) for r in verdicts):
        return f"{rating.reviewer} has reviewed this mask already"
    return None


def _joined(before: Judgement, rating: Rating) -> Judgement:
    """A note or a reason that the same person gave without a verdict is kept."""
    verdict = next(verdict for verdict in VERDICTS if verdict == rating.verdict)
    tags = [*before.reasons, *filter(None, map(str.strip, rating.reasons.split(";")))]
    note = " | ".join(dict.fromkeys(filter(None, (before.note, rating.note))))
    return Judgement(verdict, list(dict.fromkeys(tags)), note)


def _author_and_mask(rating: Rating) -> object:
    return people.name_key(rating.reviewer), rating.decision, rating.case, rating.method


def _count_disputed(masks: Mapping[str, Mapping[str, CaseMask]]) -> int:
    return sum(m.standing.verdict == DISPUTED for own in masks.values() for m in own.values())
