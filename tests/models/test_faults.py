"""A faulty endpoint costs time or ends as an error. It never changes a score."""

import itertools
import random
import socket

import pytest
from support.judge import Reply, completion, error
from support.project import SEVEN_METRICS, good, scores_of
from support.workload import workload


@pytest.fixture
def clean_scores(project, judge):
    project.scenario(rows=workload(6), metrics=SEVEN_METRICS, judge={"concurrency": 64, "timeout": 3})
    project.run("--rag-cache=off")
    judge.forget()
    return scores_of(project.last_run())


def one_verdict_short(request):
    reply = request.honest()
    if request.kind in ("verify", "recall"):
        return {name: items[:-1] for name, items in reply.items()}
    return {"data": reply["data"][:-1]} if request.kind == "embedding" else "{}"


@pytest.mark.slow
def test_one_request_in_five_failing_changes_no_score(project, judge, clean_scores):
    faults = itertools.cycle(
        [
            lambda _: error(429, headers={"retry-after": "0.1"}),
            lambda _: error(500),
            lambda _: Reply("<html>Bad gateway</html>", 502),
            lambda _: Reply("<html>Log in</html>"),
            lambda _: Reply(drop=True),
            lambda _: Reply(completion("lorem ipsum")),
            one_verdict_short,
            one_verdict_short,
        ]
    )
    rng = random.Random(4)

    def respond(request):
        if len(judge.requests) in (20, 40):
            return Reply(delay=60)
        return next(faults)(request) if rng.random() < 0.2 else None

    judge.respond = respond
    project.run()
    assert scores_of(project.last_run()) == clean_scores
    assert project.last_run().usage.retries > 20


@pytest.mark.slow
def test_a_server_that_admits_8_changes_no_score_and_sets_the_pace(project, judge, clean_scores):
    judge.admits, judge.chat_latency = 8, 0.1
    project.run()
    assert scores_of(project.last_run()) == clean_scores
    later = [request.status for request in judge.chats[64:]]
    assert 0 < later.count(429) < later.count(200) / 3


@pytest.mark.slow
def test_concurrency_climbs_back_once_the_429s_end(project, judge):
    def relent(request):
        if sum(other.status == 200 for other in judge.chats) >= 6:
            judge.admits = None

    judge.admits, judge.chat_latency, judge.respond = 2, 0.2, relent
    project.scenario(rows=map(good, range(60)), judge={"concurrency": 12})
    project.run().assert_outcomes(passed=61)
    assert judge.most_in_flight == 12 and any(request.status == 429 for request in judge.chats)


@pytest.mark.slow
@pytest.mark.parametrize("header", [{"retry-after": "1"}, {"retry-after-ms": "1000"}])
def test_retry_after_is_honoured(project, judge, header):
    judge.respond = lambda _: error(429, headers=header) if len(judge.requests) == 1 else None
    project.scenario(rows=[good(1)])
    project.run().assert_outcomes(passed=2)
    assert judge.chats[1].arrived - judge.chats[0].ended >= 0.99


@pytest.mark.slow
def test_waiting_in_our_queue_is_no_time_out(project, judge):
    judge.chat_latency = 0.1
    project.scenario(rows=map(good, range(10)), judge={"concurrency": 1, "timeout": 1.5})
    project.run().assert_outcomes(passed=11)
    assert project.last_run().usage.retries == 0


def test_the_environment_sets_the_time_out(project, judge, monkeypatch, no_backoff):
    monkeypatch.setenv("RAGAS_METRIC_TIMEOUT_SECONDS", "0.05")
    judge.chat_latency = 60
    project.scenario(rows=[good(1)])
    result = project.run()
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*no reply within 0.05 s*"])


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(401, "Incorrect API key"), "Check the key in OPENAI_API_KEY"),
        (error(403, "Forbidden"), "Check the key in OPENAI_API_KEY"),
        (error(404, "No such thing", code="model_not_found"), "Check the model's name"),
        (
            error(429, "You exceeded your current quota", code="insufficient_quota"),
            "quota or balance is used up",
        ),
        (error(429, "Slow down", {"retry-after": "86400"}), "asks for a wait of 86400 s"),
        (Reply("", 307, {"location": "/elsewhere"}), "Check the model's name and base_url"),
    ],
)
def test_a_dead_judge_stops_at_once_with_one_message(project, judge, reply, advice):
    judge.respond = lambda _: reply
    project.scenario(rows=map(good, range(40)), judge={"concurrency": 4}, thresholds={"coverage": 0})
    result = project.run("-rN")
    result.assert_outcomes(errors=41)
    assert result.stdout.str().count(advice) == 1
    assert len(judge.requests) <= 4


def test_an_unreachable_judge_stops_with_one_message(project, judge):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
        project.scenario(rows=map(good, range(40)), judge={"base_url": url})
        project.scenario("other")
        result = project.run("-rN")
    result.assert_outcomes(errors=41, passed=3)
    assert result.stdout.str().count("cannot connect") == 1


@pytest.mark.parametrize("reply", [error(503), Reply("<html>Log in</html>"), "nonsense"])
def test_a_judge_that_never_works_is_given_up(project, judge, reply, no_backoff):
    judge.respond = lambda _: reply
    project.scenario(rows=map(good, range(200)))
    project.run().assert_outcomes(errors=201)
    assert len(judge.requests) < 250


def test_a_silent_judge_is_given_up_after_two_rounds(project, judge, no_backoff):
    judge.respond = lambda _: Reply(delay=600)
    project.scenario(rows=map(good, range(200)), judge={"timeout": 0.2, "concurrency": 8})
    result = project.run()
    result.assert_outcomes(errors=201)
    result.stdout.fnmatch_lines(["*not one request has had a usable reply*no reply within 0.2 s*"])
    assert len(judge.requests) <= 3 * 8


@pytest.mark.parametrize(
    "reply", [error(500), error(400, "context length exceeded"), Reply(drop=True), "nonsense"]
)
def test_a_sample_that_always_fails_spoils_no_other(project, judge, reply, no_backoff):
    judge.respond = lambda request: reply if "Kettle 3" in f"{request.prompt}{request.texts}" else None
    project.scenario(rows=map(good, range(6)), metrics=["faithfulness", "semantic_similarity"])
    project.run().assert_outcomes(passed=5, errors=2)
    assert [result.sample.sample_id for result in project.last_run().samples if result.error] == ["q3"]
