"""What every page is given."""

from typing import Annotated, Any

from fastapi import Depends
from fastapi.responses import HTMLResponse

from ...services.access import credentials as accounts
from ...services.access.visibility import Sight
from ...services.reviewing import assignments as team
from ..dependencies import CurrentStudy, CurrentUser
from ..replies import page


class Frame:
    """All pages lie at one depth and link relatively, so they work under any path prefix."""

    def __init__(self, study: CurrentStudy, user: CurrentUser) -> None:
        self.study, self.user = study, user
        self.sight = Sight.of(study, user)
        self.progress = team.progress(study, user)

    def show(self, name: str, **context: Any) -> HTMLResponse:
        for_scripts = {
            "storage": f"lesionqc.{self.study.public_id}.{self.user.id}",
            "role": self.user.role,
            "hidden": sorted(self.sight.hidden),
            "reasons": self.sight.setup.review.reasons,
            "choices": accounts.remembered(self.study, self.user),
            "revision": self.progress.revision,
            "preparing": self.progress.preparing,
        }
        shared: dict[str, Any] = {"user": self.user, "sight": self.sight, "progress": self.progress}
        return page(
            f"{name}.html",
            here=name,
            study=self.study.name,
            config=for_scripts,
            **shared,
            **context,
        )


CurrentFrame = Annotated[Frame, Depends()]
