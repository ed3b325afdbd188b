"""The scenarios of the served folder. A request can name these files and no others."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import Message
from ...project.discovery import is_scenario, yaml_files
from ...store.baseline import baseline_path
from ..roots import Roots, is_within
from .history import Home
from .listing import Listing, ScenarioDetails, key_hider
from .problems import Rejection, problem_of, with_texts

_SURVEY_SECONDS = 120
_LONGEST_ERROR = 8000
_PYTEST_FILES = ("conftest.py", "pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")

_Stamp = list[tuple[int, int] | None]


class Catalog:
    """Lists the served folder's scenarios, and collects one again when it changes."""

    def __init__(self, roots: Roots) -> None:
        self.roots = roots
        self.folder = roots.served
        self._lock = threading.Lock()
        self._known: dict[Path, tuple[_Stamp, Listing]] = {}
        self._last_ready: dict[Path, ScenarioDetails] = {}

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.folder).as_posix()

    def listings(self, *, afresh: bool = False) -> list[Listing]:
        files = self._files()
        with self._lock:
            self._known = {file: self._known[file] for file in files if file in self._known and not afresh}
            return self._current(files, retry_apps=True)

    def file(self, name: str) -> Path:
        file = self.folder / name
        if not (file in self._known or file in self._files()) or not os.path.lexists(file):
            raise Rejection("noScenario", status=404)
        return file

    def listing(self, name: str, *, retry_apps: bool = False) -> Listing:
        file = self.file(name)
        with self._lock:
            return self._current([file], retry_apps)[0]

    def ready(self, name: str) -> tuple[Path, ScenarioDetails]:
        listing = self.listing(name)
        if listing.ready is None:
            raise Rejection("scenarioBroken", status=409, cause=listing.problem)
        return listing.file, listing.ready

    def home(self, listing: Listing) -> Home | None:
        """Where the scenario's runs are, even while a typo breaks it. None for a link that leads outside."""
        if ready := self._last_ready.get(listing.file):
            return Home.of(ready)
        return Home.of_broken(listing.file, self.folder) if is_within(listing.file, self.folder) else None

    def _files(self) -> list[Path]:
        found = yaml_files(self.folder, follow_links=False)
        return [f for f in found if not is_within(f, self.folder) or (f.is_file() and is_scenario(f))]

    def _current(self, files: Sequence[Path], retry_apps: bool) -> list[Listing]:
        """The files' listings.

        A file is collected again only if it, its dataset, baseline or app, or pytest's settings have changed.
        """
        stamps = {file: _stamp(file) for file in files}
        outdated = [file for file in files if not self._is_current(file, stamps[file], retry_apps)]
        inside = [file for file in outdated if is_within(file, self.folder)]
        collected = _collect(self.roots, inside) if inside else {}
        for file in outdated:
            outside = problem_of(Rejection("linkOutside", self.name_of(file)))
            listing = collected.get(file) or Listing(file=file, problem=outside)
            self._known[file] = (stamps[file] + _inputs_stamp(listing), listing)
            if listing.ready:
                self._last_ready[file] = listing.ready
            elif file not in inside:
                self._last_ready.pop(file, None)
        return [self._known[file][1] for file in files]

    def _is_current(self, file: Path, stamp: _Stamp, retry_apps: bool) -> bool:
        """Whether a listing is up to date. A broken one never is, since a change to any file may fix it."""
        known_stamp, listing = self._known.get(file, ([], None))
        if not (listing and listing.ready) or (retry_apps and listing.ready.app_problem):
            return False
        return known_stamp == stamp + _inputs_stamp(listing)


def _collect(roots: Roots, files: Sequence[Path]) -> dict[Path, Listing]:
    command = [sys.executable, "-P", "-m", f"{__package__}.collect_scenarios"]
    asked = json.dumps(
        {"served": roots.served, "rootdir": roots.rootdir, "files": files}, default=str
    ).encode()
    try:
        done = subprocess.run(
            command, input=asked, cwd=roots.start, capture_output=True, timeout=_SURVEY_SECONDS
        )
        lines, problem = (
            done.stdout,
            Message("pytest stopped while collecting.\n{0}", done.stderr.decode(errors="replace")),
        )
    except subprocess.TimeoutExpired as error:
        lines = error.stdout or b""
        problem = Message("pytest took over {0} s to collect scenarios.", _SURVEY_SECONDS)
    listings = {file: Listing(file=file, problem=problem_of(problem)) for file in files}
    for line in lines.split(b"\n")[:-1]:
        listing = Listing.model_validate_json(line)
        listings[listing.file] = listing
    hide = key_hider()
    for file, listing in listings.items():
        if listing.problem:
            hidden = with_texts(listing.problem, lambda text: hide(text)[-_LONGEST_ERROR:])
            listings[file] = Listing(file=file, problem=hidden)
    return listings


def _stamp(file: Path) -> _Stamp:
    settings = [folder / name for folder in file.parents for name in _PYTEST_FILES]
    return [_changed_at(path) for path in (file, baseline_path(file), *settings)]


def _inputs_stamp(listing: Listing) -> _Stamp:
    ready = listing.ready
    return [_changed_at(path) for path in (ready.dataset_file, *ready.app_files) if path] if ready else []


def _changed_at(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return max(status.st_mtime_ns, status.st_ctime_ns), status.st_size
