"""Each case's final mask: choosing it, and exporting them all as a BIDS derivative."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ... import __version__
from ...core.case import NATIVE, TEMPLATE, CaseFiles, Roots, Source
from ...core.chunks import in_chunks
from ...core.errors import ConflictError, UnavailableError
from ...core.kinds import KINDS
from ...core.text import counted
from ...discovery.walk import DESCRIPTION_FILE
from ...store import cases, files, reviews
from ...store.database import Database
from ...store.records import FinalChoice
from ...tables.write import as_ids
from ..access.user import User
from ..access.visibility import Visibility, visibility_of
from ..cases.mask_row import MaskRow
from ..cases.rows import Cases, case_views
from ..cases.selection import Selection
from ..preparation.watcher import Watcher
from ..revisions import Revisable, revise
from ..standing import update_standing
from ..workspace.stored_files import is_whole
from .bids_names import bids_stems
from .derivative import Files, json_file

WITHOUT_FINAL = "cases_without_a_final_mask.txt"
_OTHER_SPACE = "other"
# These are not among BIDS's own names for spaces.
_EXPLAINED = {
    TEMPLATE: "the template that the source files are in",
    _OTHER_SPACE: "the grid of the source files, which is not the scan's",
}


@dataclass(frozen=True)
class FinalFile:
    content: bytes
    space: str  # that its name must state, if any
    sidecar: Mapping[str, object]  # what it adds to the mask's provenance
    beside: Mapping[str, bytes] = field(default_factory=dict)  # other files, by their paths


@dataclass(frozen=True)
class Finals:
    db: Database
    roots: Roots
    watcher: Watcher
    cases: Cases

    def choose(self, user: User, case: str, method: str | None, revision: int | None) -> None:
        """Choose a final mask, or with None the default. It lapses if it changes or is flagged."""
        user.require("reviewer")
        visibility_of(self.db, user).require("verdicts")
        self.watcher.bring_up_to_date([case])
        with self.db.write() as session:
            mask = cases.masks_of(session, [cases.get(session, case).id])[case].get(method or "")
            version = mask.assessment.version if mask and mask.standing.verdict == "pass" else None
            if method is not None and version is None:
                raise ConflictError(f"{method} cannot be final in case {case}: it is not approved")
            if not revise(session, user, Revisable.final(case), revision, {"the choice": method}):
                return
            reviews.drop_final_choice(session, case)
            if method and version:
                session.add(FinalChoice(case=case, method=method, version=version, user_id=user.id))
            update_standing(session, [case])

    def unsaved_warning(self, user: User) -> str:
        with self.db.read() as session:
            count = 0 if Visibility.of(session, user).hidden else files.count_drafts(session)
        if not count:
            return ""
        have = counted(count, "case has", "cases have")
        return f"{have} a correction that was begun but not saved, and is not in the final masks."

    def files(
        self,
        user: User,
        file_of: Callable[[MaskRow, str], FinalFile | None] | None = None,
        not_bids: Sequence[str] = (),
    ) -> Files:
        """Yield the derivative. `file_of` makes the file of a final mask, given its stem."""
        visibility = visibility_of(self.db, user)
        visibility.require("verdicts")
        with self.db.read() as session:
            corrections = [file for file in files.current(session).values() if file.basis]
        for file in corrections:  # or the mask that it corrects would leave in its place
            if not is_whole(self.roots.locate(file.path or "")):
                raise UnavailableError(
                    f"the mask “{file.slot}” of case {file.case} is damaged or gone; "
                    "`lesionqc check` says how to mend it"
                )
        ids = self.cases.ids(user, Selection())
        description = {
            "Name": f"Final lesion masks of {self.roots.study.name}",
            "BIDSVersion": "1.10.0",
            "DatasetType": "derivative",
            "GeneratedBy": [{"Name": "lesionqc", "Version": __version__}],
        }
        # First: it is how a server that watches this folder knows to leave it out.
        yield DESCRIPTION_FILE, json_file(description)

        stems = bids_stems(ids)
        index, without = ["case\tfile\tmethod\tversion\n"], []
        for chunk in in_chunks(ids, 20):
            self.watcher.bring_up_to_date(chunk)
            with self.db.read() as session:
                views = case_views(session, visibility, chunk)
            for view in views:
                if row := next((row for row in view.masks if row.method == view.final), None):
                    if not (made := (file_of or self._in_own_space)(row, stems[row.case])):
                        continue
                    space = made.space and f"_space-{made.space}"
                    stem = f"{stems[row.case]}{space}_label-L_desc-final_mask"
                    yield f"{stem}.nii.gz", made.content
                    yield f"{stem}.json", json_file({**self._provenance(row), **made.sidecar})
                    yield from made.beside.items()
                    index.append(f"{row.case}\t{stem}.nii.gz\t{row.method}\t{row.version}\n")
                elif not view.excluded:
                    without.append(view.case)
        yield "final_masks.tsv", "".join(index).encode()
        yield WITHOUT_FINAL, b"".join(as_ids(without))
        yield ".bidsignore", "\n".join(["final_masks.tsv", WITHOUT_FINAL, *not_bids, ""]).encode()

    def _in_own_space(self, row: MaskRow, stem: str) -> FinalFile:
        from ...imaging.write import mask_file
        from ...pipeline.export import load_for_export

        with self.db.read() as session:
            case = cases.get(session, row.case).files
            stored = cases.masks_of(session, [row.case])[row.case].get(row.method)
        mask, digest = load_for_export(case, row.method, self.roots.locate)
        if not (
            mask and stored and (stored.digest, stored.assessment.version) == (digest, row.version)
        ):
            raise ConflictError(
                f"the mask {row.method} of case {row.case} just changed; export again"
            )
        space = _named_space(case, row) or _space_of_grid(mask.grid.looks_like_template, row)
        explained = {"SpatialReference": _EXPLAINED[space]} if space in _EXPLAINED else {}
        return FinalFile(mask_file(mask), space, explained)

    def _provenance(self, row: MaskRow) -> dict[str, object]:
        with self.db.read() as session:
            source = cases.get(session, row.case).files.masks[row.method]
            versions = [f for f in files.versions(session, row.case, row.method) if not f.held]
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


def _named_space(case: CaseFiles, row: MaskRow) -> str:
    own = case.masks[row.method]
    sources: list[Source | None] = [] if own.transform or own.space else [own]
    sources += [case.expert, case.scan] if row.alignment else []
    space = next((source.named_space for source in sources if source and source.named_space), "")
    return "" if space == NATIVE else space


def _space_of_grid(in_template: bool, row: MaskRow) -> str:
    """A name without `space-` says that a mask is in its scan's own space."""
    return TEMPLATE if in_template else "" if row.alignment else _OTHER_SPACE
