"""Each provider's lines in docs/reference/judges.md, against a server with that provider's quirks.

The error replies are the providers' own, from their documentation, their source or their users' reports.
Ollama's were recorded from a real one.
"""

import json
import re
from pathlib import Path

import pytest
import yaml
from support.judge import KEY, Reply, completion, error
from support.project import SEVEN_METRICS, good

from pytest_ragweights.models.choice import EXAMPLE_MODEL

PAGE = (Path(__file__).parents[2] / "docs/reference/judges.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^### ([^\n]+)\n\n```yaml\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
KEYS = {name: f"sk-{name.lower()}-0123" for name in re.findall(r"api_key_env: ([A-Z_]+)", PAGE)}
BOTH_APIS = ["faithfulness", "semantic_similarity"]
NO_TEMPERATURE = error(
    400,
    "Unsupported value: 'temperature' does not support 0 with this model.",
    param="temperature",
    code="unsupported_value",
)


@pytest.fixture
def use(project, judge, monkeypatch, no_backoff):
    """Writes a scenario with a provider's documented lines. Each host becomes a path on the fake judge."""
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)

    def write(provider, rows=None, metrics=BOTH_APIS, extra_body=None, **keys):
        lines = re.sub("https?://", f"{judge.origin}/", RECIPES[provider])
        settings = yaml.safe_load(lines) | keys
        if "api.openai.com" in lines:  # OpenAI's key would not go to its stand-in unasked
            monkeypatch.setenv("OPENAI_BASE_URL", f"{judge.origin}/api.openai.com/v1")
        if extra_body is not None:
            settings.setdefault("judge", {})["extra_body"] = extra_body
        project.scenario(rows=rows, metrics=metrics, **settings)

    return write


def destinations(requests):
    return {(request.path, request.headers["authorization"].removeprefix("Bearer ")) for request in requests}


AZURE = "/my-resource.openai.azure.com/openai"
DASHSCOPE = "/dashscope.aliyuncs.com/compatible-mode/v1"
AZURE_KEY, DASHSCOPE_KEY = KEYS["AZURE_OPENAI_API_KEY"], KEYS["DASHSCOPE_API_KEY"]
# Where chat and embeddings go and with which key, and the chat parameters beyond the three that all get.
EXPECTED = {
    "OpenAI": (("/v1", KEY), ("/v1", KEY), {"temperature", "reasoning_effort"}),
    "Azure OpenAI": ((f"{AZURE}/v1", AZURE_KEY), (f"{AZURE}/v1", AZURE_KEY), {"temperature"}),
    "Azure OpenAI with an api-version": (
        (f"{AZURE}/deployments/my-chat", AZURE_KEY),
        (f"{AZURE}/deployments/my-embeddings", AZURE_KEY),
        {"temperature"},
    ),
    "DeepSeek": (
        ("/api.deepseek.com", KEYS["DEEPSEEK_API_KEY"]),
        ("/api.openai.com/v1", KEY),
        {"temperature", "thinking"},
    ),
    "DashScope": ((DASHSCOPE, DASHSCOPE_KEY), (DASHSCOPE, DASHSCOPE_KEY), {"temperature", "enable_thinking"}),
    "vLLM": (
        ("/localhost:8000/v1", "none"),
        ("/localhost:8001/v1", "none"),
        {"temperature", "max_tokens", "chat_template_kwargs"},
    ),
    "Ollama": (
        ("/localhost:11434/v1", "none"),
        ("/localhost:11434/v1", "none"),
        {"temperature", "max_tokens", "reasoning_effort"},
    ),
}


@pytest.mark.parametrize("provider", RECIPES)
def test_the_documented_lines_send_what_the_provider_takes(project, judge, use, provider):
    (chat_path, chat_key), (embedding_path, embedding_key), parameters = EXPECTED[provider]
    use(provider)
    project.run().assert_outcomes(passed=3)
    assert destinations(judge.chats) == {(f"{chat_path}/chat/completions", chat_key)}
    assert destinations(judge.embeddings) == {(f"{embedding_path}/embeddings", embedding_key)}
    for request in judge.chats:
        assert set(request.body) == {"model", "messages", "response_format", *parameters}
        assert request.body["response_format"]["type"] == "json_schema"
    for request in judge.embeddings:
        assert set(request.body) == {"model", "input", "encoding_format"}
        assert request.body["encoding_format"] == "float"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_prompt_has_the_word_that_json_mode_demands(project, judge, use, language):
    use("DashScope", rows=[good(1)], metrics=SEVEN_METRICS, judge_language=language)
    project.run().assert_outcomes(passed=2)
    assert len({request.kind for request in judge.chats}) == 6
    assert all("json" in request.prompt.lower() for request in judge.chats)


@pytest.mark.parametrize(
    ("model", "temperature"),
    [
        *((name, None) for name in ("o3-mini", "openai/o4-mini", "gpt-5", "gpt-5-mini", "gpt-5-2025-08-07")),
        *(
            (name, 0)
            for name in ("gpt-5.1", "openai/gpt-5.2", "gpt-5-chat-latest", "gpt-4.1", "gpt-35-turbo")
        ),
    ],
)
def test_a_reasoning_model_is_known_by_its_name(project, judge, use, model, temperature):
    use("OpenAI", rows=[good(1)], judge_model=model)
    project.run().assert_outcomes(passed=2)
    assert {request.body.get("temperature") for request in judge.chats} == {temperature}


def test_a_model_that_is_asked_to_reason_gets_no_temperature(project, judge, use):
    use("OpenAI", rows=[good(1)], judge_model="gpt-5.2", extra_body={"reasoning_effort": "low"})
    project.run().assert_outcomes(passed=2)
    assert not any("temperature" in request.body for request in judge.chats)


def test_openais_variables_for_headers_go_only_with_its_key(project, judge, use, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    use("DeepSeek")
    project.run().assert_outcomes(passed=3)
    assert {(r.is_chat, r.headers.get("openai-organization")) for r in judge.requests} == {
        (True, None),
        (False, "org-1"),
    }


def test_docs_and_messages_suggest_one_model():
    root = Path(__file__).parents[2]
    patterns = (
        "docs/**/*.md",
        "README*.md",
        "example_suites/**/*.yaml",
        "pytest_ragweights/**/*.js",
        "pytest_ragweights/cli/*.py",
    )
    files = [file for pattern in patterns for file in root.glob(pattern)]
    named = {
        name for file in files for name in re.findall(r"gpt-\d[\w.-]*\w", file.read_text(encoding="utf-8"))
    }
    assert named == {EXAMPLE_MODEL}


def test_an_azure_deployment_of_a_reasoning_model_is_asked_again_without_temperature(project, judge, use):
    judge.respond = lambda request: NO_TEMPERATURE if "temperature" in request.body else None
    use("Azure OpenAI")
    project.run().assert_outcomes(passed=3)
    assert 1 <= [request.status for request in judge.chats].count(400) <= 2


def test_azures_api_version_and_key_header_go_with_every_request(project, judge, use):
    use("Azure OpenAI with an api-version")
    project.run().assert_outcomes(passed=3)
    sent = {(request.query["api-version"], request.headers["api-key"]) for request in judge.requests}
    assert sent == {("2024-10-21", AZURE_KEY)}


def test_null_removes_a_parameter(project, judge, use):
    use("vLLM", extra_body={"response_format": None, "temperature": None, "seed": 7})
    project.run().assert_outcomes(passed=3)
    assert {tuple(sorted(request.body)) for request in judge.chats} == {("messages", "model", "seed")}


def test_deepseeks_empty_replies_blank_lines_and_reasoning(project, judge, use):
    hiccups = [completion(""), completion("{}", "insufficient_system_resource")]

    def respond(request):
        whole = completion(json.dumps(request.honest()), reasoning_content='{"statements": []}')
        return Reply("\n\n\n" + json.dumps(hiccups.pop() if hiccups else whole))

    judge.respond = respond
    use("DeepSeek", metrics=["faithfulness"])
    project.run().assert_outcomes(passed=3)
    assert project.last_run().usage.retries == 2


def test_embeddings_go_ten_at_a_time_and_are_matched_by_index(project, judge, use):
    def similarities():
        project.run("--rag-cache=off")
        return [result.metrics["semantic_similarity"].value for result in project.last_run().samples]

    rows = [good(n, answer=" ".join(map(str, range(2 * n + 1)))) for n in range(12)]
    use("DashScope", rows=rows, metrics=["semantic_similarity"])
    in_order = similarities()
    judge.respond = lambda request: {"data": request.honest()["data"][::-1]}
    assert similarities() == in_order and len(set(in_order)) > 6
    assert max(len(request.texts) for request in judge.embeddings) == 10


def test_dashscopes_limit_of_tokens_a_minute_is_no_spent_quota(project, judge, use):
    throttled = error(
        429,
        "You exceeded your current quota, please check your plan and billing details. "
        "For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit",
        code="insufficient_quota",
        type="insufficient_quota",
    )
    judge.respond = lambda _: throttled if len(judge.requests) <= 3 else None
    use("DashScope")
    project.run().assert_outcomes(passed=3)


MODEL, QUOTA, SETTING = "Check the model's name", "quota or balance is used up", "Change that parameter"
STOPS = {
    "OpenAI, max_tokens for a reasoning model": (
        error(
            400, "Unsupported parameter: 'max_tokens' is not supported with this model.", param="max_tokens"
        ),
        {"max_tokens": 9},
        SETTING,
    ),
    "OpenAI, temperature for a reasoning model": (NO_TEMPERATURE, {"temperature": 0}, "Remove temperature"),
    "OpenAI, another provider's parameter": (
        error(400, "Unrecognized request argument supplied: thinking"),
        {"thinking": {}},
        SETTING,
    ),
    "Azure OpenAI, no such deployment": (
        error(404, "The API deployment for this resource does not exist.", code="DeploymentNotFound"),
        {},
        MODEL,
    ),
    "Azure OpenAI, a deployment of another kind": (
        error(400, "The operation does not work with the specified model", code="OperationNotSupported"),
        {},
        MODEL,
    ),
    "DeepSeek, no balance": (error(402, "Insufficient Balance"), {}, QUOTA),
    "DeepSeek, no such model": (
        error(400, "The supported API model names are deepseek-flash, deepseek-v4-pro, but you passed x."),
        {},
        MODEL,
    ),
    "DashScope, in arrears": (error(400, "Access denied", code="Arrearage"), {}, QUOTA),
    "DashScope, free quota spent": (
        error(429, "Free allocated quota exceeded.", code="insufficient_quota"),
        {},
        QUOTA,
    ),
    "DashScope, free tier only": (error(403, code="AllocationQuota.FreeTierOnly"), {}, QUOTA),
    "DashScope, thinking by default": (
        error(400, "parameter.enable_thinking must be set to false for non-streaming calls"),
        {},
        "Set `enable_thinking: false`",
    ),
    "DashScope, thinking asked for": (
        error(400, "Json mode response is not supported when enable_thinking is true"),
        {"enable_thinking": True},
        SETTING,
    ),
    "vLLM, no such model": (
        Reply({"object": "error", "message": "The model `x` does not exist.", "code": 404}, 404),
        {},
        MODEL,
    ),
    "vLLM, a wrong key": (Reply({"error": "Unauthorized"}, 401), {}, "Set api_key_env"),
    "Ollama, not pulled": (error(404, "model 'x' not found", type="not_found_error"), {}, MODEL),
    "Ollama, cannot think": (
        error(400, '"x" does not support thinking'),
        {"reasoning_effort": "low"},
        SETTING,
    ),
}


@pytest.mark.parametrize("case", STOPS)
def test_a_fault_in_the_settings_stops_the_judge_with_one_message(project, judge, use, case):
    reply, extra_body, advice = STOPS[case]
    judge.respond = lambda _: reply
    use(case.split(",")[0], rows=map(good, range(6)), metrics=["faithfulness"], extra_body=extra_body)
    result = project.run("-rN", "--rag-concurrency=1")
    result.assert_outcomes(errors=7)
    assert result.stdout.str().count(advice) == 1
    assert len(judge.requests) == 1


REJECTIONS = {
    "OpenAI": error(400, "Please reduce the length of the messages.", code="context_length_exceeded"),
    "Azure OpenAI": error(400, "The response was filtered", param="prompt", code="content_filter"),
    "DashScope": error(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
    "vLLM": error(
        400,
        "'max_tokens' or 'max_completion_tokens' is too large: 2048. This model's maximum context length is "
        "4096 tokens and your request has 3000 input tokens",
        param="max_tokens",
    ),
}


@pytest.mark.parametrize("provider", REJECTIONS)
def test_a_rejected_sample_is_sent_once_and_spoils_no_other(project, judge, use, provider):
    judge.respond = lambda request: REJECTIONS[provider] if "Kettle 1" in request.prompt else None
    use(provider, metrics=["faithfulness"])
    project.run("--rag-concurrency=1").assert_outcomes(passed=1, errors=2)
    assert [request.status for request in judge.chats].count(400) == 1


def ollama_counting(count):
    def respond(request):
        reply = completion(json.dumps(request.honest()), prompt_tokens=count(request))
        return Reply(reply | {"system_fingerprint": "fp_ollama"})

    return respond


# Releases differ: they keep the window, one token less, or half of it and a few from the start.
@pytest.mark.parametrize("kept", [4096, 4095, 2050, 2060, 5000])
def test_a_prompt_that_ollama_cut_is_an_error_not_a_score(project, judge, use, kept):
    judge.respond = ollama_counting(lambda request: kept if "steam" in request.prompt else 700)
    long = good(2, contexts=[good(2)["answer"] + " It lets off steam." * 2000])
    use("Ollama", rows=[good(1), long], metrics=["faithfulness"])
    project.run().assert_outcomes(passed=1, errors=2)
    assert f"Ollama cut the prompt to {kept} tokens" in project.last_run().samples[1].error
    assert len(judge.chats) == 5


def test_a_whole_prompt_of_a_windows_length_is_scored(project, judge, use):
    judge.respond = ollama_counting(lambda request: 2048 + request.prompt.count("* "))
    use("Ollama", rows=[good(1)], metrics=["context_recall"])
    project.run().assert_outcomes(passed=2)
    assert len(judge.chats) == 2
