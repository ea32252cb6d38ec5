import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lesionqc import LesionQCError
from lesionqc.services.workspace.backup import back_up
from lesionqc.services.workspace.restore import restore
from lesionqc.store.copy import metadata
from tests.support.images import CUBE, THREE_CASES, image, save
from tests.support.lab import Lab, ok, refused
from tests.support.servers import finished

pytestmark = pytest.mark.postgres


def test_the_migrations_make_the_schema_that_the_code_uses(lab):
    with lab.study.db.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), metadata) == []


def test_a_live_study_returns_to_a_backup_and_no_revoked_token_with_it(lab, tmp_path):
    reviewer = lab.client("first")
    lab.review("a", "alpha", "pass", reviewer)
    backup = back_up(lab.study.workspace, tmp_path / "backup.zip")
    lab.review("b", "alpha", "empty")
    ok(lab.api.put("/people/first", json={"role": "reviewer", "active": False}))
    replaced = restore(lab.study.workspace, backup)
    assert lab.verdicts() == {("a", "alpha"): "pass"}
    refused(reviewer.get("/cases"), 401)
    lab.review("c", "alpha", "poor")
    restore(lab.study.workspace, replaced)
    assert lab.verdicts() == {("a", "alpha"): "pass", ("b", "alpha"): "empty"}


def test_a_backup_holds_all_that_cannot_be_rebuilt(lab, tmp_path):
    finished(lab.api, lab.api.put("/cases/a/masks/corrected/file", content=image(CUBE).to_bytes()))
    lab.change({"lesionqc.toml": 'methods.alpha.label = "First"'})
    lab.review("a", "corrected", "pass")
    ok(lab.api.put("/cases/b/exclusion", json={"reason": "bad scan"}))
    backup = back_up(lab.study.workspace)
    with Lab(tmp_path / "elsewhere", tmp_path / "new-state") as other:
        restore(other.open(THREE_CASES).study.workspace, backup)
        other.change()
        assert other.rows() == lab.rows()


def test_a_cut_backup_is_refused_and_changes_nothing(lab, tmp_path):
    lab.review("a", "alpha", "pass")
    cut = save(tmp_path / "cut.zip", back_up(lab.study.workspace).read_bytes()[:-200])
    with pytest.raises(LesionQCError, match="not a whole lesionqc backup"):
        restore(lab.study.workspace, cut)
    assert len(lab.verdicts()) == 1


def test_a_restore_revives_not_even_the_only_token(lab):
    backup = back_up(lab.study.workspace)
    (only,) = ok(lab.api.get("/credentials"))
    ok(lab.api.delete(f"/credentials/{only['id']}"))
    restore(lab.study.workspace, backup)
    refused(lab.api.get("/cases"), 401)
