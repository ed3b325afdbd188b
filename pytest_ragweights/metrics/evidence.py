"""What a sample's verdicts show about why it lost score. Each metric's `explain` reads them through this."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..core.results import TOLERANCE, Cause, Clue, SampleResult, Verdict
from .language.overlap import source_passages
from .language.refusals import is_refusal

# With this much of the ground truth missing from the contexts, a bad answer is the retriever's doing.
_STARVED = 0.5


class _Fault(NamedTuple):
    share: float  # of the statements that were judged
    clue: Clue


UNEXPLAINED = Clue("unexplained")


class Evidence:
    """One sample's verdicts, whichever metrics gave them. A fault is None where nothing judged it.

    source_scores: the values of the metrics that look for the expected source among the contexts.
    is_off_topic: whether a metric found that the answer misses the question.
    blames_retrieval: false where a gap in the contexts is old, and so explains no fall.
    """

    def __init__(
        self,
        result: SampleResult,
        source_scores: Sequence[float],
        *,
        is_off_topic: bool,
        blames_retrieval: bool,
    ) -> None:
        self.result = result
        self._source_scores = source_scores
        self._is_off_topic = is_off_topic
        self._blames_retrieval = blames_retrieval
        self._verdicts: dict[tuple[str, str], list[Verdict]] = defaultdict(list)
        for metric in result.metrics.values():
            for verdict in metric.verdicts:
                self._verdicts[verdict.subject, verdict.against].append(verdict)
        self._lacks = {metric.missing for metric in result.metrics.values() if metric.outcome == "worst"}
        # Where the ground truth itself declines, there was nothing to retrieve and declining is right.
        self._is_unanswerable = self._may_decline() and is_refusal(result.sample.ground_truth)
        self._missing = None if self._is_unanswerable else self._missing_from_contexts()

    def missing(self) -> Clue | None:
        """A part of the ground truth that was not retrieved."""
        return _clue(self._missing)

    def before_the_answer(self) -> Clue | None:
        """A cause that comes before any fault in what the answer says: too little retrieved, or a refusal."""
        if self._blames_retrieval and self._missing and self._missing.share >= _STARVED:
            return self._missing.clue
        if self._is_refusal():
            return UNEXPLAINED if self._is_unanswerable else Clue("refusal")
        return None

    def unsupported(self) -> Clue | None:
        """A claim of the answer that no context backs."""
        return _clue(self._not_in_contexts("answer", "unsupported"))

    def misled(self) -> Clue | None:
        """A claim of the answer that a context backs and the ground truth does not."""
        return _clue(self._misled())

    def wrong_answer(self) -> Clue:
        """Why the answer differs from the ground truth.

        An answer that says something false also leaves the truth out, so the false part comes first.
        """
        omitted = _rejected(self._verdicts["ground_truth", "answer"], "not_used")
        claims = self._verdicts["answer", "ground_truth"]
        # If the whole ground truth is in claims that were all rejected, they only say it at more length.
        is_reworded = omitted and not omitted.share and not any(claim.supported for claim in claims)
        suspects = self._not_in_contexts("answer", "unsupported"), None if is_reworded else self._misled()
        if faults := [fault for fault in suspects if fault and fault.share]:
            return max(faults, key=lambda fault: fault.share).clue
        if self._missing is None:
            return UNEXPLAINED
        if omitted and omitted.share > self._missing.share + TOLERANCE:
            return omitted.clue
        if self._missing.share:
            return self._missing.clue if self._blames_retrieval else UNEXPLAINED
        # An answer that holds the whole ground truth did use it, however far it is from the question's words.
        return Clue("not_used") if self._is_off_topic and omitted is None else UNEXPLAINED

    def late_context(self, against: str) -> Clue | None:
        """The first useful context that is ranked below a useless one."""
        verdicts = self._verdicts["context", against]
        useless = min((v.context for v in verdicts if v.context and not v.supported), default=math.inf)
        late = [v.context for v in verdicts if v.supported and v.context and v.context >= useless]
        return Clue("ranked_low", context=min(late)) if late else None

    def _missing_from_contexts(self) -> _Fault | None:
        if "contexts" in self._lacks:
            return _Fault(1.0, Clue("not_retrieved"))
        if by_statement := self._not_in_contexts("ground_truth", "not_retrieved"):
            return by_statement
        if useful := self._verdicts["context", "ground_truth"]:
            return _Fault(0.0 if any(v.supported for v in useful) else 1.0, Clue("not_retrieved"))
        hits = self._source_scores
        return _Fault(0.0 if any(hits) else 1.0, Clue("not_retrieved")) if hits else None

    def _not_in_contexts(self, subject: str, cause: Cause) -> _Fault | None:
        if together := self._verdicts[subject, "contexts"]:
            return _rejected(together, cause)
        statements = list(dict.fromkeys(v.statement for v in self._verdicts[subject, "context"]))
        sources = self._sources(subject)
        absent = [statement for statement in statements if statement not in sources]
        return (
            _Fault(len(absent) / len(statements), Clue(cause, next(iter(absent), ""))) if statements else None
        )

    def _misled(self) -> _Fault | None:
        """Claims that a context backs and the ground truth does not."""
        claims = self._verdicts["answer", "ground_truth"]
        unsupported = self._not_in_contexts("answer", "unsupported")
        if not claims or unsupported is None:
            return None
        wrong = [claim.statement for claim in claims if not claim.supported]
        sources = self._sources("answer")
        if traced := [statement for statement in wrong if statement in sources]:
            return _Fault(len(traced) / len(claims), self._taken_from(traced[0], sources[traced[0]]))
        # Two metrics word the claims differently, so only their shares can be compared.
        invented = {v.statement for v in self._verdicts["answer", "contexts"] if not v.supported}
        share = len(wrong) / len(claims) - unsupported.share
        backed = [statement for statement in wrong if statement not in invented]
        return _Fault(share, self._taken_from(next(iter(backed), ""))) if share > TOLERANCE else None

    def _taken_from(self, claim: str, context: int | None = None) -> Clue:
        """The cause of a wrong claim that came from a context.

        A wrong claim from the passage that holds the ground truth is a bad choice, not a bad passage.
        """
        sample, known = self.result.sample, self.result.clue
        if known and known.statement == claim and known.cause in ("wrong_sentence", "misled"):
            return known
        backing = {
            v.context for v in self._verdicts["answer", "context"] if v.supported and v.statement == claim
        }
        right = {v.context for v in self._verdicts["ground_truth", "context"] if v.supported}
        if len(sample.context_texts) == 1 and self._missing and not self._missing.share:
            backing = right = {1}
        backing = backing or {*source_passages(claim, sample.context_texts)}
        if backing and not right:
            right = {*source_passages(sample.ground_truth, sample.context_texts)}
        if shared := [number for number in backing & right if number]:
            return Clue("wrong_sentence", claim, min(shared))
        return Clue("misled", claim, context)

    def _sources(self, subject: str) -> dict[str, int | None]:
        """The first context that backs each statement."""
        return {v.statement: v.context for v in reversed(self._verdicts[subject, "context"]) if v.supported}

    def _is_refusal(self) -> bool:
        evasive, refusal = self._verdicts["question", "answer"], self.result.refusal
        return bool(
            self._lacks & {"answer", "claims"}
            or (evasive and not any(verdict.supported for verdict in evasive))
            or (
                refusal.declined if refusal else self._may_decline() and is_refusal(self.result.sample.answer)
            )
        )

    def _may_decline(self) -> bool:
        """False where the run has read both texts and found no refusal, which spares reading them again."""
        return bool(self.result.refusal or not (self.result.clue and self.result.sample.answer.strip()))


def _rejected(verdicts: Sequence[Verdict], cause: Cause) -> _Fault | None:
    rejected = [verdict.statement for verdict in verdicts if not verdict.supported]
    return _Fault(len(rejected) / len(verdicts), Clue(cause, next(iter(rejected), ""))) if verdicts else None


def _clue(fault: _Fault | None) -> Clue | None:
    return fault.clue if fault and fault.share else None
