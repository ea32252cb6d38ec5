"""Results frozen under a name, and what has changed since."""

import gzip
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ... import __version__
from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.measurement import METRICS
from ...core.text import counted
from ...core.words import Policy
from ...pipeline.stages import OPINION
from ...stats.findings import Findings
from ...store import frozen, reviews, values
from ...store.database import Database
from ...store.records import FrozenResults
from ..access.user import User
from ..access.visibility import Visibility
from ..reviewing.progress import progress
from .evaluation import Evaluation
from .report import Reports
from .results import Results

_COMPARED = ("status", "version", "verdict", "excluded")
_KEPT = ("case", "method", *_COMPARED, "suggestion", *METRICS)
_COUNTS = ("lesions", "expert_lesions", "lesion_count_error")

# Case, method, what it is, and its value.
Inputs = list[tuple[str, str, str, str]]


@dataclass(frozen=True)
class Snapshot:
    id: int
    name: str
    created_at: str
    policy: Policy
    software: str
    author: str


@dataclass(frozen=True)
class Change:
    case: str
    method: str
    what: str
    then: str | None
    now: str | None


@dataclass(frozen=True)
class Frozen:
    snapshot: Snapshot
    headline: str
    tables: dict[str, Findings]
    masks: list[dict[str, Any]]
    changes: list[Change]  # from then to now
    masks_only: bool  # it is too old to tell of changed facts, methods and single reviews


def freeze(reports: Reports, user: User, name: str, policy: Policy) -> Snapshot:
    """Keep the results and the finished report, so that no later release shows them otherwise."""
    user.require("lead")
    db, results, name = reports.db, reports.results, " ".join(name.split())
    if not name:
        raise InputError("give the frozen results a name")
    work = progress(db, user)
    if waiting := max(work.preparing, work.making):
        raise ConflictError(
            f"{counted(waiting, 'case is', 'cases are')} still being prepared; freeze after that"
        )
    with db.write() as session:  # so that the results hold all that the background has done
        values.note_change(session)
    state = results.evaluation(user)
    content = {
        "headline": state.headline,
        "masks": _masks(state),
        "inputs": _inputs(db, state),
        "tables": {key: vars(table) for key, table in results.all_tables(state, policy).items()},
        "report": reports.report(user, policy, of=state, name=name),
    }
    packed = gzip.compress(json.dumps(content).encode(), 6)
    with db.write() as session:
        if any(other.name == name for other in frozen.newest_first(session)):
            raise ConflictError(f"results were already frozen as {name}; choose another name")
        stored = FrozenResults(
            name=name, policy=policy, software=__version__, content=packed, user_id=user.id
        )
        session.add(stored)
    return _read(db, user, stored.id)[0]


def list_snapshots(db: Database, user: User) -> list[Snapshot]:
    with db.read() as session:
        Visibility.of(session, user).require("verdicts")
        return [_describe(stored) for stored in frozen.newest_first(session)]


def open_snapshot(db: Database, results: Results, user: User, snapshot_id: int) -> Frozen:
    snapshot, content = _read(db, user, snapshot_id)
    now = results.evaluation(user)
    changes = list(_changed_masks(content["masks"], _masks(now)))
    if "inputs" in content:
        changes += _changed_inputs(content["inputs"], _inputs(db, now))
    tables = {key: Findings(**table) for key, table in content["tables"].items()}
    return Frozen(
        snapshot, content["headline"], tables, content["masks"], changes, "inputs" not in content
    )


def frozen_report(db: Database, user: User, snapshot_id: int) -> str:
    return str(_read(db, user, snapshot_id)[1]["report"])


def _describe(stored: FrozenResults) -> Snapshot:
    return Snapshot(
        stored.id,
        stored.name,
        stored.created_at,
        stored.policy,
        stored.software,
        stored.author.name,
    )


def _read(db: Database, user: User, snapshot_id: int) -> tuple[Snapshot, dict[str, Any]]:
    with db.read() as session:
        Visibility.of(session, user).require("verdicts")
        stored = frozen.get(session, snapshot_id)
        if stored is None:
            raise NotFoundError(f"there are no frozen results with the number {snapshot_id}")
        snapshot, packed = _describe(stored), stored.content
    return snapshot, json.loads(gzip.decompress(packed))


def _masks(state: Evaluation) -> list[dict[str, Any]]:
    def plain(name: str, cell: Any) -> Any:
        return None if cell != cell else int(cell) if name in _COUNTS else cell  # NaN is undefined

    rows = zip(*(state.columns[name].tolist() for name in _KEPT), strict=True)
    return [dict(zip(_KEPT, map(plain, _KEPT, row), strict=True)) for row in rows]


def _inputs(db: Database, state: Evaluation) -> Inputs:
    """Return all that the tables depend on, apart from the masks."""
    cohort = state.cohort
    with db.read() as session:
        given = reviews.given_verdicts(session)
    return [
        *((g.case, g.method, f"verdict of {g.reviewer}", g.verdict) for g in given),
        *(("", m.key, "compared", "yes" if m.compared else "no") for m in state.methods),
        *(
            (case, "", "subject", own)
            for case, own in zip(cohort.cases, cohort.subjects, strict=True)
        ),
        *(
            (case, "", f"fact {name}", value)
            for name, values in cohort.facts.items()
            for case, value in zip(cohort.cases, values, strict=True)
            if value
        ),
    ]


def _changed_masks(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[Change]:
    then, now = ({(row["case"], row["method"]): row for row in rows} for rows in (old, new))
    for mask in then | now:
        if mask not in then or mask not in now:
            yield Change(*mask, "new mask" if mask in now else "mask gone", None, None)
            continue
        before, after = then[mask], now[mask]
        differing = [what for what in _COMPARED if before[what] != after[what]]
        yield from (Change(*mask, what, before[what], after[what]) for what in differing)
        if not differing:  # the same voxels can be placed otherwise, by a setting or a header
            yield from _changed_metric(mask, before, after)


def _changed_metric(
    mask: tuple[str, str], before: Mapping[str, Any], after: Mapping[str, Any]
) -> Iterator[Change]:
    # Work in the background may still have been due, so a value that was lacking is no change.
    for name in (
        name
        for name in METRICS
        if name in before and (before[name] is not None or name not in OPINION.gives)
    ):
        then, now = (None if row[name] is None else f"{row[name]:.6g}" for row in (before, after))
        if then != now:
            yield Change(*mask, name, then, now)
            return


def _changed_inputs(old: Inputs, new: Inputs) -> list[Change]:
    then, now = ({(c, m, what): value for c, m, what, value in rows} for rows in (old, new))
    return [Change(*k, then.get(k), now.get(k)) for k in then | now if then.get(k) != now.get(k)]
