"""What each series of the folder is, and a lead's changes to that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from ...core.case import CaseFiles
from ...core.errors import ConflictError
from ...core.text import counted, natural_key
from ...discovery.added import paths_by_slot
from ...discovery.mapping import Mapping, SeriesRole
from ...discovery.settings import Settings
from ...discovery.survey import SeriesRow, Survey
from ...store import files, reviews
from ..access.user import User
from ..preparation.watcher import LAST_LOOK, MAPPING, Watcher
from ..revisions import ROLES, Revisions, revise
from ..setup import PROBLEMS
from . import renaming

_CASES_SHOWN = 6
_MOST_TOUCHED_SHOWN = 200

Effect = Literal["mask gone", "other mask", "other expert", "other scan"]


class RoleChange(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    series: Annotated[str, Field(description="Its pattern, or a part that no other has")]
    role: SeriesRole
    name: str = ""


@dataclass(frozen=True)
class Roles:
    series: list[SeriesRow]
    counts: dict[str, int]  # of cases, and of those that have a scan, an expert and each method
    problems: list[str]
    revision: int


@dataclass(frozen=True)
class Touched:
    case: str
    method: str
    records: int  # reviews, or a correction
    effect: Effect


@dataclass(frozen=True)
class ChangedRoles(Roles):
    examples: dict[str, dict[str, list[str]]]  # the files of the first few cases
    touched: list[Touched]  # the first few
    touched_count: int
    applied: bool


def get_roles(watcher: Watcher, user: User) -> Roles:
    user.require("lead")
    with watcher.db.read() as session:
        last = LAST_LOOK.get(session)
        return Roles(last.series, last.counts, PROBLEMS.get(session), Revisions(session).of(ROLES))


def change_roles(
    watcher: Watcher,
    user: User,
    changes: Sequence[RoleChange],
    *,
    afresh: bool = False,
    preview: bool = False,
    agreed: bool = False,
    revision: int | None = None,
) -> ChangedRoles:
    """Give series other roles or names. A change that touches reviews has to be agreed to."""
    user.require("lead")
    with watcher.looking:
        before = watcher.refresh()
        settings, renamed = watcher.settings(), dict[str, str]()

        def change(mapping: Mapping) -> Mapping:
            for one in changes:
                old = mapping.find(one.series)
                _require_free(old.pattern, before)
                mapping = mapping.with_role(old.pattern, one.role, one.name)
                if (new := mapping.find(old.pattern)).role == old.role == "method":
                    renamed[old.name] = new.name
            return mapping

        after = watcher.survey(settings, change=change, afresh=afresh)
        with watcher.db.read() as session:
            renamed = _whole_renamings(session, renamed, before, after, settings)
            touched = _touched(session, before, after, renamed)
        count = sum(one.records for one in touched)
        if count and not (preview or agreed):
            raise ConflictError(
                f"this change touches {counted(count, 'review')}, such as of {touched[0].method} "
                f"in case {touched[0].case}; look at the preview, and then agree to it"
            )
        if not preview:
            told = {one.series: f"{one.role} {one.name}".strip() for one in changes}
            with watcher.db.write() as session:
                if revise(session, user, ROLES, revision, told or {"the reading": "afresh"}):
                    MAPPING.put(session, after.mapping)
                    for old, new in renamed.items():
                        renaming.follow_method(session, user, old, new)
            after = watcher.refresh()
    with watcher.db.read() as session:
        number = Revisions(session).of(ROLES)
    first = sorted(after.cases, key=natural_key)[:_CASES_SHOWN]
    return ChangedRoles(
        after.series,
        after.counts,
        after.problems,
        number,
        {case: paths_by_slot(after.cases[case]) for case in first},
        touched[:_MOST_TOUCHED_SHOWN],
        count,
        not preview,
    )


def _require_free(pattern: str, found: Survey) -> None:
    if not any(row.series == pattern and not row.is_set for row in found.series):
        raise ConflictError(f"{pattern} is gone, or a pattern in lesionqc.toml decides what it is")


def _whole_renamings(
    session: Session, renamed: dict[str, str], before: Survey, after: Survey, settings: Settings
) -> dict[str, str]:
    """Keep those after which all of a method's masks have a key that nothing else has had."""
    keys = {method.key for method in before.methods}
    left = {row.name for row in after.series if row.role == "method"}
    whole = {old: new for old, new in renamed.items() if old not in left and new not in keys}
    for old in whole:
        if old.casefold() in map(str.casefold, [*settings.methods, *settings.review.order]):
            raise ConflictError(f"lesionqc.toml names {old}; give it a `label` there instead")
    return {old: new for old, new in whole.items() if renaming.is_free(session, new)}


def _touched(
    session: Session, before: Survey, after: Survey, renamed: dict[str, str]
) -> list[Touched]:
    records = Counter(reviews.count_by_mask(session))
    records.update(place for place, file in files.current(session).items() if file.basis)
    touched = []
    for (case, method), count in records.items():
        old, new = (found.cases.get(case, CaseFiles(case)) for found in (before, after))
        if method in old.masks and (
            effect := _effect(old, new, method, renamed.get(method, method))
        ):
            touched.append(Touched(case, method, count, effect))
    return sorted(touched, key=lambda one: (natural_key(one.case), one.method))


def _effect(old: CaseFiles, new: CaseFiles, method: str, key: str) -> Effect | None:
    was, now = paths_by_slot(old), paths_by_slot(new)
    if key not in new.masks:
        return "mask gone"
    if was[method] != now[key]:
        return "other mask"
    if was.get("expert") != now.get("expert"):
        return "other expert"
    return "other scan" if was.get("scan") != now.get("scan") else None
