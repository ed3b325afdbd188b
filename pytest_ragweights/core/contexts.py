"""Reading retrieved passages, in the shapes that files and RAG libraries give them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from uuid import UUID

from .samples import Context
from .util.json_data import field
from .util.text import clip, whole_characters

_TEXT_KEYS = ("text", "page_content", "pageContent", "content", "chunk_text", "passage", "内容", "文本")
_DOC_KEYS = (
    "doc_name",
    "document_name",
    "file_name",
    "filename",
    "source",
    "file_path",
    "doc_uri",
    "文档名",
    "来源",
)
_CHUNK_KEYS = ("chunk_id", "segment_id")
# A store's own id is often random, so a chunk_id that the user put in the metadata comes first.
_STORE_KEYS = ("node_id", "id_", "id")


def listed(contexts: object) -> Sequence[object] | None:
    """The items of what an app gave as its contexts, or None if that is neither a list nor text."""
    if hasattr(contexts, "tolist"):
        contexts = contexts.tolist()
    if not isinstance(contexts, str):
        # One document is iterable too, and its field names would be judged as passages.
        return contexts if isinstance(contexts, Sequence) else None
    # A list sent as JSON text is no passage: "[]" would hide that nothing was retrieved.
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(contexts), list):
            return items
    return [contexts] if contexts else []


def to_context(item: object) -> Context:
    """Text, a mapping, a LangChain Document or a LlamaIndex node. Anything else is a ValueError."""
    if isinstance(item, Context):
        return item
    if isinstance(item, str):
        return Context(text=whole_characters(item))
    if isinstance(item, list | tuple) and len(item) == 2 and _is_scored(item):
        return to_context(item[0])
    passage = field(item, "node") or item
    texts = [field(passage, key) for key in _TEXT_KEYS]
    texts.append(field(field(passage, "text_resource"), "text"))  # LlamaIndex's Node
    texts.append(field(field(passage, "content"), "text"))  # Bedrock's
    text = next((text for text in texts if isinstance(text, str) and text), "" if "" in texts else None)
    if text is None:
        raise ValueError(
            f"found {_described(passage)}; a context is text, or an object with its text in "
            "`text`, `page_content` or `content`"
        )
    holders = (passage, field(passage, "metadata"), field(passage, "meta"))
    doc_name, chunk_id = _label(holders, _DOC_KEYS), _label(holders, (*_CHUNK_KEYS, *_STORE_KEYS))
    if isinstance(field(passage, "content"), Mapping):  # Bedrock's
        stored = field(field(passage, "location"), "s3Location")
        doc_name = doc_name or _label((*holders, stored), ("uri", "x-amz-bedrock-kb-source-uri", "name"))
        chunk_id = chunk_id or _label(holders, ("x-amz-bedrock-kb-chunk-id",))
    if not (doc_name or chunk_id):  # RAGChecker and AutoRAG call a passage a document
        chunk_id = _label(holders, ("doc_id",))
    return Context(text=whole_characters(text), doc_name=doc_name, chunk_id=chunk_id)


def _is_scored(pair: Sequence[object]) -> bool:
    """Vector stores return (passage, score), the score often as a numpy float."""
    return hasattr(pair[1], "__float__") and not isinstance(pair[1], str)  # numpy's text has it too


def _label(holders: Sequence[object], keys: Sequence[str]) -> str:
    for key in keys:
        for holder in holders:
            value = None if holder is None else field(holder, key)
            is_name = isinstance(value, str | PurePath | UUID) or hasattr(value, "__index__")
            if is_name and (label := str(value).strip()):
                return whole_characters(label)
    return ""


def _described(item: object) -> str:
    if isinstance(item, Mapping):
        return f"an object with the keys {clip(', '.join(map(str, item)), 80) or '(none)'}"
    if item is None:
        return "nothing"
    return "a number" if isinstance(item, int | float) else f"a {type(item).__name__}"
