"""A review as a page or a script sends it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ...core.limits import MAX_NOTE_CHARS
from ...core.review import Judgement
from ...core.words import Verdict
from ...discovery.settings import Name
from ..cases.selection import Text
from ..revisions import RevisionNumber

_MAX_REASONS = 50

Note = Annotated[str, Field(max_length=MAX_NOTE_CHARS, pattern=r"^[^\x00]*$")]


class ReviewFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict | None = Field(default=None, description="null withdraws your verdict")
    reasons: list[Name] | None = Field(default=None, max_length=_MAX_REASONS)
    note: Note | None = None
    version: Text | None = Field(default=None, description="Refuse if the mask is no longer this")
    revision: RevisionNumber = None
    decision: bool = Field(default=False, description="As a lead, settle a dispute")

    def judgement(self) -> Judgement:
        """Return the verdict, the reasons without repeats, and the trimmed note."""
        reasons = list(dict.fromkeys(self.reasons or ()))
        return Judgement(self.verdict, reasons, (self.note or "").strip())


class WholeReview(ReviewFields):
    """It replaces all of your last review."""

    verdict: Verdict | None = Field(description="null withdraws your verdict")


class ReviewChange(ReviewFields):
    """It changes only the fields that it names."""

    case: Text
    method: Text


# A whole review that names its mask.
class MaskReview(WholeReview, ReviewChange):
    pass
