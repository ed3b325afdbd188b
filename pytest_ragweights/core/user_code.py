"""Importing the user's code, and running it where it cannot stall or end the scheduler's loop."""

import asyncio
import importlib
import inspect
import re
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from .errors import AppError, InputError, Message, RagweightsError, shown, suggest
from .util.threads import in_daemon_thread

TARGET = re.compile(r"(?!.*\.py:)[\w-]+(\.[\w-]+)*:\w+(\.\w+)*")  # module:function
_PACKAGE = Path(__file__).parents[1]


class NoAnswerInTimeError(AppError):
    def __init__(self, message: str, waited: float) -> None:
        super().__init__(message)
        self.waited = waited


@dataclass(frozen=True)
class _Outcome:
    seconds: float
    value: Any = None
    error: BaseException | None = None


@contextmanager
def importable(*folders: Path) -> Iterator[None]:
    """Put the folders first on the import path while a module loads, and then last, to shadow no library."""
    paths = list(dict.fromkeys(map(str, folders)))
    sys.path[:0] = paths
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for path in paths:
            if path in sys.path:
                sys.path.remove(path)
        sys.path.extend([path for path in paths if path not in sys.path])


def import_function(target: str) -> Callable[..., Any]:
    """The function that `module:function` names, or an InputError."""
    module, _, attributes = target.partition(":")
    found = _import(module)
    for name in attributes.split("."):
        if not hasattr(found, name):
            names = [n for n in dir(found) if not n.startswith("_")]
            raise InputError(Message("{0} is not there. {1}", repr(name), suggest(name, names)))
        found = getattr(found, name)
    if not callable(found):
        raise InputError(f"it is a value of type {type(found).__name__}; expected a function.")
    function: Callable[..., Any] = found
    return function


def _import(name: str) -> Any:
    _refuse_name_clash(name.partition(".")[0])
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                Message(
                    "no module {0} is beside the scenario, in pytest's rootdir or installed. "
                    "For a src folder, set pytest's `pythonpath`.",
                    repr(error.name),
                ),
            ) from None
        raise InputError(Message("importing {0} raised {1}", name, describe(error))) from None


def _refuse_name_clash(name: str) -> None:
    """Raise if another module of this name is already imported.

    Python would return that module, and the wrong function would be called.
    """
    loaded = getattr(sys.modules.get(name), "__file__", None)
    nearest = PathFinder.find_spec(name)
    if loaded and nearest and nearest.origin and Path(loaded).resolve() != Path(nearest.origin).resolve():
        raise InputError(
            f"{shown(Path(nearest.origin))} cannot be imported, because {name!r} already means "
            f"{shown(Path(loaded))}. Rename one, or give its dotted path from the rootdir.",
        )


async def call(
    function: Callable[..., Any],
    *args: Any,
    timeout: float,
    who: str = "app",
    key: str = "app_adapter.timeout",
    restarts: set[Callable[[], None]] | None = None,
) -> tuple[Any, float]:
    """What a sync or async function returns, and the seconds that it took.

    Any failure is an AppError, which names `who` failed and the `key` that sets the time-out.
    While it runs, `restarts` holds a function that starts the time-out anew.
    """
    loop, restarts = asyncio.get_running_loop(), set() if restarts is None else restarts
    started, allowed = loop.time(), timeout

    def restart() -> None:
        nonlocal allowed
        if not deadline.expired():
            allowed = loop.time() - started + timeout
            deadline.reschedule(loop.time() + timeout)

    outcome, is_async = _Outcome(0.0), inspect.iscoroutinefunction(function)
    answers: list[_Outcome] = []  # as the other thread has them, before this loop hears of it
    try:
        async with asyncio.timeout(timeout) as deadline:
            restarts.add(restart)
            if is_async:
                outcome = await _on_app_loop(function, partial(function, *args), answers, deadline, timeout)
            else:
                outcome = await in_daemon_thread(partial(copy_context().run, _run, function, args, answers))
            if inspect.isawaitable(pending := outcome.value):
                is_async, spent = True, outcome.seconds
                outcome = await _on_app_loop(function, lambda: pending, answers, deadline, allowed - spent)
                outcome = _Outcome(spent + outcome.seconds, outcome.value, outcome.error)
    except TimeoutError:
        # This loop may have been held up, as by an import, while the answer came in time.
        is_answered = answers and not inspect.isawaitable(answers[-1].value)
        seconds = sum(answer.seconds for answer in answers)
        outcome = _Outcome(seconds, answers[-1].value) if is_answered else _Outcome(float("inf"))
    finally:
        restarts.discard(restart)
    # An app that holds the interpreter's lock can finish late before the timer fires.
    if outcome.seconds > allowed:
        blocks = is_async and not _is_ours(function)
        hint = f" A blocking call in an async {who} also holds up its other questions." if blocks else ""
        if allowed > timeout:
            hint = f" As the judge's server was slow, it had {allowed:.1f} s in all.{hint}"
        raise NoAnswerInTimeError(f"the {who} gave no answer in {timeout:g} s ({key}).{hint}", allowed)
    if isinstance(outcome.error, AppError):
        raise outcome.error
    if outcome.error is not None:
        raise AppError(f"the {who} raised {describe(outcome.error)}") from outcome.error
    return outcome.value, outcome.seconds


def describe(error: BaseException) -> str:
    """The exception's type, the innermost line of the user's own code, and its message."""
    if isinstance(error, RagweightsError):
        return str(error)
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    stack = traceback.extract_tb(error.__traceback__)
    frames = [f for f in stack if not f.filename.startswith("<") and _PACKAGE not in Path(f.filename).parents]
    libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    frames = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    place = (
        f" at {shown(Path(frames[-1].filename))}:{frames[-1].lineno} in {frames[-1].name}" if frames else ""
    )
    return ": ".join(filter(None, (type(error).__name__ + place, _message(error))))


def _message(error: BaseException) -> str:
    with suppress(Exception):
        return str(error)
    return ""


def _run(function: Callable[..., Any], args: tuple[Any, ...], answers: list[_Outcome]) -> _Outcome:
    start = time.perf_counter()
    try:
        value = function(*args)
    except BaseException as error:
        return _Outcome(time.perf_counter() - start, error=error)
    answers.append(_Outcome(time.perf_counter() - start, value))
    return answers[-1]


async def _on_app_loop(
    function: Callable[..., Any],
    begin: Callable[[], Awaitable[Any]],
    answers: list[_Outcome],
    deadline: asyncio.Timeout,
    seconds: float,
) -> _Outcome:
    here, started = asyncio.get_running_loop(), asyncio.Event()

    async def run() -> _Outcome:
        here.call_soon_threadsafe(started.set)
        start = time.perf_counter()
        try:
            value = await begin()
        except BaseException as error:
            return _Outcome(time.perf_counter() - start, error=error)
        answers.append(_Outcome(time.perf_counter() - start, value))
        return answers[-1]

    future = asyncio.run_coroutine_threadsafe(run(), background_loop("http" if _is_ours(function) else "app"))
    try:
        await started.wait()
        # Waiting behind another question that blocked the loop is not this one's time.
        deadline.reschedule(here.time() + seconds)
        return await asyncio.wrap_future(future)
    finally:
        future.cancel()


def _is_ours(function: Callable[..., Any]) -> bool:
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__module__", "")).startswith(f"{_PACKAGE.name}.apps.")


@cache
def background_loop(name: str) -> asyncio.AbstractEventLoop:
    """An event loop on a thread of its own. All of the user's apps have one, as they may share a client."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            # asyncio lets these two out of a task that the app started, and stops the loop.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, daemon=True, name=f"ragweights-{name}").start()
    return loop
