"""Finding and reading files, and writing one so that a reader never sees half of it."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError, Message


def write_atomically(path: Path, content: str | bytes | Iterable[str | bytes]) -> None:
    """Replace a file in one step.

    Text is UTF-8, with its own line endings. An existing file keeps its mode, and a link its target.

    A large file may come in parts, so that it is never in memory whole.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            for part in [content] if isinstance(content, str | bytes) else content:
                file.write(part.encode() if isinstance(part, str) else part)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save_file(path: Path, content: str | bytes | Iterable[str | bytes], remedy: str = "") -> None:
    """Like `write_atomically`, for a file whose failure the user has to mend. Raises InputError."""
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}.", file=path, remedy=remedy) from None


def read_start(path: Path, size: int) -> bytes:
    """At most so many bytes of a file, so that one past a limit is refused unread. Raises InputError."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(Message("cannot be read: {0}.", error.strerror), file=path) from None


def is_worth_entering(parent: Path, name: str) -> bool:
    """Whether a folder is neither a virtual environment, nor a link that leads back up."""
    folder = parent / name
    return not (folder / "pyvenv.cfg").exists() and not parent.resolve().is_relative_to(folder.resolve())
