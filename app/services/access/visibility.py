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
    tag: str


@dataclass(frozen=True)
class Visibility:
    user: User
    setup: Setup
    hidden: Hidden
    secret: str
    sees_corrections: bool

    @classmethod
    def of(cls, session: Session, user: User, case: str | None = None) -> Self:
        """Read what a person may see. Only reviewers are blinded.

        Seeing a correction would reveal that someone found a fault. So a blinded reviewer sees one
        only in a case that is named here, and to which they have given their own verdicts.
        """
        setup = read_setup(session)
        hidden = hidden_by(setup.review.hide if user.role == "reviewer" else ())
        if not hidden:
            return cls(user, setup, hidden, "", sees_corrections=True)
        reviewed = case is not None and selections.has_reviewed(session, user.id, case)
        return cls(user, setup, hidden, values.SECRET.get(session), reviewed)

    def require(self, *secrets: Secret) -> None:
        for secret in self.hidden.intersection(secrets):
            what = "other people's verdicts" if secret == "verdicts" else secret
            raise ForbiddenError(f"the study is blinded, and this would show {what}")

    def require_the_map(self) -> None:
        """The map of what looks abnormal would show which mask was made from it."""
        if not all(method.treatment.judged for method in self.setup.methods):
            self.require("methods")

    @cached_property
    def facts(self) -> dict[str, list[str]]:
        """The facts and their values, but for those that name a method: `linda_seconds`."""
        names = [name.casefold() for m in self._originals for name in (m.key, m.label)]
        telling = names if "methods" in self.hidden else []
        facts = self.setup.facts.items()
        return {fact: levels for fact, levels in facts if not any(name in fact for name in telling)}

    @property
    def listed_methods(self) -> list[Method]:
        """The methods that a filter or a table's heading may name."""
        return [*self._originals, *self._later] if self.hidden else self.setup.methods

    def methods(self, case: str, palette: Palette = "paper") -> dict[str, ShownMethod]:
        """Return the methods by key, in the order in which they are shown."""
        return self._aliased(case, palette) if "methods" in self.hidden else self._plain[palette]

    def visible_methods(self, case: str, palette: Palette = "paper") -> dict[str, ShownMethod]:
        """As `methods`, without a correction that this person may not see yet."""
        shown = self.methods(case, palette)
        return shown if self.sees_corrections else {m.key: shown[m.key] for m in self._originals}

    def key_of(self, case: str, name: str) -> str:
        for shown in self.visible_methods(case).values():
            if shown.name == name:
                return shown.key
        raise NotFoundError(f"case {case} has no mask named {name}")

    def styles(self, case: str, layers: Iterable[str], palette: Palette) -> dict[str, MaskStyle]:
        """Return a style for each mask that is drawn, under the name that this person knows."""
        drawn = set(layers) & {EXPERT, *self.visible_methods(case)}
        styles = {EXPERT: EXPERT_STYLE} if EXPERT in drawn else {}
        for key, shown in self.methods(case, palette).items():
            if key in drawn:
                styles[shown.name] = MaskStyle(key, shown.label, shown.colour, shown.tag)
        return styles

    def _aliased(self, case: str, palette: Palette) -> dict[str, ShownMethod]:
        def shuffled(method: Method) -> bytes:
            return hmac.digest(self.secret.encode(), f"{case}\n{method.key}".encode(), "sha256")

        aliases = dict(zip(_ALIASES, sorted(self._originals, key=shuffled), strict=False))
        unnamed = [Method(method.key, f"Mask {alias}") for alias, method in aliases.items()]
        names = {method.key: alias for alias, method in aliases.items()}
        *repairs, correction = self._later
        for number, method in enumerate(repairs, 1):  # their names tell what they were made from
            unnamed.append(Method(method.key, f"Repair {number}"))
            names[method.key] = f"repair {number}"
        return _show([*unnamed, correction], palette, names)

    @cached_property
    def _originals(self) -> list[Method]:
        return [method for method in self.setup.methods if not method.treatment.follows_review]

    @cached_property
    def _later(self) -> list[Method]:
        """The correction always comes last, so that making one renumbers nothing."""
        later = (method for method in self.setup.methods if method.treatment.follows_review)
        return [*(method for method in later if method.kind != CORRECTION.kind), CORRECTION]

    @cached_property
    def _plain(self) -> dict[Palette, dict[str, ShownMethod]]:
        uncoloured = [replace(method, colour=None) for method in self._originals]
        return {
            "paper": _show([*self._originals, *self._later], "paper", {}),
            "colour-blind": _show([*uncoloured, *self._later], "colour-blind", {}),
        }


def visibility_of(db: Database, user: User, case: str | None = None) -> Visibility:
    with db.read() as session:
        return Visibility.of(session, user, case)


def hidden_from(db: Database, user: User) -> Hidden:
    return visibility_of(db, user).hidden if user.role == "reviewer" else NO_SECRET


def _show(
    methods: Sequence[Method], palette: Palette, aliases: dict[str, str]
) -> dict[str, ShownMethod]:
    return {
        method.key: ShownMethod(
            method.key,
            aliases.get(method.key, method.key),
            method.label,
            method.colour or colour_at(place, palette),
            str(place + 1),
        )
        for place, method in enumerate(methods)
    }
