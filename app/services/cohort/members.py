"""The cohort as it stands: each case with its final mask, and whether that is in standard space."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.anatomy import PLACEMENT_WORDS, Fit, Location, Placement
from ...core.chunks import in_chunks
from ...stats.findings import Count, Findings
from ...stats.table_one import table_one
from ...store import anatomy
from ...store.database import Database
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
        """Say that it is in standard space, or why it is not."""
        is_elsewhere = self.placement == "placed" and not self.location
        return _OTHER_SPACE if is_elsewhere else PLACEMENT_WORDS[self.placement]

    def measures(self) -> dict[str, Any]:
        place = self.location
        cells = (
            *(self.case, self.method, (self.volume_mm3 or 0) / 1000),
            *(place and place.volume_mm3 / 1000, self.lesions, place and place.side),
            *((place and place.centre_mm) or (None,) * 3),
            *(self.registration, self.fit and self.fit.score),
        )
        return dict(zip(COLUMNS, cells, strict=True))


@dataclass(frozen=True, eq=False)
class Members:
    everyone: list[Member]  # counts choose among these
    facts: list[str]

    @cached_property
    def with_finals(self) -> list[Member]:
        return [member for member in self.everyone if member.method]

    @cached_property
    def located(self) -> list[tuple[str, Location]]:
        return [(own.case, own.location) for own in self.with_finals if own.location]

    @cached_property
    def waiting(self) -> list[str]:
        return [own.case for own in self.with_finals if own.placement == "waiting"]

    @property
    def columns(self) -> list[str]:
        return [*COLUMNS, *(f"fact_{name}" if name in COLUMNS else name for name in self.facts)]

    def rows(self) -> Iterator[dict[str, Any]]:
        for own in self.with_finals:
            cells = *own.measures().values(), *map(own.facts.get, self.facts)
            yield dict(zip(self.columns, cells, strict=True))

    def count(self, cases: set[str]) -> Count:
        return Count.of(np.array([member.case in cases for member in self.everyone], bool))

    def flow(self) -> Findings:
        table = Findings(
            "From cases to the cohort",
            {"step": "Step", "removed": "Left out", "left": "Cases left"},
        )
        left = {member.case for member in self.everyone}
        table.add("Cases in the study", None, self.count(left))
        steps = {
            "Excluded": {own.case for own in self.everyone if own.excluded},
            "No final mask": {own.case for own in self.everyone if not own.method},
        }
        for own in self.with_finals:
            if not own.location:
                steps.setdefault(own.registration.capitalize(), set()).add(own.case)
        for step, cases in steps.items():
            removed, left = left & cases, left - cases
            table.add(step, self.count(removed), self.count(left))
        table.say("The cases that are left are in the map and in the table of regions.")
        return table

    def sides(self) -> Findings:
        table = Findings("Side of the lesion", {"level": "Side", "n": "Cases", "rate": "Share"})
        for side in ("left", "right", "both", None):
            cases = {case for case, location in self.located if location.side == side}
            if cases:
                table.add(side or _NO_LESION, self.count(cases), len(cases) / len(self.located))
        table.say("A lesion is on one side if at least 75% of it lies there.")
        return table

    def described(self, by: str = "") -> Findings:
        measures = [member.measures() for member in self.with_finals]
        variables: dict[str, list[Any]] = {
            heading: [row[column] for row in measures]
            for column, heading in (
                ("volume_ml", "Lesion volume, mL"),
                ("volume_mni_ml", "Lesion volume in standard space, mL"),
                ("lesions", "Lesions per case"),
            )
        }
        sides = (own.location and (own.location.side or _NO_LESION) for own in self.with_finals)
        variables["Side of the lesion"] = list(sides)
        facts = {name: [own.facts.get(name) for own in self.with_finals] for name in self.facts}
        groups = variables["Side of the lesion"] if by == "lesion_side" else facts.pop(by, None)
        table = table_one(variables | facts, by, groups)
        table.say(
            f"This describes all {len(measures):,} cases with a final mask. The side and the "
            f"volume in standard space are of the {len(self.located):,} that are in that space."
        )
        if (people := len({own.subject for own in self.with_finals})) < len(measures):
            table.say(f"They come from {people:,} people, and each scan counts as a case.")
        return table


def read_members(db: Database, masks: StandardMasks) -> Members:
    with db.read() as session:
        setup, ids = read_setup(session), anatomy.case_ids(session)
    order, everyone = setup.final_order(), []
    for chunk in in_chunks(ids):
        with db.read() as session:
            rows, finals = (
                anatomy.placements(session, chunk),
                anatomy.possible_finals(session, chunk),
            )
        for case, subject, facts, excluded, placement, fit, methods in rows:
            member = Member(case, subject, facts, bool(excluded), placement, fit)
            if method := next((key for key in order if key in (methods or ())), None):
                volume, lesions, location = finals[case, method]
                if location and not excluded and not masks.ensure_cached(case, location):
                    member, location = replace(member, placement="waiting"), None
                final = replace(
                    member, method=method, volume_mm3=volume, lesions=lesions, location=location
                )
                member = member if excluded else final
            everyone.append(member)
    return Members(everyone, list(setup.facts))
