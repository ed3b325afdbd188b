"""A baseline: the answers and scores that later runs are compared with."""

from collections.abc import Sequence
from itertools import cycle
from operator import not_
from statistics import fmean
from typing import Self

from pydantic import Field, PrivateAttr

from .app_usage import AppFigures
from .comparison import Rejudging
from .draws import Draw
from .frozen import Frozen
from .overrules import Decisions
from .scenario import FailOn, JudgeMethod, RegressionSettings, ThresholdTable, Weight

BASELINE_FORMAT = 3


class StoredSample(Draw):
    """A sample's first draw, with any further ones. It has no scores if the sample was not scored."""

    draws: tuple[Draw, ...] = ()
    doc_name: str = ""
    groups: tuple[str, ...] = ()  # each as COLUMN=VALUE
    variation_of: str = ""
    question: str = ""
    # Of what the sample asks and expects. Empty for an unusable row, and in the first release's files.
    digest: str = ""
    # The draws' scores when someone last accepted them, if they were others than these.
    accepted: tuple[Draw, ...] = ()
    acceptances: int = 0  # how often that level was set anew, so that a merge can tell the later one

    @property
    def every_draw(self) -> tuple[Draw, ...]:
        return self, *self.draws

    def with_draws(self, draws: Sequence[Draw]) -> Self:
        first = {name: getattr(draws[0], name) for name in Draw.model_fields}
        return self.model_copy(update=first | {"draws": tuple(_plain(draw) for draw in draws[1:])})

    def at_level(self) -> Self:
        """The sample with the scores that were accepted, and all else as it is."""
        own = cycle(self.every_draw)
        scores = (
            {"scores": d.scores, "judge_scores": d.judge_scores, "reading": d.reading} for d in self.accepted
        )
        return self.with_draws([next(own).model_copy(update=s) for s in scores]) if self.accepted else self

    def mean(self, name: str) -> float | None:
        values = [draw.scores[name] for draw in self.every_draw if name in draw.scores]
        return fmean(values) if values else None


def _plain(draw: Draw) -> Draw:
    return Draw.model_construct(**{name: getattr(draw, name) for name in Draw.model_fields})


class Baseline(Frozen):
    """Nothing here differs between two runs that scored alike, so renewing such a baseline leaves no diff."""

    format: int = BASELINE_FORMAT
    rules: int  # as in Setup
    judge_model: str | None
    embedding_model: str | None
    judge_language: str
    judge_method: JudgeMethod = "ragas"
    keyless_version: str | None
    judge_parameters: str
    embedding_parameters: str
    endpoints: dict[str, str] = Field(default_factory=dict)  # as in Setup
    coverage: float | None = None  # the threshold; None in a file that does not state it
    prompts: dict[str, dict[str, str]]  # digests, by metric and prompt
    metrics: tuple[str, ...]
    lower_is_better: tuple[str, ...]
    # What the run was held to. Under --rag-baseline, these stand in for a scenario that the source lacks.
    metric_weights: dict[str, Weight]
    doc_weights: dict[str, Weight]
    groups: tuple[str, ...] = Field((), exclude_if=not_)
    regression: RegressionSettings
    fail_on: FailOn = "thresholds"
    thresholds: ThresholdTable | None = None  # those that someone set; None in earlier releases' files
    known_failures: tuple[str, ...] = Field((), exclude_if=not_)
    must_pass: tuple[str, ...] = Field((), exclude_if=not_)
    app: AppFigures | None = Field(None, exclude_if=not_)  # shown in comparisons, and never tested
    samples: dict[str, StoredSample]

    # Those of the run that this was just made from. A file has only the scores that they gave.
    _decisions: Decisions | None = PrivateAttr(None)
    _name: str = PrivateAttr("the baseline")
    _digest: str = PrivateAttr("")  # of the file that it was read from
    _source: str = PrivateAttr("")  # what --rag-baseline named, if it was read from there
    _rejudging: Rejudging | None = PrivateAttr(None)
    # Under --rag-baseline, the branch's own. Its lines for new rows excuse low scores, and enter no mean.
    _on_branch: "Baseline | None" = PrivateAttr(None)

    def with_samples(self, samples: dict[str, StoredSample]) -> Self:
        return self.model_copy(update={"samples": samples})

    def at_level(self) -> Self | None:
        """The baseline with the scores that were accepted, or None if it has no others."""
        if not any(sample.accepted for sample in self.samples.values()):
            return None
        return self.with_samples({key: sample.at_level() for key, sample in self.samples.items()})

    def read_from(self, source: str, on_branch: "Baseline | None" = None) -> Self:
        """A copy that knows where it came from, for messages to say so."""
        copy = self.model_copy()
        copy._source, copy._on_branch = source, on_branch
        return copy


class ChosenBaselines(Frozen):
    """The baselines of one scenario's run."""

    deciding: Baseline | None = None  # the one that can fail the run
    reference: Baseline | None = None  # that of --rag-baseline, where its change is shown but accepted
    source: str = ""  # what --rag-baseline named
    source_lacks_it: bool = False
