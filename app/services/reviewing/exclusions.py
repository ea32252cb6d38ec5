"""Setting a case aside: for good, with a reason, or until later."""

from ...core.words import ExclusionReason
from ...store import cases, marks, values
from ...store.database import Database
from ...store.records import Exclusion
from ..access.user import User
from ..revisions import Revisable, revise


def exclude(
    db: Database,
    user: User,
    case: str,
    reason: ExclusionReason | None,
    note: str = "",
    revision: int | None = None,
) -> None:
    """Exclude a case or, with no reason, take it back in."""
    user.require("reviewer")
    with db.write() as session:
        row = cases.get(session, case)
        if revise(session, user, Revisable.exclusion(case), revision, {"the reason": reason}):
            session.add(Exclusion(case=case, user_id=user.id, reason=reason, note=note))
            row.excluded = reason
            values.note_change(session)


def put_off(db: Database, user: User, case: str, later: bool, revision: int | None = None) -> None:
    """Mark a case for later, which takes it out of this person's queue, or unmark it."""
    user.require("reviewer")
    with db.write() as session:
        cases.get(session, case)  # refuses an unknown case
        if revise(session, user, Revisable.later(case, user.id), revision, {"later": later}):
            if later:
                marks.put(session, "later", user.id, [case])
            else:
                marks.remove(session, "later", user.id, [case])
