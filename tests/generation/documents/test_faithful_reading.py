"""A document is quoted as a reader sees it, and what is in doubt is left out and counted."""

import random
import re

import pytest
from support.document_files import drawn_pdf, run, word_xml
from support.generating import suite  # noqa: F401

from pytest_ragweights.generation.audit import audit_dataset
from pytest_ragweights.generation.documents import read_documents
from pytest_ragweights.generation.ledger import Quote, Row
from pytest_ragweights.project.scenario_file import load_without_conftests

FACT = "The pool opens at 7 every morning."


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        library = read_documents({name: tmp_path / name})
        assert name in library.documents, library.warnings
        content = library.documents[name].content
        assert any(f"{content.left_out} in {name}" in w for w in library.warnings) == bool(content.left_out)
        rows = [
            f"{content.text[b.start : b.end]}{f' UNDER {b.table_header}' if b.table_header else ''}"
            for b in content.blocks
        ]
        return [*rows, content.left_out] if content.left_out else rows

    return read


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        ("It holds 10<sup>6</sup> l of H<sub>2</sub>O.", ["It holds 10⁶ l of H₂O."]),
        (
            "On the 3<sup>rd</sup> it is 2<sup>k</sup> or 10<sup>-3</sup>.",
            ["On the 3rd it is 2^(k) or 10⁻³."],
        ),
        ("<style>.a{vertical-align: super}</style>Add 10<span class=a>6</span> l.", ["Add 10⁶ l."]),
        ("It costs <b><del>15</del></b><ins>20</ins> euros.", ["It costs 20 euros."]),
        ("It costs <span style='text-decoration: line-through'>15</span>20.", ["It costs 20."]),
        ("<style>.x{display:none}@media print{p{display:none}}</style><p class=x>No.<p>Yes.", ["Yes."]),
        (
            "It costs 15<sup><a href='#n'>2</a></sup> euros.<sup>3</sup> Pay.<sup>[4]</sup>",
            ["It costs 15 euros. Pay."],
        ),
        ("It costs <span style='font-size: 0px'>15</span>20.", ["It costs 20."]),
        ("<style>.w{color:#FFF}</style>It costs <span class=w>15</span>20.", ["It costs 20."]),
        (f"<body bgcolor=navy><p style='color:white'>{FACT}", [FACT]),
        (f"<div style='font-size:0'><p style='font-size:0.9em'>{FACT}</div>", [FACT]),
        (f"Keep it below <math><mi>T</mi></math> degrees. {FACT}", [FACT, 1]),
        (f"<img src=a.png> {FACT} Press <img src=b.png> to stop.", [FACT, 1]),
        ("It is old. <sup>14</sup>C shows it.", ["It is old. ¹⁴C shows it."]),
        (f"<div>We use cookies to improve your visit.</div><p>{FACT}", [FACT]),
        ("<h1>References</h1><p>A reference is an alias.", ["A reference is an alias."]),
        ("<ruby>漢<rt>hàn</rt></ruby>字不可以\n  省略。", ["漢字不可以省略。"]),
        (f"{FACT}<h1>Pool</h1><ul><li><a href=/a>All the other pools in town</a></ul>", [FACT]),
        (f"<div class=cookie-banner>We store data on your device.</div><p>{FACT}", [FACT]),
        (f"<div><p>This site uses cookies to work.</p><button>Accept all</button></div><p>{FACT}", [FACT]),
        (f"<div><p>本网站使用 Cookie 改善体验。</p><a href=#>同意</a></div><p>{FACT}", [FACT]),
        (
            "<section id=cookies><p>Bake the cookies for 9 minutes.</section>",
            ["Bake the cookies for 9 minutes."],
        ),
        (f"<div>Sign up for our letter.</div><div><main><p>{FACT}</main>More to read.</div>", [FACT]),
        (f"<h1>Town</h1><h2>参考文献</h2><p>县志，第3卷。<h2>Pool</h2><p>{FACT}<p>© 2031 Town Baths", [FACT]),
        (
            "<table><tr><th rowspan=2>Line<th colspan=2>Fare<tr><th>Adult<th>Child"
            "<tr><td rowspan=2>Red<td>4<td><s>3</s>2<tr><td colspan=2>free</table>",
            [f"Red | {fares} UNDER Line | Fare Adult | Fare Child" for fares in ("4 | 2", "free | free")],
        ),
        ("<table><tr><th>Weight<td>3 kg<tr><th>Height<td>9 cm</table>", ["Weight | 3 kg", "Height | 9 cm"]),
        (f"<table><tr><td><p>{FACT}<p>It shuts at 9.</table>", [FACT, "It shuts at 9."]),
    ],
)
def test_a_page(read, html, seen):
    assert read("a.html", html) == seen


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("gb2312", "gbk", "朱镕基路的游泳馆七点开门。"), ("iso-8859-1", "cp1252", "It’s 5 €.")],
)
def test_an_encodings_name_means_what_it_does_in_a_browser(read, label, codec, text):
    assert read("a.html", f"<meta charset={label}><p>{text}".encode(codec)) == [text]


def _box(text):
    inside = f"<w:txbxContent><w:p>{run(text)}</w:p></w:txbxContent>"
    return (
        f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{inside}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{inside}</w:pict></mc:Fallback></mc:AlternateContent></w:r>"
    )


def _cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("inside", "seen"),
    [
        (run("10") + run("6", '<w:vertAlign w:val="superscript"/>'), ["It takes 10⁶ litres."]),
        (run("9 CO") + run("2", '<w:vertAlign w:val="subscript"/>'), ["It takes 9 CO₂ litres."]),
        (f"<w:del>{run('15')}</w:del><w:ins>{run('20')}</w:ins>", ["It takes 20 litres."]),
        (f"<w:moveFrom>{run('15')}</w:moveFrom><w:moveTo>{run('20')}</w:moveTo>", ["It takes 20 litres."]),
        (run("15", "<w:dstrike/>") + run("20", '<w:strike w:val="0"/>'), ["It takes 20 litres."]),
        (
            run("15", "<w:vanish/>") + run("1", '<w:rStyle w:val="Draft"/>') + run("20"),
            ["It takes 20 litres."],
        ),
        (run("20") + '<w:r><w:footnoteReference w:id="2"/></w:r>', ["It takes 20 litres."]),
        (f'<w:fldSimple w:instr="REF a">{run("20")}</w:fldSimple>', ["It takes 20 litres."]),
        (run("20") + _box(FACT), ["It takes 20 litres.", FACT]),
        ("<m:oMath><m:r><m:t>V=20</m:t></m:r></m:oMath>", ["It takes V=20 litres."]),
        ("<m:oMath><m:f><m:r><m:t>1</m:t></m:r><m:r><m:t>2</m:t></m:r></m:f></m:oMath>", [1]),
        ("<w:r><w:object/></w:r>", [1]),
        (
            f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Enter')}</w:sdtContent></w:sdt>",
            [1],
        ),
    ],
)
def test_a_word_paragraph(read, inside, seen, strict):
    assert read("a.docx", word_xml(f"<w:p>{run('It takes ')}{inside}{run(' litres.')}</w:p>", strict)) == seen


WHITE, NAVY = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="000080"/>'


@pytest.mark.parametrize(
    ("properties", "around", "is_seen"),
    [
        (WHITE, "<w:p>{}</w:p>", False),
        ('<w:sz w:val="2"/>', "<w:p>{}</w:p>", False),
        (WHITE, "<w:tbl><w:tr><w:tc><w:p>{}</w:p></w:tc></w:tr></w:tbl>", False),
        ('<w:sz w:val="12"/>', "<w:p>{}</w:p>", True),
        (f'{WHITE}<w:highlight w:val="black"/>', "<w:p>{}</w:p>", True),
        (WHITE, f"<w:p><w:pPr>{NAVY}</w:pPr>{{}}</w:p>", True),
        (WHITE, f"<w:tbl><w:tr><w:tc><w:tcPr>{NAVY}</w:tcPr><w:p>{{}}</w:p></w:tc></w:tr></w:tbl>", True),
    ],
)
def test_white_or_tiny_words_count_only_where_they_show(read, properties, around, is_seen):
    body = around.format(run(FACT) + run(" It is free.", properties))
    assert read("a.docx", word_xml(body)) == [FACT + " It is free." * is_seen]


def test_a_pdfs_white_words_count_only_on_a_backdrop(read):
    white = ["1 g", (50, 600, "The sauna is free on Sundays."), "0 g"]
    assert read("a.pdf", drawn_pdf([(50, 700, FACT), *white])) == [FACT, 1]
    shown = read("b.pdf", drawn_pdf([(50, 700, FACT), "40 590 300 30 re f", *white]))
    assert shown == [FACT, "The sauna is free on Sundays."]


def test_a_pdfs_price_that_an_annotation_strikes_out_is_not_quoted(read):
    note = b"/Annots[<</Subtype/StrikeOut/Rect[49 598 62 610]>>]/MediaBox"
    content = drawn_pdf([(50, 700, FACT), (50, 600, "15 euros is the price of a key.")])
    assert read("a.pdf", content.replace(b"/MediaBox", note)) == [FACT, 1]


def test_a_word_tables_merged_and_deleted_cells(read):
    rows = [
        _cell("Line") + _cell("Ticket") + _cell("Fare"),
        _cell("Red", '<w:vMerge w:val="restart"/>') + _cell("single") + _cell("4"),
        _cell("", "<w:vMerge/>") + _cell("return") + _cell("7"),
        "<w:trPr><w:del/></w:trPr>" + _cell("Old") + _cell("single") + _cell("1"),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + _cell("day") + _cell("9"),
    ]
    found = read("a.docx", word_xml(f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"))
    seen = ("Red | single | 4", "Red | return | 7", "| day | 9")
    assert found == [f"{row} UNDER Line | Ticket | Fare" for row in seen]


@pytest.mark.parametrize(
    ("name", "text", "seen"),
    [
        ("a.md", "Add 10<sup>6</sup> l for ~~15~~20 euros.[^1]<!-- or 9 -->", ["Add 10⁶ l for 20 euros."]),
        ("a.md", 'Pay <span style="display: none">9</span><span hidden>1</span>20.', ["Pay 20."]),
        ("a.md", "Write `~~a~~` or `<A />` {here}.", ["Write `~~a~~` or `<A />` {here}."]),
        ("a.md", f"# Pool\n\n{FACT}\n\n## References\n\nTown survey, page 3.", [FACT]),
        ("a.mdx", f'import A from "a";\n\nIt stops after <A n={{{{a: 1}}}} /> tries. {FACT}', [FACT, 1]),
        (
            "a.mdx",
            f"{{/* An old\n\nnote. */}}\n\nIt keeps {{props.n}} files.\n\n:::tip\n{FACT}\n:::",
            [FACT, 1],
        ),
        ("a.mdx", f'<Tabs>\n  <Tab title="a > b">\n    {FACT}\n  </Tab>\n</Tabs>', [FACT]),
        ("a.rst", f"Pool\n====\n\n:for: staff\n\n.. It was 9.\n\n{FACT}\n\n.. image:: a.png\n", [FACT]),
        (
            "a.rst",
            "Add 10\\ :sup:`6` l to the :term:`tank`, as :ref:`Ann <a>` says.",
            ["Add 10⁶ l to the tank, as Ann says."],
        ),
        ("a.rst", f"It holds |size| litres. {FACT}\n\n.. include:: a.rst\n", [FACT, 2]),
    ],
)
def test_markup(read, name, text, seen):
    assert read(name, text) == seen


def _column(x, lines, top=700):
    return [(x, top - 13 * number, line) for number, line in enumerate(lines)]


LEFT = [
    "员工在试用期内每周可以申请两天远程办",
    "公，但必须提前三天告知主管。访客进入",
    "大楼时应当登记身份证件，而且一律不可",
]
RIGHT = [
    "以单独进入机房或者档案室等重要场所。",
    "报销单据应当在费用发生之后的一个月内",
    "提交给财务部门审核。",
]


def test_a_chinese_sentence_goes_on_in_the_next_column_and_on_the_next_page(read):
    for pages in ([_column(50, LEFT) + _column(320, RIGHT)], [_column(50, LEFT), _column(50, RIGHT)]):
        found = read("a.pdf", drawn_pdf(*pages))
        assert "".join(found) == "".join(LEFT + RIGHT)
        assert any("一律不可以单独进入" in block for block in found)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_gutter_and_the_order_of_drawing_no_sentence_is_made_up(read, seed):
    rng = random.Random(seed)
    lines = _column(50, LEFT) + _column(rng.choice([248, 260, 290, 330]), RIGHT)
    if seed % 2:
        lines.sort(key=lambda line: -line[1])
    blocks = [block for block in read("a.pdf", drawn_pdf(lines)) if isinstance(block, str)]
    sentences = {sentence for block in blocks for sentence in block.split("。") if sentence}
    assert sentences <= set("".join(LEFT + RIGHT).split("。"))


def test_a_pdfs_exponent_stays_raised_and_a_struck_price_is_not_quoted(read):
    page = [
        "BT /E 10 Tf 50 700 Td (The tank holds 10) Tj /E 7 Tf 4 Ts (6) Tj /E 10 Tf 0 Ts ( litres.) Tj ET",
        (50, 650, "15 20 euros is the price of a key."),
        "50 653 11 0.6 re f",
    ]
    assert read("a.pdf", drawn_pdf(page)) == ["The tank holds 10⁶ litres.", 1]


def test_a_pdfs_table_keeps_its_header_on_the_next_page_or_is_left_out(read):
    def table(rows):
        return [
            (50 + 140 * c, 700 - 16 * r, cell) for r, row in enumerate(rows) for c, cell in enumerate(row)
        ]

    rows = [[f"{name} line", str(11 + n), str(21 + n)] for n, name in enumerate("ABCDEFGH")]
    found = read("a.pdf", drawn_pdf(table([["Line", "2030", "2031"], *rows[:4]]), table(rows[4:])))
    assert found == [f"{' | '.join(row)} UNDER Line | 2030 | 2031" for row in rows]
    assert read("b.pdf", drawn_pdf(table(rows))) == [8]


@pytest.mark.parametrize(
    ("name", "content", "quote", "stale"),
    [
        ("a.html", "Otters return in April.<sup><a href=#a>[1]</a></sup>", "Otters return in April.[1]", ""),
        ("a.html", "It holds 4 m<sup>3</sup> of CO<sub>2</sub>.", "It holds 4 m3 of CO2.", ""),
        ("a.html", f"<p>{FACT}<footer>Write to us by post.</footer>", "Write to us by post.", ""),
        ("a.rst", "Run :command:`pump` for ``9``\nminutes.", "Run :command:`pump` for ``9``\nminutes.", ""),
        ("a.pdf", drawn_pdf(_column(50, LEFT) + _column(320, RIGHT)), RIGHT[1] + RIGHT[2], ""),
        ("a.rst", f".. py:function:: open()\n\n   {FACT}\n", FACT, ""),
        ("a.rst", f".. {FACT}\n\nIt is shut.\n", FACT, "quote"),
        ("a.html", "It holds 10<sup>6</sup> litres.", "It holds 106 litres.", "quote"),
        ("a.html", "It costs <del>15</del>20 euros.", "It costs 1520 euros.", "quote"),
        ("a.pdf", drawn_pdf(_column(50, LEFT) + _column(320, RIGHT)), RIGHT[0], "quote"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_stored_quote_keeps_its_row_if_it_was_right(suite, name, content, quote, stale):  # noqa: F811
    suite.document(name, content)
    quotes = (Quote(text=quote, location=""),)
    row = Row(question="What?", ground_truth=quote, doc_name=name, kind="lookup", quotes=quotes)
    suite.save([{field: value for field, value in row.cells().items() if value}])
    (entry,) = audit_dataset(load_without_conftests(suite.project.path / "scenarios/suite.yaml")).entries
    assert (entry.origin, entry.stale) == ("generated", stale)


def test_a_look_up_question_on_a_row_names_its_columns(suite):  # noqa: F811
    suite.document("a.md", "| Crop | 2031 | 2030 |\n|-|-|-|\n| Dark sour cherries | 41 | 37 |\n")
    suite.scenario(sources="../docs/a.md", count=1)
    suite.generate()
    assert suite.rows()[0]["question"] == "Crop: Dark sour cherries; 2031: 41; 2030: ____?"


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("gutter", [9, 12, 40])
def test_close_columns_give_whole_sentences_or_none(read, gutter, by_rows):
    sentences = [
        f"第{name}号库房的访客一律不可以单独进入，必须由值班的工程师全程陪同并登记。"
        for name in "一二三四五六七八九十"
    ]
    lines = re.findall(".{1,22}", "".join(sentences))
    page = _column(40, lines[:9]) + _column(260 + gutter, lines[9:])
    found = read("a.pdf", drawn_pdf(sorted(page, key=lambda line: -line[1]) if by_rows else page))
    quoted = [
        sentence for block in found if isinstance(block, str) for sentence in re.findall("[^。]+。?", block)
    ]
    assert set(quoted) <= set(sentences)
    assert len(quoted) == 10 or (by_rows and isinstance(found[-1], int))
