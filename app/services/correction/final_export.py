"""Exporting the final masks as a BIDS derivative."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ... import __version__
from ...core.case import NATIVE, TEMPLATE, CaseFiles, Roots, Source
from ...core.chunks import in_chunks
from ...core.errors import ConflictError, UnavailableError
from ...core.kinds import KINDS
from ...core.text import counted
from ...discovery.listing import DESCRIPTION_FILE
from ...store import cases, files
from ...store.database import Database
from ...tables.write import as_ids
from ..access.user import User
from ..access.visibility import Visibility, visibility_of
from ..cases.case_view import case_views
from ..cases.mask_row import MaskRow
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..preparation.watcher import Watcher
from ..workspace.stored_files import is_whole
from .bids_names import bids_stems
from .derivative import DerivativeFiles, json_file

WITHOUT_FINAL = "cases_without_a_final_mask.txt"
_INDEX_FILE = "final_masks.tsv"
_CASES_PER_CHUNK = 20  # checked for changes just before they are written
_OTHER_SPACE = "other"
# These are not among BIDS's own names for spaces, so a sidecar explains them.
_SPATIAL_REFERENCES = {
    TEMPLATE: "the template that the source files are in",
    _OTHER_SPACE: "the grid of the source files, which is not the scan's",
}


@dataclass(frozen=True)
class FinalFile:
    """One final mask as it is exported."""

    content: bytes  # gzipped NIfTI
    space: str  # that its name must state, if any
    sidecar: Mapping[str, object]  # what it adds to the mask's provenance
    extra_files: Mapping[str, bytes] = field(default_factory=dict)  # by their paths


@dataclass(frozen=True)
class FinalExport:
    db: Database
    roots: Roots
    watcher: Watcher
    cases: Cases

    def unsaved_warning(self, user: User) -> str:
        """Return a sentence on the drafts that an export would lack, or a blank."""
        with self.db.read() as session:
            count = 0 if Visibility.of(session, user).hidden else files.count_drafts(session)
        if not count:
            return ""
        cases_have = counted(count, "case has", "cases have")
        return (
            f"{cases_have} a correction that was begun but not saved, "
            "and is not in the final masks."
        )

    def files(
        self,
        user: User,
        file_of: Callable[[MaskRow, str], FinalFile | None] | None = None,
        not_bids: Sequence[str] = (),
    ) -> DerivativeFiles:
        """Yield the derivative's files.

        `file_of` makes a final mask's file from its row and stem, or leaves it out; by default
        each mask stays in its own space. `not_bids` are further paths for .bidsignore.
        """
        visibility = visibility_of(self.db, user)
        visibility.require("verdicts")
        self._require_whole_corrections()
        ids = self.cases.ids(user, Selection())
        description = {
            "Name": f"Final lesion masks of {self.roots.study.name}",
            "BIDSVersion": "1.10.0",
            "DatasetType": "derivative",
            "GeneratedBy": [{"Name": "lesionqc", "Version": __version__}],
        }
        # First: it is how a server that watches this folder knows to leave it out.
        yield DESCRIPTION_FILE, json_file(description)

        file_of = file_of or self._in_own_space
        stems = bids_stems(ids)
        index_lines = ["case\tfile\tmethod\tversion\n"]
        without_final = []
        for chunk in in_chunks(ids, _CASES_PER_CHUNK):
            self.watcher.bring_up_to_date(chunk)
            with self.db.read() as session:
                views = case_views(session, visibility, chunk)
            for view in views:
                row = next((row for row in view.masks if row.method == view.final), None)
                if row is None:
                    if not view.excluded:
                        without_final.append(view.case)
                elif final := file_of(row, stems[row.case]):
                    space_entity = f"_space-{final.space}" if final.space else ""
                    stem = f"{stems[row.case]}{space_entity}_label-L_desc-final_mask"
                    yield f"{stem}.nii.gz", final.content
                    yield f"{stem}.json", json_file({**self._provenance(row), **final.sidecar})
                    yield from final.extra_files.items()
                    index_lines.append(f"{row.case}\t{stem}.nii.gz\t{row.method}\t{row.version}\n")
        yield _INDEX_FILE, "".join(index_lines).encode()
        yield WITHOUT_FINAL, b"".join(as_ids(without_final))
        yield ".bidsignore", "\n".join([_INDEX_FILE, WITHOUT_FINAL, *not_bids, ""]).encode()

    def _require_whole_corrections(self) -> None:
        """Refuse a damaged correction, or the mask that it corrects would leave in its place."""
        with self.db.read() as session:
            corrections = [file for file in files.current(session).values() if file.basis]
        for file in corrections:
            if not is_whole(self.roots.locate(file.path or "")):
                raise UnavailableError(
                    f"the mask “{file.slot}” of case {file.case} is damaged or gone; "
                    "`lesionqc check` says how to mend it"
                )

    def _in_own_space(self, row: MaskRow, stem: str) -> FinalFile:
        """Return a final mask's file, unregistered. A mask that has just changed is refused."""
        from ...imaging.write import mask_file
        from ...pipeline.export import load_for_export

        with self.db.read() as session:
            case_files = cases.get(session, row.case).files
            record = cases.masks_of(session, [row.case])[row.case].get(row.method)
        mask, digest = load_for_export(case_files, row.method, self.roots.locate)
        if not (
            mask and record and (record.digest, record.assessment.version) == (digest, row.version)
        ):
            raise ConflictError(
                f"the mask {row.method} of case {row.case} just changed; export again"
            )
        space = _space_from_names(case_files, row) or _space_from_grid(
            row, in_template=mask.grid.looks_like_template
        )
        sidecar = (
            {"SpatialReference": _SPATIAL_REFERENCES[space]} if space in _SPATIAL_REFERENCES else {}
        )
        return FinalFile(mask_file(mask), space, sidecar)

    def _provenance(self, row: MaskRow) -> dict[str, object]:
        """Return the fields of a mask's sidecar: where it came from, and who approved it."""
        with self.db.read() as session:
            source = cases.get(session, row.case).files.masks[row.method]
            versions = [
                file for file in files.versions(session, row.case, row.method) if not file.held
            ]
        provenance: dict[str, object] = {
            "Type": "Lesion",
            "Description": "The lesion mask that was approved or corrected in lesionqc",
            "Case": row.case,
            "Method": row.method,
            "SourceFiles": [] if source.is_added else source.paths,
            "Version": row.version,
            "ValueRule": row.value_rule,
            "Alignment": row.alignment
            or "its own grid, which may be another space than the scan's",
            "Verdict": row.verdict,
            "Reviewers": row.reviewer,
            "ReviewedAt": row.reviewed_at,
        }
        if source.is_added and not KINDS[row.kind].follows_review:
            provenance["Origin"] = versions[-1].origin
        if KINDS[row.kind].follows_review:
            provenance["Corrections"] = [
                {"Author": file.author.name, "At": file.created_at, "Origin": file.origin}
                for file in versions
            ]
        return provenance


def _space_from_names(case_files: CaseFiles, row: MaskRow) -> str:
    """Return the space that the name of a mask, or of what it is aligned with, states, if any."""
    mask = case_files.masks[row.method]
    sources: list[Source | None] = [] if mask.transform or mask.space else [mask]
    if row.alignment:
        sources += [case_files.expert, case_files.scan]
    space = next((source.named_space for source in sources if source and source.named_space), "")
    return "" if space == NATIVE else space


def _space_from_grid(row: MaskRow, *, in_template: bool) -> str:
    """Return the space that a mask's grid suggests. A blank means the scan's own."""
    if in_template:
        return TEMPLATE
    return "" if row.alignment else _OTHER_SPACE
