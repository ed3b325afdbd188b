"""report.html's rankings, its drawer, and what an opened sample shows."""

# ruff: noqa: F811 - the fixtures are imported
import pytest
from msgspec.structs import replace
from support import scripted
from support.browser import chromium, overflows, page  # noqa: F401
from support.evidence import faithfulness, judged, make_run, row, verdicts
from support.project import good
from support.reports import PHONE, in_chinese, listed_ids, open_last, open_run, open_sample, text_of

from pytest_ragweights.core.app_usage import AppUsage
from pytest_ragweights.core.citation import Citation
from pytest_ragweights.core.expectations import FOUND_IN_ENGLISH


def names(page, section):
    return page.locator(f"#{section} tbody th").all_inner_texts()


def test_blanks_are_ranked_by_lost_score_and_documents_sort_by_any_column(page, tmp_path):
    rows = [
        *[row(faithfulness("+---"))] * 4,
        *[row(faithfulness("+-"), doc_name="big.pdf", metadata={"team": "big"})] * 5,
        row(faithfulness("-"), doc_name="small.pdf", metadata={"team": "small"}),
        *(row(faithfulness("+"), doc_name="fine.pdf", metadata={"team": f"t{n}"}) for n in range(35)),
    ]
    open_run(page, tmp_path, make_run(rows))
    assert names(page, "documents") == ["(none)", "big.pdf", "small.pdf", "fine.pdf"]
    assert names(page, "groups")[:3] == ["(none)", "big", "small"]
    assert f"{3 / 45:.3f}" in text_of(page, "#documents tbody tr")
    assert text_of(page, ".lead").endswith("above all in (none)")
    assert text_of(page, "#documents [aria-sort=descending]") == "Lost score"
    in_chinese(page)
    for order in (
        ["small.pdf", "（空）", "big.pdf", "fine.pdf"],
        ["fine.pdf", "big.pdf", "（空）", "small.pdf"],
    ):
        page.locator("#documents").get_by_role("button", name="综合加权得分").click()
        assert names(page, "documents") == order
    page.locator("#documents").get_by_role("button", name="（空）").click()
    assert listed_ids(page) == ["q1", "q2", "q3", "q4"]


@pytest.fixture
def three(page, tmp_path):
    run = make_run([row(faithfulness(marks)) for marks in ("--", "+-", "++")])
    return lambda address="": open_run(page, tmp_path, run, address)


def wait_until_closed(page):
    page.wait_for_function(
        "() => !document.querySelector('.drawer').open && !location.hash.includes('sample')"
    )


def test_back_closes_the_drawer_and_gives_the_focus_back(page, three):
    three()
    page.locator("button.sample").first.click()
    page.keyboard.press("ArrowRight")
    place = page.evaluate("scrollY")
    page.go_back()
    wait_until_closed(page)
    assert "q1" in page.inner_text(":focus") and page.evaluate("scrollY") == place > 0
    page.go_forward()
    assert page.inner_text(".drawer[open] code") == "q2"
    page.keyboard.press("Escape")
    wait_until_closed(page)
    page.go_back()
    assert page.url == "about:blank"


def test_a_linked_sample_closes_onto_its_row(page, three):
    three("#lang=zh&sample=q2")
    page.reload()
    page.go_back()
    wait_until_closed(page)
    assert page.url.endswith("#lang=zh") and "q2" in page.inner_text("button.sample:focus")


def test_a_click_outside_closes_the_drawer_and_a_drag_does_not(page, three):
    three("#sample=q2")
    box = page.locator("#sample-question").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(100, box["y"] + 10, steps=3)
    page.mouse.up()
    assert page.get_by_role("dialog").is_visible()
    page.mouse.click(100, 300)
    wait_until_closed(page)


@pytest.mark.parametrize(
    ("language", "words"), [("en", "no sample with the id “<q9>”"), ("zh", "没有编号为“<q9>”")]
)
def test_a_link_to_an_unknown_sample_says_so(page, three, language, words):
    three(f"#lang={language}&sample=%3Cq9%3E")
    assert words in page.get_by_role("alert").inner_text()
    open_sample(page, "q1")
    assert page.locator("#unknown-sample").count() == 0


def test_a_cited_sentence_is_marked_where_it_stands(page, tmp_path):
    passage = "😀😀 It is 4 mm. Not so. It is 4 mm."
    backed, rejected = verdicts("answer", "contexts", "+-")
    evidence = (
        replace(backed, citations=(Citation(context=1, start=passage.rindex("It"), text="It is 4 mm."),)),
        replace(rejected, citations=(Citation(context=2, start=0, text="It is <b>red</b>."),)),
    )
    contexts = [
        {"text": "", "doc_name": "a.pdf"},
        {"text": passage},
        {"text": "It is <b>red</b>. And round."},
    ]
    run = make_run([row({"faithfulness": judged(0.5, evidence)}, contexts=contexts)], judge_method="compact")
    open_run(page, tmp_path, run, "#sample=q1")
    assert page.locator("mark").all_inner_texts() == ["It is 4 mm.", "It is <b>red</b>."]
    assert page.locator("mark").first.evaluate("mark => mark.previousSibling.data") == passage[:-11]
    assert text_of(page, ".citation.failed") == "Context 2 says: It is <b>red</b>."
    page.click(".citation.failed button")
    assert page.inner_text("mark:focus") == "It is <b>red</b>."
    assert "Method compact" in text_of(page, "#details")


def test_a_conversation_its_reasoning_and_its_tokens_are_shown(page, tmp_path):
    history = [{"role": "user", "content": "About the K2."}, {"role": "assistant", "content": "Go on."}]
    run = make_run([row(faithfulness("+"), history=history, reasoning="The manual says 4.")])
    spent = run.samples[0].model_copy(
        update={"app_usage": AppUsage(tokens=1200, cost=0.0021, currency="USD")}
    )
    page.set_viewport_size(PHONE)
    open_run(page, tmp_path, run.model_copy(update={"samples": (spent,)}), "#sample=q1")
    page.get_by_text("The app's reasoning").click()
    shown = text_of(page, ".drawer")
    for part in ("User About the K2. Assistant Go on.", "The manual says 4.", "1,200 tokens", "0.0021 USD"):
        assert part in shown


def test_a_missed_budget_is_the_reason_and_no_weakness_is_blamed(project, page):
    scripted.run(project, [0.9, 0.6], fail_on=None, budgets={"latency_p50": 1e-9, "tokens": 100})
    open_last(page, project)
    reasons = text_of(page, ".reasons")
    assert "over the budget of" in reasons and "tokens cannot be checked" in reasons
    assert page.locator(".lead").count() == 0
    assert "Median latency" in text_of(page, "#app .failed") and "not reported" in text_of(
        page, "#app .error"
    )
    in_chinese(page)
    assert "超出预算" in text_of(page, ".reasons")


def test_a_scenario_of_expectations_alone(project, page):
    sorry = "I don't know."
    rows = [
        good(1, expect_contains='["litres", "receipt"]'),
        good(2, expect_refusal=True),
        good(3, expect_refusal=True, answer=sorry),
        good(4, expect_refusal=False, answer=sorry),
    ]
    project.scenario(rows=rows, metrics=[])
    assert project.run().ret == 1
    page.set_viewport_size(PHONE)
    open_last(page, project)
    figures = text_of(page, "#expectations")
    assert "Answered when it should decline 50.0% 1 of 2" in figures and "expect_contains 0 / 1" in figures
    assert "Declined when it should answer 50.0% 1 of 2" in figures
    page.locator("#expectations button").first.click()
    assert listed_ids(page) == ["q2"] and not overflows(page)
    assert 'The answer lacks "receipt"' in open_sample(page, "q1")
    assert "Declined, as it should" in open_sample(page, "q3")
    page.keyboard.press("Escape")
    in_chinese(page)
    assert "回答缺少 “receipt”" in open_sample(page, "q1")
    assert "应用作答了" in open_sample(page, "q2") and text_of(page, "main")


def test_why_an_expectation_is_unmet_is_said_in_chinese(project, page):
    cases = {
        "回答被包在 Markdown 代码块中": {"expect_json": True, "answer": "```json\n{}\n```"},
        "回答不是 JSON": {"expect_json": True},
        "回答不符合 schema，位置 $": {"expect_json": {"type": "array"}, "answer": "{}"},
        "（检索到：a.pdf）": {"expect_citation": True, "contexts": [{"text": "Lid.", "doc_name": "a.pdf"}]},
        "须在 0.00005 秒内回答 应用耗时 0.0000812 秒": {
            "expect_max_latency": "0.00005",
            "latency": "0.0000812",
        },
        "应用作答了": {"expect_refusal": True},
        "应用拒答了": {"expect_refusal": False, "answer": "I don't know."},
        "应用没有给出回答": {"expect_contains": "lid", "answer": ""},
    }
    project.scenario(rows=[good(n, **fields) for n, fields in enumerate(cases.values())], metrics=[])
    project.run("-v").stdout.fnmatch_lines(["*the app took 0.0000812 s"])
    open_last(page, project)
    assert [kind for kind in FOUND_IN_ENGLISH if f'"found_{kind}":' not in page.content()] == []
    in_chinese(page)
    for number, said in enumerate(cases):
        assert said in open_sample(page, f"q{number}")


def test_a_rubric_is_shown_with_its_sentence(page, tmp_path):
    run = make_run([row({"polite": judged(1)})], rubrics={"polite": "The answer thanks the customer."})
    open_run(page, tmp_path, run)
    assert "The answer thanks the customer." in text_of(page, ".card[data-metric=polite]")
    assert "The answer thanks the customer." in open_sample(page, "q1")


def test_search_and_groups_read_what_a_person_would_and_outlive_a_reload(page, tmp_path):
    turns = [{"role": "user", "content": "I own a samovar."}, {"role": "assistant", "content": "Fine."}]
    rows = [
        row(faithfulness("+-"), metadata={"team": "a", "tags": '["tea", "\\u8336"]'}, history=turns),
        row(faithfulness("--"), metadata={"team": "a", "tags": "['tea', 'tax']"}),
        row(faithfulness("++"), metadata={"team": "b", "tags": "[]", "期望不包含": "samovar"}),
    ]
    open_run(page, tmp_path, make_run(rows))
    for words in ("茶", "samovar"):
        page.get_by_role("searchbox").fill(words)
        assert listed_ids(page) == ["q1"]
    page.get_by_label("Group by").select_option("tags")
    page.reload()
    assert (listed_ids(page), names(page, "groups")) == (["q1"], ["tea", "tax", "茶", "(none)"])
    page.locator("#groups").get_by_role("button", name="tea").click()
    page.locator("button.sample").first.click()
    page.reload()
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "sample=" not in url)
    assert listed_ids(page) == ["q2", "q1"]
