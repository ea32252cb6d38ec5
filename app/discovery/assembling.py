"""A mapping and the settings -> each case's files, and why the other images are not used."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from ..core.case import CaseFiles, Source
from .mapping import Series, StudyMapping, as_method_key
from .pairing import NO_CASE
from .settings import UNSET, Settings

SkippedFiles = list[tuple[str, str]]  # each path, and why it is not used
_Slot = tuple[str, str]  # a series role, or `undecided`; and a name
# The series that could fill one slot of a case, the preferred first, each with its paths there.
_Contenders = list[tuple[Series, list[str]]]


@dataclass
class Assembler:
    """Builds the cases of a mapping, and notes in `skipped` each image that it leaves out."""

    mapping: StudyMapping
    settings: Settings  # with its methods under the keys that the study uses
    present_paths: Collection[str]
    transforms: Mapping[str, Mapping[str, list[str]]]  # by method and case
    skipped: dict[str, str] = field(default_factory=dict)  # why, by path
    _used_paths: set[str] = field(default_factory=set)

    def assemble_cases(self) -> dict[str, CaseFiles]:
        """Return each case that has a scan or a lesion mask, by its ID."""
        slots_by_case: dict[str, dict[_Slot, _Contenders]] = defaultdict(dict)
        for series in self.mapping.series:
            slot, why_unused = self._slot_of(series)
            for case_id, paths in series.files.items():
                present_paths = [path for path in paths if path in self.present_paths]
                if why_unused:
                    self.skipped.update(dict.fromkeys(present_paths, why_unused))
                elif present_paths:
                    slots_by_case[case_id].setdefault(slot, []).append((series, present_paths))
        reference = self.mapping.reference
        late_cases = {
            id(series): set(series.came_late) for series in self.mapping.series if series.came_late
        }
        cases = {}
        for case_id, slots in slots_by_case.items():
            if late_cases:  # a file that came later goes behind those that were there
                slots = {
                    slot: sorted(
                        contenders,
                        key=lambda contender: case_id in late_cases.get(id(contender[0]), ()),
                    )
                    for slot, contenders in slots.items()
                }
            if case := self._assemble_case(case_id, slots, reference, late_cases):
                cases[case_id] = case
            else:
                for contenders in slots.values():
                    for _, paths in contenders:
                        self.skipped.update(dict.fromkeys(paths, NO_CASE))
        for path in self._used_paths & self.skipped.keys():
            del self.skipped[path]
        return cases

    def with_method_settings(self, case_id: str, key: str, source: Source) -> Source:
        """Return a method's mask with the threshold, labels, space and transform that are set."""
        settings = self.settings.methods.get(key)
        if settings is None:
            return source
        threshold = settings.threshold
        if threshold is None and not settings.labels:
            threshold = source.threshold
        source = replace(
            source,
            threshold=threshold,
            labels=settings.labels,
            space=settings.space,
            compared=settings.compared,
        )
        if not settings.transform:
            return source
        transform_paths = self.transforms[key].get(case_id, [])
        self._used_paths.update(transform_paths)
        if len(transform_paths) == 1:
            return replace(
                source,
                transform=transform_paths[0],
                moving=settings.moving,
                reference=settings.reference,
            )
        what_fits = (
            f"{' and '.join(transform_paths)} all fit" if transform_paths else "no file fits"
        )
        problem = f"{what_fits} the pattern of its transform, {settings.transform}"
        return replace(source, problem=problem)

    def with_expert_settings(self, source: Source) -> Source:
        """Return an expert's mask with the threshold and labels of the settings, if any."""
        settings = self.settings.expert
        if settings.threshold is None and not settings.labels:
            return source
        return replace(source, threshold=settings.threshold, labels=settings.labels)

    def _slot_of(self, series: Series) -> tuple[_Slot, str | None]:
        """Return the slot that a series is for; and why it is not used, or None if it is."""
        role = series.role
        settings = self.settings.methods.get(series.name, UNSET)
        if role in ("ignored", "brain") and (settings.labels or settings.threshold is not None):
            role = "method"  # the settings say how to find a lesion in it
        if role == "expert" and series.question:
            return ("undecided", series.name), None
        if role in ("method", "probability") and settings.ignore:
            return (role, ""), "ignored by the settings"
        is_unused = role in ("ignored", "transform")
        return (role, "" if role == "brain" else series.name), series.why if is_unused else None

    def _assemble_case(
        self,
        case_id: str,
        slots: dict[_Slot, _Contenders],
        reference: str | None,
        late_cases: dict[int, set[str]],
    ) -> CaseFiles | None:
        """Return a case's files, or None if it has no scan and no lesion mask.

        `late_cases` holds each series' `came_late`, by the series' `id()`.
        """
        scans, experts, masks, probabilities = {}, {}, {}, {}
        brain = None
        for (role, name), contenders in slots.items():
            if role == "scan":
                scans[name] = self._preferred_source(contenders, "[scan]")
            elif role == "method":
                source = self._preferred_source(contenders, f"[methods.{name}]")
                masks[name] = self.with_method_settings(case_id, name, source)
            elif role == "expert":
                experts[name] = replace(self._expert_source(contenders), name=name)
            elif role == "undecided":  # shown and reviewed like any mask, until a lead answers
                source = self._expert_source(contenders)
                masks[as_method_key(name)] = replace(source, kind="expert", compared=False)
            elif role == "probability":
                probabilities[name] = self._preferred_source(contenders, "")
            else:
                brain = self._preferred_source(contenders, "")
        if not (scans or experts or masks):
            return None
        contrast: str = self.settings.scan.modality or ""
        if contrast not in scans:
            early_contrasts = (
                name
                for name in scans
                if case_id not in late_cases.get(id(slots["scan", name][0][0]), ())
            )
            contrast = next(early_contrasts, None) or next(iter(scans), contrast)
        for key, source in probabilities.items():
            if mask := masks.get(key):  # it lies where its mask does
                probabilities[key] = replace(
                    source,
                    space=mask.space,
                    transform=mask.transform,
                    moving=mask.moving,
                    reference=mask.reference,
                )
        expert = self._pop_reference(experts, reference)
        scan = scans.pop(contrast, None)
        return CaseFiles(
            id=case_id,
            subject=self.mapping.subjects[case_id],
            scan=scan,
            expert=expert,
            masks=masks,
            contrast=(self.settings.scan.modality or "") if contrast == "scan" else contrast,
            other_scans=scans,
            other_experts=experts,
            probabilities=probabilities,
            brain=brain,
            tolerance_mm=self.settings.metrics.surface_tolerance_mm,
        )

    def _pop_reference(self, experts: dict[str, Source], reference: str | None) -> Source | None:
        """Return the mask to score against, and take it out of `experts`: all, for a consensus."""
        consensus = self.settings.expert.consensus
        if not (consensus and experts):
            return experts.pop(reference or "", None)
        reference_first = sorted(experts, key=lambda name: name != reference)
        raters = tuple(experts.pop(name) for name in reference_first)
        if len(raters) == 1:
            return raters[0]
        paths = tuple(path for source in raters for path in source.paths)
        return Source(paths, None, raters[0].named_space, consensus=consensus, raters=raters)

    def _preferred_source(self, contenders: _Contenders, section: str) -> Source:
        """Return the first contender's files as a source, and skip those of the others.

        `section` is where in the settings a pattern can choose between two files; blank if nowhere.
        """
        series, paths = contenders[0]
        for _, losing_paths in contenders[1:]:
            self._skip_in_favour_of(losing_paths, series)
        self._used_paths.update(paths)
        problem = None
        if len(paths) > 1:
            if section:
                advice = f"choose with `pattern` under {section} in lesionqc.toml"
            else:
                advice = "remove one"
            problem = f"{' and '.join(paths)} could each be meant; {advice}"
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

    def _expert_source(self, contenders: _Contenders) -> Source:
        """Return one expert's mask: all of their lesions in the preferred space, or the primary."""
        preferred_series = contenders[0][0]
        by_lesion: dict[int, _Contenders] = {}
        for series, paths in contenders:
            if series.space == preferred_series.space:
                by_lesion.setdefault(series.lesion, []).append((series, paths))
            else:
                self._skip_in_favour_of(paths, preferred_series)
        primary_lesion, *further_lesions = (by_lesion[number] for number in sorted(by_lesion))
        source = self._preferred_source(primary_lesion, "[expert]")
        further_paths = [path for lesion in further_lesions for path in lesion[0][1]]
        for lesion in further_lesions:
            for _, losing_paths in lesion[1:]:
                self._skip_in_favour_of(losing_paths, primary_lesion[0][0])
        if self.settings.expert.lesions == "primary":
            self.skipped.update(dict.fromkeys(further_paths, "not the primary lesion"))
        elif further_paths:
            self._used_paths.update(further_paths)
            source = replace(source, paths=(*source.paths, *further_paths))
        return self.with_expert_settings(source)

    def _skip_in_favour_of(self, paths: Iterable[str], used_series: Series) -> None:
        self.skipped.update(dict.fromkeys(paths, f"{used_series.pattern} is used in its place"))
