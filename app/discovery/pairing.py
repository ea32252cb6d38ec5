"""Placed images -> cases: which file fills each slot, and why the others do not."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..core.case import NATIVE, CaseFiles, Source
from ..core.words import EXPERT, SCAN
from .placing import Placed
from .settings import UNSET, MethodSettings, Settings

Skipped = list[tuple[str, str]]
TRANSFORM_OF = "transform of "  # starts the slot of a method's transform

_WHICH_RUN = "could be of several runs or acquisitions; put its run- or acq- in its name"


def pair(placed: list[Placed], settings: Settings, skipped: Skipped) -> dict[str, CaseFiles]:
    sessions = defaultdict(list)
    for entry in placed:
        sessions[entry.case].append(entry)
    cases = {}
    for session, entries in sessions.items():
        unused: dict[str, str] = {}
        used: set[str] = set()
        for case, own in _split_by_variant(session, entries):
            cases[case] = _Chooser(own, settings, used, unused).case(case)
        if len(used) < len(entries):
            spare = (entry.path for entry in entries if entry.path not in used)
            skipped += [(path, unused.get(path, "no mask belongs to it")) for path in spare]
    return cases


def _split_by_variant(session: str, entries: list[Placed]) -> Iterator[tuple[str, list[Placed]]]:
    """A case per run or acquisition that has a mask. IDs follow the names, so they never shift."""
    if not any(entry.variant for entry in entries):
        yield session, entries
        return
    scans = [entry for entry in entries if entry.meaning.slot == SCAN]
    groups = defaultdict(list)
    for entry in entries:
        if entry.meaning.slot != SCAN:
            groups[entry.variant].append(entry)
    for variant in list(groups):
        # A mask that leaves out the run belongs with the only run that it could mean.
        wider = [other for other in groups if variant < other]
        slots = {entry.meaning.slot for entry in groups[variant]}
        if not wider or any(e.meaning.slot in slots for other in wider for e in groups[other]):
            continue
        if len(wider) == 1 and not _has_rival(scans, variant, wider[0]):
            groups[wider[0]] += groups.pop(variant)
        elif not any(scan.variant == variant for scan in scans):
            unsure = [
                e._replace(meaning=replace(e.meaning, why=_WHICH_RUN)) for e in groups.pop(variant)
            ]
            for other in wider:
                groups[other] += unsure
    if not groups:
        best = min(scan.meaning.rank for scan in scans)
        groups.update({scan.variant: [] for scan in scans if scan.meaning.rank == best})
    for variant, masks in groups.items():
        yield "_".join([session, *sorted(variant)]), masks + _fitting(scans, variant)


def _has_rival(scans: list[Placed], variant: frozenset[str], wider: frozenset[str]) -> bool:
    """Whether a mask with the shorter name could be of another scan than the wider name's."""
    own = min((scan.meaning.rank for scan in _fitting(scans, wider)), default=0)
    others = (scan for scan in scans if scan.variant >= variant and not scan.variant <= wider)
    return any(scan.meaning.rank <= own for scan in others)


def _fitting(scans: list[Placed], variant: frozenset[str]) -> list[Placed]:
    """The scans with this very run and acquisition, or else those that name no other."""
    near = [scan for scan in scans if scan.variant <= variant or scan.variant >= variant]
    return [scan for scan in near if variant and scan.variant == variant] or near


class _Chooser:
    def __init__(
        self, entries: list[Placed], settings: Settings, used: set[str], unused: dict[str, str]
    ) -> None:
        self.settings, self.used, self.unused = settings, used, unused
        self.subject = entries[0].subject
        self.slots: dict[str, list[Placed]] = defaultdict(list)
        for entry in entries:
            self.slots[entry.meaning.slot].append(entry)
        self.masks = [entry for entry in entries if entry.meaning.slot != SCAN]

    def case(self, case: str) -> CaseFiles:
        scans = self._best(self.slots.pop(SCAN, []), self._modality) if SCAN in self.slots else []
        scan = self._source(scans, "[scan]") if scans else None
        expert = self._expert() if EXPERT in self.slots else None
        masks = {
            slot: self._method(slot)
            for slot in self.slots
            if slot != EXPERT and not slot.startswith(TRANSFORM_OF)
        }
        modality = (scans[0].meaning.modality if scans else "") or self.settings.scan.modality
        return CaseFiles(case, self.subject, scan, expert, masks, modality or "")

    @property
    def _space(self) -> str:
        """Where a case comes in several spaces, native is preferred, and the expert's decides."""
        deciding = self.slots.get(EXPERT) or self.masks
        spaces = {entry.meaning.space or NATIVE for entry in deciding}
        return NATIVE if NATIVE in spaces or not spaces else min(spaces)

    @property
    def _modality(self) -> str:
        named = (entry.meaning.modality for entry in (*self.slots.get(EXPERT, ()), *self.masks))
        isles = any("_msk." in entry.path for entry in self.masks)  # always on the DWI's grid
        return self.settings.scan.modality or next(filter(None, named), "dwi" if isles else "")

    def _best(self, entries: list[Placed], modality: str = "") -> list[Placed]:
        if len(entries) == 1:
            return entries
        space = self._space

        def order(entry: Placed) -> tuple[bool, bool, int]:
            meaning = entry.meaning
            other_modality = bool(modality) and meaning.modality != modality
            return (meaning.space or NATIVE) != space, other_modality, meaning.rank

        least = min(map(order, entries))
        best = [entry for entry in entries if order(entry) == least]
        for entry in entries:
            self.unused[entry.path] = f"{best[0].path.rpartition('/')[2]} is used in its place"
        return best

    def _source(
        self, chosen: list[Placed], section: str, own: MethodSettings = UNSET, parts: bool = False
    ) -> Source:
        paths = tuple([entry.path for entry in chosen])
        self.used.update(paths)
        problem = next((f"{e.path} {e.meaning.why}" for e in chosen if e.meaning.why), None)
        if len(paths) > 1 and not parts:
            problem = (
                f"{' and '.join(paths)} could each be meant; choose with `pattern` "
                f"under {section} in lesionqc.toml"
            )
        meaning = chosen[0].meaning
        by_tool = meaning.threshold if not own.labels else None
        threshold = by_tool if own.threshold is None else own.threshold
        return Source(
            paths, problem, meaning.space, threshold, own.labels, own.space, compared=own.compared
        )

    def _expert(self) -> Source:
        own = self.settings.expert
        chosen = sorted(self._best(self.slots[EXPERT]), key=lambda entry: entry.meaning.part)
        if own.lesions == "primary":
            first = chosen[0].meaning.part
            self.unused.update({entry.path: "not the primary lesion" for entry in chosen})
            chosen = [entry for entry in chosen if entry.meaning.part == first]
        parts = len({entry.meaning.part for entry in chosen}) == len(chosen)
        source = self._source(chosen, "[expert]", parts=parts)
        if own.threshold is None and not own.labels:
            return source
        return replace(source, threshold=own.threshold, labels=own.labels)

    def _method(self, key: str) -> Source:
        own = self.settings.methods.get(key, UNSET)
        source = self._source(self._best(self.slots[key]), f"[methods.{key}]", own)
        if not own.transform:
            return source
        found = [entry.path for entry in self.slots.get(TRANSFORM_OF + key, ())]
        self.used.update(found)
        if len(found) == 1:
            return replace(source, transform=found[0], moving=own.moving)
        which = f"{' and '.join(found)} all fit" if found else "no file fits"
        return replace(source, problem=f"{which} the pattern of its transform, {own.transform}")
