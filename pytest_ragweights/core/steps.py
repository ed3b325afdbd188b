"""The steps that an app took for one answer, read from the shapes that agent libraries give them."""

import json
from collections.abc import Mapping
from operator import not_
from typing import Any, Literal

from pydantic import Field

from .app_usage import number, read_usage
from .frozen import Frozen
from .util.dotted_paths import decode_json
from .util.json_data import as_json_data, field, first_field

StepKind = Literal["llm", "tool", "retriever", "reranker", "other"]

# What tools and retrievers gave is evidence. A model's prompts repeat it at every step.
_ROOM_FOR_EVIDENCE, _ROOM = 1_000_000, 2_000
_KINDS: dict[str, StepKind] = {
    **dict.fromkeys(("tool", "tool_call", "tool_use", "function", "function_call", "mcp_call"), "tool"),
    **dict.fromkeys(("llm", "chat", "chat_model", "model", "generation"), "llm"),
    **dict.fromkeys(("retriever", "retrieval", "retrieve"), "retriever"),
    **dict.fromkeys(("reranker", "rerank"), "reranker"),
}
INPUT_KEYS = (
    *("input", "args", "arguments", "parameters", "inputs"),
    *("tool_input", "tool_kwargs", "input_parameters", "inputParameters"),
)
_OUTPUTS = ("output", "result", "observation", "tool_output", "outputs")
_ANSWERING_TOOLS = ("final_answer", "final_result")  # they hand back the model's own words


class Step(Frozen):
    """One thing that the app did. Its input and output are JSON data."""

    kind: StepKind
    name: str
    input: Any = None
    output: Any = None  # of a retriever or reranker: its passages, each with text, doc_name and chunk_id
    seconds: float | None = None
    tokens: int | None = None
    error: str = Field("", exclude_if=not_)

    @classmethod
    def of(cls, kind: StepKind, name: str, given: object, result: object, **more: Any) -> "Step":
        """A step from values of any type and size."""
        room = _ROOM if kind in ("llm", "other") else _ROOM_FOR_EVIDENCE
        given = decode_json(given)
        data = as_json_data(given, room if kind == "tool" else _ROOM), as_json_data(result, room)
        return cls(kind=kind, name=as_json_data(name, _ROOM), input=data[0], output=data[1], **more)

    @property
    def tool_result(self) -> str:
        """What a tool returned, or how it failed, as text. It is empty for any other step."""
        is_evidence = self.kind == "tool" and self.name not in _ANSWERING_TOOLS
        return as_text(self.error or self.output) if is_evidence else ""


def as_text(data: Any) -> str:
    return "" if data is None else data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def to_steps(items: object, *, are_tools: bool = False, answer: str = "") -> tuple[Step, ...] | None:
    """An app's `steps` or `tool_calls`, or None if the value is something else."""
    if not isinstance(items, list | tuple):
        return None
    steps = [_step(item, are_tools, answer) for item in items]
    return None if None in steps else tuple(filter(None, steps))


def read_steps(items: object, *, are_tools: bool = False, answer: str = "") -> tuple[Step, ...]:
    """Steps that a user says are steps, where a bare name is a tool's. Raises ValueError."""
    for is_tool in (are_tools, True):
        if (steps := to_steps(items, are_tools=is_tool, answer=answer)) is not None:
            return steps
    raise ValueError('expected a list such as [{"name": "get_order", "args": {"id": 42}, "output": "Sent"}]')


def given_steps(given: Mapping[str, Any]) -> tuple[Step, ...] | None:
    """The steps in a call's `steps` and `tool_calls`, or None if it has neither. Raises ValueError."""
    found = {}
    for key in (key for key in ("steps", "tool_calls") if given.get(key) is not None):
        try:
            found[key] = read_steps(given[key], are_tools=key != "steps", answer=str(given.get("answer", "")))
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    steps, calls = found.get("steps", ()), found.get("tool_calls", ())
    return (*steps, *(call for call in calls if call not in steps)) if found else None


def _step(item: object, is_tool: bool, answer: str) -> Step | None:
    if isinstance(item, Step):
        return item
    if isinstance(item, str):
        return Step.of("tool", item, None, None) if is_tool else None
    if isinstance(item, list | tuple) and len(item) == 2:  # LangChain's (action, observation)
        step = _step(item[0], True, answer)
        return step and Step.of("tool", step.name, step.input, item[1])
    call = field(item, "function") or item  # OpenAI's
    tool = call if isinstance(call, str) else first_field(call, "tool", "tool_name")
    written = first_field(item, "kind", "type")
    if not isinstance(name := tool or field(call, "name") or field(item, "kind"), str):
        return None
    result = first_field(item, *_OUTPUTS)
    if not isinstance(result, dict):
        result = field(result, "content", result)  # a tool's message
    kind = _KINDS.get(written.lower(), "other") if isinstance(written, str) else None
    if is_tool or (tool and kind in (None, "other")):
        kind = "tool"
    elif kind is None:  # the step that wrote the answer must not count as evidence for it
        kind = "llm" if answer.strip() and answer.strip() in str(result) else "tool"
    usage = read_usage(field(item, "usage"), item)
    return Step.of(
        kind,
        name,
        first_field(item if isinstance(call, str) else call, *INPUT_KEYS),
        result,
        seconds=number(first_field(item, "seconds", "time", "duration", "latency")),
        tokens=usage and usage.tokens,
        error=as_text(as_json_data(field(item, "error") or None, _ROOM)),
    )
