"""The turns of a conversation, read from the shapes that files and chat libraries give them."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from .frozen import Frozen
from .util.json_data import field
from .util.text import clip, whole_characters

Speaker = Literal["user", "assistant", "system"]

MAX_TURNS = 1000

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("user", "human", "customer", "用户", "客户"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "chatbot", "agent", "model", "gpt"), "assistant"),
    **dict.fromkeys(("助手", "客服", "机器人"), "assistant"),
    **dict.fromkeys(("system", "developer", "系统"), "system"),
}
# A tool's result is nothing that the user or the app said.
_TOOLS = ("tool", "function")
_SPEAKER_KEYS = ("role", "speaker", "from", "sender", "type", "角色")
_TEXT_KEYS = ("content", "text", "value", "message", "parts", "内容")
_EXCHANGE_KEYS = (
    *(("user", "assistant"), ("user", "bot"), ("human", "ai"), ("human", "assistant")),
    *(("question", "answer"), ("query", "answer"), ("query", "response"), ("input", "output")),
    *(("问题", "回答"), ("用户", "助手")),
)
_LINE_OF_SPEAKER = re.compile(rf"^[ \t]*({'|'.join(_SPEAKERS)})[ \t]*[:：]", re.IGNORECASE | re.MULTILINE)
_SHAPE = 'a turn is written {"role": "user", "content": "..."}, with the role user, assistant or system'

_TURNS_FOR_JUDGE = 6
_LONGEST_TURN_FOR_JUDGE = 1200


class Turn(Frozen):
    """One earlier message of a conversation."""

    role: Speaker
    content: str


def to_turns(items: Sequence[object]) -> tuple[Turn, ...]:
    """Messages, or pairs of a question and its answer, oldest first. Anything else is a ValueError."""
    if len(items) > MAX_TURNS:
        raise ValueError(f"it has {len(items):,} turns, and the limit is {MAX_TURNS:,}")
    turns = []
    for number, item in enumerate(items, 1):
        try:
            turns += [Turn(role=role, content=text) for role, said in _read(item) if (text := _text(said))]
        except ValueError as error:
            raise ValueError(f"turn {number}: {error}") from None
    return tuple(turns)


def read_turns(value: object) -> tuple[Turn, ...]:
    """Like `to_turns`, for an argument that may be None, or no list at all."""
    if not (value is None or isinstance(value, list | tuple)):
        raise ValueError(f"found {clip(repr(value), 40)}; expected a list, in which {_SHAPE}")
    return to_turns(value or ())


def split_question(messages: Sequence[object]) -> tuple[tuple[Turn, ...], str]:
    """The earlier turns, and the user's last message, which is the question."""
    turns = to_turns(messages)
    if not turns or turns[-1].role != "user":
        found = f"ends with the {turns[-1].role}'s message" if turns else "has no message"
        raise ValueError(f"the conversation {found}. It must end with the user's question")
    # Unless the empty last message is refused, the one before it would be asked.
    if not to_turns(messages[-1:]):
        raise ValueError("the conversation's last message is empty, or a tool's")
    return turns[:-1], turns[-1].content


def from_transcript(text: str) -> list[object]:
    """The messages of a text in which each starts a line with its speaker, as in `User: Hello`."""
    before, *parts = _LINE_OF_SPEAKER.split(text)
    if before.strip():
        raise ValueError(
            f"found {clip(before, 40)!r}, which does not say who speaks. Start each message with "
            "`User:` or `Assistant:`, or give a list of messages with `role` and `content`"
        )
    return [
        {"role": role, "content": said.strip()} for role, said in zip(parts[::2], parts[1::2], strict=True)
    ]


def is_message(item: object) -> bool:
    """Whether it names who speaks, as a chat message does."""
    return _speaker(item) in (*_SPEAKERS, *_TOOLS)


def as_messages(turns: Sequence[Turn]) -> list[dict[str, str]]:
    return [{"role": turn.role, "content": turn.content} for turn in turns]


def in_context(history: Sequence[Turn], question: str) -> str:
    """The question after the turns that a judge needs to understand it. Alone, it stays as it is.

    These are the last six, and the user's opening message, which often names the subject.
    """
    spoken = [turn for turn in history if turn.role != "system"]
    if not spoken:
        return question
    earlier, recent = spoken[:-_TURNS_FOR_JUDGE], spoken[-_TURNS_FOR_JUDGE:]
    opening = [turn for turn in earlier if turn.role == "user"][:1]
    lines = [f"{turn.role}: {clip(turn.content, _LONGEST_TURN_FOR_JUDGE)}" for turn in (*opening, *recent)]
    return "\n".join([*lines, f"user: {question}"])


def _read(item: object) -> list[tuple[Speaker, object]]:
    if isinstance(item, list | tuple) and len(item) == 2:
        first, second = item
        # LangChain's ("human", text), or Gradio's [question, answer].
        role = _SPEAKERS.get(first) if isinstance(first, str) else None
        return [(role, second)] if role else [("user", first), ("assistant", second)]
    if (speaker := _speaker(item)) in _TOOLS:
        return []
    if speaker in _SPEAKERS:
        said = [text for key in _TEXT_KEYS if (text := field(item, key)) is not None]
        if not said and not field(item, "tool_calls"):
            raise ValueError(f"it has no `content`; {_SHAPE}")
        return [(_SPEAKERS[speaker], text) for text in said[:1]]
    if speaker:
        raise ValueError(f"the role {clip(speaker, 40)!r} is unknown; {_SHAPE}")
    for asked, answered in _EXCHANGE_KEYS:
        if isinstance(item, Mapping) and asked in item and answered in item:
            return [("user", item[asked]), ("assistant", item[answered])]
    raise ValueError(f"found {clip(str(item), 40)!r}, which does not say who speaks; {_SHAPE}")


def _speaker(item: object) -> str:
    names = (field(item, key) for key in _SPEAKER_KEYS)
    return next((name.strip().lower() for name in names if isinstance(name, str)), "")


def _text(said: object) -> str:
    if isinstance(said, list | tuple):
        parts = [part if isinstance(part, str) else _part_text(part) for part in said]
        if not all(isinstance(part, str) for part in parts):
            raise ValueError("a part of it, such as an image, is not text")
        said = "\n".join(map(str, parts))
    if not (said is None or isinstance(said, str | int | float)):
        raise ValueError(f"its content is not text; {_SHAPE}")
    text = "" if said is None else whole_characters(str(said))
    return text if text.strip() else ""


def _part_text(part: object) -> object:
    """OpenTelemetry's parts have their text in `content`."""
    is_otel = field(part, "type") == "text" and field(part, "text") is None
    return field(part, "content" if is_otel else "text")
