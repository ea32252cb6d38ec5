"""Tables as people really save them."""

import io
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionqc import LesionQCError
from lesionqc.tables.facts import join_facts
from lesionqc.tables.read import read_table
from tests.support.images import HALF, plain
from tests.support.lab import ok

CASES = {"007": "007", "07": "07", "7": "7"}
CLEAN = "case,site,age,hemisphere\n007,Zürich,61.5,left\n07,Malmö,1234.5,right\n7,Zürich,,left\n"
EXPECTED = {
    "007": {"site": "Zürich", "age": "61.5", "hemisphere": "left"},
    "07": {"site": "Malmö", "age": "1234.5", "hemisphere": "right"},
    "7": {"site": "Zürich", "hemisphere": "left"},
}


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet()
    rows = [["Stroke cohort"], [], ["Case", "Site", "Age", "Hemisphere"]]
    for row in [
        *rows,
        [7, "Zürich", 61.5, "L"],
        ["07", "Malmö", 1234.5, "R"],
        [7, "Zürich", None, "L"],
    ]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(out := io.BytesIO())
    return out.getvalue()


VARIANTS = {
    "clean": CLEAN.encode(),
    "German Excel": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace("1234", "1.234")
    .encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "title and gaps": ("Cohort, by subject\n\n" + CLEAN.replace("\n", "\n,,,\n")).encode(),
    "typed by hand": CLEAN.replace(",", " , ")
    .replace("case", "Case ID")
    .replace("left", "LEFT")
    .encode(),
    "a hint for Excel": ("sep=;\n" + CLEAN.replace(",", ";").replace(";;", ";n/a;")).encode(),
    "xlsx": workbook(),
}


@given(st.text(st.characters(categories=["Lo", "Lu", "So"], min_codepoint=128), min_size=1))
def test_utf_8_in_any_script_is_never_taken_for_another_encoding(site):
    table = read_table(f"case,site\n7,{site}\n".encode(), "t.csv")
    assert table.rows[2]["site"] == site


def test_an_id_joins_however_its_accents_are_stored():
    on_a_mac = unicodedata.normalize("NFD", "Malmö-1")
    table = read_table("case,hemisphere\nMalmö-1,Left.\n".encode(), "t.csv")
    assert join_facts(table, {on_a_mac: ""}).by_case == {on_a_mac: {"hemisphere": "left"}}


@pytest.mark.parametrize("text", ["case,site\n", "case,site\n,Lyon\n"])
def test_a_table_without_ids_says_so(text):
    with pytest.raises(LesionQCError, match="no row with a value under case"):
        join_facts(read_table(text.encode(), "t.csv"), CASES)


@pytest.mark.parametrize("name", VARIANTS)
def test_it_reads_the_same_as_a_clean_one(name):
    assert join_facts(read_table(VARIANTS[name], "facts"), CASES).by_case == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case;ml\n7;1,234", r"line 2: ml is '1,234', which could be 1234 or 1\.234"),
        ("case,site\n7,A\n7,B", "lines 2 and 3 give case 7 different values of site"),
        ("case,site\n7,\n7,A\n7,B", "lines 3 and 4 give"),
        ("case,age\n7,61,5", "line 2: there are more cells than headings"),
        ('case,site\n7,"A\n07,B', "quotation mark"),
        ("case,site,Site\n7,A,B", "two columns named site"),
        ("name,site\nx,A", "no column of case IDs"),
        ("", "is empty"),
    ],
)
def test_what_is_ambiguous_is_named(text, message):
    with pytest.raises(LesionQCError, match=message):
        join_facts(read_table(text.encode(), "facts"), CASES)


def test_a_subjects_row_serves_each_of_their_sessions():
    cases = {"sub-1_ses-a": "sub-1", "sub-1_ses-b": "sub-1", "sub-10_ses-a": "sub-10"}
    facts = join_facts(read_table(b"participant_id\tsite\n1\tA\nsub-3\tB", "facts"), cases)
    assert (list(facts.by_case), facts.unmatched) == (["sub-1_ses-a", "sub-1_ses-b"], ["sub-3"])


def test_facts_become_filters_and_columns_and_ids_stay_text(new_lab):
    files = plain(**{case: {"m": HALF} for case in CASES})
    lab = new_lab.open(files | {"participants.tsv": CLEAN + "0007,Oslo,1,left"})
    assert sorted(lab.ids(fact="site=Zürich")) == ["007", "7"]
    export = lab.api.get("/masks", params={"format": "csv", "fact": "site=Malmö"}).text.splitlines()
    assert export[0].endswith(",site,age,hemisphere")
    assert (export[1].startswith("07,m,"), export[1].endswith("Malmö,1234.5,right")) == (True, True)
    assert ok(lab.api.get("/study"))["unmatched"] == ["0007"]
