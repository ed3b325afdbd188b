"""Profiles in the browser: what is refused, what can be taken back, and what outlives a redraw."""

# ruff: noqa: F811 - the fixtures are imported
import pytest
from support.browser import chromium  # noqa: F401
from support.console import SUITE, console, reader  # noqa: F401
from support.judge import Reply, error
from support.server import serve  # noqa: F401

from pytest_ragweights.generation.update import writing_model
from pytest_ragweights.project.scenario_file import load_scenario
from pytest_ragweights.web.console import profiles as profiles_module

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
expect.set_options(timeout=60_000)


@pytest.fixture
def office(console, judge):
    fields = {"name": "office", "model": "big", "base_url": judge.url, "api_key_env": "OPENAI_API_KEY"}
    console.ok("PUT", "profiles", fields)
    return fields


def apply(console, use, path=SUITE, **name):
    revision = console.scenario(path)["revision"]
    return console.ask("POST", "profiles/apply", use=use, path=path, revision=revision, **name)


def test_a_judge_is_set_back_to_lexical_and_that_is_undone(project, reader, console, office):
    file = project.scenario(judge_model="small")
    text = file.read_text()
    reader.goto(f"{console.url}/#/scenario?path={SUITE}")
    reader.locator("#profile-for-judge").select_option(
        label=reader.pick("lexical (no key)", "lexical（无需密钥）")
    )
    reader.locator("#apply-judge").click()
    expect(reader.locator("#models .names b")).to_have_text("lexical")
    reader.button("Undo", "撤销").click()
    expect(reader.locator("#models .names b")).to_have_text("small")
    assert file.read_text() == text

    project.write("pytest.ini", "[pytest]\naddopts = --rag-judge-model lexical\n")
    reader.locator("#profile-for-judge").select_option("office")
    reader.locator("#apply-judge").click()
    expect(reader.locator("#models .notice.error")).to_contain_text(
        reader.pick("Nothing was changed", "未做修改")
    )
    assert file.read_text() == text


@pytest.mark.slow
def test_no_model_is_applied_that_would_break_the_scenario(project, console, office):
    project.write("scenarios/bot.py", "def plain(question): ...\ndef open_ended(question, **options): ...\n")
    files = {
        name: project.scenario(name, mode="online", app_adapter={"type": "python", "target": f"bot:{name}"})
        for name in ("plain", "open_ended")
    }
    files["suite"] = project.scenario(metrics=["answer_relevancy"])
    texts = {name: file.read_text() for name, file in files.items()}
    console.scenarios()
    refused = apply(console, "answering", "scenarios/plain.yaml", name="office").json
    assert refused["code"] == "takesNoModel"
    assert refused["detail"].endswith("only where app_adapter is a Python function with a model parameter.")
    assert "needs an LLM" in apply(console, "judge").json["detail"]
    assert texts == {name: file.read_text() for name, file in files.items()}

    assert apply(console, "answering", "scenarios/open_ended.yaml", name="office").status == 200
    assert "model: big" in files["open_ended"].read_text()
    saved = apply(console, "answering", "scenarios/open_ended.yaml").json
    assert "model" not in files["open_ended"].read_text()
    edited = project.write("scenarios/open_ended.yaml", texts["open_ended"] + "# mine\n")
    refused = console.ask("POST", "undo", path="scenarios/open_ended.yaml", revision=saved["revision"])
    assert (refused.json["code"], edited.read_text()[-7:]) == ("stale", "# mine\n")


def test_a_form_outlives_a_change_of_language_and_overwrites_no_other_tab(reader, console, office):
    reader.goto(f"{console.url}/#/profiles")
    reader.button("Edit office", "编辑 office").click()
    reader.locator("#profile-model").fill("mine")
    for language, heading in [("zh", "模型配置"), ("en", "LLM profiles")][:: reader.pick(1, -1)]:
        reader.locator(f"#language-{language}").click()
        expect(reader.locator("h1")).to_have_text(heading)
        expect(reader.locator("#profile-model")).to_have_value("mine")
    console.ok("PUT", "profiles", office | {"model": "theirs"}, replaces="office")
    reader.locator("#save-profile").click()
    expect(reader.locator("form .notice")).to_contain_text(reader.pick("another tab", "其他标签页"))

    reader.reload()
    reader.on("dialog", lambda dialog: dialog.accept())
    reader.button("Delete office", "删除 office").click()
    reader.button("Undo", "撤销").click()
    expect(reader.locator(".model code")).to_contain_text("theirs")


def test_a_test_can_be_cancelled_and_does_not_wait_long(judge, reader, console, office, monkeypatch):
    judge.respond = lambda _: Reply(delay=600)
    reader.goto(f"{console.url}/#/profiles")
    test, notice = reader.button("Test office", "测试 office"), reader.locator(".model .notice")
    test.click()
    reader.button("Cancel the test of office", "取消测试 office").click()
    expect(notice).to_have_text(reader.pick("The test was cancelled.", "测试已取消。"))
    with monkeypatch.context() as patch:
        patch.setattr(profiles_module, "TEST_SECONDS", 0.2)
        test.click()
        expect(notice).to_contain_text(reader.pick("No reply came", "秒内没有回复"))
    judge.respond = lambda _: error(401)
    test.click()
    expect(notice).to_contain_text(reader.pick("Check the key in", "接口拒绝了密钥"))


def test_a_key_is_not_taken_for_the_name_of_its_variable(console, office):
    keys = [
        "ABCDEF0123456789ABCDEF0123456789",
        "abcdefabcdefabcdef",
        "KEY_7QX2M9ZL4TB8WNC5R",
        "A1B2C3D4E5F60718",
    ]
    names = ["AZURE_OPENAI_GPT4O_KEY_2026", "SILICONFLOWAPIKEY", "key2"]
    for variable in keys + names:
        answer = console.ask("PUT", "profiles", office | {"api_key_env": variable}, replaces="office")
        assert answer.status == (422 if variable in keys else 200), variable
        assert (variable in answer.text) == (variable in names)


def test_the_generator_stays_where_it_is_when_the_judge_moves(project, console, judge, office):
    console.ok("PUT", "profiles", office | {"name": "away", "base_url": f"{judge.url}/away"})
    project.write("scenarios/manual.md", "The kettle holds two litres.")
    file = project.scenario(generation={"sources": "manual.md", "count": 1, "model": "writer"})
    assert apply(console, "judge", name="away").status == 200
    writer = writing_model(load_scenario(file))
    assert (writer.base_url, writer.key_env) == (judge.url, "OPENAI_API_KEY")
