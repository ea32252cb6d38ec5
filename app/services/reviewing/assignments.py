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
from ..access.people import person_named
from ..access.user import User
from ..access.visibility import Visibility
from ..revisions import ASSIGNMENTS, Revisions, revise
from ..setup import read_setup

_CLAIM_LIFETIME = timedelta(minutes=30)  # docs/teams.md states it


@dataclass(frozen=True)
class Assignments:
    assigned: int  # a case counts once for each person who has it
    revision: int


def get_assignments(db: Database, user: User) -> Assignments:
    """Return how many cases are assigned, with the revision of the assignments."""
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
        team = list(dict.fromkeys(person_named(session, name) for name in names))
        for person in team:
            if person.role == "viewer" or not person.active:
                raise InputError(f"{person.name} cannot review")
        change = {"people": [person.name for person in team]}
        if not revise(session, user, ASSIGNMENTS, revision, change):
            return
        people_per_case = min(read_setup(session).review.reviews_needed, len(team))
        cases_by_user = defaultdict(list)
        for turn in range(len(ids) * people_per_case):
            cases_by_user[team[turn % len(team)].id].append(ids[turn // people_per_case])
        marks.remove(session, "assigned", None, ids)
        for user_id, user_cases in cases_by_user.items():
            marks.put(session, "assigned", user_id, user_cases)


def claim(db: Database, user: User, count: int, seen_ids: Sequence[str] = ()) -> list[str]:
    """Return a person's next cases, now claimed: assigned ones first, then any that need them.

    `seen_ids` are the cases that they have been shown in this sitting.
    """
    user.require("reviewer")
    with db.write() as session:
        queue = _queue(session, Visibility.of(session, user))
        seen_set = set(seen_ids)
        ids = list(islice((case for case in queue if case not in seen_set), count))
        if not seen_ids:  # a fresh start gives back what an earlier sitting left
            marks.remove(session, "claimed", user.id)
        marks.put(session, "claimed", user.id, ids)
    return ids


def _queue(session: Session, visibility: Visibility) -> Iterator[str]:
    """Yield the IDs of the cases that a person may take next, in order."""
    todo = Criteria(visibility.user.id, own_verdicts_only=bool(visibility.hidden), show="todo")
    for assigned in (True, False):
        last_key = ""
        while sort_keys := selections.queue(session, todo, last_key, assigned=assigned):
            ids = list(sort_keys)
            last_key = sort_keys[ids[-1]]
            yield from ids if assigned else _short_of_reviews(session, visibility, ids)


def _short_of_reviews(session: Session, visibility: Visibility, ids: Sequence[str]) -> list[str]:
    """Return the cases that would lack a review even after all who have taken them gave theirs."""
    takers = defaultdict(set)
    for mark in marks.of_cases(session, ids):
        is_fresh_claim = mark.kind == "claimed" and mark.created_at > now(-_CLAIM_LIFETIME)
        if mark.user_id != visibility.user.id and (is_fresh_claim or mark.kind == "assigned"):
            takers[mark.case].add(mark.user_id)
    opinions = reviews.opinions_of(session, ids)
    masks = cases.masks_of(session, ids)

    def expected_reviews(case: str, method: str) -> int:
        reviewers = {
            opinion.user_id for opinion in opinions[case, method] if opinion.judgement.verdict
        }
        return len(takers[case] | reviewers)

    reviews_needed = visibility.setup.review.reviews_needed
    return [
        case
        for case in ids
        if any(
            mask.stamp
            and mask.assessment.status not in NO_MASK
            and not mask.standing.verdict
            and expected_reviews(case, method) < reviews_needed
            for method, mask in masks[case].items()
        )
    ]
