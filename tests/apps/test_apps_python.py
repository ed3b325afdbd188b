"""Apps in the test's own process: the `python` and `fixture` types, and what holds for every type."""

import asyncio
import csv
import json
import os
import threading
import time
from textwrap import dedent

import pytest
from support.live import AWKWARD, FACT, KEY, contexts_of, everything_written, online, outcomes, python_app

from pytest_ragweights.core.user_code import NoAnswerInTimeError, call
from pytest_ragweights.project.scenario_file import load_scenario
from pytest_ragweights.run.options import RunOptions
from pytest_ragweights.run.plan import make_plan

ECHO = "{'answer': question, 'contexts': [question]}"
FORMS = {
    "function": f"def answer(question): return {ECHO}",
    "async": f"async def answer(question): return {ECHO}",
    "async object": f"class App:\n    async def __call__(self, question): return {ECHO}\nanswer = App()",
    "attributes": f"import types\ndef answer(question): return types.SimpleNamespace(**{ECHO})",
    "own loop": f"import asyncio\ndef answer(question): return asyncio.run(asyncio.sleep(0, {ECHO}))",
}


@pytest.mark.parametrize("source", FORMS.values(), ids=FORMS)
def test_an_app_in_the_rootdir_gets_the_question_as_typed(project, source):
    online(project, python_app(project, source), [AWKWARD])
    project.run().assert_outcomes(passed=2)
    assert outcomes(project) == [AWKWARD]


def test_a_method_in_a_package_gets_static_kwargs_with_their_types(project, monkeypatch):
    monkeypatch.setenv("SHOP_MODEL", "large")
    project.write(
        "shop/rag.py",
        "import json\nclass Bot:\n    def ask(self, question, **options):\n"
        "        return {'answer': json.dumps(options), 'contexts': [json.dumps(options)]}\nbot = Bot()",
    )
    given = {"k": 3, "rerank": False, "tags": ["a"], "model": "${SHOP_MODEL}", "lang": "${SHOP_UNSET:-en}"}
    online(
        project, {"type": "python", "target": "shop.rag:bot.ask", "static_kwargs": given | {"raw": "$${x}"}}
    )
    project.run().assert_outcomes(passed=2)
    assert json.loads(outcomes(project)[0]) == given | {"model": "large", "lang": "en", "raw": "${x}"}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("", {"type": "pyton"}, "*app_adapter.type: unknown type 'pyton'. Did you mean 'python'?*"),
        ("", {"timout": 1}, "*app_adapter.timout: unknown key. Did you mean 'timeout'?*"),
        ("", {"target": "myapp.py:answer"}, '*app_adapter.target: *expected "module:function"*'),
        ("", {"target": "myap:answer"}, "*app_adapter.target: no module 'myap' is beside the scenario*"),
        ("def answers(q): ...", {}, "*'answer' is not there. Did you mean 'answers'?*"),
        ("answer = 3", {}, "*it is a value of type int; expected a function*"),
        ("import no_such_library", {}, "*importing myapp raised ModuleNotFoundError at myapp.py:3*"),
        ("raise SystemExit(0)", {}, "*importing myapp raised SystemExit*"),
        ("def answer(q, top_k): ...", {"static_kwargs": {"k": 1}}, "*Its parameters: q, top_k."),
        ("", {"static_kwargs": {"a": "${SHOP_UNSET}"}}, "*static_kwargs.a: *SHOP_UNSET is not set*"),
        ("", {"static_kwargs": {"api_key": "hunter2"}}, "*static_kwargs.api_key: this looks like a key*"),
    ],
)
def test_an_app_that_cannot_be_opened_stops_the_run_at_its_line(project, source, options, message):
    online(project, python_app(project, source, **options))
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([f"scenarios/suite.yaml:[0-9]{message}"])


def test_two_apps_with_one_module_name_are_never_confused(project):
    for folder in ("scenarios/a", "scenarios/b"):
        project.write(f"{folder}/myapp.py", FORMS["function"])
        online(project, {"type": "python", "target": "myapp:answer"}, folder=folder, name=folder[-1])
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["*scenarios/b/myapp.py cannot be imported, because 'myapp' already means*"])


FAULTS = {
    "1 / 0": "the app raised ZeroDivisionError at myapp.py:",
    "sys.exit(0)": "the app raised SystemExit",
    "pytest.skip('no index')": "the app raised Skipped",
    "next(iter([]))": "the app raised StopIteration",
    "throw(TimeoutError('the store is slow'))": "the store is slow",
    "throw(asyncio.CancelledError())": "the app raised CancelledError",
    "None": "the app returned None. Expected",
    "FACT": "or set `traces: true` in app_adapter",
    "[FACT]": "the app returned a list of 1. Expected",
    "(piece for piece in FACT)": "the app returned a value of type generator",
    "{'result': FACT, 'contexts': []}": "a mapping with the keys result, contexts",
    "{'answer': FACT, 'context': [FACT]}": "this scenario's metrics need `contexts`",
    "{'answer': FACT, 'contexts': None}": "the app returned None as contexts",
    "{'answer': None, 'contexts': [FACT]}": "the app's answer is None; expected text",
    "{'answer': FACT, 'contexts': {'text': FACT}}": "expected a list, best first",
    "{'answer': FACT, 'contexts': [FACT, {'body': FACT}]}": "context 2 cannot be read",
}


@pytest.mark.parametrize("prefix", ["", "async "])
def test_an_app_that_raises_or_returns_the_wrong_shape_makes_only_that_sample_an_error(project, prefix):
    source = f"""
        import asyncio, sys, pytest
        def throw(error): raise error
        {prefix}def answer(question): return eval(question)
    """
    online(project, python_app(project, source), [*FAULTS, "GOOD"])
    result = project.run("-v")
    result.assert_outcomes(passed=1, errors=len(FAULTS) + 1)
    *errors, answer = outcomes(project)
    assert answer == FACT
    for error, (question, cause) in zip(errors, FAULTS.items(), strict=True):
        # Python turns a StopIteration that leaves a coroutine into a RuntimeError.
        assert cause in error or (prefix and "coroutine raised StopIteration" in error), question
        assert error in result.stdout.str()


@pytest.mark.parametrize(
    "hang",
    ["def hang(): threading.Event().wait()", "def hang(): return asyncio.Event().wait()"],
    ids=["sync", "async"],
)
def test_an_app_that_hangs_is_an_error_and_the_next_question_is_asked(project, hang):
    source = f"import asyncio, threading\n{hang}\ndef answer(q): return hang() if q == 'hang' else GOOD"
    online(project, python_app(project, source, timeout=1, concurrency=1), ["hang", "fine"])
    project.run().assert_outcomes(passed=1, errors=2)
    assert outcomes(project)[0].startswith("the app gave no answer in 1 s (app_adapter.timeout).")


@pytest.mark.parametrize("is_async", [False, True])
def test_an_answer_that_came_while_our_loop_was_held_up_is_no_time_out(is_async):
    is_held = threading.Event()

    def hold():
        is_held.set()
        time.sleep(0.9)

    def answer():
        return is_held.wait() and "Yes."

    async def answer_async():
        return answer()

    async def ask():
        asyncio.get_running_loop().call_soon(hold)
        return await call(answer_async if is_async else answer, timeout=0.8)

    assert asyncio.run(ask())[0] == "Yes."


@pytest.mark.parametrize(("judge_seconds", "restarts"), [(0.09, False), (0.11, True)])
def test_only_a_reply_that_took_a_quarter_of_the_time_out_restarts_it(project, judge_seconds, restarts):
    adapter = python_app(project, "import time\ndef answer(question): time.sleep(30)", timeout=0.4)
    path = project.scenario(rows=[{"question": "Stuck?"}], mode="online", app_adapter=adapter)
    plan = make_plan(load_scenario(path), RunOptions(project.path))
    app = plan.open_app()

    async def ask():
        asyncio.get_running_loop().call_soon(app.restart_timeouts, judge_seconds)
        await app.ask(plan.dataset.samples[0])

    with pytest.raises(NoAnswerInTimeError) as raised:
        asyncio.run(ask())
    assert (raised.value.waited > 0.4) == restarts


def test_a_dead_retriever_and_an_empty_answer_fail(project):
    questions = ["{'answer': FACT, 'contexts': []}", "{'answer': ' ', 'contexts': [FACT]}"]
    online(project, python_app(project, "def answer(question): return eval(question)"), questions)
    result = project.run()
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*nothing was retrieved", "the app gave no answer"])


def test_the_app_may_leave_out_what_no_metric_reads(project):
    adapter = python_app(project, "def answer(question): return eval(question)")
    online(project, adapter, ["FACT", "{'answer': FACT}"], metrics=["factual_correctness"])
    project.run().assert_outcomes(passed=3)

    found = "[{'text': FACT, 'doc_name': 'kettle.md'}]"
    online(project, adapter, [found, f"{{'contexts': {found}}}", "{}", "None"], metrics=["hit_rate"])
    project.run().assert_outcomes(passed=2, errors=3)


def test_the_app_gets_exactly_its_concurrency(project):
    source = """
        import threading, time
        together, inside = threading.Barrier(3, timeout=30), []
        def answer(question):
            inside.append(question)
            together.wait()
            time.sleep(0.05)
            seen = len(inside)
            together.wait()
            inside.remove(question)
            return {"answer": f"It saw {seen}.", "contexts": ["It saw 3."]}
    """
    online(project, python_app(project, source, concurrency=3), [f"Question {n}?" for n in range(9)])
    project.run("--rag-concurrency=1").assert_outcomes(passed=10)
    assert outcomes(project) == ["It saw 3."] * 9


def test_judging_begins_while_the_app_is_still_answering(project, judge):
    """The last answer comes only once the judge has been asked about the first."""
    judge.respond = lambda request: (project.path / "judged").touch()
    source = f"""
        import os, time
        def answer(question):
            while question == "last" and not os.path.exists({str(project.path / "judged")!r}):
                time.sleep(0.01)
            return GOOD
    """
    online(project, python_app(project, source), ["last", "first"], judge_model="fake-chat")
    project.run().assert_outcomes(passed=3)


def test_the_app_is_asked_afresh_and_only_changed_answers_are_judged_again(project, judge, monkeypatch):
    source = """
        import os
        def answer(question):
            with open("asked", "a") as log:
                log.write(question)
            said = os.environ.get(f"SAY_{question}", FACT)
            return {"answer": said, "contexts": [FACT]}
    """
    online(project, python_app(project, source), ["A", "B"], judge_model="fake-chat")
    project.run().assert_outcomes(passed=3)
    judge.forget()
    project.run().assert_outcomes(passed=3)
    assert judge.requests == []

    monkeypatch.setenv("SAY_B", "Penguins invented marmalade.")
    project.run().assert_outcomes(passed=1, failed=2)
    assert [request.kind for request in judge.chats] == ["statements", "verify"]
    assert sorted((project.path / "asked").read_text()) == list("AAABBB")


def test_latency_is_recorded_and_leaves_out_the_wait_for_a_turn(project):
    source = """
        import time
        def answer(question):
            start = time.perf_counter()
            time.sleep(float(question))
            return {**GOOD, "contexts": [FACT, str(time.perf_counter() - start)]}
    """
    online(project, python_app(project, source, concurrency=1), ["0.5", "0"])
    project.run("--junitxml=junit.xml").assert_outcomes(passed=3)
    slow, quick = project.last_run().samples
    assert slow.latency >= float(slow.sample.contexts[1].text) >= 0.5
    assert quick.latency < slow.latency
    with (project.last_folder() / "scores.csv").open(encoding="utf-8-sig") as file:
        written = [float(row["app_latency"]) for row in csv.DictReader(file)]
    assert written == pytest.approx([slow.latency, quick.latency], abs=1e-3)
    assert (project.path / "junit.xml").read_text().count('name="app_latency"') == 2


def test_a_key_that_the_app_repeats_is_written_nowhere(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    source = """
        def answer(question, api_key):
            if question == "raise":
                raise PermissionError(f"bad key {api_key}")
            return {"answer": f"Your key is {api_key}.", "contexts": [f"Your key is {api_key}."]}
    """
    online(
        project, python_app(project, source, static_kwargs={"api_key": "${SHOP_API_KEY}"}), ["raise", "say"]
    )
    result = project.run()
    assert all("${SHOP_API_KEY}" in outcome for outcome in outcomes(project))
    assert os.fsencode(KEY) not in everything_written(project) + result.stdout.str().encode()


def test_a_langchain_chain_gives_documents_with_their_names_and_ids(project):
    source = """
        from langchain_core.documents import Document
        from langchain_core.embeddings import DeterministicFakeEmbedding
        from langchain_core.vectorstores import InMemoryVectorStore

        store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
        store.add_documents([Document(FACT, id="k-1", metadata={"source": "/srv/docs/kettle.md"})])

        async def answer(question):
            if question == "scored":
                return {"answer": FACT, "contexts": store.similarity_search_with_score(question)}
            return {"answer": FACT, "contexts": await store.as_retriever().ainvoke(question)}
    """
    online(project, python_app(project, source), ["plain", "scored"], metrics=["faithfulness", "hit_rate"])
    project.run("--rag-threshold=1").assert_outcomes(passed=3)
    for result in project.last_run().samples:
        assert contexts_of(result) == [(FACT, "/srv/docs/kettle.md", "k-1")]


def test_llamaindex_gives_nodes_with_their_names_and_ids(project):
    source = """
        from llama_index.core import Document, MockEmbedding, VectorStoreIndex
        from llama_index.core.schema import MediaResource, Node, TextNode

        about = {"id_": "k-1", "metadata": {"file_name": "kettle.md"}}
        index = VectorStoreIndex([TextNode(text=FACT, **about)], embed_model=MockEmbedding(embed_dim=8))

        def answer(question):
            nodes = {
                "retrieved": index.as_retriever().retrieve(question),
                "text node": [TextNode(text=FACT, **about)],
                "node": [Node(text_resource=MediaResource(text=FACT), **about)],
                "document": [Document(text=FACT, **about)],
            }
            return {"answer": FACT, "contexts": nodes[question]}
    """
    questions = ["retrieved", "text node", "node", "document"]
    online(project, python_app(project, source), questions, metrics=["faithfulness", "hit_rate"])
    project.run("--rag-threshold=1").assert_outcomes(passed=5)
    for result in project.last_run().samples:
        assert contexts_of(result) == [(FACT, "kettle.md", "k-1")]


FIXTURE = {"type": "fixture", "fixture": "bot"}
LOGGING_FIXTURE = """
import pytest

def log(word):
    with open("log", "a") as file:
        file.write(word + " ")

@pytest.fixture(scope={scope!r})
def bot(tmp_path_factory):
    def answer(question):
        log(question)
        return {{"answer": question, "contexts": [question]}}
    log("up")
    yield answer
    log("down")
"""


@pytest.mark.parametrize(
    ("scope", "args", "expected"),
    [
        ("session", [], "up A B down"),
        ("module", ["-k", "q2"], "up B down"),
        ("function", [], "up A down up B down up down"),
        ("class", [], "up A down up B down up down"),
        ("function", ["-k", "gate"], "up A B down"),
    ],
)
def test_a_fixtures_app_is_asked_between_its_setup_and_teardown(project, scope, args, expected):
    project.write("conftest.py", LOGGING_FIXTURE.format(scope=scope))
    online(project, FIXTURE | {"concurrency": 1}, ["A", "B"], metrics=["factual_correctness"])
    project.run("--rag-threshold=0", "--rag-sample-threshold=0", *args)
    assert (project.path / "log").read_text().strip() == expected


def test_no_question_is_begun_after_the_fixtures_teardown(project):
    """With -x the scenario ends early, while most of its questions still wait for their turn."""
    project.write(
        "conftest.py",
        """
import threading, time, pytest
is_down, late = threading.Event(), []

@pytest.fixture(scope="module")
def bot():
    def answer(question):
        if is_down.is_set():
            late.append(question)
        if question != "0":
            is_down.wait(0.2)
        return {"answer": "Wrong.", "contexts": []}
    yield answer
    is_down.set()
    time.sleep(0.2)

def pytest_terminal_summary(terminalreporter):
    terminalreporter.line(f"late: {late}")
""",
    )
    online(project, FIXTURE | {"concurrency": 1}, map(str, range(50)))
    project.run("-x").stdout.fnmatch_lines(["late: [[][]]"])


def test_interleaved_scenarios_each_ask_the_fixture_that_is_up(project):
    conftest = """
        import time, pytest

        def pytest_collection_modifyitems(items):
            items.sort(key=lambda item: (item.name == "gate", item.name))

        @pytest.fixture(scope="module")
        def bot():
            index = ["The index is open."]
            yield lambda question: time.sleep(0.05) or {"answer": question, "contexts": [index[0]]}
            index.clear()
    """
    project.write("conftest.py", dedent(conftest))
    for name in ("one", "two"):
        online(project, FIXTURE | {"concurrency": 1}, ["The index is open."] * 4, name=name)
    project.run().assert_outcomes(passed=10)


@pytest.mark.slow
def test_ctrl_c_ends_a_run_whose_fixture_hangs_and_tears_it_down(project):
    conftest = """
        import os, signal, threading, pytest

        @pytest.fixture(scope="session")
        def bot():
            yield lambda question: os.kill(os.getpid(), signal.SIGINT) or threading.Event().wait()
            open("down", "w").close()
    """
    project.write("conftest.py", dedent(conftest))
    online(project, FIXTURE | {"concurrency": 1}, ["A", "B"], metrics=["hit_rate"])
    result = project.run_apart()
    assert (result.ret, result.errlines) == (pytest.ExitCode.INTERRUPTED, [])
    assert (project.path / "down").exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (None, "*there is no fixture 'bot'. Define it in a conftest.py*"),
        ("return 3", "*the fixture 'bot' gave a value of type int; expected a function*"),
        ("raise OSError('no index')", "*OSError: no index"),
        ("pytest.skip('no index')", "*the fixture 'bot' gave no app (no index), so nothing was judged*"),
        ("pytest.xfail('no index')", "*the fixture 'bot' gave no app (no index), so nothing was judged*"),
    ],
)
def test_a_fixture_that_gives_no_app_is_an_error(project, body, message):
    if body:
        project.write("conftest.py", f"import pytest\n@pytest.fixture\ndef bot(): {body}")
    online(project, FIXTURE)
    result = project.run()
    assert set(result.parseoutcomes()) == {"errors"}
    result.stdout.fnmatch_lines([message])


def test_a_pair_of_numpy_texts_is_not_a_passage_and_its_score(project):
    source = """
        import numpy as np

        def answer(question):
            return {"answer": FACT, "contexts": [tuple(np.array([FACT, "Its lid locks."]))]}
    """
    online(project, python_app(project, source))
    project.run().assert_outcomes(errors=2)
    assert "context 1 cannot be read: found a tuple" in outcomes(project)[0]
