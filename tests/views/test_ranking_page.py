"""The page of a ranking in Chromium: as a file, and from the console."""

# ruff: noqa: F811 - the fixtures are imported
import re
from itertools import combinations
from math import dist

import pytest
from support import graded
from support.browser import chromium, overflows, page  # noqa: F401
from support.console import console  # noqa: F401
from support.project import good
from support.ranking import ROWS
from support.server import serve  # noqa: F401

from pytest_ragweights import evaluate

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
expect.set_options(timeout=60_000)

MARKUP = "</script><img src=x onerror=alert(1)>"

pytestmark = pytest.mark.filterwarnings("ignore::pytest_ragweights.RagWarning")


def app(question, known):
    row = good(number := int(re.search(r"\d+", question)[0]))
    answer = row["answer"] if number < known / (known >= 0) else f"Penguins {MARKUP} fly."
    return {"answer": answer, "contexts": row["contexts"]}


def test_a_long_name_does_not_hide_its_value_in_the_grid(project, page):
    def chunked(question, characters_in_a_chunk):
        return app(question, 12)

    keys = {"judge_model": "lexical", "output_dir": "rag-runs", "progress": False, "app": chunked}
    settings = [{"static_kwargs": {"characters_in_a_chunk": size}} for size in (200, 400, 800)]
    runs = [evaluate(ROWS[:2], ["faithfulness"], app_adapter=each, **keys).folder for each in settings]
    project.cli("compare", *runs, "--html=ranking.html")
    page.goto((project.path / "ranking.html").as_uri())
    heading = page.locator(".grid thead small").first
    outer, value = heading.bounding_box(), heading.get_by_text("200").bounding_box()
    assert outer["x"] < value["x"] < value["x"] + value["width"] <= outer["x"] + outer["width"] + 1


def test_the_page_plots_the_scores_and_opens_the_answers_side_by_side(project, page):
    keys = {"judge_model": "lexical", "output_dir": "rag-runs", "progress": False, "app": app}
    runs = [
        evaluate(ROWS, ["faithfulness"], app_adapter={"static_kwargs": {"known": known}}, **keys).folder
        for known in (0, 12, -1, 11)
    ]
    assert project.cli("compare", *runs, "--html=out/ranking.html").code == 1
    file = project.path / "out/ranking.html"
    assert str(project.path) not in file.read_text(encoding="utf-8")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("h1")).to_have_text("No clear winner")
    expect(page.locator(".ranking .badge")).to_have_text(["Best", "Tied", "Worse", "Error"])
    # The interval stands under its difference, so that the verdicts stay in sight.
    expect(page.locator(".ranking thead")).not_to_contain_text("Interval")
    expect(page.locator(".ranking td", has_text="−1.000").locator("small")).to_contain_text("−1.000 … −")
    expect(page.locator("figcaption")).to_have_text(["Score against known", "Score against median latency"])
    dots = [dot.bounding_box() for dot in page.locator(".plot").first.locator(".dot").all()]
    assert sorted(dots, key=lambda box: box["x"]) == sorted(dots, key=lambda box: -box["y"]) == dots

    page.get_by_role("button", name="q0, #3: 0.00").click()
    answers = page.locator(".answers article > p.text")
    expect(answers).to_have_text([good(0)["answer"], f"Penguins {MARKUP} fly.", good(0)["answer"]])
    assert answers.nth(0).bounding_box()["y"] == answers.nth(1).bounding_box()["y"]
    page.locator("summary").first.click()
    expect(page.locator(".passage").first).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="中文").click()
    expect(page.locator("h1")).to_have_text("没有明显的最佳方案")
    page.set_viewport_size({"width": 375, "height": 700})
    assert not overflows(page)
    assert asked == [file.as_uri()]
    page.get_by_role("link", name="#2").click()
    assert page.url == (runs[3] / "report.html").as_uri() + "#lang=zh"


def test_equal_variants_all_show_and_their_answers_open_as_in_the_report(project, page):
    keys = {"judge_model": "lexical", "output_dir": "rag-runs", "progress": False}
    turns = [{"role": "user", "content": "I own a samovar."}, {"role": "assistant", "content": "Fine."}]
    rows = [row | {"history": turns} for row in ROWS[:2]]
    keys["app"] = lambda question, history, known: app(question, known)
    runs = [
        evaluate(rows, ["faithfulness"], app_adapter={"static_kwargs": {"known": known}}, **keys).folder
        for known in (*[12] * 8, 13, 14)
    ]
    project.cli("compare", *runs, "--html=ranking.html")
    page.goto((project.path / "ranking.html").as_uri())
    dots = [dot.bounding_box() for dot in page.locator(".dot circle").all()]
    assert len(dots) == 20
    for one, other in combinations(dots, 2):
        assert dist((one["x"], one["y"]), (other["x"], other["y"])) > 0.8 * one["width"]

    page.get_by_role("button", name="q0, #2:").click()
    expect(page.locator("dialog .turn-user")).to_contain_text("samovar")
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator(".drawer-bar code")).to_have_text("q1")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".grid")).to_be_visible()


def test_the_console_ranks_the_runs_that_are_ticked(project, page, console):
    for quality in (0.2, 1, 0.6):
        graded.scenario(project, graded.graded([quality] * 12))
        project.run()
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(console.url)
    for language in ("zh", "en"):
        page.locator(f"#language-{language}").click()
        assert page.locator("nav").evaluate("nav => nav.scrollWidth <= nav.clientWidth")
        assert not overflows(page)
    page.get_by_role("link", name="suite", exact=True).click()
    page.locator("#history input[type=checkbox]").last.check()
    page.get_by_role("button", name="Rank the 3 chosen").click()
    expect(page.locator(".ranking .badge")).to_have_text(["Best", "Worse", "Worse"])
    best = sorted((project.path / "rag-runs/suite").iterdir())[1].name
    expect(page.locator("h1")).to_contain_text(best)
    with page.expect_response(re.compile(f"console/report.html.*{best}")) as reply:
        page.get_by_role("link", name="#1").click()
    assert reply.value.ok
