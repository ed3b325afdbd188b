"""Saving changes to a scenario's file: all of them, or none."""

import copy
import hashlib
import os
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from pathlib import Path
from types import EllipsisType
from typing import Any, NamedTuple

from ruamel.yaml.error import YAMLError

from ...core.errors import InputError
from ...core.frozen import Frozen
from ...core.util.files import write_atomically
from ...project.scenario_file import build_scenario
from ...project.yaml_file import MAX_BYTES, parse_yaml
from .problems import Rejection
from .yaml_patch import patch_yaml, rename_keys

MOST_UNDONE = 20
REMOVED = ...  # as a field's value

# By dotted key. A mapping replaces the one that is there.
Fields = Mapping[str, str | Mapping[str, float] | EllipsisType | None]


class Saved(Frozen):
    patched: dict[str, Any]  # the fields that changed, with their new values
    revision: str


class _Edit(NamedTuple):
    text_before: str
    revision_after: str
    fields: list[str]


def revision_of(file: Path) -> str:
    return _digest(read_bytes(file))


class Editor:
    """Saves changes to scenarios, and can undo the last ones."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._edits: defaultdict[Path, deque[_Edit]] = defaultdict(lambda: deque(maxlen=MOST_UNDONE))

    def save(
        self,
        file: Path,
        revision: str,
        fields: Fields,
        metrics: Collection[str],
        renamed_documents: Mapping[str, str] | None = None,
    ) -> Saved:
        """`revision` is that of the text which the user saw. `metrics` are those that the scenario runs."""
        with self._lock:
            content = read_bytes(file)
            _require_unchanged(content, revision)
            old = parse_yaml(content, file).data
            new = copy.deepcopy(old)
            patched = {key: value for key, value in fields.items() if _set(new, key.split("."), value)}
            if not patched:
                return Saved(patched={}, revision=revision)
            text = _patched_text(file, content, old, new, renamed_documents or {})
            build_scenario(parse_yaml(text.encode(), file), file, metrics)
            revision = replace_text(file, text, revision)
            self._edits[file].append(_Edit(content.decode(), revision, list(patched)))
        values = {key: None if value is REMOVED else value for key, value in patched.items()}
        return Saved(patched=values, revision=revision)

    def undoable(self, file: Path) -> dict[str, Any] | None:
        """The last change, while the file is as that change left it."""
        with self._lock:
            last = self._edits[file][-1] if self._edits[file] else None
        if last and last.revision_after == revision_of(file):
            return {"fields": last.fields, "revision": last.revision_after}
        return None

    def undo(self, file: Path, revision: str) -> Saved:
        """Gives the file back the very text that it had."""
        with self._lock:
            edits = self._edits[file]
            if not edits or edits[-1].revision_after != revision:
                raise Rejection("nothingToUndo", status=409)
            restored = replace_text(file, edits[-1].text_before, revision)
            return Saved(patched=dict.fromkeys(edits.pop().fields), revision=restored)


def replace_text(file: Path, text: str, revision: str) -> str:
    """Replace the file's text, and return the new revision."""
    if not os.access(file, os.W_OK):
        raise Rejection("readOnly", file.name)
    _require_unchanged(read_bytes(file), revision)  # patching a large file takes a while
    write_atomically(file, text)
    return _digest(text.encode())


def _set(data: dict[str, Any], keys: list[str], value: Any) -> bool:
    """Whether that changed anything. A number that stays keeps its spelling."""
    key, *rest = keys
    old = data.get(key)
    if rest:
        section = dict(old or {})  # a copy, since an alias may share it
        if is_changed := _set(section, rest, value):
            data[key] = section
        return is_changed
    if value is REMOVED:
        return data.pop(key, REMOVED) is not REMOVED
    if isinstance(value, Mapping):
        old = old or {}
        value = {name: old[name] if _is_same(old.get(name), w) else w for name, w in value.items()}
    if is_changed := value != old or (value is None and key not in data):
        data[key] = value
    return is_changed


def _patched_text(
    file: Path, content: bytes, old: dict[str, Any], new: dict[str, Any], renamed: Mapping[str, str]
) -> str:
    try:
        text = patch_yaml(*rename_keys(content.decode(), old, "doc_weights", renamed), new)
        if _is_same(parse_yaml(text.encode(), file).data, new):
            return text
    except UnicodeError:
        raise Rejection("notUtf8", file.name) from None
    except (InputError, YAMLError):
        pass
    raise Rejection("entangled")


def _is_same(read: Any, meant: Any) -> bool:
    """Whether two values are the same in a scenario.

    The reader leaves numbers as text, and gives None for a section with nothing in it.
    """
    if isinstance(meant, dict):
        read = {} if read is None else read
        has_keys = isinstance(read, dict) and read.keys() == meant.keys()
        return has_keys and all(_is_same(read[key], meant[key]) for key in meant)
    if isinstance(meant, int | float) and isinstance(read, str):
        return float(read) == meant
    return bool(read == meant)


def _require_unchanged(content: bytes, revision: str) -> None:
    if _digest(content) != revision:
        raise Rejection("stale", status=409)


def read_bytes(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
