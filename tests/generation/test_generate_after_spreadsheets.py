"""A generated dataset that a spreadsheet program has opened and saved again."""

# ruff: noqa: F811 - the fixtures are imported
import codecs
import re
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table
from support.generating import honest, suite, writer  # noqa: F401

FILTER = "净水器的滤芯每 6 个月需要更换一次。"
TANK = "水箱最多可以装 12 升的自来水。"
SHEET = "xl/worksheets/sheet1.xml"


def rewrite_parts(path, change):
    parts = parts_of(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (parts | change(parts)).items():
            archive.writestr(name, content)


def test_cells_saved_in_two_fonts_are_still_the_generators(suite):
    suite.project.write("zh/净水器.md", f"{FILTER}\n\n{TANK}")
    suite.scenario("questions.xlsx", sources="../zh", count=2)
    suite.generate()
    before = suite.rows()
    book = openpyxl.load_workbook(suite.file)
    for cell in (cell for row in book.active for cell in row if cell.value):
        runs = re.findall(r"[ -~]+|[^ -~]+", cell.value)
        cell.value = CellRichText([TextBlock(InlineFont(rFont="SimSun"), run) for run in runs])
    book.save(suite.file)
    said = suite.generate()
    assert "is unchanged: 2 rows" in said and "People" not in said

    suite.project.write("zh/净水器.md", f"{FILTER}\n\n{TANK.replace('12', '15')}")
    assert f"replaced {before[1]['sample_id']}" in suite.generate()
    assert suite.rows()[0] == before[0]


@pytest.mark.parametrize(
    ("column", "written", "saved", "is_edit"),
    [
        ("location", "1.10", "1.1", False),
        ("location", "2024-03-01", "3/1/2024", False),
        ("location", "March 2024", "Mar-24", False),
        ("location", "1-2", "1月2日", False),
        ("location", "1.10", "Prices", True),
        ("ground_truth", "1,200.50", "1200.5", False),
        ("ground_truth", "50%", "50.00%", False),
        ("ground_truth", "50%", "50", True),
        ("ground_truth", "1,200.50", "1300", True),
    ],
)
def test_a_reformatted_number_or_date_is_no_edit(suite, writer, column, written, saved, is_edit):
    text = f"# {written}\n\nThe fare is 1,200.50 euros, and children pay 50% of it."
    suite.project.write("one/fares.md", text)
    suite.scenario(sources="../one", count=1, model="m", kinds="fact")
    if column == "ground_truth":
        writer.respond = lambda request: honest(request) | {"answer": written}
    suite.generate()
    (row,) = suite.rows()
    assert row[column] == written
    suite.save([row | {column: saved}])
    suite.project.write("one/fares.md", text.replace("euros", "pounds"))
    assert ("Someone edited that row" in suite.generate()) == is_edit
    assert ("euros" in suite.rows()[0]["quote"]) == is_edit


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def book(suite):
    """A generated workbook of nine rows, to change and save."""
    suite.scenario("questions.xlsx")
    suite.generate()
    return openpyxl.load_workbook(suite.file)


def test_all_but_the_new_rows_keeps_its_bytes(suite, book):
    columns = b'<cols><col min="1" max="9" width="30" customWidth="1"/></cols>'
    end = b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst></worksheet>'
    others = (
        "xl/connections.xml",
        "docMetadata/LabelInfo.xml",
        "xl/ctrlProps/ctrlProp1.xml",
        "xl/media/a.png",
    )

    def change(parts):
        sheet = re.sub(b"<cols>.*</cols>", columns, parts[SHEET]).replace(b"</worksheet>", end)
        return {SHEET: sheet} | dict.fromkeys(others, b"<a/>")

    rewrite_parts(suite.file, change)
    before = parts_of(suite.file)
    suite.scenario("questions.xlsx", count=10)
    suite.generate()
    after = parts_of(suite.file)
    after[SHEET] = re.sub(b'<row r="11".*</row>', b"", after[SHEET]).replace(b"A1:G11", b"A1:G10")
    assert after == before
    with pytest.warns(UserWarning, match="extension"):
        assert len(suite.rows()) == 10


@pytest.mark.parametrize("is_named", [False, True])
def test_whatever_belongs_to_a_row_stays_with_it_when_another_is_removed(suite, book, is_named):
    last = book.active["A10"].value
    book.active.row_dimensions[10].hidden = True
    if is_named:
        book.defined_names["last"] = DefinedName("last", attr_text="questions!$A$10")
    book.save(suite.file)
    suite.path_of("blender.md").unlink()
    suite.scenario("questions.xlsx", count=6)
    suite.generate()
    sheet = openpyxl.load_workbook(suite.file).active
    hidden = [number for number, row in sheet.row_dimensions.items() if row.hidden]
    assert hidden == [10 if is_named else 7] and sheet.cell(hidden[0], 1).value == last
    assert len(suite.rows()) == 6 and "is unchanged" in suite.generate()


def test_a_table_grows_to_the_new_rows_and_columns(suite, book, writer):
    book.active.add_table(Table(displayName="rows", ref="A1:G10"))
    book.save(suite.file)
    suite.scenario("questions.xlsx", count=11, model="m", kinds="two_passages")
    suite.generate()
    sheet = openpyxl.load_workbook(suite.file).active
    table = sheet.tables["rows"]
    assert (table.ref, table.autoFilter.ref) == (f"A1:I{sheet.max_row}",) * 2
    assert table.column_names == [cell.value for cell in sheet[1]] and len(suite.rows()) == 11


def test_a_signed_workbook_is_left_alone_and_the_rows_are_written_beside_it(suite, book):
    rewrite_parts(suite.file, lambda _: {"_xmlsignatures/sig1.xml": b"<a/>"})
    files = {path: path.read_bytes() for path in suite.file.parent.glob("questions.*")}
    suite.scenario("questions.xlsx", count=10)
    said = suite.generate(code=2)
    assert "a digital signature" in said and "questions.new-rows.xlsx" in said
    assert files == {path: path.read_bytes() for path in files}

    _, new = openpyxl.load_workbook(suite.file.with_name("questions.new-rows.xlsx")).active.values
    book.active.append(new)
    book.save(suite.file)
    said = suite.generate()
    assert "is unchanged: 10 rows" in said and "Someone" not in said


@pytest.mark.parametrize("lock", ["~$questions.xlsx", ".~lock.questions.xlsx#", ".~lock.questions.csv#"])
def test_a_file_that_is_open_in_a_spreadsheet_is_refused_before_any_request(suite, writer, lock):
    name = re.search(r"questions\.\w+", lock)[0]
    suite.scenario(name)
    suite.generate()
    before = suite.file.read_bytes()
    suite.file.with_name(lock).touch()
    suite.scenario(name, model="m")
    assert "it is open in a spreadsheet" in suite.generate(code=2)
    assert suite.file.read_bytes() == before and not writer.requests


def test_a_csv_gets_the_mark_that_excel_needs_with_its_first_chinese_row(suite):
    suite.generate()
    before = suite.file.read_bytes()
    suite.document("净水器.md", FILTER)
    suite.generate()
    assert suite.file.read_bytes().startswith(codecs.BOM_UTF8 + before)
