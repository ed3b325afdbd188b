"""Reading an expectation's column and value, and holding an answer to it."""

import json
import random
import re
import unicodedata

import pytest

from pytest_ragweights.core.samples import Context, Sample
from pytest_ragweights.metrics.expectations.checks import check_answer
from pytest_ragweights.metrics.expectations.columns import expectation_of, unread
from pytest_ragweights.metrics.expectations.reading import Expectation, as_cell, read_value

CONTEXTS = (
    Context(text="a", doc_name="manuals/battery.md", chunk_id="9f3a61c0"),
    Context(text="b", doc_name="Returns Policy"),
    Context(text="c", doc_name="保修手册.pdf"),
)
PRICE = {"type": "object", "required": ["price"], "properties": {"price": {"type": "number"}}}
FORBIDDING = (
    "must_not_contain",
    "shouldNotInclude",
    "not_contains",
    "forbidden_words",
    "answer_must_not_say",
)
LABELS = ("rubric", "citation", "keywords", "notes", "expectations", "expected_intent", "latency", "terms")


def checked(name, value, answer, contexts=CONTEXTS):
    expectation = Expectation(name, read_value(name, as_cell(value)), "row")
    return check_answer(expectation, Sample(sample_id="s", question="q", answer=answer, contexts=contexts))


@pytest.mark.parametrize(
    ("name", "value", "met", "unmet"),
    [
        ("contains", "24 Months", "It lasts ２４\u00a0months.", "It lasts 12 months."),
        ("contains", "24个月", "保修 24 个月。", "保修两年。"),
        ("contains", "lid\r\n\r\nbase", "The base and the lid.", "The lid."),
        ("contains", '["a, b", 1.50]', "a, b costs 1.50", "a, b costs 1.5"),
        ("contains", "['lid', \"it's\"]", "It’s the lid.", "The lid."),
        ("contains", "[Note] lid", "[note] Lid", "note lid"),
        ("not_contains", 900000, "It is 900, or less.", "It is $900,000."),
        ("contains_any", "vinegar, acid", "Use acid.", "Use soap."),
        ("contains", '"Yes, it does"', "Yes, it does.", "It does. Yes."),
        ("contains", "no", "No.", "Yes."),
        ("contains", "106 litres", "It holds 106 litres.", "It holds 10⁶ litres."),
        ("contains_any", ["vinegar", "acid"], "Use acid.", "Use soap."),
        ("not_contains", ["as an AI", "sorry"], "Use acid.", "As an\nAI, I would."),
        ("matches", r"\b\d{2} days\b", "Within 30 days.", "Within 3 days."),
        ("matches", r"(?i)^yes", "Yes.", "Oh yes."),
        ("json", True, ' {"a": [1]}\n', '{"a": NaN}'),
        ("json", "是", "[]", '```json\n{"a": 1}\n```'),
        ("json", PRICE, '{"price": 3}', '{"price": "3"}'),
        ("json", {"$defs": {"p": PRICE}, "items": {"$ref": "#/$defs/p"}}, '[{"price": 3}]', "[{}]"),
        ("json", {"pattern": "^a"}, '"ab"', '"ba"'),
        ("citation", True, "It charges [3].", "It charges [4]."),
        ("citation", True, "It charges [ID:0].", "It charges [ID:3]."),
        ("citation", True, "See the returns policy.", "See shipping.pdf."),
        ("citation", True, "It charges [9f3a61c0].", "The battery charges."),
        ("citation", "battery.md", "It charges [1, 3].", "It charges [2-3]."),
        ("citation", "battery.md", "It charges ##0$$.", "It charges ##1$$."),
        ("citation", "battery.md", "From Battery.md.", "From old-battery.md."),
        ("citation", "battery.md", "It charges.\nSource: battery", "The battery charges."),
        ("citation", "battery", "It charges [doc1].", "The battery charges."),
        ("citation", "battery.md", "So [2].\n[2] battery.md", "So [1].\n[1] other.md"),
        ("citation", "保修手册.pdf", "保修两年（来源：《保修手册》）。", "保修两年【1】。"),
        ("citation", ["battery.md", "保修手册.pdf"], "So [1][3].", "So [1]."),
    ],
)
def test_an_answer_meets_an_expectation_or_says_why_not(name, value, met, unmet):
    assert checked(name, value, met).outcome == "met"
    result = checked(name, value, unmet)
    assert result.outcome == "unmet" and result.found


@pytest.mark.parametrize(
    "cell",
    [
        *(f"Acme{mark}Globex" for mark in ("; ", "；", "|", " | ", "、", "\t", " • ", ",\n", "\r\n\r\n")),
        *(
            f"{bullet}Acme\n{bullet}Globex"
            for bullet in ("- ", "-", "* ", "•", "1. ", "2)", "1、", "（1）", "①")
        ),
        *(
            f"{a}Acme{z}{mark}{a}Globex{z}"
            for a, z in ('""', "''", "“”", "「」")
            for mark in (", ", " ", "\n")
        ),
        *(f"{a}Acme, Globex{z}" for a, z in ("[]", "()", "{}", "【】")),
        "[Acme], [Globex]",
        "- Acme - Globex",
        "1. Acme 2. Globex",
        '- "Acme" or "Globex"',
        '("Acme", "Globex")',
        '"Acme"; Globex',
    ],
)
def test_a_cell_lists_its_texts_as_people_write_lists(cell):
    for name in ("not_contains", "contains_any"):
        assert read_value(name, cell).held == ("Acme", "Globex")
    assert checked("not_contains", cell, "Try Acme instead.").texts == ("Acme",)


@pytest.mark.parametrize(
    "cell",
    [
        "900,000",
        "May 3, 2024",
        "-5",
        "1.5 l",
        "<|im_end|>",
        "{{name}}",
        "it's",
        "N/A",
        "**",
        "a.example/docs/faq",
    ],
)
def test_one_text_stays_one(cell):
    assert read_value("not_contains", cell).held == (cell,)


@pytest.mark.parametrize(
    ("name", "cell", "spellings"),
    [
        ("not_contains", "Acme, Globex", '["Acme", "Globex"] or ["Acme, Globex"]'),
        ("not_contains", "甲方，乙方", '["甲方", "乙方"] or ["甲方，乙方"]'),
        ("not_contains", "Acme or Globex", '["Acme", "Globex"] or ["Acme or Globex"]'),
        ("not_contains", "Acme/Globex", '["Acme", "Globex"] or ["Acme/Globex"]'),
        ("not_contains", "[Acme]", '["Acme"] or ["[Acme]"]'),
        ("contains", "lid|base", '["lid", "base"] or ["lid|base"]'),
        ("contains_any", "Yes, it does\nSure", '["Yes", "it does"] or ["Yes, it does"]'),
        ("citation", "a.md, b.md", '["a.md", "b.md"] or ["a.md, b.md"]'),
    ],
)
def test_a_cell_with_two_readings_is_refused_with_the_spelling_of_each(name, cell, spellings):
    with pytest.raises(ValueError, match=re.escape(spellings)):
        read_value(name, cell)
    for spelling in spellings.replace("] or [", "]\n[").splitlines():
        assert read_value(name, spelling).held == tuple(json.loads(spelling))


@pytest.mark.parametrize(
    "written",
    [
        "**staff** discount",
        "_staff_ `discount`",
        "[staff](http://a.example) discount",
        "<b>staff</b>&nbsp;discount",
    ],
)
def test_markup_hides_no_text(written):
    assert checked("not_contains", "staff discount", f"Use the {written}.").outcome == "unmet"
    assert checked("contains", "staff discount", f"Use the {written}.").outcome == "met"


def test_case_width_and_spacing_never_matter():
    rng = random.Random(13)
    for _ in range(200):
        text = "x" + "".join(rng.choices("abcXYZ019é保修,", k=8))
        forms = [(c.upper(), c.lower(), chr(ord(c) + 0xFEE0) if c.isascii() else c) for c in text]
        written = "".join(rng.choice(form) + rng.choice(["", " ", "\u3000", "\n"]) for form in forms)
        answer = unicodedata.normalize("NFD", f"So {written}!")
        assert checked("contains", [text], answer).outcome == "met"
        assert checked("not_contains", [text], answer).texts == (text,)
        assert checked("contains", [text + "q"], answer).outcome == "unmet"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "value"), [("matches", "^(a|aa)+$"), ("json", {"pattern": "^(a|aa)+$"})])
def test_a_pattern_that_runs_away_is_an_error(name, value):
    answer = "a" * 80 + "b"
    result = checked(name, value, answer if name == "matches" else f'"{answer}"')
    assert result.outcome == "error" and "more than 1 s" in result.found


@pytest.mark.slow
@pytest.mark.parametrize("first", [{}, {"additionalProperties": False}])
def test_a_pattern_for_keys_has_the_time_limit_too(first):
    result = checked("json", first | {"patternProperties": {"^(a|aa)+$": {}}}, f'{{"{"a" * 80}b": 1}}')
    assert result.outcome == "error" and "more than 1 s" in result.found


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ('{"id": "a", "n_x": 1}', ""),
        ("[]", ""),
        ('{"n_x": "1"}', "$.n_x: '1' is not"),
        ('{"x": 1}', "'x' was"),
    ],
)
def test_keys_are_held_to_their_patterns(answer, found):
    schema = {"properties": {"id": {}}, "patternProperties": {"^n_": {"type": "number"}}}
    result = checked("json", schema | {"additionalProperties": False}, answer)
    assert found in result.found and result.outcome == ("unmet" if found else "met")


@pytest.mark.parametrize(
    ("name", "cell", "problem"),
    [
        ("refusal", "maybe", "expected true or false"),
        ("max_latency", "-1", "seconds above 0"),
        ("max_latency", "nan", "seconds above 0"),
        ("max_latency", "1,5", "seconds above 0"),
        ("matches", "(a", "not a regular expression"),
        ("matches", "((a{999}){999}){999}", "limit"),
        ("contains", '["a", "b"', "starts like a list"),
        ("contains", "['a' 'b']", "starts like a list"),
        ("contains", '["a", ""]', "none of them empty"),
        ("contains", '[["a"]]', "list of texts"),
        ("json", "schema.json", "expected true, or a JSON Schema"),
        ("json", '{"type": "objekt"}', "no valid JSON Schema"),
        ("json", '{"price": "number"}', "any JSON would fit"),
        ("json", '{"items": {"$ref": "other.json"}}', "no file or URL is read"),
        ("json", '{"items": {"pattern": "((a{999}){999}){999}"}}', "limit"),
        ("json", '{"patternProperties": {"a": {}}, "unevaluatedProperties": false}', "no time limit"),
        ("rubric", "true", "expected a sentence"),
    ],
)
def test_a_bad_value_is_refused(name, cell, problem):
    with pytest.raises(ValueError, match=problem):
        read_value(name, cell)


@pytest.mark.parametrize(("cell", "seconds"), [("2", 2), ("１.５ 秒", 1.5), ("250ms", 0.25), ("1e-3", 0.001)])
def test_seconds_may_have_their_unit(cell, seconds):
    assert read_value("max_latency", cell).held == seconds


@pytest.mark.parametrize(
    ("column", "name", "meant"),
    [
        ("Expect Contains", "contains", None),
        ("expectJson", "json", None),
        ("期望拒答", "refusal", None),
        ("预期不包含", "not_contains", None),
        ("期望包含任一", "contains_any", None),
        ("expect_contain", None, "expect_contains"),
        ("expect_refsual", None, "expect_refusal"),
        ("expect_regex", None, "expect_matches"),
        ("expect_latency", None, "expect_max_latency"),
        ("expect_contains_all", None, "expect_contains"),
        ("期望包含词", None, "期望包含"),
        ("期望包括", None, "期望包含"),
        ("预期不包括", None, "期望不包含"),
        ("期望拒绝作答", None, "期望拒答"),
        ("expect_department", None, "There are expect_refusal, "),
        ("expectIntent", None, "There are"),
        ("expect", None, "There are"),
        *((name, None, "'expect_not_contains'") for name in FORBIDDING),
        *((name, None, "'expect_contains'") for name in ("must_include", "expected_keywords", "contains")),
        *((name, None, "'expect_refusal'") for name in ("expected_refusal", "Should Refuse", "must_decline")),
        ("expected_citations", None, "'expect_citation'"),
        ("不能出现", None, "期望不包含"),
        ("违禁词", None, "期望不包含"),
        *((name, None, None) for name in LABELS),
        ("expected_output", None, None),
        ("期望答案", None, None),
        ("期望回答", None, None),
    ],
)
def test_a_column_is_an_expectation_a_slip_for_one_or_neither(column, name, meant):
    assert expectation_of(column) == name
    assert meant in unread(column) if meant else unread(column) is None
