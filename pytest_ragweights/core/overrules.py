"""What a reviewer decided about the judge's scores, and what became of those decisions in a run."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from .frozen import Frozen, Packed, always_written
from .samples import Sample
from .util.text import normal_name

LONGEST_NOTE = 2000

Part = Literal["question", "answer", "contexts", "ground_truth", "sources"]
ClaimSource = Literal["answer", "ground_truth", "context"]
ALWAYS_READ: tuple[Part, ...] = ("question", "answer", "contexts")

_Score = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False, strict=True)]
_Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")]


class ReviewDecision(Frozen):
    """A reviewer's word on one metric of one sample, or on one claim behind that metric."""

    model_config = ConfigDict(extra="forbid")

    sample_id: str
    metric: str
    decision: Literal["overrule", "agree"]
    note: Annotated[str, StringConstraints(max_length=LONGEST_NOTE)] = ""
    claim: str = ""  # in the judge's words, or such as "context 2"
    claim_of: ClaimSource | None = None
    supported: Annotated[bool, Field(strict=True)] | None = None  # the reviewer's verdict on that claim
    judge_score: _Score  # when the decision was made
    score: _Score  # the reviewer's. For a claim: what the metric came to, with all its overruled claims
    label: Literal["pass", "fail"]  # the whole sample, as the reviewer left it
    question: str = ""  # these two are cut short, and only for whoever reads the file
    answer: str = ""
    rubric: str = ""  # its sentence, where the metric is a rubric
    run_id: str = ""
    read: dict[Part, _Digest]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.is_overrule and not self.note.strip():
            raise ValueError("an overrule needs a `note` that says why")
        if len({bool(self.claim), self.claim_of is not None, self.supported is not None}) > 1:
            raise ValueError("give `claim`, `claim_of` and `supported` together, or none of them")
        if not self.is_overrule and (self.claim or self.score != self.judge_score):
            raise ValueError("`agree` takes the judge's score, and no claim. To differ, write `overrule`")
        if not self.read.keys() >= set(ALWAYS_READ):
            raise ValueError("`read` needs the digests of the question, the answer and the contexts")
        return self

    @property
    def is_overrule(self) -> bool:
        return self.decision == "overrule"

    @property
    def reading(self) -> str:
        """Equal to `reading_of` the sample that was reviewed."""
        return _digest(*(self.read[part] for part in ALWAYS_READ))

    def changed_in(self, sample: Sample, rubrics: Mapping[str, str]) -> tuple[str, ...]:
        """The parts that are no longer what the reviewer read."""
        now = digests_of(sample, self.read)
        changed = tuple(part for part in self.read if self.read[part] != now[part])
        return changed if self.rubric == same_spacing(rubrics.get(self.metric, "")) else (*changed, "rubric")


Decisions = dict[str, tuple[ReviewDecision, ...]]  # by sample id


class Overrule(Packed, frozen=True, kw_only=True):
    """Marks a metric's value as a reviewer's."""

    judge_value: float
    note: str  # for overruled claims, all their notes
    was_refusal: bool = always_written(False)  # the judge gave the worst value, as the answer had no claim


class OverruledScore(Frozen):
    sample_id: str
    metric: str
    judge_value: float
    value: float
    note: str


class Lapse(Frozen):
    """An overrule that no longer applies."""

    sample_id: str
    metric: str
    claim: str = ""
    note: str
    # The parts that changed; or that the row, the metric, or the judge's claim or score is gone.
    causes: tuple[Part | Literal["rubric", "row", "metric", "claim", "score"], ...]


def digests_of(sample: Sample, parts: Iterable[Part]) -> dict[Part, str]:
    return {part: _digest(*_texts(sample, part)) for part in parts}


def reading_of(sample: Sample) -> str:
    """One digest of the question, the answer and the contexts."""
    return _digest(*digests_of(sample, ALWAYS_READ).values())


def by_sample(decisions: Iterable[ReviewDecision]) -> Decisions:
    groups = defaultdict(list)
    for decision in decisions:
        groups[decision.sample_id].append(decision)
    return {key: tuple(group) for key, group in groups.items()}


def same_spacing(text: str) -> str:
    """The text with its line endings, runs of spaces and composed accents normalised."""
    return " ".join(normal_name(text).split())


def _texts(sample: Sample, part: Part) -> list[str]:
    if part == "question":
        return [*(turn.content for turn in sample.history), sample.question]
    if part == "contexts":
        return sample.with_tool_results().context_texts
    if part == "sources":
        retrieved = (name for context in sample.contexts for name in (context.doc_name, context.chunk_id))
        return [sample.doc_name, *sorted(sample.source_chunk_ids), "", *retrieved]
    return [getattr(sample, part)]


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(map(same_spacing, texts)).encode(errors="replace")).hexdigest()[:12]
