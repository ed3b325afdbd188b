"""From a request to a plan. A request names models; only the server has their addresses and keys."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import InputError, MissingKeyError, MissingModelError, suggest
from ...core.results import WEIGHTED_SCORE, Setup, Threshold
from ...core.samples import RESULT_COLUMNS, SAMPLE_COLUMNS, SOURCE_COLUMNS, Sample
from ...core.scenario import DatasetSource, Scenario
from ...core.util.text import whole_characters
from ...metrics.builtin import BUILTIN_METRICS
from ...metrics.expectations.columns import expectation_of
from ...metrics.expectations.reading import as_metadata
from ...metrics.outcomes import APP_PARTS, LATENCY, has
from ...metrics.retrieval import is_traceable
from ...models.choice import checked_method, choose, keyless_model
from ...models.prompts import resolve_language
from ...plugin.driver import project_options
from ...plugin.pytest_internals import project_settings
from ...project.scenario_file import load_scenario
from ...run.options import RunOptions
from ...run.plan import Plan, plan_for_sample
from ..roots import Roots
from .bodies import ScoreRequest, new_id
from .errors import FieldError

_USUAL_METRICS = ("faithfulness", "answer_relevancy", "context_recall", "context_precision")
_MODEL_KEYS = ("judge_model", "embedding_model", "judge_language", "judge_method")
_REQUEST_KEYS = ("metrics", "metric_weights", "rubrics", *_MODEL_KEYS)
_PARAMETERS = ("judge_parameters", "embedding_parameters")
# What a session's calls share. Its `session_id` stands for the server's side of the judge.
SESSION_KEYS = (*_REQUEST_KEYS, "session_id")
JUDGE_KEYS = (*_MODEL_KEYS, "session_id")
_WITHOUT_A_SERVER = {"judge_model": "lexical", "embedding_model": "local"}


class JudgeChangedError(FieldError):
    """The judge that a session began with is gone, and no setting of the server can bring it back."""


class Planner:
    def __init__(self, roots: Roots, like: Plan | None) -> None:
        """`like` is the scenario whose settings apply where a request gives none."""
        self._roots, self._like = roots, like
        self._base = (
            load_scenario(like.scenario.path, extra_metrics=like.options.metrics)
            if like
            else Scenario(dataset=DatasetSource(), metrics=_USUAL_METRICS)
        )
        if not like:  # a scenario's have been checked
            checked_method(choose(self._base, "judge_method", None))
            try:
                resolve_language(choose(self._base, "judge_language", None) or "en", _prompt_folder(roots))
            except InputError as error:
                raise error.replace(place="RAGAS_JUDGE_LANGUAGE") from None

    @cached_property
    def _project(self) -> RunOptions:
        """Found at the first call, so that a broken conftest does not keep the console from starting."""
        return self._like.options if self._like else project_options(self._roots.served)

    @cached_property
    def _models(self) -> dict[str, str | None]:
        return {key: choose(self._base, key, getattr(self._project, key)) for key in _MODEL_KEYS}

    @cached_property
    def options(self) -> RunOptions:
        # Left in place, a flag in the project's addopts would overrule the request.
        unflagged: dict[str, Any] = dict.fromkeys((*_MODEL_KEYS, "max_calls", "max_cost"))
        if self._like:  # its thresholds are merged already
            unflagged["default_thresholds"] = lambda _: ()
        return replace(self._project, rootdir=self._roots.rootdir, **unflagged)

    def plan(
        self, request: ScoreRequest, session: Setup | None, changeable: Callable[[], Collection[str]] = tuple
    ) -> tuple[Plan, Sample]:
        """The plan and the sample for a request.

        `changeable` gives those of the session's settings that the request may replace.
        """
        self._check_local_models(request)
        sample = self._sample(request)
        given = request.model_dump(include=set(_REQUEST_KEYS), exclude_none=True)
        settings = (_settings_of(session) if session else self._defaults(request, sample)) | given
        if "rubrics" not in given:
            settings["rubrics"] = {k: v for k, v in settings["rubrics"].items() if k in settings["metrics"]}
        settings["metrics"] = [
            *settings["metrics"],
            *(k for k in settings["rubrics"] if k not in settings["metrics"]),
        ]
        if "metric_weights" not in given:
            weights = settings["metric_weights"].items()
            settings["metric_weights"] = {name: w for name, w in weights if name in settings["metrics"]}
        _check_weights_apply(settings, self.options.metrics)
        # A session has one judge, so one of expectations alone takes it before any call is about a refusal.
        takes_judge = True if request.session_id and not settings["metrics"] else None
        plan = self._build(settings, sample, bool(session.judge_model) if session else takes_judge)
        if session and (changes := _changes(session, plan.setup)):
            free = changeable()
            if fixed := next((error for error in changes if error.field not in free), None):
                raise fixed
        elif session:
            plan = self.plan_again(session, sample)
        _check_scorable(request, sample, plan)
        return plan, sample

    def named_metrics(self, request: ScoreRequest, plan: Plan) -> tuple[str, ...]:
        """The metrics that the request or the server's scenario asks for by name."""
        return tuple(plan.setup.metric_names) if request.metrics or self._like else ()

    def plan_again(self, setup: Setup, sample: Sample, *, may_move: bool = False) -> Plan:
        """The plan for a stored job or session, which keeps its thresholds and weights over a restart.

        With `may_move`, the judge may be at another endpoint now.
        """
        plan = self._build(_settings_of(setup), sample, bool(setup.judge_model))
        if may_move:
            setup = setup.model_copy(update={"endpoints": plan.setup.endpoints})
        if changes := _changes(setup, plan.setup):
            raise changes[0]
        return replace(plan, setup=setup)

    def _check_local_models(self, request: ScoreRequest) -> None:
        """Reject `local:NAME` in a request.

        It reads any folder and downloads any model, so only the server may.
        """
        for key in ("judge_model", "embedding_model"):
            name = getattr(request, key) or ""
            if name.casefold().startswith("local:") and name != self._models[key]:
                raise FieldError(
                    key,
                    "A request cannot choose a local model. Send `local` for the default one, "
                    f"or start the server with this one in RAGAS_{key.upper()}.",
                )

    def _sample(self, request: ScoreRequest) -> Sample:
        ours = {*SAMPLE_COLUMNS, *SOURCE_COLUMNS, *RESULT_COLUMNS, *self.options.metrics}
        if taken := sorted(ours & set(request.metadata or {})):
            raise FieldError("metadata", f"{taken[0]!r} is a column of the results. Choose another name.")
        fields = {name: value for name, value in request if name in Sample.model_fields and value is not None}
        try:
            cells = as_metadata(dict(request))
        except InputError as error:
            raise FieldError(error.place, error.detail) from None
        cells = {name: whole_characters(cell) for name, cell in cells.items()}
        cells |= {} if request.latency is None else {LATENCY: str(request.latency)}
        return Sample(**{"sample_id": new_id(), **fields, "metadata": (request.metadata or {}) | cells})

    def _defaults(self, request: ScoreRequest, sample: Sample) -> dict[str, Any]:
        metrics = self._base.metrics if self._like or request.metrics else self._usual_metrics(request)
        if not self._like and (request.rubrics or any(map(expectation_of, sample.metadata))):
            # Beside expectations or rubrics, the usual metrics run only where they can.
            has_judge = request.judge_model or self._models["judge_model"]
            lacks_contexts = request.contexts is None
            metrics = tuple(
                m
                for m in metrics
                if has_judge and not (lacks_contexts and "contexts" in BUILTIN_METRICS[m].needs)
            )
        own = self._base.model_dump(include={"metric_weights", "rubrics"})
        return {**self._models, "metrics": list(metrics), **own}

    def _usual_metrics(self, request: ScoreRequest) -> tuple[str, ...]:
        judge, embedder = (getattr(request, key) or self._models[key] for key in _MODEL_KEYS[:2])
        has_llm = bool(embedder and judge and not keyless_model(judge, []))
        usual = tuple(name for name in _USUAL_METRICS if has_llm or name != "answer_relevancy")
        if request.contexts is not None:
            return usual
        fitting = {"answer_relevancy": has_llm, "factual_correctness": request.ground_truth}
        # Where nothing fits, the usual ones give the error that asks for contexts.
        return tuple(name for name, fits in fitting.items() if fits) or usual

    def _build(self, settings: Mapping[str, Any], sample: Sample, judges_refusals: bool | None) -> Plan:
        servers = self._base.model_dump(include={"judge", "embeddings", "expect"}, exclude_unset=True)
        keys, how = {**settings, **servers}, {"judges_refusals": judges_refusals, "is_open_ended": True}
        try:
            plan = plan_for_sample(str(self._base.path), sample, keys, self.options, **how)
        except InputError as error:
            raise _by_field(error) from None
        return _with_gates(plan, (self._like or plan).setup)


def _prompt_folder(roots: Roots) -> Path | None:
    name = project_settings(roots.rootdir)[1].get("rag_prompt_dir")
    return roots.rootdir / str(name) if name else None


def _settings_of(setup: Setup) -> dict[str, Any]:
    models = {key: getattr(setup, key) for key in _MODEL_KEYS}
    return {
        **models,
        "metrics": setup.metric_names,
        "metric_weights": setup.metric_weights,
        "rubrics": setup.rubrics,
    }


def _by_field(error: InputError) -> InputError:
    """A scenario's error as the request's. One that names no field is the server's own."""
    field = error.place.partition(".")[0]
    if expectation_of(field):
        return FieldError(field if field in ScoreRequest.model_fields else "metadata", error.problem)
    if error.setting == "metrics":
        return FieldError("metrics", "Name at least 1, or send an expectation such as expect_contains.")
    if error.setting == "metadata":
        return FieldError("metadata", error.detail)
    if field not in _REQUEST_KEYS:
        return error
    # A plan's remedies speak of scenarios and flags. A caller has only a request.
    if isinstance(error, MissingModelError):
        keyless, variable = _WITHOUT_A_SERVER[field], f"RAGAS_{field.upper()}"
        choices = f"a model or `{keyless}`" if f"`{keyless}`" in error.remedy else "a chat model"
        remedy = f"Name {choices} in this field, or in the server's {variable}."
    elif isinstance(error, MissingKeyError):
        remedy = f"Start the server with it, or send `{_WITHOUT_A_SERVER[field]}`."
    else:
        return FieldError(field, error.detail)
    return FieldError(field, f"{error.problem} {remedy}")


def _with_gates(plan: Plan, like: Setup) -> Plan:
    def applying(limits: Mapping[str, Threshold]) -> dict[str, Threshold]:
        return {name: t for name, t in limits.items() if name in (WEIGHTED_SCORE, *plan.scenario.metrics)}

    # A session need not touch every document, so thresholds on single documents are left out.
    kept = {"sample": applying(like.thresholds.sample), "scenario": applying(like.thresholds.scenario)}
    shared = {"doc_weights": like.doc_weights, "optimization_advisor": like.optimization_advisor}
    thresholds = like.thresholds.model_copy(update={**kept, "docs": {}})
    return replace(
        plan,
        scenario=plan.scenario.model_copy(update=shared),
        setup=plan.setup.model_copy(update={**shared, "thresholds": thresholds}),
    )


def _changes(stored: Setup, now: Setup) -> list[FieldError]:
    """How a call would change its session's settings. Different judges or weights give no mean."""

    def compared(setup: Setup) -> dict[str, Any]:
        weights = {metric.name: metric.weight for metric in setup.metrics}
        return _settings_of(setup) | {"metrics": sorted(weights), "metric_weights": weights}

    first, asked = compared(stored), compared(now)
    changes = [
        FieldError(key, f"This session uses {first[key]!r}. Send that, or start another session.")
        for key in _REQUEST_KEYS
        if first[key] != asked[key]
    ]
    if (stored.keyless_version, stored.repeats) != (now.keyless_version, now.repeats):
        problem = "The server's judge has changed. Start a new session or job."
        changes.append(JudgeChangedError("session_id", problem))
    has_moved = any(now.endpoints.get(key, url) != url for key, url in stored.endpoints.items())
    if has_moved or any(getattr(stored, key) != getattr(now, key) for key in _PARAMETERS):
        problem = "The judge's endpoint or extra_body has changed. Restore it, or start another session."
        changes.append(FieldError("session_id", problem))
    return changes


def _check_weights_apply(settings: Mapping[str, Any], known: Collection[str]) -> None:
    metrics = settings["metrics"]
    for name in settings["metric_weights"]:
        if name in known and name not in metrics and all(metric in known for metric in metrics):
            raise FieldError(
                "metric_weights", f"this request does not run {name!r}. {suggest(name, metrics)}"
            )


def _check_scorable(request: ScoreRequest, sample: Sample, plan: Plan) -> None:
    if request.contexts is None and (user := next((m for m in plan.metrics if "contexts" in m.needs), None)):
        raise FieldError("contexts", f"{user.name} needs them. Send [] if nothing was retrieved.")
    tracer = next((m for m in plan.metrics if "source" in m.needs and m.name in BUILTIN_METRICS), None)
    if tracer and sample.contexts and not is_traceable(sample):
        raise FieldError(
            "metrics",
            f"{tracer.name} needs to know where each context came from, and this request does not say. "
            "Give contexts as objects with doc_name or chunk_id.",
        )
    lacks = {
        metric.name: next((n for n in metric.needs if n not in APP_PARTS and not has(sample, n)), None)
        for metric, info in zip(plan.metrics, plan.setup.metrics, strict=True)
        if info.weight
    }
    has_own = any(e.set_by == "row" for e in plan.expectations.of(sample).values())
    if lacks and all(lacks.values()) and not has_own:
        name, need = next(iter(lacks.items()))
        field = "doc_name" if need == "source" else need if need in ScoreRequest.model_fields else "metadata"
        raise FieldError(field, f"No weighted metric applies: {name} needs {need}.")
