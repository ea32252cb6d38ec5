"""A stage's key changes with each input that it declares, and it is given no other."""

from dataclasses import fields, replace
from typing import get_args

import pytest

from lesionqc.core.case import CaseFiles, Roots, Source
from lesionqc.pipeline.stage import Input, Output, Stage, run_stages
from lesionqc.pipeline.stamps import stamp

INPUTS = get_args(Input)
CASE = CaseFiles(
    "a",
    **{name: Source((name,)) for name in ("scan", "expert", "brain")},
    **{
        name: {"m": Source((name,))}
        for name in ("masks", "other_scans", "other_experts", "probabilities")
    },
    contrast="t1",
    hemisphere="left",
)
STAGES = tuple(Stage(name, 1, (name,), lambda inputs: Output()) for name in INPUTS)


def test_a_stage_can_declare_every_part_of_a_case():
    only_for_rows = {"id", "subject", "owed"}
    assert {field.name for field in fields(CaseFiles)} - only_for_rows == set(INPUTS)


@pytest.mark.parametrize("name", INPUTS)
def test_a_change_to_one_input_changes_the_key_of_the_stage_that_declares_it(tmp_path, name):
    roots = Roots(tmp_path, tmp_path)
    before = stamp(CASE, roots, STAGES)
    (tmp_path / name).write_text("new")
    value = getattr(CASE, name)
    changed = replace(CASE, **{name: value * 2}) if isinstance(value, str | float) else CASE
    after = stamp(changed, roots, STAGES)
    assert [stage for stage in INPUTS if before.stages[stage] != after.stages[stage]] == [name]
    assert before.case != after.case


def test_a_key_follows_the_version_and_the_stages_before_it(tmp_path):
    def keys(version):
        first = replace(STAGES[0], version=version)
        return stamp(
            CASE, Roots(tmp_path, tmp_path), (first, replace(STAGES[1], after=(first,)))
        ).stages

    assert set(keys(1).values()).isdisjoint(keys(2).values())


def test_a_stage_is_given_only_what_it_declares(tmp_path):
    given = []
    first = Stage("first", 1, ("scan",), lambda inputs: Output(files={"made": b"1"}))
    second = Stage(
        "second", 1, ("expert",), lambda inputs: given.append(inputs) or Output(), (first,)
    )
    run_stages((first, STAGES[0], second), CASE, Roots(tmp_path, tmp_path))
    assert (given[0].case, given[0].files) == (
        CaseFiles("a", expert=CASE.expert),
        {"first": {"made": b"1"}},
    )
