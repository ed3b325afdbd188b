"""What a comparison shows, in no language and no layout: its conclusion, culprits, cause and notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..compare.advisor.falls import falls_by_cause
from ..compare.findings import not_rejudged
from ..core.comparison import UNUSABLE, Change, Comparison, Fall
from ..core.findings import Finding
from ..core.util.text import clip
from .figures import app_change
from .statements import diff_phrases, statement_lines
from .words import Line, MetricName, Phrase, Score, Tone, Words, has_words, listed, short

MOST_NAMES = 3
MOST_IDS = 10
LONGEST_SENTENCE = 400
_TONES: dict[str, Tone] = {"regressed": "failed", "improved": "passed", "no_regression": "passed"}


@dataclass(frozen=True)
class ComparisonView:
    comparison: Comparison

    def conclusion(self, most_names: int = MOST_NAMES) -> Line:
        """Its `brief` names the culprits. Its `text` leaves them to its `details`."""
        comparison = self.comparison
        finding, overall = comparison.finding, comparison.overall
        tone = "error" if finding in UNUSABLE else _TONES.get(finding, "warn")
        if finding != "regressed" and (reasons := self._why_unusable()):
            brief = Phrase("tooLittleCompared" if overall else "nothingComparedSince", listed(reasons, 4))
            return Line(tone, Phrase("restoreOrRenew", brief), brief)
        if finding == "too_small" and not overall:
            return Line(tone, Phrase("otherRules"), Phrase("brief_other_rules"))
        text = Phrase(f"conclusion_{finding}", change_phrase(overall, "overallChange") if overall else "")
        if finding != "regressed":
            return Line(tone, text, Phrase(f"brief_{finding}"))
        if not comparison.has_fallen:
            return Line(tone, self._wrong(most_names), self._wrong(most_names))
        culprits = self.culprits()
        details: list[Words] = [*culprits[:MOST_NAMES]]
        details += [Phrase("more", len(culprits) - MOST_NAMES)] * (len(culprits) > MOST_NAMES)
        if overall:
            details.append(Phrase("overAll", change_phrase(overall, "overallChange")))
        named = Phrase("regressionIn", listed(culprits, most_names))
        brief = named if culprits else Phrase("brief_regressed")
        if comparison.wrong:
            brief = Phrase("andThen", self._wrong(most_names), brief)
        return Line(tone, text, brief, details)

    @property
    def statements(self) -> list[Line]:
        return statement_lines(self.comparison.wrong)

    def _wrong(self, most_names: int) -> Phrase:
        wrong, rate = self.comparison.wrong, self.comparison.statement_rate
        if rate and rate.regressed and not self.comparison.confirmed_wrong:
            return Phrase("statementsRose", f"{rate.before:.1%}", f"{rate.after:.1%}", f"{rate.p_value:.2g}")
        return Phrase("wrongSamples", len(wrong), listed([*map(short, wrong)], most_names))

    def culprits(self) -> list[Words]:
        """The samples, documents or metrics that regressed, each with its own scores."""
        comparison = self.comparison
        names: list[Words] = [*map(change_phrase, comparison.blamed)]
        if self.blames_its_only_metric:
            names = [subject(comparison.metrics[0])]
        if not comparison.blamed_samples:
            return names
        lower = (fall for fall in comparison.falls if fall.after != fall.before)
        moves = {fall.sample_id: f" ({fall.before:.2f} → {fall.after:.2f})" for fall in lower}
        samples = [
            Phrase("sampleNamed", short(key) + moves.get(key, "")) for key in comparison.blamed_samples
        ]
        return [
            *samples,
            *(change_phrase(change) for change in comparison.blamed if change.doc_name is not None),
        ]

    @property
    def blames_its_only_metric(self) -> bool:
        """Then that metric's scores are the weighted score's, and are said once."""
        return len(self.comparison.metrics) == 1 and self.comparison.blamed == self.comparison.metrics

    def blame(self) -> Iterator[Phrase]:
        """Why it regressed, and what to try."""
        if cause := self.comparison.cause:
            parts = (Phrase(f"cause_{cause}_{part}") for part in ("title", "meaning", "lever"))
            yield Phrase("likelyCause", *parts)
        if found := self.comparison.recurring:
            yield Phrase("recurring", found.samples, clip(found.sentence, LONGEST_SENTENCE))

    def sensitivity(self) -> Iterator[Phrase]:
        """What it could have detected."""
        comparison = self.comparison
        if comparison.overall is None:
            return
        fewest, pairs, fallen = comparison.fewest_falls, comparison.overall.pairs, comparison.fallen
        # The interval may exclude 0 here, and the drop exceed the detectable one, so a pass needs a reason.
        if fallen < fewest <= pairs and comparison.finding == "could_be_noise":
            yield Phrase("tooFewFell", fallen, fewest)
        if pairs < fewest:
            yield Phrase("tooFewCompared", pairs, fewest)
        elif comparison.detectable_drop is None:
            yield Phrase("tooFewCarryWeight")
        else:
            settings = f"min_drop {comparison.min_drop:g}, alpha {comparison.alpha:g}"
            yield Phrase("detectable", fewest, f"{comparison.detectable_drop:.3f}", settings)
        if max(comparison.draws) > 1:
            yield Phrase("drawsCompared", *comparison.draws)

    def left_out(self) -> list[tuple[Phrase, list[Words]]]:
        """Each kind of sample or metric that was not compared, with their names."""
        comparison = self.comparison

        def sample(key: str) -> Words:
            score = comparison.old_scores.get(key)
            return short(key) if score is None else Phrase("wasScored", short(key), f"{score:.2f}")

        kinds: dict[str, list[Words]] = {
            kind: [*map(sample, getattr(comparison, kind))]
            for kind in ("removed", "edited", "rescored", "unscored", "added")
        }
        for kind in ("metrics_dropped", "metrics_added", "metrics_rescored"):
            kinds[kind] = [*map(MetricName, getattr(comparison, kind))]
        kinds["oneSided"] = [Phrase("inSamples", n, MetricName(m)) for m, n in comparison.one_sided.items()]
        return [(Phrase(kind), names) for kind, names in kinds.items() if names]

    def remarks(self) -> Iterator[Phrase]:
        """What it left out, and what else differs between the sides."""
        comparison = self.comparison
        if comparison.from_accepted:
            yield Phrase("fromAccepted")
        if (again := comparison.rejudging) and again.samples:
            means = [
                Phrase("thenAndNow", MetricName(m), *map(Score, both)) for m, both in again.means.items()
            ]
            yield Phrase("rejudged", again.samples, ", ".join(again.changes))
            yield from [Phrase("rejudgedMeans", means)] if means else ()
        yield from (Phrase("labelled", label, listed(names, MOST_IDS)) for label, names in self.left_out())
        for side in ("both", "after", "before"):
            if pairs := [
                Phrase("judgePair", short(p.sample_id), MetricName(p.metric), *map("{:.2f}".format, p.judged))
                for p in comparison.overruled
                if p.side == side
            ]:
                yield Phrase(f"overruled_{side}", listed(pairs, MOST_IDS))
        if change := app_change(comparison.app_before, comparison.app_after):
            yield change
        if comparison.lacks_statements:
            yield Phrase("finding_statements_not_compared")
        yield from (Phrase(f"endpoint_{key}") for key in comparison.endpoints_changed)

    def next_step(self) -> Iterator[Phrase]:
        comparison = self.comparison
        # Renewing the branch's own baseline does not move the one that --rag-baseline names.
        how = Phrase("renewAndAccept") if comparison.source else "--rag-update-baseline"
        accept = Phrase("acceptAnew" if comparison.source else "acceptLevel")
        if comparison.other_rules and comparison.overall:
            yield Phrase("otherRules")
        if comparison.rejudging and comparison.rejudging.lost:
            yield finding_phrase(not_rejudged(comparison.rejudging))
        elif comparison.finding == "improved":
            yield Phrase("keepGain", accept)
        elif comparison.lost_metrics:
            yield Phrase("acceptLoss", how)
        elif comparison.finding in ("nothing_compared", "stale"):
            yield Phrase("renewIfMeant", how)
        elif comparison.wrong and not comparison.has_fallen:
            yield Phrase("mendStatement", accept)
        elif comparison.regressed:
            yield Phrase("acceptDrop", accept)

    def for_pages(self, lower_is_better: frozenset[str]) -> dict[str, Any]:
        comparison = self.comparison

        def row(change: Change) -> dict[str, Any]:
            drop = change.delta if change.name in lower_is_better else -change.delta
            remark = Phrase("unproven") if change.counts else Phrase("weighs", "0")
            is_unproven = drop > comparison.min_drop and not change.regressed
            return {**change.model_dump(mode="json"), "remark": remark if is_unproven else None}

        documents = sorted(comparison.documents, key=lambda change: (not change.regressed, change.delta))
        causes = falls_by_cause(comparison.blamed_falls if comparison.regressed else [])
        fields = {"regressed", "source", "falls", "fallen", "risen", "removed"}
        data = comparison.model_dump(mode="json", include=fields)
        diffs = {diff.sample_id: diff for diff in comparison.diffs}
        for fall, shown in zip(comparison.falls, data["falls"], strict=True):
            diff = diffs.pop(fall.sample_id, None)
            shown["same_answer"] = fall.answer_before == fall.answer_after and likeness(fall)
            shown["changes"] = [*diff_phrases(diff, shows_answers=True)] if diff else []
        return data | {
            "statements": self.statements,
            "diffs": [
                {"sample_id": key, "question": diff.question, "changes": [*diff_phrases(diff)]}
                for key, diff in diffs.items()
            ],
            "conclusion": self.conclusion(),
            "blame": [*self.blame()] or [Phrase("noLikelyCause")] * comparison.has_fallen,
            "sensitivity": [*self.sensitivity()],
            "remarks": [*self.remarks()],
            "scores": [*map(row, filter(None, (comparison.overall, *comparison.metrics, *comparison.rates)))],
            "documents": [*map(row, documents)],
            "causes": [
                {"cause": cause, "cost": sum(fall.lost for fall in falls), "weak": len(falls)}
                for cause, falls in causes.items()
            ],
        }

    def _why_unusable(self) -> list[Phrase]:
        lost = self.comparison.lost_metrics.items()
        reasons = [Phrase("lostRows", had, MetricName(name), gone) for name, (gone, had) in lost]
        return reasons[:MOST_NAMES] + [Phrase("staleBaseline")] * self.comparison.stale


def finding_phrase(found: Finding) -> Phrase:
    ids = [*map(short, found.sample_ids)]
    figures = [f"{value:.10g}" for value in found.figures.values()]
    texts: list[Words] = [clip(text, 600) for text in found.texts.values()]
    if found.code == "not_rejudged":
        problem = found.texts["problem"] or "passagesGone"  # our own have words, and a judge's stays as it is
        texts[-1] = Phrase(problem) if has_words(problem) else texts[-1]
    return Phrase(f"finding_{found.code}", len(ids), listed(ids, 5), MetricName(found.name), *figures, *texts)


def likeness(fall: Fall) -> str:
    """The message for two answers that read alike. A baseline may have only the start of a long one."""
    if fall.same_answer is None:
        return "startsTheSame" if fall.answer_before.endswith("…") else "sameAnswer"
    return "sameAnswer" if fall.same_answer else "differsLater"


def subject(change: Change) -> Words:
    if change.doc_name is None:
        return MetricName(change.name)
    if change.is_group:
        return Phrase("groupNamed", short(change.doc_name))
    return Phrase("documentNamed", short(change.doc_name) or Phrase("unnamed"))


def change_phrase(change: Change, key: str = "changeOf") -> Phrase:
    scores = Score(change.before), Score(change.after), Score(change.delta, is_change=True)
    return Phrase(key, change.pairs, subject(change), *scores)
