"""The server keeps its cache and its runs where pytest does."""

# ruff: noqa: F811 - the fixtures are imported
import pytest
from support.console import Console
from support.project import good
from support.server import serve  # noqa: F401

from pytest_ragweights.web.roots import find_roots

ANSWER = {key: good(1)[key] for key in ("question", "answer", "contexts")} | {"metrics": ["faithfulness"]}


@pytest.mark.parametrize(
    ("marker", "root"),
    [(None, "."), ("pytest.ini", "."), ("setup.py", "."), ("a/pytest.ini", "a"), ("a/b/pytest.ini", "a/b")],
)
def test_the_rootdir_is_that_of_pytest(pytester, marker, root):
    folder = pytester.path / "a/b"
    folder.mkdir(parents=True)
    if marker:
        (pytester.path / marker).touch()
    assert find_roots(folder).rootdir == pytester.parseconfig("a/b").rootpath == pytester.path / root


@pytest.mark.slow
def test_with_no_ini_file_the_console_and_the_api_share_runs_and_cache_with_pytest(project, judge, serve):
    (project.path / "pytest.ini").unlink()
    project.scenario()
    project.run("scenarios/suite.yaml")
    judge.forget()
    served = serve(project.path / "scenarios")
    console = Console(served)
    assert console.run("suite.yaml")["verdict"] == "passed"
    assert len(console.scenario("suite.yaml")["runs"]) == 2
    assert served.post("/api/score", ANSWER | {"session_id": "s"}).status == 200
    assert served.get("/api/sessions/s").json["run_folder"].startswith("../rag-runs/session-s/")
    assert judge.requests == []
    assert {path.name for path in (project.path / "scenarios").iterdir()} == {"suite.yaml", "suite.jsonl"}


@pytest.mark.slow
def test_what_was_stored_in_the_served_folder_still_opens(project, judge, serve, monkeypatch):
    (project.path / "pytest.ini").unlink()
    folder = project.scenario().parent
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        project.run_only("suite.yaml")
        earlier = serve(folder)
        assert earlier.post("/api/score", ANSWER | {"session_id": "s"}).status == 200
        earlier.stop()
    assert (folder / "rag-runs/suite").is_dir()
    judge.forget()

    served = serve(folder)
    assert len(Console(served).scenario("suite.yaml")["runs"]) == 1
    assert served.get("/api/sessions/s").json["run_folder"].startswith("rag-runs/session-s/")
    assert served.post("/api/score", ANSWER).status == 200
    assert judge.requests == []
