"""The cohort of final masks: its tables, its overlap map and the cases behind each."""

import hashlib
from collections import Counter

import numpy as np
from nibabel.affines import apply_affine

from ...anatomy.atlas import Atlas, without_side
from ...anatomy.template import STANDARD_GRID
from ...core.errors import InputError, NotFoundError
from ...core.once import once_per_key
from ...imaging.grid import Array
from ...render.sheet import encode
from ...render.standard import draw_overlap
from ...stats.evaluation import Tables
from ...stats.table_one import MAX_LEVELS
from ...store import anatomy, values
from ...store.database import Database
from ..access.user import User
from ..access.visibility import Visibility
from ..cases.count_links import CountLink
from ..cases.rows import Cases
from ..cases.selection import Selection
from .atlases import Atlases
from .members import Members, read_members
from .overlap import Overlap, OverlapMap
from .regions import LesionLoad
from .standard_masks import StandardMasks

_MAX_COORDINATE_CHARS = 5  # of a point in a link, so that it cannot overflow


class CohortOverview:
    def __init__(self, db: Database, cases: Cases, masks: StandardMasks, atlases: Atlases) -> None:
        self._db, self._cases, self._masks, self._atlases = db, cases, masks, atlases
        self._members_once, self._overlap_once = once_per_key(1), once_per_key(1)

    def members(self, user: User) -> Members:
        """Return the cohort as it stands, without waiting for registrations."""
        with self._db.read() as session:
            Visibility.of(session, user).require("verdicts")
        self._cases.wait_for_verdicts(Selection(verdict="approved"))
        with self._db.read() as session:
            generation = values.ROWS_VERSION.get(session)
        return self._members_once(generation, lambda: read_members(self._db, self._masks))

    def once_registered(self, user: User) -> Members:
        """Return the cohort for a download, which must not lack a case that is on its way."""
        self._masks.wait_for(self.members(user).waiting)
        return self.members(user)

    def groupings(self, members: Members) -> list[str]:
        """Return the facts that divide the cohort into a few groups, and then lesion_side."""
        levels_by_fact = {
            fact: {member.facts.get(fact) for member in members.with_finals} - {None}
            for fact in members.facts
        }
        return [
            *(fact for fact, levels in levels_by_fact.items() if 1 < len(levels) <= MAX_LEVELS),
            "lesion_side",
        ]

    def tables(self, members: Members, by: str = "", atlas_id: int | None = None) -> Tables:
        """Return the cohort's tables, with one of regions if the study has an atlas."""
        groupings = [*members.facts, "lesion_side"]
        if by and by not in groupings:
            raise InputError(f"cases cannot be grouped by {by!r}; use {', '.join(groupings)}")
        tables = {
            "cohort_flow": members.flow_table(),
            "cohort_table": members.summary_table(by),
            "cohort_sides": members.side_table(),
        }
        if atlas_id is not None or self._atlases.newest_first():
            tables["cohort_regions"] = self.load_on_kept(members, atlas_id).frequency_table()
        return tables

    def load_on_kept(self, members: Members, atlas_id: int | None) -> LesionLoad:
        """Return the lesion load on one of the study's atlases, by default the newest."""
        atlas_row, atlas = self._atlases.get(atlas_id)
        return self.lesion_load(members, atlas_row.name, atlas)

    def lesion_load(self, members: Members, atlas_name: str, atlas: Atlas) -> LesionLoad:
        """Return the lesion load on any atlas."""
        loads = [
            self._atlases.load_mm3(atlas, case, location) for case, location in members.locations
        ]
        return LesionLoad(members, atlas_name, atlas, np.reshape(loads, (-1, len(atlas.labels))))

    def counts(self, members: Members) -> tuple[Overlap, Array]:
        """Return the overlap's summary, and the number of masks in each voxel of standard space."""
        cache_keys = " ".join(location.file for _, location in members.locations)
        version = hashlib.sha256(cache_keys.encode()).hexdigest()[:16]

        def add_up() -> tuple[Overlap, Array]:
            overlap = OverlapMap()
            for case, location in members.locations:
                overlap.add(self._masks.read(case, location))
            return overlap.summary(version), overlap.counts

        return self._overlap_once(version, add_up)

    def slice_png(self, members: Members, axis: int, mm: int) -> bytes:
        """Return a picture of the overlap in the slice at `mm` along an axis."""
        overlap, counts = self.counts(members)
        if not overlap.least_mm[axis] <= mm <= overlap.greatest_mm[axis]:
            raise NotFoundError(f"{'xyz'[axis]} = {mm} mm is outside of the brain")
        index = round(mm - STANDARD_GRID.affine[axis, 3])
        return encode(draw_overlap(counts, axis, index, overlap.most), "png")

    def cases_at(self, members: Members, point_mm: list[int]) -> list[str]:
        """Return the cases whose final mask holds a point of standard space."""
        voxel = np.rint(apply_affine(STANDARD_GRID.inverse, [point_mm])).astype(int)
        return [
            case
            for case, location in members.locations
            if self._masks.read(case, location).holds(voxel)[0]
        ]

    def cases_behind(self, user: User, group: str) -> list[str]:
        """Return the cases of a count: cohort|TABLE[:ATLAS]|COLUMN|ROW, or cohort|voxel|X,Y,Z."""
        members = self.members(user)
        link = CountLink.parse(group)
        table_key, _, atlas_id = link.table.partition(":")
        try:
            if table_key == "voxel":
                x, y, z = (int(mm[:_MAX_COORDINATE_CHARS]) for mm in link.column.split(","))
                return self.cases_at(members, [x, y, z])
            table = self.tables(members, "", int(atlas_id) if atlas_id else None)[table_key]
        except (ValueError, KeyError):
            raise NotFoundError("the cohort has no such count") from None
        if (indices := link.case_indices(table)) is None:
            raise NotFoundError("the cohort no longer has that count; open its page again")
        return [members.everyone[index].case for index in indices]

    def territories(self) -> tuple[str, dict[str, str]]:
        """Return the newest atlas's name and, by case, the region with most of the expert's mask.

        The two sides are not told apart, and the rarest regions are merged into "other".
        """
        if not self._atlases.newest_first():
            return "", {}
        atlas_row, atlas = self._atlases.get()
        with self._db.read() as session:
            locations = anatomy.expert_locations(session)
        loads = {
            case: self._atlases.load_mm3(atlas, case, location)
            for case, location in locations
            if self._masks.ensure_cached(case, location)
        }
        main_regions = {
            case: without_side(atlas.names[load.argmax()])
            for case, load in loads.items()
            if load.any()
        }
        common_regions = dict(Counter(main_regions.values()).most_common(MAX_LEVELS - 1))
        return atlas_row.name, {
            case: region if region in common_regions else "other"
            for case, region in main_regions.items()
        }
