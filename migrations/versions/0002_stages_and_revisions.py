"""Stages, kinds of mask and of job, revisions, and what a correction was made on."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KINDS = {"corrected": "correction", "manual": "expert"}


def upgrade() -> None:
    _add_tables()
    _add_columns()
    _convert_cases()
    _convert_masks()
    _record_bases()


def _add_tables() -> None:
    op.create_table(
        "revisions",
        sa.Column("case", sa.Text, primary_key=True),
        sa.Column("record", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("changed", sa.JSON, nullable=False),
        sa.Column("tab", sa.Text, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        *_signed(),
    )
    op.create_table(
        "geometries",
        sa.Column("case", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("method", sa.Text, primary_key=True),
        sa.Column("geometry", sa.Text, nullable=False),
    )
    op.create_table(
        "rejected_registrations",
        sa.Column("case", sa.Text, primary_key=True),
        sa.Column("scan", sa.Text, nullable=False),
        *_signed(),
    )
    op.create_table(
        "atlases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        *_signed(),
    )


def _signed() -> list[sa.Column[Any]]:
    return [
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), nullable=False),
        sa.Column("created_at", sa.Text, nullable=False),
    ]


def _add_columns() -> None:
    def add(table: str, name: str, kind: Any, default: Any = None) -> None:
        column = sa.Column(name, kind, nullable=default is None, server_default=default)
        op.add_column(table, column)

    add("users", "key", sa.Text, "")
    op.execute("UPDATE users SET key = name")
    add("added_files", "basis", sa.JSON)
    add("added_files", "kind", sa.Text, "method")
    op.execute("UPDATE added_files SET kind = 'correction' WHERE slot = 'corrected'")
    add("added_files", "held", sa.Boolean, sa.false())
    add("draft_steps", "basis", sa.JSON)
    add("draft_steps", "starts", sa.Boolean, sa.false())
    add("draft_steps", "tentative", sa.Boolean, sa.false())
    add("cases", "keys", sa.JSON, "{}")
    add("cases", "runs", sa.JSON, "{}")
    add("cases", "slow_due", sa.Boolean, sa.false())
    add("cases", "file_problems", sa.JSON)
    add("cases", "placement", sa.Text, "waiting")
    add("cases", "fit", sa.JSON)
    add("cases", "warp", sa.Text)
    add("cases", "expert_location", sa.JSON)
    add("masks", "location", sa.JSON)
    for metric in (
        "lesion_f1_matched",
        "volume_error_mm3",
        "surface_dice",
        "pr_auc",
        "normal_share",
        "missed_ml",
    ):
        add("masks", metric, sa.Double)
    add("masks", "lesion_count_error", sa.Integer)
    add("cases", "agreements", sa.JSON)
    add("masks", "kind", sa.Text, "method")
    add("jobs", "kind", sa.Text, "recompute")
    add("jobs", "user_id", sa.Integer)
    add("jobs", "total", sa.Integer, "0")
    add("jobs", "recipe", sa.JSON)
    add("jobs", "cases", sa.JSON)
    add("jobs", "done", sa.Integer, "0")
    add("jobs", "left_out", sa.JSON)
    add("jobs", "cancelled", sa.Boolean, sa.false())
    op.create_index("ix_cases_slow_due", "cases", ["slow_due", "present", "priority"])
    op.execute("UPDATE draft_steps SET starts = true WHERE action LIKE 'from %'")


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _convert_cases() -> None:
    """Every case is prepared again, as its pictures' layers now belong to a stage."""
    connection, cases, values = op.get_bind(), _table("cases"), _table("preferences")
    for case, files in connection.execute(sa.select(cases.c.id, cases.c.files)).all():
        files["contrast"] = files.pop("modality", "")
        for method, source in files.get("masks", {}).items():
            source["kind"] = _KINDS.get(method, "method")
        changed = {"files": files, "stamp": "", "due": True}
        connection.execute(cases.update().where(cases.c.id == case), changed)
    with op.batch_alter_table("cases") as table:
        table.drop_column("picture")

    is_found = values.c.key == "found"
    if found := connection.scalar(sa.select(values.c.value).where(is_found)):
        for method in found["methods"]:
            method["kind"] = _KINDS.get(method["key"], "method")
        connection.execute(values.update().where(is_found), {"value": found})


def _convert_masks() -> None:
    for method, kind in _KINDS.items():
        op.execute(f"UPDATE masks SET kind = '{kind}' WHERE method = '{method}'")
    op.execute("UPDATE masks SET reasons = '[]' WHERE reasons IS NULL")
    for flag in ("decided", "stale"):
        op.execute(f"UPDATE masks SET {flag} = false WHERE {flag} IS NULL")
    with op.batch_alter_table("masks") as table:
        table.drop_column("score")
        table.drop_column("score_key")
        for name in ("reasons", "decided", "stale"):
            table.alter_column(name, nullable=False)


def _record_bases() -> None:
    """No scan's digest was stored, so corrections and drafts are tied to their case's masks."""
    connection, cases, masks = op.get_bind(), _table("cases"), _table("masks")
    digests = defaultdict(set)
    originals = sa.select(masks.c.case, masks.c.digest).where(masks.c.kind != "correction")
    for query in (originals, sa.select(cases.c.id, cases.c.expert_digest)):
        for case, digest in connection.execute(query):
            if digest not in (None, "empty"):
                digests[case].add(digest)
    added, steps = _table("added_files"), _table("draft_steps")
    for table, tests in ((added, [added.c.slot == "corrected"]), (steps, [])):
        for case in connection.scalars(sa.select(table.c.case).where(*tests).distinct()).all():
            if digests[case]:
                basis = {"masks": sorted(digests[case])}
                statement = table.update().where(table.c.case == case, *tests)
                connection.execute(statement, {"basis": basis})
