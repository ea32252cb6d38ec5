"""The manual says what the program does, and its examples run."""

import os
import re
import shlex
import sys
import tomllib
from typing import get_args

import pytest
from pydantic import BaseModel
from typer.main import get_command

from lesionqc.cli import make_app
from lesionqc.core import limits
from lesionqc.core.hints import HINTS
from lesionqc.core.words import VERDICTS
from lesionqc.discovery.settings import LayoutName, Settings
from lesionqc.services.cases.mask_row import COLUMNS
from lesionqc.services.cases.selection import VERDICT_FILTERS, Show
from tests.conftest import PROJECT
from tests.support.commands import invoke
from tests.support.images import CUBE, EMPTY, HALF, SCAN, plain, write_tree
from tests.support.lab import ok
from tests.support.servers import run

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])


def text(name):
    return (PROJECT / "docs" / name).read_text()


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def undocumented(words, page):
    return [word for word in words if word and not re.search(rf"`{word}[` ]", text(page))]


def keys_of(model, prefix=""):
    for name, field in model.model_fields.items():
        kind = field.annotation
        if name == "methods":
            yield from keys_of(get_args(kind)[1], "methods.NAME.")
        elif isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from keys_of(kind, f"{name}.")
        else:
            yield prefix + name


def test_every_setting_is_documented():
    assert undocumented(keys_of(Settings), "settings.md") == []
    assert undocumented(get_args(LayoutName), "data.md") == ["auto", "patterns"]


def test_every_command_and_option_is_documented():
    commands = get_command(make_app()).commands
    options = {
        name for command in commands.values() for option in command.params for name in option.opts
    }
    words = [*(f"lesionqc {name}" for name in commands), *(o for o in options if o[:2] == "--")]
    assert undocumented(words, "commands.md") == []


def test_every_column_hint_and_filter_is_documented():
    assert undocumented([*COLUMNS, *HINTS], "metrics.md") == []
    filters = {*VERDICT_FILTERS, *get_args(Show)} - set(VERDICTS)
    assert undocumented(filters, "scripting.md") == []


def test_every_table_of_results_is_documented(lab):
    results = ok(lab.api.get("/results"))
    names = [
        *results["tables"],
        *results["policies"]["all"],
        *ok(lab.api.get("/results/intervals")),
    ]
    assert undocumented(names, "results.md") == []


def test_the_stated_limits_are_the_real_ones():
    rows = re.findall(r"\| ([\d,]+) ?(GiB|MiB)?", text("data.md").partition("## Limits")[2])
    units = {"": 1, "MiB": 2**20, "GiB": 2**30}
    stated = [int(number.replace(",", "")) * units[unit] for number, unit in rows]
    assert stated == [value for name, value in vars(limits).items() if name.startswith("MAX_")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor


def test_the_example_settings_are_valid():
    (example,) = examples(PROJECT / "docs/settings.md", "toml")
    assert Settings.model_validate(tomllib.loads(example)).methods["LINDA"].colour == "#ffa500"


@pytest.mark.slow
def test_the_example_commands_run(tmp_path):
    write_tree(tmp_path / "STUDY", plain(a={"LINDA": HALF}, b={"LINDA": EMPTY}))
    (tmp_path / "selected_subjects.txt").write_text("b\n")
    blocks = (block for page in PAGES for block in examples(page, "sh"))
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    # Those that keep running, or need another database, have tests of their own.
    commands = [
        w[1:] for w in lines if w[0] == "lesionqc" and w[1] not in ("demo", "serve", "move")
    ]
    for command in commands:
        invoke(*command, cwd=tmp_path)
    written = {"final-masks", "history.csv", "report.html", "rerun.xlsx", "reviews.zip"}
    assert written < set(os.listdir(tmp_path))
    assert ",LINDA,poor," in (tmp_path / "history.csv").read_text()


def test_the_python_example_runs(tmp_path):
    write_tree(tmp_path, {"t1": SCAN, "expert": CUBE, "LINDA": HALF})
    example = examples(PROJECT / "docs/scripting.md", "python")[-1]
    assert run("-c", example, command=(sys.executable,), cwd=tmp_path).stdout == "0.5 2.0 pass\n"
    assert (tmp_path / "overlay.png").read_bytes().startswith(b"\x89PNG")


def test_every_problem_is_listed_under_words_that_the_program_says():
    sources = (
        file for folder in ("app", "static", "templates") for file in (PROJECT / folder).rglob("*")
    )
    said = "".join(f.read_text() for f in sources if f.suffix in (".py", ".js", ".html"))
    said = re.sub(r'"\n +f?"', "", said)
    listed = re.findall(r"^\| `(.*?)` \|", text("problems.md"), re.M)
    assert len(listed) > 15
    assert [words for words in listed if words not in said] == []
