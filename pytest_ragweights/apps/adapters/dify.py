"""A Dify chatbot, chatflow, agent or workflow, and the events that it streams."""

import math
import time
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ...core.app_usage import AppUsage, number, read_usage
from ...core.errors import AppError
from ...core.samples import Sample
from ...core.scenario import Name, VariableName
from ...core.steps import Step, StepKind
from ...core.util.dotted_paths import decode_json
from ...core.util.json_data import field, map_text
from ..app_type import EmptyIfNull, OptionError, RemoteApp, RemoteOptions, earlier_questions
from ..inputs import Inputs
from ..placeholders import WITH_QUESTION, WITH_TURNS, Filler, check_input_variables, names_in
from ..reply import MISSING, Reply, absence, find, kind_of, require, require_text, sources_in
from ..transport import Address, Response, StatusError, bearer, parse_json, preload, request

_CHAT, _WORKFLOW = "/chat-messages", "/workflows/run"
_NO_SOURCES = (
    'Dify sent no sources. It sends them only with "Citations and Attributions" on, in the app\'s Features: '
    "turn that on and publish. If it is on, nothing was retrieved. A New Agent app never sends them."
)
_NONE_RETRIEVED = (
    "Dify's workflow gave no contexts. If it retrieves them with another node than Knowledge Retrieval, "
    "make them an output and name it in contexts_path. Otherwise nothing was retrieved."
)
_NEEDS_QUESTION = 'A workflow gets the question in an input variable, as in inputs: {query: "{{question}}"}.'
_NEEDS_TURNS = 'A workflow keeps no conversation. Give one of its input variables "{{history}}".'

_SOURCE_PATHS = (
    *("metadata.retriever_resources", "retriever_resources"),
    *("data.metadata.retriever_resources", "data.retriever_resources"),
)
_IDS = ("conversation_id", "message_id", "workflow_run_id")
_NODE_KINDS: dict[str, StepKind] = {
    **dict.fromkeys(("llm", "question-classifier", "parameter-extractor"), "llm"),
    **dict.fromkeys(("tool", "http-request"), "tool"),
    "knowledge-retrieval": "retriever",
}
# Their figures repeat those of the nodes within them.
_CONTAINER_NODES = ("iteration", "loop")


class DifyOptions(RemoteOptions):
    base_url: Address = Field(description="The app's API server, such as https://api.dify.ai/v1.")
    api_key_env: VariableName = Field("DIFY_API_KEY", description="The variable that holds the app's key.")
    inputs: Annotated[dict[str, Any], EmptyIfNull] = Field(
        {},
        description="The app's input variables. They may hold {{question}} or a {{column}}.",
    )
    user: Name = Field("ragweights", description="The user in Dify's logs. It may hold a {{column}}.")
    workflow: bool = Field(False, description="The app is a workflow. If left out, this is detected.")
    answer_path: Name | None = Field(None, description="The workflow's output that holds the answer.")
    contexts_path: Name | None = Field(None, description="The workflow's output that holds the contexts.")

    @property
    def is_workflow(self) -> bool:
        has_outputs = self.answer_path or self.contexts_path
        return self.workflow or bool(has_outputs) or self.base_url.rstrip("/").endswith(_WORKFLOW)

    def check_inputs(self, inputs: Inputs) -> None:
        check_input_variables({"inputs": self.inputs, "user": self.user}, inputs)
        if self.is_workflow and (problem := self.workflow_problem(inputs)):
            raise OptionError("inputs", problem)

    def workflow_problem(self, inputs: Inputs) -> str:
        names = names_in(self.inputs)
        if not names & WITH_QUESTION:
            return f"the question is never sent. {_NEEDS_QUESTION}"
        return inputs.turns_lost(_NEEDS_TURNS) if inputs.follow_up and not names & WITH_TURNS else ""


def build(options: DifyOptions) -> RemoteApp:
    preload()
    dify = _Dify(options)
    return RemoteApp(dify.ask, replays=dify.replays)


class DifyReply:
    """A chatbot's, chatflow's, agent's or workflow's reply."""

    def __init__(self) -> None:
        self.conversation_id = ""
        self.reasoning = ""
        self.outputs: Any = None  # of a workflow
        self.has_ended = False
        self.sources: list[dict[str, Any]] = []  # that Dify cites
        self.retrieved: list[dict[str, Any]] = []  # by Knowledge Retrieval nodes
        # A New Agent app streams agent_message events, and then repeats the whole answer as a message.
        self._message: list[str] = []
        self._agent_message: list[str] = []
        self._steps: dict[tuple[Any, ...], Step] = {}
        self._extra: dict[str, Any] = {}
        self._usage: Any = None
        self._run_tokens: Any = None
        self._node_usages: list[AppUsage] = []

    @property
    def answer(self) -> str:
        return "".join(self._message) or "".join(self._agent_message)

    @property
    def said(self) -> dict[str, Any]:
        """All but the answer, as a Python app would return it."""
        steps = {"steps": list(self._steps.values())} if self._steps else {}
        # Dify cites no more chunks of a document that an earlier retrieval found, so the nodes come first.
        contexts = list(self.retrieved)
        _extend(contexts, self.sources)
        return self._extra | steps | {"contexts": contexts, "reasoning": self.reasoning}

    @property
    def usage(self) -> AppUsage | None:
        """The tokens and cost that Dify reported.

        Dify writes 0 for tokens that it did not count, and for a model whose price it does not know.
        """
        usage = read_usage(self._usage)
        if not usage or not usage.tokens:
            usage = self._workflow_usage()
        if not usage or not usage.tokens:
            return None
        return usage if usage.cost else usage.model_copy(update={"cost": None, "currency": ""})

    def add(self, event: Any) -> None:
        kind = require(event, "event")
        refuse_failed_workflow(event)
        self.conversation_id = event.get("conversation_id") or self.conversation_id
        for path in _SOURCE_PATHS:
            _extend(self.sources, _sources(find(event, path)))
        if (usage := find(event, "metadata.usage")) is not MISSING and usage:
            self._usage = usage
        self._extra |= {key: event[key] for key in _IDS if event.get(key)}
        if isinstance(metadata := event.get("metadata"), dict):
            self._extra |= {key: value for key, value in metadata.items() if key != "retriever_resources"}
        match kind:
            case "agent_thought":
                self._add_thought(event)
            case "message":
                self._message.append(require_text(event, "answer"))
            case "agent_message":
                self._agent_message.append(require_text(event, "answer"))
            case "message_file" if event.get("answer"):  # once a message has a file, its text comes so
                self._continue(require_text(event, "answer"))
            case "message_replace":
                self._message, self._agent_message = [require_text(event, "answer")], []
            case "reasoning_chunk" if isinstance(thought := find(event, "data.reasoning"), str):
                self.reasoning += thought
            case "node_finished":
                self._add_node(event.get("data"))
            case "workflow_finished":
                self.outputs, self._run_tokens = find(event, "data.outputs"), find(event, "data.total_tokens")
                self.has_ended = True
            case "message_end":
                self.has_ended = True
            case "error":
                raise AppError(f"Dify reported {event.get('code', 'an error')}: {event.get('message')}")

    def _continue(self, piece: str) -> None:
        is_agents = self._agent_message and not self._message and piece != self.answer
        (self._agent_message if is_agents else self._message).append(piece)

    def _add_thought(self, thought: dict[str, Any]) -> None:
        """An agent's round. It is sent again as it fills in, and holds each tool's values under its name."""
        given, results = (decode_json(thought.get(key) or "") for key in ("tool_input", "observation"))
        for name in filter(None, (thought.get("tool") or "").split(";")):
            own = (v.get(name, v) if isinstance(v, dict) else v for v in (given, results))
            self._steps[thought.get("id"), name] = Step.of("tool", name, *own)

    def _add_node(self, node: Any) -> None:
        kind, output = find(node, "node_type"), field(node, "outputs")
        if kind == "knowledge-retrieval":
            output = _sources(find(node, "outputs.result"))
            _extend(self.retrieved, output)
        usage = None if kind in _CONTAINER_NODES else read_usage(find(node, "execution_metadata"))
        if usage:
            self._node_usages.append(usage)
        if kind in _NODE_KINDS:
            figures = {"seconds": number(node.get("elapsed_time")), "tokens": usage and usage.tokens}
            step = Step.of(
                _NODE_KINDS[kind], node.get("title") or kind, node.get("inputs"), output, **figures
            )
            self._steps[(len(self._steps),)] = step

    def _workflow_usage(self) -> AppUsage | None:
        """A workflow gives its tokens at the end, and its money node by node."""
        tokens, spent = number(self._run_tokens), [usage for usage in self._node_usages if usage.tokens]
        currencies = {usage.currency for usage in spent}
        if len(currencies) != 1 or any(usage.cost is None for usage in spent):
            return read_usage(tokens)
        cost = math.fsum(usage.cost or 0 for usage in spent)
        return read_usage({"tokens": tokens, "cost": cost, "currency": currencies.pop()})


class _Dify:
    def __init__(self, options: DifyOptions) -> None:
        self._options = options
        self._api = options.base_url.rstrip("/").removesuffix(_CHAT).removesuffix(_WORKFLOW)
        self._headers = bearer(options.api_key_env)
        self._is_workflow = options.is_workflow
        self.replays = not names_in(options.inputs) & WITH_TURNS

    async def ask(self, sample: Sample, inputs: Inputs) -> Reply:
        if not self._is_workflow:
            try:
                return await self._converse(sample, inputs)
            except StatusError as error:
                if "not_chat_app" not in str(error):
                    raise
                if problem := self._options.workflow_problem(inputs):
                    raise AppError(f"{error} If the app is a workflow, {problem}") from None
                self._is_workflow = True
        start = time.perf_counter()
        reply = await self._post(_WORKFLOW, self._body(sample, inputs))
        return replace(_from_outputs(reply, self._options), latency=time.perf_counter() - start)

    async def _converse(self, sample: Sample, inputs: Inputs) -> Reply:
        """Ask the user's earlier messages and then the question, in one conversation.

        Dify has no field for earlier turns.
        """
        conversation = ""
        for turn, question in enumerate(earlier_questions(sample) if self.replays else (), 1):
            earlier = sample.model_copy(update={"question": question})
            conversation = (await self._chat(earlier, inputs, conversation)).conversation_id
            if not conversation:
                raise AppError(f"Dify gave no conversation_id for turn {turn}, so it cannot be continued.")
        start = time.perf_counter()
        reply = await self._chat(sample, inputs, conversation)
        said = reply.said | {"answer": reply.answer.strip()}
        return Reply(said, _NO_SOURCES, usage=reply.usage, latency=time.perf_counter() - start)

    async def _chat(self, sample: Sample, inputs: Inputs, conversation: str) -> DifyReply:
        # With no conversation, a new one starts. Its title would cost another model call.
        said = {"query": sample.question, "conversation_id": conversation, "auto_generate_name": False}
        return await self._post(_CHAT, self._body(sample, inputs) | said)

    def _body(self, sample: Sample, inputs: Inputs) -> dict[str, Any]:
        fill = Filler(sample, inputs)
        return {
            "inputs": map_text(self._options.inputs, lambda text, _: fill.text(text)),
            "response_mode": "streaming",  # agents refuse the blocking mode
            "user": fill.text(self._options.user),
        }

    async def _post(self, path: str, body: dict[str, Any]) -> DifyReply:
        async with request("POST", self._api + path, self._headers, body) as response:
            return await _read_stream(response, "message_end" if path == _CHAT else "workflow_finished")


def _from_outputs(reply: DifyReply, options: DifyOptions) -> Reply:
    """A workflow's answer is among its final outputs. What its nodes streamed only repeats it."""
    outputs = reply.outputs if isinstance(reply.outputs, dict) else {}
    texts = [name for name, value in outputs.items() if isinstance(value, str) and name != "contexts"]
    answer_path = options.answer_path or (
        texts[0] if len(texts) == 1 and "answer" not in outputs else "answer"
    )
    contexts_path = options.contexts_path or "contexts"
    contexts = find(outputs, contexts_path)
    if contexts is MISSING and options.contexts_path:
        raise AppError(f"{absence(outputs, contexts_path, 'the output of the workflow')} Set contexts_path.")
    if contexts is MISSING:
        results = [value for value in outputs.values() if _is_retrieval_result(value)]
        contexts = _sources(results[0]) if len(results) == 1 else None
    others = {name: value for name, value in outputs.items() if name not in (answer_path, contexts_path)}
    said = others | reply.said | {"answer": find(outputs, answer_path)}
    return Reply(
        said if contexts is None else said | {"contexts": contexts},
        _NONE_RETRIEVED,
        f"the output of the workflow has no `{answer_path}`: it is {kind_of(outputs)}. Set answer_path.",
        usage=reply.usage,
    )


def _is_retrieval_result(value: Any) -> bool:
    items = value if isinstance(value, list) else []
    return bool(items) and all(isinstance(item, dict) and "content" in item for item in items)


async def _read_stream(response: Response, last_event: str) -> DifyReply:
    reply = DifyReply()
    if not response.is_stream:
        whole = await response.json()
        require(whole, "answer" if last_event == "message_end" else "data.status")
        reply.add(whole | {"event": "message" if last_event == "message_end" else last_event})
        return reply
    # Sources, or a chatflow's failure, may come after message_end, so the stream is read to its close.
    async for event in response.events():
        if event.data or event.name == "error":  # otherwise it is a ping
            reply.add(parse_json(event.data))
    if not reply.has_ended:
        raise AppError(f"Dify's stream closed before {last_event}, so the answer may be cut short.")
    return reply


def refuse_failed_workflow(event: dict[str, Any]) -> None:
    """Raise if an event or a whole reply reports a failed workflow, which Dify sends with HTTP 200."""
    kind = event.get("event")
    is_last = kind == "workflow_finished" or (kind is None and "workflow_run_id" in event)
    status = find(event, "data.status") if is_last else None
    if kind == "workflow_paused" or status == "paused":
        raise AppError("Dify's workflow paused for a person's input, so it has no whole answer.")
    if status in ("failed", "stopped"):
        raise AppError(f"Dify's workflow {status}: {event['data'].get('error')}")


def _sources(found: Any) -> list[dict[str, Any]]:
    return sources_in(found, "segment_id", "Dify's sources")


def _extend(sources: list[dict[str, Any]], more: list[dict[str, Any]]) -> None:
    """A later event may repeat a chunk, with or without its id."""
    for source in more:
        if not any(_is_same(source, known) for known in sources):
            sources.append(source)


def _is_same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    keys = ("chunk_id",) if one["chunk_id"] and other["chunk_id"] else ("text", "doc_name")
    return all(one[key] == other[key] for key in keys)
