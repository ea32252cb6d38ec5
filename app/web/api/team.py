"""Sharing the work."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from ...discovery.settings import ReviewSettings
from ...services.cases.selection import Text
from ...services.reviewing import assignments as team
from ...services.reviewing.assignments import Workload
from ..dependencies import CurrentStudy, CurrentUser
from .schemas import Body, Exact

router = APIRouter(tags=["Team"])


class Assignment(Body):
    people: list[Text]
    selection: Exact = Exact()


class Claim(Body):
    count: Annotated[int, Field(ge=1, le=50)] = 5
    seen: list[Text] = Field(default=[], description="Cases that you were handed before")


@router.patch("/rules")
def set_rules(study: CurrentStudy, user: CurrentUser, rules: ReviewSettings) -> ReviewSettings:
    """Set the reviews that a mask needs, the reason tags, blinding, or the order of methods."""
    return team.set_rules(study, user, rules)


@router.post("/assignments")
def assign(study: CurrentStudy, user: CurrentUser, body: Assignment) -> int:
    """Deal the selected cases out among people, or take them back. Returns how many."""
    return team.assign(study, user, body.selection, body.people)


@router.post("/claims")
def claim(study: CurrentStudy, user: CurrentUser, body: Claim) -> list[str]:
    """Take the next cases from the queue. They are yours for 30 minutes."""
    return team.claim(study, user, body.count, body.seen)


@router.get("/workloads")
def list_workloads(study: CurrentStudy, user: CurrentUser) -> list[Workload]:
    """Progress by person and method."""
    return team.workloads(study, user)
