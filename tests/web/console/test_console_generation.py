"""Generating a scenario's questions from the console."""

# ruff: noqa: F811 - the fixtures are imported
import pytest
from support.browser import chromium, overflows, page  # noqa: F401
from support.console import SUITE, console  # noqa: F401
from support.generating import suite, writer  # noqa: F401
from support.server import serve  # noqa: F401

from pytest_ragweights import load_scenario

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_a_profile_becomes_the_dataset_model_before_there_is_a_dataset(suite, writer, console):
    profile = {"name": "mine", "model": "big-writer", "base_url": writer.url, "api_key_env": None}
    console.ok("PUT", "profiles", profile)
    before = console.ok("GET", "generation", path=SUITE)
    assert (before["rows"], before["documents"], before["generation"]["has_dataset"]) == ([], 3, False)

    console.ok("POST", "profiles/apply", name="mine", use="dataset", path=SUITE, revision=before["revision"])
    job = console.follow(console.ok("POST", "jobs/generation", path=SUITE))

    settings = load_scenario(suite.project.path / SUITE).generation
    assert (settings.model, settings.base_url, settings.api_key_env) == ("big-writer", writer.url, None)
    assert (job["state"], job["done"], job["total"]) == ("finished", 9, 9)
    assert {request.body["model"] for request in writer.chats} == {"big-writer"}
    shown = console.ok("GET", "generation", path=SUITE)["rows"]
    assert [row["quotes"][0]["text"] for row in shown] == [row["quote"] for row in suite.rows()]


def test_only_a_scenario_that_generates_inside_the_served_folder_is_opened(suite, console):
    suite.project.scenario("plain")
    suite.scenario("../../elsewhere.csv")
    for path, code in (
        ("scenarios/plain.yaml", "noGeneration"),
        (SUITE, "datasetOutside"),
        ("x.yaml", "noScenario"),
    ):
        assert console.ask("GET", "generation", path=path).json["code"] == code
        assert console.ask("POST", "jobs/generation", path=path).json["code"] == code


@pytest.mark.slow
def test_the_page_generates_shows_quotes_as_text_and_marks_stale_rows(page, suite, console):
    from playwright.sync_api import expect

    suite.document("tags.txt", f"The label {MARKUP} is printed on 40 boxes.")
    page.goto(console.url)
    page.get_by_role("link", name="Generate questions…").click(timeout=60_000)
    page.get_by_role("button", name="Generate", exact=True).click()
    expect(page.locator(".generated")).to_have_count(9, timeout=60_000)
    page.get_by_label("Search the questions").fill("tags.txt")
    expect(page.locator("figure")).to_have_text(
        f"The label {MARKUP} is printed on 40 boxes.tags.txt · line 1"
    )

    suite.replace("tags.txt", "40", "50")
    page.set_viewport_size({"width": 375, "height": 800})
    page.locator("#language-zh").click()
    expect(page.locator(".generated").first).to_contain_text("已过时：引文已不存在")
    assert not overflows(page)
