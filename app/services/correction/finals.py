"""Choosing each case's final mask."""

from dataclasses import dataclass

from ...core.errors import ConflictError
from ...store import cases, reviews
from ...store.database import Database
from ...store.records import FinalChoice
from ..access.user import User
from ..access.visibility import visibility_of
from ..preparation.watcher import Watcher
from ..revisions import Revisable, revise
from ..standing import update_standing


@dataclass(frozen=True)
class Finals:
    db: Database
    watcher: Watcher

    def choose(self, user: User, case: str, method: str | None, revision: int | None) -> None:
        """Choose a final mask, or with None the default.

        The choice lapses if the mask changes or is flagged.
        """
        user.require("reviewer")
        visibility_of(self.db, user).require("verdicts")
        self.watcher.bring_up_to_date([case])
        with self.db.write() as session:
            mask = cases.masks_of(session, [cases.get(session, case).id])[case].get(method or "")
            version = mask.assessment.version if mask and mask.standing.verdict == "pass" else None
            if method is not None and version is None:
                raise ConflictError(f"{method} cannot be final in case {case}: it is not approved")
            if not revise(session, user, Revisable.final(case), revision, {"the choice": method}):
                return
            reviews.drop_final_choice(session, case)
            if method and version:
                session.add(FinalChoice(case=case, method=method, version=version, user_id=user.id))
            update_standing(session, [case])
