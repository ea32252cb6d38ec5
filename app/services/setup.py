"""What holds for the whole study: what the last survey of its folder found, and its rules."""

from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from ..core.case import TEMPLATE, Consensus
from ..core.kinds import Method
from ..discovery.settings import ReviewSettings
from ..store.values import Value


@dataclass(frozen=True)
class SurveyedSetup:
    """The part of the setup that comes from the last survey. Its fields are stored."""

    methods: list[Method] = field(default_factory=list)
    review: ReviewSettings = field(default_factory=ReviewSettings)  # as lesionqc.toml sets them
    # With their values, where there are few enough for a filter.
    facts: dict[str, list[str]] = field(default_factory=dict)
    has_experts: bool = False
    consensus: Consensus | None = None  # the one in force


@dataclass(frozen=True)
class Setup:
    """A study's methods and facts, with the rules for reviewing that are in force."""

    methods: list[Method]
    review: ReviewSettings
    fixed_rules: list[str]  # the names of those that lesionqc.toml sets, and no page can change
    facts: dict[str, list[str]]
    has_experts: bool
    consensus: Consensus | None

    @property
    def has_comparisons(self) -> bool:
        """Whether a method can be compared with anything. If not, pages leave all of that out."""
        return self.has_experts or sum(method.compared for method in self.methods) > 1

    def method(self, key: str) -> Method | None:
        """Return the method with this key, or None."""
        return next((method for method in self.methods if method.key == key), None)

    def final_order(self) -> list[str]:
        """Return the methods' keys in the order in which their masks become final."""

        def precedence(method: Method) -> tuple[bool, int, int]:
            index_in_rules = [*self.review.order, method.key].index(method.key)
            return method.treatment.needs_approval, index_in_rules, method.treatment.final_rank

        return [method.key for method in sorted(self.methods, key=precedence)]


SURVEYED_SETUP = Value("found", SurveyedSetup, SurveyedSetup())
CHOSEN_RULES = Value("review", ReviewSettings, ReviewSettings())  # by a lead, in a page
# The keys of the methods whose masks a lead has said are in the expert's space, or the template's.
CONFIRMED_SPACES = Value[list[str]]("spaces", list[str], [])
IN_STANDARD_SPACE = Value[list[str]]("standard_spaces", list[str], [])
CONSENSUS = Value[Consensus | None]("consensus", Consensus, None)  # as a lead chose it in a page
FORMER_KEYS = Value[list[str]]("former_keys", list[str], [])  # of renamed or removed methods
FOLDER_ERROR = Value[str | None]("error", str, None)  # why the last survey failed
QUESTIONS = Value("questions", int, 0)  # how many the survey has for a lead to answer
PROBLEMS = Value[list[str]]("problems", list[str], [])  # of the last survey
DAMAGE = Value[list[str]]("damage", list[str], [])  # found by the last check of the state folder


def chosen_spaces(session: Session) -> dict[str, str]:
    """Return the space that a lead has named in a page, by the method's key."""
    spaces = dict.fromkeys(CONFIRMED_SPACES.get(session), "same")
    return spaces | dict.fromkeys(IN_STANDARD_SPACE.get(session), TEMPLATE)


def read_setup(session: Session) -> Setup:
    """Return the study's setup. A rule in lesionqc.toml overrides a lead's choice."""
    survey = SURVEYED_SETUP.get(session)
    fixed_names = survey.review.model_fields_set
    fixed_rules = {name: rule for name, rule in survey.review if name in fixed_names}
    return Setup(
        methods=survey.methods,
        review=CHOSEN_RULES.get(session).model_copy(update=fixed_rules),
        fixed_rules=list(fixed_rules),
        facts=survey.facts,
        has_experts=survey.has_experts,
        consensus=survey.consensus,
    )
