"""A keyword search that stands in for the app, until a scenario from `ragweights init FOLDER` names one."""

from functools import lru_cache
from pathlib import Path

from ..core.errors import InputError
from .corpus import Corpus, PassageIndex
from .documents import find_files, read_documents

_PASSAGES_RETRIEVED = 3


def answer(question: str, folder: str) -> dict[str, object]:
    """The closest passages of the documents in `folder`, with the first as the answer."""
    starts = (Path.cwd(), *Path.cwd().parents)
    found = next((start / folder for start in starts if (start / folder).is_dir()), None)
    if found is None:
        raise InputError(f"there is no folder {folder!r} here. Run pytest where `ragweights init` was run.")
    passages = _index(found).closest(question, _PASSAGES_RETRIEVED)
    contexts = [{"text": passage.text, "doc_name": passage.document.name} for passage in passages]
    return {"answer": passages[0].text if passages else "", "contexts": contexts}


@lru_cache(maxsize=1)
def _index(folder: Path) -> PassageIndex:
    return PassageIndex(Corpus(read_documents(find_files(["."], folder)), {}).all_passages())
