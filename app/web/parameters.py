"""The types of path and query parameters that several routes take."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import Field

_INTEGER_BOUND = 2**31  # the first number that PostgreSQL's `integer` cannot hold
_MAX_PATH_SEGMENT_CHARS = 2000
_MAX_ROWS_PER_REPLY = 10_000
_MAX_PAGE_NUMBER = 10**6

DEFAULT_ROWS_PER_REPLY = 1000
REQUEST_ID_PATTERN = r"^[A-Za-z0-9_-]{8,64}$"

Name = Annotated[str, Path(pattern=r"^[^\x00]+$", max_length=_MAX_PATH_SEGMENT_CHARS)]
Number = Annotated[int, Path(ge=0, lt=_INTEGER_BOUND)]
AtlasId = Annotated[int | None, Query(ge=0, lt=_INTEGER_BOUND, description="By default the newest")]
Limit = Annotated[int, Field(ge=1, le=_MAX_ROWS_PER_REPLY)]
Offset = Annotated[int, Field(ge=0, lt=_INTEGER_BOUND)]
PageNumber = Annotated[int, Field(ge=1, le=_MAX_PAGE_NUMBER)]
