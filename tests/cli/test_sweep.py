import json
from pathlib import Path

import pytest
from support.ranking import QUESTIONS, kettle_scenario

from pytest_ragweights import load_run

TOP_K = "app_adapter.static_kwargs.top_k"


def sweep(project, *settings, flags=()):
    return project.cli("sweep", "scenarios/suite.yaml", *(f"--set={s}" for s in settings), *flags)


@pytest.mark.slow
def test_every_combination_is_a_stored_run_whatever_addopts_and_the_baseline_say(project, judge):
    kettle_scenario(project, judge_method="compact", fail_on="regression")
    baseline = project.write("scenarios/suite.baseline.json", "never read, never written")
    project.write("pytest.ini", "[pytest]\naddopts = -x -m 'not rag' -n 2 --rag-update-baseline\n")
    done = sweep(project, "env.KNOWN=0,99", f"{TOP_K}=2,1", flags=["--format=json"])
    found = json.loads(done.out)
    assert [(*v["settings"].values(), v["weighted_score"], v["standing"]) for v in found["variants"]] == [
        *((99, 2, 1, "best"), (99, 1, 1, "tied")),
        *((0, 2, 0, "worse"), (0, 1, 0, "worse")),
    ]
    assert (done.code, found["winner"], found["cheapest"], found["idle_settings"]) == (0, None, 1, [TOP_K])
    assert [load_run(variant["run"]).weighted_score for variant in found["variants"]] == [1, 1, 0, 0]
    assert baseline.read_text() == "never read, never written"
    assert Path(found["page"]).is_file()

    again = json.loads(project.cli("compare", *(v["run"] for v in found["variants"]), "--format=json").out)
    assert again["variants"] == found["variants"]


@pytest.mark.slow
def test_a_variant_that_fails_is_shown_and_the_rest_go_on(project, judge):
    kettle_scenario(project, judge_method="compact")
    done = sweep(project, f"{TOP_K}=-1,0,1")
    assert done.code == 1
    assert "Only #1 (top_k=1) was scored" in done.out
    assert "#2 (top_k=-1) ended in an error: pytest ended with exit code 7" in done.out
    assert "#3 (top_k=0) ended in an error: 12 of 12 samples could not be scored: the app raised" in done.out


@pytest.mark.slow
def test_variants_share_the_cache_and_the_budget(project, judge):
    kettle_scenario(project, judge_method="compact")
    budget = 2 * QUESTIONS + 1  # a split and a check for each answer, and one request to spare
    done = sweep(project, "env.KNOWN=99,98,0", flags=[f"--max-calls={budget}", "--format=json"])
    variants = json.loads(done.out)["variants"]
    assert [variant["weighted_score"] for variant in variants] == [1, 1, None]
    assert f"the budget of {budget} requests" in variants[2]["error"]
    assert len(judge.requests) == budget


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_an_argument_that_the_app_lacks_is_refused_before_any_request(project, judge, flags):
    kettle_scenario(project)
    done = sweep(project, f"{TOP_K}k=1,2", flags=flags)
    assert (done.code, done.out, judge.requests) == (2, "", [])
    assert "unexpected keyword argument 'top_kk'" in done.err
    assert not (project.path / "rag-runs").exists()


@pytest.mark.parametrize(
    ("setting", "flags", "message"),
    [
        ("app_adaptor.timeout=1,2", [], "Did you mean 'app_adapter'"),
        ("app_adapter.static_kwarg.top_k=1,2", [], "Did you mean 'static_kwargs'"),
        ("judge.concurrency=4,0", [], "with --set judge.concurrency=0: "),
        ("top_k=1,2", [], "argument is app_adapter.static_kwargs.top_k"),
        ("mode.online=1,2", [], "mode is one value"),
        ("metrics.first=mrr,ndcg", [], "metrics is a list"),
        ("judge_model=a,b", ["--judge-model=c"], "would override it"),
        ("env.OPENAI_API_KEY=hunter2,hunter3", [], "looks like a key"),
        ("judge.extra_body.api_key=hunter2,hunter3", [], "looks like a key"),
        ("judge.api_key_env=OPENAI_API_KEY,ABSENT", [], "ABSENT is not set"),
        ("env.KNWON=1,2", [], "scenarios/kettle_app.py has KNOWN. Write env.KNOWN."),
        ("env.known=1,2", ["--dry-run"], "Write env.KNOWN."),
        ("env.KNOWN=1,2", ["--html=scenarios/suite.yaml"], "ends in .html"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_run(project, judge, setting, flags, message):
    kettle_scenario(project)
    done = sweep(project, setting, flags=flags)
    assert (done.code, done.out, judge.requests) == (2, "", [])
    assert message in done.err
    assert "hunter" not in done.err
    assert not (project.path / "rag-runs").exists()


def test_a_variable_that_only_a_library_may_read_is_not_refused(project, judge, monkeypatch):
    kettle_scenario(project)
    project.write("shop/config.py", "class Settings:\n    chunk_size: int = 200\n")
    monkeypatch.setenv("KNOWNS", "1")
    names = ("KNOWN", "KNOWNS", "CHUNK_SIZE", "RAGAS_METRIC_TIMEOUT_SECONDS", "OMP_THREAD_LIMIT")
    done = sweep(project, *(f"env.{name}=9" for name in names), flags=["--dry-run"])
    warning = "warning: no file of the project names OMP_THREAD_LIMIT, so it may change nothing.\n"
    assert (done.code, done.err) == (0, warning)


def test_a_dry_run_counts_each_variants_answers_and_shared_requests_once(project, judge):
    kettle_scenario(project)
    done = sweep(project, "env.KNOWN=1,2,3", flags=["--dry-run"])
    assert (
        f"3 variants asks the app {3 * QUESTIONS} questions and makes up to {6 * QUESTIONS} chat" in done.out
    )
    project.scenario()
    offline = json.loads(sweep(project, "judge.timeout=5,9", flags=["--dry-run", "--format=json"]).out)
    assert [variant["estimate"]["chat_requests"] for variant in offline["variants"]] == [4, 0]
    assert "will not be ranked" in sweep(project, "judge_model=a,b", flags=["--dry-run"]).err
    assert judge.requests == []
    assert not (project.path / "rag-runs").exists()
