"""Prices, estimates in money, and the cap on a run's cost."""

import heapq
import json
import math
import random
import re
from functools import partial

import pytest
from support.judge import Reply, completion
from support.project import good
from support.server import serve  # noqa: F401

from pytest_ragweights.apps.reply import Reply as AppReply
from pytest_ragweights.apps.reply import answered
from pytest_ragweights.core.prices import listed_cost
from pytest_ragweights.core.samples import Sample
from pytest_ragweights.models.hosted.limits import SlotKeeper

OPENAI, GATEWAY = "https://api.openai.com/v1", "http://127.0.0.1:4000/v1"
SPLIT = '{"claims":{"1":["It boils."]},"question":"What?","evasive":false}'


@pytest.mark.parametrize(
    ("model", "url", "cost"),
    [
        ("gpt-4o-mini", OPENAI, 0.00075),
        ("openai/gpt-4o-mini", GATEWAY, 0.00075),
        ("gpt-4o-mini", "https://llm.example.com/v1", 0.00075),
        ("gpt-oss-20b", GATEWAY, None),
        ("deepseek-r1", GATEWAY, None),
        ("gpt-4o-homemade", OPENAI, None),
        ("gemma-3", "https://generativelanguage.googleapis.com/v1beta/openai", None),  # listed with no price
    ],
)
def test_a_list_price_goes_by_the_endpoint_or_by_a_closed_models_name(model, url, cost):
    assert listed_cost(model, url, 1000, 1000) == pytest.approx(cost)


def test_flex_halves_the_price():
    flex, usual = (listed_cost("gpt-6-luna", OPENAI, 1000, 100, tier=tier) for tier in ("flex", None))
    assert flex == pytest.approx(usual / 2)


@pytest.mark.parametrize(
    ("keys", "usage", "said"),
    [
        ({"judge_model": "gpt-4o"}, {"prompt_tokens_details": {"cached_tokens": 800}}, "cost 0.0040 USD"),
        ({"judge_model": "gpt-4o"}, {"total_tokens": 1100}, "cost 0.0070 USD"),
        ({"judge_model": "gpt-4o"}, {"prompt_tokens": None}, "cost unknown"),
        ({"judge_model": "homemade"}, {}, "cost unknown"),
        ({"judge_model": "gpt-4o", "judge": {"prices": {"input": 0.001, "output": 0}}}, {}, "cost 0.000002"),
        (
            {"judge": {"prices": {"input": 10, "cached_input": 0, "output": 0}}},
            {"prompt_cache_hit_tokens": 900},
            "(1,800 cached), 100 out, cost 0.0020",
        ),
    ],
)
def test_the_summary_gives_the_cost(project, judge, keys, usage, said):
    def respond(request):
        reply = completion(
            SPLIT if request.kind == "split" else '{"verdicts":{"1":"S1 supported"},"useful":[1]}'
        )
        return Reply(reply | {"usage": reply["usage"] | usage})

    judge.respond = respond
    project.scenario(
        rows=[good(1, answer="It boils.")], metrics=["faithfulness"], judge_method="compact", **keys
    )
    assert any(line.endswith(said) for line in project.run().stdout.lines)


@pytest.mark.parametrize("method", ["ragas", "compact"])
def test_check_estimates_the_cost_and_a_cached_run_costs_nothing(project, judge, method):
    project.scenario(
        rows=[good(n) for n in range(5)], judge_model="gpt-4o", judge_method=method, metrics=["faithfulness"]
    )

    def estimate():
        return json.loads(project.cli("check", "--json").out)["scenarios"][0]["estimate"]

    found = estimate()
    assert found["cost"] == pytest.approx(
        (found["input_tokens"] * 2.5 + found["output_tokens"] * 10) / 1e6, 0.02
    )
    assert "It costs about 0.0" in project.cli("check").out
    project.run()
    sent = sum(len(chat.prompt) for chat in judge.chats) / 4.4
    assert sent / 1.5 < found["input_tokens"] < sent * 1.5
    assert estimate()["cost"] == 0


def test_an_unknown_price_is_said_and_refuses_a_cap(project, judge):
    project.scenario(rows=[good(1)], metrics=["faithfulness"], judge_model="homemade")
    assert "the cost is unknown, with no `prices` for homemade" in project.cli("check").out
    result = project.run("--rag-max-cost", "5")
    assert result.ret != 0
    assert "homemade: its price is unknown" in result.stdout.str() + result.stderr.str()
    assert not judge.requests


@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_the_cap_stops_a_run(project, judge, flags):
    """Each request costs a cent."""
    judge.respond = lambda _: Reply(completion(SPLIT), delay=0.02)
    keys = {"judge_method": "compact", "judge": {"prices": {"input": 0, "output": 200}}}
    project.scenario(rows=[good(n) for n in range(30)], metrics=["faithfulness"], **keys)
    result = project.run("--rag-max-cost", "0.1", *flags)
    assert result.ret != 0
    assert "the budget of 0.1 (--rag-max-cost) is spent" in result.stdout.str()
    assert 8 <= len(judge.chats) <= 10


@pytest.mark.parametrize("seed", range(60))
def test_requests_in_flight_pass_the_cap_by_one_at_most(seed):
    """Each kind has its own usual length, a reply's varies around that, and short replies come first."""
    chance = random.Random(seed)
    usual = {kind: math.exp(chance.uniform(-1, 4.5)) for kind in ("split", "verify")}
    kinds = ["split"] * chance.randrange(1, 128) + chance.choices(list(usual), k=500)
    spread = chance.choice([0, 0.3, 1])
    costs = [usual[kind] * chance.lognormvariate(0, spread) for kind in kinds]
    cap = sum(costs) * chance.uniform(0.05, 0.9)
    keeper, in_flight, releases, answers, paid, now = SlotKeeper(None, cap), [], [], [], [], 0

    def grant(number, denial):
        answers.append(denial)
        if not denial:
            heapq.heappush(in_flight, (now + costs[number], number))

    for number, kind in enumerate(kinds):
        releases.append(keeper.request("chat", 64, partial(grant, number), (kind, 1)))
    while in_flight:
        now, number = heapq.heappop(in_flight)
        paid.append(costs[number])
        releases[number](True, costs[number])
    assert len(answers) == len(kinds)
    assert cap - 1 <= sum(paid) <= cap + max(paid)


@pytest.mark.parametrize("seed", range(20))
def test_requests_of_two_pools_together_pass_the_cap_by_one_at_most(seed):
    chance = random.Random(seed)
    keeper, held, paid, excess = SlotKeeper(None, 100), [], 0, chance.uniform(0.5, 15)
    answers, releases = [], {}
    for number in range(300):

        def grant(denial, number=number):
            answers.append(denial)
            held.extend([] if denial else [number])

        pool = chance.choice("ab")
        releases[number] = keeper.request(pool, 64, grant, (pool, 1))
    while held:
        paid += excess
        releases[held.pop(chance.randrange(len(held)))](True, excess)
    assert len(answers) == 300
    assert 99 <= paid <= 100 + excess


def test_a_request_that_timed_out_tells_nothing_of_what_the_others_will_cost():
    keeper, granted = SlotKeeper(None, 200), []
    for _ in range(8):
        keeper.request("chat", 64, lambda _: None, ("split", 1))(True, None)
    for _ in range(64):
        keeper.request("chat", 64, granted.append, ("split", 1))
    assert granted == [""]


def test_a_cap_that_is_far_off_holds_no_request_back():
    keeper, granted = SlotKeeper(None, 2.5), []
    for _ in range(100):
        keeper.request("chat", 16, granted.append, ("split", listed_cost("gpt-6-luna", OPENAI, 1000, 100)))
    assert granted == [""] * 16


@pytest.mark.parametrize(("method", "first"), [("compact", "split"), ("ragas", "statements")])
def test_long_replies_after_short_ones_do_not_overshoot_the_cap(project, judge, method, first):
    def respond(request):
        usage = {"prompt_tokens": 500, "completion_tokens": 40 if request.kind == first else 4000}
        return Reply(completion(json.dumps(request.honest())) | {"usage": usage}, delay=0.01)

    judge.respond = respond
    keys = {"judge_method": method, "judge": {"prices": {"input": 0, "output": 1}}}
    project.scenario(rows=[good(n) for n in range(70)], metrics=["faithfulness"], **keys)
    project.run("--rag-max-cost=0.03")
    assert 0.029 < project.last_run().usage.cost <= 0.03 + 0.004


@pytest.mark.parametrize("cap", ["--rag-max-calls=90", "--rag-max-cost=0.09"])
def test_a_small_budget_finishes_samples_before_it_begins_them_all(project, judge, cap):
    """Each cap pays for two requests for each of 45 samples."""
    keys = {"judge_method": "compact", "judge": {"prices": {"input": 0, "output": 20}}}
    project.scenario(rows=[good(n) for n in range(100)], metrics=["faithfulness"], **keys)
    project.run(cap)
    assert project.last_run().counts.valid_samples >= 20


@pytest.mark.parametrize(
    ("said", "cost"),
    [
        ({"model": "gpt-4o"}, 0.0035),
        ({"response_metadata": {"model_name": "gpt-4o-2024-08-06"}}, 0.0035),
        ({"model": "gpt-4o", "cost": 7}, 7),
        ({"model": "homemade"}, None),
        ({}, None),
    ],
)
def test_an_apps_tokens_are_priced_where_its_model_is_known(said, cost):
    reply = AppReply({"answer": "Yes.", "usage": {"input_tokens": 1000, "output_tokens": 100}} | said)
    usage = answered(Sample(sample_id="a", question="Is it?"), reply, {"answer"}).usage
    assert usage.cost == pytest.approx(cost)


def test_a_sweeps_cap_holds_over_its_variants(project, judge):
    judge.respond = lambda _: Reply(completion(SPLIT))
    keys = {"judge_method": "compact", "judge": {"prices": {"input": 0, "output": 200}}}
    project.scenario(rows=[good(n) for n in range(30)], **keys)
    flags = "--set=judge.extra_body.seed=1,2", "--max-cost=0.1"
    assert project.cli("sweep", "scenarios/suite.yaml", *flags).code == 1
    assert 8 <= len(judge.chats) <= 10


@pytest.mark.parametrize(("price", "is_known"), [(2, False), (0, True)])
def test_a_list_price_is_not_added_to_one_in_an_unknown_currency(project, judge, price, is_known):
    keys = {"embedding_model": "text-embedding-3-small", "judge": {"prices": {"input": price, "output": 0}}}
    project.scenario(rows=[good(1)], metrics=["answer_relevancy"], **keys)
    assert ("no `prices` for text-embedding-3-small" not in project.cli("check").out) == is_known
    assert (" USD" in project.run().stdout.str()) == is_known
    capped = project.run("--rag-max-cost=1")
    assert ("No list price is added" not in capped.stdout.str() + capped.stderr.str()) == is_known


def test_a_chat_models_output_is_never_free_for_want_of_a_price(project, judge):
    project.scenario(judge={"prices": {"input": 1}})
    assert "the cost is unknown, with no `prices` for the output of fake-chat" in project.cli("check").out
    assert project.run("--rag-max-cost=1").ret != 0 and not judge.requests
    assert "cost unknown" in project.run().stdout.str()


def test_an_embedding_model_needs_no_output_price(project, judge):
    project.scenario(rows=[good(1)], metrics=["semantic_similarity"], embeddings={"prices": {"input": 1}})
    project.run("--rag-max-cost=1").assert_outcomes(passed=2)


def test_the_cap_stops_calibrate_and_the_server(project, judge, serve):  # noqa: F811
    judge.respond = lambda _: Reply(completion(SPLIT))
    keys = {"judge_method": "compact", "judge": {"prices": {"input": 0, "output": 200}}}
    project.scenario(rows=[good(n, label=("pass", "fail")[n % 2]) for n in range(30)], **keys)
    assert project.cli("calibrate", "scenarios/suite.yaml", "--max-cost=0.1", "--cache=off").code == 1
    assert 8 <= len(judge.chats) <= 10
    judge.respond = lambda _: None
    for model, said in (("gpt-4o", "(--max-cost)"), ("homemade", "its price is unknown")):
        body = good(1, judge_model=model, metrics=["faithfulness"])
        assert said in serve(max_cost=0).post("/api/score", body).text
    assert len(judge.chats) <= 10


def test_an_estimate_adds_no_dollars_to_a_scenarios_own_prices(project, judge):
    project.scenario("listed", judge_model="gpt-4o")
    project.scenario("own", judge={"prices": {"input": 1000, "output": 0}})
    last = project.cli("check").out.splitlines()[-1]
    assert re.search(r"about 0\.0\d+ USD, and \d\.?\d* at the scenarios' own prices\.$", last)


def test_requests_that_cannot_be_counted_are_not_estimated_to_cost_nothing(project, judge):
    project.write(
        "conftest.py",
        "from pytest_ragweights import Metric\n"
        "async def near(sample, judge): return 1\n"
        "def pytest_rag_metrics():\n"
        "    return [Metric('near', needs=['answer'], score=near, uses=['embeddings'])]",
    )
    project.scenario(metrics=["near"])
    assert project.cli("check").out.endswith("Its cost is unknown.\n")
    assert '"cost": null' in project.cli("check", "--json").out
