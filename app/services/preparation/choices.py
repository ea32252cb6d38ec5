"""What a lead chooses in a page about how masks are read: their space, and the reference."""

from ...core.case import TEMPLATE, Consensus
from ...core.errors import ConflictError, NotFoundError
from ..access.user import User
from ..revisions import REFERENCE, Revisable, revise
from ..setup import CONFIRMED_SPACES, CONSENSUS, IN_STANDARD_SPACE, read_setup
from .watcher import Watcher


def confirm_space(
    watcher: Watcher, user: User, method: str, space: str | None, revision: int | None
) -> None:
    """Say that a method's masks are in the `same` space or the `template`'s, or take it back."""
    user.require("lead")
    for key, method_settings in watcher.settings().methods.items():
        if key.casefold() == method.casefold() and (
            method_settings.space or method_settings.transform
        ):
            raise ConflictError(f"lesionqc.toml sets the space of {method}; change it there")
    with watcher.db.write() as session:
        if read_setup(session).method(method) is None:
            raise NotFoundError(f"there is no method {method}")
        if revise(session, user, Revisable.space(method), revision, {"the space": space}):
            for name, stored in (("same", CONFIRMED_SPACES), (TEMPLATE, IN_STANDARD_SPACE)):
                other_methods = set(stored.get(session)) - {method}
                stored.put(
                    session, sorted(other_methods | {method} if space == name else other_methods)
                )
    watcher.refresh()


def choose_consensus(
    watcher: Watcher, user: User, consensus: Consensus | None, revision: int | None
) -> None:
    """Score against a consensus of the experts or, with None, against the one that was chosen."""
    user.require("lead")
    if watcher.settings().expert.consensus:
        raise ConflictError("lesionqc.toml sets the consensus; change it there")
    with watcher.db.write() as session:
        if revise(session, user, REFERENCE, revision, {"the consensus": consensus}):
            CONSENSUS.put(session, consensus)
    watcher.refresh()
