"""Checking registrations: listing them with the most doubtful first, and rejecting one."""

from dataclasses import dataclass

from ...core.anatomy import Fit, Placement
from ...core.blinding import Public
from ...core.errors import ConflictError
from ...store import anatomy, cases
from ...store.records import RejectedRegistration
from ..access.user import User
from ..cases.rows import Page
from ..preparation.inventory import settle
from ..preparation.queue import CaseQueue
from ..revisions import Revisable, Revisions, revise


@dataclass(frozen=True)
class RegistrationRow:
    case: Public[str]
    placement: Public[Placement]
    fit: Public[Fit | None]
    revision: Public[int]


@dataclass(frozen=True)
class Registrations:
    queue: CaseQueue

    def page(self, limit: int, offset: int = 0) -> Page[RegistrationRow]:
        """Return a page of the registrations, the most doubtful first.

        The order does not depend on rejections, so the list stays still while it is checked.
        """
        with self.queue.db.read() as session:
            fits = sorted(anatomy.fits(session), key=lambda row: _doubtful_first(row[2]))
            on_page = fits[offset : offset + limit]
            revisions = Revisions(session, [case for case, _, _ in on_page])
        rows = [
            RegistrationRow(case, placement, fit, revisions.of(Revisable.registration(case)))
            for case, placement, fit in on_page
        ]
        return Page(rows, len(fits))

    def reject(self, user: User, case: str, rejected: bool, revision: int | None = None) -> None:
        """Keep a case out of standard space, or let it back in. Another scan gets a new chance."""
        user.require("reviewer")
        with self.queue.db.write() as session:
            row = cases.get(session, case)
            if rejected and (row.fit is None or row.fit.kind == "none"):
                raise ConflictError(f"case {case} has no registration to reject")
            if revise(
                session, user, Revisable.registration(case), revision, {"rejected": rejected}
            ):
                anatomy.drop_rejection(session, case)
                if rejected and row.fit:
                    session.add(RejectedRegistration(case=case, scan=row.fit.scan, user_id=user.id))
                session.flush()
                settle(session, self.queue, [row], cases.masks_of(session, [case]))
        self.queue.work_arrived.set()


def _doubtful_first(fit: Fit | None) -> tuple[bool, bool, float]:
    """Return a sort key: fits with a score first, then those with a problem, then by score."""
    if fit is None or fit.score is None:
        return True, not (fit and fit.problem), 0
    return False, not fit.problem, fit.score
