"""The study's rules for reviewing, as a lead sets them in a page."""

from sqlalchemy.orm import Session

from ...core.errors import ConflictError, InputError
from ...discovery.settings import ReviewSettings
from ...store import values
from ...store.database import Database
from .. import revisions
from ..access.user import User
from ..setup import RULES, read_setup
from ..standing import update_every_standing
from .verdicts import RevisionNumber


class Rules(ReviewSettings):
    revision: RevisionNumber = None


def get_rules(db: Database, user: User) -> Rules:
    user.require("lead")
    with db.read() as session:
        return _current(session)


def set_rules(db: Database, user: User, rules: Rules) -> Rules:
    """Change the rules that `rules` names."""
    user.require("lead")
    changed = rules.model_dump(exclude_unset=True, exclude={"revision"})
    with db.write() as session:
        before = read_setup(session)
        for name in changed.keys() & before.fixed:
            if changed[name] != getattr(before.review, name):
                raise ConflictError(f"lesionqc.toml sets review.{name}; change it there")
        for key in set(rules.order) - {method.key for method in before.methods}:
            raise InputError(f"there is no method {key} to put in the order")
        if revisions.revise(session, user, revisions.RULES, rules.revision, changed):
            RULES.put(session, RULES.get(session).model_copy(update=changed))
            values.note_change(session)
        after = _current(session)
    if after.reviews_needed != before.review.reviews_needed:
        update_every_standing(db)
    return after


def _current(session: Session) -> Rules:
    revision = revisions.Revisions(session).of(revisions.RULES)
    return Rules(**dict(read_setup(session).review), revision=revision)
