"""Reading documents: their text and places, and the reason for each file that gives none."""

import io
import sys
import zipfile

import pytest
from support.document_files import pdf, word

from pytest_ragweights.core.errors import InputError
from pytest_ragweights.generation.documents import find_files, read_documents

ENGLISH = "The kettle boils two litres in three minutes."
CHINESE = "净水器的滤芯每六个月需要更换一次。"


@pytest.fixture
def read(tmp_path):
    def read(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_documents(find_files(["."], tmp_path))

    return read


def blocks(library, name):
    content = library.documents[name].content
    return [(content.text[block.start : block.end], block.location) for block in content.blocks]


@pytest.mark.parametrize("text", [ENGLISH, CHINESE])
def test_each_format_gives_the_text_with_its_heading_or_page(read, text):
    library = read(
        {
            "a.md": f"---\ntitle: x\n---\n# Top\n\n## **Care**\n\n- {text}\n\n![x](a.png)\n<!-- x -->\n",
            "windows.MD": f"\ufeff# Care\r\n\r\n{text}\r\n",
            "a.txt": f"\n\n{text}\n",
            "a.pdf": pdf([], [text]),
            "a.docx": word("# Care", text),
            "a.html": f"<nav>Home</nav><h2>Care</h2><p><b>{text[:5]}</b>{text[5:]}<script>x()</script>",
            "gbk.html": f"<meta charset=gbk><h1>Care</h1><p>{text}".encode("gbk"),
        }
    )
    places = {"a.txt": "line 3", "a.pdf": "page 2"}
    assert (len(library.documents), library.warnings) == (7, [])
    for name in library.documents:
        assert blocks(library, name) == [(text, places.get(name, "Care"))], name


def test_text_with_no_empty_lines_has_a_place_for_each_paragraph(read):
    library = read({"a.txt": f"{CHINESE}\nThe lid\nlocks.\n{ENGLISH}"})
    assert blocks(library, "a.txt") == [
        (CHINESE, "line 1"),
        ("The lid\nlocks.", "line 2"),
        (ENGLISH, "line 4"),
    ]


def test_a_tables_row_knows_its_header(read):
    library = read(
        {
            "a.md": "| Part | Weight |\n| --- | --- |\n| lid | 40 g |\n",
            "a.docx": word([["Part", "Weight"], ["lid", "40 g"]]),
            "a.html": "<table><tr><th>Part<th>Weight<tr><td>lid<td>40 g</table>",
        }
    )
    for name, document in library.documents.items():
        assert blocks(library, name)[-1][0].strip("| ") == "lid | 40 g"
        assert document.content.blocks[-1].table_header.strip("| ") == "Part | Weight"


def test_a_pdfs_wrapped_lines_are_joined(read):
    library = read({"en.pdf": pdf([ENGLISH[:27], ENGLISH[28:]]), "zh.pdf": pdf([CHINESE[:10], CHINESE[10:]])})
    assert [blocks(library, name)[0][0] for name in ("en.pdf", "zh.pdf")] == [ENGLISH, CHINESE]


def _zip_bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", b"x")
        archive.infolist()[0].file_size = 2**30
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", pdf(None), "scanned"),
        ("a.pdf", pdf([ENGLISH], None), "page 2 was not read: it is scanned"),
        ("a.pdf", pdf([ENGLISH], encrypted=True), "encrypted"),
        ("a.pdf", pdf([ENGLISH])[:90], "broken"),
        ("a.pdf", pdf([]), "empty"),
        ("a.pdf", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.docx", b"\xd0\xcf\x11\xe0 and more", "encrypted"),
        ("a.docx", word(ENGLISH)[:900], "broken"),
        ("a.docx", word(), "empty"),
        ("a.docx", _zip_bomb(), "100 MB unzipped"),
        ("a.html", "<script>app()</script>", "empty"),
        ("a.md", "", "empty"),
        ("a.md", " \n# Only a heading\n", "empty"),
        ("a.md", CHINESE.encode("gbk"), "not UTF-8"),
        ("a.txt", ENGLISH.encode("utf-16-le"), "not UTF-8"),
        ("a.txt", b"x" * (5 * 2**20 + 1), "more than 5 MB"),
        ("a.pptx", "x", "not read"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_file_that_is_not_read_whole_is_named_with_the_reason(read, name, content, reason):
    library = read({name: content, "good.md": ENGLISH})
    (warning,) = library.warnings
    assert name in warning and reason in warning
    assert blocks(library, "good.md") == [(ENGLISH, "")]


def test_without_the_extra_markdown_is_read_and_a_pdf_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    monkeypatch.delitem(sys.modules, "pytest_ragweights.generation.documents.pdf", raising=False)
    library = read({"a.pdf": pdf([ENGLISH]), "a.md": ENGLISH})
    assert (list(library.documents), library.unreadable) == (["a.md"], {"a.pdf"})
    assert "[documents]" in library.warnings[0]


def test_too_much_text_is_refused_before_any_is_read(tmp_path):
    for number in range(41):
        with (tmp_path / f"{number}.txt").open("wb") as file:
            file.truncate(5 * 2**20)
    with pytest.raises(InputError, match="more than 200 MB"):
        read_documents(find_files(["."], tmp_path))


@pytest.mark.parametrize(
    ("sources", "names"),
    [
        (["docs"], ["a.md", "手册/a.md", "手册/b [v2].txt"]),
        (["docs/**/*.md"], ["a.md", "手册/a.md"]),
        (["docs\\手册\\b [v2].txt"], ["b [v2].txt"]),
        (["docs", "docs/a.md"], ["a.md", "手册/a.md", "手册/b [v2].txt"]),
    ],
)
def test_a_name_is_the_path_below_its_source_folder(read, tmp_path, sources, names):
    read(
        dict.fromkeys(
            ("docs/a.md", "docs/手册/a.md", "docs/手册/b [v2].txt", "docs/.git/c.md", "docs/~$d.docx"), "x"
        )
    )
    assert list(find_files(sources, tmp_path)) == names


@pytest.mark.parametrize(
    ("sources", "problem"),
    [
        (["one", "two"], "both have the doc_name"),
        (["three"], "does not exist"),
        (["one/*.pdf"], "holds no file"),
    ],
)
def test_sources_that_are_ambiguous_or_empty_are_refused(read, tmp_path, sources, problem):
    read({"one/a.md": "x", "two/a.md": "x"})
    with pytest.raises(InputError, match=problem):
        find_files(sources, tmp_path)


@pytest.mark.parametrize(
    ("header", "footer", "sentence"),
    [
        ("Aqua Corp user manual, revision 12, for internal use", "Page {} of 9", "It holds {} litres."),
        ("清泉科技有限公司用户手册内部资料", "第{}页", "水箱可以装{}升的自来水。"),
    ],
)
def test_a_pdfs_running_header_and_footer_join_no_sentence(read, header, footer, sentence):
    pages = [[header, sentence.format(number), footer.format(number + 4)] for number in (1, 2, 3)]
    found = blocks(read({"a.pdf": pdf(*pages)}), "a.pdf")
    assert found == [(sentence.format(number), f"page {number}") for number in (1, 2, 3)]


def test_lines_that_differ_in_a_figure_are_no_running_header(read):
    lines = ["Months of warranty: 12", "Months of warranty: 24"]
    assert [text for text, _ in blocks(read({"a.pdf": pdf(lines[:1], lines[1:])}), "a.pdf")] == lines
