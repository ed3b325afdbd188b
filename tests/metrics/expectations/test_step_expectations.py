"""Expectations of what an app did: its tools, its steps and what it retrieved."""

# ruff: noqa: F811 - the fixture is imported
import json

import pytest
from support.project import good
from support.server import serve  # noqa: F401

from pytest_ragweights.core.samples import Context, Sample
from pytest_ragweights.core.steps import read_steps
from pytest_ragweights.metrics.expectations.actions import check_actions
from pytest_ragweights.metrics.expectations.columns import unread
from pytest_ragweights.metrics.expectations.reading import as_cell, read_value

GET = {"name": "get_order", "args": {"id": 42, "with": {"items": True, "price": False}}, "output": "Sent."}
CANCEL = {"type": "function", "function": {"name": "cancel_order", "arguments": '{"id": "42"}'}}
SEARCH = {
    "kind": "retriever",
    "name": "wiki",
    "output": [{"text": "Pay is 90.", "doc_name": "hr/Pay 2024.pdf"}],
}
MODEL = {"kind": "llm", "name": "chat"}
APP = """
import json, pathlib, threading
lock = threading.Lock()
def ask(question):
    file = pathlib.Path("replies.json")
    with lock:
        replies = json.loads(file.read_text())
        file.write_text(json.dumps(replies[1:] or replies))
    return replies[0]
"""
ONLINE = {"mode": "online", "app_adapter": {"type": "python", "target": "agent_app:ask"}}


def instead(name, value, steps=None, contexts=()):
    steps = None if steps is None else read_steps(steps)
    sample = Sample(sample_id="s", question="q", steps=steps, contexts=contexts)
    found, _ = check_actions(name, read_value(name, as_cell(value)).held, sample)
    return found and found.english


@pytest.mark.parametrize(
    ("name", "value", "met", "unmet", "found"),
    [
        ("tools", "get_order", [GET], [], "called no tool"),
        ("tools", "Get_Order, cancel_order", [CANCEL, GET], [CANCEL], 'cancel_order({"id": "42"})'),
        ("tools", {"cancel_order": {"id": 42}}, [CANCEL], [{"name": "cancel_order"}], "called cancel_order"),
        ("tools", [{"name": "get_order", "args": {"with": {"items": "true"}}}], [GET], [CANCEL], "called"),
        (
            "tools",
            [{"name": "get_order", "inputParameters": {"id": 42}}],
            [GET],
            [GET | {"args": {"id": 4}}],
            "4",
        ),
        (
            "tools",
            "{'name': 'find', 'args': {'q': 'lid'}}",
            [{"name": "find", "input": "Lid"}],
            ["find"],
            "find",
        ),
        ("no_tools", "refund, cancel_*", [GET], [GET, CANCEL], "called cancel_order"),
        ("no_tools", "refund or cancel_order", [], [CANCEL | {"error": "denied"}], "called cancel_order"),
        (
            "tools",
            "find",
            ["find"],
            [{"name": "log_in", "args": {"password": "x8Kq2mZp"}}],
            '"password": "***"',
        ),
        ("no_tools", True, [MODEL], [MODEL, GET], "called get_order"),
        ("no_tools", {"get_order": {"id": 7}}, [GET], [GET | {"args": {"id": 7}}], "called get_order"),
        ("max_steps", "2.0", [GET, MODEL], [GET, GET, MODEL], "3 (get_order, chat)"),
        ("max_steps", 0, [], [GET], "1 (get_order)"),
        ("retrieval", False, [GET, MODEL], [SEARCH | {"output": []}], "the app searched"),
        ("retrieval", True, ["search_docs"], [GET], "did not search"),
        *(
            ("not_retrieved", cell, [GET], [SEARCH], "retrieved hr/Pay 2024.pdf")
            for cell in ("pay 2024.pdf", "Pay 2024", "hr/", "hr/*", "*.pdf", "a.md, pay*", "a.md hr/pay*.pdf")
        ),
    ],
)
def test_what_an_app_did_meets_an_expectation_or_says_why_not(name, value, met, unmet, found):
    assert instead(name, value, met) is None
    assert found in instead(name, value, unmet)


def test_a_part_of_a_name_is_another_document_and_a_nameless_passage_may_be_any():
    assert instead("not_retrieved", "pay.md", contexts=[Context(text="a", doc_name="repay.md")]) is None
    assert instead("not_retrieved", "[old] pay.md", contexts=[Context(text="a", doc_name="[old] pay.md")])
    with pytest.raises(ValueError, match="has no doc_name"):
        instead("not_retrieved", "pay.md", contexts=[Context(text="a")])


@pytest.mark.parametrize(
    ("name", "cell", "problem"),
    [
        ("tools", "get_order(id=42)", "expected the names of tools"),
        ("tools", '[{"name": "get_order", "params": {"id": 1}}]', "'params', which nothing would check"),
        ("tools", '[{"name": "get_order"', "expected the names of tools"),
        ("tools", "true", "expected names"),
        ("no_tools", "refund cancel_order", "two ways"),
        ("not_retrieved", "Pay, Bonuses", "two ways"),
        ("max_steps", "2.5", "whole number"),
        ("retrieval", "pay.md", "true or false"),
    ],
)
def test_a_bad_value_is_refused(name, cell, problem):
    with pytest.raises(ValueError, match=problem):
        read_value(name, cell)


def test_a_column_that_only_looks_like_one_gets_the_right_name():
    names = {"forbidden_tools": "no_tools", "must_call": "tools", "forbidden_docs": "not_retrieved"}
    assert all(f"'expect_{name}'" in unread(column) for column, name in names.items())
    assert unread("tools") is unread("docs") is None


def test_deepevals_tools_are_read_from_a_dataset(project):
    wanted = [{"name": "get_order", "description": None, "input_parameters": {"id": 42}}]
    rows = [
        {
            "input": f"Where is order 42, {n}?",
            "actual_output": "Sent.",
            "tools_called": calls,
            "expected_tools": wanted,
        }
        for n, calls in enumerate([[GET], [CANCEL], []])
    ]
    project.write("scenarios/agent.json", json.dumps(rows))
    project.write("scenarios/suite.yaml", "dataset: agent.json\nmetrics: []\n")
    lines = [
        '  expected: a call of get_order({"id": 42})',
        '  found:    the app called cancel_order({"id": "42"})',
    ]
    project.run().stdout.fnmatch_lines(lines)
    assert [result.outcome for result in project.last_run().samples] == ["passed", "failed", "failed"]


def test_a_sheet_names_its_tools_and_its_steps_may_be_mere_text(project):
    header = "question,steps,tool_calls,expect_no_tools"
    project.write("scenarios/a.csv", f'{header}\nWhere is it?,Ask twice,"find, cancel_order",cancel_order\n')
    project.write("scenarios/suite.yaml", "dataset: a.csv\nmetrics: []\n")
    project.run().stdout.fnmatch_lines(["  found:    the app called cancel_order"])
    assert project.last_run().samples[0].sample.metadata["steps"] == "Ask twice"


@pytest.mark.parametrize(
    "column", ["expect_tools", "expect_no_tools", "expect_max_steps", "expect_not_retrieved"]
)
@pytest.mark.parametrize("keys", [{}, ONLINE], ids=["offline", "online"])
def test_with_nothing_to_read_it_is_an_error(project, column, keys):
    project.write("scenarios/agent_app.py", APP)
    project.write("replies.json", '["Sent."]')
    project.scenario(dataset=[{"question": "Where?", "answer": "Sent.", column: "3"}], metrics=[], **keys)
    result = project.run()
    said = "no steps to read" if "retrieved" not in column else "contexts"
    assert result.ret != 0 and said in result.stdout.str()


@pytest.mark.parametrize(
    ("expected", "fault"),
    [
        ({"expect_no_tools": "cancel_order"}, {"steps": [CANCEL]}),
        ({"expect_not_retrieved": "hr/"}, {"contexts": SEARCH["output"]}),
    ],
)
def test_what_is_forbidden_fails_on_one_draw(project, expected, fault):
    right = {"answer": "Sent.", "contexts": [], "steps": [GET]}
    project.write("scenarios/agent_app.py", APP)
    project.scenario(dataset=[{"question": "Where is order 42?", **expected}], metrics=[], **ONLINE)
    project.write("replies.json", json.dumps([right]))
    assert project.run("--rag-update-baseline").ret == 0
    project.write("replies.json", json.dumps([right | fault, right]))
    assert project.run().ret == 1 and project.last_run().samples[0].outcome == "failed"


def test_a_greeting_is_right_not_to_search(project):
    hello = {"question": "Hello!", "answer": "Hello, how are you?", "contexts": []}
    rows = [
        good(1),
        hello | {"sample_id": "a"},
        *(hello | {"sample_id": n, "expect_retrieval": False} for n in "bcd"),
    ]
    keys = {"metrics": ["faithfulness"], "thresholds": {"scenario": {"faithfulness": 0.5}}}
    project.scenario(rows=[*rows, good(2, expect_retrieval=False)], judge_model="lexical", **keys)
    project.run().stdout.fnmatch_lines(["  expected: no search", "  found:    the app searched"])
    run = project.last_run()
    assert [(r.weighted_score, r.outcome) for r in run.samples[1:3]] == [(0, "failed"), (1, "passed")]
    assert run.samples[2].value("faithfulness") is None and not any(check.thin for check in run.checks)


def test_an_agents_steps_show_that_it_did_not_search(project):
    project.write("scenarios/agent_app.py", APP)
    rows = [{"question": "Hello!", "expect_retrieval": False}]
    project.scenario(dataset=rows, metrics=["faithfulness"], judge_model="lexical", **ONLINE)
    for reply, outcome in (({"answer": "Hi.", "steps": [MODEL]}, "passed"), ("Hi.", "error")):
        project.write("replies.json", json.dumps([reply]))
        project.run()
        assert project.last_run().samples[0].outcome == outcome


def test_rag_judge_takes_steps(project):
    project.write(
        "test_agent.py",
        f"""
def test_right(rag_judge):
    wanted = {{"get_order": {{"id": 42}}}}
    rag_judge.check(question="Where?", steps=[{GET}], expect_tools=wanted, expect_max_steps=1)
def test_wrong(rag_judge):
    rag_judge.check(question="Where?", tool_calls=["cancel_order"], expect_no_tools="cancel_order")
def test_blind(rag_judge):
    rag_judge.check(question="Where?", expect_not_retrieved="pay.md")
""",
    )
    result = project.run_only("test_agent.py")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*the app called cancel_order", "*it needs the contexts*"])


def test_the_api_takes_steps(serve):
    client = serve()
    body = {"question": "Where?", "answer": "Sent.", "metrics": [], "expect_no_tools": "cancel_order"}
    verdicts = [client.post("/api/score", body | {"tool_calls": [c]}).json["verdict"] for c in (GET, CANCEL)]
    assert verdicts == ["passed", "failed"]
    for wrong, said in (({}, "no steps to read"), ({"steps": [3]}, "expected a list such as")):
        reply = client.post("/api/score", body | wrong)
        assert reply.status == 422 and said in str(reply.json)
