"""Choosing each case's final mask."""

from dataclasses import dataclass

from ...core.case import Roots
from ...core.errors import ConflictError
from ...core.text import counted
from ...store import cases, files, reviews
from ...store.database import Database
from ...store.records import FinalChoice
from ..access.user import User
from ..access.visibility import Visibility, visibility_of
from ..cases.rows import Cases
from ..preparation.watcher import Watcher
from ..revisions import Revisable, revise
from ..standing import update_standing
from .derivative import DerivativeFiles
from .final_export import WITHOUT_FINAL as WITHOUT_FINAL
from .final_export import FinalExport


@dataclass(frozen=True)
class Finals:
    db: Database
    roots: Roots
    watcher: Watcher
    cases: Cases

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

    def unsaved_warning(self, user: User) -> str:
        """Return a sentence on the drafts that an export would lack, or a blank."""
        with self.db.read() as session:
            count = 0 if Visibility.of(session, user).hidden else files.count_drafts(session)
        if not count:
            return ""
        cases_have = counted(count, "case has", "cases have")
        return (
            f"{cases_have} a correction that was begun but not saved, "
            "and is not in the final masks."
        )

    @property
    def export(self) -> FinalExport:
        return FinalExport(self.db, self.roots, self.watcher, self.cases)

    def files(self, user: User) -> DerivativeFiles:
        """Return the files of a BIDS derivative with each final mask in its own space."""
        return self.export.files(user)
