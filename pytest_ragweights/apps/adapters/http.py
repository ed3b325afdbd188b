"""Any app behind HTTP that answers in JSON or server-sent events, read by the scenario's paths."""

import json
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ...core.app_usage import AppUsage, model_named_in, priced, read_usage
from ...core.contexts import listed
from ...core.errors import AppError
from ...core.samples import Sample
from ...core.scenario import Name, Section
from ...core.util.dotted_paths import crosses_list
from ..app_type import EmptyIfNull, OptionError, RemoteApp, RemoteOptions
from ..inputs import Inputs
from ..placeholders import WITH_QUESTION, WITH_TURNS, Filler, names_in, unknown_in, unknown_problem
from ..reply import MISSING, REASONING_KEYS, STEP_KEYS, Reply, absence, find, require
from ..transport import Address, Response, parse_json, preload, request
from .dify import refuse_failed_workflow

_TEMPLATES = ("url", "headers", "query", "body")

# An event's name or type, such as `error`, `RUN_ERROR` or `response.failed`.
_FAILURE = re.compile(r"(error|failed|failure|exception)$", re.IGNORECASE)
# Such as `thinking`, `agent_thought` or `response.reasoning_summary_text.delta`.
_THINKING = re.compile(r"(?<![a-z])(think|thinking|thoughts?|reasoning)(?![a-z])", re.IGNORECASE)
# A workflow's steps each repeat their whole output.
_WORKFLOW_STEP = re.compile(r"(node|iteration|loop|workflow)_(finished|completed)")
_LONGEST_TOKEN = 8


def _as_text(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("put this number in quotes, so that it is sent as written")
    return json.dumps(value) if isinstance(value, int) else value


TextTable = Annotated[dict[str, Annotated[str, BeforeValidator(_as_text)]], EmptyIfNull]


class ContextFields(Section):
    text: Name
    doc_name: Name | None = None
    chunk_id: Name | None = None


class HttpOptions(RemoteOptions):
    url: Address
    method: Literal["POST", "GET"] = "POST"
    headers: TextTable = Field({}, description="Write a key as ${NAME}.")
    query: TextTable = Field({}, description="Query parameters.")
    body: dict[str, Any] | list[Any] | None = Field(
        None, description="JSON. A text may hold {{question}}, {{history}}, {{messages}} or a {{column}}."
    )
    answer_path: Name = "answer"
    contexts_path: Name = "contexts"
    context_fields: ContextFields | None = Field(None, description="Paths within each context.")
    usage_path: Name = Field("usage", description="The tokens used: a number, or an object such as OpenAI's.")
    cost_path: Name | None = Field(None, description="The answer's cost, if it is not with the usage.")
    stream_answer: Literal["pieces", "whole"] = Field("pieces", description="What each event holds.")

    def check_inputs(self, inputs: Inputs) -> None:
        for key in _TEMPLATES:
            for name in unknown_in(getattr(self, key), inputs):
                hint = " Write an environment variable as ${NAME}." if key == "headers" else ""
                raise OptionError(key, unknown_problem(name, inputs) + hint)
        names = names_in([getattr(self, key) for key in _TEMPLATES])
        if not names & WITH_QUESTION and (self.method != "POST" or self.body is not None):
            raise OptionError("body", 'the question is never sent. Put "{{question}}" in body, query or url.')
        if inputs.follow_up and not names & WITH_TURNS:
            raise OptionError("body", inputs.turns_lost('Put "{{history}}" or "{{messages}}" in body.'))

    def beside_answer(self, key: str) -> str:
        """The path of a field that stands beside the answer."""
        parent, dot, _ = self.answer_path.rpartition(".")
        return parent + dot + key


def build(options: HttpOptions) -> RemoteApp:
    preload()
    body = options.body
    if body is None and not names_in([options.url, options.query, options.headers]) & WITH_QUESTION:
        body = {"question": "{{question}}"}

    async def ask(sample: Sample, inputs: Inputs) -> Reply:
        fill = Filler(sample, inputs)
        url, headers = fill.url(options.url), fill.headers(options.headers)
        query = {name: fill.text(value) for name, value in options.query.items()}
        async with request(options.method, url, headers, fill.json(body), query) as response:
            if response.is_stream:
                reply = await _read_stream(response, options)
            else:
                reply = _read_json(await response.json(), options)
        if (fields := options.context_fields) and (items := listed(reply.said["contexts"])):
            reply.said["contexts"] = [_renamed(item, fields) for item in items]
        return reply

    return RemoteApp(ask)


def _renamed(item: Any, fields: ContextFields) -> dict[str, Any]:
    paths = fields.model_dump(exclude_none=True)
    return {name: require(item, path, "one of the app's contexts") for name, path in paths.items()}


def _reasoning_in(data: Any, options: HttpOptions) -> str:
    """The model's reasoning, where the reply has a field for it beside the answer."""
    paths = (options.beside_answer(key) for key in REASONING_KEYS)
    found = (find(data, path) for path in paths if path != options.answer_path)
    return next((text for text in found if isinstance(text, str) and text), "")


def _rest_of(data: Any, options: HttpOptions) -> dict[str, Any]:
    """The reply without its answer and contexts. Steps that stand beside the answer come to the top."""
    found = {key: find(data, options.beside_answer(key)) for key in STEP_KEYS}
    steps = {key: value for key, value in found.items() if isinstance(value, list)}
    for path in (options.answer_path, options.contexts_path, *map(options.beside_answer, steps)):
        data = _without(data, path.split("."))
    return (data if isinstance(data, dict) else {"reply": data}) | steps


def _without(data: Any, path: list[str]) -> Any:
    step, *rest = path
    if isinstance(data, dict) and step in data:
        return data | {step: _without(data[step], rest)} if rest else {k: data[k] for k in data if k != step}
    if isinstance(data, list) and rest:
        return [_without(item, rest) if step in ("*", str(n)) else item for n, item in enumerate(data)]
    return data


def _read_json(reply: Any, options: HttpOptions) -> Reply:
    refuse_error(reply)
    answer, contexts = find(reply, options.answer_path), find(reply, options.contexts_path)
    return Reply(
        _rest_of(reply, options)
        | {"answer": answer, "contexts": contexts, "reasoning": _reasoning_in(reply, options)},
        f"{absence(reply, options.contexts_path)} Set contexts_path." if contexts is MISSING else "",
        f"{absence(reply, options.answer_path)} Set answer_path." if answer is MISSING else "",
        usage=_usage([reply], options),
    )


@dataclass
class _Stream:
    """What the events have held so far."""

    options: HttpOptions
    pieces: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    step_output: str | None = None
    contexts: list[Any] | None = None
    rest: dict[str, Any] = field(default_factory=dict)  # the latest value of each other field
    with_usage: list[Any] = field(default_factory=list)
    answering: set[str] = field(default_factory=lambda: {"message"})  # the names of events with a piece
    workflow_is_running: bool = False

    def add(self, name: str, data: Any) -> None:
        refuse_error(data)
        kinds = [name, *_kinds(data)]
        if {"workflow_started", "workflow_finished", "message_end"}.intersection(kinds):
            self.workflow_is_running = "workflow_started" in kinds and "workflow_run_id" in data
        self.thoughts.append(_reasoning_in(data, self.options))
        if (piece := self._piece(data)) is not None:
            self.answering.add(name)
            if any(map(_THINKING.search, kinds)):
                self.thoughts.append(piece)
            elif any(map(_WORKFLOW_STEP.fullmatch, kinds)):
                self.step_output = piece
            else:
                self.pieces.append(piece)
        if (found := find(data, self.options.contexts_path)) not in (MISSING, None):
            # Some apps send a few at a time, and some repeat the list in every event.
            earlier, items = self.contexts or [], listed(found)
            self.contexts = earlier + [c for c in ([found] if items is None else items) if c not in earlier]
        if _usage([data], self.options):
            self.with_usage.append(data)
        for key, value in _rest_of(data, self.options).items():
            if key in STEP_KEYS and isinstance(value, list) and isinstance(known := self.rest.get(key), list):
                value = value if value[: len(known)] == known else known + value
            if value is not None:
                self.rest[key] = value

    def _piece(self, data: Any) -> str | None:
        piece = find(data, self.options.answer_path)
        if isinstance(piece, list) and crosses_list(data, self.options.answer_path):
            return None  # an event of another kind, such as sources that also have a `content`
        if piece not in (MISSING, None) and not isinstance(piece, str):
            found = json.dumps(data, ensure_ascii=False)
            raise AppError(f"`{self.options.answer_path}` in the app's stream is not text: {found}")
        return piece if isinstance(piece, str) else None


async def _read_stream(response: Response, options: HttpOptions) -> Reply:
    stream = _Stream(options)
    async for event in response.events():
        if _FAILURE.search(event.name):
            raise AppError(f"the app's stream sent an error: {event.data}")
        if event.data.strip() == "[DONE]":
            break
        if event.name in stream.answering or event.data.lstrip().startswith(("{", "[")):  # not a `ping`
            stream.add(event.name, parse_json(event.data or "{}"))
    if stream.workflow_is_running:
        raise AppError("the app's stream closed before workflow_finished, so the answer may be cut short.")
    filled, reasoning = list(filter(None, stream.pieces)), "".join(stream.thoughts)
    answer = stream.step_output or (
        "".join(filled[-1:]) if options.stream_answer == "whole" else _joined(filled)
    )
    no_event = "no event of the app's stream has"
    said = {
        "answer": answer if stream.pieces or stream.step_output is not None else MISSING,
        "contexts": MISSING if stream.contexts is None else stream.contexts,
        "reasoning": reasoning,
    }
    return Reply(
        stream.rest | said,
        f"{no_event} `{options.contexts_path}`. Set contexts_path." if stream.contexts is None else "",
        f"{no_event} `{options.answer_path}`{', but for reasoning' if reasoning else ''}. Set answer_path.",
        usage=_usage(stream.with_usage[::-1], options),
    )


def _usage(replies: list[Any], options: HttpOptions) -> AppUsage | None:
    """Each figure from the first of the replies that has it."""
    usages = [find(reply, options.usage_path) for reply in replies]
    costs = [{"cost": find(reply, options.cost_path)} for reply in replies if options.cost_path]
    bare = [{"tokens": usage} for usage in usages]
    others = [{"cost": find(reply, "cost")} for reply in replies if not options.cost_path]
    return priced(read_usage(None, *costs, *usages, *bare, *others), model_named_in(*usages, *replies))


def _joined(pieces: list[str]) -> str:
    """Join a stream's pieces into the answer.

    A stream that repeats itself would otherwise give an answer that the app never gave.
    """
    if len(pieces) > 2 and all(b.startswith(a) for a, b in pairwise(pieces)) and len(set(pieces)) > 2:
        raise AppError("each event of the app's stream repeats the answer so far. Set stream_answer: whole.")
    # Many streams end with the whole answer. Two like tokens, such as the digits of 22, are no such end.
    may_repeat = len(pieces) > 2 or any(len(piece) > _LONGEST_TOKEN for piece in pieces)
    return pieces[-1] if may_repeat and pieces[-1] == "".join(pieces[:-1]) else "".join(pieces)


def _kinds(data: Any) -> list[str]:
    keys = ("type", "event") if isinstance(data, dict) else ()
    return [kind for key in keys if isinstance(kind := data.get(key), str)]


def refuse_error(data: Any) -> None:
    if not isinstance(data, dict):
        return
    if data.get("error") or data.get("errors") or any(map(_FAILURE.search, _kinds(data))):
        raise AppError(f"the app reported an error: {json.dumps(data, ensure_ascii=False)}")
    refuse_failed_workflow(data)
