"""`ragweights serve`, as a user starts and stops it."""

import re
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.judge import Reply
from support.project import good
from support.server import Client, until

from pytest_ragweights.web import server


@pytest.fixture(autouse=True)
def _no_token_from_outside(monkeypatch):
    monkeypatch.delenv("RAGWEIGHTS_TOKEN", raising=False)


@pytest.fixture
def start(project):
    processes = []

    def start(*args):
        command = [sys.executable, "-m", "pytest_ragweights", "serve", "--port=0", *args]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        processes.append(process)
        printed = process.stdout.readline() + process.stdout.readline()
        address = re.search(r"http://127\.0\.0\.1:(\d+)/", printed)
        assert address, printed
        return process, Client(int(address[1]))

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def dry_start(project, monkeypatch):
    """Runs the command up to serving. Whatever the address asked for, only loopback is bound."""
    seen, listen = SimpleNamespace(), server.listen
    monkeypatch.setattr(server, "listen", lambda host, port: listen("127.0.0.1", 0))
    monkeypatch.setattr(server, "server_for", lambda _: SimpleNamespace(run=lambda _: None))
    monkeypatch.setattr(server, "create_app", lambda folder, token, **_: setattr(seen, "token", token))
    return lambda *args: (project.cli("serve", *args).out, seen.token)


@pytest.mark.slow
def test_a_job_survives_a_killed_server_and_ctrl_c_ends_quietly(project, judge, start):
    project.scenario(judge_model="house-model")
    judge.respond = lambda request: Reply(delay=600) if "Kettle 2" in request.prompt else None
    process, client = start("--api-scenario=scenarios/suite.yaml")
    url = client.post("/api/jobs", good(2, session_id="night")).json["url"]
    process.kill()
    process.wait()

    judge.respond = lambda request: None
    process, client = start("--api-scenario=scenarios/suite.yaml")
    result = client.ended(url)["result"]
    assert (result["scores"], result["judge_model"]) == ({"faithfulness": 1}, "house-model")

    judge.respond = lambda request: Reply(delay=600)
    judge.forget()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.post, "/api/score", good(3))
        until(lambda: judge.chats)
        process.send_signal(signal.SIGINT)
        assert waiting.result().status == 503
    assert "Traceback" not in process.communicate()[0]
    assert project.last_run("session-night").verdict == "passed"


TRACING_CONFTEST = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=open("spans.txt", "a"))))
trace.set_tracer_provider(provider)
trace.get_tracer("app").start_span("the app's own").end()
"""


def log_in_and_stop(project, start, monkeypatch):
    project.scenario(judge_model="lexical")
    monkeypatch.setenv("RAGWEIGHTS_TOKEN", token := "a-token-for-these-tests")
    process, client = start("--api-scenario=scenarios/suite.yaml")
    assert client.get(f"/?token={token}").status == 303
    process.send_signal(signal.SIGINT)
    process.communicate()


@pytest.mark.slow
def test_no_request_reaches_the_tracing_that_a_conftest_sets_up(project, start, monkeypatch):
    project.write("conftest.py", TRACING_CONFTEST)
    log_in_and_stop(project, start, monkeypatch)
    spans = (project.path / "spans.txt").read_text()
    assert set(re.findall(r'^    "name": "(.*)"', spans, re.MULTILINE)) == {"the app's own"}


@pytest.mark.slow
def test_variables_meant_for_the_app_export_nothing(project, start, monkeypatch):
    with server.listen("127.0.0.1", 0) as collector:
        monkeypatch.setenv("FASTAPI_OTEL_AUTO_CONFIGURE", "true")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.getsockname()[1]}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "1")
        log_in_and_stop(project, start, monkeypatch)
        assert select.select([collector], [], [], 0)[0] == []


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "judge.test"])
def test_any_address_but_loopback_gets_a_token(dry_start, host):
    printed, token = dry_start(f"--host={host}")
    assert len(token) >= 32
    assert f"/?token={token}" in printed


def test_loopback_needs_no_token_and_a_given_one_is_used_but_not_printed(dry_start, monkeypatch):
    assert [dry_start(*args)[1] for args in ([], ["--host=localhost"], ["--host=::1"])] == [None] * 3
    monkeypatch.setenv("RAGWEIGHTS_TOKEN", "a-token-for-these-tests")
    printed, token = dry_start()
    assert token == "a-token-for-these-tests"
    assert token not in printed
    assert "$" not in printed


@pytest.mark.parametrize(
    ("args", "variables", "message"),
    [
        (["nowhere"], {}, "nowhere: no such folder"),
        (["--port=70000"], {}, "0 to 65535"),
        (["--api-scenario=none.yaml"], {}, "none.yaml is not a file"),
        (["--api-scenario=scenarios/suite.yaml"], {}, "judge_model: none is named"),
        ([], {"RAGWEIGHTS_TOKEN": "short"}, "16 or more"),
        ([], {"RAGAS_JUDGE_LANGUAGE": "fr"}, "RAGAS_JUDGE_LANGUAGE"),
    ],
)
def test_a_bad_setting_stops_it_with_a_message(project, monkeypatch, args, variables, message):
    monkeypatch.setattr(server, "server_for", lambda _: pytest.fail("it started"))
    project.scenario()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    command = project.cli("serve", "--port=0", *args)
    assert command.code == 2
    assert message in command.err


def test_a_port_in_use(project):
    with server.listen("127.0.0.1", 0) as taken:
        assert "is in use" in project.cli("serve", "--port", taken.getsockname()[1]).err
