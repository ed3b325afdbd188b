"""Metrics and app types that a conftest or a package adds."""

import json
import re
from textwrap import dedent

import pytest
from support.live import FACT, online, outcomes
from support.project import good, made_up, scores_of

from pytest_ragweights import AppType, InputError, Metric

HEAD = "import asyncio, json, sys, threading, numpy, pytest\nfrom pytest_ragweights import AppType, Metric\n"


def add_metrics(project, *metrics, helpers="", file="conftest.py"):
    hook = f"def pytest_rag_metrics():\n    return [{', '.join(metrics)}]\n"
    project.write(file, f"{HEAD}{dedent(helpers)}\n{hook}")


def results_of(project, name):
    return [result.metrics[name] for result in project.last_run().samples]


def test_a_metric_takes_weights_thresholds_a_scale_and_a_direction(project):
    add_metrics(
        project,
        'Metric("stars", needs=["rating"], score=lambda s: int(s.metadata["rating"]), scale=(1, 5))',
        'Metric("rudeness", needs=["answer"], score=rudeness, higher_is_better=False)',
        helpers="""
            async def rudeness(sample):
                return (0.5, "it says silly") if "silly" in sample.answer else 0
        """,
    )
    rows = [good(1, rating=5), good(2, rating=4, answer="A silly question."), good(3), good(4, answer="")]
    keys = {"metric_weights": {"stars": 3}, "thresholds": {"sample": {"rudeness": 0.2}}}
    project.scenario(rows=rows, metrics=["stars", "rudeness"], **keys)
    result = project.run()
    result.assert_outcomes(passed=2, failed=3)
    run = project.last_run()
    assert [tuple(scores.values()) for scores in scores_of(run)] == [
        (1, 0),
        (0.75, 0.5),
        (None, 0),
        (None, 1),
    ]
    assert [sample.weighted_score for sample in run.samples] == [1, (3 * 0.75 + 0.5) / 4, 1, 0]
    result.stdout.fnmatch_lines(
        ["rudeness 0.5000 is above *0.2*", "rudeness *lower is better; it says silly"]
    )


def test_a_scale_may_be_numpys_and_a_reason_an_enums_member(project):
    metric = "Metric('own', needs=['answer'], scale=tuple(numpy.array([1, 5])), score=lambda _: (4, Why.OK))"
    add_metrics(project, metric, helpers="import enum\nWhy = enum.Enum('Why', {'OK': 'fine'}, type=str)")
    project.scenario(metrics=["own"])
    project.run().assert_outcomes(passed=3)
    assert {(result.value, result.reason) for result in results_of(project, "own")} == {(0.75, "fine")}


RETURNS = {
    "True": ("judged", ""),
    "numpy.float32(1) > 0": ("judged", ""),
    "(None, 'not a kettle')": ("not_applicable", "not a kettle"),
    "None": ("error", "the metric gave None"),
    "float('nan')": ("error", "expected a number from 0 to 1"),
    "4": ("error", "the metric gave 4"),
    "'1'": ("error", "the metric gave '1'"),
    "1 / 0": ("error", "the metric raised ZeroDivisionError at conftest.py:"),
    "sys.exit(0)": ("error", "the metric raised SystemExit"),
    "pytest.skip()": ("error", "the metric raised Skipped"),
    "asyncio.Event().wait()": ("error", "the metric gave no answer in 1 s (judge.timeout)"),
}


@pytest.mark.parametrize("function", ["def score(s): return eval(s.question)", "score = lambda s: later(s)"])
def test_only_a_number_on_the_scale_is_a_score(project, function):
    later = """
async def later(sample):
    value = eval(sample.question)
    return await value if asyncio.iscoroutine(value) else value
"""
    add_metrics(project, 'Metric("mine", needs=["answer"], score=score)', helpers=later + function)
    rows = [good(number, question=code) for number, code in enumerate(RETURNS)]
    project.scenario(rows=rows, metrics=["mine"], judge={"timeout": 1})
    project.run().assert_outcomes(passed=2, errors=len(RETURNS) - 1)
    for found, (outcome, reason) in zip(results_of(project, "mine"), RETURNS.values(), strict=True):
        assert (found.outcome, reason in found.reason) == (outcome, True), found


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ('Metric("mine", needs=["anwser"], score=len)', "*mine needs anwser, and * has no such column*"),
        ('Metric("mine", needs=["answer"])', "*Metric 'mine': give either score= or ragas=."),
        ('Metric("mrr", needs=["answer"], score=len)', "*the name 'mrr' is taken*"),
        ('Metric("mines", needs=["answer"], score=len)', "*unknown metric 'mine'. Did you mean 'mines'?*"),
        ('"mine"', "*pytest_rag_metrics returned 'mine'; expected a list of pytest_ragweights.Metric."),
    ],
)
def test_a_metric_that_cannot_run_is_a_collection_error(project, metric, message):
    add_metrics(project, metric)
    project.scenario(metrics=["mine"])
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([message])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"name": "weighted_score", "score": len}, "a name is letters"),
        ({"name": "my metric", "score": len}, "a name is letters"),
        ({"needs": "answer", "score": len}, "are lists"),
        ({"needs": [], "score": len}, "needs= lists the fields"),
        ({"score": 1.0}, "score= is a function"),
        ({"score": len, "uses": ["llm"]}, "async def score(sample, judge)"),
        ({"ragas": object()}, "not one that is built"),
        ({"ragas": "ExactMatch", "uses": ["embedding"]}, "Did you mean 'embeddings'?"),
        ({"score": len, "scale": (5, 1)}, "scale= is"),
        ({"score": len, "scale": (0, float("inf"))}, "both finite"),
        ({"score": len, "scale": 5}, "scale= is"),
        ({"score": len, "higher_is_better": "False"}, "is True or False"),
    ],
)
def test_a_metric_refuses_a_wrong_declaration(given, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Metric(**{"name": "mine", "needs": ["answer"], **given})


def test_a_conftests_metric_is_seen_only_below_it_and_a_packages_everywhere(project, monkeypatch):
    add_metrics(project, 'Metric("shared", needs=["answer"], score=bool)', file="site/house_metrics.py")
    project.write("site/house-1.dist-info/METADATA", "Name: house\nVersion: 1\n")
    project.write("site/house-1.dist-info/entry_points.txt", "[pytest11]\nhouse = house_metrics\n")
    monkeypatch.syspath_prepend(project.path / "site")
    add_metrics(project, 'Metric("own", needs=["answer"], score=bool)', file="scenarios/a/conftest.py")
    project.scenario("one", folder="scenarios/a", metrics=["shared", "own"])
    project.scenario("two", folder="scenarios/b", metrics=["shared"])
    project.run().assert_outcomes(passed=6)
    project.scenario("two", folder="scenarios/b", metrics=["own"])
    project.run().stdout.fnmatch_lines(["scenarios/b/two.yaml:*unknown metric 'own'*"])


def test_the_built_ins_come_through_the_same_hooks(project):
    config = project.pytester.parseconfigure("-p", "no:langsmith_plugin", "-p", "no:asyncio")
    [metrics], [types] = (
        config.hook.pytest_rag_metrics(config=config),
        config.hook.pytest_rag_adapters(config=config),
    )
    assert {"faithfulness", "context_utilization", "ndcg"} <= {metric.name for metric in metrics}
    assert [kind.name for kind in types] == ["python", "fixture", "http", "openai", "dify", "ragflow"]


def test_context_utilization_tests_a_retriever_with_no_ground_truth(project, judge):
    useful, useless = good(1)["contexts"][0], "Penguins swim."
    orders = [[useful, useless], [useless, useful], [useless]]
    rows = [good(1, sample_id=f"q{n}", contexts=order, ground_truth=None) for n, order in enumerate(orders)]
    project.scenario(rows=rows, metrics=["context_utilization"])
    project.run("--rag-sample-threshold=0.6").assert_outcomes(passed=1, failed=3)
    assert [found.value for found in results_of(project, "context_utilization")] == pytest.approx([1, 0.5, 0])


def reply_in_any_schema(request):
    """The plainest JSON that fits the schema in the prompt: lists of one, true, and 2 for any mark."""
    if not request.is_chat:
        return None
    starts = [found.start() for found in re.finditer(r'\{"(\$defs|description|properties)"', request.prompt)]
    schema = json.JSONDecoder().raw_decode(request.prompt, starts[0])[0]

    def example(part):
        if "$ref" in part:
            return example(schema["$defs"][part["$ref"].rpartition("/")[2]])
        if "enum" in part:
            return part["enum"][-1]
        if part["type"] == "object":
            return {name: example(field) for name, field in part["properties"].items()}
        if "items" in part:
            return [example(part["items"])]
        return {"string": "1", "boolean": True}.get(part["type"], 1 if part.get("title") == "Verdict" else 2)

    return example(schema)


QAC, QAT = "question answer contexts", "question answer ground_truth"
TALK = "dict(user_input=[Human(content=s.question), AI(content=s.answer, tool_calls=[CALL])]"
# All but the built-ins, the two for images, and the five that need a library of their own and no judge.
COLLECTIONS = {
    "AnswerAccuracy": (QAT, "llm", ""),
    "AnswerCorrectness": (QAT, "llm embeddings", ""),
    "ContextEntityRecall": ("contexts ground_truth", "llm", ""),
    "ContextPrecisionWithReference": ("question contexts ground_truth", "llm", ""),
    "ContextPrecisionWithoutReference": (QAC, "llm", ""),
    "ContextRelevance": ("question contexts", "llm", ""),
    "ResponseGroundedness": ("answer contexts", "llm", ""),
    "ExactMatch": ("answer ground_truth", "", ""),
    "StringPresence": ("answer ground_truth", "", ""),
    "QuotedSpansAlignment": ("answer contexts", "", ""),
    "SQLSemanticEquivalence": ("answer ground_truth", "llm", ""),
    "DomainSpecificRubrics": (QAC, "llm", "scale=(1, 5)"),
    "RubricsScoreWithReference": (QAT, "llm", "scale=(1, 5)"),
    "RubricsScoreWithoutReference": (QAC, "llm", "scale=(1, 5)"),
    "InstanceSpecificRubrics": (QAC, "llm", "scale=(1, 5), arguments=lambda s: {'rubrics': {'1': 'bad'}}"),
    "SummaryScore": (QAC, "llm", "arguments=lambda s: {'reference_contexts': s.context_texts}"),
    "AgentGoalAccuracy": (QAT, "llm", f"arguments=lambda s: {TALK})"),
    "AgentGoalAccuracyWithReference": (QAT, "llm", f"arguments=lambda s: {TALK})"),
    "AgentGoalAccuracyWithoutReference": (QAC, "llm", f"arguments=lambda s: {TALK})"),
    "TopicAdherence": (QAC, "llm", f"arguments=lambda s: {TALK}, reference_topics=['kettles'])"),
    "ToolCallAccuracy": (QAC, "", f"arguments=lambda s: {TALK}, reference_tool_calls=[CALL])"),
    "ToolCallF1": (QAC, "", f"arguments=lambda s: {TALK}, reference_tool_calls=[CALL])"),
}


def from_collections(name):
    needs, uses, more = COLLECTIONS[name]
    return f"Metric({name!r}, ragas={name!r}, needs={needs.split()}, uses={uses.split()}, {more})"


def test_ragass_other_metrics_plug_in_are_cached_and_never_score_a_judge_fault(project, judge):
    helpers = """
        from ragas.messages import AIMessage as AI, HumanMessage as Human, ToolCall
        CALL = ToolCall(name="search", args={"for": "kettle"})
    """
    add_metrics(project, *map(from_collections, COLLECTIONS), helpers=helpers)
    project.scenario(rows=[good(1)], metrics=list(COLLECTIONS))

    def ends():
        project.run()
        return project.last_run().samples[0].metrics

    judge.respond = lambda request: "No JSON from me." if request.is_chat else None
    expected = {name: "error" if uses else "judged" for name, (_, uses, _) in COLLECTIONS.items()}
    assert {name: found.outcome for name, found in ends().items()} == expected

    judge.respond = reply_in_any_schema
    judged = ends()
    assert {name: found.reason for name, found in judged.items() if found.outcome != "judged"} == {}
    # The judge's 2 is the second of five marks for a rubric, and the top one for groundedness.
    values = [judged[name].value for name in ("DomainSpecificRubrics", "ResponseGroundedness", "ExactMatch")]
    assert values == [0.25, 1, 1]

    judge.forget()
    assert ends() == judged
    assert judge.requests == []


@pytest.mark.parametrize(
    ("name", "field", "replies"),
    [
        ("AnswerCorrectness", "TP", [{"TP": [], "FP": [], "FN": []}]),
        ("AnswerAccuracy", "rating", [{"rating": 4}, {"rating": 3}]),
        ("SummaryScore", "answers", [{"answers": ["1", "1"]}]),
    ],
)
def test_a_hollow_verdict_that_ragas_would_score_is_an_error(project, judge, name, field, replies):
    """The last of the replies repeats."""
    waiting = list(replies)

    def respond(request):
        plain = reply_in_any_schema(request)
        return (waiting.pop(0) if waiting[1:] else waiting[0]) if plain and field in plain else plain

    judge.respond = respond
    add_metrics(project, from_collections(name))
    project.scenario(rows=[good(1)], metrics=[name])
    project.run().assert_outcomes(errors=2)
    assert "the reply " in project.last_run().samples[0].error


def test_a_built_metric_keeps_its_settings_and_a_new_version_is_scored_again(project, judge):
    row = good(1, ground_truth=f"{good(1)['answer']} Zebras prefer granite.")
    project.scenario(rows=[row], metrics=["facts"])
    found = []
    for mode, version in [("precision", "1"), ("recall", "2"), ("precision", None), ("recall", None)]:
        build = f"lambda llm: FactualCorrectness(llm, mode={mode!r})"
        given = f'ragas={build}, uses=["llm"], version={version!r}'
        metric = f'Metric("facts", needs=["answer", "ground_truth"], {given})'
        add_metrics(project, metric, helpers="from ragas.metrics.collections import FactualCorrectness")
        project.run()
        found += [result.value for result in results_of(project, "facts")]
    assert found == [1, 0.5, 1, 0.5]


def test_what_arguments_reads_is_never_served_stale(project):
    given = "arguments=lambda s: {'reference': s.metadata['unit']}, version='1'"
    add_metrics(project, f'Metric("says", needs=["answer"], ragas="StringPresence", {given})')
    project.scenario(rows=[good(1, unit="litres"), good(1, sample_id="b", unit="pints")], metrics=["says"])
    project.run()
    assert [result.value for result in results_of(project, "says")] == [1, 0]


def test_a_negative_cosine_keeps_its_place_on_a_scale_that_allows_it(project, judge):
    def respond(request):
        data = [
            {"index": i, "embedding": [1.0 if "Kettle" in t else -1.0]} for i, t in enumerate(request.texts)
        ]
        return {"data": data}

    judge.respond = respond
    given = 'ragas="SemanticSimilarity", uses=["embeddings"], scale=(-1, 1)'
    add_metrics(project, f'Metric("cosine", needs=["answer", "ground_truth"], {given})')
    project.scenario(rows=[made_up(1)], metrics=["cosine"])
    project.run()
    assert [result.value for result in results_of(project, "cosine")] == [0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ('ragas="ExactMach"', "Did you mean 'ExactMatch'?"),
        ('ragas="ExactMatch"', "RAGAS also wants `reference`. Add 'ground_truth' to needs=."),
        (
            'ragas="SummaryScore", uses=["llm"]',
            "RAGAS also wants `reference_contexts`. Give it with arguments=.",
        ),
        ('ragas="ResponseGroundedness"', "cannot be built with uses=[]"),
        ('ragas="MultiModalRelevance", uses=["llm"]', "the judge reads only text"),
    ],
)
def test_a_ragas_metric_that_is_declared_wrongly_says_what_to_change(project, judge, given, message):
    add_metrics(project, f'Metric("mine", needs=["answer"], {given})')
    project.scenario(metrics=["mine"])
    project.run().assert_outcomes(errors=3)
    assert message in project.last_run().samples[0].error


def test_a_keyless_judge_does_not_guess_at_a_prompt_that_it_does_not_know(project):
    add_metrics(
        project, 'Metric("mine", needs=["answer", "contexts"], ragas="ResponseGroundedness", uses=["llm"])'
    )
    project.scenario(metrics=["mine"], judge_model="lexical")
    project.run().assert_outcomes(errors=3)
    assert "this metric needs an LLM" in project.last_run().samples[0].error


APP_TYPE = f"""{HEAD}
from pydantic import BaseModel

class Options(BaseModel):
    says: str
    times: int = 1

class Client:
    def __init__(self, options):
        self.options = options

    async def __call__(self, question):
        return {{"answer": self.options.says, "contexts": [self.options.says] * self.options.times}}

    async def aclose(self):
        open(f"closed-{{self.options.times}}", "w").close()
        raise OSError("already closed")

def pytest_rag_adapters():
    return [AppType("parrot", Client, Options), AppType("plain", lambda options: lambda q: options["says"])]

def pytest_rag_metrics():
    return [Metric("speaks", needs=["answer"], score=bool)]
"""


def test_an_app_type_gets_its_checked_options_and_is_closed(project, monkeypatch):
    monkeypatch.setenv("PARROT_SAYS", FACT)
    project.write("conftest.py", APP_TYPE)
    online(project, {"type": "parrot", "says": FACT}, name="first")
    online(project, {"type": "parrot", "says": "${PARROT_SAYS}", "times": 2, "timeout": 30})
    project.run().assert_outcomes(passed=4)
    assert project.last_run().samples[0].sample.context_texts == [FACT, FACT]
    assert sorted(file.name for file in project.path.glob("closed-*")) == ["closed-1", "closed-2"]


def test_an_app_need_give_only_what_a_custom_metric_reads(project):
    project.write("conftest.py", APP_TYPE)
    online(project, {"type": "plain", "says": FACT}, metrics=["speaks"])
    project.run().assert_outcomes(passed=2)
    assert outcomes(project) == [FACT]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"says": "Hi", "time": 2}, "app_adapter.time: unknown key. Did you mean 'times'?*"),
        ({"says": "Hi", "times": "often"}, "app_adapter.times: *"),
        ({}, "app_adapter*says*"),
    ],
)
def test_an_app_types_options_are_checked_with_their_line(project, options, message):
    project.write("conftest.py", APP_TYPE)
    online(project, {"type": "parrot", **options})
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([f"scenarios/suite.yaml:[0-9]*: {message}"])


def test_an_app_type_refuses_a_wrong_declaration():
    with pytest.raises(InputError, match="build= is a function"):
        AppType("mine", "module:function")
    with pytest.raises(InputError, match="options= is a subclass"):
        AppType("mine", len, dict)
