"""A sentence that the judge cited for a verdict."""

from .frozen import Packed, always_written


class Citation(Packed, frozen=True, kw_only=True):
    # From 1, in `Sample.context_texts`. None: the text that `against` names.
    context: int | None = always_written(None)
    start: int  # where the sentence stands in that text, in Unicode code points from 0
    text: str
