"""What every page is given."""

import math
from typing import Annotated, Any

from fastapi import Depends
from fastapi.responses import HTMLResponse

from ...core.blinding import redact
from ...render.view import View
from ...services.access.people import choices_of
from ...services.access.visibility import Visibility
from ...services.reviewing.progress import progress
from ..dependencies import CurrentStudy, CurrentUser
from ..replies import page


class Frame:
    """The study, the person and the progress that surround every page.

    All pages lie at one depth and link relatively, so they work under any path prefix.
    """

    def __init__(self, study: CurrentStudy, user: CurrentUser) -> None:
        self.study = study
        self.user = user
        with study.db.read() as session:
            self.visibility = Visibility.of(session, user)
            self._choices = choices_of(session, user)
        self.progress = progress(study.db, user)

    def render(self, name: str, **records: Any) -> HTMLResponse:
        """Return the page of the template `name`, with its records redacted as REST's are."""
        script_config = {
            "storage": f"lesionqc.{self.study.workspace.public_id}.{self.user.id}",
            "role": self.user.role,
            "hidden": sorted(self.visibility.hidden),
            "reasons": self.visibility.setup.review.reasons,
            "choices": self._choices | {"look": vars(View()) | self._choices.get("look", {})},
            "hasAtlas": bool(self.study.atlases.newest_first()),
            "revision": self.progress.revision,
            "preparing": self.progress.preparing,
        }
        return page(
            f"{name}.html",
            here=name,
            study=self.study.name,
            config=script_config,
            user=self.user,
            visibility=self.visibility,
            progress=self.progress,
            **redact(records, self.visibility.hidden),
        )


CurrentFrame = Annotated[Frame, Depends()]


def page_count(rows: int, rows_per_page: int) -> int:
    """Return how many pages a list fills. An empty list has one."""
    return max(math.ceil(rows / rows_per_page), 1)
