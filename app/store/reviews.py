"""Reviews and exclusions, which only ever grow, and the opinions that follow from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import and_, delete, exists, func, select, true
from sqlalchemy.orm import Session

from ..core.review import GivenVerdict
from .cases import PRESENT
from .database import ForCases
from .derived import MASK_COLUMNS, OPINION_COLUMNS, Case, CaseMask, Opinion
from .records import DraftStep, Exclusion, FinalChoice, Mark, Person, RejectedRegistration, Review

_IN_ORDER = select(Review).order_by(Review.id)
_REVIEWS = ForCases(_IN_ORDER, Review.case)
_OPINIONS = ForCases(select(Opinion).order_by(Opinion.user_id), Opinion.case)
_CHOICES = ForCases(select(FinalChoice), FinalChoice.case)
_SAME_MASK = and_(CaseMask.case == Review.case, CaseMask.method == Review.method)

ByMask = dict[tuple[str, str], list[Review]]


class Orphan(NamedTuple):
    case: str
    method: str
    reviews: int


class BatchSize(NamedTuple):
    id: str
    origin: str
    created_at: str
    reviews: int


def of_cases(session: Session, ids: Sequence[str]) -> Sequence[Review]:
    """Return every review in these cases, oldest first."""
    return [review for (review,) in _REVIEWS.rows(session, ids)]


def by_mask(session: Session, ids: Sequence[str]) -> ByMask:
    """Return the reviews by case and method, oldest first."""
    history: ByMask = defaultdict(list)
    for review in of_cases(session, ids):
        history[review.case, review.method].append(review)
    return history


def of_method(session: Session, method: str) -> Sequence[Review]:
    return session.scalars(_IN_ORDER.where(Review.method == method)).all()


def of_batch(session: Session, batch: str) -> Sequence[Review]:
    return session.scalars(_IN_ORDER.where(Review.batch == batch)).all()


def last_batches(session: Session, user_id: int | None, limit: int) -> list[BatchSize]:
    """Return the latest selections, imports and carryings forward: one person's, or anyone's."""
    query = select(Review.batch, Review.origin, func.min(Review.created_at), func.count())
    query = query.where(Review.batch.is_not(None), Review.origin != "")
    query = query if user_id is None else query.where(Review.user_id == user_id)
    query = query.group_by(Review.batch, Review.origin).order_by(func.max(Review.id).desc())
    return [BatchSize._make(row) for row in session.execute(query.limit(limit))]


def after(session: Session, last_id: int, limit: int) -> list[tuple[Review, str | None]]:
    """Return the history in order, each review with its mask's version as it is now."""
    query = select(Review, MASK_COLUMNS.version).outerjoin(CaseMask, _SAME_MASK)
    rows = session.execute(query.where(Review.id > last_id).order_by(Review.id).limit(limit))
    return [(review, version) for review, version in rows]


def reviewed_cases(session: Session, *, due_only: bool = False) -> list[str]:
    """Return the cases that have any review or, with `due_only`, those that are due too."""
    if due_only:
        is_reviewed = exists().where(Review.case == Case.id)
        return list(
            session.scalars(select(Case.id).where(Case.due == true(), PRESENT, is_reviewed))
        )
    return list(session.scalars(select(Review.case).distinct()))


def count_by_mask(session: Session) -> dict[tuple[str, str], int]:
    """Return the number of reviews, by case and method."""
    query = select(Review.case, Review.method, func.count()).group_by(Review.case, Review.method)
    return {(case, method): count for case, method, count in session.execute(query)}


def any_record(session: Session) -> bool:
    """Whether anyone has recorded anything about a case."""
    tables = (Review, Exclusion, FinalChoice, DraftStep, Mark, RejectedRegistration)
    return any(session.scalar(select(exists().select_from(table))) for table in tables)


def any_of_method(session: Session, method: str) -> bool:
    return bool(session.scalar(select(exists().where(Review.method == method))))


def without_a_mask(session: Session) -> list[Orphan]:
    """Return each mask that has vanished, with the number of its verdicts."""
    has_mask = exists().where(
        _SAME_MASK, MASK_COLUMNS.status != "missing", Case.id == CaseMask.case, PRESENT
    )
    query = select(Review.case, Review.method, func.count(Review.__table__.c.verdict))
    query = query.where(~has_mask).group_by(Review.case, Review.method)
    rows = session.execute(query.order_by(Review.case, Review.method))
    return [Orphan(case, method, count) for case, method, count in rows if count]


def cases_with_old_reviews(session: Session) -> list[str]:
    """Return the cases in which only the expert's mask has changed since some review."""
    query = select(Review.case).distinct().join(CaseMask, _SAME_MASK)
    only_expert = Review.version != MASK_COLUMNS.version, Review.mask_digest == CaseMask.digest
    return list(session.scalars(query.where(*only_expert)))


def opinions_of(session: Session, ids: Sequence[str]) -> dict[tuple[str, str], list[Opinion]]:
    """Return the opinions by case and method."""
    opinions = defaultdict(list)
    for (opinion,) in _OPINIONS.rows(session, ids):
        opinions[opinion.case, opinion.method].append(opinion)
    return opinions


def given_verdicts(session: Session) -> list[GivenVerdict]:
    """Return everyone's verdicts in the cases that count, each beside the standing one."""
    opinion_columns = Opinion.case, Opinion.method, Person.name, OPINION_COLUMNS.verdict
    query = (
        select(*opinion_columns, MASK_COLUMNS.verdict)
        .select_from(Opinion)
        .join(Person)
        .join(CaseMask, and_(CaseMask.case == Opinion.case, CaseMask.method == Opinion.method))
        .join(Case, Case.id == Opinion.case)
        .where(PRESENT, Case.excluded.is_(None), OPINION_COLUMNS.verdict.is_not(None))
    )
    rows = session.execute(query.order_by(Case.sort_key, Opinion.method, Opinion.user_id))
    return [GivenVerdict(*row) for row in rows]


def exclusions_of(session: Session, case: str) -> Sequence[Exclusion]:
    """Return each time that a case was excluded or taken back in, oldest first."""
    query = select(Exclusion).where(Exclusion.case == case)
    return session.scalars(query.order_by(Exclusion.id)).all()


def final_choices_of(session: Session, ids: Sequence[str]) -> dict[str, FinalChoice]:
    return {choice.case: choice for (choice,) in _CHOICES.rows(session, ids)}


def drop_final_choice(session: Session, case: str) -> None:
    session.execute(delete(FinalChoice).where(FinalChoice.case == case))
