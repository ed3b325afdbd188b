"""A call counts once, and only if its caller was told so. What was sent by mistake can be taken back."""

# ruff: noqa: F811 - the fixtures are imported
import http.client
import json
import sqlite3
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
from support.judge import KEY, Reply, error
from support.project import good, made_up
from support.server import serve, until  # noqa: F401
from support.sessions import ONCE, call, counts

from pytest_ragweights.web import server as listening


@pytest.mark.parametrize("route", ["/api/score", "/api/jobs"])
def test_a_repeated_key_counts_once_even_at_the_same_time_or_after_a_restart(judge, serve, route):
    judge.respond = lambda request: Reply(delay=0.2)
    server = serve()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: server.post(route, call(good(1)), ONCE).json, range(4)))
    until(lambda: counts(server)[1])
    server.stop()
    server = serve()
    answers.append(server.post(route, call(good(1)), ONCE).json)
    assert len({answer.get("job_id") or answer["sample_id"] for answer in answers}) == 1
    assert counts(server) == (1, "passed")
    other = server.post(route, call(good(2)), ONCE)
    assert (other.status, other.json["detail"][0]["loc"]) == (422, ["header", "Idempotency-Key"])


@pytest.mark.parametrize("headers", [ONCE, None])
def test_a_retry_after_a_judge_fault_takes_its_place(judge, serve, headers):
    judge.respond = lambda request: error(401)
    server = serve()
    assert server.post("/api/score", call(good(1)), headers).status == 502
    judge.respond = lambda request: None
    assert server.post("/api/score", call(good(1)), headers).status == 200
    assert counts(server) == (1, "passed")


def test_a_call_that_a_stop_cut_off_neither_counts_nor_replaces(judge, serve, monkeypatch):
    monkeypatch.setattr(listening, "_SECONDS_TO_FINISH", 0.1)
    server = serve()
    server.post("/api/score", call(good(1), sample_id="a"))
    judge.respond = lambda request: Reply(delay=600)
    judge.forget()
    with ThreadPoolExecutor() as pool:
        calls = [call(made_up(2)), call(made_up(3), sample_id="a")]
        waiting = [pool.submit(server.post, "/api/score", body) for body in calls]
        until(lambda: len(judge.chats) == 2)
        assert counts(server) == (2, None)
        server.stop()
    assert [answer.result().status for answer in waiting] == [503, 503]
    judge.respond = lambda request: None
    assert counts(serve()) == (1, "passed")


def test_a_call_that_a_kill_cut_off_is_dropped_at_the_next_start(project, judge, serve):
    judge.respond = lambda request: Reply(delay=600)
    server, copy = serve(), project.write("copy/rag-runs/api.sqlite", b"")
    with ThreadPoolExecutor() as pool:
        pool.submit(server.post, "/api/score", call(good(1)))
        until(lambda: judge.chats)
        with closing(sqlite3.connect("rag-runs/api.sqlite")) as live, closing(sqlite3.connect(copy)) as kept:
            live.backup(kept)
        server.request("DELETE", "/api/sessions/night")
    assert serve(copy.parents[1]).get("/api/sessions").json == []


def test_a_caller_who_hangs_up_is_not_counted(judge, serve):
    judge.respond = lambda request: Reply(delay=600)
    server = serve()
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(
            "POST", "/api/score", json.dumps(call(good(1))), {"Content-Type": "application/json"}
        )
        until(lambda: judge.chats)
    until(lambda: server.get("/api/sessions/night").status == 404)


def test_a_call_and_a_session_can_be_deleted(project, judge, serve):
    server = serve()
    server.post("/api/score", call(good(1)))
    server.post("/api/score", call(made_up(2), sample_id="a/b"), ONCE)
    judge.respond = lambda request: Reply(delay=600)
    job = server.post("/api/jobs", call(good(3), sample_id="slow")).json
    statuses = [
        server.request("DELETE", f"/api/sessions/night/samples/{n}").status for n in ("a%2Fb", "slow", "x")
    ]
    assert (statuses, server.get(job["url"]).status, counts(server)) == ([204, 204, 404], 404, (1, "passed"))
    assert [server.request("DELETE", "/api/sessions/night").status for _ in range(2)] == [204, 404]
    assert not (project.path / "rag-runs/session-night").exists()
    assert server.post("/api/score", call(good(1), judge_model="lexical"), ONCE).status == 200


def test_a_mistyped_model_does_not_lock_the_session_and_hides_no_call(judge, serve):
    judge.respond = lambda request: error(404) if request.body["model"] == "typo" else None
    server = serve()
    assert [server.post("/api/score", call(good(n), judge_model="typo")).status for n in (1, 2)] == [502, 502]
    mended = {"judge_model": "fake-chat", "metrics": ["context_recall"]}
    assert server.post("/api/score", call(good(1), **mended)).status == 200
    assert counts(server) == (2, "error")
    assert server.post("/api/score", call(good(2), **mended)).status == 200
    assert counts(server) == (2, "passed")
    assert server.post("/api/score", call(good(3), judge_model="lexical")).status == 422


def test_a_job_waits_through_a_start_without_the_key(judge, serve, monkeypatch):
    judge.respond = lambda request: Reply(delay=600)
    server = serve()
    url = server.post("/api/jobs", call(good(1))).json["url"]
    server.stop()
    monkeypatch.delenv("OPENAI_API_KEY")
    server = serve()
    job = server.get(url).json
    assert (job["status"], "OPENAI_API_KEY" in job["waiting_for"]) == ("pending", True)
    server.stop()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    judge.respond = lambda request: None
    assert serve().ended(url)["result"]["weighted_score"] == 1


@pytest.mark.parametrize("name", ["café", "한글"])
def test_ids_that_differ_only_in_unicode_form_are_one(judge, serve, name):
    server, forms = serve(), [unicodedata.normalize(form, name) for form in ("NFD", "NFC")]
    for form in forms:
        assert server.post("/api/score", call(good(1), session_id=form, sample_id=form)).status == 200
    assert [(s["session_id"], s["samples"]) for s in server.get("/api/sessions").json] == [(name, 1)]
    assert [server.get(f"/api/sessions/{quote(form)}").status for form in forms] == [200, 200]


def test_a_requested_metric_that_applied_to_no_call_is_an_error(judge, serve):
    server, both = serve(), ["faithfulness", "context_recall"]
    server.post("/api/score", call(good(1), metrics=both, ground_truth=None))
    session = server.get("/api/sessions/night").json
    assert session["verdict"] == "error"
    assert "context_recall was requested and applied to no call" in session["warnings"][0]
    server.post("/api/score", call(good(2), metrics=both))
    assert counts(server) == (2, "passed")
    server.post("/api/score", call(good(1), metrics=None, ground_truth=None, session_id="usual"))
    assert server.get("/api/sessions/usual").json["verdict"] == "passed"


def test_the_cap_holds_over_all_calls_and_spares_what_is_free(judge, serve):
    server = serve(max_calls=3)
    answers = [server.post("/api/score", call(good(n))) for n in (1, 2, 3)]
    assert ([answer.status for answer in answers], len(judge.requests)) == ([200, 502, 502], 3)
    assert "cap of 3 requests (--max-calls)" in answers[2].json["error"]
    assert server.post("/api/score", call(good(1))).status == 200
    assert server.post("/api/score", good(4, judge_model="lexical")).status == 200


def test_no_other_call_takes_the_place_of_one_that_failed(judge, serve):
    judge.respond = lambda request: error(401)
    server = serve()
    assert server.post("/api/score", call(good(1)), ONCE).status == 502
    judge.respond = lambda request: None
    for fields in ({"contexts": ["Other."]}, {"ground_truth": "Other."}, {"metadata": {"variant": "b"}}):
        assert server.post("/api/score", call(good(1), **fields)).status == 200
    assert server.post("/api/score", call(good(1)), {"Idempotency-Key": "its-own"}).status == 200
    assert counts(server) == (5, "error")
    assert server.post("/api/score", call(good(1)), ONCE).status == 200
    assert server.get("/api/sessions/night").json["errors"] == {}

    assert {server.post("/api/score", call(good(2), sample_id=n)).status for n in ("..", "a/./b")} == {422}
    assert server.request("DELETE", "/api/sessions/night/").status == 404
    assert counts(server)[0] == 5


def test_deleting_a_stored_call_named_with_dots_never_deletes_its_session(project, judge, serve):
    server = serve()
    for number in (1, 2):
        assert server.post("/api/score", call(good(number), sample_id=f"q{number}")).status == 200
    with closing(sqlite3.connect(project.path / "rag-runs/api.sqlite")) as db, db:
        db.execute("UPDATE samples SET sample_id = '..' WHERE sample_id = 'q1'")  # as a release allowed

    # What clients make of /api/sessions/night/samples/.. and of its sibling with one dot.
    paths = ("night", "night/", "night/samples/")
    assert [server.request("DELETE", f"/api/sessions/{path}").status for path in paths] == [422, 404, 404]
    assert counts(server)[0] == 2
    assert server.request("DELETE", "/api/sessions/night/samples/%2E%2E").status == 204
    assert counts(server)[0] == 1
    with closing(sqlite3.connect(project.path / "rag-runs/api.sqlite")) as db, db:
        db.execute("UPDATE samples SET sample_id = 'a/../..'")
    statuses = [server.request("DELETE", f"/api/sessions/night{q}").status for q in ("", "?whole=true")]
    assert (statuses, server.get("/api/sessions").json) == ([422, 204], [])


def test_a_session_keeps_the_judge_that_first_judged_for_it(judge, serve, monkeypatch):
    judge.respond = lambda request: error(404) if request.body["model"] == "typo" else None
    server = serve()
    assert server.post("/api/score", call(good(1, answer=""), judge_model="typo")).status == 200
    assert server.post("/api/score", call(good(2), judge_model="fake-chat")).status == 200
    assert server.get("/api/sessions/night").json["weighted_score"] == 0.5

    judge.respond = lambda request: Reply(delay=600)
    job = server.post("/api/jobs", call(good(3), session_id="waiting")).json["url"]
    report = server.get("/api/sessions/waiting/report.html").text
    assert "<h1>session-waiting: Calls pending</h1>" in report
    server.stop()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{judge.url}/other")
    server = serve()
    refused = server.post("/api/score", call(good(4)))
    assert (refused.status, "endpoint" in refused.text) == (422, True)
    assert "endpoint" in server.get(job).json["waiting_for"]


def test_the_store_holds_no_secret_and_no_check_misses_one_after_a_restart(project, judge, serve):
    judge.respond = lambda request: Reply(delay=600)
    leaking = call(good(1, answer=f"The key is {KEY}."), metadata={"api_key": "Zx81kQpw73"})
    server = serve()
    jobs = [server.post("/api/jobs", leaking | more).json["url"] for more in ({}, {"expect_matches": "key"})]
    stored = b"".join(file.read_bytes() for file in project.path.glob("rag-runs/api.sqlite*"))
    assert b"The key is" in stored and KEY.encode() not in stored and b"Zx81kQpw73" not in stored
    server.stop()
    judge.respond = lambda request: None
    server = serve()
    assert [server.ended(url)["status"] for url in jobs] == ["done", "error"]
