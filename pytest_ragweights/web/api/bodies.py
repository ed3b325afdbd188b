"""What a request holds, and what comes back. The descriptions become the API's docs."""

import re
import secrets
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from ...core.contexts import to_context
from ...core.expectations import (
    EXPECT_SCHEMA,
    ExpectationCount,
    ExpectationName,
    ExpectationResult,
    RefusalRates,
    RefusalResult,
)
from ...core.results import Check, Counts, MetricResult, Outcome, SampleResult, Setup, Usage
from ...core.samples import Context
from ...core.scenario import JudgeMethod, Weight
from ...core.steps import given_steps, read_steps
from ...core.turns import Turn, read_turns
from ...core.util.text import normal_name, whole_characters
from ...models.own_client import runs_code

MAX_CONTEXTS = 100
MAX_METADATA = 50
MAX_STEPS = 1000
# With `session-` before it, it is a scenario_name.
_SESSION_ID_BYTES = 192


def _mended(value: Any) -> Any:
    return whole_characters(value) if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else _mended(value)


def _id_as_text(value: Any) -> Any:
    return value if isinstance(value, bool) else _as_text(value)


def _readable_steps(items: list[Any]) -> list[Any]:
    read_steps(items)
    return items


def _folder_safe(name: str) -> str:
    name = normal_name(name)
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("it names a folder: use letters, digits and _, and after the first also . and -")
    if len(name.encode()) > _SESSION_ID_BYTES:
        raise ValueError(f"it names a folder: make it shorter than {_SESSION_ID_BYTES} bytes")
    return name


Text = Annotated[str, BeforeValidator(_mended)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Passage = Annotated[Context, BeforeValidator(to_context, json_schema_input_type=str | Context)]
Passages = Annotated[
    list[Passage],
    Field(max_length=MAX_CONTEXTS),
    BeforeValidator(_as_list, json_schema_input_type=list[str | Context] | str),
]
Steps = Annotated[list[Any], Field(max_length=MAX_STEPS), AfterValidator(_readable_steps)]
History = Annotated[tuple[Turn, ...], BeforeValidator(read_turns, json_schema_input_type=list[Turn])]
Metadata = Annotated[
    dict[Name, Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]],
    Field(max_length=MAX_METADATA),
]
SessionId = Annotated[str, Field(max_length=64), AfterValidator(_folder_safe)]

_EXAMPLE: dict[str, Any] = {
    "question": "How long does the battery take to charge?",
    "answer": "It charges in four hours. It comes with a spare charger.",
    "contexts": ["The battery charges in four hours from a wall socket."],
    "metrics": ["faithfulness"],
    "judge_model": "lexical",
}


def _expectation(name: ExpectationName) -> Any:
    """A field whose value is read as a dataset's cell is."""
    schema = dict(EXPECT_SCHEMA["properties"][name])
    return Field(None, description=schema.pop("description"), json_schema_extra=schema)


def _no_function(name: str) -> str:
    if runs_code(name):
        raise ValueError("a request cannot name a Python function. Leave this out to use the server's model")
    return name


ModelName = Annotated[Name, AfterValidator(_no_function)]


class ScoreRequest(BaseModel):
    """One answer to judge. A setting that is left out or null is the session's, else the server's."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    question: Annotated[Text, AfterValidator(_not_blank)] = Field(description="What the user asked.")
    history: History | None = Field(None, description="The turns before the question, oldest first.")
    answer: Text = Field(
        description="What the app replied. Its reasoning is not judged. An empty answer gets the worst value."
    )
    contexts: Passages | None = Field(
        None, description=f"Up to {MAX_CONTEXTS} retrieved passages. An empty list gets the worst value."
    )
    steps: Steps | None = Field(
        None, description="What an agent did, each with kind, name, input and output."
    )
    tool_calls: Steps | None = Field(
        None, description="The tools that it called: names, or calls like steps."
    )
    ground_truth: Text | None = Field(None, description="Without it, the metrics that need it do not apply.")
    metrics: list[Name] | None = Field(
        None,
        max_length=50,
        description="By default, the usual ones that fit what was sent. [] leaves only the expectations.",
    )
    rubrics: dict[Name, Text] | None = Field(
        None, max_length=50, description="More metrics: by name, a sentence for the LLM judge."
    )
    latency: Annotated[Weight, Field(strict=True)] | None = Field(
        None, description="The seconds that the app took."
    )
    expect: Annotated[dict[str, Any], WithJsonSchema(EXPECT_SCHEMA)] | None = Field(
        None, description="The expect_ fields, without their prefix. An unmet one fails the answer."
    )
    expect_refusal: Any = _expectation("refusal")
    expect_contains: Any = _expectation("contains")
    expect_contains_any: Any = _expectation("contains_any")
    expect_not_contains: Any = _expectation("not_contains")
    expect_matches: Any = _expectation("matches")
    expect_json: Any = _expectation("json")
    expect_citation: Any = _expectation("citation")
    expect_max_latency: Any = _expectation("max_latency")
    expect_rubric: Any = _expectation("rubric")
    expect_facts: Any = _expectation("facts")
    expect_tools: Any = _expectation("tools")
    expect_no_tools: Any = _expectation("no_tools")
    expect_max_steps: Any = _expectation("max_steps")
    expect_not_retrieved: Any = _expectation("not_retrieved")
    expect_retrieval: Any = _expectation("retrieval")
    metric_weights: dict[Name, Annotated[Weight, Field(strict=True)]] | None = Field(
        None, description="Unlisted metrics weigh 1."
    )
    judge_model: ModelName | None = Field(
        None, description="A model at the server's endpoint, lexical or local."
    )
    embedding_model: ModelName | None = Field(None, description="A model at the server's endpoint, or local.")
    judge_language: Name | None = Field(None, description="The language of the judge's prompts: en or zh.")
    judge_method: JudgeMethod | None = Field(None, description="ragas, or compact for fewer requests.")
    session_id: SessionId | None = Field(
        None, description="Calls that share it add up to one stored run. Letters, digits, _ . and -."
    )
    sample_id: Annotated[Name, BeforeValidator(_id_as_text), AfterValidator(normal_name)] | None = Field(
        None, description="By default a new one. In a session, a call replaces the earlier one with this id."
    )
    doc_name: Name | None = Field(None, description="The document that the question is about.")
    metadata: Metadata | None = Field(None, description="Labels that a session's report can group by.")

    @model_validator(mode="after")
    def _read_steps(self) -> Self:
        steps = given_steps(dict(self))
        self.steps, self.tool_calls = None if steps is None else list(steps), None
        return self


def new_id() -> str:
    return secrets.token_hex(12)


class Score(BaseModel):
    """One judged answer."""

    scores: dict[str, float | None] = Field(description="Null where a metric does not apply or failed.")
    weighted_score: float | None = Field(description="Null exactly when `error` is set.")
    verdict: Outcome = Field(description="Against the sample thresholds and the expectations.")
    error: str | None = Field(description="Why the answer could not be judged.")
    evidence: dict[str, MetricResult] = Field(description="By metric: the judge's verdicts and reasons.")
    reasoning: str = Field("", description="What was taken out of the answer, such as a <think> block.")
    expectations: tuple[ExpectationResult, ...] = Field((), description="What was expected, and what came.")
    refusal: RefusalResult | None = Field(None, description="Null for a plain answer to a plain question.")
    checks: tuple[Check, ...] = Field(description="Each threshold that the answer was held to.")
    sample_id: str
    session_id: str | None
    judge_model: str | None
    embedding_model: str | None
    judge_language: str
    judge_method: JudgeMethod = "ragas"
    usage: Usage = Field(description="What this call cost.")
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, result: SampleResult, setup: Setup, usage: Usage, session_id: str | None) -> "Score":
        smoke = f"`{setup.judge_model}` is a smoke check. It cannot stand in for an LLM as the judge."
        return cls(
            scores={name: metric.value for name, metric in result.metrics.items()},
            weighted_score=result.weighted_score,
            verdict="error" if result.error else "failed" if result.falls_short else "passed",
            error=result.error or None,
            evidence=result.metrics,
            reasoning=result.sample.reasoning,
            expectations=result.expectations,
            refusal=result.refusal,
            checks=result.checks,
            sample_id=result.sample.sample_id,
            session_id=session_id,
            judge_model=setup.judge_model,
            embedding_model=setup.embedding_model,
            judge_language=setup.judge_language,
            judge_method=setup.judge_method,
            usage=usage,
            warnings=(*setup.notes, *([smoke] if setup.keyless_version else [])),
        )


class Job(BaseModel):
    """An answer that is judged in the background."""

    job_id: str
    status: Literal["pending", "done", "error"] = Field(description="error: the answer was not judged.")
    url: str = Field(description="Where to poll.")
    result: Score | None = Field(description="Null while the job is pending.")
    waiting_for: str | None = Field(None, description="What the server lacks to judge a pending job.")


class SessionEntry(BaseModel):
    """A session, in the list of them."""

    session_id: str
    started_at: datetime
    samples: int


class Session(BaseModel):
    """What a session's calls add up to."""

    session_id: str
    verdict: Outcome | None = Field(description="As a run's. Null while any call is pending.")
    weighted_score: float | None = Field(description="The mean over the samples that were judged.")
    metric_means: dict[str, float | None]
    refusals: RefusalRates | None = Field(None, description="Null unless some call says whether to decline.")
    expectations: dict[ExpectationName, ExpectationCount] = Field(
        {}, description="How many of each were met."
    )
    counts: Counts = Field(description="`not_run` counts the calls that are pending.")
    checks: tuple[Check, ...] = Field(description="Coverage, and each threshold on a mean.")
    errors: dict[str, str] = Field(description="By sample_id. Send one again with its id to replace it.")
    usage: Usage
    run_folder: str = Field(description="The stored run, from the served folder.")
    report_url: str
    warnings: tuple[str, ...] = ()


class FieldProblem(BaseModel):
    """What is wrong with one field."""

    loc: list[str | int] = Field(description='The path to the field, such as ["body", "contexts", 2].')
    msg: str
    type: str


class Invalid(BaseModel):
    """The body of a 422."""

    detail: list[FieldProblem]


class ErrorBody(BaseModel):
    """The body of any other error."""

    detail: str
