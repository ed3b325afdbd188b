"""Looking for a sample's expected sources among the contexts that were retrieved."""

from ..core.errors import InputError
from ..core.samples import Sample
from ..core.util.text import clip

_LONGEST_LIST = 300


def is_traceable(sample: Sample) -> bool:
    """Whether the contexts say where they came from, in the terms that the sample expects."""
    by_document = bool(sample.doc_name) and any(context.doc_name for context in sample.passages)
    return _has_chunk_ids(sample) or by_document


def hit_ranks(sample: Sample) -> list[int]:
    """The rank, from 1, at which each expected source first appears."""
    if not is_traceable(sample):
        raise InputError(
            "the contexts do not say where they came from. Give each a doc_name to match the sample's "
            "doc_name, or a chunk_id to match its source_chunk_ids."
        )
    retrieved = _retrieved(sample)
    if _has_chunk_ids(sample):
        return sorted(
            retrieved.index(source) + 1 for source in expected_sources(sample) if source in retrieved
        )
    return [rank for rank, name in enumerate(retrieved, 1) if _is_document(name, sample.doc_name)][:1]


def describe_retrieval(sample: Sample, *, is_perfect: bool) -> str:
    """The reason for a score: what was expected and what came, unless nothing was wrong."""
    notes = []
    if sample.source_chunk_ids and not _has_chunk_ids(sample):
        notes.append("by document, as no context has a chunk_id")
    if not is_perfect:
        for label, names in (("expected", expected_sources(sample)), ("retrieved", _retrieved(sample))):
            notes.append(f"{label} {clip(', '.join(name or '(unnamed)' for name in names), _LONGEST_LIST)}")
    return "; ".join(notes)


def _is_document(retrieved: str, expected: str) -> bool:
    """Whether a retrieved document is the expected one.

    Loaders name a document by its whole path, and a dataset by the end of it.
    """
    path, end = (name.replace("\\", "/") for name in (retrieved, expected))
    return path == end or path.endswith(f"/{end}")


def _has_chunk_ids(sample: Sample) -> bool:
    return bool(sample.source_chunk_ids) and any(context.chunk_id for context in sample.passages)


def expected_sources(sample: Sample) -> list[str]:
    return list(dict.fromkeys(sample.source_chunk_ids)) if _has_chunk_ids(sample) else [sample.doc_name]


def _retrieved(sample: Sample) -> list[str]:
    by_chunk = _has_chunk_ids(sample)
    return [context.chunk_id if by_chunk else context.doc_name for context in sample.passages]
