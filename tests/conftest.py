import gc
import os
import signal
from pathlib import Path

import pytest
from support.judge import KEY, FakeJudge
from support.project import FLAGS, Project
from support.speed import cheap_runs, collect_garbage_rarely

os.environ["RAGAS_DO_NOT_TRACK"] = "true"
# pytester moves HOME, and each test would download the models again.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

_MARKS_BY_FIXTURE = {"chromium": "browser", "firefox": "browser", "local_models": "model", "console": "slow"}


def pytest_configure(config):
    collect_garbage_rarely()
    # A shell starts its background jobs deaf to Ctrl-C, and the processes that tests interrupt would be too.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    # Not in addopts, as the example suites also run where xdist is not installed.
    if config.getoption("dist", None) == "load":
        config.option.dist = "loadgroup"
    if hasattr(config, "workerinput"):
        config.option.loadgroup = True
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads would fight the other workers


def pytest_itemcollected(item):
    for fixture in _MARKS_BY_FIXTURE.keys() & set(getattr(item, "fixturenames", ())):
        item.add_marker(_MARKS_BY_FIXTURE[fixture])
    # One worker loads the models, and one starts each module's browser.
    if item.get_closest_marker("model"):
        item.add_marker(pytest.mark.xdist_group("model"))
    elif item.get_closest_marker("browser"):
        item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    """No test may reach a developer's real judge."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "RAGAS_JUDGE", "RAGAS_EMBEDDING", "RAGAS_METRIC")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _no_timer_in_the_collector():
    """Hypothesis leaves a callback in the garbage collector, which would swallow a later test's Ctrl-C."""
    gc.callbacks[:] = [c for c in gc.callbacks if not getattr(c, "__module__", "").startswith("hypothesis")]


@pytest.fixture(autouse=True, scope="session")
def _cheap_runs(tmp_path_factory):
    with cheap_runs(tmp_path_factory.getbasetemp()):
        yield


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(FLAGS))  # for the commands that start pytest themselves
    return Project(pytester)


@pytest.fixture
def judge(monkeypatch, _no_settings_from_outside):
    """The fake judge, named in the environment as a user would name a real one."""
    with FakeJudge() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("RAGAS_JUDGE_MODEL", "fake-chat")
        monkeypatch.setenv("RAGAS_EMBEDDING_MODEL", "fake-embed")
        yield server


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("pytest_ragweights.models.hosted.endpoint._delay", lambda *_: 0.01)
