"""The pages around reviewing: the study's files, its team, exports, and one's own account."""

from fastapi import APIRouter, Response

from ...core.words import ROLES, STATUSES
from ...discovery.mapping import SERIES_ROLES
from ...services.access import credentials, people
from ...services.cases.selection import Selection
from ...services.preparation.overview import overview
from ...services.reporting.exports import listed_ids
from ...services.reviewing import assignments, batches, progress, rules
from ...services.reviewing.series_roles import get_roles
from .frame import CurrentFrame

router = APIRouter()

_EXPORT_VERDICTS = ("flagged", "rerun", "approved", "unreviewed", "")  # "" selects every mask


@router.get("/study")
def study(frame: CurrentFrame) -> Response:
    """How the folder is read, what is wrong in it, and the jobs that are running."""
    db, user = frame.study.db, frame.user
    return frame.render(
        "study",
        overview=overview(db, user),
        roles=get_roles(frame.study.watcher, user),
        series_roles=SERIES_ROLES,
        statuses=STATUSES,
        carried=batches.carry_forward(db, user, preview=True).reviewed,
        jobs=[job for job in frame.study.jobs.unfinished(user) if job.cases_left > 1],
    )


@router.get("/team")
def team(frame: CurrentFrame) -> Response:
    """Workloads and agreement and, for a lead, the people, the rules and the assignments."""
    study, user = frame.study, frame.user
    is_lead = user.may("lead")
    return frame.render(
        "team",
        workloads=progress.workloads(study.db, user),
        agreement=study.results.agreement(user),
        disputed=len(study.cases.ids(user, Selection(show="disputed"))),
        people=people.members(study.db, user) if is_lead else [],
        rules=rules.get_rules(study.db, user) if is_lead else frame.visibility.setup.review,
        assignments=assignments.get_assignments(study.db, user) if is_lead else None,
        roles=ROLES,
        labels={method.key: method.label for method in frame.visibility.setup.methods},
    )


@router.get("/export")
def export(frame: CurrentFrame) -> Response:
    """The downloads, with the number of masks and of cases in each."""
    cases, user = frame.study.cases, frame.user
    selections = {verdict: Selection(verdict=verdict) for verdict in _EXPORT_VERDICTS}
    return frame.render(
        "export",
        masks={
            verdict: cases.count_masks(user, selection) for verdict, selection in selections.items()
        },
        listed={
            verdict: len(listed_ids(cases, user, selection))
            for verdict, selection in selections.items()
        },
        unsaved=frame.study.final_export.unsaved_warning(user),
    )


@router.get("/account")
def account(frame: CurrentFrame) -> Response:
    """The sign-ins, links and tokens that the person may see."""
    return frame.render(
        "account", credentials=credentials.list_credentials(frame.study.db, frame.user)
    )
