"""The schema. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from ..core.words import METRICS

metadata = MetaData()

_Json = JSON(none_as_null=True)
# The same order on both databases, whatever PostgreSQL's locale.
_Ordered = Text().with_variant(Text(collation="C"), "postgresql")


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _needed(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _key(name: str) -> Column[str]:
    return Column(name, Text, primary_key=True)


def _user(name: str = "user_id", **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey("users.id"), nullable=False, **options)


# What people did. None of it can be rebuilt, and none of it depends on a file being present.

users = Table(
    "users",
    metadata,
    _id(),
    _needed("name", unique=True),
    _needed("role"),
    _needed("active", Boolean),
    _needed("preferences", _Json),
)
credentials = Table(
    "credentials",
    metadata,
    _id(),
    _user(),
    _needed("kind"),
    _needed("digest", unique=True),  # of the secret, which is never stored
    _needed("label"),
    _needed("created_at"),
    Column("expires_at", Text),
)
reviews = Table(
    "reviews",
    metadata,
    _id(),
    _needed("case"),
    _needed("method"),
    _needed("version"),
    Column("mask_digest", Text),  # without the expert's, to tell which of the two changed
    _user(),
    Column("verdict", Text),
    _needed("reasons", _Json),
    _needed("note"),
    _needed("decision", Boolean),  # a lead's, which settles a dispute
    _needed("origin"),  # blank, or how it came about: imported, carried forward, undone
    Column("batch", Text, index=True),  # names the request, so that sending it twice is harmless
    _needed("created_at"),
    Index("ix_reviews_case", "case", "method"),
)
exclusions = Table(
    "exclusions",
    metadata,
    _id(),
    _needed("case", index=True),
    _user(),
    Column("reason", Text),  # none takes the case back in
    _needed("note"),
    _needed("created_at"),
)
final_choices = Table(
    "final_choices",
    metadata,
    _key("case"),
    _needed("method"),
    _needed("version"),
    _user(),
    _needed("created_at"),
)
added_files = Table(
    "added_files",
    metadata,
    _id(),
    _needed("case", index=True),
    _needed("slot"),  # scan, expert, corrected or a method; the latest row counts
    Column("path", Text),  # none withdraws the file
    _user(),
    _needed("origin"),
    _needed("created_at"),
)
draft_steps = Table(
    "draft_steps",
    metadata,
    _id(),
    _needed("case", index=True),
    _user(),
    _needed("action"),
    _needed("mask", LargeBinary),  # as it stands after the step
    Column("replaces", Integer),  # the correction in added_files that its author knows of
)
marks = Table(
    "marks",
    metadata,
    _key("case"),
    _key("kind"),  # later, assigned or claimed
    _user(primary_key=True),
    _needed("created_at"),
)
snapshots = Table(
    "snapshots",
    metadata,
    _id(),
    _needed("name", unique=True),
    _user(),
    _needed("created_at"),
    _needed("policy"),
    _needed("software"),
    _needed("content", LargeBinary),
)
preferences = Table("preferences", metadata, _key("key"), Column("value", _Json))

# What follows from the files and from the tables above.

cases = Table(
    "cases",
    metadata,
    _key("id"),
    _needed("sort_key", _Ordered),
    _needed("subject"),
    _needed("present", Boolean),
    _needed("files", _Json),
    _needed("stamp"),
    _needed("facts", _Json),
    _needed("due", Boolean),
    _needed("priority", Double),
    Column("failed", Boolean),  # for a cause that may pass, such as a share that did not answer
    Column("picture", Text),
    Column("expert_digest", Text),
    Column("expert_side", Text),
    Column("in_template", Boolean),
    Column("notes", _Json),
    _needed("state"),
    _needed("open", Boolean),  # some mask still needs a review
    _needed("concern", Double),
    Column("excluded", Text),
    Column("finals", _Json),  # the methods that may be final; the lab's order picks one
    _needed("has_final", Boolean),
    Index("ix_cases_order", "present", "sort_key"),
    Index("ix_cases_due", "due", "present", "priority"),
    Index("ix_cases_progress", "present", "excluded", "state", "open", "due", "has_final"),
)
case_facts = Table("case_facts", metadata, _key("name"), _key("value"), _key("case"))
masks = Table(
    "masks",
    metadata,
    _key("case"),
    _key("method"),
    Column("stamp", Text),
    _needed("status"),
    *(Column(name, Text) for name in ("problem", "version", "digest", "value_rule", "alignment")),
    Column("score_key", Text),
    Column("score", _Json),  # outlives a change of file, which may turn out to change no voxel
    Column("suggestion", Text),
    *(Column(name, Integer if name.endswith("lesions") else Double) for name in METRICS),
    *(Column(name, _Json) for name in ("detection", "agreement", "hints", "cohort_hints")),
    Column("hint_codes", Text),
    Column("verdict", Text, index=True),
    Column("reasons", _Json),
    *(Column(name, Text) for name in ("note", "reviewer", "reviewed_at")),
    Column("decided", Boolean),
    Column("stale", Boolean),  # it has reviews, but none of this version
)
opinions = Table(
    "opinions",  # each person's latest current review of a mask
    metadata,
    _key("case"),
    _key("method"),
    _user(primary_key=True),
    Column("verdict", Text),
    _needed("reasons", _Json),
    _needed("note"),
    _needed("reviewed_at"),
)
jobs = Table(
    "jobs",
    metadata,
    _id(),
    Column("case", Text),  # none for the whole study
    _needed("state", index=True),
    Column("error", Text),
    _needed("created_at"),
    Column("finished_at", Text),
)
