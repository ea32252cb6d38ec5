"""Sharing the work: how far it is, who does what, and the study's rules for reviewing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from sqlalchemy import Connection

from ...core.errors import ConflictError, InputError
from ...core.words import NO_MASK
from ...discovery.settings import ReviewSettings
from ...store import cases, jobs, marks, people, preferences, reviews
from ...store import selections as selecting
from ...store.database import now
from ...store.selections import Criteria
from ..access.credentials import known
from ..access.user import User
from ..access.visibility import Sight
from ..cases.rows import case_ids
from ..cases.selection import Selection
from ..preparation.watcher import restand_all
from ..study import Study, read_setup

_CLAIM_LIFETIME = timedelta(minutes=30)


@dataclass(frozen=True)
class Progress:
    cases: int
    preparing: int
    to_review: int  # for a blinded reviewer, by them
    excluded: int
    states: dict[str, int]  # of the cases that are not excluded; empty when blinded
    without_final: int | None
    checking: int  # jobs that have not ended
    measured_at: str | None
    revision: str | None  # changes whenever the results may have
    shared: bool  # among several reviewers
    problems: list[str]


@dataclass(frozen=True)
class Workload:
    name: str
    assigned: int
    reviewed: dict[str, int]  # by method


def progress(study: Study, user: User) -> Progress:
    sight = Sight.of(study, user)
    with study.db.read() as connection:
        tally = selecting.tally(connection)
        stored = preferences.get(connection, "measured_at", "revision", "problems")
        checking = len(jobs.unfinished(connection))
        in_browsers = (c for c in people.valid_credentials(connection) if c.kind != "token")
        reviewers = len({c.user_id for c in in_browsers if c.role != "viewer"})
        own = Criteria(user.id, show="todo")
        own_left = selecting.count_cases(connection, own) if sight.hidden else None
    included = [row for row in tally if not row.excluded]
    states: Counter[str] = Counter()
    for row in included:
        states[row.state] += row.cases
    problems = [*filter(None, [sight.setup.error]), *(stored.get("problems") or [])]
    return Progress(
        cases=sum(row.cases for row in tally),
        preparing=sum(row.cases for row in tally if row.due),
        to_review=sum(row.cases for row in included if row.open) if own_left is None else own_left,
        excluded=sum(row.cases for row in tally if row.excluded),
        states={} if sight.hidden else dict(states),
        without_final=None if sight.hidden else sum(r.cases for r in included if not r.has_final),
        checking=0 if sight.hidden else checking,  # a job would tell of someone's approval
        measured_at=stored.get("measured_at"),
        revision=stored.get("revision"),
        shared=reviewers > 1,
        problems=[] if sight.hidden else problems,
    )


def workloads(study: Study, user: User) -> list[Workload]:
    Sight.of(study, user).require_visible("verdicts")
    with study.db.read() as connection:
        everyone, assigned = people.everyone(connection), marks.count_assigned(connection)
        given = Counter((row.name, row.method) for row in reviews.all_opinions(connection))
        keys = [method.key for method in read_setup(connection).methods]
    return [
        Workload(person.name, assigned.get(person.id, 0), {k: given[person.name, k] for k in keys})
        for person in everyone
        if person.role != "viewer"
    ]


def set_rules(study: Study, user: User, rules: ReviewSettings) -> ReviewSettings:
    """Only what `rules` names is changed."""
    user.require("lead")
    with study.db.write() as connection:
        before = read_setup(connection)
        for name in rules.model_fields_set & set(before.fixed):
            if getattr(rules, name) != getattr(before.review, name):
                raise ConflictError(f"lesionqc.toml sets review.{name}; change it there")
        for key in set(rules.order) - {method.key for method in before.methods}:
            raise InputError(f"there is no method {key} to put in the order")
        chosen = preferences.get(connection, "review").get("review", {})
        preferences.put(
            connection, review=chosen | rules.model_dump(mode="json", exclude_unset=True)
        )
        after = read_setup(connection).review
    if after.reviews_needed != before.review.reviews_needed:
        restand_all(study)
    return after


def assign(study: Study, user: User, selection: Selection, names: Sequence[str]) -> int:
    """Deal the cases out, each to as many people as it needs reviews. No names takes them back."""
    user.require("lead")
    ids = case_ids(study, user, selection)
    with study.db.write() as connection:
        team = list(
            {person.id: person for person in (known(connection, n) for n in names)}.values()
        )
        for person in team:
            if person.role == "viewer" or not person.active:
                raise InputError(f"{person.name} cannot review")
        each = min(read_setup(connection).review.reviews_needed, len(team))
        hands = defaultdict(list)
        for turn in range(len(ids) * each):
            hands[team[turn % len(team)].id].append(ids[turn // each])
        marks.remove(connection, "assigned", None, ids)
        for user_id, hand in hands.items():
            marks.put(connection, "assigned", user_id, hand)
    return len(ids)


def claim(study: Study, user: User, count: int, seen: Sequence[str] = ()) -> list[str]:
    """The next cases for one person: their assigned ones first, then any that nobody has."""
    user.require("reviewer")
    with study.db.write() as connection:
        passed = set(seen)
        taken = list(islice((c for c in _on_offer(connection, user) if c not in passed), count))
        if not seen:  # a fresh start gives back what an earlier sitting left
            marks.remove(connection, "claimed", user.id)
        marks.put(connection, "claimed", user.id, taken)
    return taken


def _on_offer(connection: Connection, user: User) -> Iterator[str]:
    needed = read_setup(connection).review.reviews_needed
    for assigned in (True, False):
        after = ""
        while rows := selecting.queue(connection, user.id, after, 50, assigned=assigned):
            ids, after = [row.id for row in rows], rows[-1].sort_key
            yield from ids if assigned else _free(connection, user, ids, needed)


def _free(connection: Connection, user: User, ids: Sequence[str], needed: int) -> list[str]:
    """Those where some mask would still lack reviews after everyone who has it has given theirs."""
    holders, givers = defaultdict(set), defaultdict(set)
    for mark in marks.of_cases(connection, ids):
        fresh = mark.kind == "claimed" and mark.created_at > now(-_CLAIM_LIFETIME)
        if mark.user_id != user.id and (fresh or mark.kind == "assigned"):
            holders[mark.case].add(mark.user_id)
    for opinion in marks.verdicts_given(connection, ids):
        givers[opinion.case, opinion.method].add(opinion.user_id)
    short = {
        mask.case
        for mask in cases.masks_of(connection, ids, "status", "verdict")
        if mask.status not in NO_MASK
        and not mask.verdict
        and len(holders[mask.case] | givers[mask.case, mask.method]) < needed
    }
    return [case for case in ids if case in short]
