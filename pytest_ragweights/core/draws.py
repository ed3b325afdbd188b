"""Draws of a sample, and what they showed against the baseline. A draw asks and judges a sample once."""

import hashlib
import json
from operator import not_
from typing import Literal, Self

from pydantic import Field

from .frozen import Frozen, Packed
from .overrules import reading_of
from .samples import Context, Sample
from .scenario import Share
from .statements import WrongStatement
from .util.text import normal_name

# The name, among a sample's misses, of an empty answer.
NO_ANSWER = "answer"
ANSWERED = "questions answered"  # the name of the rate of draws that are not empty
# The names, among a draw's scores, of those that no metric gives. A metric's name has no space.
REFUSAL_SCORE = "expected refusal"
EXPECTATIONS_SCORE = "expectations met"
OWN_SCORES = (REFUSAL_SCORE, EXPECTATIONS_SCORE)


class Source(Packed, frozen=True):
    """A retrieved passage without its text, which a committed file must not hold."""

    digest: str  # empty for a passage that has no text, only a name
    doc_name: str = ""
    chunk_id: str = ""
    is_tool: bool = False  # the result of the tool `doc_name`, which counts as a passage

    @classmethod
    def of(cls, context: Context, is_tool: bool = False) -> Self:
        content = " ".join(context.text.split()).encode(errors="replace")
        digest = hashlib.sha256(content).hexdigest()[:12] if content else ""
        return cls(digest, context.doc_name, context.chunk_id, is_tool)


class Digests(Packed, frozen=True):
    """What tells a sample from another in a comparison."""

    row: str  # as `StoredSample.digest`
    reading: str  # these two as in a Draw
    sources: tuple[Source, ...]

    @classmethod
    def of(cls, sample: Sample) -> Self:
        tools = (Source.of(result, is_tool=True) for result in sample.tool_results)
        return cls(row_digest(sample), reading_of(sample), (*map(Source.of, sample.contexts), *tools))


def row_digest(sample: Sample) -> str:
    """A digest of what the sample asks and expects, without its spacing. An unusable row has none."""
    if sample.problem or sample.digest:
        return "" if sample.problem else sample.digest
    texts = [sample.question, sample.ground_truth, *(turn.content for turn in sample.history)]
    parts = [*map(unspaced, texts), sorted(sample.source_chunk_ids)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def unspaced(text: str) -> str:
    return "".join(normal_name(text).split()).replace("\u200b", "").replace("\ufeff", "")


class Draw(Frozen):
    """What a baseline keeps of a draw, and a run of each draw after the first."""

    scores: dict[str, Share]  # by metric, those that have a value; or one of OWN_SCORES
    misses: tuple[str, ...] = ()  # see `SampleResult.misses`
    wrong: tuple[WrongStatement, ...] | None = None  # None where they were not looked for
    unstated: tuple[str, ...] | None = None  # the ground truth's facts that it lacks; None where not judged
    judge_scores: dict[str, Share] = Field(default_factory=dict)  # the judge's own, of those overruled
    reading: str = ""  # a digest of the question, answer and contexts, to which an overrule is tied
    answer: str = ""  # whole, without its reasoning. A baseline from an earlier release may have its start.
    sources: tuple[Source, ...] | None = None  # in their order; None in a baseline from an earlier release
    steps: dict[str, int] | None = None  # how often each was taken, by "kind:name"; None where not known
    tokens: int | None = None  # that those steps took


class SampleChange(Frozen):
    """How a sample stands against the baseline, under `fail_on: regression`."""

    # unpaired: new, edited or unscored in the baseline, so its thresholds decide.
    # held: it did not fall by `sample_drop`. fell: it is confirmed to have, or to have a new fault.
    # suspect: more draws have to decide. flaky: it fell in some draws only.
    # noise: it cannot be asked again, and other samples moved too much to tell.
    status: Literal["unpaired", "held", "fell", "suspect", "flaky", "noise"]
    before: tuple[float, ...] = ()  # the weighted score of each of the baseline's draws
    after: tuple[float, ...] = ()  # of the first draw, and of each recheck
    metrics_before: dict[str, tuple[float, ...]] = Field({}, exclude_if=not_)  # those that `::gate` checks
    # The faults that fail it: misses, and scores under their sample thresholds.
    new_misses: tuple[str, ...] = ()
    new_shortfalls: tuple[str, ...] = Field((), exclude_if=not_)
    faulty_draws: tuple[int, int] | None = Field(None, exclude_if=not_)  # that have one of them, and in all
    faulty_answer: str = Field("", exclude_if=not_)  # of such a draw, if the first is none
    answer_before: str = ""  # only where it fell
