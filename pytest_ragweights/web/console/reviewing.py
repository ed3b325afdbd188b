"""The review queue's routes: a run's samples in the order to review them, and decisions on one."""

import threading
from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, StrictFloat

from ...core.overrules import Lapse, ReviewDecision
from ...core.results import Run
from ...core.util.text import clip
from ...project.overrules_file import overrules_path
from ...review.deciding import (
    ConflictError,
    SampleReview,
    find_sample,
    has_sample,
    revision_of,
)
from ...review.queue import review_queue
from ...review.standing import has_other_baseline, reassessed, setup_of, still_stands, under_decisions
from ...store.baseline import baseline_path
from ...views.review_view import sample_for_review
from ...views.run_view import RunView
from ...views.sample_view import lapse_phrase
from .catalog import Catalog
from .history import History, decisions_of
from .problems import Json, Rejection, confined
from .staleness import has_other_weights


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


def add_review_routes(router: APIRouter, catalog: Catalog) -> None:
    writing = threading.Lock()
    latest: tuple[Run, Run] | None = None  # a stored run, and its last `standing`

    def opened(path: str, name: str) -> tuple[Path, Run]:
        file, ready = catalog.ready(path)
        for beside in (overrules_path(file), baseline_path(file)):
            confined(beside, catalog.folder)
        return file, History.of(ready).read(name)

    def standing(file: Path, stored: Run) -> Run:
        """The run as it stands today. An agreement changes no score, so it needs no new comparison."""
        nonlocal latest
        today = decisions_of(file, catalog.folder), baseline_path(file)
        last = latest[1] if latest and latest[0] is stored else stored
        start = last if still_stands(last, *today) else stored
        latest = stored, (now := under_decisions(start, *today))
        return now

    @router.get("/review")
    def show_queue(path: str, run: str) -> Json:
        file, stored = opened(path, run)
        now = standing(file, stored)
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
                {
                    "lapse": lapse,
                    "text": lapse_phrase(lapse),
                    "revision": revision_of(now.decisions[lapse.sample_id]),
                }
                for lapse in now.lapsed
                if lapse.sample_id not in queued
            ],
            "name": stored.scenario_name,
            "file": catalog.name_of(overrules_path(file)),
            "recorded": RunView(stored).for_lists(),
            "now": RunView(now).for_lists(),
            "unjudged": len(now.samples) - len(queue),
            "queue": queue,
        }

    @router.get("/review/sample")
    def show_sample(path: str, run: str, sample: str) -> Json:
        file, stored = opened(path, run)
        setup = setup_of(stored, decisions=decisions_of(file, catalog.folder))
        return sample_for_review(setup, reassessed(stored, setup, find_sample(stored, sample)))

    @router.post("/review/sample")
    def decide(path: str, run: str, sample: str, choice: Choice) -> Json:
        file, stored = opened(path, run)
        review = SampleReview(stored, sample, overrules_path(file), choice.revision)
        try:
            with writing:
                _record(review, choice)
        except ConflictError:
            raise Rejection("reviewConflict", status=409) from None
        now = standing(file, stored)
        shown = sample_for_review(now, find_sample(now, sample)) if has_sample(now, sample) else None
        return {"sample": shown, "now": RunView(now).for_lists(), "removed": review.removed}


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
        raise Rejection("badOverrule")
