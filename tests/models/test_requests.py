"""What is asked of the judge, and that RAGAS's scores are kept."""

import asyncio
import itertools
from collections import Counter

import pytest
from support.project import SEVEN_METRICS, good, scores_of
from support.stock import stock_scores
from support.workload import workload


@pytest.mark.slow
def test_all_seven_scores_and_every_prompt_equal_stock_ragas(project, judge):
    rows = workload(12, seed=1)
    expected = asyncio.run(stock_scores(judge.url, rows, SEVEN_METRICS))
    stock_prompts = {request.body["messages"][-1]["content"] for request in judge.chats}
    judge.forget()
    project.scenario(rows=rows, metrics=SEVEN_METRICS)
    project.run()
    assert scores_of(project.last_run()) == [pytest.approx(row, abs=1e-9) for row in expected]
    assert all(len({round(row[name], 6) for row in expected}) > 1 for name in SEVEN_METRICS)
    assert {request.prompt for request in judge.chats} == stock_prompts


@pytest.mark.parametrize(("metrics", "most"), [(SEVEN_METRICS, 26), (SEVEN_METRICS[:4], 9)])
def test_no_request_is_sent_twice_and_embeddings_are_batched(project, judge, metrics, most):
    for name in ("suite", "twin"):
        project.scenario(name, workload(6), metrics=metrics)
    project.run("--rag-cache=off")
    assert len({request.prompt for request in judge.chats}) == len(judge.chats) <= 6 * most
    texts = [text for request in judge.embeddings for text in request.texts]
    assert len(set(texts)) == len(texts) > len(judge.embeddings)
    assert max(len(request.texts) for request in judge.embeddings) <= 10


@pytest.mark.slow
def test_a_sample_is_two_round_trips_deep(project, judge):
    judge.chat_latency = 1
    project.scenario(rows=workload(1), metrics=SEVEN_METRICS, judge={"concurrency": 64})
    project.run()
    depths = []
    for request in judge.chats:
        before = [
            depth for depth, other in zip(depths, judge.chats, strict=False) if other.ended <= request.arrived
        ]
        depths.append(1 + max(before, default=0))
    assert max(depths) == 2


def test_repeats_are_independent_and_the_cache_keeps_them_apart(project, judge):
    turns = itertools.cycle([1, 0, 1])

    def waver(request):
        if request.kind == "verify":
            return {"statements": [{"statement": "s", "reason": "r", "verdict": next(turns)}]}

    judge.respond = waver
    project.scenario(rows=[good(1)], judge={"repeats": 3})
    for _ in range(2):
        project.run("--rag-sample-threshold=0.9").stdout.fnmatch_lines(
            [
                "faithfulness*0.6667*repeats ?.00 / ?.00 / ?.00, spread 0.5774",
                "*faithfulness*0.6667*repeats differ by ±0.5774",
            ]
        )
        assert Counter(request.kind for request in judge.chats) == {"statements": 3, "verify": 3}
        assert sorted(project.last_run().samples[0].metrics["faithfulness"].repeats) == [0, 1, 1]
    project.scenario(rows=[good(1)], judge={"repeats": 4})
    project.run()
    assert len(judge.chats) == 8


def test_the_flag_limits_concurrency_across_scenarios(project, judge):
    judge.chat_latency = 0.05
    for number in range(3):
        project.scenario(
            f"s{number}", [good(10 * number + n) for n in range(4)], judge_model=f"model-{number}"
        )
    project.run("--rag-concurrency=3").assert_outcomes(passed=15)
    assert judge.most_in_flight == 3


def test_the_summary_shows_requests_tokens_and_cost(project, judge):
    prices = {"judge": {"prices": {"input": 2, "output": 10}}, "embeddings": {"prices": {"input": 1000}}}
    project.scenario(rows=[good(1)], metrics=["faithfulness", "semantic_similarity"], **prices)
    result = project.run()
    read = sum(len(request.prompt.encode()) // 4 for request in judge.chats)
    embedded = judge.embeddings[0].honest()["usage"]["prompt_tokens"]
    cost = (read * 2 + 100 * 10 + embedded * 1000) / 1e6
    tokens = f"{read + embedded:,} tokens in, 100 out"
    result.stdout.fnmatch_lines(
        [f"  2 chat requests, 1 embedding request, 0 cache hits, {tokens}, cost {cost:.4f}"]
    )


def test_the_budget_stops_the_run_as_an_error_and_keeps_what_was_judged(project, judge):
    project.scenario(rows=map(good, range(10)), thresholds={"coverage": 0.1})
    result = project.run("--rag-max-calls=15", "--rag-concurrency=2")
    result.stdout.fnmatch_lines(["*the budget of 15 requests (--rag-max-calls) is spent*"])
    run = project.last_run()
    assert (result.ret, run.verdict, len(judge.requests)) == (1, "error", 15)
    assert 0 < run.counts.valid_samples < 10
    project.run("--rag-max-calls=5").assert_outcomes(passed=11)
