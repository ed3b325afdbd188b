"""Judging a baseline's answers again, so that a change of judge neither hides a fall nor makes one."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from statistics import fmean

from ..compare.baselines import baseline_of_rows, judge_changes
from ..compare.identity import aligned, is_edited
from ..compare.rules import untouched_by_rules, without_metrics, without_scores
from ..core.baseline import Baseline, StoredSample
from ..core.comparison import Rejudging
from ..core.draws import OWN_SCORES, Draw, Source
from ..core.overrules import reading_of
from ..core.results import SampleResult, Setup
from ..core.samples import Context, Sample
from ..core.steps import Step
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.metric import Metric
from ..models.cache import Cache
from .plan import Plan

# Judges each sample as that draw, as it is, without asking the app.
Judge = Callable[[Sequence[tuple[Sample, int]]], Sequence[SampleResult]]

_FIRST_RULES_WITH_SOURCES = 3
_JUDGED_MISSES = ("expect_refusal", "expect_rubric", "expect_facts")
_MADE_UP, _UNRELATED = "Seven herons own the moon's only bakery.", "The quarry's east gate is painted ochre."
_TELLING = ("faithfulness", "factual_correctness", "context_recall", "context_precision")
_JUDGE_FIELDS = (
    *("rules", "judge_model", "embedding_model", "judge_language", "judge_method", "keyless_version"),
    *("judge_parameters", "embedding_parameters", "endpoints", "prompts"),
)


class Passages:
    """Passages by their digests. The cache has their text, since a baseline is committed and must not."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._seen: dict[tuple[str, int], Sample] = {}
        self._kept = 0

    def see(self, sample: Sample, draw: int) -> None:
        self._seen[sample.sample_id, draw] = sample

    def has_changed(self, key: str, line: StoredSample) -> bool:
        """Whether the app has now said something to this row that no draw of its line has."""
        sample = self._seen.get((key, 1))
        return sample is not None and reading_of(sample) not in {draw.reading for draw in line.every_draw}

    def keep(self, baselines: Iterable[Baseline] | None) -> bool:
        """Store those seen that these baselines name, or with None all. Returns whether any draw was new."""
        samples, self._kept = list(self._seen.values())[self._kept :], len(self._seen)
        texts = {
            _key(Source.of(context)): context.text
            for sample in samples
            for context in (*sample.contexts, *sample.tool_results)
        }
        if baselines is not None and texts:
            lines = (line for baseline in baselines for line in baseline.samples.values())
            named = {_key(s) for line in lines for draw in line.every_draw for s in draw.sources or ()}
            texts = {key: text for key, text in texts.items() if key in named}
        known = self._cache.get_all(list(texts))
        self._cache.put_all({k: text.encode(errors="replace") for k, text in texts.items() if k not in known})
        return bool(samples)

    def find(self, sources: Sequence[Source]) -> list[str] | None:
        found = self._cache.get_all([_key(source) for source in sources])
        if any(source.digest and _key(source) not in found for source in sources):
            return None
        return [found[_key(source)].decode() if source.digest else "" for source in sources]


def _key(source: Source) -> str:
    return f"passage:{source.digest}"


def can_be_rejudged(baseline: Baseline) -> bool:
    return baseline.rules >= _FIRST_RULES_WITH_SOURCES


def changes_since(baseline: Baseline, now: Baseline) -> tuple[str, ...]:
    """What of the judge differs. Earlier releases' rules do not count: what they touch is not compared."""
    if not can_be_rejudged(baseline):
        return judge_changes(untouched_by_rules(baseline, now), now)
    return (*judge_changes(baseline, now), *(["rules"] if baseline.rules != now.rules else []))


def with_judge_of(baseline: Baseline, now: Baseline) -> Baseline:
    return baseline.model_copy(update={name: getattr(now, name) for name in _JUDGE_FIELDS})


def judged_again(baseline: Baseline, plan: Plan, setup: Setup, passages: Passages, judge: Judge) -> Baseline:
    """The baseline as today's judge scores it. A row that cannot be recovered keeps what needs no judge."""
    now = baseline_of_rows(setup, plan.dataset.samples)
    changes = changes_since(baseline, now)
    names = {metric.name for metric in _to_score_again(plan, changes)} & {*baseline.metrics}
    needs_passages = _needs_passages(plan, changes)
    lines, rows = dict(aligned(baseline, now).samples), {row.sample_id: row for row in plan.dataset.samples}
    paired = _paired(lines, now)
    said = [
        (sample, number)
        for key in paired
        for number, draw in enumerate(lines[key].every_draw, 1)
        if can_be_rejudged(baseline) and (sample := _as_said(rows[key], draw, passages, needs_passages))
    ]
    draws: dict[str, list[Draw]] = {}
    problem = ""
    for (sample, number), result in zip(said, judge(said), strict=True):
        if _has_fault(result, names):
            problem = problem or result.error
        else:
            old = lines[sample.sample_id].every_draw[number - 1]
            draws.setdefault(sample.sample_id, []).append(_rescored(old, result, names))
    again = {key: _with_level_moved(lines[key], found, names) for key, found in draws.items()}
    changed = [key for key in again if passages.has_changed(key, lines[key])]
    if changed and _passes_anything(rows[changed[0]], names, judge):
        again, problem = {key: line for key, line in again.items() if key not in changed}, "passesAnything"
    lost = {key: _unjudged(line, names) for key, line in lines.items() if key not in again}
    today = without_metrics(
        with_judge_of(baseline, now).with_samples(lost | again), {*baseline.metrics} - {*now.metrics}
    )
    today._rejudging = Rejudging(
        changes=changes,
        samples=len(again),
        lost=tuple(key for key in paired if key not in again),
        is_too_old=not can_be_rejudged(baseline),
        problem=problem,
        means={
            name: means for name in now.metrics if name in names and (means := _means(name, lines, again))
        },
    )
    return today


def beyond_recovery(baseline: Baseline, plan: Plan, changes: Collection[str]) -> tuple[str, ...]:
    """The rows of an offline dataset whose earlier passages are neither in it nor in the cache."""
    if plan.setup.mode == "online" or not _needs_passages(plan, changes):
        return ()
    now = baseline_of_rows(plan.setup, plan.dataset.samples)
    lines = aligned(baseline, now).samples
    at_hand = {
        Source.of(c).digest for row in plan.dataset.samples for c in (*row.contexts, *row.tool_results)
    }
    with closing(Cache(plan.options.cache_folder, plan.options.existing_cache_mode())) as cache:

        def is_lost(draw: Draw) -> bool:
            return Passages(cache).find([s for s in draw.sources or () if s.digest not in at_hand]) is None

        return tuple(key for key in _paired(lines, now) if all(map(is_lost, lines[key].every_draw)))


def _to_score_again(plan: Plan, changes: Collection[str]) -> list[Metric]:
    return [m for m in plan.metrics if m.is_judged or ("rules" in changes and m.name in BUILTIN_METRICS)]


def _needs_passages(plan: Plan, changes: Collection[str]) -> bool:
    """A rubric or a user's metric may read them, whatever it says it needs."""
    metrics = _to_score_again(plan, changes)
    return "rubric" in plan.expected or any(
        m.name not in BUILTIN_METRICS or "contexts" in m.needs for m in metrics
    )


def _paired(lines: Mapping[str, StoredSample], now: Baseline) -> list[str]:
    """The rows that were scored, and that today's dataset has unedited."""
    kept = ((key, line) for key, line in lines.items() if line.scores and key in now.samples)
    return [key for key, line in kept if not is_edited(line, now.samples[key])]


def _as_said(row: Sample, draw: Draw, passages: Passages, needs_passages: bool) -> Sample | None:
    if draw.sources is None:
        return None
    texts = passages.find(draw.sources)
    if texts is None and needs_passages:
        return None
    found = list(zip(draw.sources, texts or [""] * len(draw.sources), strict=True))
    contexts = [Context(text=t, doc_name=s.doc_name, chunk_id=s.chunk_id) for s, t in found if not s.is_tool]
    steps = [
        Step(kind="tool", name=source.doc_name, input=call, output=output)
        for source, text in found
        if source.is_tool
        for call, _, output in [text.removeprefix(f"{source.doc_name}(").partition("): ")]
    ]
    said = {"answer": draw.answer, "contexts": tuple(contexts), "steps": tuple(steps) or None}
    return row.model_copy(update=said | {"reasoning": "", "latency": 0.0})


def _passes_anything(row: Sample, names: Collection[str], judge: Judge) -> bool:
    """Whether the judge finds no fault in nonsense. It would score both sides alike, whatever they say."""
    nonsense = {"answer": _MADE_UP, "contexts": (Context(text=_UNRELATED),), "steps": None, "latency": 0.0}
    [result] = judge([(row.model_copy(update=nonsense), 1)])
    values = [
        value for name in _TELLING if name in names and (value := result.metrics[name].value) is not None
    ]
    return bool(values) and min(values) > 1 / 2


def _has_fault(result: SampleResult, names: Collection[str]) -> bool:
    """Whether the judge failed. Other checks may lack what a baseline does not keep, and are not used."""
    outcomes: list[str] = [result.metrics[name].outcome for name in names]
    outcomes += [found.outcome for found in result.expectations if found.column in _JUDGED_MISSES]
    return result.judge_stopped or "error" in outcomes


def _rescored(old: Draw, result: SampleResult, names: Collection[str]) -> Draw:
    new = result.model_copy(update={"error": ""}).as_draw()
    taken = {*names, *(old.scores.keys() & new.scores.keys() & {*OWN_SCORES})}

    def merged(kept: Mapping[str, float], judged: Mapping[str, float]) -> dict[str, float]:
        return {k: v for k, v in kept.items() if k not in taken} | {
            k: v for k, v in judged.items() if k in taken
        }

    misses = [name for name in old.misses if not name.startswith(_JUDGED_MISSES)]
    misses += [name for name in new.misses if name.startswith(_JUDGED_MISSES)]
    scores = {
        "scores": merged(old.scores, new.scores),
        "judge_scores": merged(old.judge_scores, new.judge_scores),
    }
    kept = {name: getattr(old, name) for name in ("sources", "reading", "steps", "tokens")}
    return new.model_copy(update=scores | kept | {"misses": tuple(misses)})


def _with_level_moved(old: StoredSample, draws: Sequence[Draw], names: Collection[str]) -> StoredSample:
    """The line with these draws. Its accepted level, whose answers are gone, moves as far as they did."""
    new = old.with_draws(draws)
    sides = {name: (old.mean(name), new.mean(name)) for name in names}
    shifts = {name: now - then for name, (then, now) in sides.items() if then is not None and now is not None}

    def moved(draw: Draw) -> Draw:
        scores = {k: v for k, v in draw.scores.items() if k not in names}
        scores |= {k: min(1, max(0, round(v + shifts[k], 6))) for k, v in draw.scores.items() if k in shifts}
        return Draw(scores=scores)

    return new.model_copy(update={"accepted": tuple(map(moved, old.accepted))})


def _unjudged(line: StoredSample, names: Collection[str]) -> StoredSample:
    line = without_scores(line, names)
    return line.with_draws([draw.model_copy(update={"wrong": None}) for draw in line.every_draw])


def _means(
    name: str, before: Mapping[str, StoredSample], after: Mapping[str, StoredSample]
) -> tuple[float, float] | None:
    sides = ((before[key].mean(name), line.mean(name)) for key, line in after.items())
    pairs = [(then, now) for then, now in sides if then is not None and now is not None]
    return (fmean(then for then, _ in pairs), fmean(now for _, now in pairs)) if pairs else None
