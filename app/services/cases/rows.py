"""Listing the cases and mask rows that a person selects and may see."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from ...core.blinding import Public
from ...core.chunks import in_chunks
from ...core.limits import MAX_METHODS
from ...render.view import Palette
from ...store import cases, reviews, selections
from ...store.database import Database
from ...store.selections import Criteria
from ..access.user import User
from ..access.visibility import Visibility, visibility_of
from ..preparation.watcher import Watcher
from .case_view import CaseView, case_views
from .mask_row import MaskRow
from .selection import SHOWS_BY_VERDICT, CasesBehind, Selection, criteria_of
from .stored_rows import selected_rows

T = TypeVar("T")
_MAX_ROWS_PER_CASE = 2 * MAX_METHODS  # a bound with room to spare


@dataclass(frozen=True)
class Page(Generic[T]):
    """A part of a list, with the length of the whole."""

    items: Public[list[T]]
    total: Public[int]


@dataclass(frozen=True)
class Cases:
    db: Database
    watcher: Watcher
    cases_behind: CasesBehind

    def page(self, user: User, selection: Selection, limit: int, offset: int = 0) -> Page[CaseView]:
        """Return up to `limit` of the selected cases, after the first `offset`."""
        visibility, criteria = self._criteria(user, selection)
        with self.db.read() as session:
            ids = selections.case_ids(session, criteria, limit, offset)
            views = case_views(session, visibility, ids)
            return Page(views, selections.count_cases(session, criteria))

    def ids(self, user: User, selection: Selection) -> list[str]:
        """Return the IDs of the selected cases, in the selection's order."""
        _, criteria = self._criteria(user, selection)
        with self.db.read() as session:
            return selections.case_ids(session, criteria)

    def get(
        self, user: User, case: str, *, wait: bool = False, palette: Palette | None = None
    ) -> CaseView:
        """Return one case. With `wait`, its files are checked and it is prepared before others."""
        if wait:
            self.watcher.bring_up_to_date([case])
        with self.db.read() as session:
            case_id = cases.get(session, case).id
            return case_views(session, Visibility.of(session, user), [case_id], palette)[0]

    def count_masks(self, user: User, selection: Selection) -> int:
        _, criteria = self._criteria(user, selection)
        with self.db.read() as session:
            return selections.count_masks(session, criteria)

    def mask_page(
        self, user: User, selection: Selection, limit: int, offset: int = 0
    ) -> Page[MaskRow]:
        """Return up to `limit` of the selected masks, after the first `offset`."""
        visibility, criteria = self._criteria(user, selection)
        self.wait_for_verdicts(selection)
        with self.db.read() as session:
            # The page may start in the middle of a case, so read some masks before it too.
            lead_in = min(offset, _MAX_ROWS_PER_CASE)
            mask_cases = selections.mask_cases(session, criteria, lead_in + limit, offset - lead_in)
            before_page, on_page = mask_cases[:lead_in], mask_cases[lead_in:]
            ids = list(dict.fromkeys(on_page))
            rows = selected_rows(session, visibility, criteria, ids)
            total = selections.count_masks(session, criteria)
        start = before_page.count(ids[0]) if ids else 0
        return Page(rows[start : start + len(on_page)], total)

    def all_masks(self, user: User, selection: Selection) -> Iterator[MaskRow]:
        """Return the selected rows, read lazily. A bad selection is refused at once."""
        visibility, criteria = self._criteria(user, selection)
        self.wait_for_verdicts(selection)
        with self.db.read() as session:
            ids = selections.case_ids(session, criteria)

        def read_rows() -> Iterator[MaskRow]:
            for chunk in in_chunks(ids):
                with self.db.read() as session:
                    rows = selected_rows(session, visibility, criteria, chunk)
                yield from rows

        return read_rows()

    def wait_for_verdicts(self, selection: Selection) -> None:
        """Wait until the reviewed cases are prepared, if the selection depends on verdicts.

        A mask has no verdict while it is read again, so the list would lack it.
        """
        if selection.verdict or selection.show in SHOWS_BY_VERDICT:
            with self.db.read() as session:
                due_cases = reviews.reviewed_cases(session, due_only=True)
            self.watcher.queue.wait_until_prepared(due_cases)

    def _criteria(self, user: User, selection: Selection) -> tuple[Visibility, Criteria]:
        """Return what a person may see, and the selection as the store takes it."""
        visibility = visibility_of(self.db, user)
        return visibility, criteria_of(visibility, selection, self.cases_behind)
