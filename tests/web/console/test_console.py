"""The console's scenarios, history and weights, over HTTP."""

# ruff: noqa: F811 - the fixtures are imported
import random
import shutil

import pytest
from support import graded
from support.console import SUITE, console  # noqa: F401
from support.project import good, made_up
from support.server import serve  # noqa: F401


def weights(metrics=None, documents=None):
    return {"metric_weights": metrics or {}, "doc_weights": documents or {}}


def test_the_list_has_every_scenario_and_a_broken_one_says_why(project, console):
    graded.scenario(project, graded.graded([1, 0.5]), scenario_name="Kettles 水壶")
    project.scenario("typo", metrics=["faithfulnes"])
    project.scenario("no-key", judge_model="some-model")
    project.scenario("lost", dataset="lost.csv")
    project.scenario("a b&c#d", judge_model="lexical")
    project.scenario("v[2]", judge_model="lexical")
    project.scenario(folder="other", judge_model="lexical")
    project.write("other/conftest.py", "print('noise')\nraise RuntimeError('no database')\n")
    project.write("scenarios/slip.yalm", "dataset: suite.jsonl\nmetrics: [faithfulness]\n")
    project.write("compose.yaml", "services: {db: {image: postgres}}\n")

    found = console.scenarios()

    assert len(found) == 8
    assert (found[SUITE]["name"], found[SUITE]["total_samples"]) == ("Kettles 水壶", 2)
    assert found["scenarios/a b&c#d.yaml"]["judge_model"] == "lexical"
    assert "cannot contain []" in found["scenarios/v[2].yaml"]["error"]
    assert "scenarios/typo.yaml:3: metrics: unknown metric" in found["scenarios/typo.yaml"]["error"]
    assert ".yaml" in found["scenarios/slip.yalm"]["error"]
    assert "lost.csv" in found["scenarios/lost.yaml"]["error"]
    assert "no database" in found["other/suite.yaml"]["error"]
    assert "OPENAI_API_KEY is not set" in found["scenarios/no-key.yaml"]["missing"]
    refused = console.ask("POST", "jobs", path="scenarios/typo.yaml")
    assert (refused.status, console.ok("GET", "jobs")) == (409, [])


def test_the_list_follows_the_files(project, console):
    file = project.scenario(judge_model="lexical")
    dataset = file.with_suffix(".jsonl")
    rows = dataset.read_text()
    dataset.unlink()
    assert "suite.jsonl" in console.scenario()["error"]
    dataset.write_text(rows)
    assert console.scenario()["documents"] == [["kettles.pdf", 2]]
    dataset.write_text(rows.replace("kettles", "urns", 1))
    assert console.scenario()["documents"] == [["kettles.pdf", 1], ["urns.pdf", 1]]
    file.unlink()
    assert console.ask("GET", "scenario", path=SUITE).status == 404
    assert console.scenarios() == {}


def test_a_request_reaches_only_the_served_folder(project, console, tmp_path):
    graded.scenario(project, graded.graded([1]))
    project.run()
    run = project.last_folder()
    outside = shutil.copytree(project.path, tmp_path / "outside")
    untouched = (outside / SUITE).read_bytes()
    (project.path / "scenarios/link.yaml").symlink_to(outside / SUITE)
    (project.path / "linked").symlink_to(outside / "scenarios")
    (run.parent / "linked").symlink_to(outside / run.relative_to(project.path))
    (project.path / "ragweights-profiles.json").symlink_to(outside / "profiles.json")

    found = console.scenarios()
    assert set(found) == {SUITE, "scenarios/link.yaml"}
    assert "leaves the served folder" in found["scenarios/link.yaml"]["error"]
    assert [stored["id"] for stored in found[SUITE]["runs"]] == [run.name]
    revision = console.scenario()["revision"]
    for path in (
        outside / SUITE,
        f"../../{outside.parent.name}/outside/{SUITE}",
        "linked/suite.yaml",
        "pytest.ini",
    ):
        assert (
            console.ask("PUT", "weights", weights({"quality": 2}), path=path, revision=revision).status == 404
        )
        assert console.ask("POST", "jobs", path=path).status == 404
    linked = console.ask(
        "PUT", "weights", weights({"quality": 2}), path="scenarios/link.yaml", revision=revision
    )
    assert linked.status == 409
    for name in ("linked", f"../suite/{run.name}", outside / run.relative_to(project.path), ""):
        assert console.ask("GET", "report.html", path=SUITE, run=name).status == 404
    assert console.served.get("/console/static/..%2Fapp.py").status == 404
    profile = {"name": "a", "model": "m", "base_url": console.url, "api_key_env": None}
    assert console.ask("PUT", "profiles", profile).status == 409
    assert (outside / SUITE).read_bytes() == untouched
    assert not (outside / "profiles.json").exists()


def test_history_shows_each_run_and_compares_any_two(project, console):
    for grade, flags in [(0.9, ()), (0.5, ()), (0.5, ("-k", "q11")), (0.5, ())]:
        graded.scenario(project, graded.graded([grade] * 20))
        project.run(*flags)
    (project.last_folder() / "run.json").write_text("{")
    graded.scenario(project, graded.graded([1]), "namesake", scenario_name="suite")
    project.run("scenarios/namesake.yaml")

    damaged, partial, worse, better = console.scenario()["runs"]

    assert "is damaged" in damaged["problem"]
    assert partial["status"] == "partial"
    assert [better["weighted_score"], worse["weighted_score"]] == pytest.approx([0.9, 0.5])
    found = console.ok("GET", "comparison", path=SUITE, before=better["id"], after=worse["id"])["comparison"]
    assert (found["regressed"], found["scores"][0]["delta"]) == (True, pytest.approx(-0.4))
    untested = console.ok("GET", "comparison", path=SUITE, before=better["id"], after=partial["id"])
    assert "partial" in untested["problem"] and "comparison" not in untested
    outcome = console.ok("POST", "preview", weights(), path=SUITE)["outcome"]
    assert outcome["recorded"]["started_at"] == worse["started_at"]

    stored = project.path / "rag-runs/suite" / better["id"] / "report.html"
    original = stored.read_text("utf-8")
    stored.write_text("<script>somebody's</script>")
    assert console.ask("GET", "report.html", path=SUITE, run=better["id"]).text == original


def test_the_preview_is_what_pytest_finds_under_those_weights(project, console):
    rng = random.Random(7)
    rows = graded.graded([round(rng.uniform(0.7, 1), 2) for _ in range(30)])
    rows = [row | {"risk": round(rng.uniform(0, 0.7), 2)} for row in rows]
    keys = {"metrics": ["quality", "harm"], "known_failures": ["q3"]}
    graded.store(project, rows, **keys)
    for row in rows[:10]:
        row["grade"] -= 0.2
    rows[29]["risk"] = ""
    keys["thresholds"] = {"sample": {"weighted_score": 0.45}, "scenario": {"weighted_score": 0.75}}
    file = graded.scenario(project, rows, **keys)
    project.run()
    original = file.read_bytes()
    edits = [
        weights({"harm": 0.1}),
        weights({"harm": 0.1}, {"doc0.pdf": 0}),
        weights({"harm": 9}, {"doc0.pdf": 0, "doc*": 2.5}),
        weights({"quality": 0}),
    ]
    previews = [console.ok("POST", "preview", edit, path=SUITE)["outcome"] for edit in edits]
    assert file.read_bytes() == original

    for edit, outcome in zip(edits, previews, strict=True):
        graded.scenario(project, rows, **keys, **edit)
        project.run()
        run = project.last_run()
        assert (outcome["verdict"], outcome["counts"]) == (run.verdict, run.counts.model_dump())
        assert (outcome["weighted_score"], outcome["metric_means"]) == (run.weighted_score, run.metric_means)
    assert [outcome["verdict"] for outcome in previews] == ["failed", "passed", "failed", "error"]
    assert "mark_regressed" in str(previews[0]["marks"])


def test_the_preview_excuses_weak_samples_and_finds_falls_as_fail_on_regression_does(project, console):
    keys = {"metrics": ["quality", "harm"], "fail_on": "regression", "thresholds": {}}
    rows = graded.graded([0.1, *[1] * 39], risk=0.3)
    graded.store(project, rows, **keys)
    rows[1]["grade"] = 0.5
    graded.scenario(project, rows, **keys)
    assert project.run().ret == 0
    edits = (weights(), weights({"quality": 3}))
    same, heavier = (console.ok("POST", "preview", edit, path=SUITE)["outcome"] for edit in edits)
    assert (same["verdict"], same["counts"]["known_failures"], same["threshold"]) == ("passed", 1, 0.7)
    assert heavier["verdict"] == "failed" and "q1" in str(heavier["reasons"])


def test_no_weight_hides_a_judges_fault_and_none_asks_the_judge(project, console, judge):
    judge.respond = lambda request: "no idea" if "Penguins" in request.prompt else None
    project.scenario(rows=[good(1), made_up(2, doc_name="penguins.pdf")])
    project.run()
    judge.forget()
    reply = console.ok("POST", "preview", weights(documents={"peng*": 0, "gone.pdf": 2}), path=SUITE)
    assert (reply["outcome"]["verdict"], reply["outcome"]["counts"]["invalid_samples"]) == ("error", 1)
    assert reply["samples_by_entry"] == {"peng*": 1, "gone.pdf": 0}
    assert judge.requests == []


def test_the_preview_keeps_a_fixtures_fault_and_notices_new_rules(project, console):
    graded.scenario(project, graded.graded([1]))
    project.write(
        "scenarios/conftest.py",
        "import pytest\n@pytest.fixture(autouse=True)\ndef leaky():\n    yield\n    raise OSError('leak')\n",
    )
    project.run()
    graded.scenario(project, graded.graded([1]), thresholds={"scenario": {"quality": 0.9}})
    outcome = console.ok("POST", "preview", weights(), path=SUITE)["outcome"]
    assert (outcome["verdict"], outcome["is_outdated"]) == ("error", True)
    assert "finding_test_failed" in str(outcome["reasons"])


def test_saving_returns_the_patched_fields_and_refuses_bad_or_stale_weights(project, console):
    file = graded.scenario(project, graded.graded([1], risk=0), metrics=["quality", "harm"])
    before, revision = file.read_text(), console.scenario()["revision"]
    for edit, said in [
        (weights({"quality": -1}), "quality"),
        (weights({"quality": float("nan")}), "quality"),
        (weights({"quality": 0, "harm": 0}), "every metric weighs 0"),
        (weights({"faithfulness": 1}), "faithfulness"),
        (weights(documents={"doc0.pdf": float("inf")}), "doc0.pdf"),
        (weights(documents={"*": 0}), "every document weighs 0"),
        (weights(documents={"": 2}), "empty"),
        (weights(documents={"é.pdf": 2, "e\u0301.pdf": 3}), "once"),
    ]:
        refused = console.ask("PUT", "weights", edit, path=SUITE, revision=revision)
        assert (refused.status, said in refused.json["detail"]) == (422, True), refused.text
        assert said in console.ok("POST", "preview", edit, path=SUITE)["problem"]["detail"]
    assert file.read_text() == before

    saved = console.ok("PUT", "weights", weights({"quality": 3, "harm": 1}), path=SUITE, revision=revision)
    assert saved["patched"] == {"metric_weights": {"quality": 3}}
    stale = console.ask("PUT", "weights", weights({"quality": 4}), path=SUITE, revision=revision)
    assert (stale.status, stale.json["code"]) == (409, "stale")
    assert file.read_text() == before + "metric_weights:\n  quality: 3\n"


@pytest.mark.parametrize(("ran_with", "edited_to", "verdict"), [(0, 0.1, "failed"), (0.1, 0, "passed")])
def test_the_preview_finds_a_dead_retriever_where_pytest_would(
    project, console, ran_with, edited_to, verdict
):
    rows = graded.graded([1, 1], contexts=[])
    keys = {"metrics": ["quality", "faithfulness"], "judge_model": "lexical", "thresholds": {}}
    graded.scenario(project, rows, metric_weights={"faithfulness": ran_with}, **keys)
    project.run()
    outcome = console.ok("POST", "preview", weights({"faithfulness": edited_to}), path=SUITE)["outcome"]
    graded.scenario(project, rows, metric_weights={"faithfulness": edited_to}, **keys)
    project.run()
    assert outcome["verdict"] == project.last_run().verdict == verdict


def test_the_preview_settles_a_tie_between_patterns_as_the_saved_file_will(project, console):
    graded.scenario(project, graded.graded([1] * 10 + [0] * 10), doc_weights={"*.pdf": 1})
    project.run()
    edit = weights(documents={"doc0*": 3, "*.pdf": 1})
    outcome = console.ok("POST", "preview", edit, path=SUITE)["outcome"]
    console.ok("PUT", "weights", edit, path=SUITE, revision=console.scenario()["revision"])
    project.run()
    assert outcome["weighted_score"] == project.last_run().weighted_score


def test_a_run_that_was_renamed_keeps_its_place_in_time(project, console):
    for grade, name in [(1, "release-1"), (0.8, None), (0.6, "0-kept"), (0.4, None)]:
        graded.scenario(project, graded.graded([grade]), output_dir="../fresh")
        project.run()
        [folder] = project.path.glob("fresh/suite/*")
        shutil.move(folder, project.path / "rag-runs/suite" / (name or folder.name))
    project.write("rag-runs/suite/torn/run.json", "{")
    graded.scenario(project, graded.graded([0.2]))
    assert console.run()["verdict"] == "passed"
    assert [run.get("weighted_score") for run in console.scenario()["runs"]] == [0.2, 0.4, 0.6, 0.8, 1, None]


@pytest.mark.parametrize(
    ("method", "route", "body", "field"),
    [
        ("POST", "preview", {"metric_weights": float("nan")}, "metric_weights"),
        ("POST", "preview", weights({"quality": True}), "quality"),
        ("POST", "preview", weights(documents={"\ud800": 2}), "doc_weights"),
        ("PUT", "weights", weights(documents={"\ud800": 2}), "doc_weights"),
        ("PUT", "profiles", ["a-pasted-secret"], "body"),
    ],
)
def test_a_malformed_body_is_a_422_that_does_not_repeat_it(project, console, method, route, body, field):
    answer = console.ask(method, route, body, path=SUITE, revision="any")
    assert (answer.status, field in answer.json["detail"], "secret" in answer.text) == (422, True, False)
