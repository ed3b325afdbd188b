"""Checking an answer against the expectations that need no judge."""

from ...core.expectations import ExpectationResult, Found
from ...core.samples import LATENCY_COLUMN, Sample
from ...core.util.text import clip, plain_number
from .cited import Citations
from .formats import MATCH_SECONDS, is_found, why_not_json
from .reading import Expectation, read_value
from .texts import present, quoted

# In offline mode. The second is where a run's own scores.csv has it.
LATENCY_COLUMNS = ("latency", f"input.{LATENCY_COLUMN}")


def check_answer(expectation: Expectation, sample: Sample) -> ExpectationResult:
    """Check an answer against one expectation. A pattern can block for a second."""
    held, answer = expectation.value.held, sample.answer
    texts: tuple[str, ...] = ()
    try:
        match expectation.name:
            case "contains":
                there = present(held, answer)
                texts = tuple(text for text in held if text not in there)
                found = Found("lacks", quoted(texts)) if texts else None
            case "contains_any":
                found = None if present(held, answer) else Found("lacks_all")
            case "not_contains":
                texts = present(held, answer)
                found = Found("has", quoted(texts)) if texts else None
            case "matches":
                found = None if is_found(held, answer) else Found("no_match")
            case "json":
                found = why_not_json(answer, None if held is True else held)
            case _:
                citations = Citations(sample.marked_answer or answer, sample.contexts)
                texts = () if held is True else tuple(name for name in held if not citations.has(name))
                is_met = bool(citations.retrieved()) if held is True else not texts
                found = None if is_met else _what_is_cited(citations, sample)
    except TimeoutError:
        why = f"a pattern took more than {MATCH_SECONDS} s on this answer. Avoid nested repeats, as in (a+)+."
        return expectation.ended("error", why)
    except RecursionError:
        return expectation.ended(
            "error", "the schema refers to itself without end, or the answer is too deep."
        )
    return expectation.ended("unmet", found, texts) if found else expectation.ended("met")


def check_latency(expectation: Expectation, seconds: float) -> ExpectationResult:
    is_met = seconds <= expectation.value.held
    digits = next(
        (d for d in range(3, 10) if is_met or float(f"{seconds:.{d}g}") > expectation.value.held), 10
    )
    return expectation.ended("met" if is_met else "unmet", Found("took", plain_number(seconds, digits)))


def stored_latency(sample: Sample) -> float:
    """The seconds that a dataset gives for a stored answer. Raises ValueError if it gives none."""
    cells = {name.strip().lower(): cell.strip() for name, cell in sample.metadata.items()}
    column = next((name for name in LATENCY_COLUMNS if cells.get(name)), None)
    if column is None:
        raise ValueError("no app is asked, and there is no `latency` with the seconds that the answer took")
    if not cells[column].strip("0."):
        return 0.0
    try:
        value = read_value("max_latency", cells[column])
    except ValueError:
        value = None
    if value is None:
        raise ValueError(f"its `latency` is {clip(cells[column], 60)!r}; expected seconds, such as 1.5")
    return float(value.held)


def _what_is_cited(citations: Citations, sample: Sample) -> Found:
    cited = citations.retrieved()
    names = ", ".join(
        dict.fromkeys(c.doc_name or "a passage with no doc_name" for c in cited or sample.contexts)
    )
    if cited:
        return Found("cites", clip(names, 300))
    if not sample.contexts:
        return Found("nothing_to_cite")
    return Found("cites_none", clip(names, 300))
