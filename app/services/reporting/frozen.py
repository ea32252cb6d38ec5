"""Results frozen under a name, and what has changed since."""

import gzip
import json
from dataclasses import dataclass
from typing import Any

from ... import __version__
from ...core.errors import ConflictError, NotFoundError
from ...core.words import METRICS, Policy
from ...store import frozen as snapshots
from ..access.user import User
from ..access.visibility import Sight
from ..reviewing.assignments import progress
from ..study import Study
from . import results
from .report import report

_COMPARED = ("status", "version", "verdict", "excluded")
_KEPT = ("case", "method", *_COMPARED, "suggestion", *METRICS)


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
    tables: dict[str, Any]
    masks: list[dict[str, Any]]
    changes: list[Change]  # from then to now


def freeze(study: Study, user: User, name: str, policy: Policy) -> Snapshot:
    """The finished report is kept too, so that no later release can show it differently."""
    user.require("lead")
    if waiting := progress(study, user).preparing:
        raise ConflictError(
            f"{waiting:,} cases are still being prepared; freeze when they are done"
        )
    state = results.evaluation(study, user)
    tables = state.general | state.policies[policy] | results.intervals(study, state, policy)
    content = {
        "headline": state.headline,
        "tables": {key: vars(table) for key, table in tables.items()},
        "masks": _masks(state),
        "report": report(study, user, policy, of=state, name=name),
    }
    packed = gzip.compress(json.dumps(content).encode(), 6)
    with study.db.write() as connection:
        if any(row.name == name for row in snapshots.describe_all(connection)):
            raise ConflictError(f"results were already frozen as {name}; choose another name")
        details = {"name": name, "policy": policy, "software": __version__, "content": packed}
        snapshot_id = snapshots.add(connection, user_id=user.id, **details)
    return _stored(study, user, snapshot_id)[0]


def list_snapshots(study: Study, user: User) -> list[Snapshot]:
    Sight.of(study, user).require_visible("verdicts")
    with study.db.read() as connection:
        return [Snapshot(**row._asdict()) for row in snapshots.describe_all(connection)]


def open_snapshot(study: Study, user: User, snapshot_id: int) -> Frozen:
    snapshot, content = _stored(study, user, snapshot_id)
    then, now = (
        {(row["case"], row["method"]): row for row in masks}
        for masks in (content["masks"], _masks(results.evaluation(study, user)))
    )
    changes = []
    for mask in then | now:
        if mask not in then or mask not in now:
            changes.append(Change(*mask, "new mask" if mask in now else "mask gone", None, None))
        else:
            differing = (what for what in _COMPARED if then[mask][what] != now[mask][what])
            changes += [
                Change(*mask, what, then[mask][what], now[mask][what]) for what in differing
            ]
    return Frozen(snapshot, content["headline"], content["tables"], content["masks"], changes)


def frozen_report(study: Study, user: User, snapshot_id: int) -> str:
    return str(_stored(study, user, snapshot_id)[1]["report"])


def _stored(study: Study, user: User, snapshot_id: int) -> tuple[Snapshot, dict[str, Any]]:
    Sight.of(study, user).require_visible("verdicts")
    with study.db.read() as connection:
        row = snapshots.get(connection, snapshot_id)
    if row is None:
        raise NotFoundError(f"there are no frozen results with the number {snapshot_id}")
    stored = row._asdict()
    content = json.loads(gzip.decompress(stored.pop("content")))
    return Snapshot(**stored), content


def _masks(state: results.Evaluation) -> list[dict[str, Any]]:
    rows = zip(*(state.columns[name] for name in _KEPT), strict=True)
    return [dict(zip(_KEPT, row, strict=True)) for row in rows]
