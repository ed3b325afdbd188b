"""Telling whether a row is still the one that the baseline scored. Spacing is no edit."""

import re
from collections import defaultdict

from ..core.baseline import Baseline, StoredSample
from ..core.draws import unspaced

_ID_FROM_QUESTION = re.compile(r"-[0-9a-f]{8}(-\d+)?$")
_OPENING = 80  # characters of a question that every baseline has, whatever its spacing


def is_edited(old: StoredSample, new: StoredSample) -> bool:
    if old.digest and new.digest:
        return (old.digest, old.doc_name) != (new.digest, new.doc_name)
    is_usable = (old.digest or old.scores) and (new.digest or new.scores)
    return bool(is_usable) and (_opening(old), old.doc_name) != (_opening(new), new.doc_name)


def aligned(before: Baseline, after: Baseline) -> Baseline:
    """`before`, with each row that was only spaced differently under the id that it has in `after`.

    An id that is made from the question changes with its spacing.
    """
    samples, lost = dict(before.samples), defaultdict(list)
    for key, old in samples.items():
        if key not in after.samples and _ID_FROM_QUESTION.search(key):
            lost[old.digest or _opening(old)].append(key)
    for key, new in after.samples.items():
        if lost and key not in samples:
            alike = (k for k in (*lost[new.digest], *lost[_opening(new)]) if k in samples)
            if old_key := next((k for k in alike if not is_edited(samples[k], new)), None):
                samples[key] = samples.pop(old_key)
    return before.model_copy(update={"samples": samples})


def _opening(sample: StoredSample) -> str:
    return unspaced(sample.question)[:_OPENING]
