import csv
import io
import json
import sys

import openpyxl
import pytest

from lesionqc.demo import CASE_COUNT
from tests.support.commands import invoke
from tests.support.images import CUBE, HALF, SCAN, THREE_CASES, cube, write_tree
from tests.support.lab import QUICK_STAGES, serving
from tests.support.servers import run


@pytest.fixture
def study(tmp_path):
    return write_tree(
        tmp_path / "study", THREE_CASES | {"c/beta": b"junk" * 99, "a/brain_mask": b""}
    )


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_scan_accounts_for_everything_and_writes_nothing(study):
    before = files_of(study)
    printed = invoke("scan", study).stdout
    assert "3 cases: scan 3, expert 3, alpha 3, beta 3" in printed
    assert "{case}/brain_mask.nii.gz" in printed
    assert json.loads(invoke("scan", study, "--format", "json").stdout)[0]["alpha"] == [
        "a/alpha.nii.gz"
    ]
    assert files_of(study) == before


def test_from_init_to_final_masks_without_a_server_or_a_change_to_the_study(study, tmp_path):
    before, state, settings = (
        files_of(study),
        ("--state", tmp_path / "state"),
        tmp_path / "mine.toml",
    )
    invoke("init", study, "--settings", settings)
    settings.write_text(settings.read_text().replace('label = "alpha"', 'label = "First"'))
    rows = json.loads(
        invoke("evaluate", study, *state, "--settings", settings, "--format", "json").stdout
    )
    assert [row["status"] for row in rows] == ["ok"] * 5 + ["unreadable"]

    ratings = tmp_path / "ratings.csv"
    ratings.write_text("case,method,verdict\na,First,pass\nb,alpha,empty")
    assert "would add 2 reviews" in invoke("import", study, ratings, *state).stderr
    invoke("import", study, ratings, "--save", *state)
    assert (
        invoke("export", study, "--verdict", "flagged", "--format", "ids", *state).stdout == "b\n"
    )
    invoke("export", study, "--verdict", "rerun", "--out", tmp_path / "rerun.xlsx", *state)
    assert openpyxl.load_workbook(tmp_path / "rerun.xlsx").active.max_row == 3
    assert len(invoke("history", study, *state).stdout.splitlines()) == 3
    assert "2 cases have none yet" in invoke("finals", study, tmp_path / "final", *state).stderr
    assert "is not an empty folder" in invoke("finals", study, study, *state, check=False).stderr
    assert "First" in invoke("report", study, *state).stdout

    (tmp_path / "rows.csv").write_text(invoke("export", study, "--format", "csv", *state).stdout)
    tests = csv.DictReader(
        io.StringIO(invoke("stats", tmp_path / "rows.csv", "--format", "csv").stdout)
    )
    assert [(row["a"], row["n"], row["statistic"]) for row in tests][1] == ("beta", "2", "0.625")
    assert files_of(study) == before


def test_compare_needs_no_study(study):
    masks = study / "a/alpha.nii.gz", study / "a/beta.nii.gz"
    rows = json.loads(
        invoke("compare", study / "a/expert.nii.gz", *masks, "--format", "json").stdout
    )
    assert [(row["method"], row["dice"]) for row in rows] == [("alpha", 1), ("beta", 0.5)]
    partly = run("compare", study / "a/expert.nii.gz", masks[1], "gone.nii", check=False)
    assert (partly.returncode, "0.500" in partly.stdout) == (1, True)
    assert "gone.nii does not exist" in partly.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate nowhere", "nowhere is not a folder"),
        ("compare gone.nii study/a/beta.nii.gz", "gone.nii does not exist"),
        ("compare study/c/beta.nii.gz study/a/beta.nii.gz", "beta.nii.gz is not a NIfTI image"),
        ("export study --verdict bad", "verdict 'bad' is not known; use unreviewed"),
        ("stats gone.csv", "gone.csv cannot be read"),
        ("export study --out rows.tsv", ".tsv files cannot be written"),
        ("history study --out past.xlsx", "written as CSV"),
        ("restore study gone.zip", "gone.zip"),
        ("evaluate study --database mysql://x", "postgresql://"),
        ("demo study", "holds other files"),
    ],
)
def test_a_command_that_cannot_do_its_job_says_why(study, arguments, cause):
    done = run(*arguments.split(), cwd=study.parent, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [("scan", {"sqlalchemy", "scipy.ndimage", "numba"}), ("evaluate", {"numpy", "fastapi"})],
)
def test_commands_import_only_what_they_use(study, command, unneeded):
    invoke(command, study)  # after this, evaluate needs no worker
    timed = run(command, study, command=(sys.executable, "-X", "importtime", "-m", "lesionqc"))
    imported = {line.rpartition("|")[2].strip() for line in timed.stderr.splitlines()}
    assert ("typer" in imported, imported & unneeded) == (True, set())


@pytest.mark.xdist_group("demo")  # so that it is made once
def test_the_demo_is_labelled_as_simulated_and_has_the_failures_of_real_tools(demo):
    with serving(demo, demo / ".lesionqc", QUICK_STAGES) as server:
        rows = server.prepared().api().get("/masks").json()["items"]
        assert server.api().get("/figures/maps.csv").text.count("\n") == 8
    assert len(rows) == 3 * CASE_COUNT
    assert all(row["case"].startswith("simulated") and row["status"] == "ok" for row in rows)
    assert {row["suggestion"] for row in rows} == {"pass", "empty", "misclassified"}
    assert {"mirrored", "distant_cluster"} <= {hint for row in rows for hint in row["hints"]}
    volumes = [row["expert_volume_mm3"] for row in rows]
    assert (min(volumes) < 300, max(volumes) > 50_000) == (True, True)


def test_scan_fits_a_screen_and_lists_everything_on_request(tmp_path):
    names = ("t1", "expert", "LINDA", "Prediction1", "Prediction2")
    write_tree(tmp_path, {f"P{n}/{name}": b"" for n in range(200) for name in names})
    assert len(invoke("scan", tmp_path).stdout.splitlines()) <= 24
    assert invoke("scan", tmp_path, "--details").stdout.count("intermediate") == 400


def test_roles_shows_a_question_and_takes_the_answer(tmp_path):
    files = {"t1": SCAN, "zeichnung": CUBE, "LINDA": HALF}
    write_tree(tmp_path, {f"P{n}/{name}": files[name] for n in (1, 2) for name in files})

    def questions(*arguments):
        rows = list(
            csv.DictReader(
                io.StringIO(invoke("roles", tmp_path, *arguments, "--format", "csv").stdout)
            )
        )
        assert list(rows[0]) == ["series", "files", "role", "name", "why", "question"]
        return [row["series"] for row in rows if row["question"]]

    assert questions() == ["{case}/zeichnung.nii.gz"]
    assert questions("--set", "zeichnung=expert", "--preview") == []
    assert "Questions" in invoke("scan", tmp_path).stdout
    assert questions("--set", "{case}/zeichnung.nii.gz=expert") == questions() == []
    assert "expert 2" in invoke("scan", tmp_path).stdout
    assert "the roles are scan" in invoke("roles", tmp_path, "--set", "x=y", check=False).stderr


def test_scans_tracings_and_predictions_may_lie_apart_and_are_remembered(tmp_path):
    places = {"pacs": SCAN, "share/model_labels": CUBE, "a/out": HALF, "b/out": CUBE}
    write_tree(tmp_path, {f"{at}/P{n}": places[at] for n in (1, 2) for at in places})
    (tmp_path / "study").mkdir()
    options = "--scans pacs --tracings share/model_labels --predictions a/out --predictions b/out"
    for given in (options.split(), []):
        printed = invoke("evaluate", "study", *given, "--format", "json", cwd=tmp_path).stdout
        assert [(row["case"], row["method"], row["dice"]) for row in json.loads(printed)] == [
            (case, *row) for case in ("P1", "P2") for row in [("a_out", 0.5), ("b_out", 1)]
        ]
    (tmp_path / "pacs").rename(tmp_path / "gone")
    assert "pacs is not a folder" in invoke("evaluate", tmp_path / "study", check=False).stderr


def test_masks_are_scored_where_numba_cannot_cache_and_the_user_has_no_name(study, tmp_path):
    nowhere = "import numba.core.caching as c; c.CacheImpl._locator_classes = []; "
    nameless = "import getpass; getpass.getuser = lambda: {}['uid']; "
    start = f"{nowhere}{nameless}from lesionqc.cli import main; main()"
    command = (sys.executable, "-c", start)
    large = {"size": 60, "shape": (99, 99, 99)}  # enough surface for Numba's kernel
    pair = write_tree(tmp_path / "pair", {"expert": cube(**large), "m": cube((0, 0, 30), **large)})
    masks = [pair / "m.nii.gz"] * 40
    timed = (sys.executable, "-X", "importtime", *command[1:])
    compared = run("compare", pair / "expert.nii.gz", *masks, command=timed)
    assert ("0.500" in compared.stdout, "metrics.compiling" in compared.stderr) == (True, True)
    assert run("roles", study, "--set", "beta=ignored", command=command).returncode == 0


@pytest.mark.parametrize("command", ["stats study/facts.csv", "export study", "cohort study"])
def test_no_command_writes_over_a_table_that_it_reads(study, command):
    (table := study / "facts.csv").write_text(kept := "case,method,dice\na,m,0.5\n")
    verb, source = command.split()
    done = invoke(verb, "--out", table, source, cwd=study.parent, check=False)
    assert ("this command reads" in done.stderr, table.read_text()) == (True, kept)
