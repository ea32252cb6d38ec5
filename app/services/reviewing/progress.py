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
    """The counts of a study's cases and jobs that the pages show."""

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
    """How many cases a person is assigned, and how many masks they have given a verdict."""

    name: str
    assigned: int
    reviewed: dict[str, int]  # by method


def progress(db: Database, user: User) -> Progress:
    """Return the study's progress, without what is hidden from this person."""
    with db.read() as session:
        hidden = Visibility.of(session, user).hidden
        tally = selections.tally(session)
        included_rows = [row for row in tally if not row.excluded]
        states: Counter[str] = Counter()
        for row in included_rows:
            states[row.state] += row.cases
        to_review = sum(row.cases for row in included_rows if row.open)
        if hidden:
            todo = Criteria(user.id, own_verdicts_only=True, show="todo")
            to_review = selections.count_cases(session, todo)
        reviewer_ids = {
            credential.user_id
            for credential in people.valid_credentials(session)
            if credential.kind != "token" and credential.author.role != "viewer"
        }
        folder_error = filter(None, [FOLDER_ERROR.get(session)])
        study_progress = Progress(
            cases=sum(row.cases for row in tally),
            preparing=sum(row.cases for row in tally if row.due),
            analysing=due.count(session, slow=True),
            paused=PAUSED.get(session),
            to_review=to_review,
            excluded=sum(row.cases for row in tally if row.excluded),
            states=dict(states),
            without_final=sum(row.cases for row in included_rows if not row.has_final),
            to_mend=sum(
                row.cases for row in included_rows if row.state == "flagged" and not row.has_final
            ),
            making=job_cases.count_due(session),
            checking=sum(job.kind == RECOMPUTE for job in jobs.unfinished(session)),
            measured_at=values.MEASURED_AT.get(session),
            revision=values.ROWS_VERSION.get(session),
            shared=len(reviewer_ids) > 1,
            questions=QUESTIONS.get(session) + len(files.waiting_for_a_lead(session)),
            problems=[*DAMAGE.get(session), *folder_error, *PROBLEMS.get(session)],
        )
    return redact(study_progress, hidden)


def workloads(db: Database, user: User) -> list[Workload]:
    """Return the workload of everyone whose role lets them review, or who has reviewed."""
    with db.read() as session:
        visibility = Visibility.of(session, user)
        visibility.require("verdicts")
        members = people.everyone(session)
        case_counts = marks.count_assigned(session)
        verdict_counts = Counter(
            (verdict.reviewer, verdict.method) for verdict in reviews.given_verdicts(session)
        )
    keys = [method.key for method in visibility.setup.methods]
    return [
        Workload(
            person.name,
            case_counts.get(person.id, 0),
            {key: verdict_counts[person.name, key] for key in keys},
        )
        for person in members
        if person.role != "viewer" or any(verdict_counts[person.name, key] for key in keys)
    ]
