"""What follows from the study's files and from the records of what people did."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from ..core.anatomy import Fit, Location, Placement
from ..core.case import CaseFiles
from ..core.hints import Hint
from ..core.kinds import MaskKind
from ..core.measurement import Addition, Agreement, Assessment, Metrics
from ..core.repairs import Recipe
from ..core.review import Judgement, Standing
from ..core.words import CaseState, ExclusionReason
from .columns import ORDERED_TEXT, Json, Key, PersonId, Record, Serial, columns_of
from .database import now
from .records import Person

JobState = Literal["queued", "running", "done", "failed"]
# A case that has failed is tried again. One that is left out is not.
JobCaseState = Literal["due", "made", "left out", "failed"]


@dataclass(frozen=True)
class StageRun:
    """The last run of one stage for one case."""

    key: str
    files: dict[str, str] = field(default_factory=dict)  # their names in the cache
    failure: str | None = None  # a cause that may not last, such as a share that did not answer
    additions: dict[str, Addition] = field(default_factory=dict)  # by method
    fit: Fit | None = None
    seconds: float = 0


class Case(Record, kw_only=True):
    """One case, with its files and how far its stages and reviews are."""

    __tablename__ = "cases"
    __table_args__ = (
        Index("ix_cases_order", "present", "sort_key"),
        Index("ix_cases_due", "due", "present", "priority"),
        Index("ix_cases_slow_due", "slow_due", "present", "priority"),
        Index("ix_cases_progress", "present", "excluded", "state", "open", "due", "has_final"),
    )

    id: Mapped[Key] = mapped_column()
    sort_key: Mapped[str] = mapped_column(ORDERED_TEXT)
    subject: Mapped[str] = mapped_column()
    present: Mapped[bool] = mapped_column(default=True)
    files: Mapped[CaseFiles] = mapped_column(Json(CaseFiles))
    facts: Mapped[dict[str, str]] = mapped_column(Json(Any), default_factory=dict)

    stamp: Mapped[str] = mapped_column(default="")
    keys: Mapped[dict[str, str]] = mapped_column(Json(Any), default_factory=dict)  # by stage
    runs: Mapped[dict[str, StageRun]] = mapped_column(
        Json(dict[str, StageRun]), default_factory=dict
    )
    due: Mapped[bool] = mapped_column(default=True)  # a stage that reviewers wait for has to run
    slow_due: Mapped[bool] = mapped_column(default=False)
    priority: Mapped[float] = mapped_column(default=0)
    failed: Mapped[bool | None] = mapped_column(default=None)

    expert_digest: Mapped[str | None] = mapped_column(default=None)
    expert_side: Mapped[str | None] = mapped_column(default=None)
    in_template: Mapped[bool | None] = mapped_column(default=None)
    notes: Mapped[list[str] | None] = mapped_column(Json(Any), default=None)
    file_problems: Mapped[list[str] | None] = mapped_column(Json(Any), default=None)

    agreements: Mapped[list[Agreement] | None] = mapped_column(Json(list[Agreement]), default=None)

    placement: Mapped[Placement] = mapped_column(Text, default="waiting")
    fit: Mapped[Fit | None] = mapped_column(Json(Fit), default=None)
    warp: Mapped[str | None] = mapped_column(default=None)  # its path, if it may be used
    expert_location: Mapped[Location | None] = mapped_column(Json(Location), default=None)

    state: Mapped[CaseState] = mapped_column(Text, default="unreviewed")
    open: Mapped[bool] = mapped_column(default=True)  # some mask still needs a review
    concern: Mapped[float] = mapped_column(default=0)
    excluded: Mapped[ExclusionReason | None] = mapped_column(Text, default=None)
    # The methods that may be final; the lab's order picks one.
    finals: Mapped[list[str] | None] = mapped_column(Json(Any), default=None)
    has_final: Mapped[bool] = mapped_column(default=False)

    def current_run(self, stage: str) -> StageRun | None:
        """Return a stage's last run, unless its inputs have changed since."""
        run = self.runs.get(stage)
        return run if run and run.key == self.keys.get(stage) else None


class CaseFact(Record, kw_only=True):
    """One of a case's facts, for filtering."""

    __tablename__ = "case_facts"

    name: Mapped[Key] = mapped_column()
    value: Mapped[Key] = mapped_column()
    case: Mapped[Key] = mapped_column()


class CaseMask(Record, kw_only=True):
    """One method's mask in one case, with what was measured and what its reviews come to."""

    __tablename__ = "masks"
    __table_args__ = (Index("ix_masks_verdict", "verdict"),)

    case: Mapped[Key] = mapped_column()
    method: Mapped[Key] = mapped_column()
    kind: Mapped[MaskKind] = mapped_column(Text)
    stamp: Mapped[str | None] = mapped_column(default=None)  # none if it has no file

    assessment: Mapped[Assessment] = columns_of(Assessment)
    metrics: Mapped[Metrics] = columns_of(Metrics)
    digest: Mapped[str | None] = mapped_column(default=None)
    detection: Mapped[list[list[int]] | None] = mapped_column(Json(Any), default=None)
    agreement: Mapped[dict[str, float] | None] = mapped_column(Json(Any), default=None)
    hints: Mapped[list[Hint] | None] = mapped_column(Json(list[Hint]), default=None)
    study_hints: Mapped[list[Hint] | None] = mapped_column(Json(list[Hint]), default=None)
    hint_codes: Mapped[str | None] = mapped_column(default=None)  # of both, for the filter

    location: Mapped[Location | None] = mapped_column(Json(Location), default=None)

    standing: Mapped[Standing] = columns_of(Standing)

    @property
    def all_hints(self) -> list[Hint]:
        return [*(self.hints or ()), *(self.study_hints or ())]


class Opinion(Record, kw_only=True):
    """One person's latest review of a mask as it is now."""

    __tablename__ = "opinions"

    case: Mapped[Key] = mapped_column()
    method: Mapped[Key] = mapped_column()
    user_id: Mapped[PersonId] = mapped_column(primary_key=True)
    judgement: Mapped[Judgement] = columns_of(Judgement)
    reviewed_at: Mapped[str] = mapped_column()
    author: Mapped[Person] = relationship(lazy="joined", innerjoin=True, viewonly=True, init=False)


class Job(Record, kw_only=True):
    """Work that goes on after its request was answered."""

    __tablename__ = "jobs"

    id: Mapped[Serial] = mapped_column(init=False)
    kind: Mapped[str] = mapped_column()
    case: Mapped[str | None] = mapped_column(default=None)  # none for the whole study
    user_id: Mapped[int | None] = mapped_column(default=None)  # none if nobody asked for it
    state: Mapped[JobState] = mapped_column(Text, index=True, default="queued")
    total: Mapped[int] = mapped_column(default=0)  # the cases that it had to do when it started
    recipe: Mapped[Recipe | None] = mapped_column(Json(Recipe), default=None)  # if it makes masks
    # Stands for its cases' files when it was asked for, to tell a repeated request from a new one.
    files_key: Mapped[str | None] = mapped_column(default=None)
    cancelled: Mapped[bool] = mapped_column(default=False)
    error: Mapped[str | None] = mapped_column(default=None)
    created_at: Mapped[str] = mapped_column(default_factory=now)
    finished_at: Mapped[str | None] = mapped_column(default=None)


class JobCase(Record, kw_only=True):
    """One case in which a job is to make a mask."""

    __tablename__ = "job_cases"
    __table_args__ = (Index("ix_job_cases_state", "state", "job_id", "position"),)

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    case: Mapped[Key] = mapped_column()
    position: Mapped[int] = mapped_column()  # in the job's order
    state: Mapped[JobCaseState] = mapped_column(Text, default="due")
    why_not: Mapped[str] = mapped_column(default="")


# For queries on single fields of the records that `columns_of` spreads out.
MASK_COLUMNS = CaseMask.__table__.c
OPINION_COLUMNS = Opinion.__table__.c
