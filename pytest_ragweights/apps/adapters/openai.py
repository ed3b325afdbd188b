"""Any app behind OpenAI's Chat Completions or Responses API."""

import re
from itertools import zip_longest
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field

from ...core.app_usage import read_usage
from ...core.errors import AppError
from ...core.samples import Sample
from ...core.scenario import Name, VariableName
from ...core.util.json_data import field, first_field
from ..app_type import EmptyIfNull, OptionError, RemoteApp, RemoteOptions
from ..inputs import Inputs
from ..placeholders import Filler, unknown_in, unknown_problem
from ..reply import MISSING, REASONING_KEYS, Reply, absence, find, require
from ..transport import Address, Response, StatusError, bearer, parse_json, preload, request
from .http import TextTable, refuse_error

_CHAT, _RESPONSES = "/chat/completions", "/responses"
# In the message or in the whole reply: Azure's, Open WebUI's, Perplexity's and RAGFlow's, and plain names.
_SOURCE_PATHS = ("context.citations", "sources", "search_results", "reference", "citations", "contexts")
_NO_SOURCES = (
    "the endpoint returned no passages with its answer. Name their place in contexts_path, "
    "set `traces: true`, or use metrics that read only the answer."
)


class OpenAIOptions(RemoteOptions):
    base_url: Address = Field(
        description="Such as http://localhost:8000/v1. End it in /responses for that API."
    )
    model: Name
    api_key_env: VariableName | None = Field(None, description="The variable that holds the key, if any.")
    stream: bool = Field(False, description="Ask for the answer as a stream.")
    headers: TextTable = Field({}, description="Write a key as ${NAME}.")
    body: Annotated[dict[str, Any], EmptyIfNull] = Field({}, description="More fields of the request.")
    contexts_path: Name | None = Field(None, description="Where the reply or its message has the contexts.")

    def check_inputs(self, inputs: Inputs) -> None:
        for key in ("headers", "body"):
            for name in unknown_in(getattr(self, key), inputs):
                raise OptionError(key, unknown_problem(name, inputs))


def build(options: OpenAIOptions) -> RemoteApp:
    preload()
    parts = urlsplit(options.base_url)
    path = parts.path.rstrip("/")
    is_responses = path.endswith(_RESPONSES)
    url = parts._replace(path=path if is_responses else path.removesuffix(_CHAT) + _CHAT).geturl()
    # OpenAI's key goes unasked to OpenAI alone.
    is_openai = (parts.scheme, parts.hostname) == ("https", "api.openai.com")
    variable = options.api_key_env or ("OPENAI_API_KEY" if is_openai else None)
    login = bearer(variable) if variable else {}
    body: dict[str, Any] = {"model": options.model, "stream": options.stream}
    body["input" if is_responses else "messages"] = "{{messages}}"
    if is_responses and "file_search" in str(options.body.get("tools")):
        body["include"] = ["file_search_call.results"]
    elif options.stream and not is_responses and "data_sources" not in options.body:  # Azure refuses it there
        body["stream_options"] = {"include_usage": True}
    body = {key: value for key, value in (body | options.body).items() if value is not None}

    async def ask(sample: Sample, inputs: Inputs) -> Reply:
        fill = Filler(sample, inputs)
        try:
            async with request("POST", url, login | fill.headers(options.headers), fill.json(body)) as sent:
                reply = await (_gathered(sent) if sent.is_stream else sent.json())
        except StatusError as error:
            if error.status == 401 and not login:
                raise AppError(f"api_key_env names no key, and {error}") from None
            raise
        refuse_error(reply)
        message = _from_items(reply) if is_responses else require(reply, "choices.0.message")
        return _read(reply, message, options.contexts_path)

    return RemoteApp(ask)


async def _gathered(response: Response) -> Any:
    """The reply that a stream adds up to."""
    whole: dict[str, Any] = {}
    message: dict[str, Any] = {"content": ""}
    calls: dict[Any, dict[str, str]] = {}
    has_ended = False
    async for event in response.events():
        if event.data.strip() == "[DONE]":
            has_ended = True
            break
        if not event.data.lstrip().startswith("{"):  # a ping
            continue
        refuse_error(data := parse_json(event.data))
        if data.get("type") in ("response.completed", "response.incomplete"):
            return require(data, "response")
        choice = (data.pop("choices", None) or [{}])[0]
        has_ended = has_ended or bool(choice.get("finish_reason"))
        _merge(whole, data)
        delta = choice.get("delta") or {}
        for call in delta.pop("tool_calls", None) or ():
            known = calls.setdefault(call.get("index", len(calls)), {"name": "", "arguments": ""})
            known |= {key: known[key] + (field(call.get("function"), key) or "") for key in known}
        for key in ("content", "refusal", *REASONING_KEYS):
            message[key] = message.get(key, "") + _text(delta.pop(key, None))
        _merge(message, delta)
    if not has_ended:
        raise AppError("the app's stream closed before its last event, so the answer may be cut short.")
    return whole | {"choices": [{"message": message | ({"tool_calls": [*calls.values()]} if calls else {})}]}


def _merge(known: dict[str, Any], more: dict[str, Any]) -> None:
    """Take in an event's fields. Some apps send a list a few items at a time, and some repeat it."""
    for key, value in more.items():
        if isinstance(value, list) and isinstance(known.get(key), list):
            known[key] += [item for item in value if item not in known[key]]
        elif value is not None:
            known[key] = value


def _from_items(reply: Any) -> dict[str, Any]:
    """The output items of the Responses API, as one chat message."""
    message: dict[str, Any] = {"content": "", "reasoning": "", "steps": []}
    for item in require(reply, "output"):
        kind = str(field(item, "type"))
        if kind == "message":
            message["content"] += _text(item.get("content"))
        elif kind == "reasoning":
            message["reasoning"] += _text(item.get("content") or item.get("summary"))
        elif kind.endswith("_call"):
            name = item.get("name") or kind.removesuffix("_call")
            given = first_field(item, "arguments", "queries", "action")
            message["steps"].append({"tool": name, "input": given, "output": item.get("output")})
            if item.get("results") is not None:
                _merge(message, {"contexts": item["results"]})
    return message


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(first_field(part, "text", "refusal")) for part in content)
    return content if isinstance(content, str) else ""


def _read(reply: dict[str, Any], message: dict[str, Any], contexts_path: str | None) -> Reply:
    answer = _text(message.get("content")) or _text(message.get("refusal"))
    said = {key: value for key, value in reply.items() if key not in ("choices", "output", "reasoning")}
    said |= {key: value for key, value in message.items() if key not in ("content", "role", "refusal")}
    contexts, marked, note = MISSING, "", _NO_SOURCES
    for path in [contexts_path] if contexts_path else _SOURCE_PATHS:
        found = find(said, path) if find(reply, path) is MISSING else find(reply, path)
        if contexts_path and found is MISSING:
            note = f"{absence(reply, path)} Set contexts_path."
        elif isinstance(found, list) and found and all(isinstance(field(s, "document"), list) for s in found):
            contexts, marked = _from_open_webui(found, answer)
        elif isinstance(found, list):
            passages = [_passage(source) for source in found]
            # Under any other name, a list of texts is of links or titles.
            if contexts_path or path == "contexts" or all(field(p, "text") is not None for p in passages):
                contexts = passages
        if contexts is not MISSING:
            said.pop(path, None)
            break
    said |= {"answer": answer, "contexts": contexts}
    return Reply(said, note, usage=read_usage(reply.get("usage")), marked_answer=marked)


def _passage(source: Any) -> Any:
    if not isinstance(source, dict):
        return source
    named = first_field(source, "doc_name", "document_name", "filename", "filepath", "title", "url")
    return source | {
        "text": first_field(source, "text", "content", "page_content", "snippet"),
        "doc_name": named,
    }


def _from_open_webui(sources: list[Any], answer: str) -> tuple[list[dict[str, Any]], str]:
    """Its chunks, and the answer with marks that number those. Its own marks number the documents."""
    chunks: list[dict[str, Any]] = []
    first_chunks: dict[Any, int] = {}
    for source in sources:
        about = source.get("source")
        for text, labels in zip_longest(source["document"], source.get("metadata") or ()):
            name = first_field(labels, "name", "source") or field(about, "name")
            chunks.append({"text": text or "", "doc_name": name})
            first_chunks.setdefault(field(labels, "source") or field(about, "id"), len(chunks))
    places = {str(number): place for number, place in enumerate(first_chunks.values(), 1)}

    def renumbered(mark: re.Match[str]) -> str:
        return "".join(f"[{places.get(number, 0)}]" for number in re.findall(r"\d+", mark[0]))

    return chunks, re.sub(r"\[\d+(?:, ?\d+)*\]", renumbered, answer)
