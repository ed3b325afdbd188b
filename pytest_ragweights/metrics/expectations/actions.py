"""Expectations of what an app did: the tools that it called, and what it retrieved."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ...core.contexts import to_context
from ...core.expectations import ExpectationName, Found
from ...core.samples import Context, Sample
from ...core.secrets import Secrets
from ...core.steps import INPUT_KEYS, Step, as_text, to_steps
from ...core.util.text import clip, normal_name
from .texts import comparable, read_texts

_EXAMPLE = '[{"name": "get_order", "args": {"id": 42}}]'
_CALL_KEYS = {*INPUT_KEYS, "name", "tool", "tool_name", "function", "type", "id"}
_CALL_KEYS |= {"description", "reasoning", "output"}  # DeepEval's, which say nothing about the call
_SEARCH = re.compile("search|retriev|检索|搜索", re.IGNORECASE)


class Call(NamedTuple):
    """A tool by its name or a glob, and the arguments that it must have among others."""

    name: str
    arguments: Any = None

    def __str__(self) -> str:
        return f"{self.name}({as_text(self.arguments)})" if self.arguments else self.name

    def fits(self, step: Step) -> bool:
        is_named = step.kind != "llm" and fnmatchcase(step.name.casefold(), self.name.casefold())
        return is_named and (not self.arguments or _holds(step.input, self.arguments))


def read_calls(name: ExpectationName, cell: str) -> tuple[Call, ...]:
    """Names of tools, or calls as JSON or Python writes them. Raises ValueError."""
    items: Any = None
    for parse in (ast.literal_eval, json.loads):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(cell) if "{" in cell else None
    if isinstance(items, dict) and not items.keys() & {"name", "tool", "tool_name", "function"}:
        items = [{"name": tool, "args": arguments} for tool, arguments in items.items()]
    items = [items] if isinstance(items, dict) else items or read_texts(name, cell)
    steps = to_steps(items, are_tools=True)
    if not steps or any(re.search(r"[(){}]", step.name) for step in steps):
        raise ValueError(
            f"found {clip(cell, 60)!r}; expected the names of tools, or calls such as {_EXAMPLE}"
        )
    for key in (key for item in items if isinstance(item, dict) for key in item.keys() - _CALL_KEYS):
        raise ValueError(f"a call has {key!r}, which nothing would check. Write it like {_EXAMPLE}")
    return tuple(Call(step.name, step.input) for step in steps)


def lack_of(name: ExpectationName, sample: Sample) -> str:
    """Why an expectation cannot be checked on this sample, or nothing."""
    if name in ("tools", "no_tools", "max_steps") and sample.steps is None:
        return "there are no steps to read. Give `steps` or `tool_calls`, as [] if there were none"
    return ""


def check_actions(name: ExpectationName, held: Any, sample: Sample) -> tuple[Found | None, tuple[str, ...]]:
    """What came instead, if anything, and the tools or documents concerned. Raises ValueError if unknown."""
    if lack := lack_of(name, sample):
        raise ValueError(f"{lack}, or set `traces: true` in app_adapter.")
    steps = sample.steps or ()
    tools = [step for step in steps if step.kind == "tool"]
    match name:
        case "tools":
            lacking = tuple(str(call) for call in held if not any(map(call.fits, steps)))
            # Once they are text, nothing else could tell an argument that is named like a secret.
            made = _listed(str(Call(step.name, Secrets().hide_in(step.input))) for step in tools)
            return (Found("called", made) if made else Found("called_none")) if lacking else None, lacking
        case "no_tools":
            banned = tools if held is True else [s for s in steps if any(call.fits(s) for call in held)]
            names = tuple(dict.fromkeys(step.name for step in banned))
            return Found("called", _listed(names)) if names else None, names
        case "max_steps":
            counted = f"{len(steps)} ({_listed(step.name for step in steps)})"
            return Found("steps", counted) if len(steps) > held else None, ()
        case "retrieval":
            return None if _has_searched(sample) == held else Found("no_search" if held else "searched"), ()
    passages = [*sample.contexts, *_passages_in(steps)]
    names = tuple(dict.fromkeys(p.doc_name for p in passages if any(_names(d, p.doc_name) for d in held)))
    named = {passage.text for passage in passages if passage.doc_name}
    if not names and any(not c.doc_name and c.text not in named for c in sample.contexts):
        raise ValueError("a passage has no doc_name, so it may be from any document. Give each context one.")
    return Found("retrieved", _listed(names)) if names else None, names


def _holds(given: Any, wanted: Any) -> bool:
    """Whether arguments have the wanted ones. Values are compared as text, so 42 is "42"."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and _holds(given[key], value) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_holds, given, wanted))
    for many, one, is_given in ((wanted, given, False), (given, wanted, True)):
        if isinstance(many, dict) and len(many) == 1:  # a tool of one argument may be given it bare
            [value] = many.values()
            return _holds(value, one) if is_given else _holds(one, value)
    return comparable(as_text(given)).removesuffix(".0") == comparable(as_text(wanted)).removesuffix(".0")


def _has_searched(sample: Sample) -> bool:
    """Whether the app searched. Where it shows no search, its contexts may be only its tools' results."""
    steps = sample.steps or ()
    calls = tuple(f"{step.name}(" for step in steps if step.kind == "tool")
    return any(not context.text.startswith(calls) for context in sample.contexts) or any(
        step.kind == "retriever" or (step.kind == "tool" and _SEARCH.search(step.name)) for step in steps
    )


def _passages_in(steps: Iterable[Step]) -> Iterator[Context]:
    """What any step found, even if a later one dropped it."""
    for step in steps:
        for item in step.output if isinstance(step.output, list) and step.kind != "llm" else ():
            with suppress(ValueError):
                yield to_context(item)


def _names(wanted: str, doc_name: str) -> bool:
    """Whether a name, a folder or a glob stands for a document, in any case and under any folder."""
    pattern, path = (normal_name(text).casefold().replace("\\", "/") for text in (wanted, doc_name))
    pattern = pattern.removeprefix("./").strip("/")
    forms = {
        f"*/{form}{end}" for form in (pattern, pattern.replace("[", "[[]")) for end in ("", ".*", "[/#?]*")
    }
    return bool(path) and any(fnmatchcase(f"/{path}", form) for form in forms)


def _listed(names: Iterable[str]) -> str:
    return clip(", ".join(dict.fromkeys(names)), 300)
