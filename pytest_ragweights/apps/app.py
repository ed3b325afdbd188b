"""The app under test: loaded from a scenario's `app_adapter`, and asked."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ..core.errors import AppError, InputError, Message, suggest
from ..core.expectations import ABOUT_ACTIONS
from ..core.samples import Sample
from ..core.scenario import AppSettings, Scenario
from ..core.secrets import HIDDEN, Secrets
from ..core.traces import NoStepsError, Trace, TraceError
from ..core.user_code import NoAnswerInTimeError, call, describe, importable
from ..core.util.network import netrc_login
from ..core.util.text import clip
from ..project.validation import validate
from . import tracing
from .app_type import AppType, Ask, OptionError, RemoteApp, RemoteOptions
from .inputs import Arguments, Inputs
from .reply import MISSING, Reply, answered, kind_of, own_contexts
from .tracing import Capture, InProcess, OverOtlp
from .variables import check_variables, expand, secrets_of

_SECTION = ("app_adapter",)
LONGEST_ERROR = 1000


class App:
    """Asks the app one sample at a time, within its concurrency limit and time-out."""

    def __init__(
        self,
        built: Ask | RemoteApp | str,
        settings: AppSettings,
        secrets: Secrets,
        needs: Collection[str],
        inputs: Inputs,
    ) -> None:
        """Raises InputError if the app is a function that does not fit the dataset."""
        self.fixture = built if isinstance(built, str) else None
        self.notes: dict[str, None] = {}  # warnings, each once
        self._built = built
        self._timeout = settings.timeout
        self._restarts: set[Callable[[], None]] = set()
        self.concurrency = settings.concurrency
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._shared_slot: Callable[[int], AbstractAsyncContextManager[object]] = nullcontext
        self._is_limit_set = "concurrency" in settings.model_fields_set
        self.secrets = secrets
        self._needs = needs
        self.capture = _capture(settings, built)
        self._inputs = inputs
        self._arguments = Arguments(built, inputs) if callable(built) else None
        if self._arguments:
            self._arguments.check_cells()

    def share_limit(self, slot: Callable[[int], AbstractAsyncContextManager[object]]) -> None:
        """Count questions together with other processes. `slot` holds one of that many slots.

        Each process has its own copy of a function, so there only a limit that the user wrote is shared.
        """
        if self._is_limit_set or isinstance(self._built, RemoteApp):
            self._shared_slot = slot

    def restart_timeouts(self, judge_seconds: float) -> None:
        """After a slow reply from the judge, give each open question its time again: it may be next."""
        if judge_seconds > self._timeout / 4:
            for restart in self._restarts:
                restart()

    async def ask(self, sample: Sample, using: Ask | None = None, expected: Collection[str] = ()) -> Sample:
        """The sample with what the app said, or an AppError. `using` is the fixture's value, if it is one.

        `expected` names the row's expectations, since those of its search need to see what was retrieved.
        """
        needs = {*self._needs, *["contexts"] * bool({"retrieval", "not_retrieved"} & {*expected})}
        reply = await self.reply_to(sample, using, needs)
        if isinstance(reply.trace, NoStepsError) and {*expected} & {*ABOUT_ACTIONS} == {"retrieval"}:
            reply = replace(reply, trace=Trace((), None, None))  # a greeting may have a fixed reply
        with self._as_app_error():
            said = answered(sample, reply, needs - {"contexts"} if "retrieval" in expected else needs)
            if "retrieval" in expected and said.steps is None:  # only contexts can show whether it searched
                said = answered(sample, reply, needs)
        if "contexts" in needs and not said.contexts and not said.tool_results and not reply.trace:
            self.notes[reply.no_contexts] = None
        return said

    async def reply_to(self, sample: Sample, using: Ask | None = None, needs: Collection[str] = ()) -> Reply:
        """The app's reply as it came, with its trace if those are captured."""
        with self._as_app_error():
            if not self.capture:
                return await self._reply(sample, using, nullcontext())
            async with self.capture.question(sample.question) as question:
                reply = await self._reply(sample, using, self.capture.asking(question))
                lacks_contexts = "contexts" in (needs or self._needs) and own_contexts(reply.said) is MISSING
                try:
                    return replace(reply, trace=await self.capture.trace(question, lacks_contexts))
                except TraceError as error:
                    return replace(reply, trace=error)

    async def _reply(self, sample: Sample, using: Ask | None, traced: AbstractContextManager[None]) -> Reply:
        async with self._slots, self._shared_slot(self.concurrency):
            with traced:
                returned, seconds = await self._call(sample, using if self.fixture else self._built)
        reply = returned if isinstance(returned, Reply) else Reply(returned)
        return replace(reply, latency=reply.latency or seconds)

    async def _call(self, sample: Sample, app: Any) -> tuple[Any, float]:
        if isinstance(app, RemoteApp):
            timeout = self._timeout * app.most_questions(sample)
            return await call(app.ask, sample, self._inputs, timeout=timeout, restarts=self._restarts)
        if not callable(app):
            raise AppError(
                f"the fixture {self.fixture!r} gave {kind_of(app)}; expected a function of the question."
            )
        named = (self._arguments or Arguments(app, self._inputs)).of(sample)
        ask = partial(app, **named) if named else app
        return await call(ask, sample.question, timeout=self._timeout, restarts=self._restarts)

    async def aclose(self) -> None:
        if self.capture:
            await self.capture.aclose()
        if close := getattr(self._built, "aclose", None):
            with self._as_app_error():
                await call(close, timeout=self._timeout)

    @contextmanager
    def _as_app_error(self) -> Iterator[None]:
        try:
            yield
        except NoAnswerInTimeError:
            raise
        except Exception as error:
            # Keys are hidden before the text is cut, or half of one could remain.
            raise AppError(
                clip(self.secrets.add_environment().hide(describe(error)), LONGEST_ERROR)
            ) from None


def _capture(settings: AppSettings, built: object) -> Capture | None:
    if not settings.traces:
        return None
    if settings.traces is not True:
        return OverOtlp(settings.timeout, settings.traces)
    is_remote = isinstance(built, RemoteApp)
    return OverOtlp(settings.timeout, tracing.DEFAULT_PORT) if is_remote else InProcess(settings.timeout)


def check_app(scenario: Scenario, app_types: Mapping[str, AppType], inputs: Inputs | None = None) -> None:
    """Check `app_adapter`, and that it fits the `inputs`, without the user's code or environment."""
    if (settings := scenario.app_adapter) is None:
        return
    if settings.type not in app_types:
        raise scenario.error(
            (*_SECTION, "type"),
            Message("unknown type {0}.", repr(settings.type)),
            remedy=suggest(settings.type, app_types),
        )
    if settings.traces and settings.type in ("dify", "ragflow"):
        problem = f"{settings.type} sends its contexts in its reply, and no spans."
        raise scenario.error((*_SECTION, "traces"), problem, remedy="Remove this key.")
    if settings.traces not in (True, False) and settings.type in ("python", "fixture"):
        problem = "an app in this process needs no port."
        raise scenario.error((*_SECTION, "traces"), problem, remedy="Write `traces: true`.")
    written = settings.model_extra or {}
    check_variables(scenario, written)
    options = _options(scenario, app_types[settings.type], written)
    if inputs and isinstance(options, RemoteOptions):
        try:
            options.check_inputs(inputs)
        except OptionError as error:
            raise scenario.error((*_SECTION, error.key), error.problem) from None


def open_app(
    scenario: Scenario,
    app_types: Mapping[str, AppType],
    rootdir: Path,
    needs: Collection[str],
    inputs: Inputs,
) -> App:
    """Import the app and read its variables. `needs` has the parts that its replies must hold."""
    check_app(scenario, app_types, inputs)
    settings = scenario.app_adapter
    assert settings is not None
    app_type, written = app_types[settings.type], settings.model_extra or {}
    if settings.traces:
        if not tracing.is_installed():
            problem = "OpenTelemetry's packages are not installed."
            raise scenario.error((*_SECTION, "traces"), problem, remedy=tracing.INSTALL)
        tracing.raise_limits()
    expanded = expand(scenario, written)
    try:
        options = _options(scenario, app_type, expanded)
    except InputError as error:
        raise _hidden(error, secrets_of(written)) from None
    try:
        with importable(scenario.path.parent, rootdir):
            built = app_type.build(options)
    except (Exception, SystemExit) as error:
        keys = (*_SECTION, error.key if isinstance(error, OptionError) else "type")
        problem = clip(secrets_of(written).hide(describe(error)), LONGEST_ERROR)
        if isinstance(error, OptionError) and problem == error.problem:
            problem = error.problem  # a Message, which the console can translate
        raise scenario.error(keys, problem) from None
    if not callable(built) and not isinstance(built, str | RemoteApp):
        raise scenario.error(
            (*_SECTION, "type"), f"its build returned {kind_of(built)}; expected a function of the question."
        )
    # Secrets are read after the import, which may load a .env file.
    defaults = options.model_dump(warnings=False) if isinstance(options, BaseModel) else {}
    secrets = secrets_of({k: v for k, v in defaults.items() if k.endswith("_env")} | written, inputs.samples)
    if isinstance(url := defaults.get("url") or defaults.get("base_url"), str):
        secrets.add_within(url)
        with suppress(ValueError):
            secrets.add(netrc_login(url).get("Authorization", ""), HIDDEN)
    try:
        return App(built, settings, secrets, needs, inputs)
    except InputError as error:
        raise scenario.error((*_SECTION, "target" if "target" in written else "type"), str(error)) from None


def _hidden(error: InputError, secrets: Secrets) -> InputError:
    hide, others = secrets.hide, tuple(_hidden(other, secrets) for other in error.others)
    return error.replace(problem=hide(error.problem), remedy=hide(error.remedy), others=others)


def _options(scenario: Scenario, app_type: AppType, written: dict[str, Any]) -> Any:
    if (model := app_type.options) is None:
        return written
    # Checked here because pydantic ignores unknown keys by default, and the common keys are candidates too.
    if model.model_config.get("extra") != "allow":
        known = [
            *(field.alias or name for name, field in model.model_fields.items()),
            *AppSettings.model_fields,
        ]
        for key in written:
            if key not in known:
                raise scenario.error((*_SECTION, key), Message("unknown key."), remedy=suggest(key, known))
    return validate(model, written, lambda keys: scenario.location(*keys), _SECTION)
