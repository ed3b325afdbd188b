"""What comparing two runs found."""

from collections.abc import Sequence
from operator import not_
from typing import Literal

from pydantic import Field, computed_field

from .app_usage import AppFigures
from .frozen import Frozen
from .statements import ShownStatement, StatementRate

# A score that equals its threshold passes, and RAGAS's own arithmetic is off by 1e-10.
TOLERANCE = 1e-9
# Up to this many confirmed falls say more than the document or metric that they took with them.
FEW_SAMPLES = 3

Conclusion = Literal[
    "not_rejudged",
    "nothing_compared",
    "metric_lost",
    "stale",
    "regressed",
    "too_small",
    "could_be_noise",
    "improved",
    "no_regression",
]
# The conclusions of a comparison that says too little to be a pass or a failure.
UNUSABLE: tuple[Conclusion, ...] = ("not_rejudged", "nothing_compared", "metric_lost", "stale")


class Change(Frozen):
    """One tested difference: of the weighted score, of a metric, or of a document's weighted score."""

    name: str  # weighted_score or a metric
    doc_name: str | None = None
    is_group: bool = Field(False, exclude_if=not_)  # `doc_name` is then COLUMN=VALUE
    pairs: int
    before: float
    after: float
    delta: float  # after - before, as reported: a rise is the worse way for noise_sensitivity
    interval: tuple[float, float]
    p_value: float  # one-sided: the chance of so bad a change from noise alone
    regressed: bool
    counts: bool = True  # false where it weighs 0: it is reported, and never fails

    @property
    def column(self) -> str:
        """A group's column. Empty for all else."""
        return (self.doc_name or "").partition("=")[0] if self.is_group else ""


def _mean_drop(changes: Sequence[Change]) -> float:
    return -sum(change.delta * change.pairs for change in changes) / sum(change.pairs for change in changes)


class Fall(Frozen):
    """A sample whose weighted score fell, or whose score fell in a metric that regressed."""

    sample_id: str
    doc_name: str
    groups: tuple[str, ...] = Field((), exclude_if=not_)
    question: str
    before: float
    after: float
    answer_before: str
    answer_after: str
    same_answer: bool | None = None  # None where the baseline has only the start, and that is the same
    metrics: dict[str, tuple[float, float]] = Field(default_factory=dict)  # those that got worse: old, new
    cause: str = ""  # one of the advisor's; empty where no evidence shows one
    statement: str = ""  # that shows the cause
    lost: float = 0.0  # its part of the fall of the weighted score, or of the metrics that are blamed


class PassageMove(Frozen):
    """A passage that came, went, changed its rank or, under the same name, its text."""

    doc_name: str
    chunk_id: str
    before: int | None  # its rank, from 1
    after: int | None
    is_edited: bool = False


class SampleDiff(Frozen):
    """What changed in one sample, whatever became of its scores."""

    sample_id: str
    question: str
    made: tuple[str, ...] = ()  # wrong statements
    mended: tuple[str, ...] = ()
    facts_lost: tuple[str, ...] = ()  # of the ground truth
    facts_gained: tuple[str, ...] = ()
    passages: tuple[PassageMove, ...] = ()
    is_reworded: bool = False  # told only of an answer that is the same in every draw
    sentences_gone: tuple[str, ...] = ()  # named for the first 300 such answers
    sentences_new: tuple[str, ...] = ()
    tools_new: tuple[str, ...] = ()
    tools_gone: tuple[str, ...] = ()
    steps: tuple[int, int] | None = None  # their usual number, before and after
    tokens: tuple[int, int] | None = None


class Recurring(Frozen):
    """A sentence that several answers share."""

    sentence: str
    samples: int


class OverruledPair(Frozen):
    """A metric of a sample that is overruled on either side. Each pair of values is: before, after."""

    sample_id: str
    metric: str
    compared: tuple[float, float]
    judged: tuple[float, float]  # the judge's own
    # before: the overrule has lapsed since. after: it is on an answer that the earlier side did not give.
    side: Literal["both", "before", "after"] = "both"


class Rejudging(Frozen):
    """How a baseline's answers were judged again, since another judge or other rules scored them."""

    changes: tuple[str, ...]  # such as `judge_model` or `endpoint`
    samples: int = 0
    lost: tuple[str, ...] = ()  # the samples that could not be
    is_too_old: bool = False  # an earlier release stored it, without what the app said
    problem: str = ""  # the judge's, if that is why
    means: dict[str, tuple[float, float]] = Field(default_factory=dict)  # by metric: then, and now


class Comparison(Frozen):
    regressed: bool
    delta: float | None  # of the weighted score over the paired samples
    overall: Change | None  # None if nothing could be paired, which is never a pass
    metrics: tuple[Change, ...] = ()
    documents: tuple[Change, ...] = ()  # and groups, worst first; none that has every sample
    rates: tuple[Change, ...] = ()  # the share of draws that meet each kind of expectation, where it varies
    detectable_drop: float | None = None  # that four runs in five would catch; None if no drop would be
    fewest_falls: int = 0  # samples that must fall before the weighted score can be called a regression
    too_small: bool = False
    improved: bool = False  # the weighted score rose significantly, by more than min_drop
    source: str = ""  # what --rag-baseline named, if the earlier side came from there
    endpoints_changed: tuple[str, ...] = ()  # `judge`, `embeddings`
    rejudging: Rejudging | None = None
    from_accepted: bool = False  # the earlier side is the level that was last accepted, and not the latest
    min_drop: float = 0.02
    alpha: float = 0.05
    falls: tuple[Fall, ...] = ()  # those behind the regression first, then by what they lost
    cause: str = ""  # of a regression: the cause that lost the most
    recurring: Recurring | None = None  # a sentence that is new in many of the answers behind a regression
    fallen: int = 0
    risen: int = 0
    # Ids of the samples that are not compared.
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()  # lowest old score first
    edited: tuple[str, ...] = ()  # likewise
    unscored: tuple[str, ...] = ()  # on either side
    rescored: tuple[str, ...] = ()  # the rules of the two sides score them differently
    old_scores: dict[str, float] = Field(default_factory=dict)  # the weighted scores that such samples had
    overruled: tuple[OverruledPair, ...] = ()
    other_rules: bool = False  # the two sides were scored by releases with other rules
    metrics_rescored: tuple[str, ...] = ()  # those that such rules touch, which are not compared
    metrics_added: tuple[str, ...] = ()
    metrics_dropped: tuple[str, ...] = ()
    one_sided: dict[str, int] = Field(default_factory=dict)  # by metric: pairs with a value on one side only
    # By weighted metric that has lost most of its rows: those that it lost, and those that it had.
    lost_metrics: dict[str, tuple[int, int]] = Field(default_factory=dict)
    stale: bool = False  # most of the samples that the baseline scored were removed or edited
    app_before: AppFigures | None = None
    app_after: AppFigures | None = None
    diffs: tuple[SampleDiff, ...] = ()  # the gravest first
    # The wrong statements behind a regression, by sample: confirmed, or else behind their rate's rise.
    wrong: dict[str, tuple[ShownStatement, ...]] = Field(default_factory=dict)
    statement_rate: StatementRate | None = None
    lacks_statements: bool = False  # the earlier side did not look for wrong statements
    # The rest is for `fail_on: regression`.
    fallen_samples: tuple[str, ...] = ()  # each is confirmed to have fallen, which is a regression
    draws: tuple[int, int] = (1, 1)  # the most draws of a sample in the means: before, and after
    draws_wanted: int = 0  # the draws a sample that would settle an unclear drop

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blamed(self) -> tuple[Change, ...]:
        """The documents or the metrics that say best where a regression is."""
        documents = tuple(change for change in self.documents if change.regressed)
        metrics = tuple(change for change in (*self.metrics, *self.rates) if change.regressed)
        # A broken document takes its metrics with it, and a metric that fell everywhere takes the documents.
        standing_out = []
        for column in dict.fromkeys(change.column for change in documents):
            own = [change for change in documents if change.column == column]
            others = [change for change in self.documents if change.column == column and not change.regressed]
            if others and _mean_drop(own) > 2 * _mean_drop(others):
                standing_out.append(own)
        # Documents and groups overlap. Those that fell furthest are nearest to the fault.
        standing_out.sort(key=_mean_drop, reverse=True)
        return tuple(change for own in standing_out for change in own) or metrics or documents

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blamed_samples(self) -> tuple[str, ...]:
        """The samples that are confirmed to have fallen, if they say best where a regression is."""
        are_too_many = len(self.fallen_samples) > FEW_SAMPLES and bool(self.blamed)
        return self.fallen_samples if self._is_in_confirmed_samples and not are_too_many else ()

    @property
    def has_fallen(self) -> bool:
        """Whether scores regressed, and not just wrong statements."""
        return bool(self.fallen_samples or self.blamed or (self.overall and self.overall.regressed))

    @property
    def confirmed_wrong(self) -> tuple[str, ...]:
        """The samples that fail for a wrong statement."""
        return tuple(key for key, found in self.wrong.items() if found[0].standing == "confirmed")

    @property
    def blamed_falls(self) -> list[Fall]:
        """The falls behind the regression."""
        if self.wrong and not self.has_fallen:
            return []
        confirmed = set(self.fallen_samples)
        documents = set() if self.blamed_samples else {change.doc_name for change in self.blamed} - {None}
        named = [
            fall
            for fall in self.falls
            if documents & {fall.doc_name, *fall.groups} or fall.sample_id in confirmed
        ]
        if named and (documents or self._is_in_confirmed_samples):
            return named
        return [fall for fall in self.falls if fall.lost > 0]

    @property
    def _is_in_confirmed_samples(self) -> bool:
        """False where the suite regressed too, and they are less than half of its drop."""
        if not (self.overall and (self.overall.regressed or self.blamed)):
            return bool(self.fallen_samples)
        confirmed = set(self.fallen_samples)
        lost = sum(fall.lost for fall in self.falls if fall.sample_id in confirmed)
        return bool(confirmed) and 2 * lost >= -self.overall.delta

    @computed_field  # type: ignore[prop-decorator]
    @property
    def finding(self) -> Conclusion:
        """The conclusion, which every front end only puts into words."""
        if self.rejudging and self.rejudging.lost and not self.regressed:
            return "not_rejudged"
        if self.delta is None:
            # Other rules are no fault of the app's.
            is_excused = self.rescored and not (self.removed or self.edited or self.unscored)
            return "too_small" if is_excused else "nothing_compared"
        if self.lost_metrics:
            return "metric_lost"
        if self.stale:
            return "stale"
        if self.regressed:
            return "regressed"
        if self.improved:
            return "improved"
        if self.too_small:
            return "too_small"
        return "could_be_noise" if -self.delta > self.min_drop + TOLERANCE else "no_regression"
