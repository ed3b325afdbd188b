"""From documents to a green run, and on through a change to one of them."""

# ruff: noqa: F811 - the fixtures are imported
import csv
import json
import shutil
from pathlib import Path

import pytest
from support.generating import ALL_KINDS, suite, writer  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "example_suites" / "app"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def app(project):
    return shutil.copytree(EXAMPLE, project.path / "app")


def test_the_example_apps_set_runs_green_and_follows_one_edited_manual(project, app):
    pytest.importorskip("rank_bm25")
    scenario = app / "helpdesk.yaml"
    text = scenario.read_text(encoding="utf-8").replace("questions.csv", "generated.csv")
    scenario.write_text(
        text + "generation: {sources: manuals, count: 24, model: lexical}\n", encoding="utf-8"
    )
    assert project.cli("generate", scenario).code == 0
    before = rows_of(app / "generated.csv")
    project.run(scenario).assert_outcomes(passed=25)

    manual = app / "manuals" / "battery.md"
    quote = next(row["quote"] for row in before if row["doc_name"] == manual.name)
    manual.write_text(manual.read_text().replace(quote, "The solar lid adds 35 watts in bright sunshine."))
    assert "1 stale row" in project.cli("check", scenario).out
    assert project.cli("generate", scenario).code == 0

    changed = [
        (old, new) for old, new in zip(before, rows_of(app / "generated.csv"), strict=True) if old != new
    ]
    assert [(old["quote"], new["doc_name"]) for old, new in changed] == [(quote, manual.name)]
    project.run(scenario).assert_outcomes(passed=25)


def test_two_commands_lead_from_a_folder_to_a_first_run(project, app):
    made = project.cli("init", "app/manuals")
    file = project.path / "scenarios" / "manuals.yaml"
    assert "pytest_ragweights.generation.stand_in:answer" in file.read_text()  # as every release wrote it
    assert made.code == 0 and "pytest --rag-scenarios scenarios/manuals.yaml" in made.out
    result = project.run()
    result.assert_outcomes(passed=len(rows_of(project.path / "scenarios" / "manuals.csv")) + 1)
    result.stdout.fnmatch_lines(["*a keyword search stands in for your app*"])
    checked = project.cli("check", project.last_folder("manuals") / "scenario.snapshot.yaml")
    assert checked.code == 0 and "not checked against the documents" not in checked.out
    assert "is unchanged" in project.cli("generate", "scenarios/manuals.yaml").out
    assert "exists, and is left as it is" in project.cli("init", "app/manuals").err


def test_a_first_run_of_ones_own_app_notices_a_broken_retriever(project, app):
    pytest.importorskip("rank_bm25")
    assert (
        project.cli("init", "app/manuals", "--app", "bike_helpdesk:answer", "-o", "app/smoke.yaml").code == 0
    )
    assert project.run("app/smoke.yaml").ret == 0
    (app / "manuals" / "brakes.md").unlink()
    assert project.run("app/smoke.yaml").ret == 1


def test_a_folder_with_nothing_to_ask_about_gets_no_scenario(project):
    project.write("slides/deck.pptx", "x")
    refused = project.cli("init", "slides")
    assert refused.code == 2 and "deck.pptx" in refused.out
    assert not (project.path / "scenarios").exists()


@pytest.mark.parametrize(
    ("dataset", "declines"), [("questions.csv", True), ("questions.xlsx", False), ("questions.jsonl", False)]
)
def test_every_kind_runs_and_only_an_answer_to_the_unanswerable_fails(suite, writer, dataset, declines):
    app = {"mode": "online", "app_adapter": {"type": "python", "target": "replaying_app:answer"}}
    keys = {**app, "judge_model": "lexical", "metrics": ["hit_rate", "faithfulness"]}
    suite.scenario(dataset, model="m", count=5, kinds=ALL_KINDS, keys=keys)
    suite.generate()
    suite.project.write("rows.json", json.dumps({row["question"]: row for row in suite.rows()}))
    suite.project.write(
        "scenarios/replaying_app.py",
        "import json, pathlib\n"
        "def answer(question, history):\n"
        "    row = json.loads(pathlib.Path('rows.json').read_text())[question]\n"
        "    assert len(history) == (2 if row['kind'] == 'follow_up' else 0)\n"
        f"    declines = {declines} and row['kind'] == 'unanswerable'\n"
        "    contexts = [{'text': row['quote'], 'doc_name': row['doc_name']}]\n"
        "    return {'answer': 'I do not know.' if declines else row['quote'], 'contexts': contexts}\n",
    )
    result = suite.project.run()
    result.assert_outcomes(passed=5 + declines, failed=1 - declines)
    assert ("expect_refusal is not met" in result.stdout.str()) != declines
