"""The cohort of final masks: its tables, its overlap map and the cases behind each."""

import hashlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...anatomy.atlas import Atlas, without_side
from ...anatomy.template import STANDARD
from ...core.errors import InputError, NotFoundError
from ...core.once import once_per_key
from ...imaging.grid import Array, transform
from ...render.sheet import encode
from ...render.standard import BRAIN_BOX, draw_overlap
from ...stats.evaluation import Tables
from ...stats.findings import Count
from ...stats.table_one import MOST_LEVELS
from ...store import anatomy, values
from ...store.database import Database
from ..access.user import User
from ..access.visibility import Visibility
from ..cases.rows import Cases
from ..cases.selection import Selection
from .atlases import Atlases
from .members import Members, read_members
from .regions import LesionLoad
from .standard_masks import StandardMasks


@dataclass(frozen=True)
class Overlap:
    version: str
    cases: int
    most: int  # the cases that share the fullest voxel
    peak_mm: list[int]
    least_mm: list[int]  # the corner of the pictures
    greatest_mm: list[int]


class CohortOverview:
    def __init__(self, db: Database, cases: Cases, masks: StandardMasks, atlases: Atlases) -> None:
        self._db, self._cases, self._masks, self._atlases = db, cases, masks, atlases
        self._members, self._overlaps = once_per_key(1), once_per_key(1)

    def members(self, user: User) -> Members:
        with self._db.read() as session:
            Visibility.of(session, user).require("verdicts")
        self._cases.wait_for_verdicts(Selection(verdict="approved"))
        with self._db.read() as session:
            generation = values.GENERATION.get(session)
        return self._members(generation, lambda: read_members(self._db, self._masks))

    def once_registered(self, user: User) -> Members:
        """Return the cohort for a download, which must not lack a case that is on its way."""
        self._masks.wait_for(self.members(user).waiting)
        return self.members(user)

    def groupings(self, members: Members) -> list[str]:
        levels = {
            name: {own.facts.get(name) for own in members.with_finals} - {None}
            for name in members.facts
        }
        return [
            *(name for name, own in levels.items() if 1 < len(own) <= MOST_LEVELS),
            "lesion_side",
        ]

    def tables(self, members: Members, by: str = "", atlas: int | None = None) -> Tables:
        if by and by not in (known := [*members.facts, "lesion_side"]):
            raise InputError(f"cases cannot be grouped by {by!r}; use {', '.join(known)}")
        tables = {
            "cohort_flow": members.flow(),
            "cohort_table": members.described(by),
            "cohort_sides": members.sides(),
        }
        if atlas is not None or self._atlases.kept():
            tables["cohort_regions"] = self.load_on_kept(members, atlas).by_frequency()
        return tables

    def load_on_kept(self, members: Members, atlas: int | None) -> LesionLoad:
        kept, opened = self._atlases.get(atlas)
        return self.lesion_load(members, kept.name, opened)

    def lesion_load(self, members: Members, name: str, atlas: Atlas) -> LesionLoad:
        loads = [self._atlases.load_mm3(atlas, *one) for one in members.located]
        return LesionLoad(members, name, atlas, np.reshape(loads, (-1, len(atlas.labels))))

    def counts(self, members: Members) -> tuple[Overlap, Array]:
        """Return how many final masks hold each voxel of standard space."""
        files = " ".join(location.file for _, location in members.located)
        version = hashlib.sha256(files.encode()).hexdigest()[:16]

        def count() -> tuple[Overlap, Array]:
            counts = self._masks.overlap(members.located)
            fullest = (
                np.argwhere(counts == counts.max()) if counts.any() else BRAIN_BOX.sum(0)[None] // 2
            )
            peak = fullest[np.square(fullest - fullest.mean(axis=0)).sum(axis=1).argmin()]
            places = STANDARD.to_world([peak, BRAIN_BOX[0], BRAIN_BOX[1] - 1]).astype(int).tolist()
            return Overlap(version, len(members.located), int(counts.max()), *places), counts

        return self._overlaps(version, count)

    def slice_png(self, members: Members, axis: int, mm: int) -> bytes:
        overlap, counts = self.counts(members)
        if not overlap.least_mm[axis] <= mm <= overlap.greatest_mm[axis]:
            raise NotFoundError(f"{'xyz'[axis]} = {mm} mm is outside of the brain")
        return encode(
            draw_overlap(counts, axis, round(mm - STANDARD.affine[axis, 3]), overlap.most), "png"
        )

    def cases_at(self, members: Members, point_mm: list[int]) -> list[str]:
        voxel = np.rint(transform(STANDARD.inverse, [point_mm])).astype(int)
        return [one[0] for one in members.located if self._masks.read(*one).holds(voxel)[0]]

    def cases_behind(self, user: User, group: str) -> list[str]:
        """Return the cases of a count: cohort|TABLE[:ATLAS]|COLUMN|ROW, or cohort|voxel|X,Y,Z."""
        members = self.members(user)
        _, key, column, row_name = (*group.split("|", 3), "", "", "")[:4]
        key, _, atlas = key.partition(":")
        try:
            if key == "voxel":
                x, y, z = (int(mm[:5]) for mm in column.split(","))
                return self.cases_at(members, [x, y, z])
            table = self.tables(members, "", int(atlas) if atlas else None)[key]
        except (ValueError, KeyError):
            raise NotFoundError("the cohort has no such count") from None
        for row in table.rows:
            if table.name_of(row) == row_name and isinstance(count := row.get(column), Count):
                return [members.everyone[at].case for at in np.flatnonzero(count.chosen)]
        raise NotFoundError("the cohort no longer has that count; open its page again")

    def territories(self) -> tuple[str, dict[str, str]]:
        """Return the newest atlas's name, and the region that holds most of each expert's mask."""
        if not self._atlases.kept():
            return "", {}
        kept, atlas = self._atlases.get()
        with self._db.read() as session:
            located = anatomy.expert_locations(session)
        loads = {
            one[0]: self._atlases.load_mm3(atlas, *one)
            for one in located
            if self._masks.ensure_cached(*one)
        }
        main = {
            case: without_side(atlas.names[own.argmax()])
            for case, own in loads.items()
            if own.any()
        }
        usual = dict(Counter(main.values()).most_common(MOST_LEVELS - 1))
        return kept.name, {case: name if name in usual else "other" for case, name in main.items()}
