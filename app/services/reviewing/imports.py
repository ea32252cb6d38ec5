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

_MASK_VERSION = re.compile("[0-9a-f]{16}")  # another program's `version` column is not compared


@dataclass(frozen=True)
class Import:
    """The outcome of importing a file of ratings, or of previewing that."""

    id: str  # for undoing it
    added: int
    skipped: int
    disputes: int  # masks that are disputed because of it
    unused_columns: list[str]
    ratings: list[Rating]


@dataclass(frozen=True)
class Imports:
    """Adds the ratings of a file as reviews. It overwrites no verdict."""

    db: Database
    watcher: Watcher

    def add(
        self, user: User, content: bytes, name: str, defaults: Defaults, *, preview: bool = True
    ) -> Import:
        """Return what becomes of each rating in a file. They are saved unless it is a `preview`."""
        user.require("lead")
        with self.db.read() as session:
            methods = read_setup(session).methods
            case_index = CaseIndex(cases.subjects(session))
        method_keys = {
            column_key(heading): method.key
            for method in methods
            for heading in (method.label, method.key)
        }
        originals = [method.key for method in methods if not method.treatment.follows_review]
        if len(originals) == 1 and not defaults.method:
            defaults = replace(defaults, method=originals[0])
        ratings, unused_columns = read_ratings(content, name, method_keys, defaults)
        ratings = [_match_to_study(rating, case_index, method_keys) for rating in ratings]
        ids = list({rating.case for rating in ratings if not rating.skipped})
        self.watcher.bring_up_to_date(ids)

        batch = user.request or new_batch_id()
        with self.db.write(rehearse=preview) as session:
            masks = cases.masks_of(session, ids)
            old_disputes = _count_disputed(masks)
            ratings, new_reviews = _as_reviews(session, ratings, masks)
            for review in new_reviews:
                review.origin, review.batch = f"imported by {user.name}", batch
            append(session, user, new_reviews)
            new_disputes = max(_count_disputed(masks) - old_disputes, 0)
        return Import(
            id=batch,
            added=len(new_reviews),
            skipped=len(ratings) - len(new_reviews),
            disputes=new_disputes,
            unused_columns=unused_columns,
            ratings=ratings,
        )


def _match_to_study(
    rating: Rating, case_index: CaseIndex, method_keys: Mapping[str, str]
) -> Rating:
    """Return a rating with the study's case ID and method key, or with a reason to skip it."""
    ids = case_index.find(rating.case)
    if rating.case in ids:
        ids = [rating.case]
    method = method_keys.get(column_key(rating.method))
    problem = None
    if len(ids) != 1:
        problem = f"this subject has {len(ids)} cases; name one" if ids else "no such case"
    elif method is None:
        problem = "no such method"
    elif rating.verdict and rating.verdict not in VERDICTS:
        verdicts = ", ".join(VERDICTS)
        problem = f"the verdict is not one of {verdicts} or fail; say what this grade means"
    elif len(rating.note) > MAX_NOTE_CHARS:
        problem = f"the note has over {MAX_NOTE_CHARS:,} characters"
    try:
        rating = replace(rating, reviewer=checked_name(rating.reviewer))
    except InputError as error:
        problem = problem or str(error)
    case = ids[0] if len(ids) == 1 else rating.case
    return replace(rating, case=case, method=method or rating.method, skipped=problem)


def _as_reviews(
    session: Session, ratings: Sequence[Rating], masks: dict[str, dict[str, CaseMask]]
) -> tuple[list[Rating], list[Review]]:
    """Return the ratings with the reasons for skipping some, and the reviews of the others.

    A reviewer whom the study does not know is added to it.
    """
    histories = reviews.by_mask(session, list(masks))
    last_ratings = {_author_and_mask(rating): rating for rating in ratings if not rating.skipped}
    author_ids: dict[str, int] = {}
    checked_ratings, new_reviews = [], []
    for rating in ratings:
        mask = masks[rating.case].get(rating.method)
        version = mask.assessment.version if mask else None
        current_reviews = latest_reviews(histories[rating.case, rating.method], version)
        problem = rating.skipped or _why_skipped(rating, last_ratings, version, current_reviews)
        checked_ratings.append(replace(rating, skipped=problem))
        if mask and version and not problem:
            if rating.reviewer not in author_ids:
                author_ids[rating.reviewer] = find_or_add(session, rating.reviewer, "reviewer").id
            author_id = author_ids[rating.reviewer]
            author_judgements = (
                review.judgement
                for review in current_reviews
                if (review.user_id, review.decision) == (author_id, rating.decision)
            )
            new_reviews.append(
                Review(
                    case=mask.case,
                    method=mask.method,
                    version=version,
                    mask_digest=mask.digest,
                    user_id=author_id,
                    judgement=_merged_judgement(next(author_judgements, Judgement()), rating),
                    decision=rating.decision,
                )
            )
    return checked_ratings, new_reviews


def _why_skipped(
    rating: Rating,
    last_ratings: Mapping[object, Rating],
    version: str | None,
    current_reviews: Sequence[Review],
) -> str | None:
    """Return why a rating cannot be added to the mask's present `version`, or None if it can."""
    votes = [review for review in current_reviews if review.judgement.verdict]
    if version is None:
        return "the mask is missing or unreadable"
    if last_ratings[_author_and_mask(rating)] is not rating:
        return "a later line replaces it"
    if not rating.verdict:
        return "it withdraws a verdict"
    if _MASK_VERSION.fullmatch(rating.version) and rating.version != version:
        return "the mask has changed since"
    if rating.decision:
        return "a lead has decided already" if any(vote.decision for vote in votes) else None
    if people.name_key(rating.reviewer) in (people.name_key(vote.author.name) for vote in votes):
        return f"{rating.reviewer} has reviewed this mask already"
    return None


def _merged_judgement(judgement: Judgement, rating: Rating) -> Judgement:
    """Return a rating's judgement, with the note and reasons that its author gave before."""
    verdict = next(verdict for verdict in VERDICTS if verdict == rating.verdict)
    reasons = [*judgement.reasons, *filter(None, map(str.strip, rating.reasons.split(";")))]
    note = " | ".join(dict.fromkeys(filter(None, (judgement.note, rating.note))))
    return Judgement(verdict, list(dict.fromkeys(reasons)), note)


def _author_and_mask(rating: Rating) -> object:
    """Return the key that a rating shares with those that it replaces."""
    return people.name_key(rating.reviewer), rating.decision, rating.case, rating.method


def _count_disputed(masks: Mapping[str, Mapping[str, CaseMask]]) -> int:
    return sum(
        mask.standing.verdict == DISPUTED
        for case_masks in masks.values()
        for mask in case_masks.values()
    )
