"""Telling a model's reasoning, such as a `<think>` block, from what it says to the reader."""

import json
import re
from typing import NamedTuple

from ...core.samples import Sample


class Split(NamedTuple):
    answer: str
    reasoning: str = ""
    unfinished: bool = False  # the text ends inside the reasoning


def _tag(names: str) -> tuple[str, str]:
    return rf"<(?:{names})(?:\s[^<>]{{0,200}})?>", rf"</(?:{names})\s*>"


# A `<details>` block is reasoning only if it says so. Others fold away a part of the answer.
_SUMMARY = (
    r"(?:thinking|thoughts?|reasoning)(?: process| for [^<]{1,30})?"
    r"|已?(?:深度)?(?:思考|推理)(?:中|过程|完成|完毕)?(?:[(（][^<]{1,30})?"
)
_TRIMMING = r"(?:[^\w<]|</?(?:b|i|em|strong|span)(?: [^<>]{0,200})?>){0,12}"
_DETAILS = (
    r"<details\s[^<>]{0,200}type=.reasoning[^<>]{0,200}>(?:\s*<summary>[^<]{0,200}</summary>)?"
    rf"|<details[^<>]{{0,400}}>\s*<summary[^<>]{{0,200}}>{_TRIMMING}(?:{_SUMMARY}){_TRIMMING}</summary>"
)
_HARMONY_START = r"(?:<\|start\|>assistant)?<\|channel\|>"
_HARMONY_FINAL = _HARMONY_START + r"final(?:\s*<\|constrain\|>\s*\w+)?<\|message\|>"

# Opening and closing marks that mean reasoning wherever they stand. A closing one counts even alone,
# since many chat templates put the opening one in the prompt.
_MARKS = (
    _tag(r"(?:\w{1,12}[:_])?think(?:ing)?"),  # also <seed:think> and <longcat_think>
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"◁think▷", r"◁/think▷"),  # Kimi
    (r"<\|think(?:ing)?\|>", r"<\|/think(?:ing)?\|>"),
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (_HARMONY_START + r"(?:analysis|commentary)[^\n]{0,200}?<\|message\|>", _HARMONY_FINAL),  # gpt-oss
)
_BLOCKS = (*_MARKS, (_DETAILS, r"</details>"))
# These are also ordinary words and XML, so they count only at the very start.
_LEADING = (
    *map(_tag, ("thoughts?", "reasoning", "reason", "reflection", "scratch_?pad", "思考(?:过程)?")),
    *map(_tag, ("inner_monologue", "thought_process", "chain_of_thought")),
    (r"```(?:think|thinking|reasoning)\n", r"\n```"),
    (r"(?-i:analysis(?=[A-Z]|[\s\S]*assistantfinal))", r"assistantfinal"),  # gpt-oss without its tokens
    (r"Here is my thought process:", r"Here is my response:"),  # Granite
    (r"Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
)
# What some models put around the answer that follows their reasoning.
_WRAPPERS = (
    *map(_tag, ("answer", "response", "output")),
    (r"<\|begin_of_solution\|>", r"<\|end_of_solution\|>"),
    (r"<\|START_RESPONSE\|>", r"<\|END_RESPONSE\|>"),
    (_HARMONY_FINAL, r"<\|(?:return|end)\|>"),
)

# Each mark above has one of these, and most answers have none.
_SIGNS = ("<", "think]", "◁", "```", "analysis", "here is my", "here are my")

_CODE = r"```[\s\S]*?```|`[^`\n]{1,200}`"
_NEXT = re.compile(
    "|".join(
        [
            *(f"(?P<open{number}>{opening})" for number, (opening, _) in enumerate(_BLOCKS)),
            "(?P<close>" + "|".join(closing for _, closing in _MARKS) + ")",
            f"(?P<code>{_CODE})",
        ]
    ),
    re.IGNORECASE,
)
_LAST_TOKENS = re.compile(r"<\|(?:return|end)\|>|\[END FINAL RESPONSE\]")
# A mark that is used as a word, as in "between <think> and </think> tags", or that stands in quotes.
_WORD_BEFORE = re.compile(r"[\w,] \Z")
_WORD_AFTER = re.compile(r"(?-i: [a-z(])|[.,;)]")
_NAMED = re.compile(r" ?(?:tags?\b|tokens?\b|标签|标记|[和与及、] ?[<\[◁])", re.IGNORECASE)
_QUOTES = ('""', "''", "“”", "‘’", "「」")
_MOST_JSON_CHECKS = 50


def split_reasoning(text: str) -> Split:
    """Separate the answer from the reasoning. A text with no reasoning comes back exactly as it is.

    Marks in code, in JSON or used as words belong to the answer.
    """
    if not any(map(text.lower().__contains__, _SIGNS)):
        return Split(text)
    said: list[str] = []
    thoughts: list[str] = []
    kept_to, unfinished = _leading_block(text, thoughts)
    at = kept_to
    while mark := _NEXT.search(text, at):
        if at == kept_to and len(thoughts) < _MOST_JSON_CHECKS and _is_json(text[at:]):
            break
        at, kind = mark.end(), str(mark.lastgroup)
        if kind == "code" or _is_mention(mark):
            continue
        said.append(text[kept_to : mark.start()])
        if kind != "close":
            at, unfinished = _read_block(text, at, _BLOCKS[int(kind.removeprefix("open"))][1], thoughts)
        elif not thoughts or text[at:].strip():  # otherwise it is a stray mark after the answer
            thoughts.append("".join(said))
            said.clear()
        kept_to = at
    if not thoughts:
        return Split(text)
    reasoning = "\n\n".join(filter(None, (_LAST_TOKENS.sub("", thought).strip() for thought in thoughts)))
    return Split(_unwrapped("".join(said) + text[kept_to:]), reasoning, unfinished)


def without_reasoning(sample: Sample) -> Sample:
    """The sample with any reasoning moved from its answer to its `reasoning`."""
    answer, reasoning, _ = split_reasoning(sample.answer)
    if answer == sample.answer:
        return sample
    kept = "\n\n".join(filter(None, (sample.reasoning, reasoning)))
    return sample.model_copy(update={"answer": answer, "reasoning": kept})


def _leading_block(text: str, thoughts: list[str]) -> tuple[int, bool]:
    for opening, closing in _LEADING:
        if mark := re.match(rf"\s*{opening}", text, re.IGNORECASE):
            end, unfinished = _read_block(text, mark.end(), closing, thoughts)
            if unfinished or text[end:].strip():
                return end, unfinished
            thoughts.clear()  # with nothing after it, the element is the answer
    return 0, False


def _read_block(text: str, start: int, closing: str, thoughts: list[str]) -> tuple[int, bool]:
    """Add the block's text to `thoughts`. Returns where it ends, and whether it was never closed."""
    end = re.compile(closing, re.IGNORECASE).search(text, start)
    thoughts.append(text[start : end.start() if end else None])
    return (end.end(), False) if end else (len(text), True)


def _is_mention(mark: re.Match[str]) -> bool:
    text, (start, end) = mark.string, mark.span()
    before = text[max(start - 2, 0) : start]
    if not before:
        return False
    return bool(
        before[-1] + text[end : end + 1] in _QUOTES
        or _NAMED.match(text, end)
        or (_WORD_BEFORE.match(before) and _WORD_AFTER.match(text, end))
    )


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _unwrapped(answer: str) -> str:
    answer = answer.strip()
    for opening, closing in _WRAPPERS:
        if mark := re.match(opening, answer, re.IGNORECASE):
            answer = re.sub(closing, "", answer[mark.end() :], count=1, flags=re.IGNORECASE)
            break
    return _LAST_TOKENS.sub("", answer).strip()
