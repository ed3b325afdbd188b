"""The words of every view, from one gettext catalogue a language in `locales/`.

A message has a short id, and `{0}`, `{1}` for its values. The first value chooses among its plural forms.
An error's id is its English text: see `Message`. What a catalogue lacks is said in English.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from gettext import c2py
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.errors import filled
from ..core.util.text import clip

Tone = Literal["passed", "warn", "failed", "error", "flaky", "overruled"]

ENGLISH = "en"
LOCALES = Path(__file__).with_name("locales")


class _Catalogue(NamedTuple):
    messages: dict[str, list[str]]  # each one's forms
    plural_rule: str  # an expression in `n`, which reads the same in C and in JavaScript
    form_of: Callable[[int], int]


def languages() -> list[str]:
    return sorted((file.stem for file in LOCALES.glob("*.po")), key=lambda code: (code != ENGLISH, code))


def language_of(judge_language: str) -> str:
    return judge_language if judge_language in languages() else ENGLISH


def has_words(key: str) -> bool:
    return key in _catalogue(ENGLISH).messages


@dataclass(frozen=True, init=False)
class Phrase:
    """A message with its values, in no language yet. A value is text, a count, a phrase or a list."""

    key: str
    values: tuple[object, ...]

    def __init__(self, key: str, *values: object) -> None:
        vars(self).update(key=key, values=values)

    def __str__(self) -> str:
        return say(self.key, *self.values)


@dataclass(frozen=True)
class Score:
    """Text shows it with four decimals, and a page with three."""

    score: float | None
    is_change: bool = False

    def __str__(self) -> str:
        return "n/a" if self.score is None else format(self.score, "+z.4f" if self.is_change else ".4f")


@dataclass(frozen=True)
class MetricName:
    """Text shows it as a scenario spells it, and a page by its title."""

    metric: str

    def __str__(self) -> str:
        return short(self.metric)


Words = str | Phrase | MetricName


@dataclass(frozen=True)
class Line:
    """One thing that a view says."""

    tone: Tone
    text: Words
    brief: Words = ""  # the same for a headline or a table's cell
    details: Sequence[Words] = ()
    subset: str = ""  # the key of the samples that it is about
    section: str = ""  # of the report, which says more


def short(name: str) -> str:
    return clip(name, 80)


def listed(names: Sequence[Words], most: int) -> Phrase:
    hidden = len(names) - most
    return Phrase("andMore", [*names[:most]], hidden) if hidden > 0 else Phrase("{0}", [*names])


def say(key: str, *values: object, language: str = ENGLISH) -> str:
    def worded(value: object) -> str:
        if isinstance(value, Phrase):
            return say(value.key, *value.values, language=language)
        if isinstance(value, list):
            return say("separator", language=language).join(map(worded, value))
        return f"{value:,}" if isinstance(value, int) else str(value)

    catalogue = _catalogue(language if key in _catalogue(language).messages else ENGLISH)
    forms = catalogue.messages.get(key, [key])
    count = values[0] if values and isinstance(values[0], int) else 0
    return filled(forms[min(catalogue.form_of(count), len(forms) - 1)], [*map(worded, values)])


def catalogues_script() -> str:
    """Every catalogue, for assets/words.js."""
    entries = [
        f"{json.dumps(code)}: {{formOf: (n) => Number({catalogue.plural_rule}), messages: {messages}}}"
        for code in languages()
        for catalogue in [_catalogue(code)]
        # With no "<" left, a message cannot end the script.
        for messages in [json.dumps(catalogue.messages, ensure_ascii=False).replace("<", r"\u003c")]
    ]
    return f"const CATALOGUES = {{{', '.join(entries)}}};\n"


@cache
def _catalogue(language: str) -> _Catalogue:
    from babel.messages.pofile import read_po

    with (LOCALES / f"{language}.po").open(encoding="utf-8-sig") as file:
        catalog = read_po(file, abort_invalid=True)
    messages = {}
    for message in catalog:
        key = message.id if isinstance(message.id, str) else message.id[0]
        forms = [message.string] if isinstance(message.string, str) else list(message.string or ())
        if key and any(forms) and not message.fuzzy:
            messages[key] = [form for form in forms if form]
    # c2py refuses a rule that is anything but arithmetic on n.
    return _Catalogue(messages, catalog.plural_expr, c2py(catalog.plural_expr))
