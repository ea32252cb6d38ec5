"""An account of what was found in the folder, paired and skipped, and why."""

from collections import Counter
from dataclasses import dataclass

from ...core.errors import ConflictError, NotFoundError
from ...discovery.settings import read_settings
from ...store import preferences, reviews
from ..access.user import User
from ..study import Study
from ..workspace.folder import find_settings
from ..workspace.scanning import layout_title
from .jobs import Job, recompute
from .recording import all_measurements
from .watcher import refresh


@dataclass(frozen=True)
class MethodOverview:
    key: str
    label: str
    compared: bool
    statuses: dict[str, int]
    in_doubt: int  # masks that may be in another space
    space_confirmed: bool


@dataclass(frozen=True)
class Orphan:
    case: str
    method: str
    reviews: int


@dataclass(frozen=True)
class Overview:
    layout: str
    settings: str | None
    methods: list[MethodOverview]
    skipped: list[tuple[str, str]]  # the first few thousand
    skipped_count: int
    facts_table: str | None
    facts: list[str]
    unmatched: list[str]  # rows of the table of facts that fit no case
    orphans: list[Orphan]  # reviews whose mask is gone; they count again when it returns


def overview(study: Study, user: User) -> Overview:
    user.require("lead")
    setup = study.setup()
    masks = list(all_measurements(study, "method", "status", "version", "alignment"))
    statuses = Counter((mask.method, mask.status) for mask in masks)
    in_doubt = Counter(mask.method for mask in masks if mask.version and not mask.alignment)
    with study.db.read() as connection:
        stored = preferences.get(connection, "overview", "spaces")
        orphans = [Orphan(*row) for row in reviews.without_a_mask(connection) if row.reviews]
    found = stored.get("overview") or {}
    methods = [
        MethodOverview(
            method.key,
            method.label,
            method.compared,
            {status: n for (key, status), n in statuses.items() if key == method.key},
            in_doubt[method.key],
            method.key in stored.get("spaces", []),
        )
        for method in setup.methods
    ]
    return Overview(
        layout_title(found.get("layout")),
        found.get("settings"),
        methods,
        [(path, why) for path, why in found.get("skipped", [])],
        found.get("skipped_count", 0),
        found.get("facts_table"),
        list(setup.facts),
        found.get("unmatched", []),
        orphans,
    )


def confirm_space(study: Study, user: User, method: str, same: bool) -> Job:
    """Say that a method's masks are in the expert's space, whatever their grid; or take it back."""
    user.require("lead")
    if method not in (known.key for known in study.setup().methods):
        raise NotFoundError(f"there is no method {method}")
    for key, own in read_settings(find_settings(study.roots)).methods.items():
        if key.casefold() == method.casefold() and (own.space or own.transform):
            raise ConflictError(f"lesionqc.toml sets the space of {method}; change it there")
    with study.db.write() as connection:
        others = set(preferences.get(connection, "spaces").get("spaces", [])) - {method}
        preferences.put(connection, spaces=sorted(others | {method} if same else others))
    refresh(study)
    return recompute(study, user)
