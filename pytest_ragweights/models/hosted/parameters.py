"""The optional parameters of a chat request, and finding out which of them an endpoint takes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel

from ..replies import Schema
from .faults import Fault
from .remote import Remote

Form = Literal["json_schema", "json_object_with_schema", "json_object", "text"]
FORMS: tuple[Form, ...] = ("json_schema", "json_object", "text")  # the most binding first
_THRIFTY_FORMS: tuple[Form, ...] = ("json_object", "json_schema", "text")
# llama.cpp holds a model to nothing in plain JSON mode. It reads a schema that stands beside the type, which
# costs no tokens there. Other servers that take no key ignore it, or refuse it and are then asked without.
_LLAMA_CPP_FORMS: tuple[Form, ...] = ("json_object_with_schema", *_THRIFTY_FORMS)

# These take no temperature at all. Later models take one unless they reason.
_ALWAYS_REASONS = re.compile(r"(^|/)(o\d|gpt-5(-mini|-nano|-pro|-codex|-\d{4}|$))")
_MAY_REASON = re.compile(r"(^|/)gpt-([5-9]|\d\d+)(?!-turbo)")
_FAILURES_TO_DOUBT_A_SCHEMA = 2
_GOOD_REPLIES_FOR_A_BAD = 3


@dataclass
class Trial:
    """The forms of structured output that one request has tried."""

    schema: Schema | None
    # Gives a schema that only this request can use, and that costs as many tokens as its prompt.
    exact_schema: Callable[[], Schema] | None = None
    has_sequel: bool = False  # as in Question
    kind: str = ""  # the name of the reply's form
    form: Form | None = None  # of the last attempt; None where it is not ours to choose
    failed: set[Form] = field(default_factory=set)
    doubted: set[Form] = field(default_factory=set)  # those that may have failed for another reason
    doubts: int = 0
    met_starting_server: bool = False  # its doubts then say nothing of other requests
    had_bad_reply: bool = False


class Parameters:
    """What one endpoint has refused so far in this run."""

    def __init__(self, model: Remote, is_chat: bool) -> None:
        self._model = model
        self.chooses_form = is_chat and "response_format" not in model.extra_body
        self._sends_temperature = is_chat and not _reasons(model)
        self._thrifty_forms = _LLAMA_CPP_FORMS if model.is_self_hosted else _THRIFTY_FORMS
        self._taken: set[Form] = set()
        self._refused: set[Form] = set()
        # Falls with each reply that was unusable for want of a schema. Under 0, the model always gets one.
        self._trust = 0

    def complete(self, body: dict[str, Any], trial: Trial) -> dict[str, Any]:
        """The whole body of the next attempt."""
        trial.form = self._forms_left(trial)[0] if self.chooses_form else None
        optional = {
            "response_format": _response_format(trial),
            "temperature": 0 if self._sends_temperature else None,
        }
        merged = {"model": self._model.name, **body, **optional, **self._model.extra_body}
        return {name: value for name, value in merged.items() if value is not None}

    def answered(self, reply: object) -> None:
        """Learn which server this is. Two are known to hold a model to a schema at no cost in tokens."""
        match reply:
            case {"timings": _}:
                self._thrifty_forms = _LLAMA_CPP_FORMS
            case {"system_fingerprint": "fp_ollama"}:
                self._thrifty_forms = FORMS
            case _:
                self._thrifty_forms = _THRIFTY_FORMS

    def succeeded(self, trial: Trial) -> None:
        """Record the form that worked.

        Forms that failed where this one worked are not tried again, unless they have worked too.
        """
        self._trust += trial.form != "json_schema" and not trial.had_bad_reply
        if trial.form:
            self._taken.add(trial.form)
            doubted = set() if trial.met_starting_server else trial.doubted
            self._refused = (self._refused | trial.failed | doubted) - self._taken

    def adapt(self, fault: Fault, sent: dict[str, Any], trial: Trial) -> bool:
        """Drop the parameter that the endpoint refused, if it is ours. Returns whether one was dropped."""
        if fault.kind == "temperature" and "temperature" in sent:
            self._sends_temperature = False
            return "temperature" not in self._model.extra_body
        if fault.kind == "bad_reply" and trial.exact_schema and not trial.had_bad_reply:
            trial.had_bad_reply = True
            self._trust -= _GOOD_REPLIES_FOR_A_BAD
        if trial.form is None or trial.form == "text":
            return False
        is_untried = trial.form not in self._taken
        is_exact = trial.form != "json_object" and trial.exact_schema is not None
        if fault.kind == "format" or (fault.kind == "unexplained" and (is_untried or is_exact)):
            trial.failed.add(trial.form)
            if fault.kind == "format" and is_untried:
                self._refused.add(trial.form)
            return True
        # Some gateways fail on a schema without saying why, and some servers ignore one.
        has_crashed = (fault.status or 0) >= 500
        trial.met_starting_server |= fault.status == 503 and not self._taken
        is_suspect = has_crashed or fault.problem in ("not_json", "schema")
        if (is_suspect and is_untried and trial.form == "json_schema") or (has_crashed and is_exact):
            trial.doubts += 1
            if trial.doubts >= _FAILURES_TO_DOUBT_A_SCHEMA and "json_object" not in self._refused:
                trial.doubted.add(trial.form)
        elif has_crashed or fault.kind == "bad_reply":
            trial.doubted -= self._taken  # it is no better without a schema that has worked for others
        return False

    def _forms_left(self, trial: Trial) -> list[Form]:
        has_schema = trial.schema or trial.exact_schema
        ruled_out = self._refused | trial.failed | trial.doubted | (set() if has_schema else {"json_schema"})
        is_thrifty = trial.exact_schema and not trial.had_bad_reply and self._trust >= 0
        return [form for form in (self._thrifty_forms if is_thrifty else FORMS) if form not in ruled_out]


def _reasons(model: Remote) -> bool:
    is_asked_to = model.extra_body.get("reasoning_effort") not in (None, "none")
    return bool(_ALWAYS_REASONS.search(model.name) or (is_asked_to and _MAY_REASON.search(model.name)))


def _response_format(trial: Trial) -> dict[str, Any] | None:
    if trial.form == "json_schema":
        schema = trial.exact_schema() if trial.exact_schema else trial.schema
        return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}
    if trial.form == "json_object_with_schema" and trial.exact_schema:
        return {"type": "json_object", "schema": trial.exact_schema()}
    return {"type": "json_object"} if trial.form == "json_object" else None


# Azure refuses bounds, patterns and formats. The reply is validated against its model all the same.
_KEPT = ("type", "enum", "description")


class _NotStrictError(Exception):
    pass


@lru_cache(maxsize=256)
def strict_schema(model: type[BaseModel], binary: tuple[str, ...] = ()) -> Schema | None:
    """The model's schema, with every field required and no other allowed.

    It is None for a model with free keys or recursion.

    Integer fields whose names are in `binary` are held to 0 and 1.
    """
    whole = model.model_json_schema()
    try:
        schema = _strict(whole, whole.get("$defs", {}), binary)
    except _NotStrictError:
        return None
    return schema if schema.get("type") == "object" else None


def _strict(schema: Any, definitions: dict[str, Schema], binary: tuple[str, ...]) -> Schema:
    if not isinstance(schema, dict):
        raise _NotStrictError
    if "$ref" in schema:
        others = dict(definitions)  # a definition that is met again inside itself is not found
        return _strict(others.pop(schema["$ref"].rpartition("/")[2], None), others, binary)
    strict = {key: schema[key] for key in _KEPT if key in schema}
    if "const" in schema:
        strict["enum"] = [schema["const"]]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        strict["anyOf"] = [_strict(choice, definitions, binary) for choice in choices]
    elif schema.get("type") == "array":
        strict["items"] = _strict(schema.get("items"), definitions, binary)
    elif schema.get("type") == "object":
        if schema.get("additionalProperties") or not schema.get("properties"):
            raise _NotStrictError
        fields = {name: _strict(field, definitions, binary) for name, field in schema["properties"].items()}
        for name in binary:
            if fields.get(name, {}).get("type") == "integer":
                fields[name]["enum"] = [0, 1]
        strict |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    elif "type" not in schema:
        raise _NotStrictError
    return strict
