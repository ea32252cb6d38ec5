"""What each series of the folder is taken for, and a lead's changes to that."""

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
from ...discovery.mapping import SeriesRole, StudyMapping
from ...discovery.settings import Settings
from ...discovery.survey import SeriesRow, Survey
from ...store import files, reviews
from ..access.user import User
from ..preparation.watcher import LAST_SURVEY, MAPPING, Watcher
from ..revisions import ROLES_OF_SERIES, Revisions, revise
from ..setup import PROBLEMS
from . import renaming

_MAX_EXAMPLE_CASES = 6
_MAX_TOUCHED_SHOWN = 200

Effect = Literal["mask gone", "other mask", "other expert", "other scan"]


class RoleChange(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    series: Annotated[str, Field(description="Its pattern, or a part that no other has")]
    role: SeriesRole
    name: str = ""


@dataclass(frozen=True)
class Roles:
    """The series of a study's folder, each with its series role."""

    series: list[SeriesRow]
    counts: dict[str, int]  # of cases, and of those that have a scan, an expert and each method
    problems: list[str]
    revision: int


@dataclass(frozen=True)
class Touched:
    """A mask with reviews or a correction, whose files a change of series roles affects."""

    case: str
    method: str
    records: int  # reviews, or a correction
    effect: Effect


@dataclass(frozen=True)
class ChangedRoles(Roles):
    """The series after a change of their roles, with what it does to the cases."""

    examples: dict[str, dict[str, list[str]]]  # the files of the first few cases
    touched: list[Touched]  # the first few
    touched_count: int  # of records, in all touched masks
    applied: bool


def get_roles(watcher: Watcher, user: User) -> Roles:
    """Return the series and their roles, as the last survey found them."""
    user.require("lead")
    with watcher.db.read() as session:
        survey = LAST_SURVEY.get(session)
        revision = Revisions(session).of(ROLES_OF_SERIES)
        return Roles(survey.series, survey.counts, PROBLEMS.get(session), revision)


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
    """Return the series after giving some of them other roles or names, and what that touches.

    `afresh` forgets the stored mapping first, and a `preview` saves no change. A change that
    touches reviews raises ConflictError unless it is `agreed`.
    """
    user.require("lead")
    with watcher.surveying:
        old_survey = watcher.refresh()
        settings = watcher.settings()
        new_keys: dict[str, str] = {}  # of methods, by their old keys

        def apply_changes(mapping: StudyMapping) -> StudyMapping:
            for change in changes:
                old_series = mapping.find(change.series)
                _require_changeable(old_series.pattern, old_survey)
                mapping = mapping.with_role(old_series.pattern, change.role, change.name)
                new_series = mapping.find(old_series.pattern)
                if new_series.role == old_series.role == "method":
                    new_keys[old_series.name] = new_series.name
            return mapping

        survey = watcher.survey(settings, change=apply_changes, afresh=afresh)
        with watcher.db.read() as session:
            renamings = _whole_renamings(session, new_keys, old_survey, survey, settings)
            touched_masks = _touched_masks(session, old_survey, survey, renamings)
        record_count = sum(mask.records for mask in touched_masks)
        if record_count and not (preview or agreed):
            example = touched_masks[0]
            raise ConflictError(
                f"this change touches {counted(record_count, 'review')}, such as of "
                f"{example.method} in case {example.case}; "
                "look at the preview, and then agree to it"
            )
        if not preview:
            with watcher.db.write() as session:
                if revise(session, user, ROLES_OF_SERIES, revision, _as_fields(changes)):
                    MAPPING.put(session, survey.mapping)
                    for old_key, new_key in renamings.items():
                        renaming.rename_method(session, user, old_key, new_key)
            survey = watcher.refresh()
    with watcher.db.read() as session:
        new_revision = Revisions(session).of(ROLES_OF_SERIES)
    example_ids = sorted(survey.cases, key=natural_key)[:_MAX_EXAMPLE_CASES]
    return ChangedRoles(
        series=survey.series,
        counts=survey.counts,
        problems=survey.problems,
        revision=new_revision,
        examples={case: paths_by_slot(survey.cases[case]) for case in example_ids},
        touched=touched_masks[:_MAX_TOUCHED_SHOWN],
        touched_count=record_count,
        applied=not preview,
    )


def _as_fields(changes: Sequence[RoleChange]) -> dict[str, str]:
    """Return the changes as a revision records them: the new role and name, by series."""
    fields = {change.series: f"{change.role} {change.name}".strip() for change in changes}
    return fields or {"the reading": "afresh"}


def _require_changeable(pattern: str, survey: Survey) -> None:
    if not any(row.series == pattern and not row.is_set for row in survey.series):
        raise ConflictError(f"{pattern} is gone, or a pattern in lesionqc.toml decides what it is")


def _whole_renamings(
    session: Session,
    new_keys: dict[str, str],
    old_survey: Survey,
    new_survey: Survey,
    settings: Settings,
) -> dict[str, str]:
    """Return those of `new_keys` that give all of a method's masks a key that no other has had."""
    keys_before = {method.key for method in old_survey.methods}
    keys_after = {row.name for row in new_survey.series if row.role == "method"}
    renamings = {
        old_key: new_key
        for old_key, new_key in new_keys.items()
        if old_key not in keys_after and new_key not in keys_before
    }
    for old_key in renamings:
        if old_key.casefold() in map(str.casefold, [*settings.methods, *settings.review.order]):
            raise ConflictError(f"lesionqc.toml names {old_key}; give it a `label` there instead")
    return {
        old_key: new_key
        for old_key, new_key in renamings.items()
        if renaming.is_free(session, new_key)
    }


def _touched_masks(
    session: Session, old_survey: Survey, new_survey: Survey, renamings: dict[str, str]
) -> list[Touched]:
    """Return the reviewed or corrected masks whose files differ between two surveys, in order."""
    record_counts = Counter(reviews.count_by_mask(session))
    record_counts.update(
        (case, slot) for (case, slot), file in files.current(session).items() if file.basis
    )
    masks = []
    for (case, method), count in record_counts.items():
        old_files = old_survey.cases.get(case, CaseFiles(case))
        if method not in old_files.masks:
            continue
        new_files = new_survey.cases.get(case, CaseFiles(case))
        if effect := _effect(old_files, new_files, method, renamings.get(method, method)):
            masks.append(Touched(case, method, count, effect))
    return sorted(masks, key=lambda mask: (natural_key(mask.case), mask.method))


def _effect(
    old_files: CaseFiles, new_files: CaseFiles, old_key: str, new_key: str
) -> Effect | None:
    """Return the gravest change to the files behind one mask, or None if there is none."""
    old_paths, new_paths = paths_by_slot(old_files), paths_by_slot(new_files)
    if new_key not in new_files.masks:
        return "mask gone"
    if old_paths[old_key] != new_paths[new_key]:
        return "other mask"
    if old_paths.get("expert") != new_paths.get("expert"):
        return "other expert"
    return "other scan" if old_paths.get("scan") != new_paths.get("scan") else None
