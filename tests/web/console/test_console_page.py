"""The console in Chromium."""

# ruff: noqa: F811 - the fixtures are imported
import re

import pytest
from support import graded
from support.browser import chromium, overflows, page, watched_page  # noqa: F401
from support.console import SUITE, console  # noqa: F401
from support.server import serve  # noqa: F401

from pytest_ragweights import load_scenario

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)>&amp;"
SCENARIO = """\
# Owned by the support team.
dataset: suite.jsonl
metrics: [quality, harm]
metric_weights:
  quality: 1   # raise with care
thresholds: {sample: {weighted_score: 0}}
"""


@pytest.fixture
def file(project):
    """Scores 0.65 and fails: ten samples of doc0.pdf at 0.75, and ten of doc1.pdf at 0.55."""
    graded.scenario(project, graded.graded([1] * 10 + [0.6] * 10, risk=0.5))
    return project.write(SUITE, SCENARIO)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_scenario(page, console):
    page.goto(console.url)
    page.get_by_role("link", name="suite", exact=True).click()
    expect(page.locator("#weights")).to_be_visible()


def test_run_reweigh_save_run_read_the_report_and_compare(page, console, file):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    score, verdict = page.locator("#preview .score > b"), page.locator("#preview .score .badge")
    open_scenario(page, console)
    expect(page.locator("#preview")).to_contain_text("Run the scenario once")
    press(page, "Run")
    expect(page.locator("#job")).to_contain_text("Failed20 of 20 samples")
    expect(score).to_have_text("0.650")
    page.get_by_text("pytest log").click()
    expect(page.locator(".log")).not_to_have_js_property("scrollTop", 0)
    expect(verdict).to_have_text("Failed")

    page.get_by_label("Weight of quality").fill("3")
    expect(score).to_have_text("0.725")
    expect(verdict).to_have_text("Passed")
    press(page, "Add a document")
    assert page.locator("datalist option").evaluate_all("all => all.map(o => o.value)") == [
        "doc0.pdf",
        "doc1.pdf",
    ]
    for typed in ("doc0.pdf", "Tab", "3"):
        page.keyboard.press(typed) if typed == "Tab" else page.keyboard.type(typed)
    expect(score).to_have_text("0.800")
    press(page, "Run")
    expect(page.get_by_text("Save or discard your changes first.")).to_be_visible()
    assert file.read_text() == SCENARIO

    press(page, "Save weights")
    expect(page.get_by_text(f"Saved metric_weights, doc_weights in {SUITE}.")).to_be_visible()
    assert file.read_text() == SCENARIO.replace("quality: 1", "quality: 3") + "doc_weights:\n  doc0.pdf: 3\n"

    press(page, "Run")
    expect(page.locator("#history tbody tr")).to_have_count(2)
    expect(page.locator("#history svg .dot")).to_have_count(2)
    page.locator("#job").get_by_role("link", name="Open report").click()
    expect(page.locator(".verdict-title .badge")).to_have_text("Passed")
    expect(page.locator(".card-value > b").first).to_have_text("0.800")

    page.go_back()
    press(page, "Compare the two chosen")
    expect(page.locator(".side .score > b")).to_have_text(["0.650", "0.800"])
    expect(page.get_by_text("No regression")).to_be_visible()
    assert [url for url in requests if not url.startswith(console.url)] == []


def test_bad_weights_cannot_be_saved_and_a_changed_file_is_not_overwritten(chromium, console, file):
    with watched_page(chromium, expected_errors=["409"]) as page:
        open_scenario(page, console)
        form, save = page.locator("form.editor"), page.locator("#save")
        page.get_by_label("Weight of quality").fill("-1")
        expect(form).to_contain_text("A weight is a number, 0 or more.")
        expect(save).to_be_disabled()
        page.get_by_label("Weight of quality").fill("2")
        press(page, "Add a document")
        page.keyboard.type("*")
        page.get_by_label("Weight of *").fill("0")
        expect(form).to_contain_text("Give at least one document a weight above 0.")
        expect(save).to_be_disabled()
        press(page, "Remove *")

        press(page, "中文")
        expect(page.get_by_label("quality的权重")).to_have_value("2")
        theirs = SCENARIO.replace("quality: 1", "quality: 7")
        file.write_text(theirs)
        save.click()
        expect(form).to_contain_text("文件在本页加载后已被修改")
        assert file.read_text() == theirs
        press(page, "放弃修改")
        expect(page.get_by_label("quality的权重")).to_have_value("7")


def test_a_run_shows_its_progress_and_can_be_cancelled(project, page, console, file):
    project.write(
        "scenarios/conftest.py",
        "import time\ndef pytest_runtest_call(item):\n    time.sleep(200 * (item.name == 'q2'))\n",
    )
    page.goto(console.url)
    press(page, "Run suite")
    expect(page.locator(".latest")).to_have_text("Running")
    page.get_by_role("link", name="suite", exact=True).click()
    expect(page.locator("#job")).to_contain_text("of 20 samples")
    expect(page.locator(".log")).to_contain_text("suite.yaml::q1 PASSED")
    press(page, "Cancel")
    expect(page.locator("#job [role=status]")).to_have_text("Cancelled")
    expect(page.locator("#history tbody")).to_contain_text("Interrupted")


def test_a_profile_is_added_tested_applied_and_deleted(page, judge, console, file):
    judge.respond = lambda request: {"verdict": 1}
    page.goto(f"{console.url}/#/profiles")
    for label, text in {"Name": MARKUP, "Model": "big", "Endpoint": judge.url}.items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Save profile")
    press(page, f"Edit {MARKUP}")
    page.get_by_label("Key's variable").fill("OPENAI_API_KEY")
    press(page, "Save profile")
    expect(page.get_by_text("OPENAI_API_KEY is set")).to_be_visible()
    press(page, f"Test {MARKUP}")
    expect(page.get_by_text("It works.")).to_be_visible()

    open_scenario(page, console)
    page.get_by_label("Profile: Judge").select_option(MARKUP)
    press(page, "Apply: Judge")
    expect(page.locator("#models")).to_contain_text("Saved judge_model")
    scenario = load_scenario(file, extra_metrics=["quality", "harm"])
    assert (scenario.judge_model, scenario.judge.base_url) == ("big", judge.url)

    page.get_by_role("link", name="LLM profiles").click()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, f"Delete {MARKUP}")
    expect(page.get_by_text("No profile yet.")).to_be_visible()


def test_every_page_fits_a_phone_in_both_languages_and_shows_markup_as_text(project, chromium, console):
    name = MARKUP + "w" * 80
    for grade in (1, 0.2):
        rows = graded.graded([grade] * 12, question=name, answer=f"{name} {grade}")
        rows = [row | {"doc_name": name, "sample_id": name + row["sample_id"]} for row in rows[:8]] + rows[8:]
        graded.scenario(
            project,
            rows,
            doc_weights={name: 2, "*" + "w" * 80: 2},
            thresholds={"docs": {name: {"quality": 1}}},
        )
        project.run()
    project.scenario("broken", metrics=[name])
    after, before = (run["id"] for run in console.scenario()["runs"])
    pages = {
        "": ".problem",
        "scenario?path=scenarios/broken.yaml": "main > div > .problem",
        f"scenario?path={SUITE}": "#preview .reasons",
        f"comparison?path={SUITE}&before={before}&after={after}": "#falls",
    }
    for locale, theme, heading in [("en-GB", "light", "LLM profiles"), ("zh-CN", "dark", "模型配置")]:
        phone = {"viewport": {"width": 360, "height": 700}, "locale": locale, "color_scheme": theme}
        with watched_page(chromium, **phone) as page:
            for address, place in pages.items():
                page.goto(f"{console.url}/#/{address}")
                expect(page.locator(place)).to_contain_text(MARKUP)
                assert not overflows(page), address
                assert page.locator("img").count() == 0
                assert not re.search(r"undefined|NaN|null|\[object", page.inner_text("body"))
            page.goto(f"{console.url}/#/profiles")
            expect(page.locator("h1")).to_have_text(heading)
            assert not overflows(page)


def test_a_failed_process_stands_beside_its_runs_verdict_and_nothing_is_green(project, page, console, file):
    graded.scenario(project, graded.graded([1]))
    failing = project.write(
        "scenarios/conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"
    )
    job = console.run()
    assert (job["state"], job["verdict"], project.last_run().verdict) == ("error", "passed", "passed")
    for address, place in ((f"/#/scenario?path={SUITE}", "#job"), ("/#/", ".latest")):
        page.goto(console.url + address)
        expect(page.locator(f"{place} .badge")).to_have_text(["Passed", "Error: exit code 1"])
        assert page.locator(f"{place} .passed").count() == 0

    failing.unlink()
    assert console.run()["state"] == "finished"
    page.reload()
    expect(page.locator(".latest .badge.passed")).to_have_text("Passed")
    graded.scenario(project, graded.graded([0]), thresholds={})
    project.run()
    page.reload()
    expect(page.locator(".latest .badge")).to_have_text("Failed")
    open_scenario(page, console)
    assert page.locator("#job").count() == 0


def test_weights_can_be_saved_though_the_latest_run_is_unreadable(project, page, console, file):
    project.run()
    (project.last_folder() / "evidence.jsonl").unlink()
    open_scenario(page, console)
    expect(page.locator("label", has_text="harm")).to_contain_text("lower is better")
    page.get_by_label("Weight of quality").fill("3")
    expect(page.locator("#preview[aria-busy=false]")).to_contain_text("evidence.jsonl")
    press(page, "Save weights")
    expect(page.get_by_text("Saved metric_weights")).to_be_visible()


def test_an_edit_right_after_saving_is_not_taken_for_a_conflict(page, console, file):
    held = []
    open_scenario(page, console)
    page.route("**/console/scenario?*", lambda route: held.append(route), times=1)
    page.get_by_label("Weight of quality").fill("3")
    with page.expect_request("**/console/scenario?*"):
        press(page, "Save weights")
    page.get_by_label("Weight of quality").fill("4")
    held[0].continue_()
    expect(page.locator("#start")).to_be_focused()
    press(page, "Save weights")
    expect(page.get_by_text("Saved metric_weights")).to_be_visible()
    assert file.read_text() == SCENARIO.replace("quality: 1", "quality: 4")


def test_a_page_that_is_loading_outlasts_a_run_started_elsewhere(page, console, file):
    console.run()

    def start_another(route):
        console.ok("POST", "jobs", path=SUITE)
        route.continue_()

    page.route("**/console/scenario?*", start_another, times=1)
    page.goto(f"{console.url}/#/scenario?path={SUITE}")
    expect(page.locator("h1")).to_have_text("suite")


def test_a_report_opens_in_the_theme_that_was_just_chosen(project, page, console, file):
    project.run()
    open_scenario(page, console)
    press(page, "Dark theme")
    page.get_by_role("link", name="Open report").click()
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
