"""The `rag_judge` fixture."""

import inspect
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NotRequired, TypedDict, Unpack

import pytest

from ..core.contexts import listed, to_context
from ..core.errors import InputError, suggest
from ..core.expectations import WITHOUT_ANSWER
from ..core.results import DEFAULT_SOURCE, SampleResult, Threshold
from ..core.samples import Sample
from ..core.scenario import KeyPath
from ..core.steps import given_steps
from ..core.turns import read_turns, split_question
from ..core.util.text import whole_characters
from ..metrics.expectations.columns import expectation_of
from ..metrics.expectations.reading import ARGUMENTS, as_metadata
from ..metrics.metric import Metric
from ..metrics.outcomes import APP_PARTS, LATENCY, has
from ..models.choice import is_judge_named
from ..project.validation import validate
from ..run.evaluation import Evaluation
from ..run.plan import Plan, plan_for_sample
from ..views.text.failures import sample_failure
from .session import rag_session
from .settings import resolve_options


class Answer(TypedDict):
    question: str | Sequence[Any]  # or a conversation's messages, which end with the question
    history: NotRequired[Sequence[Any]]
    answer: NotRequired[str]
    contexts: NotRequired[Sequence[Any]]
    ground_truth: NotRequired[str]
    doc_name: NotRequired[str]
    source_chunk_ids: NotRequired[Sequence[str]]
    metadata: NotRequired[Mapping[str, str]]
    latency: NotRequired[float]  # the seconds that the app took
    steps: NotRequired[Sequence[Any]]
    tool_calls: NotRequired[Sequence[Any]]
    expect: NotRequired[Mapping[str, Any]]  # those below, without their prefix
    expect_refusal: NotRequired[bool]
    expect_contains: NotRequired[str | Sequence[str]]
    expect_contains_any: NotRequired[str | Sequence[str]]
    expect_not_contains: NotRequired[str | Sequence[str]]
    expect_matches: NotRequired[str]
    expect_json: NotRequired[bool | Mapping[str, Any]]
    expect_citation: NotRequired[bool | str | Sequence[str]]
    expect_max_latency: NotRequired[float]
    expect_rubric: NotRequired[str]
    expect_facts: NotRequired[str | Sequence[str]]
    expect_tools: NotRequired[str | Sequence[Any] | Mapping[str, Any]]
    expect_no_tools: NotRequired[bool | str | Sequence[Any] | Mapping[str, Any]]
    expect_max_steps: NotRequired[int]
    expect_not_retrieved: NotRequired[str | Sequence[str]]
    expect_retrieval: NotRequired[bool]
    metrics: NotRequired[Sequence[str]]
    rubrics: NotRequired[Mapping[str, str]]
    metric_weights: NotRequired[Mapping[str, float]]
    thresholds: NotRequired[Mapping[str, float]]
    judge_model: NotRequired[str]
    embedding_model: NotRequired[str]
    judge_language: NotRequired[str]
    judge_method: NotRequired[str]
    judge: NotRequired[Mapping[str, Any]]
    embeddings: NotRequired[Mapping[str, Any]]


@dataclass(frozen=True)
class Judgement:
    scores: dict[str, float | None]
    weighted_score: float
    passed: bool
    evidence: dict[str, dict[str, Any]]  # by metric, as in evidence.jsonl
    reasoning: str = ""  # what was taken out of the answer, such as a <think> block
    expectations: list[dict[str, Any]] = field(default_factory=list)  # as in evidence.jsonl
    refusal: dict[str, Any] | None = None  # likewise; None for a plain answer to a plain question

    def __bool__(self) -> bool:
        """Whether it passed. Without this, `assert rag_judge.score(...)` would pass whatever the score."""
        return self.passed


class RagJudge:
    """What the `rag_judge` fixture gives a test.

    `check` fails the test below the sample thresholds; `score` does not. A judge fault fails both.
    """

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._session = rag_session(item.config)
        self._coroutines: list[Coroutine[Any, Any, Judgement]] = []
        self._calls = self._unfinished = 0
        self._has_failed = False

    def check(self, **answer: Unpack[Answer]) -> Judgement:
        __tracebackhide__ = True
        evaluation, sample = self._start(dict(answer))
        return self._conclude(evaluation, evaluation.results([sample])[0], enforce=True)

    def score(self, **answer: Unpack[Answer]) -> Judgement:
        __tracebackhide__ = True
        evaluation, sample = self._start(dict(answer))
        return self._conclude(evaluation, evaluation.results([sample])[0], enforce=False)

    def acheck(self, **answer: Unpack[Answer]) -> Coroutine[Any, Any, Judgement]:
        self._coroutines.append(self._judge_later(dict(answer), enforce=True))
        return self._coroutines[-1]

    def ascore(self, **answer: Unpack[Answer]) -> Coroutine[Any, Any, Judgement]:
        self._coroutines.append(self._judge_later(dict(answer), enforce=False))
        return self._coroutines[-1]

    def close(self) -> None:
        """Fail the test if a call was never awaited.

        Python only warns, and nothing would have been judged.
        """
        forgotten = [c for c in self._coroutines if inspect.getcoroutinestate(c) == inspect.CORO_CREATED]
        for coroutine in forgotten:
            coroutine.close()
        if forgotten:
            pytest.fail("rag_judge: acheck or ascore was never awaited, so it judged nothing.", pytrace=False)
        # When one of several fails, the test ends and abandons the others: that needs no second report.
        if self._unfinished and not self._has_failed:
            pytest.fail("rag_judge: acheck or ascore was started, but not awaited to its end.", pytrace=False)

    async def _judge_later(self, given: dict[str, Any], *, enforce: bool) -> Judgement:
        __tracebackhide__ = True
        self._unfinished += 1
        try:
            evaluation, sample = self._start(given)
            judgement = self._conclude(evaluation, await evaluation.result_later(sample), enforce=enforce)
        except (Exception, pytest.fail.Exception):
            self._has_failed = True
            raise
        self._unfinished -= 1
        return judgement

    def _start(self, given: dict[str, Any]) -> tuple[Evaluation, Sample]:
        __tracebackhide__ = True
        try:
            self._calls += 1
            sample = _sample_of(given, self._item.name + (f" ({self._calls})" if self._calls > 1 else ""))
            settings = {
                name: value
                for name, value in given.items()
                if name not in (*Sample.model_fields, "tool_calls", *ARGUMENTS)
            }
            settings["thresholds"] = {"sample": given.get("thresholds", {})}
            options = resolve_options(self._item.config, self._item.ihook)
            names = settings.setdefault("metrics", _default_metrics(given, sample, options.judge_model))
            for metric in options.metrics.values():
                if isinstance(names, list | tuple) and metric.name in names:
                    _require_needs(metric, sample, given)
            plan = plan_for_sample("rag_judge", sample, settings, options)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        plan = _as_part_of_its_file(plan, self._item)
        evaluation = Evaluation(plan, self._session.scheduler, listener=self._session.listen)
        # The calls of one file, or of one class, make one run if they are judged alike.
        evaluation.key = plan.setup.model_dump_json(exclude={"notes"})
        evaluation.announce(node_id=self._item.nodeid)
        return evaluation, sample

    def _conclude(self, evaluation: Evaluation, result: SampleResult, *, enforce: bool) -> Judgement:
        __tracebackhide__ = True
        if result.weighted_score is None:
            pytest.fail(f"not judged: {result.error}", pytrace=False)
        scores = {name: metric.value for name, metric in result.metrics.items()}
        self._item.user_properties += [("weighted_score", result.weighted_score), *scores.items()]
        if enforce and result.outcome != "passed":
            pytest.fail(sample_failure(evaluation.draws.setup(), result), pytrace=False)
        evidence = result.model_dump(mode="json", include={"metrics"})["metrics"]
        return Judgement(
            scores,
            result.weighted_score,
            result.outcome == "passed",
            evidence,
            result.sample.reasoning,
            [expectation.model_dump(mode="json") for expectation in result.expectations],
            result.refusal.model_dump(mode="json") if result.refusal else None,
        )


def _as_part_of_its_file(plan: Plan, item: pytest.Item) -> Plan:
    """The plan as the summary shows it. A call has no gate, so the thresholds on means are left out."""
    setup, place = plan.setup, item.nodeid.rpartition(f"::{item.name}")[0]
    means = {"scenario": {}, "docs": {}, "coverage": Threshold(value=1, source=DEFAULT_SOURCE)}
    shown = {
        "scenario_name": f"rag_judge in {place} ({', '.join(setup.metric_names) or 'expectations'})",
        "scenario_file": place.partition("::")[0],
        "thresholds": setup.thresholds.model_copy(update=means),
    }
    return replace(plan, setup=setup.model_copy(update=shown))


def _default_metrics(given: Mapping[str, Any], sample: Sample, flag: str | None) -> list[str]:
    """The metrics of a call that names none.

    Adding an expectation to a call must not switch off a faithfulness that can run.
    """
    has_others = given.get("rubrics") or any(map(expectation_of, sample.metadata))
    can_run = "contexts" in given and is_judge_named(given.get("judge_model") or flag)
    return [] if has_others and not can_run else ["faithfulness"]


def _sample_of(given: Mapping[str, Any], sample_id: str) -> Sample:
    for name in given:
        if name not in Answer.__annotations__:
            raise InputError(f"rag_judge: unknown argument {name!r}. {suggest(name, Answer.__annotations__)}")
    fields = {name: _whole(given[name]) for name in Sample.model_fields if name in given}
    contexts = fields.get("contexts", [])
    if (items := listed(contexts)) is None:
        raise InputError(
            f"rag_judge: contexts: found {type(contexts).__name__}; expected a list, best first."
        )
    try:
        fields["contexts"] = [to_context(item) for item in items]
    except ValueError as error:
        raise InputError(f"rag_judge: contexts: {error}") from None
    try:
        fields["steps"] = given_steps(given)
    except ValueError as error:
        raise InputError(f"rag_judge: {error}.") from None
    sample = validate(Sample, {"sample_id": sample_id, **fields, **_conversation(given)}, _here)
    try:
        cells = as_metadata(given)
    except InputError as error:
        raise error.replace(place=f"rag_judge: {error.place}") from None
    if "answer" not in given and (reading := {c for c in cells if expectation_of(c) not in WITHOUT_ANSWER}):
        raise InputError(f"rag_judge: {min(reading)} needs answer=. Pass it.")
    if sample.latency is not None:
        cells[LATENCY] = str(sample.latency)
    return sample.model_copy(update={"metadata": sample.metadata | cells})


def _whole(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _whole(item) for key, item in value.items()}
    return whole_characters(value) if isinstance(value, str) else value


def _conversation(given: Mapping[str, Any]) -> dict[str, Any]:
    question, history = given.get("question"), given.get("history")
    name = "question" if isinstance(question, list | tuple) else "history"
    try:
        if not isinstance(question, list | tuple):
            return {"history": read_turns(history)}
        if history:
            raise ValueError("a list of messages holds the earlier turns, so give no history=")
        turns, question = split_question(question)
        return {"history": turns, "question": question}
    except ValueError as error:
        raise InputError(f"rag_judge: {name}: {error}.") from None


def _require_needs(metric: Metric, sample: Sample, given: Mapping[str, Any]) -> None:
    """Raise if the call leaves out a part that a metric needs.

    An empty answer or context list is the app's failure, and is scored.
    """
    for need in metric.needs:
        if not (need in given if need in APP_PARTS else has(sample, need)):
            argument = f"{need}=" if need in Answer.__annotations__ else f"metadata={{{need!r}: ...}}"
            wanted = "doc_name= or source_chunk_ids=" if need == "source" else argument
            raise InputError(f"rag_judge: {metric.name} needs {wanted}. Pass it, or choose other metrics=.")


def _here(_: KeyPath) -> str:
    return "rag_judge"
