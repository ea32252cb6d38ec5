"""What holds for the whole study: what the last look at its folder found, and its rules."""

from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from ..core.case import TEMPLATE, Consensus
from ..core.kinds import Method
from ..discovery.settings import ReviewSettings
from ..store.values import Value


@dataclass(frozen=True)
class Found:
    methods: list[Method] = field(default_factory=list)
    review: ReviewSettings = field(default_factory=ReviewSettings)  # as lesionqc.toml sets them
    # With their values, where there are few enough for a filter.
    facts: dict[str, list[str]] = field(default_factory=dict)
    has_experts: bool = False
    consensus: Consensus | None = None  # that is in force


@dataclass(frozen=True)
class Setup:
    methods: list[Method]
    review: ReviewSettings
    fixed: list[str]  # the rules that lesionqc.toml sets, and no page can change
    facts: dict[str, list[str]]
    has_experts: bool
    consensus: Consensus | None

    @property
    def compares(self) -> bool:
        """Whether a method can be compared with anything. If not, pages leave all of that out."""
        return self.has_experts or sum(method.compared for method in self.methods) > 1

    def method(self, key: str) -> Method | None:
        return next((method for method in self.methods if method.key == key), None)

    def final_order(self) -> list[str]:
        """Return the methods in the order in which their masks become final."""

        def place(method: Method) -> tuple[bool, int, int]:
            chosen = [*self.review.order, method.key].index(method.key)
            return method.treatment.needs_approval, chosen, method.treatment.final_rank

        return [method.key for method in sorted(self.methods, key=place)]


FOUND = Value("found", Found, Found())
RULES = Value("review", ReviewSettings, ReviewSettings())  # as a lead chose them in a page
CONFIRMED_SPACES = Value[list[str]]("spaces", list[str], [])
IN_STANDARD_SPACE = Value[list[str]]("standard_spaces", list[str], [])
CONSENSUS = Value[Consensus | None]("consensus", Consensus, None)  # as a lead chose it in a page
FORMER_KEYS = Value[list[str]]("former_keys", list[str], [])  # of renamed or removed methods
FOLDER_ERROR = Value[str | None]("error", str, None)  # why the last look at the folder failed
QUESTIONS = Value("questions", int, 0)  # about the folder, which a lead has to answer
PROBLEMS = Value[list[str]]("problems", list[str], [])
DAMAGE = Value[list[str]]("damage", list[str], [])  # found by the last check of the state folder


def chosen_spaces(session: Session) -> dict[str, str]:
    """Return what a lead has said in a page of each method's space."""
    same = dict.fromkeys(CONFIRMED_SPACES.get(session), "same")
    return same | dict.fromkeys(IN_STANDARD_SPACE.get(session), TEMPLATE)


def read_setup(session: Session) -> Setup:
    found = FOUND.get(session)
    fixed = {name: value for name, value in found.review if name in found.review.model_fields_set}
    return Setup(
        found.methods,
        RULES.get(session).model_copy(update=fixed),
        [*fixed],
        found.facts,
        found.has_experts,
        found.consensus,
    )
