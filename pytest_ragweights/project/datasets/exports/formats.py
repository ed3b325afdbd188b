"""The records of each tracing tool's export, as spans and feedback."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from ....core.spans import Span, spans_in_otlp
from ....core.util.json_data import field, first_field
from ..cells import decoded, lookup
from ..table import is_blank
from .feedback import Feedback, is_feedback, read_feedback

SESSION = "session.id"
Record = Mapping[str, Any]
Parts = Iterator[Span | Feedback]

_PAGES = ("data", "runs", "traces", "spans", "observations")
_THREADS = ("session_id", "thread_id", "conversation_id")


def reader_for(record: object) -> Callable[[Record], Parts] | None:
    """What reads the record, or None if it is no tracing tool's."""
    if not isinstance(record, dict):
        return None
    keys = record.keys()
    if "resourceSpans" in keys:
        return spans_in_otlp
    if keys >= {"trace", "trace_id", "spans"} or (
        keys >= {"info", "data"} and field(record["data"], "spans")
    ):
        return _mlflow
    if keys >= {"run_type", "trace_id", "id"}:
        return _langsmith
    if "start_time" in keys and ("context.trace_id" in keys or field(record.get("context"), "trace_id")):
        return _phoenix
    if keys >= {"traceId", "startTime", "type"} or keys >= {"trace_id", "parent_observation_id"}:
        return _langfuse
    if keys >= {"id", "timestamp", "input", "observations"}:
        return _langfuse_trace
    if is_feedback(record):
        return read_feedback
    return _page if any(map(reader_for, _items(record)[:1])) else None


def parts_of(record: object) -> Parts:
    """Raises ValueError for a record of another shape."""
    if (read := reader_for(record)) is None or not isinstance(record, dict):
        if isinstance(record, dict) and (not record or any(record.get(key) == [] for key in _PAGES)):
            return  # an empty page
        raise ValueError("it is no span, trace or feedback of OTLP, Langfuse, LangSmith, Phoenix or MLflow")
    try:
        yield from read({key: value for key, value in record.items() if not is_blank(value)})
    except (AttributeError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(
            f"a field is missing or has another type ({type(error).__name__}: {error})"
        ) from None


def _items(page: Record) -> list[Any]:
    return next((page[key] for key in _PAGES if isinstance(page.get(key), list)), [])


def _page(page: Record) -> Parts:
    for record in _items(page):
        yield from parts_of(record)


def _seconds(time: Any) -> float:
    if isinstance(time, int | float):  # pandas writes milliseconds
        return next((time / unit for unit in (1, 1e3, 1e6) if time / unit < 1e11), time / 1e9)
    moment = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _span(ids: tuple[Any, Any, Any], record: Record, attributes: Record, error: Any) -> Span:
    start = _seconds(first_field(record, "start_time", "startTime", "timestamp") or record["start_time"])
    end = first_field(record, "end_time", "endTime")
    return Span(
        trace_id=str(ids[0]),
        span_id=str(ids[1]),
        parent_id=str(ids[2] or ""),
        name=str(record.get("name", "")),
        start=start,
        end=_seconds(end) if end else start,
        attributes={key: value for key, value in attributes.items() if value is not None},
        error=str(error or ""),
    )


def _langfuse(record: Record) -> Parts:
    attributes = {f"langfuse.observation.{key}": record.get(key) for key in ("type", "input", "output")} | {
        "langfuse.observation.usage_details": first_field(record, "usageDetails", "usage_details"),
        SESSION: first_field(record, "sessionId", "session_id"),
    }
    parent = first_field(record, "parentObservationId", "parent_observation_id")
    message = first_field(record, "statusMessage", "status_message") or "it failed"
    ids = record.get("traceId") or record["trace_id"], record["id"], parent
    yield _span(ids, record, attributes, record.get("level") == "ERROR" and message)


def _langfuse_trace(trace: Record) -> Parts:
    """A whole trace, which has an input and output of its own. In a list, its parts are only ids."""
    yield from _langfuse({**trace, "traceId": trace["id"]})
    for observation in trace["observations"]:
        if isinstance(observation, dict):
            parent = observation.get("parentObservationId") or trace["id"]
            yield from parts_of(observation | {"parentObservationId": parent})
    for score in trace.get("scores", ()):
        yield from read_feedback(score, trace["id"]) if isinstance(score, dict) else ()


def _langsmith(run: Record) -> Parts:
    extra, given, result = (decoded(run.get(key)) or {} for key in ("extra", "inputs", "outputs"))
    attributes = {
        "gen_ai.operation.name": run["run_type"],
        "input.value": given["input"] if given.keys() == {"input"} else given or None,
        "output.value": result["output"] if result.keys() == {"output"} else result or None,
        "llm.tools.": field(extra.get("invocation_params"), "tools"),
        SESSION: first_field(extra.get("metadata"), *_THREADS),  # the run's own `session_id` is its project
    }
    if isinstance(usage := lookup(result, "generations.0.0.message.kwargs.usage_metadata"), dict):
        attributes |= {f"gen_ai.usage.{name}": count for name, count in usage.items()}
    for name in ("prompt", "completion", "total"):
        attributes[f"llm.token_count.{name}"] = run.get(f"{name}_tokens") or None
    yield _span((run["trace_id"], run["id"], run.get("parent_run_id")), run, attributes, run.get("error"))
    for name, stats in (decoded(run.get("feedback_stats")) or {}).items():
        for value in stats.get("values") or [stats.get("avg")]:
            yield Feedback(str(run["trace_id"]), name, value)
    for child in run.get("child_runs") or ():
        yield from parts_of(child)


def _phoenix(record: Record) -> Parts:
    """A span as the client lists it, or a row of its dataframe."""
    flat = dict(_flattened(record, ""))
    attributes = {key[11:]: value for key, value in flat.items() if key.startswith("attributes.")}
    attributes["openinference.span.kind"] = record.get("span_kind")
    ids = flat["context.trace_id"], flat["context.span_id"], record.get("parent_id")
    has_failed = record.get("status_code") == "ERROR"
    yield _span(ids, record, attributes, has_failed and record.get("status_message", "it failed"))


def _flattened(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    may_be_nested = path.count(".") < 2 or path.endswith(("documents", "_messages", "llm.tools"))
    value = decoded(value) if may_be_nested else value
    if isinstance(value, dict | list) and not path.endswith("metadata"):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(item, f"{path}.{key}" if path else str(key))
    elif not is_blank(value):
        yield path, int(value) if isinstance(value, float) and value.is_integer() else value


def _mlflow(record: Record) -> Parts:
    """A trace, or a row of `search_traces()`, which holds one."""
    trace = decoded(record.get("trace", record))
    info = trace["info"]
    session = field(info.get("trace_metadata"), "mlflow.trace.session")
    for span in trace["data"]["spans"]:
        status = span.get("status") or {}
        times = {"start_time": span["start_time_unix_nano"], "end_time": span["end_time_unix_nano"]}
        yield _span(
            (info["trace_id"], span["span_id"], span.get("parent_span_id")),
            span | times,
            {SESSION: session} | span["attributes"],
            "ERROR" in str(status.get("code")) and (status.get("message") or "it failed"),
        )
    for assessment in info.get("assessments") or ():
        yield from read_feedback(assessment, info["trace_id"])
