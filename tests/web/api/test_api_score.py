"""POST /api/score: the same scores as a run, a 422 that names the field, and never a made-up score."""

# ruff: noqa: F811 - the fixtures are imported
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.chinese import ROWS as CHINESE
from support.chinese import english_in
from support.judge import KEY, Reply, completion, error
from support.project import SEVEN_METRICS, good, made_up, scores_of
from support.server import Served, serve  # noqa: F401

from pytest_ragweights.plugin.driver import collect_plans

LEXICAL = good(1, judge_model="lexical")


def without(body, *fields):
    return {name: value for name, value in body.items() if name not in fields}


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    """One server for the tests that name `lexical` and store nothing."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("JUDGE_MODEL", "EMBEDDING_MODEL", "JUDGE_LANGUAGE"):
            patch.delenv(f"RAGAS_{name}", raising=False)
        server = Served(tmp_path_factory.mktemp("served"))
    yield server
    server.stop()


def test_the_scores_are_those_of_a_pytest_run(project, judge, serve):
    settings = {"metrics": SEVEN_METRICS, "metric_weights": {"faithfulness": 3}, "judge_language": "zh"}
    project.scenario(rows=CHINESE[1:], **settings)
    project.run("--rag-cache=off")
    run = project.last_run()
    score = serve().post("/api/score", CHINESE[1] | settings).json
    assert [score["scores"]] == scores_of(run)
    assert 0 < score["weighted_score"] == run.weighted_score < 1
    assert score["evidence"] == run.samples[0].model_dump(mode="json")["metrics"]


def test_a_session_keeps_the_method_that_its_first_call_named(judge, serve):
    server = serve()
    body = good(1, metrics=["faithfulness"], session_id="s")
    score = server.post("/api/score", body | {"judge_method": "compact"}).json
    assert (score["judge_method"], score["scores"]) == ("compact", {"faithfulness": 1})
    assert score["evidence"]["faithfulness"]["verdicts"][0]["citations"][0]["text"] == body["answer"]
    assert server.post("/api/score", body).json["judge_method"] == "compact"
    assert server.post("/api/score", body | {"judge_method": "ragas"}).status == 422


def test_a_low_score_is_a_200_that_says_what_was_rejected(keyless):
    body = made_up(1, judge_model="lexical", metrics=["faithfulness", "context_recall"])
    answer = keyless.post("/api/score", body | {"metric_weights": {"faithfulness": 3}})
    assert (answer.status, answer.json["verdict"], answer.json["weighted_score"]) == (200, "failed", 0.25)
    [verdict] = answer.json["evidence"]["faithfulness"]["verdicts"]
    assert (verdict["statement"], verdict["supported"]) == (body["answer"], False)
    assert "smoke check" in answer.json["warnings"][0]


@pytest.mark.parametrize(
    "change", [{"answer": ""}, {"answer": "I don't know."}, {"contexts": []}, {"contexts": " "}]
)
def test_no_answer_a_refusal_and_no_contexts_get_the_worst_value(keyless, change):
    score = keyless.post("/api/score", LEXICAL | {"metrics": ["faithfulness"]} | change).json
    assert (score["weighted_score"], score["verdict"]) == (0, "failed")
    assert score["evidence"]["faithfulness"]["outcome"] == "worst"


@pytest.mark.parametrize(
    "contexts",
    [LEXICAL["answer"], [{"text": LEXICAL["answer"]}], [{"page_content": LEXICAL["answer"] + " \ud83d"}]],
)
def test_contexts_as_one_text_or_as_objects(keyless, contexts):
    assert keyless.post("/api/score", LEXICAL | {"contexts": contexts}).json["weighted_score"] == 1


@pytest.mark.parametrize(
    ("body", "scored"),
    [
        (good(1), {"faithfulness", "answer_relevancy", "context_recall", "context_precision"}),
        (without(good(1), "ground_truth"), {"faithfulness", "answer_relevancy"}),
        (without(good(1), "contexts"), {"answer_relevancy", "factual_correctness"}),
        (without(good(1), "contexts", "ground_truth"), {"answer_relevancy"}),
        (LEXICAL, {"faithfulness", "context_recall", "context_precision"}),
        (without(LEXICAL, "contexts"), {"factual_correctness"}),
    ],
)
def test_the_default_metrics_fit_what_was_sent(judge, serve, body, scored):
    scores = serve().post("/api/score", body).json["scores"]
    assert {name for name, value in scores.items() if value is not None} == scored


INVALID = [
    (without(LEXICAL, "question"), "question", "required"),
    (without(LEXICAL, "answer"), "answer", "required"),
    (without(LEXICAL, "contexts", "ground_truth"), "contexts", "faithfulness needs them"),
    (without(LEXICAL, "judge_model"), "judge_model", "RAGAS_JUDGE_MODEL"),
    (without(LEXICAL, "ground_truth") | {"metrics": ["context_recall"]}, "ground_truth", "context_recall"),
    (without(LEXICAL, "doc_name") | {"metrics": ["hit_rate"], "contexts": []}, "doc_name", "hit_rate"),
    (LEXICAL | {"metrics": ["hit_rate"]}, "metrics", "where each context came from"),
    *(
        (LEXICAL | {field: value}, field, words)
        for field, value, words in [
            ("question", " ", "blank"),
            ("answer", None, "string"),
            ("contexts", [None], "a context is text"),
            ("contexts", ["a"] * 101, "100"),
            ("groundtruth", "a", "Did you mean 'ground_truth'"),
            ("judge", {"base_url": "elsewhere"}, "Unknown field"),
            ("metrics", [], "at least 1"),
            ("metrics", ["faithfullness"], "Did you mean 'faithfulness'"),
            ("metrics", ["faithfulness"] * 2, "repeated"),
            ("metrics", ["answer_relevancy"], "needs an LLM"),
            ("metric_weights", {"faithfulness": -1}, "greater than or equal to 0"),
            ("metric_weights", {"faithfulness": float("nan")}, "finite"),
            ("metric_weights", {"faithfulness": True}, "number"),
            ("metric_weights", {"mrr": 1}, "does not run 'mrr'"),
            ("judge_model", "gpt-4o-mini", "OPENAI_API_KEY is not set"),
            ("judge_model", "local:../models", "cannot choose a local model"),
            ("embedding_model", "LOCAL:models", "cannot choose a local model"),
            ("judge_model", "python:json:loads", "cannot name a Python function"),
            ("embedding_model", " PYTHON :json:loads", "cannot name a Python function"),
            ("judge_language", "fr", "zh"),
            ("judge_language", "../zh", "zh"),
            ("session_id", "../up", "letters, digits"),
            ("session_id", "\U00020000" * 64, "shorter"),
            ("sample_id", True, "string"),
            ("metadata", {"weighted_score": 1}, "column of the results"),
            ("metadata", {"tags": ["a"]}, "string"),
        ]
    ),
    (LEXICAL | {"metrics": ["faithfulness"], "metric_weights": {"faithfulness": 0}}, "metric_weights", "0"),
    (LEXICAL | {"metrics": ["semantic_similarity"]}, "embedding_model", "RAGAS_EMBEDDING_MODEL"),
]


@pytest.mark.parametrize(("body", "field", "words"), INVALID, ids=[field for _, field, _ in INVALID])
def test_invalid_input_is_a_422_that_names_the_field(keyless, body, field, words):
    for route in ("/api/score", "/api/jobs"):
        answer = keyless.post(route, body)
        assert answer.status == 422
        [problem] = answer.json["detail"]
        assert problem["loc"][:2] == ["body", field]
        assert words in problem["msg"]
        assert not re.search("scenario|dataset|--rag-", problem["msg"])


@pytest.mark.parametrize(
    ("content", "headers", "words"),
    [
        (b"", {}, "one JSON object"),
        (b"[]", {}, "one JSON object"),
        (b"{'question': 1}", {}, "Not JSON, at character 1"),
        (json.dumps(LEXICAL).encode(), {"Content-Type": "text/plain"}, "Content-Type: application/json"),
        (json.dumps(CHINESE[0], ensure_ascii=False).encode("gb18030"), {}, "UTF-8"),
        (b"[" * 100_000, {}, "nested"),
    ],
    ids=["empty", "list", "python", "plain-text", "gb18030", "deep"],
)
def test_a_body_that_cannot_be_read_is_a_422(keyless, content, headers, words):
    answer = keyless.post("/api/score", content, headers)
    assert answer.status == 422
    assert words in answer.json["detail"][0]["msg"]


def test_a_key_pasted_into_a_request_is_not_repeated(keyless):
    answer = keyless.post("/api/score", LEXICAL | {"api_key": KEY})
    assert answer.status == 422
    assert KEY not in answer.text


@pytest.mark.parametrize(
    "fault",
    [
        error(500),
        error(401, f"Incorrect key: {KEY}"),
        Reply(completion("lorem ipsum")),
        Reply(drop=True),
    ],
    ids=["500", "401", "nonsense", "dropped"],
)
def test_a_judge_failure_is_never_a_score_and_is_not_remembered(judge, serve, no_backoff, fault):
    judge.respond = lambda request: fault if request.kind == "verify" else None
    server = serve()
    answer = server.post("/api/score", good(1))
    assert (answer.status, answer.json["verdict"], answer.json["weighted_score"]) == (502, "error", None)
    assert answer.json["scores"]["faithfulness"] is None
    assert answer.json["error"]
    assert KEY not in answer.text
    judge.respond = lambda request: None
    assert server.post("/api/score", good(1)).json["scores"]["faithfulness"] == 1


def test_a_repeated_call_comes_from_the_cache(judge, serve):
    server = serve()
    first = server.post("/api/score", good(1)).json
    assert first["usage"]["chat_requests"] == len(judge.chats) > 0
    judge.forget()
    assert server.post("/api/score", good(1)).json["scores"] == first["scores"]
    assert judge.requests == []


@pytest.mark.slow
def test_200_calls_at_once_are_all_answered_each_in_its_language(judge, serve):
    def body(number):
        fact = f"第{number}号滤芯每{number + 1}天更换。"
        chinese = {"question": "多久更换？", "contexts": [fact], "answer": fact, "judge_language": "zh"}
        row = chinese if number % 2 else good(number)
        wrong = {"contexts": ["企鹅。"]} if number % 3 == 0 else {}
        return row | wrong | {"sample_id": str(number), "metrics": ["faithfulness"]}

    server = serve()
    judge.chat_latency = 0.02
    with ThreadPoolExecutor(200) as pool:
        scores = list(pool.map(lambda number: server.post("/api/score", body(number)).json, range(200)))
    assert [(s["sample_id"], s["judge_language"], s["weighted_score"]) for s in scores] == [
        (str(number), "zh" if number % 2 else "en", int(number % 3 > 0)) for number in range(200)
    ]
    assert len(judge.chats) == 400
    for chat in judge.chats:
        assert ("号滤芯" in chat.prompt) == (not english_in(chat.prompt))
    assert 1 < judge.most_in_flight <= 64


def test_a_scenario_gives_the_defaults_and_a_request_overrules_them(project, judge, serve):
    project.write(
        "conftest.py",
        "from pytest_ragweights import Metric\n"
        "def pytest_rag_metrics():\n"
        "    return [Metric(name='brevity', needs=('answer',), score=lambda sample: 0.5)]\n",
    )
    path = project.scenario(
        metrics=["faithfulness", "brevity"],
        metric_weights={"faithfulness": 3},
        thresholds={"sample": {"weighted_score": 0.9}},
        judge_model="house-model",
        judge={"base_url": f"{judge.origin}/house/v1"},
    )
    server = serve(api_like=collect_plans([path])[0])
    score = server.post("/api/score", good(1)).json
    assert (score["weighted_score"], score["verdict"]) == (0.875, "failed")
    score = server.post("/api/score", good(2, metrics=["faithfulness"], judge_model="other")).json
    assert (score["weighted_score"], score["verdict"]) == (1, "passed")
    assert {chat.path for chat in judge.chats} == {"/house/v1/chat/completions"}
    assert {chat.body["model"] for chat in judge.chats} == {"house-model", "other"}
