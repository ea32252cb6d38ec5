"""The study's rules for reviewing, as a lead sets them in a page."""

from sqlalchemy.orm import Session

from ...core.errors import ConflictError, InputError
from ...discovery.settings import ReviewSettings
from ...store import values
from ...store.database import Database
from ..access.user import User
from ..revisions import RULES, RevisionNumber, Revisions, revise
from ..setup import CHOSEN_RULES, read_setup
from ..standing import update_every_standing


class Rules(ReviewSettings):
    revision: RevisionNumber = None


def get_rules(db: Database, user: User) -> Rules:
    """Return the rules in force, with their revision."""
    user.require("lead")
    with db.read() as session:
        return _read_rules(session)


def set_rules(db: Database, user: User, rules: Rules) -> Rules:
    """Return the rules in force, after changing those that `rules` names."""
    user.require("lead")
    changes = rules.model_dump(exclude_unset=True, exclude={"revision"})
    with db.write() as session:
        setup = read_setup(session)
        for name in changes.keys() & setup.fixed_rules:
            if changes[name] != getattr(setup.review, name):
                raise ConflictError(f"lesionqc.toml sets review.{name}; change it there")
        if unknown_keys := set(rules.order) - {method.key for method in setup.methods}:
            raise InputError(f"there is no method {unknown_keys.pop()} to put in the order")
        if revise(session, user, RULES, rules.revision, changes):
            CHOSEN_RULES.put(session, CHOSEN_RULES.get(session).model_copy(update=changes))
            values.note_change(session)
        new_rules = _read_rules(session)
    if new_rules.reviews_needed != setup.review.reviews_needed:
        update_every_standing(db)
    return new_rules


def _read_rules(session: Session) -> Rules:
    revision = Revisions(session).of(RULES)
    return Rules(**dict(read_setup(session).review), revision=revision)
