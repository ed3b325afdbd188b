"""Judges' calibrations, as text and as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from ...compare.calibration.agreement import FOLDS, Agreement, Calibration, Estimate, ScoreCalibration
from ...compare.calibration.detection import Count, Detection
from ...compare.calibration.planting import CONTROL
from ...core.errors import first_few
from ...core.util.text import clip, counted, plain_number
from .markup import escape, markdown_table, paragraphs, text_table

_HEADER = ("score", "samples", "AUC", "threshold", "balanced accuracy", "kappa")
_JUDGES_HEADER = ("weighted_score by", *_HEADER[1:])
_LEGEND = (
    "In brackets: 95% intervals. Chance is 0.5, and 0 for kappa. "
    f"A suggested threshold's figures are cross-validated in {FOLDS} folds."
)
_MOST_ERRORS = 5
_MOST_MISSES = 2  # of a kind
_PLANTED_LEGEND = (
    "Noticed: the copy was judged worse than its original. Caught: it alone would have failed the run. "
    "A rewording should be neither. In brackets: 95% intervals."
)


def calibration_lines(calibrations: Sequence[Calibration], *, is_markdown: bool) -> str:
    blocks = []
    for calibration in calibrations:
        notes = [f"- {escape(note)}" if is_markdown else note for note in _notes(calibration)]
        blocks += [
            _title(_headline(calibration), is_markdown),
            _table(_HEADER, _rows(calibration), is_markdown),
            notes,
        ]
    if len(calibrations) > 1:
        blocks.append(_table(_JUDGES_HEADER, _judge_rows(calibrations), is_markdown))
    return paragraphs([*blocks, [_LEGEND]])


def detection_lines(detections: Sequence[Detection], *, is_markdown: bool) -> str:
    def listed(title: str, lines: Sequence[str]) -> list[str]:
        items = [f"- {escape(line)}" if is_markdown else f"  {line}" for line in lines]
        return [title, *items] if items else []

    blocks = []
    for found in detections:
        setting = "against a baseline" if found.has_baseline else "with no baseline"
        headline = f"{found.scenario_name}: {_judge(found)}, {counted(found.answers, 'answer')}, {setting}"
        counts = [(str(kind), count) for kind, count in found.kinds.items() if kind != CONTROL]
        counts += [("all faults", found.faults), (f"{CONTROL} (control)", found.kinds[CONTROL])]
        rows = [[name, *_counts(count)] for name, count in counts]
        blocks += [
            _title(headline, is_markdown),
            _table(("kind", "planted", "noticed", "caught"), rows, is_markdown),
            listed("Misses:", list(_misses(found))),
            listed("What to change:", found.advice),
        ]
    if len(detections) > 1:
        header = "judge", "faults", "noticed", "caught", "false alarms", "cost of a run"
        blocks.append(_table(header, map(_detection_row, detections), is_markdown))
    return paragraphs([*blocks, [_PLANTED_LEGEND]])


def _title(text: str, is_markdown: bool) -> list[str]:
    return [f"**{escape(text)}**" if is_markdown else text]


def _table(header: Sequence[str], rows: Iterable[list[str]], is_markdown: bool) -> list[str]:
    if is_markdown:
        return markdown_table(header, ([*map(escape, row)] for row in rows))
    return text_table(header, rows, right=(1,))


def _counts(count: Count) -> list[str]:
    shares = (count.noticed, count.noticed_interval), (count.caught, count.caught_interval)
    cells = [f"{hits} ({low:.0%} to {high:.0%})" if count.planted else "" for hits, (low, high) in shares]
    return [str(count.planted), *cells]


def _misses(found: Detection) -> Iterator[str]:
    for kind, count in found.kinds.items():
        for case in count.misses[:_MOST_MISSES]:
            how = "false alarm" if kind == CONTROL else "noticed" if case.noticed else "unnoticed"
            yield f"{kind}, {clip(case.sample_id, 40)} ({how}): {case.change}"
        if (hidden := len(count.misses) - _MOST_MISSES) > 0:
            yield f"{kind}: {hidden} more, which --format json lists"


def _detection_row(found: Detection) -> list[str]:
    control, cost = found.kinds[CONTROL], found.run_cost
    money = (
        f"about {plain_number(cost, 2)} {found.currency}" if cost else "unknown" if cost is None else "free"
    )
    return [_judge(found), *_counts(found.faults), f"{control.caught} of {control.planted}", money.strip()]


def _headline(calibration: Calibration) -> str:
    labels = f"{calibration.passes:,} pass and {calibration.fails:,} fail labels"
    return f"{calibration.scenario_name}: {_judge(calibration)}, {labels}"


def _judge(calibration: Calibration | Detection) -> str:
    models = []
    if calibration.judge_model:
        method = ", compact" if calibration.judge_method == "compact" else ""
        models.append(f"judge {calibration.judge_model} ({calibration.judge_language}{method})")
    if calibration.embedding_model:
        models.append(f"embeddings {calibration.embedding_model}")
    return ", ".join(models) or "no judge"


def _rows(calibration: Calibration) -> Iterator[list[str]]:
    for score in calibration.scores:
        yield _row(score.name, score, score.current)
        if score.suggested:
            yield ["", "", "", *_agreement(score, score.suggested)]


def _judge_rows(calibrations: Sequence[Calibration]) -> Iterator[list[str]]:
    """Each judge at its own best threshold, since one that is merely stricter is no worse."""
    for calibration in calibrations:
        score = calibration.scores[0]
        yield _row(_judge(calibration), score, score.suggested or score.current)


def _row(name: str, score: ScoreCalibration, agreement: Agreement | None) -> list[str]:
    start = [name, f"{score.passes + score.fails:,}"]
    if score.auc is None or agreement is None:
        return [*start, "n/a", "", "", ""]
    return [*start, _figure(score.auc), *_agreement(score, agreement)]


def _agreement(score: ScoreCalibration, agreement: Agreement) -> list[str]:
    remark = " suggested" if agreement is score.suggested else ""
    threshold = f"{'≤' if score.is_ceiling else '≥'} {agreement.threshold:.10g}{remark}"
    return [threshold, _figure(agreement.balanced_accuracy), _figure(agreement.kappa)]


def _figure(estimate: Estimate) -> str:
    low, high = estimate.interval
    return f"{estimate.value:z.2f} ({low:z.2f} to {high:z.2f})"


def _notes(calibration: Calibration) -> Iterator[str]:
    if calibration.caution:
        yield calibration.caution
    if calibration.unlabelled:
        yield f"Left out: {counted(calibration.unlabelled, 'sample')} with no label."
    by_error: dict[str, list[str]] = {}
    for sample_id, error in calibration.errors.items():
        by_error.setdefault(error, []).append(sample_id)
    if by_error:
        yield f"Left out: {counted(len(calibration.errors), 'sample')} that could not be scored."
    for error, ids in list(by_error.items())[:_MOST_ERRORS]:
        yield f"{first_few([clip(key, 60) for key in ids], 1)}: {clip(error, 300)}"
    scored = calibration.scores[0].passes + calibration.scores[0].fails
    for score in calibration.scores:
        if lacking := scored - score.passes - score.fails:
            yield f"{score.name} does not apply to {counted(lacking, 'sample')}."
        if score.auc is None:
            yield f"{score.name} has a value for only {score.passes} pass and {score.fails} fail labels."
        elif score.auc.interval[1] < 0.5:
            yield f"{score.name} ranks failing samples above passing ones. Are the labels swapped?"
        elif score.auc.interval[0] <= 0.5:
            yield f"{score.name} is not shown to beat chance on these samples: do not fail builds on it yet."
