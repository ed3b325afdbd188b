"""What a run shows, in no language and no layout. The terminal, Markdown, the pages and notebooks lay it out.

A new kind of finding needs only the message `finding_CODE`, and a new caveat `caveat_KIND` and `mark_KIND`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..compare.advisor.diagnosis import Diagnosis, diagnose
from ..compare.advisor.falls import falls_by_cause
from ..core.comparison import Comparison, Fall
from ..core.findings import Finding
from ..core.results import WEIGHTED_SCORE, Run, SampleResult
from ..core.statements import ShownStatement
from ..core.util.text import clip, plain_number
from .comparison_view import MOST_IDS, MOST_NAMES, ComparisonView, change_phrase, finding_phrase
from .figures import APP_FIGURES, amount, budget_phrase, check_phrase, tally_phrases
from .statements import statement_lines
from .words import Line, Phrase, Score, Tone, Words, listed, short

OUTCOMES = ("passed", "failed", "known", "flaky", "error")
# A pass with one of these caveats says nothing of some samples that it should speak for.
_GAPS = ("failing_deselected", "failing_removed", "failing_edited")
# A comparison's conclusion words these findings together.
_IN_CONCLUSION = (
    "mean_fell",
    "misses_rose",
    "samples_fell",
    "nothing_compared",
    "metric_lost",
    "stale",
    "too_small",
    "statements_rose",
    "wrong_statements",
)
# These say no more than a wrong statement does.
_VAGUE_CAUSES = ("unsupported", "changed_answer", "unexplained")
_IN_BRIEF = {"started_at", "status", "verdict", "weighted_score", "metric_means", "counts"}


class Subset(NamedTuple):
    """Samples that a view points to together."""

    label: Words
    ids: Sequence[str]


class Example(NamedTuple):
    result: SampleResult
    fall: Fall | None
    statement: str  # that shows the cause


class CauseGroup(NamedTuple):
    """The samples behind a red verdict that share a cause, worst first."""

    cause: str
    has_fallen: bool  # since the baseline
    examples: list[Example]


@dataclass(frozen=True)
class Card:
    """A figure that is no score: an expectation's count, a rate of refusals, or what the app spent."""

    title: Words
    value: Words
    remark: Line | None = None
    budget: Line | None = None


@dataclass(frozen=True)
class RunView:
    """`headline` and the marks need no samples, so a list of runs can show them."""

    run: Run

    @property
    def headline(self) -> Line:
        """Only a whole run that a real judge passed, with nothing left out, has the tone `passed`."""
        run, verdict = self.run, Phrase(self.run.verdict)
        if run.status == "partial" and not run.scenario_file and run.scenario_name.startswith("session-"):
            return Line("warn", Phrase("callsPending"), "calls pending")
        if run.status != "complete":
            brief = f"{run.verdict}, {run.status} run"
            if run.status == "interrupted" or run.verdict == "passed":
                return Line("warn", Phrase("sliceRun" if run.slice else run.status), brief)
            return Line(run.verdict, Phrase("dotted", verdict, Phrase(run.status)), brief)
        has_gaps = run.counts.invalid_samples or any(caveat.kind in _GAPS for caveat in run.caveats)
        if run.verdict == "passed" and (has_gaps or run.keyless_version):
            text = Phrase("passedWithGaps" if has_gaps else "passedSmokeCheck")
            return Line("warn", text, str(text).lower())
        return Line(run.verdict, verdict, run.verdict)

    @property
    def marks(self) -> list[Line]:
        """What a list of runs says beside this one's headline."""
        run, comparison = self.run, self.run.comparison
        remarks: list[Words] = [", ".join(run.slice.where)] if run.slice else []
        warnings: list[Words] = [Phrase("mark_baseline_error")] * bool(run.baseline_error)
        if comparison and comparison.wrong:
            warnings.append(Phrase("mark_wrong", len(comparison.wrong)))
        elif comparison and comparison.fallen_samples:
            warnings.append(Phrase("mark_fallen", len(comparison.fallen_samples)))
        elif comparison and comparison.finding not in ("no_regression", "too_small"):
            (remarks if comparison.improved else warnings).append(Phrase(f"mark_{comparison.finding}"))
        unmet = sum(counts.total - counts.met for counts in run.expectations.values())
        numbers = {"mark_unscored": run.counts.invalid_samples, "mark_unmet": unmet}
        warnings += [Phrase(key, number) for key, number in numbers.items() if number]
        if missed := [Phrase(f"figure_{found.name}") for found in run.findings if found.code == "budget"]:
            warnings.append(Phrase("mark_budget", missed))
        remarks += [Phrase("mark_known", run.counts.known_failures)] * bool(run.counts.known_failures)
        warnings += caveat_marks([run])
        return [*(Line("passed", words) for words in remarks), *(Line("warn", words) for words in warnings)]

    def for_lists(self) -> dict[str, Any]:
        """The run in brief, as the console shows it beside others."""
        run, threshold = self.run, self.run.scenario_thresholds.get(WEIGHTED_SCORE)
        return run.model_dump(mode="json", include=_IN_BRIEF) | {
            "headline": self.headline,
            "marks": self.marks,
            "overrule_marks": self.overrule_marks,
            "figures": [*tally_phrases(run)],
            "threshold": threshold and threshold.value,
            "overruled": len(run.overruled),
        }

    @property
    def tally(self) -> list[tuple[str, int]]:
        """The samples by outcome, and then those whose tests did not run."""
        waived = set(self.run.caveat_ids("failing_deselected"))
        counts = Counter[str](r.outcome for r in self.run.samples if r.sample.sample_id not in waived)
        counts.update(deselected=len(waived), notRun=self.run.counts.not_run)
        return [(name, counts[name]) for name in (*OUTCOMES, "deselected", "notRun") if counts[name]]

    @cached_property
    def statements(self) -> list[Line]:
        """The wrong statements behind a red verdict, which every layout shows first."""
        return statement_lines(self.wrong)

    @cached_property
    def wrong(self) -> dict[str, Sequence[ShownStatement]]:
        red = [found for found in self.run.findings if found.outcome == "failed"]
        keys = [key for found in red if found.code == "wrong_statement" for key in found.sample_ids]
        wrong = {key: self._by_id[key].confirmed_statements for key in keys if key in self._by_id}
        is_red = any(found.code in ("wrong_statements", "statements_rose") for found in red)
        return {**wrong, **(self.run.comparison.wrong if self.run.comparison and is_red else {})}

    @cached_property
    def reasons(self) -> list[Line]:
        """Why the verdict is what it is: warnings, then what is red, then what went well."""
        run = self.run
        lines = [*self._accepted_change(), *self._unfinished(), *self._conclusion()]
        lines += filter(None, (self._reason(place, found) for place, found in enumerate(run.findings)))
        lines += [Line("failed", self.weak_group[1])] if self.weak_group else []
        if run.gate == "passed" and any(check.name != "coverage" for check in run.checks):
            lines.append(Line("passed", Phrase("allMet")))
        distinct = {str(line.text): line for line in lines}.values()
        return sorted(distinct, key=lambda line: ("warn", "error", "failed", "passed").index(line.tone))

    @property
    def caveats(self) -> Iterator[Line]:
        """What the verdict alone would hide."""
        run = self.run
        if run.slice:
            counts = run.counts.total_samples, run.slice.dataset_samples
            yield Line("warn", Phrase("slice", *counts, list(run.slice.where)))
        if self.lacks_baseline:
            yield Line("warn", Phrase("noBaselineYet"))
        for caveat in run.caveats:
            ids = [*map(short, caveat.sample_ids)]
            values = len(ids), listed(ids, MOST_IDS), _caveat_subject(caveat.kind, [run])
            key = (
                "coverageLowered"
                if caveat.kind == "coverage_lowered" and not ids
                else f"caveat_{caveat.kind}"
            )
            yield Line("warn", Phrase(key, *values), subset=f"caveat:{caveat.kind}")
        for name, comparison in self.comparisons.items():
            kinds = [
                Phrase("labelAndCount", kind, len(of)) for kind, of in ComparisonView(comparison).left_out()
            ]
            if kinds and comparison is not run.provisional:
                side = short(comparison.source) or Phrase("theBaseline")
                yield Line("warn", Phrase("notComparedWith", side, kinds), section=name)
        yield from self.variations
        if flaky := sum(map(_is_flaky, run.samples)):
            yield Line("warn", Phrase("flakySamples", flaky), subset="flaky")
        yield from (Line("warn", mark, section="overrules") for mark in self.overrule_marks)

    @property
    def overrule_marks(self) -> list[Phrase]:
        """What stands beside its weighted score."""
        run = self.run
        own = Phrase("judgeAlone", Score(run.judge_weighted_score))
        marks = [Phrase("dotted", Phrase("overruledCount", len(run.overruled)), own)] * bool(run.overruled)
        return marks + [Phrase("lapsedCount", len(run.lapsed))] * bool(run.lapsed)

    @property
    def asked_again(self) -> Words:
        run, parts = self.run, []
        if rechecks := [len(result.rechecks) for result in run.samples if result.rechecks]:
            parts.append(Phrase("rechecked", len(rechecks), Phrase("someQuestions", sum(rechecks))))
        if draws := [len(result.draws) for result in run.samples if result.draws]:
            key = "redrawnToStore" if run.baseline_use == "stored" else "redrawn"
            parts.append(Phrase(key, max(draws), Phrase("someQuestions", sum(draws))))
        return Phrase("andThen", *parts) if len(parts) > 1 else next(iter(parts), "")

    @property
    def variations(self) -> Iterator[Line]:
        """For each kind, its change from the originals and the questions that break."""
        for drop in self.run.variations:
            scores = (
                Score(drop.original),
                Score(drop.varied),
                Score(drop.varied - drop.original, is_change=True),
            )
            text = Phrase("variationDrop", drop.pairs, short(drop.kind), *scores)
            if not drop.broken:
                yield Line("passed", text)
                continue
            results = filter(None, map(self._by_id.get, drop.broken[:MOST_NAMES]))
            questions = [f"{short(r.sample.sample_id)}: {clip(r.sample.question, 120)}" for r in results]
            text = Phrase("andThen", text, Phrase("variationsBreak", len(drop.broken)))
            yield Line("warn", text, details=questions, subset=f"variation:{drop.kind}")

    @cached_property
    def weak_group(self) -> tuple[str, Phrase] | None:
        """The group that has most of the samples behind a red verdict, at a far higher rate than the rest."""
        weak = (
            [example.result for cause in self.causes for example in cause.examples] if self.run.groups else []
        )
        counts = Counter(name for result in weak for name in result.sample.groups(self.run.groups))
        total, found = self.run.counts.valid_samples, []
        for group in self.run.group_means:
            own, size = counts[group.doc_name], group.samples
            others = len(weak) - own, total - size
            if own > max(others[0], 2) and own * others[1] > 2 * others[0] * size:
                found.append((own * own / size, group.doc_name, (own, size, short(group.doc_name), *others)))
        return (max(found)[1], Phrase("weakGroup", *max(found)[2])) if found else None

    @property
    def lacks_baseline(self) -> bool:
        return self.run.fail_on == "regression" and not self.run.fails_on_regression

    @property
    def comparisons(self) -> dict[str, Comparison]:
        """An accepted change comes before the one from the baseline."""
        sides = {"accepted": self.run.reference, "baseline": self.run.comparison or self.run.provisional}
        return {name: comparison for name, comparison in sides.items() if comparison}

    def were_compared(self, results: Iterable[SampleResult]) -> bool:
        """Whether these samples were held to the baseline, in every metric."""
        found = self.comparisons.get("baseline")
        if not found or found.metrics_rescored or found.metrics_added:
            return False
        unpaired = {*found.added, *found.edited, *found.unscored, *found.rescored}
        return unpaired.isdisjoint(result.sample.sample_id for result in results)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.run)

    @cached_property
    def causes(self) -> list[CauseGroup]:
        """The samples behind a red verdict, by cause. What this change did comes before older weaknesses."""
        run, comparison = self.run, self.comparisons.get("baseline")
        red = [found for found in run.findings if found.outcome == "failed"]
        failed = {key for found in red for key in found.sample_ids}
        blamed = comparison.blamed_falls if comparison and comparison.regressed else []
        falls = {fall.sample_id: fall for fall in blamed}
        falls |= {f.sample_id: f for f in (comparison.falls if comparison else ()) if f.sample_id in failed}
        groups = [
            CauseGroup(cause, True, [Example(self._by_id[f.sample_id], f, f.statement) for f in alike])
            for cause, alike in falls_by_cause(
                [f for f in falls.values() if f.sample_id in self._by_id]
            ).items()
        ]
        # A mean that misses its threshold is owed to every weak sample.
        is_mean_alone = not (failed or falls) and any(found.code.endswith("_threshold") for found in red)
        others, costs = defaultdict(list), Counter[str]()
        for weak in self.diagnosis.findings if failed - falls.keys() or is_mean_alone else ():
            key = weak.result.sample.sample_id
            if is_mean_alone or (key in failed and key not in falls):
                others[weak.clue.cause].append(Example(weak.result, None, weak.clue.statement))
                costs[weak.clue.cause] += weak.cost  # type: ignore[assignment]
        groups += [CauseGroup(c, False, others[c]) for c in sorted(others, key=lambda c: -costs[c])]
        for cause, has_fallen, examples in groups:
            if cause in _VAGUE_CAUSES or not has_fallen:
                examples[:] = [e for e in examples if e.result.sample.sample_id not in self.wrong]
        return [group for group in groups if group.examples]

    @property
    def lead(self) -> list[Line]:
        """Where to look first."""
        comparison = self.comparisons.get("baseline")
        if comparison and comparison.has_fallen:
            blame = [*ComparisonView(comparison).blame()] or [Phrase("noLikelyCause")]
            fallen = Phrase("seeFallen", len(_fallen(comparison)))
            return [*(Line("failed", words) for words in blame), Line("failed", fallen, subset="baseline")]
        for group in self.causes[:1]:
            names = Counter(example.result.sample.doc_name for example in group.examples)
            where = [Phrase("aboveAll", short(names.most_common(1)[0][0]) or Phrase("blank"))] * any(names)
            where = [Phrase("aboveAll", short(self.weak_group[0]))] if self.weak_group else where
            return [
                Line("failed", Phrase("lead", Phrase(f"cause_{group.cause}_title"), where), subset="lead")
            ]
        return []

    @property
    def subsets(self) -> dict[str, Subset]:
        """By the key that a line or a card names. A comparison's falls have that comparison's name."""
        run, found = self.run, {"wrong": Subset(Phrase("subset_wrong"), [*self.wrong])}
        for name, comparison in self.comparisons.items():
            label = Phrase("fellSince", short(run.baseline_source)) if name == "accepted" else Phrase("fell")
            found[name] = Subset(label, _fallen(comparison))
            for cause, falls in falls_by_cause(
                comparison.blamed_falls if comparison.regressed else []
            ).items():
                title = Phrase("titled", label, Phrase(f"cause_{cause}_title"))
                found[f"{name}:{cause}"] = Subset(title, [fall.sample_id for fall in falls])
        for line in self.lead:
            if line.subset == "lead":
                found["lead"] = Subset(
                    line.text, [e.result.sample.sample_id for e in self.causes[0].examples]
                )
        for line in self.reasons:
            if line.subset.startswith("finding:"):
                found[line.subset] = Subset(line.text, run.findings[int(line.subset[8:])].sample_ids)
        for caveat in run.caveats:
            found[f"caveat:{caveat.kind}"] = Subset(_caveat_mark(caveat.kind, [run]), caveat.sample_ids)
        for drop in run.variations:
            found[f"variation:{drop.kind}"] = Subset(
                Phrase("subset_variation", short(drop.kind)), drop.broken
            )
        members = defaultdict(list)
        for result in run.samples:
            for key in dict.fromkeys(_subsets_of(result)):
                members[key].append(result.sample.sample_id)
        for key, ids in members.items():
            kind, _, name = key.partition(":")
            found[key] = Subset(Phrase(f"subset_{kind}", name), ids)
        shown = {
            key: Subset(label, [i for i in ids if i in self._by_id]) for key, (label, ids) in found.items()
        }
        return {key: subset for key, subset in shown.items() if subset.ids}

    def score_remarks(self, name: str) -> list[Phrase]:
        run = self.run
        remarks = [Phrase("lowerIsBetter")] * (name in run.lower_is_better)
        if name in run.metric_spreads:
            remarks.append(Phrase("spread", Score(run.metric_spreads[name])))
        if rows := run.counts.not_applicable.get(name):
            remarks.append(Phrase("notApplicableTo", rows))
        return remarks

    def score_changes(self, name: str) -> Iterator[Line]:
        """For a score's card. A change says what it is of, unless that is the card's own mean."""
        mean = self.run.weighted_score if name == WEIGHTED_SCORE else self.run.metric_means[name]
        for comparison in self.comparisons.values():
            for change in filter(None, (comparison.overall, *comparison.metrics)):
                if change.name == name:
                    since = short(comparison.source) or Phrase("theBaseline")
                    text = Phrase("changeSince", since, Score(change.delta, is_change=True))
                    scores = change.pairs, Score(change.before), Score(change.after), comparison.draws[1]
                    basis = Phrase("meansOfDraws" if comparison.draws[1] > 1 else "meansOfShared", *scores)
                    is_own = mean is not None and abs(change.after - mean) < 0.0005
                    yield Line(
                        "failed" if change.regressed else "passed", text, details=[basis] * (not is_own)
                    )

    @property
    def expectation_cards(self) -> Iterator[Card]:
        def rate(key: str, wrong: int, total: int) -> Card:
            remark = Line(
                "warn", Phrase("someOf", wrong, total) if total else Phrase("noSuchRow"), subset=key
            )
            return Card(Phrase(f"subset_{key}"), f"{wrong / total:.1%}" if total else "–", remark)

        if refusals := self.run.refusals:
            yield rate("answered", refusals.answered, refusals.should_decline)
            yield rate("declined", refusals.declined, refusals.should_answer)
        for name, counts in self.run.expectations.items():
            unmet = counts.total - counts.met
            text = Phrase("someUnmet", unmet) if unmet else Phrase("allExpectationsMet")
            remark = Line("warn", text, subset=f"unmet:expect_{name}")
            yield Card(f"expect_{name}", f"{counts.met:,} / {counts.total:,}", remark)

    @property
    def app_cards(self) -> Iterator[Card]:
        if (app := self.run.app) is None:
            return
        budgets = {
            check.name: Line(check.outcome, Phrase("needs", f"≤ {plain_number(check.threshold.value, 10)}"))
            for check in self.run.budget_checks
        }
        for name in APP_FIGURES:
            value, reported = getattr(app, name), getattr(app, f"with_{name}", app.answers)
            if value is not None or name in budgets:
                remark = Line("warn", Phrase("reportedFor", reported, app.answers))
                shown = remark if reported < app.answers else None
                yield Card(Phrase(f"app_{name}"), amount(name, value, app), shown, budgets.get(name))

    @cached_property
    def _by_id(self) -> dict[str, SampleResult]:
        return {result.sample.sample_id: result for result in self.run.samples}

    def _accepted_change(self) -> Iterator[Line]:
        run, source = self.run, short(self.run.baseline_source)
        if run.reference_error:
            yield Line("warn", Phrase("referenceError", source, clip(run.reference_error, 600)))
        elif run.reference:
            overall = run.reference.overall
            change = change_phrase(overall, "overallChange") if overall else Phrase("brief_nothing_compared")
            yield Line("warn", Phrase("acceptedChange", source, change), subset="accepted")

    def _unfinished(self) -> Iterator[Line]:
        run, counts = self.run, self.run.counts
        if run.status != "complete":
            ran = Phrase("incomplete", counts.total_samples - counts.not_run, counts.total_samples)
            details = [Phrase("noGate")] * (run.gate is None)
            yield Line("warn", ran if counts.not_run else Phrase("unfinished"), details=details)

    def _conclusion(self) -> Iterator[Line]:
        run = self.run
        if (found := run.comparison) and found.confirmed_wrong and not found.has_fallen and self.statements:
            return
        if run.comparison:
            yield replace(ComparisonView(run.comparison).conclusion(), section="baseline")
        elif run.provisional and run.provisional.finding == "regressed":
            line = ComparisonView(run.provisional).conclusion()
            tone: Tone = "warn" if run.verdict == "passed" else "failed"
            yield Line(tone, Phrase("soFar", line.text), Phrase("soFar", line.brief), line.details)

    def _reason(self, place: int, found: Finding) -> Line | None:
        run = self.run
        tone: Tone = "warn" if found.outcome == "passed" else found.outcome
        is_waived = found.item == "sample" and found.outcome == "passed"  # a caveat counts these
        is_confirmed = found.code == "sample_fell" and bool(run.comparison and run.comparison.blamed_samples)
        is_in_coverage = found.code == "unscored" and any(other.code == "coverage" for other in run.findings)
        if (
            found.code in (*_IN_CONCLUSION, "interrupted", "wrong_statement")
            or is_waived
            or is_confirmed
            or is_in_coverage
        ):
            return None
        checks = {(check.name, check.doc_name or None): check for check in (*run.checks, *run.budget_checks)}
        match found.code:
            case "coverage":
                return Line(tone, self._coverage(found))
            case "mean_threshold" | "baseline_threshold" | "thin_threshold":
                is_scored = run.counts.valid_samples > 0
                return Line(tone, check_phrase(checks[found.name, found.doc_name])) if is_scored else None
            case "budget":
                return Line(tone, budget_phrase(checks[found.name, None], run.app))
        return Line(tone, finding_phrase(found), subset=f"finding:{place}")

    def _coverage(self, found: Finding) -> Phrase:
        counts, threshold = self.run.counts, found.figures["threshold"]
        if not counts.valid_samples:
            return Phrase("finding_nothing_judged")
        if found.figures.get("value", 0) >= threshold:
            return Phrase("judgeStopped")
        return Phrase("uncovered", counts.valid_samples, counts.total_samples, f"{100 * threshold:.4g}")


def caveat_marks(runs: Sequence[Run]) -> Iterator[Phrase]:
    """A few words for each kind of caveat among these runs. An accepted change comes first."""
    deltas = [(run.reference.delta, run) for run in runs if run.reference and run.reference.delta is not None]
    if deltas:
        delta, run = min(deltas, key=lambda pair: pair[0])
        key = "mark_accepted_at_worst" if len(deltas) > 1 else "mark_accepted"
        yield Phrase(key, Score(delta, is_change=True), short(run.baseline_source))
    if unknown := [run for run in runs if run.reference_error]:
        yield Phrase("mark_reference_error", short(unknown[0].baseline_source))
    for kind in dict.fromkeys(caveat.kind for run in runs for caveat in run.caveats):
        yield _caveat_mark(kind, [run for run in runs if any(c.kind == kind for c in run.caveats)])


def _caveat_mark(kind: str, runs: Sequence[Run]) -> Phrase:
    count = sum(len(caveat.sample_ids) for run in runs for caveat in run.caveats if caveat.kind == kind)
    key = "mark_coverage_alone" if kind == "coverage_lowered" and not count else f"mark_{kind}"
    return Phrase(key, count, _caveat_subject(kind, runs))


def _caveat_subject(kind: str, runs: Sequence[Run]) -> Words:
    """What a caveat names besides its samples."""
    if kind == "coverage_lowered":
        return f"{min(run.thresholds.coverage.value for run in runs):g}"
    if kind == "endpoint_changed":
        sides = (side for run in runs for side in (run.reference, run.comparison) if side)
        return " and ".join(dict.fromkeys(key for side in sides for key in side.endpoints_changed))
    return short(runs[0].baseline_source)


def _fallen(comparison: Comparison) -> list[str]:
    # A sample that newly misses an expectation has fallen, whatever its score.
    return list(dict.fromkeys([*comparison.fallen_samples, *(fall.sample_id for fall in comparison.falls)]))


def _is_flaky(result: SampleResult) -> bool:
    return bool(result.change and result.change.status == "flaky")


def _subsets_of(result: SampleResult) -> Iterator[str]:
    if _is_flaky(result):
        yield "flaky"
    yield from (f"unmet:{expectation.column}" for expectation in result.unmet)
    if (refusal := result.refusal) and not result.error:
        if refusal.should_decline and refusal.kind != "whole" and not result.empty_answer:
            yield "answered"
        elif refusal.kind == "whole" and not refusal.should_decline:
            yield "declined"
