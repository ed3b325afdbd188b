"""A span as plain data, and what it says under each of five conventions.

They are OpenInference, OpenLLMetry, OpenTelemetry's GenAI, Langfuse and MLflow.
"""

import ast
import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .app_usage import AppUsage, read_usage
from .steps import StepKind
from .util.dotted_paths import decode_json, follow
from .util.json_data import first_field, scalars

REDACTED = re.compile(r"__REDACTED__|[\[<]?(?:redacted|masked)[\]>]?|<fully masked.*>|\*{3,}", re.IGNORECASE)

_KIND_KEYS = (
    *("openinference.span.kind", "langfuse.observation.type", "mlflow.spanType"),
    *("gen_ai.operation.name", "llm.request.type", "traceloop.span.kind"),
)
_KINDS: dict[str, StepKind] = {
    **dict.fromkeys(("llm", "chat", "chat_model", "generation", "completion", "text_completion"), "llm"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "vector_db_retrieve"), "retriever"),
    **dict.fromkeys(("reranker", "rerank"), "reranker"),
    "generate_content": "llm",
}
_NAME_KEYS = ("tool.name", "gen_ai.tool.name", "traceloop.entity.name")
_INPUT_KEYS = (
    *("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "reranker.query", "input.value"),
    *("traceloop.entity.input", "langfuse.observation.input", "mlflow.spanInputs"),
)
_OUTPUT_KEYS = (
    *("gen_ai.tool.call.result", "gen_ai.retrieval.documents", "output.value", "traceloop.entity.output"),
    *("langfuse.observation.output", "mlflow.spanOutputs", "gen_ai.output.messages"),
)
# The first that a span has is its prompt. The input may only be the prompt's variables.
_PROMPTS = (
    re.compile(r"llm\.input_messages\.(\d+)\..*(?:content|text)"),
    re.compile(r"gen_ai\.(?:system_instructions|input\.messages)()"),
    re.compile(r"(?:gen_ai\.prompt|llm\.prompts)(?:\.(\d+)\.(?:content|user|prompt\.text))?"),
)
_REPLY = re.compile(r"(?:llm\.output_messages|gen_ai\.completion)\.(\d+)\..*(?:content|text)")
_DOCUMENT = re.compile(r"(?:retrieval\.documents|reranker\.output_documents)\.(\d+)\.document\.(\w+)")
_TOOLS_OFFERED = re.compile(
    r"llm\.tools\.|llm\.request\.functions\.|gen_ai\.tool\.definitions|mlflow\.chat\.tools"
)
_TOOL_CALL = re.compile(
    r"((?:llm\.output_messages|gen_ai\.completion)\.\d+\.(?:message\.)?tool_calls\.\d+)\.(?:.*\.)?(\w+)"
)
_GIVEN_MESSAGE = re.compile(r"((?:llm\.input_messages|gen_ai\.prompt)\.\d+)\.(?:message\.)?(\w+)")
_CALL_TYPES = ("tool_call", "tool_use", "function", "function_call")
_ARGUMENTS = ("arguments", "args", "input")
_RESULT_TYPES = ("tool_call_response", "tool_result", "function_call_output")
_LIST_KEYS = (
    "documents",
    "docs",
    "source_nodes",
    "nodes",
    "chunks",
    "contexts",
    "passages",
    "hits",
    "matches",
)
_COUNTS = ("prompt", "completion", "total")
_SERVER_KINDS = (2, "SPAN_KIND_SERVER")


@dataclass(frozen=True, eq=False)
class Span:
    trace_id: str
    span_id: str
    parent_id: str  # empty for a root
    name: str
    start: float  # in seconds
    end: float
    attributes: Mapping[str, Any] = field(default_factory=dict)  # by dotted key
    events: Sequence[tuple[str, Mapping[str, Any]]] = ()
    dropped: int = 0  # attributes and events that the SDK left out
    error: str = ""
    is_server: bool = False  # it covers a whole request

    @property
    def kind(self) -> StepKind:
        written = (str(self.attributes.get(key, "")).strip('"').lower() for key in _KIND_KEYS)
        if kind := next((_KINDS[name] for name in written if name in _KINDS), None):
            return kind
        is_task = "traceloop.span.kind" in self.attributes and re.search(
            "retriever", self.name, re.IGNORECASE
        )
        return "retriever" if is_task or self._query_results() else "other"

    @property
    def step_name(self) -> str:
        return str(self._first(_NAME_KEYS) or self.name)

    @property
    def input(self) -> Any:
        given = self._first(_INPUT_KEYS)
        if isinstance(given, dict) and "traceloop.span.kind" in self.attributes:
            wrapped = (given.get(key) for key in ("query", "inputs", "input_str", "kwargs", "args"))
            given = next(filter(None, wrapped), {})
        if isinstance(given, str) and given.startswith("{") and len(given) < 10_000:
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return ast.literal_eval(given)  # LangChain gives a tool's arguments as Python prints them
        return given

    @property
    def output(self) -> Any:
        if reply := self._joined(_REPLY):
            return reply
        result = self._result()
        if self.kind == "llm":
            texts = (follow(result, path) for path in ("generations.0.0.text", "choices.0.message.content"))
            result = next((text for text in texts if isinstance(text, str)), result)
        return result["content"] if _is_message(result) else result

    @property
    def prompt(self) -> str:
        """All the text that a model was given."""
        said = [event for name, event in self.events if re.fullmatch(r"gen_ai\..*\.(message|prompt)", name)]
        return next(filter(None, map(self._joined, _PROMPTS)), "") or _all_text(
            said or self._first(_INPUT_KEYS)
        )

    @property
    def offers_tools(self) -> bool:
        return any(map(_TOOLS_OFFERED.match, self.attributes))

    @property
    def is_a_librarys(self) -> bool:
        """Whether it follows one of the conventions, as a web server's span does not."""
        return any(key in self.attributes for key in _KIND_KEYS)

    @property
    def tool_requests(self) -> list[tuple[str, str, Any]]:
        """The id, name and arguments of each call that a model asked for."""
        calls = self._grouped(_TOOL_CALL) or [
            call
            for part in _mappings_in(self._first(_OUTPUT_KEYS))
            for call in [part | (part["function"] if isinstance(part.get("function"), dict) else {})]
            if part.get("type") in _CALL_TYPES and call.keys() & _ARGUMENTS  # a tool's definition has none
        ]
        # LangChain keeps a call in its own form and in the provider's.
        by_id = {str(first_field(call, "call_id", "id") or place): call for place, call in enumerate(calls)}
        return [
            (key, str(call["name"]), first_field(call, *_ARGUMENTS))
            for key, call in by_id.items()
            if call.get("name")
        ]

    @property
    def tool_replies(self) -> dict[str, Any]:
        """The tools' results that a model was given, by the ids of their calls."""
        given = self._first(("gen_ai.input.messages", *_INPUT_KEYS))
        return {
            str(first_field(part, "tool_call_id", "tool_use_id", "call_id", "id")): result
            for part in (*_mappings_in(given), *self._grouped(_GIVEN_MESSAGE))
            if part.get("tool_call_id") or part.get("type") in _RESULT_TYPES
            if (result := first_field(part, "content", "response", "result", "output")) is not None
        }

    @property
    def documents(self) -> list[Any] | None:
        """The passages that it gave, in any shape, or None if it records none."""
        listed: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        for key, value in self.attributes.items():
            if found := _DOCUMENT.fullmatch(key):
                listed[int(found[1])][found[2]] = decode_json(value) if found[2] == "metadata" else value
        if listed or (results := self._query_results()):
            return [listed[place] for place in range(max(listed) + 1)] if listed else results
        result = self._result()
        if self.kind != "tool":
            return _listed(result)
        # A tool's result is passages only if they have a library's shape.
        items = _listed(result.get("artifact") or result["content"] if _is_message(result) else result)
        return items if items and all(isinstance(i, dict) and "page_content" in i for i in items) else None

    @property
    def usage(self) -> AppUsage | None:
        counts = {f"{name}_tokens": self.attributes.get(f"llm.token_count.{name}") for name in _COUNTS}
        counts |= {k[13:]: value for k, value in self.attributes.items() if k.startswith("gen_ai.usage.")}
        details = self._first(("langfuse.observation.usage_details", "mlflow.chat.tokenUsage"))
        short = (
            {f"{key}_tokens": value for key, value in details.items()} if isinstance(details, dict) else {}
        )
        return read_usage(counts, details, short)

    @property
    def model(self) -> object:
        names = "gen_ai.response.model", "llm.model_name", "gen_ai.request.model"
        return self._first((*names, "langfuse.observation.model.name", "mlflow.llm.model"))

    def _first(self, keys: Sequence[str]) -> Any:
        for key in keys:
            if (value := self.attributes.get(key)) is not None:
                if isinstance(value, str) and key.startswith(("mlflow.", "traceloop.entity.", "langfuse.")):
                    with suppress(ValueError, RecursionError):
                        return json.loads(value)  # these write even a text as JSON
                return decode_json(value)
        return None

    def _result(self) -> Any:
        """The output, without the layers that instrumentors and LangChain's serialisers put round it."""
        result = self._first(_OUTPUT_KEYS)
        if isinstance(result, dict) and result.keys() == {"output", "kwargs"}:
            result = result["output"]
        return unwrapped(result)

    def _joined(self, pattern: re.Pattern[str]) -> str:
        found = (
            (match, value) for key, value in self.attributes.items() if (match := pattern.fullmatch(key))
        )
        in_order = sorted(found, key=lambda pair: int(pair[0][1] or 0))
        return "\n".join(_all_text(value) for _, value in in_order).strip()

    def _grouped(self, pattern: re.Pattern[str]) -> list[dict[str, Any]]:
        """Flattened records. The pattern finds a record's prefix, and a field's name."""
        records: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for key, value in self.attributes.items():
            if found := pattern.fullmatch(key):
                records[found[1]][found[2]] = value
        return list(records.values())

    def _query_results(self) -> list[Any]:
        results = [event for name, event in self.events if name == "db.query.result"]
        parts = [{key.rpartition(".")[2]: value for key, value in result.items()} for result in results]
        labels = [decode_json(str(part.get("metadata"))) for part in parts]
        return [
            {"id": part.get("id"), "metadata": about, "text": part.get("document") or _text_in(about)}
            for part, about in zip(parts, labels, strict=True)
        ]


def _mappings_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _mappings_in(item)


def _text_in(metadata: Any) -> Any:
    return metadata.get("text") if isinstance(metadata, dict) else None


def _is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and "content" in value
        and bool({"role", "tool_call_id", "raw_output"} & value.keys())
    )


def unwrapped(value: Any) -> Any:
    """A message or document without the layer that LangChain's serialisers put round it."""
    if isinstance(value, dict) and "lc" in value and isinstance(value.get("kwargs"), dict):
        return value["kwargs"]
    return value["data"] if isinstance(value, dict) and value.keys() == {"type", "data"} else value


def _listed(result: Any) -> list[Any] | None:
    if isinstance(result, dict):
        keys = (*_LIST_KEYS, "results", "result", "output", "outputs")
        found = next((result[key] for key in keys if result.get(key) is not None), None)
        return [result] if found is None else _listed(found)
    if isinstance(result, list | tuple):
        if len(result) == 1 and isinstance(result[0], list) and all(isinstance(i, str) for i in result[0]):
            result = result[0]  # Chroma's, for one query
        return [unwrapped(decode_json(item)) for item in result]
    return None if result is None else [result] if result else []


def _all_text(value: Any) -> str:
    value = decode_json(value)
    return "\n".join(text for _, text in scalars(list(value) if isinstance(value, tuple) else value))


def spans_in_otlp(export: Mapping[str, Any]) -> Iterator[Span]:
    """The spans of an OTLP export in JSON, with their ids in hex. Raises ValueError for another shape."""
    try:
        for resource in export.get("resourceSpans") or ():
            for scope in resource.get("scopeSpans") or ():
                yield from map(_from_otlp, scope.get("spans") or ())
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"it is not OTLP: {type(error).__name__}: {error}") from None


def _from_otlp(span: Mapping[str, Any]) -> Span:
    status = span.get("status") or {}
    has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    return Span(
        trace_id=_hex(span["traceId"]),
        span_id=_hex(span["spanId"]),
        parent_id=_hex(span.get("parentSpanId") or ""),
        name=span.get("name", ""),
        start=int(span.get("startTimeUnixNano", 0)) / 1e9,
        end=int(span.get("endTimeUnixNano", 0)) / 1e9,
        attributes=_table(span.get("attributes")),
        events=[
            (event.get("name", ""), _table(event.get("attributes"))) for event in span.get("events") or ()
        ],
        dropped=int(span.get("droppedAttributesCount", 0)) + int(span.get("droppedEventsCount", 0)),
        error=(status.get("message") or "it failed") if has_failed else "",
        is_server=span.get("kind") in _SERVER_KINDS,
    )


def _hex(written: str) -> str:
    """OTLP asks for hex, and Python's protobuf writes base64."""
    return written.lower() if len(written) in (0, 16, 32) else base64.b64decode(written).hex()


def _table(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or ()}


def _value(typed: Mapping[str, Any]) -> Any:
    kind, value = next(iter(typed.items()), ("", None))
    if kind == "arrayValue":
        return [_value(item) for item in typed[kind].get("values") or ()]
    if kind == "kvlistValue":
        return _table(typed[kind].get("values"))
    return int(str(value)) if kind == "intValue" else value
