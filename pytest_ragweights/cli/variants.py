"""Planning and running a sweep's variants.

Each is a pytest run in a process of its own. So fixtures and hooks apply, an app reads its variables anew on
import, no variant finds another's warm caches, and a crash ends only one.
"""

import difflib
import json
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from ..apps.variables import is_secret_setting
from ..compare.ranking import Candidate
from ..core.errors import InputError, shown
from ..core.ranking import settings_text
from ..core.scenario import Scenario
from ..core.util.text import clip
from ..plugin.driver import collect_plans, pytest_command
from ..plugin.variant import ARGUMENTS_KEY, VariantRequest, sets_an_argument
from ..project.sweep_settings import ENV, Settings, setting_error, values_of, variables_of
from ..run.events import Event, EventReader
from ..run.plan import Plan, check_output_dir
from ..store.runs import read_run
from ..views.candidates import candidate

_STOP_SECONDS = 15
_FLAGGED_KEYS = ("judge_model", "embedding_model", "judge_language", "judge_method")

_JUDGE_PREFIXES = ("RAGAS_", "OPENAI_")
_SUFFIXES = (".py", ".yaml", ".yml", ".toml", ".env")
_NOT_SOURCES = ("node_modules", "site-packages", "rag-runs")
_MOST_FILES = 5000
_MOST_CHARACTERS = 200_000
_ALIKE = 0.8
_WORD = re.compile(r"\w+", re.ASCII)
_VARIABLE = re.compile(r"""(?:["']|\$\{)([A-Z][A-Z\d_]+)["'}:]""")


class Variants:
    """Plans and runs the variants of one scenario."""

    def __init__(self, scenario: Path, flags: Sequence[str], scratch: Path) -> None:
        """`flags` are pytest's, for every variant."""
        self._scenario = Path(os.path.abspath(scenario))  # noqa: PTH100 - as pytest spells it, links kept
        self._flags = flags
        self._scratch = scratch
        self._environment = dict(os.environ)  # before a conftest adds to it
        self._has_judged = False
        self._spent = 0  # requests
        self._paid = 0.0

    def plan(self, settings: Settings) -> Plan:
        """The plan for one variant. Raises InputError if the settings do not fit the scenario."""
        _refuse_secrets(settings)
        try:
            with _variables(variables_of(settings)):
                [plan] = collect_plans([self._scenario], [*self._flags, self._order(settings)])
        except InputError as error:
            if str(error).startswith("--set "):
                raise
            written = " ".join(f"--set {key}={clip(text, 60)}" for key, text in settings.items())
            raise InputError(str(error), place=f"with {written}", remedy=_whole_key(settings)) from None
        _refuse_idle_keys(plan, settings)
        check_output_dir(plan)
        return plan

    def check_arguments(self, plan: Plan, settings: Settings) -> None:
        """Raises InputError if the app does not take an argument that is set. It is imported, not asked."""
        if sets_an_argument(plan, settings):
            self._start(settings, "--collect-only")

    def run(self, settings: Settings) -> Candidate:
        values, (code, events) = values_of(settings), self._start(settings)
        problem = next((event.problem for event in events if event.kind == "problem"), "")
        folder = next((event.folder for event in events if event.folder), None)
        if folder is None:
            problem = problem or f"pytest ended with exit code {code} and stored no run."
            return Candidate(values, error=problem)
        self._has_judged = True
        try:
            run = read_run(folder)
        except InputError as error:
            return Candidate(values, error=problem or str(error))
        found = candidate(values, run, folder)
        # Only pytest knows why samples were never reached, as when a fixture raised.
        return found._replace(error=problem) if run.counts.not_run and problem else found

    def _order(self, settings: Settings) -> str:
        """The flag that asks pytest for this variant."""
        order = VariantRequest(
            scenario=self._scenario, settings=dict(settings), spent=self._spent, paid=self._paid
        )
        return f"--rag-variant={json.dumps(order.model_dump(mode='json'))}"

    def _start(self, settings: Settings, *flags: str) -> tuple[int, list[Event]]:
        reader = EventReader(self._scratch / "events.jsonl")
        command = [
            *pytest_command(str(self._scenario), reader),
            # What --lf remembers, and the last run's summary, stay as they are.
            f"--override-ini=cache_dir={self._scratch / 'pytest-cache'}",
            f"--rag-summary={self._scratch / 'summary.md'}",
            *(*self._flags, *flags, self._order(settings)),
        ]
        wanted = {**self._environment, **variables_of(settings)}
        code = _run_to_end(command, {name: text for name, text in wanted.items() if text is not None})
        events = list(reader.news())
        self._spent += sum(event.kind == "request" for event in events)
        self._paid += max((event.usage.cost or 0 for event in events), default=0)
        for event in events:
            if event.place == ARGUMENTS_KEY and not self._has_judged:
                raise InputError(event.problem, place=f"with {clip(settings_text(values_of(settings)), 200)}")
        return code, events


def _run_to_end(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run pytest, and return its exit code. On Ctrl-C, it gets the time to store what it has judged."""
    # Its stderr could hold a secret, and whatever it says there was said when the variant was planned.
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
    try:
        return process.wait()
    except KeyboardInterrupt:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)  # a terminal's Ctrl-C has reached it too, and a second signal would cut it short
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        raise
    finally:
        process.kill()
        process.wait()


@contextmanager
def _variables(wanted: Mapping[str, str | None]) -> Iterator[None]:
    def assign(values: Mapping[str, str | None]) -> None:
        for name, text in values.items():
            if text is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = text

    earlier = {name: os.environ.get(name) for name in wanted}
    assign(wanted)
    try:
        yield
    finally:
        assign(earlier)


def _whole_key(settings: Settings) -> str:
    """A remedy for `--set top_k=3`."""
    key = next((key for key in settings if "." not in key and key not in Scenario.model_fields), None)
    return f"An app's argument is app_adapter.static_kwargs.{key}, and a variable env.{key}." if key else ""


def _refuse_secrets(settings: Settings) -> None:
    for key, value in values_of(settings).items():
        if is_secret_setting(key, value):
            how = (
                "Set it in the environment"
                if key.startswith(ENV)
                else "Put it in a variable, and write ${NAME}"
            )
            raise setting_error(
                key, "this looks like a key or password, and settings are stored.", f"{how} instead."
            )


def _refuse_idle_keys(plan: Plan, settings: Settings) -> None:
    for key in settings:
        if key in _FLAGGED_KEYS and getattr(plan.options, key):
            flag = key.replace("_", "-")
            raise setting_error(
                key, f"--{flag}, or --rag-{flag} in addopts, would override it.", "Drop the flag."
            )
        if key.startswith("app_adapter") and plan.scenario.mode == "offline" and "mode" not in settings:
            raise setting_error(key, "the scenario is offline, so no app is asked.", "Add --set mode=online.")


def check_variable_names(names: Iterable[str], scenario: Path, rootdir: Path) -> list[str]:
    """Refuse a name that no file has if one like it is read, and return a warning for each other such name.

    Those others may be right, as a library can read a variable that the project never names.
    """
    unseen = [name for name in names if name not in os.environ and not name.startswith(_JUDGE_PREFIXES)]
    variables: dict[str, Path] = {}
    for file in islice(_sources(scenario, rootdir), _MOST_FILES):
        if not unseen:
            return []
        with suppress(OSError), file.open(encoding="utf-8", errors="replace") as opened:
            text = opened.read(_MOST_CHARACTERS)
            words = set(_WORD.findall(text))
            # A settings class reads CHUNK_SIZE for its field chunk_size.
            unseen = [name for name in unseen if not words & {name, name.lower()}]
            variables = dict.fromkeys(_VARIABLE.findall(text), file) | variables
    for name in unseen:
        for near in difflib.get_close_matches(name.upper(), variables, n=1, cutoff=_ALIKE):
            raise setting_error(
                ENV + name,
                f"no file of the project names this variable, but {shown(variables[near])} has {near}.",
                f"Write {ENV}{near}. If {name} is right, give it any value in the environment first.",
            )
    return [f"no file of the project names {name}, so it may change nothing." for name in unseen]


def _sources(scenario: Path, rootdir: Path) -> Iterator[Path]:
    """The source files to search. Those beside the scenario come first."""
    yield scenario
    for top in dict.fromkeys([scenario.parent, rootdir]):
        for folder, folders, files in os.walk(top):
            folders[:] = sorted(n for n in folders if not n.startswith(".") and n not in _NOT_SOURCES)
            paths = (Path(folder, name) for name in sorted(files) if name.endswith(_SUFFIXES))
            yield from filter(Path.is_file, paths)
