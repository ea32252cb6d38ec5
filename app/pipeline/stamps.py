"""The cache keys of a case's stages, worked out without opening its files."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.case import CaseFiles, Roots, Source
from ..discovery.listing import ants_affine_of, b_values_of, companions
from .stage import Stage

_KEY_BYTES = 10


@dataclass(frozen=True)
class Stamps:
    case: str  # changes with anything that is known of the case's files
    stages: dict[str, str]
    masks: dict[str, str]  # each covers the expert's files too, as a mask's version does


def stamp(case: CaseFiles, roots: Roots, stages: Sequence[Stage]) -> Stamps:
    """Return the keys of a case, its stages and its masks, from its files' sizes and times."""
    parts = {name: _describe(value, roots) for name, value in vars(case).items()}
    if case.scan:
        parts["scan"] = parts["scan"], _stat(roots.as_text(b_values_of(case.scan.paths[0])))
    keys: dict[str, str] = {}
    for stage in stages:
        earlier_keys = [keys[earlier.name] for earlier in stage.after]
        keys[stage.name] = _digest(
            stage.version, [parts[name] for name in stage.inputs], earlier_keys
        )
    masks = parts["masks"]
    assert isinstance(masks, dict)
    by_mask = {
        method: _digest(description, parts["expert"]) for method, description in masks.items()
    }
    return Stamps(_digest(parts, keys), keys, by_mask)


def _describe(value: object, roots: Roots) -> object:
    """Return a part of a case, with each source as text that changes whenever its files do."""
    if isinstance(value, dict):
        return {name: _describe(value[name], roots) for name in sorted(value)}
    if not isinstance(value, Source):
        return value
    paths = [*value.paths, *filter(None, [value.transform, value.reference])]
    paths += filter(None, [value.transform and ants_affine_of(value.transform)])
    paths += [companion for path in paths for companion in companions(path)]
    return repr((tuple(vars(value).values()), [_stat(roots.as_text(path)) for path in paths]))


def _stat(path: str) -> tuple[int, int, int] | None:
    """Return a file's size and two times in ns, or None if it is gone."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    # The time of the last change to the inode shows a copy that kept the old modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=_KEY_BYTES).hexdigest()
