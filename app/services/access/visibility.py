"""What one person may see of the study, and under which names."""

import hmac
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase

from ...core.case import Method
from ...core.errors import ForbiddenError, NotFoundError
from ...core.words import CORRECTED, EXPERT, Hidden
from ...render.view import CORRECTED_COLOUR, EXPERT_COLOUR, Ink, Palette, colour_at
from ...store.selections import Criteria, mask_records
from ..study import Setup, Study
from .user import User

# Hints that tell how a file was made, and so which method made it.
TELLTALE_HINTS = {
    "qform_differs",
    "labels_merged",
    "other_grid",
    "below_threshold",
    "volume_outlier",
}

_ALIASES = [*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase)]


@dataclass(frozen=True)
class Shown:
    """A method as one person sees it in one case."""

    key: str
    name: str  # the key, or an alias
    label: str
    colour: str
    tag: str


@dataclass(frozen=True)
class Sight:
    user: User
    setup: Setup
    secret: str
    sees_correction: bool = True

    @classmethod
    def of(cls, study: Study, user: User, case: str | None = None) -> "Sight":
        """To draw a case, name it: its correction tells of a verdict, and may have to wait."""
        setup = study.setup()
        sight = cls(user, setup, study.secret if setup.review.hide else "")
        if case is None or not sight.hidden:
            return sight
        own = Criteria(user.id, own_verdicts_only=True, methods=[CORRECTED])
        with study.db.read() as connection:
            return replace(sight, sees_correction=bool(mask_records(connection, own, [case])))

    @cached_property
    def hidden(self) -> frozenset[Hidden]:
        """Only reviewers are blinded."""
        return hidden_by(self.setup.review.hide if self.user.role == "reviewer" else ())

    def require_visible(self, *kinds: Hidden) -> None:
        for kind in self.hidden.intersection(kinds):
            what = "other people's verdicts" if kind == "verdicts" else kind
            raise ForbiddenError(f"the study is blinded, and this would show {what}")

    @cached_property
    def facts(self) -> dict[str, list[str]]:
        """A fact such as `linda_seconds` would name a method."""
        names = [name.casefold() for m in self.setup.methods for name in (m.key, m.label)]
        telling = names if "methods" in self.hidden else []
        facts = self.setup.facts.items()
        return {fact: values for fact, values in facts if not any(name in fact for name in telling)}

    def methods(self, case: str, palette: Palette = "paper") -> dict[str, Shown]:
        """By key, in the order in which they are shown."""
        shown = self._aliased(case, palette) if "methods" in self.hidden else self._plain[palette]
        if self.sees_correction:
            return shown
        return {key: method for key, method in shown.items() if key != CORRECTED}

    def key_of(self, case: str, name: str) -> str:
        for shown in self.methods(case).values():
            if shown.name == name:
                return shown.key
        raise NotFoundError(f"case {case} has no mask named {name}")

    def inks(self, case: str, layers: Iterable[str], palette: Palette) -> dict[str, Ink]:
        """For the masks that are drawn, by the name that this person knows them by."""
        drawn = set(layers)
        inks = {EXPERT: Ink(EXPERT, "Expert", EXPERT_COLOUR)} if EXPERT in drawn else {}
        for key, shown in self.methods(case, palette).items():
            if key in drawn:
                inks[shown.name] = Ink(key, shown.label, shown.colour, shown.tag)
        return inks

    def _aliased(self, case: str, palette: Palette) -> dict[str, Shown]:
        def shuffled(method: Method) -> bytes:
            return hmac.digest(self.secret.encode(), f"{case}\n{method.key}".encode(), "sha256")

        aliased = zip(sorted(self._methods, key=shuffled), _ALIASES, strict=False)
        return _show([(m.key, alias, f"Mask {alias}", None) for m, alias in aliased], palette)

    @cached_property
    def _methods(self) -> list[Method]:
        return [method for method in self.setup.methods if method.key != CORRECTED]

    @cached_property
    def _plain(self) -> dict[Palette, dict[str, Shown]]:
        chosen = [(m.key, m.key, m.label, m.colour) for m in self._methods]
        safe = [(m.key, m.key, m.label, None) for m in self._methods]
        return {"paper": _show(chosen, "paper"), "colour-blind": _show(safe, "colour-blind")}


def hidden_by(choices: Iterable[Hidden]) -> frozenset[Hidden]:
    """Each choice brings in whatever would give it away."""
    hidden = set(choices)
    if "suggestions" in hidden:
        hidden.add("metrics")
    return frozenset({*hidden, "verdicts"} if hidden else ())


def _show(
    methods: Sequence[tuple[str, str, str, str | None]], palette: Palette
) -> dict[str, Shown]:
    """The correction comes last, so that making one renumbers nothing."""
    every = [*methods, (CORRECTED, CORRECTED, "Corrected", CORRECTED_COLOUR)]
    return {
        key: Shown(key, name, label, colour or colour_at(place, palette), str(place + 1))
        for place, (key, name, label, colour) in enumerate(every)
    }
