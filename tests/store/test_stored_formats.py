"""What a release stored opens whole in every later one. Each format has a zip in fixtures/."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, text

from lesionqc import LesionQCError
from lesionqc.discovery.listing import DATABASE_FILE
from lesionqc.store import files, migrate
from lesionqc.store.database import Database
from tests.conftest import PROJECT
from tests.support.lab import COHORT_STAGES, ok
from tests.support.servers import eventually, run

FIXTURES = PROJECT / "tests/fixtures"
FORMATS = sorted(path.stem.removeprefix("format-") for path in FIXTURES.glob("format-*.zip"))
# The commit of each released format, and the digest of its migration, which is closed.
RELEASED = {"0001": ("ad603f9", "a266d5349b951cb0"), "0002": ("635573a", "013e227770ccb0b8")}
# Not stored by people: how things are drawn, and what the slow stages find in their own time.
REDRAWN = {"picture", "colour", "tag", "placement", "fit", "no_opinion"}


def unpack(number, folder):
    shutil.unpack_archive(FIXTURES / f"format-{number}.zip", folder)
    return json.loads((folder / "seen.json").read_text())


def as_then(now, then):
    """Today's reply, without the fields that the release did not have."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {k: then[k] if k in REDRAWN else as_then(now.get(k), then[k]) for k in then}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_whole(lab, seen):
    for path, then in seen["replies"].items():
        assert as_then(ok(lab.api.get(path)), then) == then, path
    assert lab.ids(lab.client("second"), show="mine") == ["b", "e"]
    assert "first submission" in lab.api.get("/snapshots/1/report.html").text


def test_the_current_format_is_the_last_migration_and_has_a_fixture():
    versions = sorted(path.name[:4] for path in PROJECT.glob("migrations/versions/[0-9]*.py"))
    assert (versions, versions[-1]) == (FORMATS, migrate.REVISION)


@pytest.mark.parametrize("number", RELEASED)
def test_a_released_migration_never_changes(number):
    (migration,) = PROJECT.glob(f"migrations/versions/{number}_*.py")
    digest = hashlib.sha256(migration.read_text("utf-8").encode()).hexdigest()
    assert digest[:16] == RELEASED[number][1], "put the change into a new migration"


def test_the_fixture_of_release_2_is_that_releases_own_and_holds_every_kind_of_record(tmp_path):
    assert unpack("0002", tmp_path)["commit"] == RELEASED["0002"][0]
    with closing(sqlite3.connect(tmp_path / "state" / DATABASE_FILE)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        empty = [t for (t,) in tables if not database.execute(f"SELECT 1 FROM {t}").fetchone()]
        kinds = {kind for (kind,) in database.execute("SELECT kind FROM added_files")}
    assert (empty, kinds) == ([], {"method", "repair", "detected", "correction"})


@pytest.mark.parametrize("number", FORMATS)
def test_a_state_folder_opens_whole(new_lab, tmp_path, number):
    seen = unpack(number, tmp_path)
    lab = new_lab.open()
    lab.api.headers["authorization"] = f"Bearer {seen['token']}"
    assert_whole(lab, seen)
    assert [case["final"] for case in seen["replies"]["/cases"]["items"][:6]] == [
        *("uploaded", None, None, "corrected", "corrected", None)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("number", FORMATS[1:])
def test_a_rejection_and_an_atlas_hold_once_the_scan_is_registered_again(new_lab, tmp_path, number):
    unpack(number, tmp_path)
    lab = new_lab.open(stages=COHORT_STAGES)
    eventually(lambda: not ok(lab.api.get("/progress"))["analysing"])
    head = ok(lab.api.get("/cases/g"))
    assert (head["placement"], head["final"]) == ("rejected", "detected")
    ok(lab.api.put("/cases/g/registration", json={"rejected": False}))
    (load,) = ok(lab.api.get("/regions"))
    assert (load["case"], load["region"]) == ("g", "Left ball")
    assert load["share_of_lesion"] > 0.9


def test_a_job_that_release_2_left_halfway_is_finished(new_lab, tmp_path):
    seen = unpack("0002", tmp_path)
    with closing(sqlite3.connect(new_lab.state / DATABASE_FILE)) as old, old:
        old.execute("DELETE FROM added_files WHERE slot = 'grown' AND \"case\" != 'a'")
        halfway = "state = 'running', done = 1, finished_at = NULL"
        query = f"UPDATE jobs SET {halfway} WHERE recipe LIKE '%grown%' RETURNING id"
        ((job,),) = old.execute(query).fetchall()
    lab = new_lab.open()
    eventually(lambda: ok(lab.api.get(f"/jobs/{job}"))["state"] == "done")
    lab.change()
    assert_whole(lab, seen)
    with lab.study.db.read() as session:
        assert len(files.versions(session, "a", "grown")) == 1


def test_a_study_of_release_1_is_read_as_it_was_reviewed(new_lab, tmp_path):
    unpack("0001", tmp_path)
    lab = new_lab.open()
    series = {
        row["series"]: (row["role"], row["why"]) for row in ok(lab.api.get("/roles"))["series"]
    }
    roles = {"t1": "scan", "expert": "expert", "alpha": "method", "beta": "method"}
    assert series == {
        f"{{case}}/{name}.nii.gz": (role, "it was read so when it was reviewed")
        for name, role in roles.items()
    }


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_backup_is_restored_whole(new_lab, tmp_path, number, kind, request):
    seen = unpack(number, tmp_path)
    shutil.rmtree(new_lab.state)
    options = ["--state", new_lab.state]
    if kind == "postgres":
        new_lab.database = request.getfixturevalue("empty_database")
        options += ["--database", new_lab.database]
    run("restore", new_lab.folder, tmp_path / "backup.zip", *options)
    assert_whole(new_lab.open(), seen)


@pytest.mark.parametrize("number", FORMATS)
def test_a_postgresql_database_is_migrated_whole(new_lab, tmp_path, empty_database, number):
    seen, file = unpack(number, tmp_path), new_lab.state / DATABASE_FILE
    old, new = Database(file), Database(empty_database)
    with closing(old), closing(new):  # noqa: SIM117
        with old.read() as source, new.write() as target:
            config = Config(attributes={"connection": target.connection()})
            config.set_main_option("script_location", str(PROJECT / "migrations"))
            command.upgrade(config, number)
            schema = MetaData()
            schema.reflect(source.connection())
            for table in (t for t in schema.sorted_tables if t.name != "alembic_version"):
                for row in source.execute(table.select()).mappings():
                    given = {name: value for name, value in row.items() if value is not None}
                    target.execute(table.insert(), given)
                if "id" in table.c and table.name != "cases":
                    target.execute(text(f"SELECT setval('{table.name}_id_seq', 1000)"))
    file.unlink()
    new_lab.database = empty_database
    assert_whole(new_lab.open(), seen)


def test_a_migration_takes_a_backup_first(new_lab, tmp_path, monkeypatch):
    unpack(FORMATS[-1], tmp_path)
    seen = []
    monkeypatch.setattr(migrate, "REVISION", "0999")
    monkeypatch.setattr(command, "upgrade", lambda *_: seen.extend(new_lab.state.glob("backups/*")))
    new_lab.open()
    with closing(sqlite3.connect(*seen)) as backup:
        assert backup.execute("SELECT count(*) FROM reviews").fetchone() == (11,)


def test_a_newer_database_is_refused(new_lab, tmp_path):
    unpack(FORMATS[-1], tmp_path)
    with closing(sqlite3.connect(new_lab.state / DATABASE_FILE)) as newer, newer:
        newer.execute("UPDATE alembic_version SET version_num = '0999'")
    with pytest.raises(LesionQCError, match="written by a newer lesionqc"):
        new_lab.open()
