"""Sharing the reviewing among people: rules, assignments and the queue."""

from typing import Annotated

from pydantic import Field

from ...core.blinding import Public
from ...services.cases.selection import Text
from ...services.reviewing import assignments, progress, rules
from ...services.reviewing.assignments import Assignments
from ...services.reviewing.progress import Workload
from ...services.reviewing.rules import Rules
from ..dependencies import CurrentStudy, CurrentUser
from .bodies import Body, Exact, Revised
from .routing import resource

router = resource("Team")

_DEFAULT_CASES_PER_CLAIM = 5
_MAX_CASES_PER_CLAIM = 50


class Assignment(Revised):
    """The cases to deal out, and the people who get them."""

    people: list[Text]
    selection: Exact = Exact()


class Claim(Body):
    """How many cases to take from the queue."""

    count: Annotated[int, Field(ge=1, le=_MAX_CASES_PER_CLAIM)] = _DEFAULT_CASES_PER_CLAIM
    seen: list[Text] = Field(default=[], description="Cases that you were handed before")


@router.get("/rules")
def get_rules(study: CurrentStudy, user: CurrentUser) -> Rules:
    """The rules for reviewing, and their revision."""
    return rules.get_rules(study.db, user)


@router.patch("/rules")
def set_rules(study: CurrentStudy, user: CurrentUser, body: Rules) -> Rules:
    """Set the reviews that a mask needs, the reason tags, blinding, or the order of methods."""
    return rules.set_rules(study.db, user, body)


@router.get("/assignments")
def get_assignments(study: CurrentStudy, user: CurrentUser) -> Assignments:
    """How many cases are dealt out, and the revision of that."""
    return assignments.get_assignments(study.db, user)


@router.post("/assignments")
def assign(study: CurrentStudy, user: CurrentUser, body: Assignment) -> int:
    """Deal the selected cases out among people, or take them back. Returns how many."""
    case_ids = study.cases.ids(user, body.selection)
    assignments.assign(study.db, user, case_ids, body.people, body.revision)
    return len(case_ids)


@router.post("/claims")
def claim(study: CurrentStudy, user: CurrentUser, body: Claim) -> Public[list[str]]:
    """Take the next cases from the queue. They are yours for 30 minutes."""
    return assignments.claim(study.db, user, body.count, body.seen)


@router.get("/workloads")
def list_workloads(study: CurrentStudy, user: CurrentUser) -> list[Workload]:
    """Progress by person and method."""
    return progress.workloads(study.db, user)
