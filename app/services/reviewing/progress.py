"""How far preparing and reviewing are."""

from collections import Counter
from dataclasses import dataclass, field

from ...core.blinding import Public, RevealsVerdicts, redact
from ...store import due, files, job_cases, jobs, marks, people, reviews, selections, values
from ...store.database import Database
from ...store.selections import Criteria
from ..access.user import User
from ..access.visibility import Visibility
from ..preparation.jobs import RECOMPUTE
from ..preparation.queue import PAUSED
from ..setup import DAMAGE, FOLDER_ERROR, PROBLEMS, QUESTIONS


@dataclass(frozen=True, kw_only=True)
class Progress:
    cases: Public[int]
    preparing: Public[int]
    analysing: Public[int]  # cases that wait for a slow stage
    paused: Public[bool]
    to_review: Public[int]  # for a blinded reviewer, by them
    excluded: Public[int]
    states: RevealsVerdicts[dict[str, int]] = field(default_factory=dict)  # excluded cases apart
    without_final: RevealsVerdicts[int | None] = None
    to_mend: RevealsVerdicts[int] = 0  # flagged cases that have no final mask
    making: RevealsVerdicts[int] = 0  # cases in which a job has yet to make a mask
    checking: RevealsVerdicts[int] = 0  # jobs that have not ended; an approval queues one
    measured_at: RevealsVerdicts[str | None] = None  # a correction is measured too
    revision: Public[str | None]  # random, and new whenever the results may have changed
    shared: Public[bool]  # among several reviewers
    questions: int = 0  # that a lead has to answer, on the Study page
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Workload:
    name: str
    assigned: int
    reviewed: dict[str, int]  # by method


def progress(db: Database, user: User) -> Progress:
    with db.read() as session:
        hidden, tally = Visibility.of(session, user).hidden, selections.tally(session)
        included = [row for row in tally if not row.excluded]
        states: Counter[str] = Counter()
        for row in included:
            states[row.state] += row.cases
        to_review = sum(row.cases for row in included if row.open)
        if hidden:
            own = Criteria(user.id, own_verdicts_only=True, show="todo")
            to_review = selections.count_cases(session, own)
        in_browsers = (c for c in people.valid_credentials(session) if c.kind != "token")
        folder_error = filter(None, [FOLDER_ERROR.get(session)])
        found = Progress(
            cases=sum(row.cases for row in tally),
            preparing=sum(row.cases for row in tally if row.due),
            analysing=due.count(session, slow=True),
            paused=PAUSED.get(session),
            to_review=to_review,
            excluded=sum(row.cases for row in tally if row.excluded),
            states=dict(states),
            without_final=sum(row.cases for row in included if not row.has_final),
            to_mend=sum(r.cases for r in included if r.state == "flagged" and not r.has_final),
            making=job_cases.count_due(session),
            checking=sum(job.kind == RECOMPUTE for job in jobs.unfinished(session)),
            measured_at=values.MEASURED_AT.get(session),
            revision=values.GENERATION.get(session),
            shared=len({c.user_id for c in in_browsers if c.author.role != "viewer"}) > 1,
            questions=QUESTIONS.get(session) + len(files.waiting_for_a_lead(session)),
            problems=[*DAMAGE.get(session), *folder_error, *PROBLEMS.get(session)],
        )
    return redact(found, hidden)


def workloads(db: Database, user: User) -> list[Workload]:
    with db.read() as session:
        visibility = Visibility.of(session, user)
        visibility.require("verdicts")
        everyone, assigned = people.everyone(session), marks.count_assigned(session)
        given = Counter((one.reviewer, one.method) for one in reviews.given_verdicts(session))
    keys = [method.key for method in visibility.setup.methods]
    return [
        Workload(person.name, assigned.get(person.id, 0), {k: given[person.name, k] for k in keys})
        for person in everyone
        if person.role != "viewer" or any(given[person.name, key] for key in keys)
    ]
