"""The console's router, with the routes of scenarios, their runs and the jobs that make them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from ...core.errors import InputError
from ...views.html.page import render_report
from ...views.html.ranking import render_ranking
from ..roots import Roots
from ..routing import answering_errors
from .catalog import Catalog
from .editing import Editor, Saved
from .generating import generating_scenario, generation_outline, questions_of
from .history import History, Home
from .jobs import GenerationJob, Jobs, RunJob
from .listing import Listing, key_hider
from .problems import Json, Rejection, confined, problem_of
from .profiles import add_profile_routes
from .reviewing import add_review_routes
from .reweighing import EditedWeights, checked_weights, preview, samples_by_entry

_RUNS_IN_A_LIST_ROW = 12
_FACTS = {"mode", "judge_model", "judge_method", "total_samples", "metrics", "rubrics", "fail_on", "slice"}


def add_console(app: FastAPI, roots: Roots) -> None:
    """Give `app` the console's routes, which are private and stay out of its OpenAPI schema."""
    catalog, editor, jobs = Catalog(roots), Editor(), Jobs(roots)

    @asynccontextmanager
    async def stop_jobs(_: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await run_in_threadpool(jobs.close)

    router = APIRouter(prefix="/console", route_class=answering_errors(_response_to), lifespan=stop_jobs)
    _add_scenario_routes(router, catalog, editor)
    _add_job_routes(router, catalog, jobs)
    add_profile_routes(router, catalog, editor)
    add_review_routes(router, catalog)
    app.include_router(router, include_in_schema=False)


def _response_to(error: BaseException) -> Response | None:
    if isinstance(error, RequestValidationError):
        # FastAPI's own reply repeats the input, which may be a key.
        first = error.errors()[0]
        error = InputError(f"{first['msg']}.", place=".".join(map(str, first["loc"])))
    if not isinstance(error, InputError | OSError):
        return None
    return JSONResponse(problem_of(error, key_hider()), error.status if isinstance(error, Rejection) else 422)


def _add_scenario_routes(router: APIRouter, catalog: Catalog, editor: Editor) -> None:
    def outline(listing: Listing) -> Json:
        names: Json = {"path": catalog.name_of(listing.file), "name": listing.file.stem}
        names |= {"generation": generation_outline(catalog, listing.file)}
        if (ready := listing.ready) is None:
            assert listing.problem
            return names | {"error": listing.problem["detail"], "problem": listing.problem}
        facts = ready.setup.model_dump(mode="json", include=_FACTS)
        missing = ready.missing["detail"] if ready.missing else ""
        lacks = {"missing": missing, "missing_reason": ready.missing, "app_problem": ready.app_problem}
        return names | facts | lacks | {"name": ready.setup.scenario_name}

    def history(path: str) -> History:
        return History(catalog.home(catalog.listing(path)) or Home.of(catalog.ready(path)[1]))

    @router.get("/scenarios")
    def list_scenarios(afresh: bool = False) -> Json:
        rows = [
            outline(found)
            | {"runs": History.of(found.ready).own_summaries(_RUNS_IN_A_LIST_ROW) if found.ready else []}
            for found in catalog.listings(afresh=afresh)
        ]
        return {"folder": catalog.folder.name, "scenarios": rows}

    @router.get("/scenario")
    def show_scenario(path: str) -> Json:
        listing = catalog.listing(path, retry_apps=True)
        home = catalog.home(listing)
        shown = outline(listing) | {"runs": History(home).summaries() if home else []}
        shown |= {"name": home.runs_folder.name} if home else {}
        if (ready := listing.ready) is None:
            return shown
        return shown | {
            "revision": ready.revision,
            "undoable": editor.undoable(listing.file),
            "notes": ready.setup.notes,
            "models": ready.models,
            # As pairs: JavaScript would move a name such as "7" to the front of an object.
            "doc_weights": list(ready.setup.doc_weights.items()),
            "documents": sorted(pair for pair in ready.documents.items() if pair[0]),
        }

    @router.get("/generation")
    def show_questions(path: str) -> Json:
        return questions_of(catalog, path) | {"undoable": editor.undoable(catalog.file(path))}

    @router.post("/preview")
    def preview_weights(path: str, edited: EditedWeights) -> Json:
        file, ready = catalog.ready(path)
        try:
            weights = checked_weights(edited, file, ready)
        except InputError as error:  # an ordinary moment of typing, not a failed request
            return {"problem": problem_of(error, key_hider())}
        rows = {"samples_by_entry": samples_by_entry(weights, ready)}
        try:
            run = History.of(ready).preview_run(ready)
        except InputError as error:  # the weights are still fit to save
            return rows | {"outcome": None, "run_problem": problem_of(error, key_hider())}
        return rows | {"outcome": run and preview(run, weights, file, ready, catalog.folder)}

    @router.put("/weights")
    def save_weights(path: str, revision: str, edited: EditedWeights) -> Saved:
        file, ready = catalog.ready(path)
        weights = checked_weights(edited, file, ready)
        return editor.save(file, revision, dict(weights), ready.setup.metric_names, edited.renamed)

    @router.post("/undo")
    def undo_change(path: str, revision: str) -> Saved:
        return editor.undo(confined(catalog.file(path), catalog.folder), revision)

    @router.get("/report.html")
    def show_report(path: str, run: str) -> HTMLResponse:
        # Built anew: a stored report.html could hold any script, and would run with the console's rights.
        return HTMLResponse(render_report(history(path).read(run)))

    @router.get("/ranking/report.html")
    def show_ranking(path: str, run: Annotated[list[str], Query()]) -> HTMLResponse:
        ranked = history(path).ranking(run)
        names = [Path(variant.run or "").name for variant in ranked.ranking.variants]
        reports = [f"../report.html?{urlencode({'path': path, 'run': name})}" for name in names]
        return HTMLResponse(render_ranking(ranked, reports))

    @router.get("/comparison")
    def compare(path: str, before: str, after: str) -> Json:
        return history(path).comparison(before, after)


def _add_job_routes(router: APIRouter, catalog: Catalog, jobs: Jobs) -> None:
    @router.get("/jobs")
    def list_jobs() -> list[Json]:
        return [job.status() for job in jobs.all()]

    @router.post("/jobs", status_code=202)
    def start_job(path: str) -> Json:
        file, ready = catalog.ready(path)
        job = RunJob(catalog.name_of(file), catalog.roots, ready, key_hider(ready))
        jobs.add(job)
        return job.status()

    @router.post("/jobs/generation", status_code=202)
    def start_generation(path: str) -> Json:
        scenario = generating_scenario(catalog, path)
        assert scenario.generation
        hide_keys = key_hider(variables=[scenario.generation.api_key_env, scenario.judge.api_key_env])
        job = GenerationJob(catalog.name_of(scenario.path), catalog.roots, hide_keys)
        jobs.add(job)
        return job.status()

    @router.get("/jobs/{job_id}")
    def follow_job(job_id: str, seen: int = 0) -> Json:
        job = jobs.find(job_id)
        return job.status() | job.log(seen)

    @router.post("/jobs/{job_id}/cancel")
    def cancel_job(job_id: str) -> Json:
        job = jobs.find(job_id)
        job.cancel()
        return job.status()
