"""The console's review queue, and overrules in the report, in Chromium."""

# ruff: noqa: F811 - the fixtures are imported
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.browser import chromium, overflows, page, watched_page  # noqa: F401
from support.console import Console, console  # noqa: F401
from support.project import good, made_up
from support.reviewing import INVENTED, SUITE, decisions, half_right, overrule, overrules_file, review
from support.server import serve  # noqa: F401

from pytest_ragweights.web.console import reviewing

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)>&amp;" + "w" * 80
STRICT = {"judge_model": "lexical", "thresholds": {"sample": {"weighted_score": 0.7}}}


def test_a_reviewer_works_through_the_queue_by_keys_alone(project, page, console):
    project.scenario(rows=[good(1), made_up(2), half_right(3), good(4)], **STRICT)
    project.run()
    page.goto(f"{console.url}/#/scenario?path={SUITE}")
    page.get_by_role("link", name="Review", exact=True).first.click()
    sample, standing = page.locator(".review-sample"), page.locator("#standing")

    def press(*keys, until):
        for key in keys:
            page.keyboard.press(key) if len(key) == 1 or key in ("Enter", "Escape") else page.keyboard.type(
                key
            )
        expect(sample).to_contain_text(until)
        expect(page.locator("[aria-busy]")).to_have_count(0)

    expect(page.locator(".review-entry > small")).to_have_text(["q3", "q2", "q1", "q4"])
    expect(standing).to_contain_text("0 of 4 reviewed · 2 of the rest could change the verdict")
    press("c", "c", "o", "Enter", until="Your verdict")  # no note, so nothing is saved
    assert not overrules_file(project).exists()
    press("a joke, kept", "Enter", until="Overruled · judge: Not supported")
    press("j", until="kettle 2")
    press("1", "Escape", "o", "0.9", "Enter", until="Why the judge is wrong")
    press("It is on page 4.", "Enter", until="Overruled · judge: 0.00")
    expect(standing).to_contain_text("0.625FailedWith today's overrules0.975Passed")
    press("j", until="kettle 1")
    press("a", until="kettle 4")
    assert [
        (d["sample_id"], d["decision"], d.get("claim"), d["score"], d.get("note")) for d in decisions(project)
    ] == [
        ("q1", "agree", None, 1, None),
        ("q2", "overrule", None, 0.9, "It is on page 4."),
        ("q3", "overrule", INVENTED, 1, "a joke, kept"),
    ]
    press("k", until="Agreed")
    press("u", until="kettle 1")
    expect(standing).to_contain_text("2 of 4 reviewed")
    page.reload()
    expect(sample).to_contain_text("kettle 1")

    assert project.run().ret == 0
    page.get_by_role("link", name="← suite").click()
    marks = "2 scores overruled · by the judge alone: 0.625"
    for place in ("#history", "#preview"):
        expect(page.locator(place)).to_contain_text(marks)
    page.keyboard.press("a")  # the queue's keys ended with its page
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("main")).to_contain_text("q2 Faithfulness (judge 0.00 → 0.00)")
    assert len(decisions(project)) == 2
    page.goto(console.url)
    expect(page.locator(".latest")).to_contain_text(marks)


def test_both_pages_show_overrules_and_lapses_as_text_on_a_phone_in_both_languages(
    project, chromium, console
):
    rows = [half_right(1, sample_id=MARKUP, question=MARKUP), made_up(2), made_up(3)]
    project.scenario(rows=rows, **STRICT)
    project.run()
    review(project, MARKUP, "--claim", "2", "--note", MARKUP)
    for key in ("q2", "q3"):
        overrule(project, key, 1, note=MARKUP)
    project.scenario(rows=[rows[0], made_up(2, answer="Otters sing.")], **STRICT)
    project.run()
    folder = project.last_folder()
    for language, overruled, lapsed, gone in [
        ("en", "Overruled · judge: Not supported", "the answer changed", "has no such sample"),
        ("zh", "已改判 · 评判器：无依据", "回答已变", "已没有该样本"),
    ]:
        with watched_page(chromium, viewport={"width": 360, "height": 700}, locale=language) as page:

            def check(place, *texts):
                for text in (MARKUP, *texts):
                    expect(page.locator(place)).to_contain_text(text)
                assert not overflows(page) and page.locator("img").count() == 0
                assert not re.search(r"undefined|NaN|null|false|\[object", page.inner_text("body"))

            page.goto(f"{(folder / 'report.html').as_uri()}#lang={language}")
            check("#overrules", lapsed, gone, "0.50")
            expect(page.locator(".verdict")).to_contain_text("0.250")
            page.locator("#overrules").get_by_role("button", name=MARKUP).click()
            check("dialog", overruled)
            page.goto(f"{console.url}/#/review?path={SUITE}&run={folder.name}")
            check(".review-sample", lapsed)
            page.locator(".review-entry").last.click()
            check(".review-sample", overruled)


def test_the_routes_lose_no_decision_and_refuse_bad_ones(project, console, tmp_path_factory):
    project.scenario(rows=[*map(made_up, range(8)), good(8, answer="")], **STRICT)
    project.run()
    where = {"path": SUITE, "run": project.last_folder().name}

    def decide(sample, **choice):
        return console.ask("POST", "review/sample", {"action": "overrule", **choice}, sample=sample, **where)

    whole = {"metric": "faithfulness", "score": 1, "note": "Yes."}
    for refused in (decide("q8", **whole), decide("q0", **whole | {"note": ""}), decide("q0", note="Yes.")):
        assert refused.status == 422
    with ThreadPoolExecutor(8) as pool:
        assert {a.status for a in pool.map(lambda n: decide(f"q{n}", **whole), range(8))} == {200}
    assert len(decisions(project)) == 8
    queue = console.ok("GET", "review", **where)
    assert (queue["now"]["verdict"], queue["now"]["overruled"], queue["unjudged"]) == ("failed", 8, 1)

    outside = overrules_file(project).rename(tmp_path_factory.mktemp("outside") / "a.json")
    overrules_file(project).symlink_to(outside)
    assert "leaves the served folder" in decide("q0", **whole | {"score": 0.5}).json["detail"]
    assert [d["score"] for d in decisions(project)] == [1] * 8


def test_a_sample_that_is_clicked_during_a_save_opens_after_it(project, page, console, monkeypatch):
    project.scenario(rows=[made_up(1), made_up(2), good(3)], **STRICT)
    project.run()
    may_save, record = threading.Event(), reviewing._record
    monkeypatch.setattr(reviewing, "_record", lambda *given: may_save.wait(60) and record(*given))
    page.goto(f"{console.url}/#/review?path={SUITE}&run={project.last_folder().name}&sample=q1")
    page.get_by_role("button", name="Agree", exact=True).click()
    page.locator(".review-entry").last.click()
    may_save.set()
    expect(page.locator(".review-sample")).to_contain_text("kettle 3")
    assert [(d["sample_id"], d["decision"]) for d in decisions(project)] == [("q1", "agree")]


def test_no_key_restart_or_second_reviewer_loses_a_decision(project, chromium, console, monkeypatch):
    project.scenario(rows=[made_up(1), made_up(2), made_up(3), good(4)], **STRICT)
    project.run()
    overrule(project, "q1", 1, note="Saved before.")
    may_save, record = threading.Event(), reviewing._record
    monkeypatch.setattr(reviewing, "_record", lambda *given: may_save.wait(60) and record(*given))

    def notes():
        return [(d["sample_id"], d["score"], d.get("note")) for d in decisions(project)]

    with watched_page(chromium, expected_errors=["Failed to load resource"]) as page:
        sample, keys = page.locator(".review-sample"), page.keyboard

        def wait_for(text):
            expect(sample).to_contain_text(text)
            expect(page.locator("[aria-busy]")).to_have_count(0)

        page.goto(f"{console.url}/#/review?path={SUITE}&run={project.last_folder().name}&sample=q2")
        wait_for("kettle 2")
        # All that follows the first Enter is pressed while the server is still saving.
        keys.type("1")
        keys.type("0.9")
        keys.press("Tab")
        keys.type("Second.\nj10.8")
        keys.press("Tab")
        keys.type("just a usual note\n")
        may_save.set()
        wait_for("just a usual note")
        saved = [("q1", 1, "Saved before."), ("q2", 0.9, "Second."), ("q3", 0.8, "just a usual note")]
        assert notes() == saved

        keys.type("ja")  # an agreement moves on, and is taken back from there
        expect(page.locator("#standing")).to_contain_text("4 of 4 reviewed")
        page.locator(".review-entry").last.click()
        wait_for("Saved before.")
        keys.type("uauu")
        wait_for("kettle 4")  # the count is the same after the first key, while the others still wait
        expect(page.locator("#standing")).to_contain_text("3 of 4 reviewed")
        page.locator(".review-entry").last.click()
        wait_for("Saved before.")
        assert notes() == saved

        sample.get_by_role("button", name="Withdraw").click()
        wait_for("Removed")
        page.reload()
        sample.get_by_role("button", name="Restore").click()
        wait_for("Overruled · judge")
        assert notes() == saved

        keys.type("10.5")
        keys.press("Tab")
        keys.type("Mine")
        overrule(project, "q1", 0.7, "--replace", note="Theirs.")
        page.evaluate("dispatchEvent(new Event('reconnect'))")  # as when the server is back
        wait_for("Theirs.")
        expect(page.locator("#review-note")).to_be_focused()
        keys.type(", unsaved.\n")
        expect(page.locator(".notice.error")).to_contain_text("Someone else")
        assert notes()[0] == ("q1", 0.7, "Theirs.")
        keys.press("Enter")
        wait_for("Removed: Faithfulness · 0.70. The note was: Theirs.")
        assert notes()[0] == ("q1", 0.5, "Mine, unsaved.")
        expect(page.locator("#outdated")).to_be_empty()

        rows = [made_up(1, answer="Otters sing."), good(4)]
        project.scenario(rows=rows, doc_weights={"*": 2}, **STRICT)
        page.reload()
        expect(page.locator("#outdated")).to_contain_text("the dataset, the weights")
        expect(page.locator("#standing .badge")).to_have_text(["Failed", "Out of date"])
        project.run()
        assert "Second." in review(project, "q2", "--withdraw")
        page.goto(f"{console.url}/#/review?path={SUITE}&run={project.last_folder().name}")
        page.locator("#strays").get_by_role("button", name="Withdraw").click()
        expect(page.locator("#strays")).to_contain_text("q3 Removed")
        sample.get_by_role("button", name="Withdraw").click()
        wait_for("The note was: Mine, unsaved. Restore")
        assert decisions(project) == []


def test_a_new_baseline_a_stop_and_a_typo_leave_the_console_truthful(project, console, serve):
    keys = {"judge_model": "lexical", "fail_on": "regression", "output_dir": "out", "scenario_name": "faq"}
    project.scenario(rows=[*map(good, range(8))], **keys)
    project.run("--rag-update-baseline")
    file = project.scenario(rows=[*map(made_up, range(2)), *map(good, range(2, 8))], **keys)
    project.run()
    runs = [run["id"] for run in console.scenario()["runs"]]
    where = {"path": SUITE, "run": runs[0]}
    file.with_suffix(".baseline.json").touch()
    queue = console.ok("GET", "review", **where)
    assert (queue["recorded"]["verdict"], queue["changes"], queue["is_overtaken"]) == ("failed", [], False)
    project.run("--rag-update-baseline", "--rag-accept-baseline")
    queue = console.ok("GET", "review", **where)
    assert (queue["changes"], queue["is_overtaken"]) == (["baseline"], True)

    project.write("scenarios/conftest.py", "import os\ndef pytest_runtest_setup(): os._exit(3)\n")
    job = console.run()
    console.served.stop()
    file.write_text(file.read_text() + "\nmetrics: [oops\n")
    console = Console(serve())
    [kept] = console.ok("GET", "jobs")
    listed = [run["id"] for run in console.scenario()["runs"]]
    assert (kept["state"], kept["newest_run"], listed[1:]) == ("error", listed[0], runs)
    assert console.ok("GET", f"jobs/{kept['id']}")["lines"] == job["lines"]
    assert console.ask("GET", "report.html", **where).status == 200
