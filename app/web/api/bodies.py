"""The request bodies and queries that several resources take or extend."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict

from ...services.cases.selection import Selection
from ...services.revisions import RevisionNumber
from ..parameters import DEFAULT_ROWS_PER_REPLY, Limit, Offset

Revision = Annotated[RevisionNumber, Query()]  # for requests that have no JSON body


class Body(BaseModel):
    """A request's body, in which a misspelt key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class Revised(Body):
    """A change, with the revision of the record that its sender saw."""

    revision: RevisionNumber = None


class Exact(Selection, Body):
    """Filters that select masks. A misspelt one is refused, as it would select everything."""


class Paged(Exact):
    """Filters, and which of the selected rows to send."""

    limit: Limit = DEFAULT_ROWS_PER_REPLY
    offset: Offset = 0
