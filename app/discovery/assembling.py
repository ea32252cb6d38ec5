"""A mapping and the settings -> each case's files, and why the other images are not used."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from collections.abc import Mapping as ByName
from dataclasses import dataclass, field, replace

from ..core.case import CaseFiles, Source
from .mapping import Mapping, Series, as_key
from .settings import UNSET, Settings

Skipped = list[tuple[str, str]]
_Found = list[tuple[Series, list[str]]]  # the series that could fill one place, and their files


@dataclass
class Assembler:
    mapping: Mapping
    settings: Settings  # with its methods under the keys that the study uses
    present: Collection[str]
    transforms: ByName[str, ByName[str, list[str]]]  # by method and case
    skipped: dict[str, str] = field(default_factory=dict)
    _used: set[str] = field(default_factory=set)

    def cases(self) -> dict[str, CaseFiles]:
        places: dict[str, dict[tuple[str, str], _Found]] = defaultdict(dict)
        for series in self.mapping.series:
            place, why = self._place_of(series)
            for case, paths in series.files.items():
                there = [path for path in paths if path in self.present]
                if why:
                    self.skipped.update(dict.fromkeys(there, why))
                elif there:
                    places[case].setdefault(place, []).append((series, there))
        reference = self.mapping.reference
        late = {
            id(series): set(series.came_late) for series in self.mapping.series if series.came_late
        }
        cases = {}
        for case, own in places.items():
            if late:  # a file that came later goes behind those that were there
                own = {
                    place: sorted(found, key=lambda one: case in late.get(id(one[0]), ()))
                    for place, found in own.items()
                }
            if files := self._case(case, own, reference, late):
                cases[case] = files
            else:
                left = (path for found in own.values() for _, there in found for path in there)
                self.skipped.update(dict.fromkeys(left, "no case's scan or mask goes with it"))
        for path in self._used & self.skipped.keys():
            del self.skipped[path]
        return cases

    def method(self, case: str, key: str, source: Source) -> Source:
        """Return a method's mask as its settings have it read."""
        own = self.settings.methods.get(key)
        if own is None:
            return source
        threshold = (
            (None if own.labels else source.threshold) if own.threshold is None else own.threshold
        )
        source = replace(
            source, threshold=threshold, labels=own.labels, space=own.space, compared=own.compared
        )
        if not own.transform:
            return source
        found = self.transforms[key].get(case, [])
        self._used.update(found)
        if len(found) == 1:
            return replace(source, transform=found[0], moving=own.moving, reference=own.reference)
        which = f"{' and '.join(found)} all fit" if found else "no file fits"
        return replace(source, problem=f"{which} the pattern of its transform, {own.transform}")

    def expert(self, source: Source) -> Source:
        own = self.settings.expert
        if own.threshold is None and not own.labels:
            return source
        return replace(source, threshold=own.threshold, labels=own.labels)

    def _place_of(self, series: Series) -> tuple[tuple[str, str], str | None]:
        """Return the place that a series fills in a case, or why it fills none."""
        role, own = series.role, self.settings.methods.get(series.name, UNSET)
        if role in ("ignored", "brain") and (own.labels or own.threshold is not None):
            role = "method"  # the settings say how to find a lesion in it
        if role == "expert" and series.question:
            return ("undecided", series.name), None
        if role in ("method", "probability") and own.ignore:
            return (role, ""), "ignored by the settings"
        is_unused = role in ("ignored", "transform")
        return (role, "" if role == "brain" else series.name), series.why if is_unused else None

    def _case(
        self,
        case: str,
        places: dict[tuple[str, str], _Found],
        reference: str | None,
        late: dict[int, set[str]],
    ) -> CaseFiles | None:
        scans, experts, masks, probabilities, brain = {}, {}, {}, {}, None
        for (role, name), found in places.items():
            if role == "scan":
                scans[name] = self._source(found, "[scan]")
            elif role == "method":
                masks[name] = self.method(case, name, self._source(found, f"[methods.{name}]"))
            elif role == "expert":
                experts[name] = replace(self._lesions(found), name=name)
            elif role == "undecided":  # shown and reviewed like any mask, until a lead answers
                masks[as_key(name)] = replace(self._lesions(found), kind="expert", compared=False)
            elif role == "probability":
                probabilities[name] = self._source(found, "")
            else:
                brain = self._source(found, "")
        if not (scans or experts or masks):
            return None
        contrast: str = self.settings.scan.modality or ""
        if contrast not in scans:
            first = (
                name for name in scans if case not in late.get(id(places["scan", name][0][0]), ())
            )
            contrast = next(first, None) or next(iter(scans), contrast)
        for key, source in probabilities.items():
            if mask := masks.get(key):  # it lies where its mask does
                probabilities[key] = replace(
                    source,
                    space=mask.space,
                    transform=mask.transform,
                    moving=mask.moving,
                    reference=mask.reference,
                )
        expert = self._reference(experts, reference)
        return CaseFiles(
            case,
            self.mapping.subjects[case],
            scans.pop(contrast, None),
            expert,
            masks,
            self.settings.scan.modality or "" if contrast == "scan" else contrast,
            None,
            scans,
            experts,
            probabilities,
            brain,
            self.settings.metrics.surface_tolerance_mm,
        )

    def _reference(self, experts: dict[str, Source], reference: str | None) -> Source | None:
        """Take out of the experts the one to score against, or all of them for a consensus."""
        how = self.settings.expert.consensus
        if not (how and experts):
            return experts.pop(reference or "", None)
        raters = tuple(experts.pop(name) for name in sorted(experts, key=lambda n: n != reference))
        paths = tuple(path for source in raters for path in source.paths)
        together = Source(paths, None, raters[0].named_space, consensus=how, raters=raters)
        return together if len(raters) > 1 else raters[0]

    def _source(self, found: _Found, section: str) -> Source:
        series, paths = found[0]
        for _, others in found[1:]:
            self._pass_over(others, series)
        self._used.update(paths)
        problem = None
        if len(paths) > 1:
            how = (
                f"choose with `pattern` under {section} in lesionqc.toml"
                if section
                else "remove one"
            )
            problem = f"{' and '.join(paths)} could each be meant; {how}"
        elif paths[0] in self.mapping.doubts:
            problem = f"{paths[0]} {self.mapping.doubts[paths[0]]}"
        return Source(
            tuple(paths),
            problem,
            series.space,
            series.threshold,
            series.labels,
            ignore_label=series.ignore_label,
        )

    def _lesions(self, found: _Found) -> Source:
        """Return one expert's mask: all of their lesions in the preferred space, or the primary."""
        parts: dict[int, _Found] = {}
        for series, paths in found:
            if series.space == found[0][0].space:
                parts.setdefault(series.lesion, []).append((series, paths))
            else:
                self._pass_over(paths, found[0][0])
        first, *further = (parts[number] for number in sorted(parts))
        source, rest = (
            self._source(first, "[expert]"),
            [path for own in further for path in own[0][1]],
        )
        self._pass_over(
            (path for own in further for _, paths in own[1:] for path in paths), first[0][0]
        )
        if self.settings.expert.lesions == "primary":
            self.skipped.update(dict.fromkeys(rest, "not the primary lesion"))
        elif rest:
            self._used.update(rest)
            source = replace(source, paths=(*source.paths, *rest))
        return self.expert(source)

    def _pass_over(self, paths: Iterable[str], chosen: Series) -> None:
        self.skipped.update(dict.fromkeys(paths, f"{chosen.pattern} is used in its place"))
