"""Recording and withdrawing a reviewer's decisions on one sample of a stored run."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.errors import InputError, suggest
from ..core.overrules import (
    ALWAYS_READ,
    LONGEST_NOTE,
    Lapse,
    Part,
    ReviewDecision,
    digests_of,
    reading_of,
    same_spacing,
)
from ..core.results import MetricResult, Run, SampleResult
from ..core.util.text import clip, normal_name, whole_characters
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.overrules import ClaimKey, can_overrule, claim_key, claims_of, judges_own, lapse_causes
from ..project.overrules_file import locked, read_decisions, write_decisions
from .standing import reassessed, setup_of

_DECIMALS = 6
_CUT_OFF = 0.5  # between a passing and a failing label, where the scenario has no sample threshold


class ConflictError(InputError):
    """The sample's decisions are no longer those that the reviewer saw."""


class SampleReview:
    """One sample as a reviewer reads it. Each change is written to the file of overrules at once."""

    def __init__(
        self, run: Run, sample_id: str, path: Path, revision: str | None = None, *, may_replace: bool = True
    ) -> None:
        """With a `revision`, nothing is written unless the sample's decisions still have it.

        Without `may_replace`, nothing is written in place of a decision that holds and has another note.
        """
        self._run, self._path, self._revision, self._may_replace = run, path, revision, may_replace
        self._id = normal_name(sample_id)
        self.removed: list[ReviewDecision] = []  # the decisions with a note that were withdrawn or replaced

    @cached_property
    def _result(self) -> SampleResult:
        return find_sample(self._run, self._id)

    def overrule_score(self, metric: str, score: float, note: str) -> None:
        if not 0 <= score <= 1:
            raise InputError(f"the score {score!r} is not a number from 0 to 1.")
        self._save([self._decision(metric, "overrule", note, score=float(score))])

    def overrule_claim(self, metric: str, key: ClaimKey, note: str, supported: bool | None = None) -> None:
        """Overrule one claim. By default it gets the opposite of the judge's verdict."""
        verdicts = self.claims(metric).get(key)
        if not verdicts:
            raise InputError(f"the judge gave no verdict on {clip(key[1], 200)!r} for {metric}.")
        supported = not verdicts[0] if supported is None else supported
        if set(verdicts) == {supported}:
            word = "supported" if supported else "not supported"
            raise InputError(f"the judge also found that claim {word}, so there is nothing to overrule.")
        claim = {"claim_of": key[0], "claim": key[1], "supported": supported}
        self._save([self._decision(metric, "overrule", note, **claim)])

    def agree(self, metric: str | None = None, note: str = "") -> None:
        """Agree with the judge on one metric, or on each that has no decision yet."""
        names = [metric] if metric else reviewable_metrics(self._result)
        if not names:
            self._refuse_error()
            raise InputError(f"sample {self._result.sample.sample_id} has no judged score to agree with.")
        self._save([self._decision(name, "agree", note) for name in names], only_undecided=not metric)

    def restore(self, decision: ReviewDecision) -> None:
        """Put back a decision that was removed, in place of any that it conflicts with."""
        if not self._is_own(decision):
            raise InputError("that decision is on another sample.")
        self._save([decision])

    def withdraw(
        self, metric: str | None = None, key: ClaimKey | None = None, *, lapsed: bool = False
    ) -> int:
        """Remove its decisions, or those on a metric or claim, and count them. `lapsed` adds old ones."""
        return self._remove(
            lambda d: (
                metric in (None, d.metric)
                and key in (None, claim_key(d))
                and (lapsed or d.reading == reading_of(self._result.sample))
            )
        )

    def withdraw_agreement(self) -> None:
        self._remove(lambda d: not d.is_overrule and bool(self._holding([d])))

    def withdraw_lapsed(self, lapse: Lapse) -> None:
        """Remove an overrule that has lapsed. The run need not have its sample."""
        named = lapse.metric, lapse.claim, lapse.note
        self._remove(lambda d: (d.metric, d.claim, d.note) == named and not self._holding([d]))

    def claims(self, metric: str) -> dict[ClaimKey, list[bool]]:
        """The judge's own verdicts on each claim, one for each repeat."""
        claims = claims_of(metric, self._judged(metric))
        return {key: [verdict.supported for verdict in verdicts] for key, verdicts in claims.items()}

    def _holding(self, decisions: Iterable[ReviewDecision]) -> list[ReviewDecision]:
        is_gone = not has_sample(self._run, self._id)
        return [] if is_gone else holding(self._result, decisions, self._run.rubrics)

    def _is_own(self, decision: ReviewDecision) -> bool:
        return normal_name(decision.sample_id) == self._id

    def _judged(self, metric: str) -> MetricResult:
        self._refuse_error()
        if metric not in self._result.metrics:
            remedy = suggest(metric, self._result.metrics)
            raise InputError(f"{clip(metric, 60)!r} is not a metric of this run.", remedy=remedy)
        own = judges_own(self._result.metrics[metric])
        if not can_overrule(own):
            raise InputError(f"{metric} was not judged, as {own.reason}, so there is nothing to review.")
        return own

    def _refuse_error(self) -> None:
        if error := self._result.error:
            raise InputError(
                f"the sample ended in an error, which no overrule excuses: {clip(error, 300)}",
                remedy="Fix that, and run it again.",
            )

    def _decision(self, metric: str, decision: str, note: str, **fields: Any) -> ReviewDecision:
        judged = round(self._judged(metric).value or 0.0, _DECIMALS)
        note = whole_characters(note).strip()
        if decision == "overrule" and not note:
            raise InputError("an overrule needs a note that says why the judge is wrong.")
        if len(note) > LONGEST_NOTE:
            raise InputError(f"the note has {len(note):,} characters; the limit is {LONGEST_NOTE:,}.")
        sample = self._result.sample
        named = {"sample_id": sample.sample_id, "metric": metric, "decision": decision, "note": note}
        read = {
            "question": clip(sample.question, 200),
            "answer": clip(sample.answer, 400),
            "rubric": same_spacing(self._run.rubrics.get(metric, "")),
            "run_id": self._run.run_id,
            "read": digests_of(sample, _parts_read(metric)),
        }
        scores = {"judge_score": judged, "score": judged, "label": "pass"}
        return ReviewDecision.model_validate(named | read | scores | fields)

    def _stored(self) -> tuple[ReviewDecision, ...]:
        stored = read_decisions(self._path)
        if self._revision not in (None, revision_of([*filter(self._is_own, stored)])):
            raise ConflictError("Someone else has reviewed this sample meanwhile. Nothing was saved.")
        return stored

    def _remove(self, is_chosen: Callable[[ReviewDecision], bool]) -> int:
        with locked(self._path):
            stored = self._stored()
            if gone := [d for d in stored if self._is_own(d) and is_chosen(d)]:
                self._write([d for d in stored if d not in gone])
        self.removed += [d for d in gone if d.note]
        return len(gone)

    def _save(self, new: list[ReviewDecision], *, only_undecided: bool = False) -> None:
        with locked(self._path):
            stored = self._stored()
            decided = {d.metric for d in self._holding(stored)} if only_undecided else set()
            new = [d for d in new if d.metric not in decided]
            gone = [old for old in stored if any(_replaces(d, old) for d in new)]
            if not self._may_replace:
                _refuse_replacing(self._holding(gone), new)
            self._write([*(d for d in stored if d not in gone), *new])
        self.removed += [d for d in gone if d.note and d not in new]

    def _write(self, decisions: list[ReviewDecision]) -> None:
        """Store the decisions. Each also records what the sample's decisions come to together."""
        if not (own := self._holding(decisions)):
            return write_decisions(self._path, decisions)
        setup = setup_of(self._run, decisions={self._result.sample.sample_id: tuple(own)})
        result = reassessed(self._run, setup, self._result)

        def settled(decision: ReviewDecision) -> ReviewDecision:
            score = (
                round(result.value(decision.metric) or 0.0, _DECIMALS) if decision.claim else decision.score
            )
            return decision.model_copy(update={"score": score, "label": _label(result)})

        write_decisions(self._path, [settled(d) if d in own else d for d in decisions])


def revision_of(decisions: Sequence[ReviewDecision]) -> str:
    """A digest of one sample's decisions. It is empty where there are none."""
    text = "".join(sorted(decision.model_dump_json() for decision in decisions))
    return text and hashlib.sha256(text.encode()).hexdigest()[:16]


def has_sample(run: Run, sample_id: str) -> bool:
    return normal_name(sample_id) in (normal_name(result.sample.sample_id) for result in run.samples)


def find_sample(run: Run, sample_id: str) -> SampleResult:
    by_id = {normal_name(result.sample.sample_id): result for result in run.samples}
    if found := by_id.get(normal_name(sample_id)):
        return found
    raise InputError(
        f"run {run.run_id} has no sample {clip(sample_id, 80)!r}.", remedy=suggest(sample_id, by_id)
    )


def reviewable_metrics(result: SampleResult) -> list[str]:
    return [] if result.error else [name for name, metric in result.metrics.items() if can_overrule(metric)]


def holding(
    result: SampleResult, decisions: Iterable[ReviewDecision], rubrics: Mapping[str, str]
) -> list[ReviewDecision]:
    """The decisions that were made on this very result."""
    own = (d for d in decisions if d.sample_id == result.sample.sample_id and not result.error)
    return [decision for decision in own if not lapse_causes(decision, result, rubrics)]


def prune(run: Run, path: Path) -> int:
    """Remove the decisions that do not hold for this whole run, and count them. An unscored sample's stay."""
    if run.slice or run.counts.not_run:
        raise InputError(
            f"run {run.run_id} is partial, so it cannot show which decisions have lapsed.",
            remedy="Run the whole scenario.",
        )
    results = {result.sample.sample_id: result for result in run.samples}
    with locked(path):
        stored = read_decisions(path)
        kept = [
            d
            for d in stored
            if (r := results.get(d.sample_id)) and (r.error or not lapse_causes(d, r, run.rubrics))
        ]
        if len(kept) < len(stored):
            write_decisions(path, kept)
    return len(stored) - len(kept)


def _replaces(new: ReviewDecision, old: ReviewDecision) -> bool:
    """Whether a new decision replaces an old one.

    A decision on an earlier answer stays, as a baseline or a later run may have that answer.
    """
    if (new.sample_id, new.metric, new.reading) != (old.sample_id, old.metric, old.reading):
        return False
    return not (new.claim and old.claim and new.read == old.read) or claim_key(new) == claim_key(old)


def _refuse_replacing(old: Sequence[ReviewDecision], new: Sequence[ReviewDecision]) -> None:
    """Raise for a note that would be lost. The file names no reviewer, so it may be anyone's."""
    kept = {"", *(decision.note for decision in new)}
    if lost := [f'\n  {d.metric} {d.score:g}, with the note "{d.note}"' for d in old if d.note not in kept]:
        raise ConflictError(
            f"this has been reviewed already, so nothing was saved:{''.join(lost)}\n"
            "To put your decision in its place, add --replace."
        )


def _parts_read(metric: str) -> list[Part]:
    """The parts of a sample that a metric reads. A user's metric may read any of them."""
    needs = BUILTIN_METRICS[metric].needs if metric in BUILTIN_METRICS else ("ground_truth",)
    further: dict[str, Part] = {"ground_truth": "ground_truth", "source": "sources"}
    return [*ALWAYS_READ, *(part for need, part in further.items() if need in needs)]


def _label(result: SampleResult) -> str:
    checks = [check for check in result.checks if check.threshold.value != float(check.is_ceiling)]
    passes = (
        all(c.outcome == "passed" for c in checks) if checks else (result.weighted_score or 0) >= _CUT_OFF
    )
    return "pass" if passes else "fail"
