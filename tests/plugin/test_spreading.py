"""One large scenario over several xdist workers: the same scores, one gate and one set of files."""

import re
import shutil
from collections import Counter

import pytest
from support import scripted
from support.live import online, python_app
from support.project import good, made_up, scores_of
from support.remote_workers import remote_worker

pytestmark = pytest.mark.slow


@pytest.fixture
def small_parts(project):
    """Flags under which 40 samples are a large scenario."""
    project.write(
        "small_parts.py",
        "from pytest_ragweights.plugin.xdist import spreading\n"
        "spreading.MOST_SAMPLES_ON_ONE_WORKER, spreading._SMALLEST_PART = 30, 5\n",
    )
    return ["-o", "pythonpath=.", "-p", "small_parts", "-v"]


def workers_of(result, name):
    return set(re.findall(rf"\[(gw\d+)\].*{name}.yaml::q\d", result.stdout.str()))


def keyless_scenario(project, name, count):
    project.scenario(name, [(good if n % 50 else made_up)(n) for n in range(count)], judge_model="lexical")


def test_more_than_500_samples_are_spread_and_score_as_in_one_process(project):
    keyless_scenario(project, "large", 501)
    project.run("--rag-cache=off")
    alone = project.last_run("large")
    shutil.rmtree(project.path / "rag-runs")
    # Each worker starts with one of the largest units of work; who gets the rest is a race. This
    # scenario is smaller than a part, so both workers start with a part.
    keyless_scenario(project, "small", 10)
    result = project.run("-n2", "-v", "--rag-cache=off")
    result.assert_outcomes(passed=501, failed=12)
    assert (len(workers_of(result, "large")), len(workers_of(result, "small"))) == (2, 1)
    spread = project.last_run("large")
    assert (spread.status, spread.samples, spread.checks) == ("complete", alone.samples, alone.checks)
    assert len(list(project.path.glob("rag-runs/large/*"))) == 1


def test_500_samples_stay_on_one_worker(project):
    keyless_scenario(project, "suite", 500)
    result = project.run("-n2", "-v", "--rag-cache=off")
    result.assert_outcomes(passed=491, failed=10)
    assert len(workers_of(result, "suite")) == 1


@pytest.mark.parametrize("scope", ["session", "function"])
def test_redraws_of_a_slice_are_those_of_one_process(project, small_parts, scope):
    rows = [good(n, question=f"q{n} is what?", half=str(n < 40)) for n in range(50)]
    scripted.store(project, [0.9] * 50, rows=rows, scope=scope)
    scripts = [0.9] * 50
    scripts[1], scripts[17], scripts[38] = 0, [0, 0.9], 0

    def outcome(*flags):
        result = scripted.run(project, scripts, "--rag-where=half=True", *flags, rows=rows, scope=scope)
        run = project.last_run()
        decided = [(r.outcome, r.change, r.draws, r.rechecks) for r in run.samples]
        comparison = run.comparison.model_dump(exclude={"app_after"})  # that is how long the app took
        return result, (result.parseoutcomes()["failed"], decided, comparison, scripted.calls(project))

    (_, alone), (result, spread) = outcome(), outcome("-n2", *small_parts)
    assert spread == alone and len(workers_of(result, "suite")) == 2
    assert [spread[1][n][1].status for n in (0, 1, 17, 38)] == ["held", "fell", "flaky", "fell"]


def test_workers_share_the_budget_and_their_usage_adds_up(project, judge, small_parts):
    project.scenario(rows=[good(n) for n in range(100)], judge_method="compact")
    assert project.run("-n2", "--rag-max-calls=150", *small_parts).ret == 1
    run = project.last_run()
    assert (len(judge.chats), run.usage.chat_requests, run.verdict) == (150, 150, "error")


_DYING_APP = """
import os, pathlib, time

def answer(question):
    deaths = pathlib.Path("deaths")
    if question == "q20" and not deaths.exists():
        deaths.touch()
        os._exit(1)
    time.sleep(0.01)
    return GOOD
"""


@pytest.mark.parametrize("restarts", [0, 1])
def test_a_dead_workers_samples_are_judged_by_others_and_the_run_is_red(project, small_parts, restarts):
    online(project, python_app(project, _DYING_APP), [f"q{n}" for n in range(60)])
    result = project.run("-n2", f"--max-worker-restart={restarts}", *small_parts)
    run = project.last_run()
    assert (result.ret, run.verdict) == (1, "error") and "crashed while running" in run.notes[0]
    assert run.counts.valid_samples + run.counts.not_run == 60
    assert run.counts.not_run == 0 or (restarts, run.status) == (0, "partial")


_COUNTING_APP = """
import os, pathlib, time

def answer(question):
    with open("calls", "a") as calls:
        calls.write(f"{os.getpid()}+\\n"); calls.flush()
        time.sleep(0.03)
        calls.write(f"{os.getpid()}-\\n")
    return GOOD
"""


def test_the_apps_concurrency_holds_for_all_workers_together(project, small_parts):
    online(project, python_app(project, _COUNTING_APP, concurrency=1), [f"q{n}" for n in range(80)])
    project.run("-n2", *small_parts).assert_outcomes(passed=81)
    calls = (project.path / "calls").read_text().split()
    assert "".join(call[-1] for call in calls) == "+-" * 80
    assert len(Counter(call[:-1] for call in calls)) == 2


def test_other_machines_need_no_shared_disk_and_fill_the_controllers_cache(
    project, judge, small_parts, tmp_path
):
    project.scenario(rows=[(good if n else made_up)(n) for n in range(80)], judge_method="compact")
    judge.chat_latency = 0.05
    with remote_worker(project, tmp_path / "a") as a, remote_worker(project, tmp_path / "b") as b:
        result = project.run("-d", "--tx", a, "--tx", b, *small_parts)
    result.assert_outcomes(passed=80, failed=1)
    first = project.last_run()
    assert len(workers_of(result, "suite")) == 2 and len(judge.chats) == first.usage.chat_requests == 160
    assert not list(tmp_path.glob("*/rag-runs"))
    with remote_worker(project, tmp_path / "c") as c, remote_worker(project, tmp_path / "d") as d:
        project.run("-d", "--tx", c, "--tx", d, *small_parts).assert_outcomes(passed=80, failed=1)
    assert len(judge.chats) == 160 and scores_of(project.last_run()) == scores_of(first)


def test_machines_that_differ_are_refused_before_any_request(
    project, judge, small_parts, tmp_path, monkeypatch
):
    project.scenario(rows=[good(n) for n in range(40)])
    with remote_worker(project, tmp_path / "a") as a:
        monkeypatch.setenv("RAGAS_JUDGE_MODEL", "lexical")
        project.write("ragas-0.0.1.dist-info/METADATA", "Name: ragas\nVersion: 0.0.1\n")
        path = project.scenario(rows=[(good if n else made_up)(n) for n in range(40)])
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # which is no difference
        with remote_worker(project, tmp_path / "b") as b:
            result = project.run("-d", "--tx", a, "--tx", b, *small_parts)
    assert result.ret == pytest.ExitCode.USAGE_ERROR and not judge.requests
    said = result.stderr.str()
    assert "scenarios/suite.yaml is spread" in said and "scenario file" not in said
    assert "judge_model is 'fake-chat' on gw0 and 'lexical' on gw1" in said
    assert "gw0 and gw1 differ in the dataset" in said and "0.0.1 on gw1" in said
