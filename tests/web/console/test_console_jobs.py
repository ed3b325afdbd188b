"""Runs that the console starts: real pytest processes."""

# ruff: noqa: F811 - the fixtures are imported
import shutil

from support import graded
from support.console import SUITE, Console, console  # noqa: F401
from support.server import serve  # noqa: F401

from pytest_ragweights.store.runs import read_run
from pytest_ragweights.web.console import jobs

_WAITS_AT_THE_SECOND_SAMPLE = """
import time, pytest

@pytest.fixture(autouse=True)
def wait(request):
    request.config.get_terminal_writer().line("\\nsomething else to say")
    if request.node.name == "q1":
        time.sleep(200)
"""


def test_the_verdict_is_that_of_pytest_with_the_projects_conftest(project, console):
    graded.scenario(project, graded.graded([0.9, 0.8]), thresholds={})
    graded.scenario(
        project, graded.graded([0.9, 0.8]), folder="strict", scenario_name="strict", thresholds={}
    )
    project.write(
        "strict/conftest.py", "def pytest_rag_thresholds():\n    return {'scenario': {'quality': 0.95}}\n"
    )
    project.write("pytest.ini", "[pytest]\naddopts = -q\n")
    project.write("test_other.py", "def test_other():\n    assert False\n")

    passed, failed = console.run(), console.run("strict/suite.yaml")

    assert (passed["state"], passed["verdict"], passed["done"], passed["total"]) == (
        "finished",
        "passed",
        2,
        2,
    )
    assert passed["run"] == project.last_folder().name
    assert (failed["state"], failed["verdict"]) == ("finished", "failed")
    assert any("strict/conftest.py" in line for line in failed["lines"])
    rest = console.ok("GET", f"jobs/{failed['id']}", seen=failed["seen"] - 2)
    assert rest["lines"] == failed["lines"][-2:]


def test_a_job_takes_its_own_run_and_not_a_newer_one_from_a_terminal(project, console):
    graded.scenario(project, graded.graded([1]))
    project.run().assert_outcomes(passed=2)
    green = project.last_folder()
    graded.scenario(project, graded.graded([0]), thresholds={})
    newer = green.with_name("29990101-000000-000abcd")
    project.write(
        "scenarios/conftest.py",
        "import shutil\n\ndef pytest_runtest_call():\n"
        f"    shutil.copytree({str(green)!r}, {str(newer)!r}, dirs_exist_ok=True)\n",
    )
    job = console.run()
    assert (job["verdict"], job["newest_run"]) == ("failed", newer.name)
    assert read_run(green.with_name(job["run"])).verdict == "failed"


def test_odd_names_of_the_folder_and_the_file_do_not_matter(project, console, serve, tmp_path):
    graded.scenario(project, graded.graded([1]), "-水壶 1", folder=".")
    served = Console(serve(shutil.copytree(project.path, tmp_path / "[old] work")))
    assert served.run("-水壶 1.yaml")["verdict"] == "passed"


def test_a_run_that_judged_less_than_the_scenario_has_not_passed(project, console):
    graded.scenario(project, graded.graded([1, 1]))
    graded.scenario(project, graded.graded([1]), "deselected")
    project.scenario("no-key", judge_model="some-model")
    project.write("pytest.ini", "[pytest]\naddopts = -k 'q1 or no-key'\n")
    ended = [console.run(f"scenarios/{name}.yaml") for name in ("suite", "deselected", "no-key")]
    assert [job["state"] for job in ended] == ["finished", "error", "error"]
    assert (ended[0]["headline"]["tone"], ended[0]["headline"]["text"]["key"]) == ("warn", "partial")
    assert "OPENAI_API_KEY" in "".join(ended[2]["lines"])


def test_runs_queue_up_to_a_limit_and_can_be_cancelled(project, console, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_WAITING", 1)
    for name in ("suite", "second", "third"):
        graded.scenario(project, graded.graded([1, 1]), name)
    project.write("scenarios/conftest.py", _WAITS_AT_THE_SECOND_SAMPLE)
    running = console.follow(console.ok("POST", "jobs", path=SUITE), lambda job: job["done"])
    waiting = console.ok("POST", "jobs", path="scenarios/second.yaml")

    assert (running["state"], waiting["state"]) == ("running", "queued")
    assert console.ask("POST", "jobs", path=SUITE).status == 409
    assert console.ask("POST", "jobs", path="scenarios/third.yaml").status == 429

    for job in (waiting, running):
        console.ok("POST", f"jobs/{job['id']}/cancel")
        assert console.follow(job)["state"] == "cancelled"
    assert (project.last_run().status, project.last_run().verdict) == ("interrupted", "error")
    assert [folder.name for folder in (project.path / "rag-runs").glob("*/")] == ["suite"]


def test_stopping_the_server_ends_its_run(project, console):
    graded.scenario(project, graded.graded([1, 1]))
    project.write("scenarios/conftest.py", _WAITS_AT_THE_SECOND_SAMPLE)
    console.follow(console.ok("POST", "jobs", path=SUITE), lambda job: job["done"])
    console.served.stop()
    assert project.last_run().status == "interrupted"


def test_the_log_is_bounded_and_holds_no_key(project, console, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "first-secret-value")
    monkeypatch.setenv("ODD_NAME", "second-secret-value")
    graded.scenario(project, graded.graded([1]), judge={"api_key_env": "ODD_NAME"})
    project.write(
        "scenarios/conftest.py",
        """
import os
os.environ["DOTENV_TOKEN"] = "third-secret-value"

def pytest_terminal_summary(terminalreporter):
    for line in [*map(str, range(2500)), "x" * 990 + os.environ["OPENAI_API_KEY"], "y" * 10**5, "see [7/9]"]:
        terminalreporter.write_line(line)
    terminalreporter.write_line(os.environ["ODD_NAME"] + " " + os.environ["DOTENV_TOKEN"])
""",
    )
    project.scenario(folder="broken")
    project.write("broken/conftest.py", "import os\nraise ValueError(os.environ['OPENAI_API_KEY'])\n")

    assert "ValueError: ${OPENAI_API_KEY}" in console.scenarios()["broken/suite.yaml"]["error"]
    job = console.run()

    assert (len(job["lines"]), max(map(len, job["lines"]))) == (2000, 1000)
    assert (job["done"], job["total"]) == (1, 1)
    assert job["dropped"] == job["seen"] - 2000
    assert "${ODD_NAME} ${DOTENV_TOKEN}" in job["lines"]
    assert "first-" not in str(job)
    assert "secret-value" not in str([job, console.scenarios(), console.scenario()])
