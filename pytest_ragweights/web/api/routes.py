"""The API's routes. Each docstring is its text in the API's docs."""

import os
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from ...core.util.text import normal_name
from ...run.plan import Plan
from ...views.html.page import REPORT_FILE, render_report
from ..roots import Roots
from ..routing import answering_errors
from .admission import KEY_HEADER
from .bodies import ErrorBody, Invalid, Job, Score, ScoreRequest, Session, SessionEntry
from .errors import FieldError, NotFoundError, response_to
from .service import MAX_PENDING, Service

_MOST_SESSIONS_LISTED = 1000

_Responses = dict[int | str, dict[str, Any]]
_INVALID: _Responses = {422: {"model": Invalid, "description": "A field is invalid"}}
_SUBMITTING: _Responses = _INVALID | {
    429: {"model": ErrorBody, "description": f"The queue is full: it holds {MAX_PENDING} answers"},
    503: {"model": ErrorBody, "description": "The server is stopping, or its store or a setting is faulty"},
}
_UNJUDGED: _Responses = {502: {"model": Score, "description": "The judge failed, and `error` says how"}}
# Naming 4XX keeps FastAPI from describing a 422 that these routes never give.
_FINDING: _Responses = {"4XX": {"model": ErrorBody, "description": "404: nothing has this id"}}

_Key = Annotated[
    str | None,
    Header(alias=KEY_HEADER, max_length=255, description="A repeated request with the same key counts once."),
]
_Whole = Annotated[bool, Query(description="Needed only if an earlier release stored a sample_id with `..`.")]


def add_api(
    app: FastAPI, roots: Roots, like: Plan | None, max_calls: int | None, max_cost: float | None
) -> None:
    service = Service(roots, like, max_calls, max_cost)
    api = APIRouter(
        prefix="/api", tags=["scoring"], route_class=answering_errors(response_to), lifespan=service.running
    )

    @api.post("/score", responses=_SUBMITTING | _UNJUDGED, operation_id="score")
    async def score_an_answer(
        request: ScoreRequest, response: Response, http: Request, key: _Key = None
    ) -> Score:
        """Waits for the judge. A low score is a 200 with the verdict `failed`."""
        score = await service.score(request, key, leaving=http.receive)
        response.status_code = 502 if score.error else 200
        return score

    @api.post("/jobs", status_code=202, responses=_SUBMITTING, operation_id="start_job")
    async def start_a_job(request: ScoreRequest, response: Response, key: _Key = None) -> Job:
        """Takes the same body, and returns at once. The job goes on after a restart."""
        job = _job(*await service.submit(request, key))
        response.headers["Location"] = job.url
        return job

    @api.get("/jobs/{job_id}", responses=_FINDING, operation_id="get_job")
    def poll_a_job(job_id: str) -> Job:
        """Ask until `status` is no longer `pending`."""
        return _job(job_id, service.store.score(job_id), service.blocked.get(job_id))

    @api.get("/sessions", operation_id="list_sessions")
    def list_the_sessions() -> list[SessionEntry]:
        """The newest thousand, newest first."""
        return service.store.sessions(_MOST_SESSIONS_LISTED)

    @api.get("/sessions/{session_id}", responses=_FINDING, operation_id="get_session")
    def sum_up_a_session(session_id: str) -> Session:
        """The means and the verdict of all calls so far. It also brings the run's folder up to date."""
        run = service.sessions.written(session_id)
        return Session(
            session_id=session_id,
            verdict=run.verdict if run.status == "complete" else None,
            weighted_score=run.weighted_score,
            metric_means=run.metric_means,
            refusals=run.refusals,
            expectations=run.expectations,
            counts=run.counts,
            checks=run.checks,
            errors={result.sample.sample_id: result.error for result in run.samples if result.error},
            usage=run.usage,
            run_folder=Path(os.path.relpath(service.sessions.folder(run), roots.served)).as_posix(),
            report_url=f"/api/sessions/{quote(session_id)}/{REPORT_FILE}",
            warnings=run.notes,
        )

    @api.delete(
        "/sessions/{session_id}",
        status_code=204,
        responses=_FINDING | _INVALID,
        operation_id="delete_session",
    )
    async def delete_a_session(session_id: str, whole: _Whole = False) -> None:
        """Deletes the session with its calls and its run's folder. The id is then free again."""
        if not whole and await run_in_threadpool(service.store.has_dotted_id, normal_name(session_id)):
            problem = (
                "A call of this session has `..` in its sample_id, and a client may send its deletion here. "
                "Send true to delete the whole session, or write the dots as %2E to delete the call."
            )
            raise FieldError("whole", problem, part="query")
        await service.delete(session_id)

    @api.delete("/sessions/{session_id}/", include_in_schema=False)
    def do_not_redirect() -> None:
        """A client makes this path of `samples/..`, and a redirect would delete the whole session."""
        raise NotFoundError("To delete the session, leave out the last slash.")

    @api.delete(
        "/sessions/{session_id}/samples/{sample_id:path}",
        status_code=204,
        responses=_FINDING,
        operation_id="delete_call",
    )
    async def delete_a_call(session_id: str, sample_id: str) -> None:
        """Takes one call, judged or pending, out of its session. The last one takes the session with it."""
        await service.delete(session_id, sample_id)

    @api.get(
        f"/sessions/{{session_id}}/{REPORT_FILE}",
        response_class=HTMLResponse,
        responses=_FINDING,
        operation_id="get_session_report",
    )
    def read_the_report(session_id: str) -> str:
        """The session's report: one self-contained page."""
        return render_report(service.sessions.written(session_id))

    app.include_router(api)


def _job(job_id: str, score: Score | None, waiting_for: str | None = None) -> Job:
    status: Any = "pending" if score is None else "error" if score.error else "done"
    return Job(job_id=job_id, status=status, url=f"/api/jobs/{job_id}", result=score, waiting_for=waiting_for)
