"""Whether a case's files have changed, told without opening them."""

import hashlib
import os
from dataclasses import dataclass

from ..core.case import CaseFiles, Source
from ..core.words import EXPERT, SCAN
from ..discovery.walk import companions
from .task import Roots

MEASURING = 1  # raise it when metrics, hints or layers change, and every case is prepared again


@dataclass(frozen=True)
class Stamps:
    case: str
    masks: dict[str, str]  # each covers the expert's files too, as a mask's version does


def stamp(case: CaseFiles, roots: Roots) -> Stamps:
    expert = _describe(case.expert, roots)
    masks = {key: _digest(_describe(source, roots), expert) for key, source in case.masks.items()}
    context = {SCAN: _describe(case.scan, roots), EXPERT: expert}
    return Stamps(_digest(context, masks, case.modality, case.hemisphere, case.subject), masks)


def _describe(source: Source | None, roots: Roots) -> object:
    if source is None:
        return None
    paths = [*source.paths, *filter(None, [source.transform])]
    paths += [other for path in paths for other in companions(path)]
    return tuple(source), [_stat(roots.spell(path)) for path in paths]


def _stat(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    # The time of the last change to the inode shows a copy that kept the old modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr((MEASURING, parts)).encode(), digest_size=10).hexdigest()
