"""Gathering an export's spans into exchanges: one question and its answer for each trace."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

from ....core.spans import REDACTED, Span, unwrapped
from ....core.turns import Turn, is_message, split_question, to_turns
from ....core.util.dotted_paths import decode_json
from ....core.util.json_data import first_field
from ....core.util.text import clip, whole_characters
from ..cells import is_found, lookup
from ..columns import role_of
from ..table import MAX_ROWS, FileProblem, check_limit
from .feedback import Feedback, opinions
from .formats import SESSION, parts_of

_MOST_TURNS = 20  # of a session, before a question
_SESSION_KEYS = (
    *(SESSION, "gen_ai.conversation.id", "langfuse.session.id"),
    *("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
)
_QUESTION_KEYS = ("messages", "query_str", "str_or_query_bundle", "user_msg", "message", "kwargs", "args")
_ANSWER_PATHS = (
    *(
        "messages.-1",
        "choices.0.message",
        "generations.0.0.text",
        "output",
        "result",
        "output_text",
        "generation",
    ),
    *("content", "text", "parts", "outputs"),
)
_TRIMMINGS = re.compile(r"""[\s?!'"“”‘’。、]|[.,;:](?!\d)""")
_NO_ANSWERS = ("error", "exception", "detail", "status")
_OBJECT = re.compile(r"<(?:async_)?generator>|<[^<>]* at 0x[0-9a-fA-F]+>")
_INCOMPLETE = "the export lacks some of its spans. Export whole traces, with every page"


@dataclass(slots=True)
class _Said:
    """What one span was asked or answered, or why that cannot be read."""

    rank: tuple[Any, ...]  # the lowest is the outermost
    span_id: str
    text: str = ""
    history: tuple[Turn, ...] = ()
    problem: str = ""


@dataclass(slots=True)
class Exchange:
    trace_id: str
    start: float
    session: str = ""
    history: tuple[Turn, ...] = ()
    is_disliked: bool | None = None
    correction: str = ""
    spans: list[Span] = field(default_factory=list)
    _parents: dict[str, str] = field(default_factory=dict)
    _asked: _Said | None = None
    _answered: _Said | None = None
    _asker_kind: str = ""
    _has_steps: bool = False

    def add(self, span: Span) -> None:
        self.start = min(self.start, span.start)
        self._parents[span.span_id] = "" if span.is_server else span.parent_id
        sessions = (str(span.attributes.get(key) or "").strip('"') for key in _SESSION_KEYS)
        self.session = self.session or next(filter(None, sessions), "")
        kind, is_inner = span.kind, bool(span.parent_id)
        self._has_steps |= kind != "other"
        if kind == "tool" or "embed" in str(span.attributes.get("openinference.span.kind")).lower():
            return
        asked = _Said((is_inner, span.start, -span.end), span.span_id)
        if self._is_outer(asked, self._asked) and (given := _given(span)):
            self._asked, self._asker_kind = asked, kind
            try:
                asked.history, asked.text = _question(given)
            except ValueError as error:
                asked.problem = f"the input of its span {span.name!r} has no question: {error}"
        answered = _Said((is_inner, -span.end, span.start), span.span_id)
        can_answer = kind in ("llm", "other") and self._is_outer(answered, self._answered)
        if can_answer and ((result := span.output) is not None or span.error):
            self._answered = answered
            try:
                answered.text = "" if span.error else answer_in(result)
                answered.problem = span.error and f"the app failed: {clip(span.error, 200)}"
            except ValueError as error:
                answered.problem = f"the output of its span {span.name!r} has no answer: {error}"

    def _is_outer(self, said: _Said, other: _Said | None) -> bool:
        if other is None or said.rank < other.rank:
            return True
        return said.rank == other.rank and self._parents[other.span_id] == said.span_id

    @property
    def is_a_question(self) -> bool:
        """A health check, for one, is not."""
        return self._has_steps or self._asked is not None

    @property
    def was_given_history(self) -> bool:
        return bool(self._asked and self._asked.history)

    @property
    def question(self) -> str:
        return "" if self.question_problem or not self._asked else self._asked.text

    @property
    def question_problem(self) -> str:
        if self._asked is None:
            return "no span has an input. Let the app's tracing record content, and export that too"
        # One span may have its parent in the caller's process.
        orphans = [key for key, parent in self._parents.items() if parent and parent not in self._parents]
        is_whole = not orphans or (orphans == [self._asked.span_id] and self._asker_kind == "other")
        return self._asked.problem if is_whole or not self._asked.rank[0] else _INCOMPLETE

    @property
    def answer(self) -> str:
        return "" if self.answer_problem or not self._answered else self._answered.text

    @property
    def answer_problem(self) -> str:
        if sum(bool(parent) and parent not in self._parents for parent in self._parents.values()) > 1:
            return _INCOMPLETE
        # Within a span round the whole app, the last model may be a guard and not the one that answers.
        asker = self._asked.span_id if self._asked and self._asker_kind == "other" else None
        if self._answered is None or asker not in (None, self._answered.span_id):
            return "its outermost span has no output. Let the app's tracing record the answer there"
        return self._answered.problem


class Export:
    """Takes the records of any number of files. Without `keeps_spans` it holds little of each trace."""

    def __init__(self, *, keeps_spans: bool) -> None:
        self._keeps_spans = keeps_spans
        self._traces: dict[str, Exchange] = {}
        self._feedback: list[Feedback] = []
        self.unread_feedback: set[str] = set()  # the names under which good cannot be told from bad

    def read(self, records: Iterable[object]) -> None:
        for number, record in enumerate(records, 1):
            try:
                for part in parts_of(record):
                    if isinstance(part, Feedback):
                        self._feedback.append(part)
                        continue
                    exchange = self._traces.setdefault(part.trace_id, Exchange(part.trace_id, part.start))
                    exchange.add(part)
                    exchange.spans += [part] * self._keeps_spans
            except (ValueError, TypeError, RecursionError) as error:
                raise FileProblem(f"record {number}: {error}.") from None
            check_limit(len(self._traces), MAX_ROWS, "traces")

    @property
    def others(self) -> int:
        """How many traces are not of a question."""
        return sum(not exchange.is_a_question for exchange in self._traces.values())

    def exchanges(self) -> list[Exchange]:
        """Oldest first, each with its feedback and its session's earlier turns."""
        found = sorted(
            (exchange for exchange in self._traces.values() if exchange.is_a_question),
            key=lambda exchange: (exchange.start, exchange.trace_id),
        )
        sessions: defaultdict[str, tuple[Turn, ...]] = defaultdict(tuple)
        for exchange in found:
            exchange.history = (exchange._asked and exchange._asked.history) or sessions[exchange.session]
            if exchange.session and exchange.question:
                said = to_turns([("user", exchange.question), ("assistant", exchange.answer)])
                sessions[exchange.session] = (*exchange.history, *said)[-_MOST_TURNS:]
        targets = {feedback.target for feedback in self._feedback}
        owners = {key: each for each in found for key in (each.trace_id, *each._parents) if key in targets}
        for feedback, dislikes in opinions(self._feedback):
            if owner := owners.get(feedback.target):
                self._apply(feedback, dislikes, owner)
        return found

    def _apply(self, feedback: Feedback, dislikes: bool | None, exchange: Exchange) -> None:
        if feedback.correction:
            with suppress(ValueError):
                text = answer_in(feedback.correction).strip()
                # A form for corrections starts with the app's answer in it, and may be saved so.
                if exchange._answered and wording(text) == wording(exchange._answered.text):
                    dislikes = dislikes if feedback.value is not None else False
                else:
                    exchange.correction = text
        if dislikes is None:
            self.unread_feedback.add(feedback.name)
        else:
            exchange.is_disliked = exchange.is_disliked or dislikes


def wording(text: str) -> str:
    """What two texts share if they differ only in case, spacing and the marks round their words."""
    return _TRIMMINGS.sub("", normalize("NFKC", text).casefold())


def _given(span: Span) -> Any:
    return span.input or span.attributes.get("gen_ai.input.messages")


def _data(value: Any) -> Any:
    return unwrapped(decode_json(value))


def _question(given: Any) -> tuple[tuple[Turn, ...], str]:
    """The earlier turns and the question in what an app was called with. Raises ValueError."""
    given = _data(given)
    if isinstance(given, str):
        return (), _text(given)
    if isinstance(given, list) or is_message(given):
        items = [_data(item) for item in (given if isinstance(given, list) else [given])]
        if len(items) == 1 and not is_message(items[0]) and not _is_pair(items[0]):
            return _question(items[0])
        if all(isinstance(item, str) for item in items):
            raise ValueError("it is a list of texts")
        history, question = split_question([item for item in items if not _only_calls_tools(item)])
        return tuple(turn for turn in history if turn.role != "system"), _text(question)
    if not isinstance(given, dict):
        raise ValueError("it is not text")
    filled = {key: value for key, value in given.items() if value}
    named = [key for key in filled if role_of(key, loosely=True) == "question"]
    keys = named or [key for key in _QUESTION_KEYS if key in filled] or list(filled) * (len(filled) == 1)
    if not keys:
        raise ValueError(f"it has {clip(', '.join(given), 80)}. Name one `question`, `query` or `input`")
    value, arguments = filled[keys[0]], filled.get("args")
    is_named = isinstance(value, dict) and any(map(role_of, value))
    if keys[0] in ("kwargs", "args") and isinstance(arguments, list) and not is_named:
        value = arguments[0]  # of a function that a decorator traced
    history, question = _question(value)
    earlier = filled.get("chat_history") or filled.get("history")
    return history or (to_turns([*map(_data, earlier)]) if isinstance(earlier, list) else ()), question


def _is_pair(item: Any) -> bool:
    """LangChain's ("user", text)."""
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str)


def _only_calls_tools(message: Any) -> bool:
    return isinstance(message, dict) and bool(message.get("tool_calls"))


def answer_in(result: Any) -> str:
    """The text in what an app returned. Raises ValueError."""
    value = _data(result)
    if isinstance(value, str | int | float):
        return _text(str(value)) if str(value).strip() else ""
    if isinstance(value, list) and value:
        if is_message(_data(value[-1])) or len(value) == 1:
            return answer_in(value[-1])
        if texts := [part["text"] for part in value if isinstance(part, dict) and "text" in part]:
            return "".join(map(str, texts))
    if not isinstance(value, dict):
        raise ValueError("it is not text")
    if first_field(value, "role", "type") in ("user", "human", "tool"):
        raise ValueError("its last message is not the app's")
    roles = {key: role_of(key, loosely=True) for key in value}
    named = [key for key, role in roles.items() if role == "answer"]
    only = [key for key in value if len(value) == 1 and not roles[key] and key not in _NO_ANSWERS]
    for path in (*named, *_ANSWER_PATHS, *(key for key in only if isinstance(value[key], str | dict))):
        if is_found(found := lookup(value, path)) and found is not None:
            return answer_in(found)
    raise ValueError(f"it has {clip(', '.join(value), 80)}. Name one `answer` or `output`")


def _text(said: str) -> str:
    if not said.strip() or REDACTED.fullmatch(said):
        raise ValueError("it is empty or redacted. Let the app's tracing record content")
    if _OBJECT.fullmatch(said):
        raise ValueError("it is only the name of an object, such as a stream. Let the span record the text")
    return whole_characters(said)
