"""Sharing the work."""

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


class Assignment(Revised):
    people: list[Text]
    selection: Exact = Exact()


class Claim(Body):
    count: Annotated[int, Field(ge=1, le=50)] = 5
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
    ids = study.cases.ids(user, body.selection)
    assignments.assign(study.db, user, ids, body.people, body.revision)
    return len(ids)


@router.post("/claims")
def claim(study: CurrentStudy, user: CurrentUser, body: Claim) -> Public[list[str]]:
    """Take the next cases from the queue. They are yours for 30 minutes."""
    return assignments.claim(study.db, user, body.count, body.seen)


@router.get("/workloads")
def list_workloads(study: CurrentStudy, user: CurrentUser) -> list[Workload]:
    """Progress by person and method."""
    return progress.workloads(study.db, user)
