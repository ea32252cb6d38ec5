"""Which study a state folder belongs to. It refuses any other, and follows one that was moved."""

from dataclasses import replace
from pathlib import Path

from ...core.case import PLACE_PREFIX, CaseFiles, Roots, Source
from ...core.errors import InputError
from ...store import cases
from ...store.database import Database
from .folder import FILES_FOLDER, STUDY_POINTER

_MAX_CASES_SAMPLED = 12  # spread evenly over the study's IDs


def has_been_used(state: Path) -> bool:
    """Whether a state folder shows signs of a study, apart from its database."""
    return any((state / name).exists() for name in (STUDY_POINTER, FILES_FOLDER, "cache/pictures"))


def require_same_study(db: Database, roots: Roots) -> None:
    """Raise InputError if the state folder is another study's; else note where the study is."""
    pointer = roots.state / STUDY_POINTER
    last_study = pointer.read_text("utf-8").strip() if pointer.exists() else None
    if last_study == str(roots.study):
        return
    # A state folder inside its study goes wherever the study goes.
    if not roots.state.is_relative_to(roots.study) and not holds_the_same_masks(db, roots):
        other_study = f"another study, {last_study}" if last_study else "another study"
        raise InputError(
            f"{roots.state} holds the reviews of {other_study}: the "
            f"masks in {roots.study} are not those that it knows. Give each study its own --state "
            f"or LESIONQC_STATE. If it is the same study after all, write its path into {pointer}"
        )
    pointer.write_text(f"{roots.study}\n", "utf-8")


def holds_the_same_masks(db: Database, roots: Roots) -> bool:
    """Whether any of a few masks on record is still in the study, with the same voxels.

    It is also true if the record has no mask that could tell.
    """
    with db.read() as session:
        ids = sorted(cases.inventory(session))
        sample = cases.get_many(session, ids[:: len(ids) // _MAX_CASES_SAMPLED + 1], gone_too=True)
        masks = cases.masks_of(session, list(sample))
    recorded_masks: list[tuple[Source | None, str | None]] = []
    for case in sample.values():
        recorded_masks.append((case.files.expert, case.expert_digest))
        recorded_masks += [
            (case.files.masks.get(method), mask.digest) for method, mask in masks[case.id].items()
        ]
    witnesses = [
        (source, digest)
        for source, digest in recorded_masks
        if source and digest not in (None, "empty")
        if not (source.is_added or source.transform or source.space == "voxels")
    ]
    # Places are remembered by the state, so their masks say little about the study.
    witnesses = [
        (source, digest)
        for source, digest in witnesses
        if not source.paths[0].startswith(PLACE_PREFIX)
    ] or witnesses
    return not witnesses or any(
        _read_digest(source, roots) == digest for source, digest in witnesses
    )


def _read_digest(source: Source, roots: Roots) -> str | None:
    """Return the digest of a mask as it is on the disk, or None if it cannot be read."""
    from ...pipeline.load import load_case

    expert = load_case(CaseFiles("", expert=replace(source, basis=None)), roots.locate).expert
    return expert.reading.mask.digest if expert and expert.reading else None
