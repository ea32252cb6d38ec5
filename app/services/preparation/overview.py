"""An account of what was found in the folder, for the Study page."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from ...core.case import TEMPLATE, Consensus
from ...core.kinds import OWN_METHODS
from ...core.words import Alignment, Status
from ...discovery.added import HiddenFile
from ...store import cases, files, measurements, reviews
from ...store.database import Database
from ..access.user import User
from ..revisions import REFERENCE, Revisable, Revisions
from ..setup import (
    FORMER_KEYS,
    chosen_spaces,
    read_setup,
)
from .watcher import LAST_SURVEY

_MAX_PROBLEMS = 1000


class _MaskState(NamedTuple):
    method: str
    status: Status
    version: str | None
    alignment: Alignment | None


@dataclass(frozen=True)
class MethodOverview:
    key: str
    label: str
    compared: bool
    statuses: dict[str, int]
    in_doubt: int  # masks that may be in another space
    space_confirmed: bool
    in_standard_space: bool  # and scored through each scan's registration
    revision: int
    origin: str | None  # of masks that were uploaded or made here, and can be removed


@dataclass(frozen=True)
class Orphan:
    """Reviews whose mask is gone. They count again when it returns."""

    case: str
    method: str
    reviews: int


@dataclass(frozen=True)
class Overview:
    layout: str  # the series of the scans
    settings: str | None
    methods: list[MethodOverview]
    skipped: list[tuple[str, str]]  # the first few thousand
    skipped_count: int
    facts_table: str | None
    facts: list[str]
    unmatched: list[str]  # rows of the table of facts that fit no case
    orphans: list[Orphan]
    broken: list[tuple[str, str]]  # cases whose scan or expert's mask cannot be read, and why
    hidden: list[HiddenFile]  # files of the study for places that uploads fill
    held: list[str]  # cases with a correction that was saved without sight of a colleague's
    experts: list[str]
    consensus: Consensus | None  # of those, as the reference
    consensus_revision: int


def overview(db: Database, user: User) -> Overview:
    """Return what the last survey found, and what a lead has to decide about it."""
    user.require("lead")
    masks = list(measurements.rows_as(db, _MaskState))
    statuses = Counter((mask.method, mask.status) for mask in masks)
    in_doubt = Counter(mask.method for mask in masks if mask.version and not mask.alignment)
    with db.read() as session:
        setup, summary = read_setup(session), LAST_SURVEY.get(session)
        spaces = chosen_spaces(session)
        former_keys = FORMER_KEYS.get(session)
        orphans = [
            Orphan(*orphan)
            for orphan in reviews.without_a_mask(session)
            if orphan.method not in former_keys
        ]
        broken = cases.with_file_problems(session, _MAX_PROBLEMS)
        origins = {slot: file.origin for (_, slot), file in files.current(session).items()}
        held_cases = sorted({file.case for file in files.waiting_for_a_lead(session)})
        revisions, consensus = Revisions(session), setup.consensus
    methods = [
        MethodOverview(
            method.key,
            method.label,
            method.compared,
            {status: count for (key, status), count in statuses.items() if key == method.key},
            in_doubt[method.key],
            spaces.get(method.key) == "same",
            spaces.get(method.key) == TEMPLATE,
            revisions.of(Revisable.space(method.key)),
            None if method.key in OWN_METHODS else origins.get(method.key),
        )
        for method in setup.methods
    ]
    return Overview(
        next((row.series for row in summary.series), ""),
        summary.settings,
        methods,
        summary.skipped,
        summary.skipped_count,
        summary.facts_table,
        list(setup.facts),
        summary.unmatched,
        orphans,
        [(case.id, problem) for case in broken for problem in case.file_problems or ()],
        summary.hidden,
        held_cases,
        sorted({row.name for row in summary.series if row.role == "expert" and not row.question}),
        consensus,
        revisions.of(REFERENCE),
    )
