"""Which study a state folder belongs to. It refuses any other, and follows one that was moved."""

from dataclasses import replace
from pathlib import Path

from ...core.case import PLACE_PREFIX, CaseFiles, Roots, Source
from ...core.errors import InputError
from ...store import cases
from ...store.database import Database
from .folder import FILES_FOLDER, STUDY_POINTER

_WITNESSES = 12


def has_been_used(state: Path) -> bool:
    return any((state / name).exists() for name in (STUDY_POINTER, FILES_FOLDER, "cache/pictures"))


def require_own_study(db: Database, roots: Roots) -> None:
    pointer = roots.state / STUDY_POINTER
    last = pointer.read_text("utf-8").strip() if pointer.exists() else None
    if last == str(roots.study):
        return
    # A state folder inside its study goes wherever the study goes.
    if not roots.state.is_relative_to(roots.study) and not holds_the_same_masks(db, roots):
        raise InputError(
            f"{roots.state} holds the reviews of another study{f', {last}' if last else ''}: the "
            f"masks in {roots.study} are not those that it knows. Give each study its own --state "
            f"or LESIONQC_STATE. If it is the same study after all, write its path into {pointer}"
        )
    pointer.write_text(f"{roots.study}\n", "utf-8")


def holds_the_same_masks(db: Database, roots: Roots) -> bool:
    """Read a few of the masks whose voxels are on record. Any one of them is proof enough."""
    with db.read() as session:
        ids = sorted(cases.inventory(session))
        sample = cases.get_many(session, ids[:: len(ids) // _WITNESSES + 1], gone_too=True)
        masks = cases.masks_of(session, list(sample))
    witnesses: list[tuple[Source | None, str | None]] = []
    for case in sample.values():
        witnesses.append((case.files.expert, case.expert_digest))
        witnesses += [(case.files.masks.get(m), own.digest) for m, own in masks[case.id].items()]
    usable = [
        (source, digest)
        for source, digest in witnesses
        if source and digest not in (None, "empty")
        if not (source.is_added or source.transform or source.space == "voxels")
    ]
    # Folders elsewhere are remembered by the state, so they say little about the study.
    usable = [one for one in usable if not one[0].paths[0].startswith(PLACE_PREFIX)] or usable
    return not usable or any(_digest(source, roots) == digest for source, digest in usable)


def _digest(source: Source, roots: Roots) -> str | None:
    from ...pipeline.load import load_case

    loaded = load_case(CaseFiles("", expert=replace(source, basis=None)), roots.locate).expert
    return loaded.reading.mask.digest if loaded and loaded.reading else None
