"""Sharing the work: cases that a lead deals out, and cases that people take from the queue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from sqlalchemy.orm import Session

from ...core.errors import InputError
from ...core.words import NO_MASK
from ...store import cases, marks, reviews, selections
from ...store.database import Database, now
from ...store.selections import Criteria
from ..access.people import known
from ..access.user import User
from ..access.visibility import Visibility
from ..revisions import ASSIGNMENTS, Revisions, revise
from ..setup import read_setup

_CLAIM_LIFETIME = timedelta(minutes=30)


@dataclass(frozen=True)
class Assignments:
    assigned: int  # a case counts once for each person who has it
    revision: int


def get_assignments(db: Database, user: User) -> Assignments:
    user.require("lead")
    with db.read() as session:
        assigned = sum(marks.count_assigned(session).values())
        return Assignments(assigned, Revisions(session).of(ASSIGNMENTS))


def assign(
    db: Database, user: User, ids: Sequence[str], names: Sequence[str], revision: int | None = None
) -> None:
    """Deal cases out, each to as many people as it needs reviews. No names takes them back."""
    user.require("lead")
    with db.write() as session:
        team = list(dict.fromkeys(known(session, name) for name in names))
        for person in team:
            if person.role == "viewer" or not person.active:
                raise InputError(f"{person.name} cannot review")
        if not revise(session, user, ASSIGNMENTS, revision, {"people": [p.name for p in team]}):
            return
        each = min(read_setup(session).review.reviews_needed, len(team))
        hands = defaultdict(list)
        for turn in range(len(ids) * each):
            hands[team[turn % len(team)].id].append(ids[turn // each])
        marks.remove(session, "assigned", None, ids)
        for user_id, hand in hands.items():
            marks.put(session, "assigned", user_id, hand)


def claim(db: Database, user: User, count: int, seen: Sequence[str] = ()) -> list[str]:
    """Take one person's next cases: their assigned ones first, then any that nobody has."""
    user.require("reviewer")
    with db.write() as session:
        passed = set(seen)
        on_offer = _on_offer(session, Visibility.of(session, user))
        taken = list(islice((case for case in on_offer if case not in passed), count))
        if not seen:  # a fresh start gives back what an earlier sitting left
            marks.remove(session, "claimed", user.id)
        marks.put(session, "claimed", user.id, taken)
    return taken


def _on_offer(session: Session, visibility: Visibility) -> Iterator[str]:
    todo = Criteria(visibility.user.id, own_verdicts_only=bool(visibility.hidden), show="todo")
    for assigned in (True, False):
        after = ""
        while keys := selections.queue(session, todo, after, assigned=assigned):
            ids = list(keys)
            after = keys[ids[-1]]
            yield from ids if assigned else _short_of_reviews(session, visibility, ids)


def _short_of_reviews(session: Session, visibility: Visibility, ids: Sequence[str]) -> list[str]:
    """Return those where a mask would lack reviews even after everyone who has it gave theirs."""
    holders = defaultdict(set)
    for mark in marks.of_cases(session, ids):
        fresh = mark.kind == "claimed" and mark.created_at > now(-_CLAIM_LIFETIME)
        if mark.user_id != visibility.user.id and (fresh or mark.kind == "assigned"):
            holders[mark.case].add(mark.user_id)
    opinions, masks = reviews.opinions_of(session, ids), cases.masks_of(session, ids)

    def coming(case: str, method: str) -> int:
        givers = {one.user_id for one in opinions[case, method] if one.judgement.verdict}
        return len(holders[case] | givers)

    needed = visibility.setup.review.reviews_needed
    return [
        case
        for case in ids
        if any(
            mask.stamp
            and mask.assessment.status not in NO_MASK
            and not mask.standing.verdict
            and coming(case, method) < needed
            for method, mask in masks[case].items()
        )
    ]
