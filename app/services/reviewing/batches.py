"""Many reviews made as one: listing them, undoing them, and carrying verdicts forward."""

from collections import defaultdict
from dataclasses import dataclass

from ...core.blinding import Public
from ...core.errors import NotFoundError
from ...core.review import Judgement
from ...store import cases, reviews
from ...store.database import Database
from ..access.user import User
from ..standing import latest_reviews
from .ledger import Batch, append, lineage, new_batch_id, repeated

_MOST_LISTED = 20


@dataclass(frozen=True)
class PastBatch:
    id: Public[str]
    origin: Public[str]
    created_at: Public[str]
    reviews: Public[int]


def list_batches(db: Database, user: User) -> list[PastBatch]:
    """Return the latest batches that this person may undo."""
    user.require("reviewer")
    with db.read() as session:
        found = reviews.last_batches(session, None if user.may("lead") else user.id, _MOST_LISTED)
    return [PastBatch(*batch) for batch in found]


def undo_batch(db: Database, user: User, batch: str) -> Batch:
    """Add, for each review in it that still stands, the one that stood before."""
    user.require("reviewer")
    with db.write() as session:
        named = reviews.of_batch(session, batch)
        # People name their own requests, so two may have chosen one name.
        own = [r for r in named if r.user_id == user.id or (r.origin and user.may("lead"))]
        own = own or list(named if user.may("lead") else ())
        if not own:
            raise NotFoundError("you have no such batch of reviews")
        history = defaultdict(list)
        for past in reviews.of_cases(session, list({review.case for review in own})):
            history[lineage(past)].append(past)
        undone = []
        for review in own:
            *earlier, last = history[lineage(review)]
            if last is review:
                before = earlier[-1].judgement if earlier else Judgement()
                undone.append(repeated(review, f"undone by {user.name}", judgement=before))
        append(session, user, undone)
    return Batch(batch, len(undone), len(own) - len(undone))


def carry_forward(db: Database, user: User, *, preview: bool = False) -> Batch:
    """Repeat, on the record, the stale verdicts of masks whose own voxels have not changed."""
    user.require("lead")
    batch, origin = new_batch_id(), f"carried forward by {user.name}"
    with db.write(rehearse=preview) as session:
        ids = reviews.cases_with_old_reviews(session)
        history, carried = reviews.by_mask(session, ids), []
        as_first_seen = cases.first_geometries(session, ids)
        for mask in (m for masks in cases.masks_of(session, ids).values() for m in masks.values()):
            version = mask.assessment.version
            if mask.digest != "empty" and (mask.case, mask.method, version) not in as_first_seen:
                continue  # its voxels have another size than when it was reviewed
            same = [r for r in history[mask.case, mask.method] if r.mask_digest == mask.digest]
            judged = [r for r in latest_reviews(same, version) if r.judgement.verdict]
            earlier = {(r.user_id, r.decision): r for r in same if r.version != version}
            for author in {(review.user_id, review.decision) for review in judged}:
                earlier.pop(author, None)
            carried += [
                repeated(review, origin, version=version, batch=batch)
                for review in earlier.values()
                if version and review.judgement.verdict
            ]
        if carried:
            append(session, user, carried)
    return Batch(batch, len(carried), 0)
