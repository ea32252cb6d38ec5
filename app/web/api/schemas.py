"""What several resources take."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ...services.cases.selection import Selection


class Body(BaseModel):
    """A misspelt key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Exact(Selection, Body):
    """A misspelt filter would select everything."""


class Paged(Exact):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1000
    offset: Annotated[int, Field(ge=0, lt=2**31)] = 0
