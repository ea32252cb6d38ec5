"""Many reviews made as one: listing them, undoing them, and carrying verdicts forward."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.blinding import Public
from ...core.errors import NotFoundError
from ...core.review import Judgement
from ...store import cases, reviews
from ...store.database import Database
from ...store.derived import CaseMask
from ...store.records import Review
from ..access.user import User
from ..standing import latest_reviews
from .ledger import Batch, append, copy_review, lineage, new_batch_id

_MAX_BATCHES_LISTED = 20


@dataclass(frozen=True)
class PastBatch:
    """A selection, an import or a carrying forward, with the number of its reviews."""

    id: Public[str]
    origin: Public[str]
    created_at: Public[str]
    reviews: Public[int]


def list_batches(db: Database, user: User) -> list[PastBatch]:
    """Return the latest batches that this person may undo."""
    user.require("reviewer")
    author_id = None if user.may("lead") else user.id
    with db.read() as session:
        batches = reviews.last_batches(session, author_id, _MAX_BATCHES_LISTED)
    return [PastBatch(*batch) for batch in batches]


def undo_batch(db: Database, user: User, batch: str) -> Batch:
    """Return how many reviews of a batch were undone, each by repeating the one before it.

    A review that has been replaced since is skipped.
    """
    user.require("reviewer")
    with db.write() as session:
        batch_reviews = _undoable_by(user, reviews.of_batch(session, batch))
        if not batch_reviews:
            raise NotFoundError("you have no such batch of reviews")
        histories = defaultdict(list)
        for review in reviews.of_cases(session, list({review.case for review in batch_reviews})):
            histories[lineage(review)].append(review)
        reversals = []
        for review in batch_reviews:
            *earlier_reviews, last_review = histories[lineage(review)]
            if last_review is review:
                judgement = earlier_reviews[-1].judgement if earlier_reviews else Judgement()
                reversals.append(copy_review(review, f"undone by {user.name}", judgement=judgement))
        append(session, user, reversals)
    return Batch(batch, len(reversals), len(batch_reviews) - len(reversals))


def carry_forward(db: Database, user: User, *, preview: bool = False) -> Batch:
    """Return the batch that repeats the stale verdicts of masks whose own voxels are unchanged."""
    user.require("lead")
    batch = new_batch_id()
    origin = f"carried forward by {user.name}"
    with db.write(rehearse=preview) as session:
        ids = reviews.cases_with_old_reviews(session)
        histories = reviews.by_mask(session, ids)
        first_geometries = cases.first_geometries(session, ids)
        masks_by_case = cases.masks_of(session, ids)
        copies = []
        for mask in (mask for masks in masks_by_case.values() for mask in masks.values()):
            version = mask.assessment.version
            if mask.digest != "empty" and (mask.case, mask.method, version) not in first_geometries:
                continue  # its voxels have another size than when it was reviewed
            copies += [
                copy_review(review, origin, version=version, batch=batch)
                for review in _stale_reviews(mask, histories[mask.case, mask.method])
                if version and review.judgement.verdict
            ]
        if copies:
            append(session, user, copies)
    return Batch(batch, len(copies), 0)


def _undoable_by(user: User, batch_reviews: Sequence[Review]) -> list[Review]:
    """Return the reviews that a person means by a batch's ID, of all that have that ID.

    People name their own requests, so two may have chosen one name.
    """
    is_lead = user.may("lead")
    matches = [
        review
        for review in batch_reviews
        if review.user_id == user.id or (review.origin and is_lead)
    ]
    return matches or list(batch_reviews if is_lead else ())


def _stale_reviews(mask: CaseMask, history: Sequence[Review]) -> list[Review]:
    """Return each author's last review of these same voxels under another version.

    An author who has given the present version a verdict is left out.
    """
    version = mask.assessment.version
    voxel_history = [review for review in history if review.mask_digest == mask.digest]
    by_author = {
        (review.user_id, review.decision): review
        for review in voxel_history
        if review.version != version
    }
    for review in latest_reviews(voxel_history, version):
        if review.judgement.verdict:
            by_author.pop((review.user_id, review.decision), None)
    return list(by_author.values())
