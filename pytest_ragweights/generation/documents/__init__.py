"""Finding and reading a team's documents. Formats other than Markdown and text need the `documents` extra."""

import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice, takewhile
from pathlib import Path

from ...core.errors import InputError, shown
from ...core.util.files import is_worth_entering
from ...core.util.text import clip, counted, normal_name
from .document import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_TOTAL_TEXT_BYTES,
    MB,
    Content,
    Document,
    UnreadableError,
    check_size,
)

# The module and the function that read each kind of file. A module is imported when it is first needed.
_READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), ("plain", "read_markdown")),
    **dict.fromkeys((".txt", ".text"), ("plain", "read_text")),
    ".rst": ("restructured", "read_rst"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), ("webpage", "read_html")),
    ".pdf": ("pdf", "read_pdf"),
    ".docx": ("word", "read_docx"),
}

_GLOB_SIGN = re.compile(r"[*?\[]")
_NO_DOCUMENTS = {"node_modules", "__pycache__", "__MACOSX", "rag-runs", "Thumbs.db", "desktop.ini"}


@dataclass
class DocumentSet:
    """The documents that were read, and the warnings about the other files."""

    documents: dict[str, Document] = field(default_factory=dict)
    # Files whose text is unknown, which is not the same as gone.
    unreadable: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    converted: dict[str, Path] = field(default_factory=dict)  # the files that are not Markdown or text


def read_documents(files: Mapping[str, Path]) -> DocumentSet:
    """Read the files. Each becomes a document or is named in a warning."""
    library = DocumentSet()
    others = [name for name, path in files.items() if path.suffix.lower() not in _READERS]
    wanted = {name: path for name, path in files.items() if path.suffix.lower() in _READERS}
    plain = (path for path in wanted.values() if _READERS[path.suffix.lower()][0] == "plain")
    _check_total(sum(min(path.stat().st_size, MAX_FILE_BYTES) for path in plain if path.is_file()))
    total = 0
    for name, path in wanted.items():
        try:
            content = _read(path)
        except UnreadableError as error:
            library.unreadable.add(name)
            library.warnings.append(f"{name} was not read: {error}")
            continue
        total += len(content.text.encode())
        _check_total(total)
        library.documents[name] = Document(name, content)
        if _READERS[path.suffix.lower()][0] != "plain":
            library.converted[name] = path
        if not content.blocks and not content.left_out:
            library.warnings.append(f"{name} is empty: it has no text to ask about.")
        elif content.warning:
            library.warnings.append(f"{name}: {content.warning}")
    lost = Counter({name: n for name, read in library.documents.items() if (n := read.content.left_out)})
    if lost:
        library.warnings.append(
            f"left out, as it could not be read with confidence: {counted(lost.total(), 'sentence')} "
            f"({clip(', '.join(f'{number:,} in {name}' for name, number in lost.most_common()), 600)})."
        )
    if others:
        library.warnings.append(
            "not read, as only Markdown, MDX, reStructuredText, text, PDF, DOCX and HTML are: "
            f"{counted(len(others), 'file')} ({_listed(others)})."
        )
    return library


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return ""


def _read(path: Path) -> Content:
    module, function = _READERS[path.suffix.lower()]
    try:
        if not path.is_file():
            raise UnreadableError("it is a broken link, or not an ordinary file.")
        check_size(path.stat().st_size, MAX_FILE_BYTES, "on disk")
        with path.open("rb") as file:
            opening = file.read(30)
        if not opening:
            return Content("", ())
        if opening.startswith(b"version https://git-lfs"):
            raise UnreadableError("it is a Git LFS pointer, not the document. Run `git lfs pull`.")
        reader: Callable[[Path], Content] = getattr(import_module(f".{module}", __name__), function)
        return reader(path)
    except ModuleNotFoundError:
        raise UnreadableError(
            "it needs the `documents` extra. In the checkout, run: pip install '.[documents]'"
        ) from None
    except OSError as error:
        raise UnreadableError(f"{error.strerror or error}.") from None


def _check_total(size: int) -> None:
    if size > MAX_TOTAL_TEXT_BYTES:
        limit = MAX_TOTAL_TEXT_BYTES // MB
        raise InputError(f"the documents have more than {limit} MB of text, which is the limit. Name fewer.")


def _listed(names: list[str]) -> str:
    """The names for a warning, with Office files first, since users expect those to be read."""
    office = (".doc", ".ppt", ".pptx", ".xls", ".xlsx", ".odt", ".rtf", ".wps", ".epub")
    return clip(", ".join(sorted(names, key=lambda name: not name.lower().endswith(office))), 600)


def find_files(sources: Sequence[str], base: Path) -> dict[str, Path]:
    """Each file by its name, which is its path below its source folder. Sources start from `base`."""
    files: dict[str, Path] = {}
    seen: set[Path] = set()
    for source in sources:
        folder, found = _search(source, base)
        paths = sorted(islice(found, MAX_FILES + 1))
        if not paths:
            raise InputError(f"{source!r} holds no file. Paths are relative to the scenario file.")
        if len(files) + len(paths) > MAX_FILES:
            raise InputError(f"there are more than {MAX_FILES:,} files, which is the limit. Name fewer.")
        for path in (path for path in paths if path not in seen):
            seen.add(path)
            name = normal_name(os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace"))
            if files.setdefault(name, path) != path:
                raise InputError(
                    f"{shown(files[name])} and {shown(path)} would both have the doc_name {name!r}. "
                    "Name the folder above them as the source, or rename one."
                )
    return dict(sorted(files.items()))


def _search(source: str, base: Path) -> tuple[Path, Iterator[Path]]:
    """The source's folder, and its files. Backslashes are separators, so that a Windows path runs in CI."""
    given = Path(source.replace("\\", "/")).expanduser()
    path = Path(os.path.normpath(base / given))
    if path.exists():  # a real name may have a glob's signs in it
        return (path if path.is_dir() else path.parent), _files_in(path)
    fixed = list(takewhile(lambda part: not _GLOB_SIGN.search(part), given.parts))
    if len(fixed) == len(given.parts):
        raise InputError(
            f"{shown(path)} does not exist.", file=path, remedy="Paths are relative to the scenario file."
        )
    folder = Path(os.path.normpath(base.joinpath(*fixed)))
    pattern = "/".join(given.parts[len(fixed) :])
    matches = map(Path, glob.iglob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 - skips dotfiles
    wanted = (folder / match for match in matches if not any(map(_is_ignored, match.parts)))
    # `**` itself lists what is inside the folders that it matches.
    return folder, (
        file for match in wanted if not ("**" in pattern and match.is_dir()) for file in _files_in(match)
    )


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for parent, folders, files in os.walk(path, followlinks=True, onerror=_refuse_folder):
        here = Path(parent)
        folders[:] = [name for name in folders if not _is_ignored(name) and is_worth_entering(here, name)]
        yield from (here / name for name in files if not _is_ignored(name))


def _is_ignored(name: str) -> bool:
    """Whether a file is hidden, is one of Word's lock files, or was left behind by a tool."""
    return name.startswith((".", "~$")) or name in _NO_DOCUMENTS


def _refuse_folder(error: OSError) -> None:
    file = Path(error.filename)
    raise InputError(f"{shown(file)} cannot be read: {error.strerror}.", file=file)
