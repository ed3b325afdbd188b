"""With no concurrency set, a run finds the endpoint's limit."""

import asyncio
import time

import pytest
from support.judge import Reply
from support.project import good

from pytest_ragweights.models.hosted.limits import AdaptiveLimit


def write(project, count, **judge):
    rows = [good(number) for number in range(count)]
    project.scenario(rows=rows, metrics=["context_recall"], judge_method="compact", judge=judge)


def test_it_rises_above_where_it_starts_but_not_above_a_limit_that_is_set(project, judge):
    judge.chat_latency = 0.3
    write(project, 120)
    project.run("--rag-cache=off").assert_outcomes(passed=121)
    assert 16 < judge.most_in_flight <= 64
    judge.forget()
    write(project, 40, concurrency=16)
    project.run().assert_outcomes(passed=41)
    assert judge.most_in_flight <= 16


def test_it_does_not_rise_while_the_replies_are_unusable(project, judge):
    judge.respond, judge.chat_latency = lambda _: "No JSON from me.", 0.05
    write(project, 100)
    assert project.run().ret == 1
    assert judge.most_in_flight <= 16


def one_at_a_time():
    free_at = 0

    def respond(_):
        nonlocal free_at
        free_at = max(free_at, time.monotonic()) + 0.12
        return Reply(delay=free_at - time.monotonic())

    return respond


def test_waiting_behind_another_model_of_the_server_is_no_time_out(project, judge):
    judge.respond = one_at_a_time()
    rows, metrics = [good(number) for number in range(14)], ["context_recall", "answer_relevancy"]
    project.scenario(rows=rows, metrics=metrics, judge_method="compact", judge={"timeout": 1})
    project.run().assert_outcomes(passed=15)
    assert max(request.ended - request.arrived for request in judge.embeddings) > 1
    assert project.last_run().usage.retries == 0


@pytest.mark.slow
def test_waiting_behind_another_worker_is_no_time_out(project, judge):
    judge.respond = one_at_a_time()
    for name in ("one", "two"):
        rows = [good(number, question=f"Which {name} {number}?") for number in range(14)]
        project.scenario(name, rows, judge_method="compact", judge={"timeout": 1})
    project.run_apart("-n", "2").assert_outcomes(passed=30)
    assert project.last_run("one").usage.retries == project.last_run("two").usage.retries == 0


def test_waiting_in_a_servers_queue_is_no_time_out(project, judge):
    judge.respond = one_at_a_time()
    write(project, 20, timeout=1)
    project.run().assert_outcomes(passed=21)
    assert max(request.ended - request.arrived for request in judge.chats) > 1
    assert project.last_run().usage.retries == 0


SHARING_APP = """
import json, time, urllib.request

def answer(question):
    if question == "Stuck?":
        time.sleep(60)
    time.sleep(0.1)  # the judge's requests for the last answer get in first
    body = json.dumps({"model": "own", "input": [question]}).encode()
    request = urllib.request.Request("%s/embeddings", body, {"Content-Type": "application/json"})
    urllib.request.urlopen(request)
    return {"answer": %r, "contexts": %r}
"""


@pytest.mark.parametrize("judge_timeout", [1.2, 300])
def test_an_app_that_waits_behind_the_judge_is_no_time_out_but_a_stuck_one_is(project, judge, judge_timeout):
    judge.respond = one_at_a_time()
    project.write("sharing.py", SHARING_APP % (judge.url, good(1)["answer"], good(1)["contexts"]))
    rows = [
        {"sample_id": f"q{n}", "question": f"Which {n}?", "ground_truth": f"Number {n}."} for n in range(3)
    ]
    project.scenario(
        rows=[*rows, {"sample_id": "stuck", "question": "Stuck?", "ground_truth": "No."}],
        metrics=["context_recall"],
        judge_method="compact",
        mode="online",
        app_adapter={"type": "python", "target": "sharing:answer", "timeout": 1, "concurrency": 1},
        judge={"base_url": judge.url, "api_key_env": None, "timeout": judge_timeout, "repeats": 10},
    )
    project.run()

    *answered, stuck = project.last_run().samples
    assert [result.error for result in answered] == [""] * 3
    assert max(result.latency for result in answered) > 1
    assert "gave no answer in 1 s" in stuck.error
    assert stuck.waited > 1
    assert f"it had {stuck.waited:.1f} s in all" in stuck.error


def test_a_rate_limit_loses_no_sample(project, judge):
    judge.admits, judge.chat_latency = 3, 0.02
    write(project, 60)
    project.run().assert_outcomes(passed=61)


def test_it_falls_for_a_queue_and_not_for_a_slow_model():
    async def admitted(seconds):
        limit, inside = AdaptiveLimit(64, start=16, long_wait=30), []
        for taken in seconds:
            limit.answered(taken)

        async def enter():
            async with limit.turn(0):
                inside.append(None)
                await asyncio.Future()

        tasks = [asyncio.create_task(enter()) for _ in range(100)]
        await asyncio.sleep(0.01)
        count = len(inside)
        for task in tasks:
            task.cancel()
        return count

    assert asyncio.run(admitted([50] * 20)) == 64
    assert asyncio.run(admitted(range(10, 210, 10))) == 16
