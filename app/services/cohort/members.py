"""The cohort as it stands: each case with its final mask, and whether that is in standard space."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.anatomy import ONE_SIDED_SHARE, PLACEMENT_WORDS, Fit, Location, Placement
from ...core.chunks import in_chunks
from ...core.units import MM3_PER_ML
from ...stats.findings import Count, Findings
from ...stats.table_one import table_one
from ...store import anatomy
from ...store.database import Database
from ..cases.mask_row import fact_column
from ..setup import read_setup
from .standard_masks import StandardMasks

COLUMNS = (
    *("case", "method", "volume_ml", "volume_mni_ml", "lesions", "lesion_side"),
    *("centre_x", "centre_y", "centre_z", "registration", "registration_fit"),
)
_NO_LESION = "no lesion"
_OTHER_SPACE = "the mask does not lie on the scan's brain"


@dataclass(frozen=True)
class Member:
    """A case of the study, with its final mask if it has one and is not excluded."""

    case: str
    subject: str
    facts: dict[str, str]
    excluded: bool
    placement: Placement
    fit: Fit | None
    method: str | None = None  # of its final mask
    volume_mm3: float | None = None
    lesions: int | None = None
    location: Location | None = None

    @property
    def registration(self) -> str:
        """Words that say that the final mask is in standard space, or why it is not."""
        is_elsewhere = self.placement == "placed" and not self.location
        return _OTHER_SPACE if is_elsewhere else PLACEMENT_WORDS[self.placement]

    def measures(self) -> dict[str, Any]:
        """Return the case's cell for each of `COLUMNS`."""
        location = self.location
        centre_mm = (location and location.centre_mm) or (None, None, None)
        cells = (
            self.case,
            self.method,
            (self.volume_mm3 or 0) / MM3_PER_ML,
            location and location.volume_mm3 / MM3_PER_ML,
            self.lesions,
            location and location.side,
            *centre_mm,
            self.registration,
            self.fit and self.fit.score,
        )
        return dict(zip(COLUMNS, cells, strict=True))


@dataclass(frozen=True, eq=False)
class Members:
    """All cases of a study, and the tables that describe those with a final mask."""

    everyone: list[Member]  # a `Count` is of these, in this order
    facts: list[str]  # their names

    @cached_property
    def with_finals(self) -> list[Member]:
        return [member for member in self.everyone if member.method]

    @cached_property
    def locations(self) -> list[tuple[str, Location]]:
        """Each case whose final mask is in standard space, with that mask's location."""
        return [(member.case, member.location) for member in self.with_finals if member.location]

    @cached_property
    def waiting(self) -> list[str]:
        """The cases whose final mask is on its way to standard space."""
        return [member.case for member in self.with_finals if member.placement == "waiting"]

    @property
    def columns(self) -> list[str]:
        return [*COLUMNS, *(fact_column(name, COLUMNS) for name in self.facts)]

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield the measures and facts of each case with a final mask."""
        for member in self.with_finals:
            cells = *member.measures().values(), *map(member.facts.get, self.facts)
            yield dict(zip(self.columns, cells, strict=True))

    def count(self, cases: set[str]) -> Count:
        """Return the number of these cases, as a count that can link to them."""
        return Count.of(np.array([member.case in cases for member in self.everyone], bool))

    def flow_table(self) -> Findings:
        """Return how many cases each step on the way to the cohort leaves out."""
        table = Findings(
            "From cases to the cohort",
            {"step": "Step", "removed": "Left out", "left": "Cases left"},
        )
        remaining = {member.case for member in self.everyone}
        table.add("Cases in the study", None, self.count(remaining))
        steps = {
            "Excluded": {member.case for member in self.everyone if member.excluded},
            "No final mask": {member.case for member in self.everyone if not member.method},
        }
        for member in self.with_finals:
            if not member.location:
                steps.setdefault(member.registration.capitalize(), set()).add(member.case)
        for step, cases in steps.items():
            removed, remaining = remaining & cases, remaining - cases
            table.add(step, self.count(removed), self.count(remaining))
        table.say("The cases that are left are in the map and in the table of regions.")
        return table

    def side_table(self) -> Findings:
        """Return how many lesions in standard space lie on each side."""
        table = Findings("Side of the lesion", {"level": "Side", "n": "Cases", "rate": "Share"})
        for side in ("left", "right", "both", None):
            cases = {case for case, location in self.locations if location.side == side}
            if cases:
                table.add(side or _NO_LESION, self.count(cases), len(cases) / len(self.locations))
        table.say(f"A lesion is on one side if at least {ONE_SIDED_SHARE:.0%} of it lies there.")
        return table

    def summary_table(self, by: str = "") -> Findings:
        """Return a paper's first table, with a column per level of `by`: a fact or lesion_side."""
        measures = [member.measures() for member in self.with_finals]
        variables: dict[str, list[Any]] = {
            heading: [row[column] for row in measures]
            for column, heading in (
                ("volume_ml", "Lesion volume, mL"),
                ("volume_mni_ml", "Lesion volume in standard space, mL"),
                ("lesions", "Lesions per case"),
            )
        }
        sides = (
            member.location and (member.location.side or _NO_LESION) for member in self.with_finals
        )
        variables["Side of the lesion"] = list(sides)
        facts = {
            name: [member.facts.get(name) for member in self.with_finals] for name in self.facts
        }
        groups = variables["Side of the lesion"] if by == "lesion_side" else facts.pop(by, None)
        table = table_one(variables | facts, by, groups)
        table.say(
            f"This describes all {len(measures):,} cases with a final mask. The side and the "
            f"volume in standard space are of the {len(self.locations):,} that are in that space."
        )
        if (subjects := len({member.subject for member in self.with_finals})) < len(measures):
            table.say(f"They come from {subjects:,} people, and each scan counts as a case.")
        return table


def read_members(db: Database, masks: StandardMasks) -> Members:
    """Return every case with its final mask. A mask that has left the cache is made again."""
    with db.read() as session:
        setup, ids = read_setup(session), anatomy.case_ids(session)
    final_order = setup.final_order()
    members = []
    for chunk in in_chunks(ids):
        with db.read() as session:
            rows = anatomy.placements(session, chunk)
            possible_finals = anatomy.possible_finals(session, chunk)
        for case, subject, facts, excluded, placement, fit, final_methods in rows:
            member = Member(case, subject, facts, bool(excluded), placement, fit)
            method = next((key for key in final_order if key in (final_methods or ())), None)
            if method and not excluded:
                volume_mm3, lesions, location = possible_finals[case, method]
                if location and not masks.ensure_cached(case, location):
                    member = replace(member, placement="waiting")
                    location = None
                member = replace(
                    member, method=method, volume_mm3=volume_mm3, lesions=lesions, location=location
                )
            members.append(member)
    return Members(members, list(setup.facts))
