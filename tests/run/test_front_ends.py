"""Every front end gives one verdict for one input, as they all run an Evaluation with the same settings."""

# ruff: noqa: F811 - the fixtures are imported
import warnings

import pytest
from support import graded
from support.console import console  # noqa: F401
from support.project import good, made_up
from support.server import serve  # noqa: F401

from pytest_ragweights import InputError, Metric, evaluate
from pytest_ragweights.library.result import run_of
from pytest_ragweights.run.events import Event, EventReader

STRICT = "def pytest_rag_thresholds():\n    return {'sample': {'quality': 0.85}}\n"
CALLS = """
import pytest

@pytest.mark.parametrize("grade", {grades!r})
def test_grade(rag_judge, grade):
    rag_judge.check(question="Q?", answer="A.", metrics=["quality"], metadata={{"grade": grade}})
"""


def quietly(*arguments, **keys):
    with warnings.catch_warnings(action="ignore"):
        return evaluate(*arguments, progress=False, **keys)


@pytest.mark.parametrize(
    ("grades", "ini", "hook", "verdict"),
    [
        (["0.9", "0.8"], "", "", "passed"),
        (["0.9", "0.8"], "rag_sample_threshold = 0.85", "", "failed"),
        (["0.9", "0.8"], "", STRICT, "failed"),
        (["0.6", "0.4"], "addopts = --rag-threshold=0.4 --rag-sample-threshold=0.3", "", "passed"),
        (["0.9", "no number"], "", "", "error"),
    ],
    ids=["defaults", "an ini key", "a conftest", "flags", "a metric that raises"],
)
def test_one_input_has_one_verdict(project, console, grades, ini, hook, verdict):
    rows = graded.graded(grades)
    file = graded.scenario(project, rows, thresholds={})
    project.write("conftest.py", (project.path / "conftest.py").read_text() + hook)
    project.write("pytest.ini", f"[pytest]\n{ini}\n")
    project.write("test_calls.py", CALLS.format(grades=grades))
    found = {}

    assert bool(project.run().ret) == (verdict != "passed")
    found["pytest"] = project.last_run().verdict

    result = quietly(rows, ["quality"])
    found["evaluate"] = run_of(result).verdict
    assert result.passed == (verdict == "passed") and f": {verdict}" in repr(result).splitlines()[0]
    assert (": passed" in result._repr_html_()) == result.passed

    calls = project.run_only("test_calls.py", "--rag-summary=summary.md")
    assert bool(calls.ret) == (verdict != "passed")
    found["rag_judge"] = (project.path / "summary.md").read_text().splitlines()[0].split()[-1]

    for row in rows:
        call = {key: row[key] for key in ("question", "answer")} | {"metadata": {"grade": row["grade"]}}
        console.served.post("/api/score", call | {"metrics": ["quality"], "session_id": "one"})
    found["the API"] = console.served.get("/api/sessions/one").json["verdict"]

    before = project.last_folder()
    project.cli("sweep", file, "--set", "metric_weights.quality=1")
    assert project.last_folder() != before
    found["a sweep"] = project.last_run().verdict

    found["the console"] = console.run()["verdict"]
    assert found == dict.fromkeys(found, verdict)


@pytest.mark.parametrize("kind", ["file", "run", "result"])
def test_evaluate_fails_on_a_fall_from_its_baseline_as_pytest_does(project, kind):
    same, worse = graded.graded([0.9] * 30), graded.graded([0.75] * 30)
    file = graded.store(project, same)
    baseline = {"file": file, "run": project.last_folder(), "result": quietly(same, ["quality"])}[kind]
    assert quietly(worse, ["quality"]).passed and quietly(same, ["quality"], baseline=baseline).passed
    result = quietly(worse, ["quality"], baseline=baseline)
    graded.scenario(project, worse, thresholds={})
    project.run()
    assert not result.passed and run_of(result).findings == project.last_run().findings


@pytest.mark.parametrize("baseline", ["gone.baseline.json", ".", 3])
def test_evaluate_refuses_a_baseline_that_is_not_there(project, baseline):
    with pytest.raises(InputError, match=r"evaluate: baseline: .*Give a scenario's \.baseline\.json"):
        quietly([good(1)], ["faithfulness"], judge_model="lexical", baseline=baseline)


def test_evaluate_takes_the_conftests_of_the_scenarios_folder_from_anywhere(project, monkeypatch):
    graded.scenario(project, graded.graded([0.8]))
    project.write("scenarios/conftest.py", STRICT)
    monkeypatch.chdir(project.write("notebooks/empty", "").parent)
    rows = graded.graded([0.8])
    assert not quietly(rows, ["quality"]).passed
    assert quietly(rows, ["quality"], thresholds={"sample": {"quality": 0.7}}).passed
    assert quietly(rows, [Metric("quality", needs=["answer"], score=lambda _: 0.9)]).passed


def test_evaluate_takes_a_plugin_that_a_conftest_registers(project):
    graded.scenario(project, graded.graded([0.8]))
    hook = STRICT.replace("()", "(self)").replace("\n ", "\n     ")
    registering = "def pytest_configure(config):\n    config.pluginmanager.register(Strict())\n"
    project.write("scenarios/conftest.py", f"class Strict:\n    {hook}\n{registering}")
    assert not quietly(graded.graded([0.8]), ["quality"]).passed


def test_a_broken_conftest_is_no_pass_and_leaves_the_console_running(project, console):
    project.write("conftest.py", "import no_such_module\n")
    with pytest.raises(InputError, match=r"conftest\.py: ModuleNotFoundError"):
        quietly([good(1)], ["faithfulness"], judge_model="lexical")
    answer = console.served.post("/api/score", good(1, metrics=["faithfulness"], judge_model="lexical"))
    assert answer.status >= 400 and "conftest.py: ModuleNotFoundError" in answer.text
    assert console.scenarios() == {}


def test_evaluate_in_a_test_takes_the_flags_and_does_not_load_the_conftest_again(project):
    project.write("conftest.py", "with open('loads', 'a') as file:\n    file.write('x')\n")
    project.write(
        "test_it.py",
        "from pytest_ragweights import evaluate\n\ndef test(rag_judge):\n"
        f"    assert evaluate([{made_up(1)!r}], ['faithfulness'], progress=False).passed\n",
    )
    flags = ("--rag-judge-model=lexical", "--rag-threshold=0", "--rag-sample-threshold=0")
    project.run_only("test_it.py", *flags).assert_outcomes(passed=1)
    assert (project.path / "loads").read_text() == "x"


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_the_fixtures_results_are_in_both_summaries(project, workers):
    graded.scenario(project, [good(1)])
    project.write("test_calls.py", CALLS.format(grades=["0.9", "0.2", "0.7"]))
    result = project.run_only("test_calls.py", f"-n{workers}")
    result.stdout.fnmatch_lines(["*= ragweights =*", "rag_judge in test_calls.py (quality): failed*"])
    project.run_only("test_calls.py", f"-n{workers}", "--rag-summary=summary.md")
    summary = (project.path / "summary.md").read_text().replace("\\", "")
    assert "Nothing was judged" not in summary and "0.6000" in summary and "test_grade[0.2]" in summary
    assert not (project.path / "rag-runs").exists()


@pytest.mark.slow
def test_half_a_character_in_a_call_reaches_the_summary_from_a_worker(project):
    graded.scenario(project, [good(1)])
    project.write("test_calls.py", CALLS.format(grades=["0.9"]).replace("A.", "A \\ud83d"))
    project.run_only("test_calls.py", "-n1").assert_outcomes(passed=1)


def test_a_low_score_that_its_test_accepts_fails_no_summary(project):
    graded.scenario(project, [good(1)])
    project.write("test_calls.py", CALLS.format(grades=["0.2"]).replace(".check", ".score"))
    project.run_only("test_calls.py", "--rag-summary=summary.md").assert_outcomes(passed=1)
    assert (project.path / "summary.md").read_text().startswith("## ✅ RAG evaluation: passed\n")


def test_a_sweep_does_not_import_the_package_from_the_current_folder(project):
    file = graded.scenario(project, graded.graded([0.9, 0.8]))
    project.write("pytest_ragweights/__init__.py", "raise ImportError('a source tree with no data files')")
    assert project.cli("sweep", file, "--set", "metric_weights.quality=1").code == 0


def test_an_event_is_read_once_and_only_when_its_line_is_whole(tmp_path):
    reader, line = (
        EventReader(tmp_path / "events"),
        Event(kind="problem", problem="水\n\udcff").as_line().encode(),
    )
    reader.path.write_bytes(line + line[:20])
    assert [event.problem for event in reader.news()] == ["水\n\udcff"]
    reader.path.write_bytes(line * 2)
    assert (len(list(reader.news())), list(reader.news())) == (1, [])
