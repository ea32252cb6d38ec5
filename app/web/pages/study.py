"""The pages around reviewing: the study's files, its team, exports, and one's own account."""

from fastapi import APIRouter, Response

from ...core.words import ROLES, STATUSES
from ...services.access import credentials as accounts
from ...services.cases import rows
from ...services.cases.selection import Selection
from ...services.correction import finals
from ...services.preparation import overview
from ...services.reporting import results
from ...services.reviewing import assignments as team
from ...services.reviewing import history
from .frame import CurrentFrame

router = APIRouter()


@router.get("/study")
def study(frame: CurrentFrame) -> Response:
    return frame.show(
        "study",
        overview=overview.overview(frame.study, frame.user),
        statuses=STATUSES,
        carried=history.carry_forward(frame.study, frame.user, preview=True).reviewed,
    )


@router.get("/team")
def the_team(frame: CurrentFrame) -> Response:
    study, user = frame.study, frame.user
    return frame.show(
        "team",
        workloads=team.workloads(study, user),
        agreement=results.agreement(study, user),
        disputed=len(rows.case_ids(study, user, Selection(show="disputed"))),
        people=accounts.everyone(study, user) if user.may("lead") else [],
        roles=ROLES,
        labels={method.key: method.label for method in frame.sight.setup.methods},
    )


@router.get("/export")
def export(frame: CurrentFrame) -> Response:
    counts = {
        verdict: rows.list_masks(frame.study, frame.user, Selection(verdict=verdict), 1).total
        for verdict in ("flagged", "rerun", "approved", "unreviewed", "")
    }
    unsaved = finals.unsaved_warning(frame.study, frame.user)
    return frame.show("export", counts=counts, unsaved=unsaved)


@router.get("/account")
def account(frame: CurrentFrame) -> Response:
    return frame.show("account", credentials=accounts.credentials(frame.study, frame.user))
