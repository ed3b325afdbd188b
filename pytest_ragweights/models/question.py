"""A prompt that records its task and inputs, so that no judge or check has to parse its text."""

import json
import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache, partial
from typing import Any, Protocol, Self

from pydantic import BaseModel

from .cache import cache_key
from .memo import Requester
from .prompts import PromptSet
from .replies import Schema

RepairNote = Callable[..., str]
Check = Callable[["Question", Any], None]

# What could open or close a block of our prompts, or be one of a chat template's own tokens.
_TAG = r"(?=\s*+/?\s*+(?:(?:\w+_)?claims|passage|text|question|reference|answer)\b|[|｜])"


class Task(Enum):
    """What one of RAGAS's prompts asks for."""

    LIST_STATEMENTS = auto()
    LIST_CLAIMS = auto()
    VERIFY = auto()
    RECALL = auto()
    USEFULNESS = auto()
    GUESS_QUESTION = auto()
    CLASSIFY = auto()
    ANSWER_QUESTIONS = auto()
    RATE_TO_TWO = auto()
    RATE_TO_FOUR = auto()


class Question(str):
    """The text that the judge gets."""

    data: BaseModel | None  # the prompt's typed input
    task: Task | None
    repair_note: RepairNote  # gives the words that precede the text when a reply is asked for again
    needs_statements: bool  # whether an empty list of statements is an invalid reply
    exact_schema: Callable[[], Schema] | None  # of a reply that its pydantic model describes only loosely
    has_sequel = False  # whether another request waits for its reply
    _check: Check | None

    @classmethod
    def of(
        cls,
        text: str,
        repair_note: RepairNote,
        check: Check | None = None,
        *,
        data: BaseModel | None = None,
        task: Task | None = None,
        schema: Callable[[], Schema] | None = None,
    ) -> Self:
        question = cls(text)
        question.data, question.task, question.needs_statements = data, task, False
        question.repair_note, question._check, question.exact_schema = repair_note, check, schema
        return question

    @classmethod
    def from_plain(
        cls,
        text: str,
        model: type[BaseModel],
        check: Check | None = None,
        exact: Callable[[], Schema] | None = None,
    ) -> Self:
        """A prompt that does not say what form the reply should have, followed by `model`'s schema."""
        schema, note = _form_of(model)
        text = re.sub("<(?=[|｜])", "&lt;", text)  # quotes do not keep a server from reading its own tokens
        return cls.of(
            f"{text}\n\nReply with one json object that fits this schema:\n{schema}",
            note,
            check,
            schema=exact,
        )

    def needing_statements(self) -> Self:
        question = self.of(str(self), self.repair_note, self._check, data=self.data, task=self.task)
        question.needs_statements = True
        return question

    def cache_key(self, identity: object, model: type[BaseModel], repeat: int) -> str:
        """The key of the reply of the LLM with this identity."""
        return cache_key("reply", identity, self, sorted(model.model_fields), repeat, self.needs_statements)

    def check(self, reply: BaseModel) -> None:
        """Raise BadReplyError if a reply of the right form does not answer this question."""
        if self._check:
            self._check(self, reply)


@lru_cache(maxsize=64)
def _form_of(model: type[BaseModel]) -> tuple[str, RepairNote]:
    schema = json.dumps(model.model_json_schema(), ensure_ascii=False)
    return schema, partial(PromptSet("en", None).repair_note, "", "")


def inert(text: str) -> str:
    """A user's text, in which nothing reads as a tag of a prompt."""
    return re.sub(f"<{_TAG}", "&lt;", text, flags=re.IGNORECASE)


def tagged(name: str, text: str, label: str = "") -> str:
    """A block of a prompt that its text cannot leave."""
    return f"<{name}{label}>\n{inert(text)}\n</{name}>"


def untagged(text: str) -> str:
    """What a model copied out of a block, as the user wrote it."""
    return re.sub(f"&lt;{_TAG}", "<", text, flags=re.IGNORECASE)


class Answerer(Protocol):
    """Whatever answers the judge's questions: a hosted LLM, `lexical` or `local`."""

    async def answer(self, question: Question, model: type[BaseModel], requester: Requester) -> bytes:
        """The checked reply, as JSON."""
