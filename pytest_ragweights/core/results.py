"""The one result model. The terminal, Markdown, HTML and the API render it, and compute no score again."""

import math
from collections import Counter
from datetime import datetime
from operator import not_
from typing import Any, Literal

from pydantic import Field

from .app_usage import AppFigures, AppUsage
from .citation import Citation
from .comparison import TOLERANCE as TOLERANCE
from .comparison import Comparison
from .draws import EXPECTATIONS_SCORE, NO_ANSWER, REFUSAL_SCORE, Digests, Draw, SampleChange
from .expectations import ExpectationCount, ExpectationName, ExpectationResult, RefusalRates, RefusalResult
from .findings import Caveat, CaveatKind, Finding
from .findings import Outcome as Outcome
from .frozen import Frozen, Packed, always_written
from .overrules import Lapse, Overrule, OverruledScore, ReviewDecision
from .samples import Sample
from .scenario import FailOn, JudgeMethod, RegressionSettings
from .statements import ShownStatement

RUN_FORMAT = 3
# Raise it when the same answers would get other scores, and say which in compare/rules.py.
RULES = 3
DEFAULT_SOURCE = "default"  # of a threshold that nobody set
_DECIMALS = 6  # of a stored draw's scores
ROUNDING = 10.0**-_DECIMALS
WEIGHTED_SCORE = "weighted_score"
SHOULD_DECLINE = "should decline"  # as `MetricResult.missing`

# known: it falls short, but is listed or did so in the baseline too. flaky: it does so in some draws only.
SampleOutcome = Literal["passed", "failed", "known", "flaky", "error"]
RunStatus = Literal["complete", "partial", "interrupted"]
Cause = Literal[
    "not_retrieved",
    "dropped",
    "ranked_low",
    "not_used",
    "unsupported",
    "wrong_sentence",
    "misled",
    "outdated_truth",
    "refusal",
    "answered",
    "unmet",
    "changed_answer",
    "unexplained",
]


def _is_none(value: object) -> bool:
    return value is None


class Verdict(Packed, frozen=True, kw_only=True):
    """The judge's word on one statement, or on one context's usefulness."""

    # answer, ground_truth: a statement from that text. context: was context number `context` useful?
    # question: the question that the answer seems to answer; `supported` is false if the answer is evasive.
    subject: Literal["answer", "ground_truth", "context", "question"]
    # context: the single context number `context`. contexts: all of them together.
    against: Literal["contexts", "context", "ground_truth", "answer"]
    statement: str
    supported: bool
    # Not just unsupported: the text says otherwise, in the first of `citations`. False where that is unknown.
    contradicted: bool = False
    reason: str = always_written("")
    context: int | None = always_written(None)  # from 1, in `Sample.context_texts`
    repeat: int = always_written(1)  # which of `judge.repeats`
    # Under the compact method: the sentences that back it, or else any that contradict it or come nearest.
    citations: tuple[Citation, ...] = ()
    # Why a reviewer overruled it. `supported` is then the reviewer's, and the judge said the opposite.
    overrule_note: str = ""


class MetricResult(Packed, frozen=True, kw_only=True):
    """How one metric of one sample ended."""

    outcome: Literal["judged", "worst", "not_applicable", "error"]
    value: float | None = always_written(None)
    reason: str = always_written("")
    # worst: answer, claims (a refusal) or contexts. not_applicable: the field that the row lacks,
    # or SHOULD_DECLINE.
    missing: str = always_written("")
    verdicts: tuple[Verdict, ...] = always_written(())
    repeats: tuple[float, ...] = always_written(())  # each judgement's value, where there were several
    spread: float | None = always_written(None)  # their standard deviation
    overrule: Overrule | None = None  # `value` is then a reviewer's

    @property
    def judge_value(self) -> float | None:
        return self.overrule.judge_value if self.overrule else self.value

    def clears(self, statement: str) -> bool:
        """Whether a reviewer has found the statement supported, or has raised the score as a whole."""
        if not self.overrule:
            return False
        if by_claim := [verdict for verdict in self.verdicts if verdict.overrule_note]:
            return any(verdict.supported and verdict.statement == statement for verdict in by_claim)
        return (self.value or 0) > self.overrule.judge_value


class Threshold(Frozen):
    value: float
    source: str


class Thresholds(Frozen):
    """The thresholds in force, by `weighted_score` or a metric's name."""

    sample: dict[str, Threshold]
    scenario: dict[str, Threshold]
    docs: dict[str, dict[str, Threshold]]  # by document, or by group as COLUMN=VALUE
    coverage: Threshold


class Check(Frozen):
    """One value against one threshold."""

    name: str  # weighted_score, a metric, or coverage
    doc_name: str | None = None
    value: float | None
    threshold: Threshold
    is_ceiling: bool = False
    outcome: Outcome
    is_group: bool = Field(False, exclude_if=not_)  # `doc_name` is then COLUMN=VALUE
    # For a mean under `fail_on: regression`: the baseline's, and how far noise moves it.
    baseline: float | None = Field(None, exclude_if=lambda value: value is None)
    noise: float = Field(0.0, exclude_if=not_)
    # Where the metric applies to too few rows to be held to a threshold: those rows, and all of them.
    thin: tuple[int, int] | None = Field(None, exclude_if=not_)

    def margin(self, value: float) -> float:
        """How far this value is on the good side of the threshold."""
        return self.threshold.value - value if self.is_ceiling else value - self.threshold.value

    @property
    def lower_threshold(self) -> float | None:
        """A threshold that the baseline meets with room for noise, if it misses the present one."""
        if self.outcome != "failed" or self.baseline is None or self.margin(self.baseline) >= -ROUNDING:
            return None
        if self.is_ceiling:
            return min(1.0, math.ceil(100 * (self.baseline + self.noise - ROUNDING)) / 100)
        return max(0.0, math.floor(100 * (self.baseline - self.noise + ROUNDING)) / 100)


class Clue(Packed, frozen=True):
    """A cause, with the statement and the context (from 1) that show it, where there is one."""

    cause: Cause
    statement: str = always_written("")
    context: int | None = always_written(None)


class SampleResult(Frozen):
    sample: Sample  # in online mode, with the app's answer and contexts
    metrics: dict[str, MetricResult]
    weighted_score: float | None  # None exactly when `error` is set
    sample_weight: float
    outcome: SampleOutcome
    error: str = ""
    judge_stopped: bool = False  # the whole judge failed, which a lowered coverage does not excuse
    empty_answer: bool = False  # fails the sample whatever its score
    checks: tuple[Check, ...] = ()
    latency: float | None = None  # seconds that the app took
    waited: float | None = None  # seconds after which the app had still not answered
    app_usage: AppUsage | None = None
    expectations: tuple[ExpectationResult, ...] = Field((), exclude_if=not_)  # an unmet one fails the sample
    refusal: RefusalResult | None = Field(None, exclude_if=not_)  # None for a plain answer to a plain row
    wrong: tuple[ShownStatement, ...] | None = Field(None, exclude_if=_is_none)  # None: not looked for
    # What gave `weighted_score`. refusal: 1 or 0. expectations: the share that is met.
    scored_by: Literal["metrics", "refusal", "expectations"] = "metrics"
    # The three below are for `fail_on: regression`. All else here is of the first draw.
    change: SampleChange | None = None
    draws: tuple[Draw, ...] = ()  # further draws that every sample got, which enter a comparison's means
    rechecks: tuple[Draw, ...] = ()  # those made because this one was low, which stay out of them
    # These two take longer to work out than all the rest takes to read.
    digests: Digests = Field(default_factory=lambda known: Digests.of(known["sample"]))
    clue: Clue | None = Field(None, exclude_if=not_)  # why it lost score, once a stored run has found that

    @property
    def misses(self) -> tuple[str, ...]:
        """Names for what fails the sample whatever its score.

        Under `fail_on: regression`, one that the baseline also had is excused, and a new one is asked again.
        """
        unmet = [name for expectation in self.expectations for name in expectation.misses]
        return (NO_ANSWER, *unmet) if self.empty_answer else tuple(unmet)

    @property
    def falls_short(self) -> bool:
        """Whether its first draw misses a threshold or an expectation, whether or not that fails it."""
        return not self.error and bool(self.misses or any(c.outcome != "passed" for c in self.checks))

    @property
    def wrong_statements(self) -> list[ShownStatement]:
        """Those that no overrule clears."""
        return [s for s in self.wrong or () if not self.metrics[s.metric].clears(s.statement)]

    @property
    def confirmed_statements(self) -> list[ShownStatement]:
        """The wrong statements that fail the sample, whatever its score."""
        return [found for found in self.wrong_statements if found.standing == "confirmed"]

    @property
    def unmet(self) -> list[ExpectationResult]:
        return [expectation for expectation in self.expectations if expectation.outcome == "unmet"]

    @property
    def should_decline(self) -> bool:
        return bool(self.refusal and self.refusal.should_decline)

    @property
    def is_overruled(self) -> bool:
        return any(metric.overrule for metric in self.metrics.values())

    def as_draw(self) -> Draw:
        return Draw(**self.draw_fields())

    def draw_fields(self) -> dict[str, Any]:
        """The fields of the Draw that this result is."""
        scored = () if self.error else self.metrics.items()
        scores = {name: round(m.value, _DECIMALS) for name, m in scored if m.value is not None}
        judged = {name: round(m.overrule.judge_value, _DECIMALS) for name, m in scored if m.overrule}
        if self.scored_by != "metrics" and self.weighted_score is not None:
            own = REFUSAL_SCORE if self.scored_by == "refusal" else EXPECTATIONS_SCORE
            scores[own] = round(self.weighted_score, _DECIMALS)
        fields: dict[str, Any] = {
            "scores": scores,
            "misses": self.misses,
            "wrong": self.wrong and [s.stored() for s in self.wrong_statements if s.fault != "against_truth"],
            "unstated": self._unstated_facts(),
            "judge_scores": judged,
            "reading": self.digests.reading,
            "answer": self.sample.answer,
            "sources": self.digests.sources,
        }
        if (steps := self.sample.steps) is not None:
            tokens = (self.app_usage and self.app_usage.tokens) or sum(step.tokens or 0 for step in steps)
            fields["steps"] = dict(Counter(sorted(f"{step.kind}:{step.name}" for step in steps)))
            fields["tokens"] = tokens or None
        return fields

    def _unstated_facts(self) -> tuple[str, ...] | None:
        checked = self.metrics.get("factual_correctness")
        facts = [v for v in checked.verdicts if v.subject == "ground_truth"] if checked else ()
        return tuple(v.statement for v in facts if not v.supported and v.repeat == 1) if facts else None

    def value(self, name: str) -> float | None:
        """The weighted score or a metric's, as it enters the means: none if the sample is an error."""
        if name == WEIGHTED_SCORE or self.error:
            return self.weighted_score
        return self.metrics[name].value


class MetricInfo(Frozen):
    name: str
    weight: float
    higher_is_better: bool


class PromptUse(Frozen):
    """Which text one of the judge's prompts had."""

    metric: str
    prompt_attr: str
    # english: the method's own, as asked. stale: applied, with a warning. skipped: fell back to English.
    status: Literal["english", "applied", "stale", "skipped"]
    file: str = ""
    problem: str = ""  # a whole message that names the file
    digest: str  # of the text that the judge gets, whatever its input


class Usage(Frozen):
    chat_requests: int = 0
    embedding_requests: int = 0
    retries: int = 0
    cache_hits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    embedding_tokens: int = 0
    cached_tokens: int = 0  # of the input tokens, those that the provider had cached
    cost: float | None = None  # of the requests whose price is known
    listed_requests: int = 0  # at list prices, which are in dollars
    unpriced_requests: int = 0  # the model has no price, or the reply no count of tokens


class Counts(Frozen):
    total_samples: int  # rows in the dataset
    valid_samples: int
    invalid_samples: int
    not_run: int
    passed: int
    failed: int
    known_failures: int
    flaky: int = 0
    not_applicable: dict[str, int]  # by metric


class DocumentMeans(Frozen):
    doc_name: str
    weight: float
    samples: int  # that were scored
    means: dict[str, float | None]  # weighted_score and each metric


class VariationDrop(Frozen):
    """How one kind of variation scored beside its originals."""

    kind: str
    pairs: int
    original: float  # the mean weighted scores
    varied: float
    broken: tuple[str, ...]  # the variations that fall short or far, where their originals do not


class Slice(Frozen):
    """The part of a dataset that `--rag-where` chose."""

    where: tuple[str, ...]  # each as COLUMN=VALUE
    dataset_samples: int  # rows in the whole dataset


class Setup(Frozen):
    """What is known of a run before it starts."""

    scenario_name: str
    scenario_file: str  # from pytest's rootdir
    mode: Literal["offline", "online"]
    rules: int = RULES  # the version of the rules that score it
    judge_model: str | None  # None where no metric needs one
    embedding_model: str | None
    judge_language: str
    judge_method: JudgeMethod = "ragas"
    # Of the rules or model behind `lexical` and `local`. Set exactly when the judge is such a smoke check.
    keyless_version: str | None = None
    # Digests of each hosted model's `extra_body`; empty where it has none.
    judge_parameters: str = ""
    embedding_parameters: str = ""
    # Digests of the hosted models' URLs, which may be secret, by `judge` and `embeddings`.
    endpoints: dict[str, str] = Field(default_factory=dict)
    repeats: int = 1
    metrics: tuple[MetricInfo, ...]  # none in a scenario of expectations alone
    rubrics: dict[str, str] = Field(default_factory=dict)  # the sentence of each metric that is a rubric
    metric_weights: dict[str, float]
    doc_weights: dict[str, float]
    groups: tuple[str, ...] = Field((), exclude_if=not_)  # the columns that count as documents do
    thresholds: Thresholds
    budgets: dict[str, Threshold] = Field(default_factory=dict)  # by the name of one of AppFigures
    known_failures: frozenset[str] = frozenset()
    sparse_metrics: frozenset[str] = frozenset()
    fail_on: FailOn = "thresholds"
    must_pass: frozenset[str] = frozenset()
    # compared: the scenario has a baseline. stored: this run is to become it.
    baseline_use: Literal["none", "compared", "stored"] = "none"
    baseline_digest: str = ""  # of the file that it is compared with
    regression: RegressionSettings = Field(default_factory=RegressionSettings)
    optimization_advisor: bool = False
    total_samples: int
    slice: Slice | None = None  # `total_samples` then counts its rows
    settings: dict[str, Any] = Field(default_factory=dict)  # those that a sweep set, by dotted key
    prompts: tuple[PromptUse, ...] = ()
    # What reviewers decided, by sample id, whether or not it still holds.
    decisions: dict[str, tuple[ReviewDecision, ...]] = Field(default_factory=dict, exclude_if=not_)
    notes: tuple[str, ...] = ()  # warnings, for every report

    @property
    def fails_on_regression(self) -> bool:
        """Whether that mode is in force. Without a baseline, the thresholds decide."""
        return self.fail_on == "regression" and self.baseline_use != "none"

    @property
    def finds_statements(self) -> bool:
        """Whether wrong statements are looked for, whatever `fail_on` is."""
        return self.baseline_use != "none" and "faithfulness" in self.metric_names

    @property
    def scenario_thresholds(self) -> dict[str, Threshold]:
        """The thresholds on the means. A slice may be a good baseline's hard part, so it has no default."""
        is_part = self.slice and self.fails_on_regression
        return {
            n: t for n, t in self.thresholds.scenario.items() if not (is_part and t.source == DEFAULT_SOURCE)
        }

    def parts_of(self, sample: Sample) -> tuple[str, ...]:
        """The sample's document, and its groups."""
        return sample.doc_name, *sample.groups(self.groups)

    @property
    def metric_names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    @property
    def lower_is_better(self) -> frozenset[str]:
        return frozenset(metric.name for metric in self.metrics if not metric.higher_is_better)


class Totals(Frozen):
    """What the samples add up to."""

    weighted_score: float | None
    metric_means: dict[str, float | None]
    metric_spreads: dict[str, float] = Field(default_factory=dict)  # mean spread, with judge.repeats
    documents: tuple[DocumentMeans, ...]
    group_means: tuple[DocumentMeans, ...] = Field((), exclude_if=not_)  # each named COLUMN=VALUE
    variations: tuple[VariationDrop, ...] = Field((), exclude_if=not_)
    counts: Counts
    checks: tuple[Check, ...]  # coverage first
    app: AppFigures | None = None  # in online mode
    budget_checks: tuple[Check, ...] = ()  # the gate holds these too
    refusals: RefusalRates | None = None  # where some row says whether to decline
    expectations: dict[ExpectationName, ExpectationCount] = Field(default_factory=dict)
    gate: Outcome | None  # None if samples are missing, so that the gate could not be decided


class Run(Setup, Totals):
    """One run of one scenario. run.json holds all but `samples`, which are in evidence.jsonl."""

    format: int = RUN_FORMAT
    run_id: str
    started_at: datetime
    duration: float = 0.0
    status: RunStatus
    verdict: Outcome  # what `decide` makes of the findings
    findings: tuple[Finding, ...] = ()
    usage: Usage = Field(default_factory=Usage)
    versions: dict[str, str] = Field(default_factory=dict)
    git_commit: str | None = None
    comparison: Comparison | None = None  # with the baseline
    # Where there is no comparison: that of the samples that were scored. It decides nothing.
    provisional: Comparison | None = Field(None, exclude_if=not_)
    baseline_error: str = ""  # why the baseline could not be compared
    baseline_source: str = ""  # what --rag-baseline named, such as git:origin/main
    # The change from that baseline, where it was accepted and so decided nothing.
    reference: Comparison | None = None
    reference_error: str = ""
    caveats: tuple[Caveat, ...] = ()
    overruled: tuple[OverruledScore, ...] = ()
    lapsed: tuple[Lapse, ...] = ()
    judge_weighted_score: float | None = None  # without the overrules; None where there are none
    samples: tuple[SampleResult, ...] = ()

    def caveat_ids(self, kind: CaveatKind) -> tuple[str, ...]:
        return next((caveat.sample_ids for caveat in self.caveats if caveat.kind == kind), ())
