"""Reading the JSON object out of a judge's reply."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from ..core.util.text import clip
from ..metrics.language.reasoning import split_reasoning

M = TypeVar("M", bound=BaseModel)
Schema = dict[str, Any]
Problem = Literal[
    "not_json",
    "schema",
    "count",
    "verdict",
    "empty",
    "truncated",
    "refused",
    "vectors",
    "cut_prompt",
    "copied",
    "citation",
    "uncited",
    "unnumbered",
]

_DESCRIPTIONS = {
    "not_json": "did not hold exactly one JSON object",
    "schema": "did not have the fields that were asked for",
    "count": "did not give one verdict for each statement ({found} for {expected})",
    "verdict": "gave a verdict other than 0 or 1",
    "empty": "left out the statements or the question",
    "truncated": "was cut off (raise max_tokens in judge.extra_body)",
    "refused": "was a refusal",
    "copied": "was a copy of one of the prompt's examples",
    "citation": "cited a sentence or a passage that does not exist",
    "uncited": "supported or contradicted a claim without citing a sentence",
    "unnumbered": "did not list the claims under the numbers of their sentences",
    "vectors": "did not hold one finite, non-zero vector for each text",
    "cut_prompt": "may have been to a prompt that Ollama had cut",
}

_OPENING = re.compile(r"""\{\s*+(?:["']|\w++\s*+:|//)""")
# The pieces of an object as JavaScript or Python would write it.
_TOKEN = re.compile(
    r"""(?P<quote>["'])(?P<text>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)"""
    r"|(?P<idle>//[^\n]*+|,(?=(?:\s|//[^\n]*+)*+[}\]]))|(?P<key>\w++)(?=\s*+:)|\w++|.",
    re.DOTALL,
)
_JSON_WORDS = {"True": "true", "False": "false", "None": "null"}
_JSON_ESCAPES = {"\\'": "'", '"': '\\"', "\\": "\\\\"}


class BadReplyError(Exception):
    """A reply that is worth asking for again."""

    def __init__(self, problem: Problem, reply: str = "", **details: int) -> None:
        quoted = f": {clip(reply, 120)!r}" if reply else ""
        super().__init__(f"the reply {_DESCRIPTIONS[problem].format(**details)}{quoted}")
        self.problem = problem
        self.details = details


def object_schema(fields: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def text_schema(longest: int) -> Schema:
    """A line of text that is not blank. Without a limit, a small model may repeat itself for ever."""
    return {"type": "string", "pattern": rf"^[^\x00-\x20\x22\x5c][^\x00-\x1f\x22\x5c]{{0,{longest}}}$"}


def chat_text(completion: Any) -> str:
    """The text of a chat completion that ran to its end."""
    try:
        choice = completion["choices"][0]
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except (LookupError, TypeError, AttributeError):
        raise BadReplyError("schema", str(completion)) from None
    if isinstance(content, list):
        refusal = refusal or _parts(content, "refusal", "refusal")
        content = _parts(content, "text", "text") + _parts(content, "output_text", "text")
    if refusal or choice.get("finish_reason") == "content_filter":
        raise BadReplyError("refused", str(refusal or ""))
    if choice.get("finish_reason") in ("length", "insufficient_system_resource", "abort", "error"):
        raise BadReplyError("truncated")
    if not isinstance(content, str):
        raise BadReplyError("not_json")
    return content


def _parts(content: list[Any], kind: str, field: str) -> str:
    """The text of a message's parts of one kind. Reasoning is another kind, or is marked as a thought."""
    parts = [part if isinstance(part, dict) else {"text": part} for part in content]
    texts = [
        part.get(field) for part in parts if part.get("type", "text") == kind and not part.get("thought")
    ]
    return "".join(text for text in texts if isinstance(text, str))


def read_reply(text: str, model: type[M]) -> M:
    """The reply as `model`. `Question.check` then says whether it answers what was asked.

    Slips that leave no doubt of the meaning are mended. A verdict is never filled in.
    """
    rest, _, is_unfinished = split_reasoning(text)  # reasoning may hold a draft verdict
    if is_unfinished:
        raise BadReplyError("truncated")
    try:
        [data] = {json.dumps(found): found for found in _objects_in(rest)}.values()
    except (ValueError, RecursionError):
        raise BadReplyError("not_json", text) from None
    except KeyError:
        raise BadReplyError("schema", text) from None
    if data.keys() == {"properties"} and "properties" not in model.model_fields:
        data = data["properties"]  # it took the schema for the form of the reply
    try:
        try:
            return model.model_validate_json(json.dumps(data))
        except ValidationError as error:
            _blank_reasons(data, error)
            return model.model_validate_json(json.dumps(data))
    except (ValidationError, LookupError, TypeError):
        raise BadReplyError("schema", text) from None


def _blank_reasons(data: Any, error: ValidationError) -> None:
    """Give an empty reason to each verdict that has none."""
    for problem in error.errors():
        if problem["loc"][-1:] == ("reason",) and (problem["type"] == "missing" or problem["input"] is None):
            reduce(getitem, problem["loc"][:-1], data)["reason"] = ""


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """The objects in a reply. A broken one spoils the reply, as it may correct a whole one before it."""
    end, decoder = 0, json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    while opening := _OPENING.search(text, end):
        try:
            found, end = decoder.raw_decode(text, opening.start())
        except ValueError:
            mended, end = _as_json(text, opening.start())
            found = decoder.decode(mended)
        yield found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse repeated keys. Several verdicts run together in one object would be read as the last alone."""
    if len(found := dict(pairs)) < len(pairs):
        raise KeyError
    return found


def _as_json(text: str, start: int) -> tuple[str, int]:
    """The object at `start`, rewritten as strict JSON, and where it ends."""
    pieces, depth = [], 0
    for token in _TOKEN.finditer(text, start):
        if token["quote"] or token["key"]:
            inside = token["text"] or token["key"] or ""
            escaped = re.sub(r"""["]|\\["'\\/bfnrtu]?""", lambda m: _JSON_ESCAPES.get(m[0], m[0]), inside)
            pieces.append(f'"{escaped}"')
        elif not token["idle"]:
            pieces.append(_JSON_WORDS.get(token[0], token[0]))
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return "".join(pieces), token.end()
    raise ValueError("the object does not end")
