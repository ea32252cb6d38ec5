"""The work on one case and its outcome, as they travel to and from a worker on any machine."""

from dataclasses import dataclass, field
from pathlib import Path

from ..core.case import CaseFiles
from ..core.errors import UnavailableError
from ..core.hints import Hint
from ..core.measurement import Score
from ..core.words import Status

STATE_PREFIX = "//state/"  # marks a path in the state folder; no path in a study starts so


@dataclass(frozen=True)
class Roots:
    """Stored paths are relative, so a study can be moved or mounted elsewhere."""

    study: Path
    state: Path

    def locate(self, path: str) -> Path:
        return Path(self.spell(path))

    def spell(self, path: str) -> str:
        """As text, which is several times quicker to make than a Path."""
        if path.startswith(STATE_PREFIX):
            return f"{self.state}/{path.removeprefix(STATE_PREFIX)}"
        return f"{self.study}/{path}"


@dataclass(frozen=True)
class Task:
    case: CaseFiles
    roots: Roots
    scores: dict[str, Score] = field(default_factory=dict)  # earlier ones, by `score_key`


@dataclass(frozen=True)
class MaskResult:
    status: Status
    problem: str | None = None
    version: str | None = None
    digest: str | None = None
    value_rule: str | None = None
    alignment: str | None = None
    score_key: str | None = None
    score: Score | None = None
    hints: list[Hint] = field(default_factory=list)  # all of them, the score's too
    agreement: dict[str, float] = field(default_factory=dict)  # Dice with each other method


@dataclass(frozen=True)
class CaseResult:
    masks: dict[str, MaskResult]
    layers: bytes | None = None
    expert_digest: str | None = None
    expert_side: str | None = None
    in_template: bool = False
    notes: list[str] = field(default_factory=list)
    failed: bool = False  # for a cause that may pass


def run_task(task: Task) -> CaseResult:
    """What a pool calls. Only the workers pay for importing the numerical libraries."""
    from .load import load_case
    from .score import measure_case

    if not task.roots.study.is_dir():
        raise UnavailableError(f"the worker cannot see {task.roots.study}")
    return measure_case(task.case, load_case(task.case, task.roots.locate), task.scores)
