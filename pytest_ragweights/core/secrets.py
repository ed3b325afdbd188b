"""What counts as a secret, and the one way to hide it in whatever is judged, stored or printed."""

import base64
import dataclasses
import json
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote
from weakref import WeakSet

import msgspec
from msgspec import Struct, structs
from pydantic import BaseModel

from .samples import Sample

T = TypeVar("T")

HIDDEN = "***"
_SHORTEST = 4
_SHORTEST_INSIDE_A_WORD = 12
_MOST_IN_A_PATTERN = 100

# Names, as lower-case words joined by `_`.
_ALWAYS = r"pass(?:word|wd|phrase)|secrets?|credentials?|creds|token|cookies?|authorization|jwt"
_KEY = r"(?:api|app|access|secret|private|auth|licen[cs]e|subscription)_?key"
_CHINESE = "密码|密钥|秘钥|令牌|口令|凭证"
# Among columns and fields, `answer_key`, `session_id` and `signature` are ordinary.
_SECRET_FIELD = re.compile(rf"(?:{_ALWAYS}|{_KEY}|{_CHINESE}|(?:^|_)pwd)$")
_SECRET_SETTING = re.compile(
    rf"(?:{_ALWAYS}|{_KEY}|{_CHINESE}|(?:^|_)(?:keys?|auth|sig|signature|sid|pin|pat)|_(?:pass|pw|pwd))(?:_|$)"
    r"|sess(?:ion)?(?:_?id)?$"
)
_ABOUT_A_SECRET = re.compile(
    r"^(?:expect|max|min|num|use|stop|eos|bos|pad|first|last)_|_(?:per|public)_|^public_"
    r"|_(?:limit|count|budget|size|length|ttl|timeout|ur[il]|endpoint|host|file|path|dir|sock|name|type|header"
    r"|env|mode|method|provider|enabled|user|username|email|model|prefix|policy|region|scope|version"
    r"|tenant|org|project|domain|realm|audience|issuer|algorithm|backend|format|field|port|expiry)$"
)
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")

# A word or a number is hidden only after such a name, since it is in ordinary sentences too.
_NAMED_BEFORE = re.compile(
    rf"(?:{_ALWAYS}|{_CHINESE}|key|auth|bearer|basic|pass|pwd|pin|sid|sess(?:ion)?(?:.?id)?)"
    r"(?: is|是|为)?(?:\W{1,6}(?:b['\"])?)?\Z",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?i:(?=.*[aeiouy])(?!.*[^aeiouy]{5}))(?:[A-Za-z][a-z]{0,13}|[A-Z]{1,14})")
_NO_SECRET = re.compile(r"-?[\d.]{1,5}|true|false|none|null|yes|\*+|<.*>|.*(?:\$\{|\{\{).*", re.I | re.S)
_URL_PASSWORD = re.compile(r"(://[^\s/?#:@]{0,200}:)([^\s/?#\"'<>]{1,500})(?=@[\w\[])")
_URL_PARAMETER = re.compile(r"([?&](?:amp;)?([\w.-]{1,60})=)([\w%+/=.~-]*[\w%+/=~-])", re.ASCII)
_PAIR = re.compile(r"([\w.-]{1,60})[\"']?\s?[=:]\s?[\"']?([^\s;&,\"']+)")
_KEY_SHAPE = re.compile(r"(?<=Bearer )[\w.=+/~-]{12,}|\bsk-(?=[\w-]*[A-Z\d])[\w-]{20,}", re.ASCII)
_CUT_SHORT = re.compile(r"[^\s…]{8,400}?(?=…|\.\.\.)")


@lru_cache(maxsize=4096)
def is_secret_name(name: str, *, is_setting: bool = False) -> bool:
    """Whether a column or field is named like a secret, or with `is_setting` a variable or header."""
    words = "_".join(_NAME_WORDS.findall(name)).lower()
    pattern = _SECRET_SETTING if is_setting else _SECRET_FIELD
    return bool(pattern.search(words)) and not _ABOUT_A_SECRET.search(words)


def looks_random(value: str) -> bool:
    """Whether some part of it is neither a word nor a number. A tenant's name, such as acme-eu2, is not."""
    parts = (part.rstrip("0123456789") for part in re.findall(r"[A-Za-z0-9]{6,}", value))
    words = (word for part in parts for word in re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})", " ", part).split())
    return any(not _WORD.fullmatch(word) for word in words)


def _is_ordinary(value: str) -> bool:
    """Whether it is a plain number, a word or a phrase."""
    words = value.split()
    return all(_WORD.fullmatch(word) or re.fullmatch(r"[\d.]{1,9}|[^\x00-\x7f]{1,6}", word) for word in words)


class Secrets:
    """Puts a label in place of each known secret, and `***` in place of passwords and signatures in URLs."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}  # by each spelling of a secret
        self._lengths: dict[str, set[int]] = {}  # of those, by their first characters
        self._starts: re.Pattern[str] | None = None
        self._variables: set[tuple[str, str]] = set()

    def guard_output(self) -> "Secrets":
        """Let `hide_all` know these secrets, for as long as they are in use."""
        with _LOCK:
            _IN_USE.add(self)
        return self

    def add(self, secret: str, label: str) -> "Secrets":
        """Hide a secret from now on, also as JSON, Python or a URL would write it."""
        secret = secret.strip()
        if len(secret) < _SHORTEST or _NO_SECRET.fullmatch(secret) or secret in self._labels:
            return self
        in_json = json.dumps(secret)[1:-1]
        escaped = (quote(secret, safe, errors="replace") for safe in ("", "/"))
        others = in_json.replace("/", "\\/"), repr(secret)[1:-1], quote_plus(secret, errors="replace")
        for spelling in (secret, in_json, *others, *escaped):
            self._labels.setdefault(spelling, label)
            self._lengths.setdefault(spelling[:_SHORTEST], set()).add(len(spelling))
        self._starts = None
        for part in _parts(secret):
            self.add(part, label)
        return self

    def add_environment(self) -> "Secrets":
        """Take in the variables that are named like secrets, and the passwords within any other.

        An app may load more while it answers, so this is quick to call again.
        """
        now = {(name, os.environ.get(name, "")) for name in os.environ}
        for name, value in sorted(now - self._variables):
            if is_secret_name(name, is_setting=True) and not (value[:1] == "/" and os.access(value, os.F_OK)):
                self.add(value, f"${{{name}}}")
            self.add_within(value)
        self._variables = now
        return self

    def add_within(self, text: str) -> None:
        """Take in the passwords of a URL or a connection string."""
        for start, password in _URL_PASSWORD.findall(text):
            login = base64.b64encode(unquote(start[3:] + password).encode(errors="replace")).decode()
            for spelling in (password, unquote(password), login):
                self.add(spelling, HIDDEN)
        for name, value in _PAIR.findall(text.replace("://", " ").replace("?", " ")):
            if is_secret_name(name) or name.lower() in ("sig", "accountkey"):
                self.add(value, HIDDEN)

    def add_columns(self, samples: Iterable[Sample]) -> "Secrets":
        """Take in the cells of the columns that are named like secrets."""
        for sample in samples:
            for name, cell in sample.metadata.items():
                if is_secret_name(name):
                    self.add(cell, f"{{{{{name}}}}}")
        return self

    def hide(self, text: str) -> str:
        pieces, done = [], 0
        for start in self._places(text):
            if start >= done and (found := self._at(text, start)):
                pieces += [text[done:start], found[1]]
                done = start + found[0]
        if pieces:
            text = "".join([*pieces, text[done:]])
        if "://" in text:
            text = _URL_PASSWORD.sub(
                lambda url: url[0] if _NO_SECRET.fullmatch(url[2]) else url[1] + HIDDEN, text
            )
        return _URL_PARAMETER.sub(_without_signature, text) if "?" in text and "=" in text else text

    def hide_in_log(self, text: str) -> str:
        """Like `hide`, for another process's output: what has the shape of a key goes too."""
        return _KEY_SHAPE.sub(HIDDEN, self.hide(text))

    def hide_in(self, value: T) -> T:
        """A model or JSON data with every text hidden. It is the same object if it holds no secret."""
        hidden: T = self._walk(value)
        return hidden

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.hide(value) if len(value) >= _SHORTEST else value
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | tuple):
            items = [self._walk(item) for item in value]
            return value if all(a is b for a, b in zip(items, value, strict=True)) else type(value)(items)
        if isinstance(value, dict):
            pairs = {self._walk(name): self._field(name, item) for name, item in value.items()}
            return value if all(pairs.get(name, ...) is item for name, item in value.items()) else pairs
        if isinstance(value, BaseModel):
            # Rows and weights are found by these.
            kept = ("sample_id", "doc_name") if isinstance(value, Sample) else ("sample",)
            changes = self._changes((name, item) for name, item in vars(value).items() if name not in kept)
            return value.model_copy(update=changes) if changes else value
        if isinstance(value, Struct):
            if self._is_plainly_clean(msgspec.json.encode(value).decode()):
                return value
            changes = self._changes(structs.asdict(value).items())
            return structs.replace(value, **changes) if changes else value
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            changes = self._changes(
                (part.name, getattr(value, part.name)) for part in dataclasses.fields(value)
            )
            return dataclasses.replace(value, **changes) if changes else value
        return value

    def _is_plainly_clean(self, written: str) -> bool:
        """Whether `hide` would change no text in this JSON, which is quicker to tell than to try each."""
        has_url = "://" in written or ("?" in written and "=" in written)
        return not (has_url or "\\" in written or self._places(written))

    def _changes(self, fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        return {name: hidden for name, item in fields if item and (hidden := self._walk(item)) is not item}

    def _field(self, name: object, value: Any) -> Any:
        hidden = self._walk(value)
        if isinstance(value, str) and len(value) >= _SHORTEST and not _NO_SECRET.fullmatch(hidden):
            is_known = value in self._labels
            is_phrase = " " in value and _is_ordinary(value) and not value.startswith(("Bearer", "Basic"))
            if (is_known or not is_phrase) and is_secret_name(str(name), is_setting=is_known):
                return self._labels.get(value, HIDDEN)
        return hidden

    def _places(self, text: str) -> Iterable[int]:
        """Where a secret may start."""
        if len(self._lengths) > _MOST_IN_A_PATTERN:
            return [at for at in range(len(text)) if text[at : at + _SHORTEST] in self._lengths]
        if not any(start in text for start in list(self._lengths)):
            return ()
        starts = self._starts = self._starts or re.compile(
            f"(?={'|'.join(map(re.escape, list(self._lengths)))})"
        )
        return [found.start() for found in starts.finditer(text)]

    def _at(self, text: str, start: int) -> tuple[int, str] | None:
        """The length and label of the secret at this place. The longest wins, as one may hold another."""
        for length in sorted(self._lengths[text[start : start + _SHORTEST]], reverse=True):
            if (secret := text[start : start + length]) not in self._labels or len(secret) < length:
                continue
            before = re.sub(r"(?:\\[nrt]|%\w\w)\Z", " ", text[max(start - 3, 0) : start])
            is_inside = re.search("[A-Za-z0-9]", before[-1:] + text[start + length : start + length + 1])
            if is_inside and length < _SHORTEST_INSIDE_A_WORD:
                continue
            if not _is_ordinary(secret) or _NAMED_BEFORE.search(text, max(start - 30, 0), start):
                return length, self._labels[secret]
        is_cut = any(text.find(mark, start, start + 403) > 0 for mark in ("…", "..."))
        if is_cut and (cut := _CUT_SHORT.match(text, start)) and not _is_ordinary(cut[0]):
            whole = next((secret for secret in list(self._labels) if secret.startswith(cut[0])), None)
            return (len(cut[0]), self._labels[whole]) if whole else None
        return None


_IN_USE: WeakSet[Secrets] = WeakSet()
_OF_THE_ENVIRONMENT = Secrets()
_LOCK = threading.RLock()


def hide_all(text: str) -> str:
    """The text without the secrets of the environment or of any open scenario, for what none of them owns."""
    with _LOCK:
        known = [*_IN_USE, _OF_THE_ENVIRONMENT.add_environment()]
    for secrets in known:
        text = secrets.hide(text)
    return text


def _parts(secret: str) -> Iterator[str]:
    """The parts of a credential that an app may repeat alone: a token without its scheme, or one cookie."""
    scheme, _, rest = secret.partition(" ")
    if scheme.lower() in ("bearer", "basic", "token", "apikey"):
        yield rest
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield base64.b64decode(rest, validate=True).decode()
    pieces = re.split(r"[\s:;,\"'{}]+|=(?=[^=])", secret)
    yield from (piece for piece in pieces[1:] if looks_random(piece))


def _without_signature(parameter: re.Match[str]) -> str:
    start, name, value = parameter.groups()
    is_secret = is_secret_name(name, is_setting=True) and not _NO_SECRET.fullmatch(value)
    # `?key=shipping-policy` names a page, where `?password=swordfish` does not.
    is_named = all(map(_is_ordinary, re.split("[-_]", value))) and not is_secret_name(name)
    return start + HIDDEN if is_secret and not is_named else parameter[0]
