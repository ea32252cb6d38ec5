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

_COMPARED_COLUMNS = ("status", "version", "verdict", "excluded")
_FROZEN_COLUMNS = ("case", "method", *_COMPARED_COLUMNS, "suggestion", *METRICS)
_INTEGER_METRICS = ("lesions", "expert_lesions", "lesion_count_error")
_GZIP_LEVEL = 6

# What the tables depend on: each a case, a method, what it is, and its value.
Inputs = list[tuple[str, str, str, str]]


@dataclass(frozen=True)
class Snapshot:
    """The name and origin of frozen results, without their content."""

    id: int
    name: str
    created_at: str
    policy: Policy
    software: str
    author: str


@dataclass(frozen=True)
class Change:
    """One difference between frozen results and the study as it is now."""

    case: str
    method: str
    what: str
    then: str | None
    now: str | None


@dataclass(frozen=True)
class Frozen:
    """Frozen results, with what has changed since."""

    snapshot: Snapshot
    headline: str
    tables: dict[str, Findings]
    masks: list[dict[str, Any]]
    changes: list[Change]  # from then to now
    masks_only: bool  # it is too old to tell of changed facts, methods and single reviews


def freeze(reports: Reports, user: User, name: str, policy: Policy) -> Snapshot:
    """Return the snapshot of the current results, after storing them under a name.

    The finished report is stored too, so that no later release shows them otherwise.
    """
    user.require("lead")
    db, results = reports.db, reports.results
    name = " ".join(name.split())
    if not name:
        raise InputError("give the frozen results a name")
    work = progress(db, user)
    if waiting := max(work.preparing, work.making):
        raise ConflictError(
            f"{counted(waiting, 'case is', 'cases are')} still being prepared; freeze after that"
        )
    with db.write() as session:  # so that the results hold all that the background has done
        values.note_change(session)
    evaluation = results.evaluation(user)
    content = {
        "headline": evaluation.headline,
        "masks": _mask_rows(evaluation),
        "inputs": _inputs(db, evaluation),
        "tables": {
            key: vars(table) for key, table in results.all_tables(evaluation, policy).items()
        },
        "report": reports.report(user, policy, evaluation=evaluation, name=name),
    }
    packed = gzip.compress(json.dumps(content).encode(), _GZIP_LEVEL)
    with db.write() as session:
        if any(earlier.name == name for earlier in frozen.newest_first(session)):
            raise ConflictError(f"results were already frozen as {name}; choose another name")
        record = FrozenResults(
            name=name, policy=policy, software=__version__, content=packed, user_id=user.id
        )
        session.add(record)
    return _read(db, user, record.id)[0]


def list_snapshots(db: Database, user: User) -> list[Snapshot]:
    """Return the study's snapshots, newest first."""
    with db.read() as session:
        Visibility.of(session, user).require("verdicts")
        return [_describe(record) for record in frozen.newest_first(session)]


def open_snapshot(db: Database, results: Results, user: User, snapshot_id: int) -> Frozen:
    """Return frozen results, compared with the current ones."""
    snapshot, content = _read(db, user, snapshot_id)
    evaluation = results.evaluation(user)
    changes = list(_changed_masks(content["masks"], _mask_rows(evaluation)))
    if "inputs" in content:
        changes += _changed_inputs(content["inputs"], _inputs(db, evaluation))
    tables = {key: Findings(**table) for key, table in content["tables"].items()}
    return Frozen(
        snapshot, content["headline"], tables, content["masks"], changes, "inputs" not in content
    )


def frozen_report(db: Database, user: User, snapshot_id: int) -> str:
    """Return the HTML of the report as it was frozen."""
    return str(_read(db, user, snapshot_id)[1]["report"])


def _describe(record: FrozenResults) -> Snapshot:
    return Snapshot(
        record.id,
        record.name,
        record.created_at,
        record.policy,
        record.software,
        record.author.name,
    )


def _read(db: Database, user: User, snapshot_id: int) -> tuple[Snapshot, dict[str, Any]]:
    """Return a snapshot, and the content that `freeze` stored with it."""
    with db.read() as session:
        Visibility.of(session, user).require("verdicts")
        record = frozen.get(session, snapshot_id)
        if record is None:
            raise NotFoundError(f"there are no frozen results with the number {snapshot_id}")
        snapshot, packed = _describe(record), record.content
    return snapshot, json.loads(gzip.decompress(packed))


def _mask_rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Return the frozen columns of each mask, as JSON can hold them."""

    def as_json(name: str, cell: Any) -> Any:
        if cell != cell:  # NaN, which stands for undefined
            return None
        return int(cell) if name in _INTEGER_METRICS else cell

    rows = zip(*(evaluation.columns[name].tolist() for name in _FROZEN_COLUMNS), strict=True)
    return [
        {name: as_json(name, cell) for name, cell in zip(_FROZEN_COLUMNS, row, strict=True)}
        for row in rows
    ]


def _inputs(db: Database, evaluation: Evaluation) -> Inputs:
    """Return all that the tables depend on, apart from the masks."""
    scores = evaluation.scores
    with db.read() as session:
        verdicts = reviews.given_verdicts(session)
    inputs: Inputs = [
        (review.case, review.method, f"verdict of {review.reviewer}", review.verdict)
        for review in verdicts
    ]
    inputs += [
        ("", method.key, "compared", "yes" if method.compared else "no")
        for method in evaluation.methods
    ]
    inputs += [
        (case, "", "subject", subject)
        for case, subject in zip(scores.cases, scores.subjects, strict=True)
    ]
    inputs += [
        (case, "", f"fact {fact}", level)
        for fact, levels in scores.facts.items()
        for case, level in zip(scores.cases, levels, strict=True)
        if level
    ]
    return inputs


def _changed_masks(
    frozen_rows: list[dict[str, Any]], current_rows: list[dict[str, Any]]
) -> Iterator[Change]:
    """Yield the masks that are new or gone, and what differs in the others."""
    frozen_masks, current_masks = (
        {(row["case"], row["method"]): row for row in rows} for rows in (frozen_rows, current_rows)
    )
    for mask in frozen_masks | current_masks:
        if mask not in frozen_masks or mask not in current_masks:
            yield Change(*mask, "new mask" if mask in current_masks else "mask gone", None, None)
            continue
        before, after = frozen_masks[mask], current_masks[mask]
        changed_columns = [name for name in _COMPARED_COLUMNS if before[name] != after[name]]
        yield from (Change(*mask, name, before[name], after[name]) for name in changed_columns)
        # The same voxels can be placed otherwise, by a setting or a header.
        if not changed_columns and (change := _first_changed_metric(mask, before, after)):
            yield change


def _first_changed_metric(
    mask: tuple[str, str], before: Mapping[str, Any], after: Mapping[str, Any]
) -> Change | None:
    """Return the first metric of a mask that differs in its first six digits, if any."""
    for name in METRICS:
        # Work in the background may still have been due, so a value that was lacking is no change.
        if name not in before or (before[name] is None and name in OPINION.gives):
            continue
        old_text, new_text = (
            None if row[name] is None else f"{row[name]:.6g}" for row in (before, after)
        )
        if old_text != new_text:
            return Change(*mask, name, old_text, new_text)
    return None


def _changed_inputs(frozen_inputs: Inputs, current_inputs: Inputs) -> list[Change]:
    before, after = (
        {(case, method, what): value for case, method, what, value in inputs}
        for inputs in (frozen_inputs, current_inputs)
    )
    return [
        Change(*key, before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    ]
