"""Asking an app one question: for `init`, to find what its scenario needs; for `doctor`, to see its spans."""

import asyncio
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..apps import BUILTIN_APP_TYPES, App, Inputs, open_app, tracing
from ..apps.reply import MISSING, Reply, answered, own_contexts, read_contexts
from ..core.errors import AppError, InputError, RagweightsError, shown
from ..core.samples import Dataset, Sample
from ..core.scenario import AppSettings, Scenario
from ..core.traces import Trace
from ..core.util.text import clip, counted
from ..run.plan import Plan

_ANSWER_NAMES = ("answer", "result", "response", "output", "reply", "text", "content", "message")
_CONTEXT_NAMES = (
    *("contexts", "context", "source_documents", "source_nodes", "sources", "documents", "docs"),
    *("chunks", "passages", "hits", "results"),
)


def adapter_for(app: str) -> dict[str, Any]:
    """The `app_adapter` for what `--app` names, before the app is asked."""
    is_url = app.startswith(("http://", "https://"))
    return {"type": "http", "url": app} if is_url else {"type": "python", "target": app}


def needed_keys(scenario: Scenario, dataset: Dataset) -> tuple[dict[str, Any], list[str]]:
    """The keys that `app_adapter` lacks, going by the app's reply to one question, and lines that say so."""
    assert scenario.app_adapter
    is_http = scenario.app_adapter.type == "http"
    settings = AppSettings(**dict(scenario.app_adapter) | {"traces": not is_http and tracing.is_installed()})
    scenario = scenario.model_copy(update={"app_adapter": settings})
    inputs = Inputs.of(dataset)
    try:
        app = open_app(scenario, BUILTIN_APP_TYPES, Path.cwd(), {"answer"}, inputs)
        reply = _reply(app, inputs.samples[0])
        keys = _paths_in(reply.said) if is_http else {}
        if "answer_path" not in keys:
            answered(inputs.samples[0], Reply(reply.said, no_answer=reply.no_answer), {"answer"})
    except RagweightsError as error:
        problem = error.problem if isinstance(error, InputError) else str(error)
        return {}, [f"the app could not be asked, so check app_adapter in the file: {clip(problem, 400)}"]
    if "contexts_path" in keys or own_contexts(reply.said) is not MISSING:
        return keys, ["the app was asked one question, and returned its contexts"]
    lines = ["the app was asked one question, and returned no contexts, so they are read from its traces"]
    if not tracing.is_installed():
        lines += [f"that needs OpenTelemetry's packages. {tracing.INSTALL}"]
    if is_http:
        lines += ["`ragweights doctor` prints how to start the app, and checks that its spans arrive"]
    elif reply.trace:
        lines += [_seen(app, inputs.samples[0], reply, {"answer", "contexts"})[1]]
    else:
        lines += [tracing.instrumentor_advice()]
    return keys | {"traces": True}, lines


def check_traces(plan: Plan) -> tuple[bool, list[str]]:
    """Whether the spans of a scenario's app arrive and can be read, with the lines for `doctor`."""
    start: list[str] = []
    try:
        app = plan.open_app()
        if app.fixture:
            return True, [f"traces: not tried: the app of {shown(plan.scenario.path)} is a fixture"]
        if isinstance(app.capture, tracing.OverOtlp):
            start = list(_how_to_start(app.capture.port))
        sample = next(sample for sample in plan.dataset.samples if not sample.problem)
        is_well, message = _seen(app, sample, _reply(app, sample), plan.needs)
    except RagweightsError as error:
        is_well, message = False, str(error)
    return is_well, [
        f"traces: {'ok' if is_well else 'FAILED'}: {message}",
        f"  for {shown(plan.scenario.path)}",
        *start,
    ]


def _how_to_start(port: int) -> Iterator[str]:
    yield "  Start the app with these variables:"
    yield from (
        f"    export {name}={shlex.quote(value)}" for name, value in tracing.export_variables(port).items()
    )
    yield "  A Python app with no tracing of its own also needs this, in its environment:"
    yield f"    pip install 'opentelemetry-distro[otlp]' {tracing.INSTRUMENTOR}"
    yield "    opentelemetry-bootstrap -a install"
    yield "    opentelemetry-instrument THE APP'S COMMAND"


def _reply(app: App, sample: Sample) -> Reply:
    async def ask() -> Reply:
        try:
            return await app.reply_to(sample)
        finally:
            await app.aclose()

    return asyncio.run(ask())


def _seen(app: App, sample: Sample, reply: Reply, needs: set[str]) -> tuple[bool, str]:
    try:
        sample = answered(sample, reply, needs)
    except AppError as error:
        return False, app.secrets.hide(str(error))
    assert isinstance(reply.trace, Trace)
    steps = ", ".join(f"{count} {kind}" for kind, count in Counter(s.kind for s in reply.trace.steps).items())
    return True, f"its spans gave {counted(len(sample.contexts), 'context')}, and these steps: {steps}"


def _paths_in(said: dict[str, Any]) -> dict[str, str]:
    """Where an HTTP reply has its answer and its contexts, if not under those names."""
    places = list(_places(said))
    paths = {
        "answer_path": [
            p for name in _ANSWER_NAMES for p, key, v in places if key == name and isinstance(v, str)
        ],
        "contexts_path": [
            p for name in _CONTEXT_NAMES for p, key, v in places if key == name and _are_passages(key, v)
        ],
    }
    return {
        key: found[0] for key, found in paths.items() if found and said[key.removesuffix("_path")] is MISSING
    }


def _places(data: dict[str, Any], path: str = "") -> Iterator[tuple[str, str, Any]]:
    yield from ((path + key, key, value) for key, value in data.items())
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _places(value, f"{path}{key}.")


def _are_passages(name: str, value: Any) -> bool:
    # A list of texts under `sources` is of links or titles.
    if not isinstance(value, list) or (name == "sources" and any(isinstance(item, str) for item in value)):
        return False
    try:
        return bool(read_contexts(value))
    except AppError:
        return False
