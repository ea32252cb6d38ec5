"""A row for each case of a job that makes masks, and a mapping for studies that have none."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_RECORDS_OF_CASES = (
    *("reviews", "exclusions", "final_choices", "draft_steps", "marks"),
    *("rejected_registrations", "added_files"),
)
_SMOOTHED_BY_GNB, _GNB_THRESHOLD = re.compile(r"s\d+lesion_labels_clustered.*", re.I), 0.25

Json = dict[str, Any]


def upgrade() -> None:
    _give_jobs_their_cases()
    _pin_mapping()
    with op.batch_alter_table("masks") as table:
        table.alter_column("cohort_hints", new_column_name="study_hints")


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _give_jobs_their_cases() -> None:
    """Turn each job's list of cases, and its count of those that are done, into rows."""
    jobs = _table("jobs")
    query = sa.select(jobs.c.id, jobs.c.cases, jobs.c.done, jobs.c.left_out)
    rows = []
    for job_id, cases, done, left_out in op.get_bind().execute(query).all():
        for position, case in enumerate(cases or ()):
            why_not = (left_out or {}).get(case, "")
            state = "due" if position >= done else "left out" if why_not else "made"
            place = {"job_id": job_id, "case": case, "position": position}
            rows.append(place | {"state": state, "why_not": why_not})
    # First: SQLite makes the table anew, which would delete any rows that refer to it.
    with op.batch_alter_table("jobs") as table:
        for name in ("cases", "done", "left_out"):
            table.drop_column(name)
        table.add_column(sa.Column("files_key", sa.Text))
    job_cases = op.create_table(
        "job_cases",
        sa.Column(
            "job_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("case", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("why_not", sa.Text, nullable=False),
    )
    op.create_index("ix_job_cases_state", "job_cases", ["state", "job_id", "position"])
    op.bulk_insert(job_cases, rows)


def _pin_mapping() -> None:
    """Store the mapping behind the cases of a reviewed study, as format 0001 kept none."""
    connection, values, cases = op.get_bind(), _table("preferences"), _table("cases")
    has_mapping = connection.scalar(sa.select(values.c.value).where(values.c.key == "mapping"))
    has_records = (sa.select(sa.exists().select_from(_table(name))) for name in _RECORDS_OF_CASES)
    if has_mapping or not any(map(connection.scalar, has_records)):
        return
    in_order = sa.select(cases.c.files).order_by(cases.c.present.desc(), cases.c.sort_key)
    mapping = _mapping_of(connection.scalars(in_order).all())
    connection.execute(values.insert(), {"key": "mapping", "value": mapping})


def _mapping_of(cases: Any) -> Json:
    all_series: dict[tuple[str, str, str, int], Json] = {}
    subjects = {}
    for case in cases:
        for role, name, source in _sources_of(case):
            for number, path in enumerate(source["paths"]):
                lesion = number if role == "expert" and not source.get("problem") else 0
                key = role, name, source.get("named_space", ""), lesion
                if key not in all_series:
                    patterns = {series["pattern"].casefold() for series in all_series.values()}
                    all_series[key] = _new_series(_pattern_of(path, case, patterns), *key)
                all_series[key]["files"].setdefault(case["id"], []).append(path)
                subjects[case["id"]] = case.get("subject", "")
    return {"series": list(all_series.values()), "subjects": subjects}


def _sources_of(case: Json) -> Iterator[tuple[str, str, Json]]:
    """Yield the role, name and source of each scan and mask that lies in the study's folder."""
    masks = case.get("masks", {})
    traced = (source for source in masks.values() if source["kind"] == "expert")
    sources = [
        ("scan", case.get("contrast") or "scan", case.get("scan")),
        ("expert", "expert", case.get("expert") or next(traced, None)),
        *(("method", key, source) for key, source in masks.items() if source["kind"] == "method"),
    ]
    for role, name, source in sources:
        if source and not source["paths"][0].startswith("//state/"):
            yield role, name, source


def _new_series(pattern: str, role: str, name: str, space: str, lesion: int) -> Json:
    is_smoothed = _SMOOTHED_BY_GNB.fullmatch(pattern.rpartition("/")[2].partition(".")[0])
    return {
        "pattern": pattern,
        "role": role,
        "name": name,
        "why": "it was read so when it was reviewed",
        "space": space,
        "threshold": _GNB_THRESHOLD if is_smoothed else None,
        "lesion": lesion,
        "files": {},
    }


def _pattern_of(path: str, case: Json, used_patterns: set[str]) -> str:
    """Return a path with its case's ID taken out, and a number added if that pattern is in use."""
    pattern = path
    for written_id in (case["id"], case.get("subject", ""), max(case["id"].split("_"), key=len)):
        pattern = re.sub(rf"(?<![^\W_]){re.escape(written_id)}(?![^\W_])", "{case}", path)
        if pattern != path:
            break
    numbered = (f"{pattern} {number}" if number > 1 else pattern for number in count(1))
    return next(name for name in numbered if name.casefold() not in used_patterns)
