"""`python:MODULE:FUNCTION`: judging through the user's own client."""

import json
import sys

import pytest
from support.project import good, made_up, scores_of

CLIENT = """
import asyncio, time
from support.judge import Request
from support.verdicts import embedding

calls, state = [], {"now": 0, "most": 0}

def ask(prompt, **settings):
    calls.append(settings)
    state["now"] += 1
    state["most"] = max(state.values())
    time.sleep(0.01)
    state["now"] -= 1
    return Request("", {}, {}, {"messages": [{"content": prompt}]}, 0).honest()

async def ask_async(prompt, schema):
    await asyncio.sleep(0)
    return __import__("json").dumps(ask(prompt, schema=schema)), 100, 10

def embed(texts):
    return [embedding(text) for text in texts]

class Refused(Exception):
    def __init__(self, status):
        self.response = {"ResponseMetadata": {"HTTPStatusCode": status}}

def throttled(prompt):
    reply = ask(prompt)
    if len(calls) < 3:
        raise Refused(429)
    return reply

def locked_out(prompt):
    calls.append(prompt)
    raise Refused(401)

def buggy(prompt):
    calls.append(prompt)
    return {}["hunter2-8f3a9c1b7d"]

def rambling(prompt):
    return "It looks fine to me."

def wrong_kind(prompt):
    return object()

def needs_more(prompt, region):
    pass
"""


@pytest.fixture
def use(project, no_backoff):
    project.write("our_llm.py", CLIENT)
    project.write("conftest.py", "def pytest_unconfigure():\n" + REPORT)

    def write(function, rows=None, **keys):
        keys = {"judge_method": "compact", "judge_model": f"python:our_llm:{function}"} | keys
        return project.scenario(rows=rows or [good(1), made_up(2)], **keys)

    yield write
    sys.modules.pop("our_llm", None)


REPORT = """
    import json, pathlib, sys
    if module := sys.modules.pop("our_llm", None):
        pathlib.Path("seen.json").write_text(json.dumps([module.calls, module.state["most"]]))
"""


def seen(project):
    """The last run's calls, and the most that ran at once."""
    return json.loads((project.path / "seen.json").read_text())


@pytest.mark.parametrize(("function", "method"), [("ask", "ragas"), ("ask_async", "compact")])
def test_it_judges_through_the_cache(project, use, function, method):
    metrics = ["faithfulness", "answer_relevancy"]
    use(function, judge_method=method, metrics=metrics, embedding_model="python:our_llm:embed")
    project.run()
    assert [scores["faithfulness"] for scores in scores_of(project.last_run())] == [1, 0]
    assert project.last_run().usage.chat_requests == len(seen(project)[0]) > 0
    project.write("our_llm.py", f"# a comment changes no verdict\n{CLIENT}")
    project.run()
    assert not seen(project)[0]
    project.write("our_llm.py", f"MODEL = 'another'\n{CLIENT}")
    project.run()
    assert seen(project)[0]


def test_it_gets_extra_body_and_keeps_to_the_limits(project, use):
    use("ask", [good(n) for n in range(8)], judge={"concurrency": 2, "extra_body": {"model": "big"}})
    assert project.run("--rag-max-calls=10").ret == 1
    assert seen(project) == [[{"model": "big"}] * 10, 2]


def test_it_can_take_the_schema_and_report_tokens(project, use):
    use("ask_async", [good(1)], judge_method="ragas", judge={"prices": {"input": 1e4, "output": 0}})
    project.run().assert_outcomes(passed=2)
    usage = project.last_run().usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (200, 20, 2)
    assert seen(project)[0][0]["schema"]["required"] == ["statements"]


def test_a_rate_limit_is_waited_out(project, use):
    use("throttled", [good(1)])
    project.run().assert_outcomes(passed=2)
    assert project.last_run().usage.retries == 2


@pytest.mark.parametrize(
    ("function", "said"),
    [
        ("locked_out", "Refused at our_llm.py"),
        ("buggy", "KeyError at our_llm.py"),
        ("rambling", "did not hold exactly one JSON object"),
        ("wrong_kind", "it returned object"),
        ("needs_more", "missing a required argument: 'region'"),
        ("aks", "Did you mean 'ask'"),
        ("ask()", "expected python:MODULE:FUNCTION"),
    ],
)
def test_a_fault_is_named_and_never_scored(project, use, monkeypatch, function, said):
    monkeypatch.setenv("GATEWAY_TOKEN", "hunter2-8f3a9c1b7d")
    use(function, judge={"concurrency": 1})
    result = project.run()
    assert result.ret != 0 and not result.parseoutcomes().get("passed")
    assert said in result.stdout.str() and "hunter2" not in result.stdout.str()
    assert function not in ("locked_out", "buggy") or len(seen(project)[0]) == 1


def test_check_and_doctor_try_it(project, use):
    use("ask")
    assert "up to 4 chat requests" in project.cli("check").out
    assert "python:our_llm:ask gave a verdict for the compact method" in project.cli("doctor").out
    use("aks")
    assert "'aks' is not there" in project.cli("check").out
    assert project.cli("doctor").code == 1


def test_it_writes_a_dataset(project, use):
    writer = """
def write(prompt):
    quote = "The Acme kettle boils two litres of water in three minutes."
    return {"question": "How fast is the Acme kettle?", "answer": quote, "quote": quote}
"""
    project.write("our_llm.py", writer)
    sentences = (
        "The Acme kettle boils two litres of water in three minutes. Its lid locks shut when it is hot."
    )
    project.write("docs/kettle.md", f"# Kettle\n\n{sentences} The handle stays cool, and is made of cork.")
    generation = {"sources": "../docs", "count": 1, "model": "python:our_llm:write", "kinds": ["fact"]}
    scenario = project.scenario(dataset="rows.csv", generation=generation)
    assert project.cli("generate", scenario).code == 0
    assert "How fast is the Acme kettle?" in (project.path / "scenarios/rows.csv").read_text()
