"""What each service's error means. The replies' forms are the services' own, from their docs or reports."""

import pytest
from support.judge import KEY, Reply, error
from support.project import good

from pytest_ragweights.models.hosted.faults import classify, error_in_success
from pytest_ragweights.models.hosted.remote import Remote

MODEL = Remote("m", "http://127.0.0.1/v1", "TEAM_KEY", KEY, {}, 1, 1)
SPENT, WRONG_KEY = "quota or balance is used up", "Check the key in"


def google(status, message, /, **fields):
    return Reply([{"error": {"code": status, "message": message, **fields}}], status)


def in_a_200(code, message):
    return Reply({"error": {"code": code, "message": message}})


STOPS = {
    "Gemini, bad key": (google(400, "Please pass a valid API key", status="INVALID_ARGUMENT"), WRONG_KEY),
    "Anthropic, no credit": (
        error(400, "Your credit balance is too low to access the API.", type="invalid_request_error"),
        SPENT,
    ),
    "LiteLLM, budget": (error(422, "Ask your administrator", type="budget_exceeded", code="422"), SPENT),
    "Zhipu, in arrears": (error(429, "请充值", code="1113"), SPENT),
    "Moonshot, quota": (error(429, "Your account is suspended", type="exceeded_current_quota_error"), SPENT),
    "OpenRouter, no credit inside a 200": (in_a_200(402, "Add credits"), SPENT),
}
TOO_LARGE = error(429, "Request too large for m on tokens per min (TPM)", code="rate_limit_exceeded")
QUOTA = "You exceeded your current quota, please check your plan and billing details."
KINDS = {
    "fatal": [
        google(400, "Key expired", details=[{"reason": "API_KEY_INVALID"}]),
        google(429, QUOTA, details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]),
        error(400, "Budget has been exceeded! Current cost: 2, Max budget: 1", type="auth_error"),
        error(422, "LiteLLM User: ci, exceeded budget for model=m", code="422"),
        error(429, "over the limit", code="project_spend_limit_exceeded"),
        error(429, "limit", code=1113),
        error(403, "Key limit exceeded"),
        google(429, "Your project has exceeded its monthly spending cap.", status="RESOURCE_EXHAUSTED"),
        google(429, "Your prepayment credits are depleted.", status="RESOURCE_EXHAUSTED"),
        error(429, "Session budget exceeded for session s1.", code="429"),
        error(429, "Max iterations exceeded for session s1.", code="429"),
        error(429, "Rate limit exceeded: free-models-per-day. Add 10 credits", code=429),
        error(501, "This server does not support embeddings.", type="not_supported_error"),
        error(400, "Pooling type 'none' is not OAI compatible."),
        Reply({"code": 30001, "message": "Sorry, your account balance is insufficient"}, 403),
    ],
    "busy": [
        google(429, QUOTA, details=[{"violations": [{"quotaId": "GenerateRequestsPerMinutePerProject"}]}]),
        error(429, "Rate limit exceeded: free-models-per-min.", code=429),
        error(429, "并发数过高", code="1302"),
        error(429, "The engine is overloaded", type="engine_overloaded_error"),
        error(402, "Wait", {"retry-after": "2"}),
        in_a_200(429, "Rate limited upstream"),
    ],
    "transient": [
        error(529, "Overloaded"),
        Reply({"choices": [{"finish_reason": "error", "error": {"code": 502, "message": "Provider down"}}]}),
        Reply({"error": "it failed"}),
    ],
    "rejected": [
        TOO_LARGE,
        error(500, "input (101 tokens) is too large to process.", type="server_error"),
        error(413, "Request too large"),
        error(400, "Prompt 超长", code="1261"),
    ],
    "unexplained": [error(400, "参数有误", code="1210"), Reply([], 400), Reply("", 422)],
}


@pytest.mark.parametrize(("kind", "reply"), [(kind, r) for kind, replies in KINDS.items() for r in replies])
def test_the_kind_of_fault(kind, reply):
    status, body = error_in_success(reply.body) if reply.status == 200 else (reply.status, reply.body)
    assert classify(status, body, reply.headers, MODEL).kind == kind


@pytest.mark.parametrize("case", STOPS)
def test_a_fault_of_the_account_stops_the_judge_at_once_with_its_cause(project, judge, case):
    reply, cause = STOPS[case]
    judge.respond = lambda _: reply if len(judge.requests) > 1 else None
    project.scenario(rows=map(good, range(6)), judge={"concurrency": 1})
    result = project.run("-rN")
    result.assert_outcomes(errors=7)
    assert (result.stdout.str().count(cause), len(judge.requests)) == (1, 2)


def test_a_402_with_retry_after_is_waited_out(project, judge):
    judge.respond = lambda _: error(402, "Wait", {"retry-after": "0.2"}) if len(judge.requests) == 1 else None
    project.scenario(rows=[good(1)])
    project.run().assert_outcomes(passed=2)
    assert judge.chats[1].arrived - judge.chats[0].ended >= 0.19


def test_a_request_that_is_too_large_is_sent_once_and_spoils_no_other(project, judge):
    judge.respond = lambda request: TOO_LARGE if "Kettle 1" in request.prompt else None
    project.scenario()
    project.run().assert_outcomes(passed=1, errors=2)
    assert [request.status for request in judge.chats].count(429) == 1


@pytest.mark.parametrize(("reply", "most"), [(error(500), 60), (Reply(drop=True), 60), ("nonsense", 130)])
def test_a_judge_that_stops_working_is_given_up(project, judge, no_backoff, reply, most):
    judge.respond = lambda _: reply if len(judge.requests) > 1 else None
    # `most` allows for 16 requests in flight. Left to itself, a run may by then have more.
    project.scenario(rows=map(good, range(100)), judge={"concurrency": 16})
    result = project.run("-rN")
    result.assert_outcomes(errors=101)
    assert "in a row have" in result.stdout.str() and len(judge.requests) < most


def test_a_short_outage_is_waited_out(project, judge, no_backoff):
    judge.respond = lambda _: error(503) if 1 < len(judge.requests) <= 28 else None
    project.scenario(rows=map(good, range(40)))
    project.run().assert_outcomes(passed=41)


@pytest.mark.parametrize("reply", [error(500), "nonsense"])
def test_samples_that_always_fail_are_not_taken_for_an_outage(project, judge, no_backoff, reply):
    judge.respond = lambda request: reply if "poison" in request.prompt else None
    rows = [good(n, question=f"poison {n}?") if 0 < n < 13 else good(n) for n in range(40)]
    project.scenario(rows=rows, judge={"concurrency": 4})
    project.run().assert_outcomes(passed=28, errors=13)
