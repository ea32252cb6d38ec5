"""What one person may see of the study, and under which names."""

import hmac
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase
from typing import Self

from sqlalchemy.orm import Session

from ...core.blinding import NO_SECRET, Hidden, Secret, hidden_by
from ...core.errors import ForbiddenError, NotFoundError
from ...core.kinds import CORRECTION, Method
from ...core.words import EXPERT
from ...render.view import EXPERT_STYLE, MaskStyle, Palette, colour_at
from ...store import selections, values
from ...store.database import Database
from ..setup import Setup, read_setup
from .user import User

_ALIASES = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]


@dataclass(frozen=True)
class ShownMethod:
    """A method as one person sees it in one case."""

    key: str
    name: str  # the key, or an alias
    label: str
    colour: str
    tag: str  # its number among the methods, from 1


@dataclass(frozen=True)
class Visibility:
    """What the study's blinding hides from one person, and how its methods are shown to them."""

    user: User
    setup: Setup
    hidden: Hidden
    alias_seed: str  # shuffles the aliases; blank if nothing is hidden
    sees_corrections: bool

    @classmethod
    def of(cls, session: Session, user: User, case: str | None = None) -> Self:
        """Return what a person may see. Only reviewers are blinded.

        Seeing a correction would reveal that someone found a fault. So a blinded reviewer sees one
        only in a case that is named here, and to which they have given their own verdicts.
        """
        setup = read_setup(session)
        hidden = hidden_by(setup.review.hide if user.role == "reviewer" else ())
        if not hidden:
            return cls(user, setup, hidden, "", sees_corrections=True)
        has_reviewed = case is not None and selections.has_reviewed(session, user.id, case)
        return cls(user, setup, hidden, values.SECRET.get(session), has_reviewed)

    def require(self, *secrets: Secret) -> None:
        """Raise ForbiddenError if any of `secrets` is hidden from this person."""
        for secret in self.hidden.intersection(secrets):
            description = "other people's verdicts" if secret == "verdicts" else secret
            raise ForbiddenError(f"the study is blinded, and this would show {description}")

    def require_the_map(self) -> None:
        """Raise ForbiddenError if the map of what looks abnormal would give a method away.

        The map shows which mask was made from it.
        """
        if not all(method.treatment.judged for method in self.setup.methods):
            self.require("methods")

    @cached_property
    def facts(self) -> dict[str, list[str]]:
        """The facts and their values, but for those that name a method: `linda_seconds`."""
        hidden_methods = self._originals if "methods" in self.hidden else []
        names = [
            name.casefold() for method in hidden_methods for name in (method.key, method.label)
        ]
        facts = self.setup.facts.items()
        return {fact: levels for fact, levels in facts if not any(name in fact for name in names)}

    @property
    def listed_methods(self) -> list[Method]:
        """The methods that a filter or a table's heading may name."""
        return [*self._originals, *self._after_review] if self.hidden else self.setup.methods

    def methods(self, case: str, palette: Palette = "paper") -> dict[str, ShownMethod]:
        """Return the methods by key, in the order in which they are shown."""
        if "methods" in self.hidden:
            return self._aliased(case, palette)
        return self._unaliased[palette]

    def visible_methods(self, case: str, palette: Palette = "paper") -> dict[str, ShownMethod]:
        """Return `methods`, without the repairs and the correction if those are hidden."""
        methods = self.methods(case, palette)
        if self.sees_corrections:
            return methods
        return {method.key: methods[method.key] for method in self._originals}

    def key_of(self, case: str, name: str) -> str:
        """Return the key of the method that this person knows by `name` in a case."""
        for method in self.visible_methods(case).values():
            if method.name == name:
                return method.key
        raise NotFoundError(f"case {case} has no mask named {name}")

    def styles(self, case: str, layers: Iterable[str], palette: Palette) -> dict[str, MaskStyle]:
        """Return a style for each mask that is drawn, under the name that this person knows."""
        drawn_keys = set(layers) & {EXPERT, *self.visible_methods(case)}
        styles = {EXPERT: EXPERT_STYLE} if EXPERT in drawn_keys else {}
        for key, method in self.methods(case, palette).items():
            if key in drawn_keys:
                styles[method.name] = MaskStyle(key, method.label, method.colour, method.tag)
        return styles

    def _aliased(self, case: str, palette: Palette) -> dict[str, ShownMethod]:
        """Return the methods under aliases, in an order that is fixed for each case."""

        def shuffle_key(method: Method) -> bytes:
            return hmac.digest(self.alias_seed.encode(), f"{case}\n{method.key}".encode(), "sha256")

        by_alias = dict(zip(_ALIASES, sorted(self._originals, key=shuffle_key), strict=False))
        methods = [Method(method.key, f"Mask {alias}") for alias, method in by_alias.items()]
        aliases = {method.key: alias for alias, method in by_alias.items()}
        *repairs, correction = self._after_review
        for number, method in enumerate(repairs, 1):  # their names tell what they were made from
            methods.append(Method(method.key, f"Repair {number}"))
            aliases[method.key] = f"repair {number}"
        return _shown_methods([*methods, correction], palette, aliases)

    @cached_property
    def _originals(self) -> list[Method]:
        """The methods whose masks exist before any review."""
        return [method for method in self.setup.methods if not method.treatment.follows_review]

    @cached_property
    def _after_review(self) -> list[Method]:
        """The repairs, and then the correction: last, so that making one renumbers nothing."""
        methods = (method for method in self.setup.methods if method.treatment.follows_review)
        return [*(method for method in methods if method.kind != CORRECTION.kind), CORRECTION]

    @cached_property
    def _unaliased(self) -> dict[Palette, dict[str, ShownMethod]]:
        """The methods under their real names, by palette. Only `paper` has the lab's colours."""
        without_colours = [replace(method, colour=None) for method in self._originals]
        return {
            "paper": _shown_methods([*self._originals, *self._after_review], "paper", {}),
            "colour-blind": _shown_methods(
                [*without_colours, *self._after_review], "colour-blind", {}
            ),
        }


def visibility_of(db: Database, user: User, case: str | None = None) -> Visibility:
    """Return what a person may see, in a transaction of its own."""
    with db.read() as session:
        return Visibility.of(session, user, case)


def hidden_from(db: Database, user: User) -> Hidden:
    """Return what is hidden from a person. Only for a reviewer is the database read."""
    return visibility_of(db, user).hidden if user.role == "reviewer" else NO_SECRET


def _shown_methods(
    methods: Sequence[Method], palette: Palette, aliases: dict[str, str]
) -> dict[str, ShownMethod]:
    """Return the methods by key, numbered and coloured in their order. `aliases` is by key."""
    return {
        method.key: ShownMethod(
            method.key,
            aliases.get(method.key, method.key),
            method.label,
            method.colour or colour_at(index, palette),
            str(index + 1),
        )
        for index, method in enumerate(methods)
    }
