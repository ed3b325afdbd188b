"""The review queue's routes: a run's samples in the order to review them, and decisions on one."""

import threading
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter
from msgspec import to_builtins
from pydantic import BaseModel, StrictFloat

from ...core.overrules import Lapse, ReviewDecision
from ...core.results import Run, SampleResult, Setup
from ...core.util.text import clip
from ...metrics.overrules import claim_key, claims_of, judges_own, lapses_of
from ...project.overrules_file import overrules_path
from ...review.deciding import (
    ConflictError,
    SampleReview,
    find_sample,
    has_sample,
    holding,
    reviewable_metrics,
    revision_of,
)
from ...review.queue import progress_of, review_queue
from ...review.standing import has_other_baseline, reassessed, setup_of, under_decisions
from ...store.baseline import baseline_path
from ...views.figures import check_phrase
from ...views.run_view import RunView
from .catalog import Catalog
from .history import History, decisions_of
from .problems import Rejection, confined
from .responses import ConsoleRoute
from .staleness import has_other_weights

Json = dict[str, Any]

_OF_A_RUN = {"verdict", "status", "weighted_score", "started_at"}


class Choice(BaseModel):
    action: Literal["agree", "overrule", "withdraw", "withdraw_agreement", "restore"]
    revision: str = ""  # of the sample's decisions, as the reviewer saw them
    lapse: Lapse | None = None  # to withdraw
    decision: ReviewDecision | None = None  # to restore
    metric: str | None = None
    claim: tuple[str, str] | None = None  # where it came from, and its text
    supported: bool | None = None
    score: StrictFloat | None = None
    note: str = ""


def review_routes(catalog: Catalog) -> APIRouter:
    router = APIRouter(prefix="/console/review", route_class=ConsoleRoute)
    writing = threading.Lock()

    def opened(path: str, name: str) -> tuple[Path, Run]:
        file, ready = catalog.ready(path)
        for beside in (overrules_path(file), baseline_path(file)):
            confined(beside, catalog.folder)
        return file, History.of(ready).read(name)

    @router.get("")
    def show_queue(path: str, run: str) -> Json:
        file, stored = opened(path, run)
        now = under_decisions(stored, decisions_of(file, catalog.folder), baseline_path(file))
        queue = [
            {
                "id": entry.result.sample.sample_id,
                "question": clip(entry.result.sample.question, 160),
                "score": entry.result.weighted_score,
                "reason": entry.reason,
                "has_lapsed": entry.has_lapsed,
                "progress": entry.progress,
            }
            for entry in review_queue(now)
        ]
        ready, queued = catalog.ready(path)[1], {entry["id"] for entry in queue}
        changes = History.of(ready).changes_since(run, ready)
        changes += ["weights"] * has_other_weights(stored, ready)
        changes += ["baseline"] * has_other_baseline(stored, baseline_path(file))
        return {
            "changes": changes,
            "is_overtaken": History.of(ready).is_overtaken(stored),
            # Their samples are gone, or have no judged score.
            "stray_lapses": [
                {"lapse": lapse, "revision": revision_of(now.decisions[lapse.sample_id])}
                for lapse in now.lapsed
                if lapse.sample_id not in queued
            ],
            "name": stored.scenario_name,
            "file": catalog.name_of(overrules_path(file)),
            "recorded": _standing(stored),
            "now": _standing(now),
            "unjudged": len(now.samples) - len(queue),
            "queue": queue,
        }

    @router.get("/sample")
    def show_sample(path: str, run: str, sample: str) -> Json:
        file, stored = opened(path, run)
        setup = setup_of(stored, decisions=decisions_of(file, catalog.folder))
        return _sample(setup, reassessed(stored, setup, find_sample(stored, sample)))

    @router.post("/sample")
    def decide(path: str, run: str, sample: str, choice: Choice) -> Json:
        file, stored = opened(path, run)
        review = SampleReview(stored, sample, overrules_path(file), choice.revision)
        try:
            with writing:
                _record(review, choice)
        except ConflictError as error:
            raise Rejection(str(error), 409, "reviewConflict") from None
        now = under_decisions(stored, decisions_of(file, catalog.folder), baseline_path(file))
        shown = _sample(now, find_sample(now, sample)) if has_sample(now, sample) else None
        return {"sample": shown, "now": _standing(now), "removed": review.removed}

    return router


def _record(review: SampleReview, choice: Choice) -> None:
    if choice.action == "agree":
        review.agree(choice.metric, choice.note)
    elif choice.action == "restore" and choice.decision:
        review.restore(choice.decision)
    elif choice.action == "withdraw_agreement":
        review.withdraw_agreement()
    elif choice.action == "withdraw" and choice.lapse:
        review.withdraw_lapsed(choice.lapse)
    elif choice.action == "withdraw":
        review.withdraw(choice.metric, choice.claim)
    elif choice.metric and choice.claim and choice.score is None:
        review.overrule_claim(choice.metric, choice.claim, choice.note, choice.supported)
    elif choice.metric and choice.score is not None and not choice.claim:
        review.overrule_score(choice.metric, choice.score, choice.note)
    else:
        raise Rejection("An overrule names a metric, and either a score or a claim.", code="badOverrule")


def _standing(run: Run) -> Json:
    counts = {"overruled": len(run.overruled), "lapsed": len(run.lapsed), "headline": RunView(run).headline}
    return run.model_dump(mode="json", include={*_OF_A_RUN, "judge_weighted_score"}) | counts


def _sample(setup: Setup, result: SampleResult) -> Json:
    sample = result.sample
    decisions = holding(result, setup.decisions.get(sample.sample_id, ()), setup.rubrics)
    reviewable, metrics = reviewable_metrics(result), []
    for name, metric in result.metrics.items():
        made = {claim_key(d) if d.claim else None: d for d in decisions if d.metric == name}
        claims = [
            {
                "key": key,
                "kind": f"{verdicts[0].subject}/{verdicts[0].against}",
                "context": verdicts[0].context,
                "judge_supported": verdicts[0].supported,
                "reason": verdicts[0].reason,
                "decision": made.get(key),
            }
            for key, verdicts in claims_of(name, judges_own(metric)).items()
        ]
        metrics.append(
            {key: getattr(metric, key) for key in ("outcome", "value", "reason", "missing")}
            | {
                "name": name,
                "overrule": to_builtins(metric.overrule),
                "decision": made.get(None),
                "claims": claims,
            }
            | {"can_overrule": name in reviewable, "lowerIsBetter": name in setup.lower_is_better}
        )
    return sample.model_dump(
        mode="json", include={"sample_id", "question", "answer", "ground_truth", "doc_name"}
    ) | {
        "history": sample.history,
        "contexts": sample.context_texts,
        "score": result.weighted_score,
        "failed_checks": [check_phrase(check) for check in result.checks if check.outcome != "passed"],
        "progress": progress_of(decisions),
        "has_agreement": not all(decision.is_overrule for decision in decisions),
        "revision": revision_of(setup.decisions.get(sample.sample_id, ())),
        "lapsed": lapses_of(setup, result),
        "metrics": metrics,
    }
