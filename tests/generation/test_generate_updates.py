"""Generating again, after the documents, the scenario or the dataset have changed."""

# ruff: noqa: F811 - the fixtures are imported
from collections import Counter

import openpyxl
import pytest
from openpyxl.comments import Comment
from support.document_files import pdf
from support.generating import SUITE, manual, suite  # noqa: F401

FORMATS = ["questions.csv", "questions.xlsx", "questions.jsonl"]
ONLINE = {"mode": "online", "app_adapter": {"type": "python", "target": "app:answer"}}


def by_document(rows):
    return Counter(row["doc_name"] for row in rows)


def change_the_fact(suite, row):
    suite.replace(row["doc_name"], row["quote"], row["quote"].replace(" units", "7 units"))


@pytest.mark.parametrize("dataset", FORMATS)
def test_a_changed_fact_is_asked_again_in_the_same_place(suite, dataset):
    suite.scenario(dataset)
    suite.generate()
    before = suite.rows()
    change_the_fact(suite, before[4])

    said = suite.generate()

    after = suite.rows()
    assert after[:4] + after[5:] == before[:4] + before[5:]
    assert after[4]["quote"] == before[4]["quote"].replace(" units", "7 units")
    assert f"replaced {before[4]['sample_id']} by {after[4]['sample_id']}" in said


def test_rewrapped_text_keeps_its_rows_and_a_renamed_heading_is_followed(suite):
    suite.generate()
    before = suite.file.read_bytes()
    suite.replace("kettle.md", " of the kettle", "\r\nof the **kettle**")
    suite.generate()
    assert suite.file.read_bytes() == before
    suite.replace("kettle.md", "## Part", "## Item")
    suite.replace("toaster.md", "## Part", "## Item")
    suite.replace("blender.md", "## Part", "## Item")
    suite.generate()
    assert suite.file.read_bytes() == before.replace(b",Part ", b",Item ")


@pytest.mark.parametrize("dataset", FORMATS)
def test_documents_that_come_go_and_are_renamed(suite, dataset):
    suite.scenario(dataset)
    suite.generate()
    suite.path_of("kettle.md").rename(suite.path_of("boiler.md"))
    assert suite.generate().count("its document is gone") == 3
    assert by_document(suite.rows()) == {"boiler.md": 3, "toaster.md": 3, "blender.md": 3}
    before = suite.rows()

    suite.document("mixer.md", manual("mixer"))
    assert "2 above generation.count" in suite.generate("--dry-run")
    assert "2 above generation.count" in suite.generate()
    assert (suite.rows()[:9], by_document(suite.rows()[9:])) == (before, {"mixer.md": 2})
    assert "is unchanged: 11 rows" in suite.generate()

    suite.path_of("toaster.md").unlink()
    suite.generate()
    assert by_document(suite.rows()) == {"boiler.md": 3, "mixer.md": 3, "blender.md": 3}


def test_a_set_that_people_cut_down_to_its_count_is_not_said_to_be_above_it(suite):
    suite.generate()
    suite.document("mixer.md", manual("mixer"))
    suite.generate()
    suite.save(suite.rows()[2:])
    assert "above generation.count" not in suite.generate() and len(suite.rows()) == 9


def test_a_document_that_cannot_be_read_keeps_its_rows(suite):
    suite.document("fan.pdf", pdf(["The fan turns 900 times in every minute."]))
    suite.generate()
    before = suite.file.read_bytes()
    assert "fan.pdf" in by_document(suite.rows())
    suite.document("fan.pdf", b"half a download")
    assert "fan.pdf was not read: it is broken" in suite.generate()
    assert suite.file.read_bytes() == before


@pytest.mark.parametrize("dataset", FORMATS)
def test_what_people_did_is_never_undone(suite, dataset):
    suite.scenario(dataset)
    suite.generate()
    edited, noted, deleted, plain, *rest = suite.rows()
    edited["question"], noted["reviewer"] = "In my own words?", "Mei"
    mine = {"question": "Do you ship abroad?", "ground_truth": "Yes."}
    suite.save([mine, edited, noted, plain, *rest])
    saved = suite.file.read_bytes()
    assert "Someone deleted 1 row" in suite.generate()
    assert suite.file.read_bytes() == saved

    for row in (edited, noted, plain):
        change_the_fact(suite, row)
    said = suite.generate()
    rows = suite.rows()
    assert rows[:3] + rows[4:] == [mine, edited, noted, *rest] and rows[3] != plain
    assert said.count("Someone edited that row, so it is kept") == 2

    suite.scenario(dataset, count=100)
    suite.generate()
    assert deleted["quote"] not in {row.get("quote") for row in suite.rows()}
    suite.scenario(dataset, count=2)
    suite.generate()
    assert suite.rows() == [mine, edited, noted]


def test_a_deleted_row_stays_away_when_the_set_is_started_afresh(suite):
    suite.generate()
    deleted, *rest = suite.rows()
    suite.save(rest)
    suite.generate()
    suite.file.unlink()
    suite.generate()
    assert len(suite.rows()) == 9 and deleted not in suite.rows()


def test_rows_are_still_updated_after_people_remove_a_column(suite):
    suite.generate()
    before = [{name: cell for name, cell in row.items() if name != "location"} for row in suite.rows()]
    suite.save(before)
    for row in before[:2]:
        change_the_fact(suite, row)
        assert f"replaced {row['sample_id']}" in suite.generate()


def test_a_changed_count_is_met_exactly_and_keeps_the_spread(suite):
    suite.generate()
    first = suite.rows()
    suite.scenario(count=12)
    suite.generate()
    assert (suite.rows()[:9], set(by_document(suite.rows()).values())) == (first, {4})
    suite.scenario(count=6)
    suite.generate()
    assert set(by_document(suite.rows()).values()) == {2} and all(row in first for row in suite.rows())


def test_rows_are_still_known_when_the_ledger_is_lost_and_a_damaged_one_stops_the_run(suite):
    suite.generate()
    before = suite.rows()
    ledger = suite.file.with_name("questions.csv.generated.json")
    for text, problem in (("<<<<<<< HEAD", "damaged"), ('{"format": 99}', "has format 99")):
        ledger.write_text(text)
        assert problem in suite.generate(code=2)
    ledger.unlink()
    change_the_fact(suite, before[0])
    suite.generate()
    assert suite.rows()[1:] == before[1:] and suite.rows()[0] != before[0]


def test_a_csv_keeps_its_title_separator_encoding_and_column_names(suite):
    suite.scenario({"path": "questions.csv", "encoding": "gb18030"})
    mine = '客服测试集\r\n问题;标准答案;备注\r\n"能寄到国外吗？";可以;重要'.encode("gb18030")
    suite.file.write_bytes(mine)
    suite.generate()
    lines = suite.file.read_bytes().decode("gb18030").split("\r\n")
    assert lines[:3] == [
        "客服测试集",
        "问题;标准答案;备注;sample_id;doc_name;kind;quote;location",
        "能寄到国外吗？;可以;重要;;;;;",
    ]
    assert len(lines) == 13 and lines[3].startswith("What fills the blank")
    assert "is unchanged: 10 rows" in suite.generate()


def test_a_workbook_keeps_its_other_sheets_and_a_row_with_a_comment(suite):
    suite.scenario("questions.xlsx")
    suite.generate()
    before = suite.rows()
    book = openpyxl.load_workbook(suite.file)
    book.active["B2"].comment = Comment("Keep this one", "Mei")
    book.create_sheet("Notes")["A1"] = "Reviewed in May"
    book.save(suite.file)
    change_the_fact(suite, before[0])
    change_the_fact(suite, before[1])
    suite.generate()
    book = openpyxl.load_workbook(suite.file)
    assert (book.active["B2"].comment.text, book["Notes"]["A1"].value) == ("Keep this one", "Reviewed in May")
    assert [old == new for old, new in zip(before[:3], suite.rows(), strict=False)] == [True, False, True]


def test_check_warns_of_stale_rows_and_of_documents_with_no_question(suite):
    suite.scenario(keys=ONLINE)
    missing = suite.project.run()
    missing.stdout.fnmatch_lines(["*does not exist yet*ragweights generate scenarios/suite.yaml*"])
    assert missing.ret != 0 and not suite.file.exists()
    suite.generate()
    assert "warning" not in suite.project.cli("check", SUITE).out
    row = suite.rows()[0]
    change_the_fact(suite, row)
    suite.document("mixer.md", manual("mixer"))
    checked = suite.project.cli("check", SUITE)
    assert "no longer says" in checked.out
    assert f"1 stale row: {row['sample_id']}" in checked.out
    assert "no question covers 1 document: mixer.md" in checked.out


@pytest.mark.parametrize(("count", "is_run_between"), [(8, False), (10, False), (10, True), (12, True)])
def test_a_changed_count_is_met_exactly_and_a_new_document_still_gets_rows(suite, count, is_run_between):
    suite.generate()
    suite.document("mixer.md", manual("mixer"))
    if is_run_between:
        suite.generate()
    suite.scenario(count=count)
    suite.generate()
    assert len(suite.rows()) == count and "mixer.md" in by_document(suite.rows())


def test_a_deleted_row_stays_away_when_its_document_is_renamed(suite):
    suite.generate()
    deleted, *rest = suite.rows()
    suite.save(rest)
    suite.path_of(deleted["doc_name"]).rename(suite.path_of("renamed.md"))
    suite.scenario(count=50)
    suite.generate()
    assert len(suite.rows()) == 35 and deleted["quote"] not in {row["quote"] for row in suite.rows()}


def run_of(suite):
    """The run's output, and the errors of its samples."""
    suite.project.write("app.py", "def answer(question):\n    return {'answer': 'x', 'contexts': []}\n")
    done = suite.project.run()
    errors = [
        result.sample.problem for result in suite.project.last_run().samples if result.outcome == "error"
    ]
    return done.stdout.str(), errors


@pytest.mark.parametrize("dataset", FORMATS)
def test_a_row_whose_quote_has_left_its_document_is_an_error_in_the_run(suite, dataset):
    suite.scenario(dataset, keys=ONLINE)
    suite.generate()
    row = suite.rows()[0]
    change_the_fact(suite, row)
    said, (error,) = run_of(suite)
    assert f"{row['doc_name']} no longer says" in error and "no longer says" in said

    suite.generate()
    suite.path_of("toaster.md").unlink()
    assert ["toaster.md, is gone" in error for error in run_of(suite)[1]] == [True] * 3


def test_a_run_without_the_documents_says_so_and_judges_every_row(suite):
    suite.scenario(keys=ONLINE)
    suite.generate()
    for path in suite.path_of("").iterdir():
        path.unlink()
    suite.document("README.md", "The documents are fetched by another job.")
    said, errors = run_of(suite)
    assert not errors and "the quotes from 3 documents were not checked" in said


def test_a_run_reads_a_pdf_only_if_it_has_changed(suite, monkeypatch):
    suite.document("fan.pdf", pdf(["The fan turns 900 times in a minute."]))
    suite.scenario(keys=ONLINE, sources="../docs/*.pdf", count=1)
    suite.generate()
    with monkeypatch.context() as patch:
        patch.setattr("pytest_ragweights.generation.documents.pdf.read_pdf", None)
        assert run_of(suite)[1] == []
    suite.document("fan.pdf", pdf(["The fan turns 700 times in a minute."]))
    suite.project.run().stdout.fnmatch_lines(["*fan.pdf no longer says*900 times*"])
