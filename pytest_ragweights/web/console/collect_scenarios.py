"""A program that collects scenario files as pytest does, and prints a `Listing` a line.

It runs the project's conftests, so the server starts it afresh and never imports it.
"""

import json
import os
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...apps.variables import secrets_of
from ...core.errors import InputError, Message
from ...core.scenario import Scenario
from ...core.secrets import hide_all
from ...models.choice import JudgeConfig, keyless_model
from ...models.own_client import runs_code
from ...plugin.driver import collect_scenarios
from ...run.plan import Plan
from .editing import revision_of
from .listing import Listing, Models, ScenarioDetails, as_argument
from .problems import problem_of
from .staleness import rows_digest, snapshot_settings

_START = Path.cwd()
_FIRST_QUESTIONS = 50
_SECONDS_TO_IMPORT = 10


@dataclass(frozen=True)
class AppCheck:
    problem: InputError | None = None
    takes_model: bool = False
    files: tuple[Path, ...] = ()  # the project's modules that were loaded by then


class _TooSlow(BaseException):
    """Ends an import that takes too long.

    It is no Exception, so that it is not taken for a fault of the app.
    """


def main() -> None:
    folders, asked = defaultdict(list), json.load(sys.stdin)
    for name in asked["files"]:
        folders[Path(name).parent].append(Path(name))
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # what a conftest prints is no result
        inherited = dict(os.environ)
        # A folder at a time: each gets the ini file and conftests that a run of one of its files gets.
        for files in folders.values():
            with own_imports(Path(asked["rootdir"])):
                for listing in _listings(files, Path(asked["served"]), inherited):
                    results.write(listing.model_dump_json().encode() + b"\n")
            results.flush()
    os._exit(0)  # a thread that an app started would keep the process alive


def _listings(files: list[Path], served: Path, inherited: Mapping[str, str]) -> Iterator[Listing]:
    revisions = {file: revision_of(file) for file in files if os.access(file, os.R_OK)}
    os.chdir(_START)  # a conftest may have left it
    apps: dict[Path, AppCheck] = {}

    def load_app(plan: Plan) -> None:
        apps[plan.scenario.path] = check_app(plan)

    try:
        arguments = [as_argument(file, _START) for file in files]
        collected = {found.path: found for found in collect_scenarios(arguments, on_plan=load_app)}
        shared_error = "\n".join(found.error for found in collected.values() if found.path not in files)
    except InputError as error:
        if len(files) > 1:  # one file that pytest refuses must not hide its neighbours
            yield from (listing for file in files for listing in _listings([file], served, inherited))
            return
        collected, shared_error = {}, str(error)
    for file in files:
        found = collected.get(file)
        if found and found.plan:
            try:
                app = apps[found.plan.scenario.path]
                yield Listing(file=file, ready=_ready(found.plan, app, served, revisions[file], inherited))
            except InputError as error:
                yield Listing(file=file, problem=problem_of(error, hide_all))
        else:
            cause = found and (found.cause or found.error)
            problem = cause or shared_error or Message("pytest does not collect this file.")
            yield Listing(file=file, problem=problem_of(problem, hide_all))


def _ready(
    plan: Plan, app: AppCheck, served: Path, revision: str, inherited: Mapping[str, str]
) -> ScenarioDetails:
    scenario, samples, missing = plan.scenario, plan.dataset.samples, plan.missing()
    key_options = dict(scenario.app_adapter or {}) | {
        "judge_env": scenario.judge.api_key_env,
        "embeddings_env": scenario.embeddings.api_key_env,
    }
    secrets = secrets_of(key_options, samples)
    loaded = {name: value for name, value in os.environ.items() if inherited.get(name) != value}
    judge_url, key_pins = _endpoints(scenario)
    return ScenarioDetails(
        setup=plan.setup,
        revision=revision,
        served=served,
        rootdir=plan.options.rootdir,
        runs_folder=plan.output_dir / scenario.scenario_name,
        dataset_file=scenario.dataset.path,
        rows_digest=rows_digest(map(secrets.hide_in, samples), scenario.mode),
        first_questions=frozenset(sample.question for sample in samples[:_FIRST_QUESTIONS]),
        snapshot_settings=secrets.hide_in(snapshot_settings(scenario)),
        documents=Counter(sample.doc_name for sample in samples),
        regression=scenario.regression,
        models=_models(plan, app),
        judge_url=judge_url,
        key_pins=key_pins,
        missing=problem_of(missing) if missing else None,
        app_problem=problem_of(app.problem, secrets.hide) if app.problem else None,
        app_files=app.files,
        key_options=key_options,
        loaded_keys={name: value for name, value in loaded.items() if secrets.hide(value) != value},
    )


def _endpoints(scenario: Scenario) -> tuple[str, dict[str, str | None]]:
    config = JudgeConfig.of(scenario)
    sections = {"embeddings": scenario.embeddings, "generation": scenario.generation}
    pins = {
        f"{name}.{key}": value
        for name, section in sections.items()
        if section
        for key, value in config.pins(section).items()
    }
    generation = scenario.generation
    if generation and not generation.base_url and not keyless_model(generation.model, []):
        # It is sent whole documents, so it does not follow the judge.
        writer = config.hosted_model(generation.model, generation)
        if not writer.doubt_about_key and not runs_code(generation.model):
            pins["generation.api_key_env"] = writer.key_env
        pins["generation.base_url"] = config.judge_url
    return config.judge_url, pins


def _models(plan: Plan, checked: AppCheck) -> Models:
    scenario, judge = plan.scenario, plan.judge
    app = dict(scenario.app_adapter or {})
    model = (app.get("static_kwargs") or {}).get("model")
    has_own_endpoint = scenario.embeddings.base_url or "api_key_env" in scenario.embeddings.model_fields_set
    return Models(
        judge_endpoint=(judge.llm.base_url or None) if judge.llm else None,
        forced_judge=plan.options.judge_model,
        is_python_app=app.get("type") == "python",
        takes_answering_model=checked.takes_model,
        answering_model=None if model is None else str(model),
        embeddings_follow_judge=bool(judge.embedder and judge.embedder.base_url) and not has_own_endpoint,
        has_judge_extras=bool(scenario.judge.extra_body or scenario.judge.prices),
    )


def check_app(plan: Plan) -> AppCheck:
    """Try to load the app, which is asked nothing. One that is slow to import is assumed to work."""
    adapter = plan.scenario.app_adapter
    if plan.scenario.mode != "online" or adapter is None:
        return AppCheck()
    has_model = adapter.type == "python" and "model" in (dict(adapter).get("static_kwargs") or {})
    try:
        with _time_limit():
            problem = _problem_of(plan)
    except _TooSlow:
        return AppCheck(takes_model=has_model)
    takes_model = has_model or (
        adapter.type == "python" and not problem and not _problem_of(_with_model(plan))
    )
    return AppCheck(problem, takes_model, tuple(_project_modules(plan.options.rootdir).values()))


@contextmanager
def own_imports(root: Path) -> Iterator[None]:
    """Forgets the project's modules afterwards, since two folders may each have an `app.py`."""
    known, paths = set(sys.modules), list(sys.path)
    yield
    for name in _project_modules(root).keys() - known:
        del sys.modules[name]
    sys.path[:] = paths


def _problem_of(plan: Plan) -> InputError | None:
    try:
        plan.open_app()
    except InputError as error:
        return error
    return None


def _with_model(plan: Plan) -> Plan:
    adapter = plan.scenario.app_adapter
    assert adapter
    arguments = {**(dict(adapter).get("static_kwargs") or {}), "model": "any"}
    adapter = adapter.model_copy(update={"static_kwargs": arguments})
    return replace(plan, scenario=plan.scenario.model_copy(update={"app_adapter": adapter}))


def _project_modules(root: Path) -> dict[str, Path]:
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]}
    return {
        name: Path(file)
        for name, file in files.items()
        if isinstance(file, str)
        and file.startswith(str(root))
        and file.endswith(".py")
        and not file.startswith(sys.base_prefix + "/lib/")
        and "-packages" not in file
        and not name.startswith("pytest_ragweights")
    }


@contextmanager
def _time_limit() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _TooSlow

    if not hasattr(signal, "SIGALRM"):
        yield
        return
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(_SECONDS_TO_IMPORT)
    try:
        yield
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    main()
