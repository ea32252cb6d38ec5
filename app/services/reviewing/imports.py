"""Ratings from elsewhere: PALS's list, a spreadsheet, or our own export. Nothing is overwritten."""

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from sqlalchemy import Connection

from ...core.errors import InputError
from ...core.limits import MAX_NOTE_CHARS
from ...core.text import decode, folded
from ...core.words import CORRECTED, VERDICTS, Verdict
from ...store import cases, reviews
from ...store.common import Record, Values
from ...tables.facts import CaseIndex
from ...tables.read import CASE_COLUMNS, Table, column_key, read_table
from ..access.credentials import find_or_add
from ..access.user import User
from ..preparation.jobs import wait_until_prepared
from ..standing import latest_reviews
from ..study import Study
from .verdicts import append

_VERDICT_COLUMNS = ("verdict", "rating", "qc", "qc_rating", "decision", "result", "flag")
_PASSES = {"pass", "passed", "ok", "good", "accept", "accepted", "approved"}
_FAILS = {"fail", "failed", "bad", "reject", "rejected", "flagged"}


@dataclass(frozen=True)
class Rating:
    line: int
    case: str
    method: str
    verdict: str
    reviewer: str
    reasons: str = ""
    note: str = ""
    version: str = ""
    decision: bool = False
    skipped: str | None = None  # why


@dataclass(frozen=True)
class Import:
    id: str  # for undoing it
    added: int
    skipped: int
    ratings: list[Rating]


def import_ratings(
    study: Study,
    user: User,
    content: bytes,
    name: str,
    *,
    method: str = "",
    reviewer: str = "imported",
    flag: Verdict = "poor",
    preview: bool = True,
) -> Import:
    """`method` and `reviewer` fill in what the file leaves out; `flag` is what "fail" means."""
    user.require("lead")
    methods = study.setup().methods
    keys = {column_key(text): m.key for m in methods for text in (m.label, m.key)}
    only = [m.key for m in methods if m.key != CORRECTED]
    method = method or (only[0] if len(only) == 1 else "")
    ratings = list(_read(content, name, keys, method, reviewer, flag))
    with study.db.read() as connection:
        index = CaseIndex(
            {case: case for case, row in cases.inventory(connection).items() if row.present}
        )
    ratings = [_resolved(rating, index, keys) for rating in ratings]
    ids = list({rating.case for rating in ratings if not rating.skipped})
    wait_until_prepared(study, ids)

    batch = secrets.token_urlsafe(12)
    with study.db.read() if preview else study.db.write() as connection:
        masks = {
            (m.case, m.method): m for m in cases.masks_of(connection, ids, "version", "digest")
        }
        ratings = _without_conflicts(connection, ratings, ids, masks)
        taken = [rating for rating in ratings if not rating.skipped]
        if not preview:
            names = dict.fromkeys(rating.reviewer for rating in taken)
            authors = {name: find_or_add(connection, name, "reviewer").id for name in names}
            shared = {"origin": f"imported by {user.name}", "batch": batch}
            append(
                connection,
                [
                    _review(rating, masks[rating.case, rating.method], authors[rating.reviewer])
                    | shared
                    for rating in taken
                ],
            )
    return Import(batch, len(taken), len(ratings) - len(taken), ratings)


def _read(
    content: bytes, name: str, keys: dict[str, str], method: str, reviewer: str, flag: Verdict
) -> Iterator[Rating]:
    table = read_table(content, name)
    case = table.column(CASE_COLUMNS)
    verdict = table.column(_VERDICT_COLUMNS)
    named = table.column(("method", "tool", "algorithm", "model"))
    # Either a column of verdicts, or a column for each method.
    wide = {} if verdict else {column: keys[column] for column in table.columns if column in keys}
    if not (method or named or wide):
        raise InputError(f"{name} does not say which method was rated; choose one")
    if len(table.columns) == 1 and not content.startswith(b"PK"):  # as PALS writes it
        for line, text in enumerate(decode(content, name).splitlines(), 1):
            if (written := text.strip().strip('"')) and column_key(written) != case:
                yield Rating(line, PurePosixPath(written).name, method, flag, reviewer)
        return
    case = table.require(CASE_COLUMNS)
    columns = wide or {table.require(_VERDICT_COLUMNS): method}
    for line in table.rows:
        for column, default in columns.items():
            word = folded(table.value(line, column))
            word = "pass" if word in _PASSES else flag if word in _FAILS else word
            rating = Rating(
                line,
                table.rows[line].get(case, ""),
                table.value(line, named) or default,
                word,
                reviewer,
            )
            # In a full history, a blank verdict withdraws an earlier one.
            if word or "origin" in table.columns:
                yield from _with_details(rating, table)


def _with_details(rating: Rating, table: Table) -> Iterator[Rating]:
    def cell(*names: str) -> str:
        return table.value(rating.line, table.column(names))

    rating = replace(rating, reasons=cell("reasons", "reason"), version=cell("version"))
    note = cell("note", "notes", "comment", "comments")
    decision = "origin" in table.columns and cell("decision").casefold() == "yes"
    written = cell("reviewer", "rater") or rating.reviewer
    # Our own exports list everyone behind a verdict. Elsewhere "Surname, Name" is one person.
    for name in (
        written.split(",") if "reviewed_at" in table.columns else [written.replace(",", " ")]
    ):
        yield replace(rating, reviewer=" ".join(name.split()), note=note, decision=decision)


def _resolved(rating: Rating, index: CaseIndex, keys: dict[str, str]) -> Rating:
    found, method = index.find(rating.case), keys.get(column_key(rating.method))
    why = None
    if not found:
        why = "no such case"
    elif method is None:
        why = "no such method"
    elif rating.verdict and rating.verdict not in VERDICTS:
        why = f"the verdict is not one of {', '.join(VERDICTS)} or fail"
    elif len(rating.note) > MAX_NOTE_CHARS:
        why = f"the note has over {MAX_NOTE_CHARS:,} characters"
    case = found[0] if found else rating.case
    return replace(rating, case=case, method=method or rating.method, skipped=why)


def _without_conflicts(
    connection: Connection,
    ratings: list[Rating],
    ids: list[str],
    masks: dict[tuple[str, str], Record],
) -> list[Rating]:
    def author_and_mask(rating: Rating) -> tuple[object, ...]:
        return rating.reviewer.casefold(), rating.decision, rating.case, rating.method

    history: dict[tuple[str, str], list[Record]] = {key: [] for key in masks}
    for review in reviews.of_cases(connection, ids):
        history.setdefault((review.case, review.method), []).append(review)
    last = {author_and_mask(rating): rating for rating in ratings if not rating.skipped}

    def why_not(rating: Rating) -> str | None:
        mask = masks.get((rating.case, rating.method))
        if mask is None or mask.version is None:
            return "the mask is missing or unreadable"
        if last[author_and_mask(rating)] is not rating:
            return "a later line replaces it"
        if not rating.verdict:
            return "it withdraws a verdict"
        if re.fullmatch("[0-9a-f]{16}", rating.version) and rating.version != mask.version:
            return "the mask has changed since"
        given = latest_reviews(history[rating.case, rating.method], mask.version)
        if rating.decision and any(review.decision and review.verdict for review in given):
            return "a lead has decided on this mask already"
        if any(r.verdict and r.reviewer.casefold() == rating.reviewer.casefold() for r in given):
            return f"{rating.reviewer} has reviewed this mask already"
        return None

    return [
        rating if rating.skipped else replace(rating, skipped=why_not(rating)) for rating in ratings
    ]


def _review(rating: Rating, mask: Record, user_id: int) -> Values:
    return {
        "case": mask.case,
        "method": mask.method,
        "version": mask.version,
        "mask_digest": mask.digest,
        "user_id": user_id,
        "verdict": rating.verdict,
        "reasons": [tag.strip() for tag in rating.reasons.split(";") if tag.strip()],
        "note": rating.note,
        "decision": rating.decision,
    }
