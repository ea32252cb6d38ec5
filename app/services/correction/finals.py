"""Each case's final mask: choosing it, and exporting them all as a BIDS derivative."""

import hashlib
import json
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ... import __version__
from ...core.case import NATIVE, TEMPLATE, CaseFiles, Source
from ...core.errors import ConflictError, InputError
from ...core.words import CORRECTED
from ...pipeline.task import STATE_PREFIX
from ...store import files, reviews
from ...tables.write import as_ids, in_pieces
from ..access.user import User
from ..access.visibility import Sight
from ..cases.mask_row import MaskRow
from ..cases.rows import CaseView, case_ids, case_views, get_case
from ..cases.selection import Selection
from ..preparation.jobs import wait_until_prepared
from ..preparation.watcher import in_chunks, recheck
from ..standing import restand
from ..study import Study, read_setup

WITHOUT_FINAL = "cases_without_a_final_mask.txt"

_BIDS_ID = re.compile(r"(sub-[^\W_]+)(?:_(ses-[^\W_]+))?(?:_(?:acq|run)-[^\W_]+)*", re.ASCII)


@dataclass(frozen=True)
class Exported:
    masks: int
    without: int


def choose_final(study: Study, user: User, case: str, method: str | None) -> CaseView:
    """No method returns to the default. A choice lapses if the mask changes or is flagged."""
    user.require("reviewer")
    Sight.of(study, user).require_visible("verdicts")
    view = get_case(study, user, case, wait=True)
    row = next((row for row in view.masks if row.method == method and row.version), None)
    if method is not None and (row is None or row.verdict != "pass"):
        raise ConflictError(f"{method} cannot be made final in case {case}: it is not approved")
    choice = {"method": method, "version": row.version, "user_id": user.id} if row else None
    with study.db.write() as connection:
        reviews.set_final_choice(connection, case, choice)
        restand(connection, [case], read_setup(connection).review.reviews_needed)
    return get_case(study, user, case)


def unsaved_warning(study: Study, user: User) -> str:
    with study.db.read() as connection:
        count = files.count_drafts(connection)
    if not count or Sight.of(study, user).hidden:
        return ""
    cases = "1 case has" if count == 1 else f"{count:,} cases have"
    return f"{cases} a correction that was begun but not saved, and is not in the final masks."


def write_derivative(study: Study, user: User, folder: Path) -> Exported:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; name a new one, so nothing is replaced")
    masks = 0
    for name, content in _derivative(study, user):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        masks += name.endswith(".nii.gz")
    return Exported(masks, len((folder / WITHOUT_FINAL).read_bytes().splitlines()))


def zip_derivative(study: Study, user: User) -> Iterator[bytes]:
    """Whole before its first byte is sent, so that a failure is an error and not a cut file."""
    file = tempfile.TemporaryFile(dir=study.roots.state)  # noqa: SIM115
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in _derivative(study, user):
            archive.writestr(f"lesionqc/{name}", content, zipfile.ZIP_DEFLATED, 1)

    def send() -> Iterator[bytes]:
        with file:
            yield from in_pieces(file)

    return send()


def _derivative(study: Study, user: User) -> Iterator[tuple[str, bytes]]:
    sight = Sight.of(study, user)
    sight.require_visible("verdicts")
    ids = case_ids(study, user, Selection())
    stems = _bids_stems(ids)
    index, without = ["case\tfile\tmethod\tversion\n"], []
    for chunk in in_chunks(ids, 20):
        recheck(study, chunk)
        wait_until_prepared(study, chunk)
        with study.db.read() as connection:
            views = case_views(connection, sight, chunk)
        for view in views:
            if row := next((row for row in view.masks if row.method == view.final), None):
                mask, space, provenance = _final_mask(study, row)
                stem = f"{stems[view.case]}{space and f'_space-{space}'}_label-L_desc-final_mask"
                yield f"{stem}.nii.gz", mask
                yield f"{stem}.json", _json(provenance)
                index.append(f"{view.case}\t{stem}.nii.gz\t{row.method}\t{row.version}\n")
            elif not view.excluded:
                without.append(view.case)
    description = {
        "Name": f"Final lesion masks of {study.name}",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "lesionqc", "Version": __version__}],
    }
    yield "dataset_description.json", _json(description)
    yield "final_masks.tsv", "".join(index).encode()
    yield WITHOUT_FINAL, b"".join(as_ids(without))
    yield ".bidsignore", f"final_masks.tsv\n{WITHOUT_FINAL}\n".encode()


def _final_mask(study: Study, row: MaskRow) -> tuple[bytes, str, dict[str, object]]:
    """The file, the space that its name must state, if any, and its sidecar."""
    from ...imaging.write import mask_file
    from ...pipeline.load import load_for_export
    from ..cases.volumes import case_files

    own = case_files(study, row.case)
    mask, version = load_for_export(own, row.method, study.roots.locate)
    if mask is None or version != row.version:
        raise ConflictError(f"the mask {row.method} of case {row.case} just changed; export again")
    paths = own.masks[row.method].paths
    provenance: dict[str, object] = {
        "Type": "Lesion",
        "Description": "The lesion mask that was approved or corrected in lesionqc",
        "Case": row.case,
        "Method": row.method,
        "SourceFiles": [path for path in paths if not path.startswith(STATE_PREFIX)],
        "Version": row.version,
        "ValueRule": row.value_rule,
        "Alignment": row.alignment or "its own grid, which may be another space than the scan's",
        "Verdict": row.verdict,
        "Reviewers": row.reviewer,
        "ReviewedAt": row.reviewed_at,
    }
    if row.method == CORRECTED:
        with study.db.read() as connection:
            made = [f for f in files.of_case(connection, row.case) if f.slot == CORRECTED]
        steps = [{"Author": f.author, "At": f.created_at, "Origin": f.origin} for f in made]
        provenance["Corrections"] = steps
    space = _named_space(own, row)
    if space == TEMPLATE:  # not one of BIDS's own names, so it has to be explained
        provenance["SpatialReference"] = "the template that the source files are in"
    return mask_file(mask), space, provenance


def _named_space(case: CaseFiles, row: MaskRow) -> str:
    own = case.masks[row.method]
    sources: list[Source | None] = [] if own.transform or own.space else [own]
    sources += [case.expert, case.scan] if row.alignment else []
    space = next((source.named_space for source in sources if source and source.named_space), "")
    return "" if space == NATIVE else space


def _bids_stems(ids: list[str]) -> dict[str, str]:
    """BIDS labels hold only letters and digits, so other IDs are respelled, without clashes."""
    plain = {
        case: case if _BIDS_ID.fullmatch(case) else "sub-" + _as_label(case.removeprefix("sub-"))
        for case in ids
    }
    uses = Counter(name.casefold() for name in plain.values())
    stems = {}
    for case, name in plain.items():
        if name == "sub-" or (uses[name.casefold()] > 1 and name != case):
            name += "x" + hashlib.sha256(case.encode()).hexdigest()[:6]
        parts = _BIDS_ID.fullmatch(name)
        assert parts is not None
        folder = "/".join(filter(None, parts.groups()))
        stems[case] = f"{folder}/anat/{name}"
    return stems


def _as_label(case: str) -> str:
    apart = re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", case)  # or P1_2 would read as patient 12
    return re.sub(r"[^A-Za-z0-9]", "", apart)


def _json(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()
