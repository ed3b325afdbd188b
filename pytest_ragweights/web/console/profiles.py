"""Named LLM profiles: storing, testing and applying them. Their file names keys' variables, never keys."""

import asyncio
import hashlib
import json
import os
import re
import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Request
from pydantic import AfterValidator, StringConstraints

from ...core.errors import InputError, Location, Message
from ...core.scenario import EndpointUrl, Section, VariableName
from ...core.util.files import write_atomically
from ...models.choice import EXAMPLE_MODEL, is_same_endpoint
from ...models.own_client import runs_code
from ...project.validation import validate
from ..roots import is_within
from .catalog import Catalog
from .editing import REMOVED, Editor, Fields, Saved
from .generating import generating_scenario
from .listing import ScenarioDetails, key_hider
from .problems import Json, Rejection, problem_of

PROFILES_FILE = "ragweights-profiles.json"
PROFILES_FORMAT = 1
MOST_PROFILES = 100

_SHORTEST_KEY = 16  # a local server's key may be a word such as "ollama", which is also a fine name
_HIDDEN = re.compile(r"\$\{\w+\}|\*{3}")
# A variable's name is words. A key has a long run of hexadecimal digits, or of letters mixed with digits.
_RANDOM = re.compile(r"[0-9A-Fa-f]{16}|[A-Za-z0-9]{32}|(?=(?:[A-Za-z]*\d){3})[A-Za-z0-9]{16}")
TEST_SECONDS = 20

Use = Literal["judge", "answering", "dataset"]

_KEYLESS = "lexical"


def _hosted_model(name: str) -> str:
    if re.fullmatch(r"lexical|local(:.*)?", name, re.IGNORECASE):
        raise ValueError(
            Message("a profile names a model behind an endpoint; set a keyless judge in the scenario")
        )
    # An adapter would expand ${NAME}, and so hand a variable's value to the app. A function's name runs code.
    if "${" in name or not name.isprintable() or runs_code(name):
        raise ValueError(Message("expected a model's name, such as {0}", EXAMPLE_MODEL))
    return name


_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class Profile(Section):
    name: _Line
    model: Annotated[_Line, AfterValidator(_hosted_model)]
    base_url: EndpointUrl
    api_key_env: VariableName | None

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


class _Stored(Section):
    format: int
    profiles: tuple[Profile, ...]


def checked_profile(data: Any) -> Profile:
    profile = validate(Profile, data, lambda _: "")
    hide = key_hider(variables=[profile.api_key_env])
    for field, text in profile:
        is_random = field == "api_key_env" and text and text not in os.environ and _RANDOM.search(text)
        if is_random or (text and len(text) - len(_HIDDEN.sub("", hide(text))) >= _SHORTEST_KEY):
            raise Rejection("looksLikeKey", field)
    return profile


class Profiles:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / PROFILES_FILE
        self._lock = threading.Lock()

    def all(self) -> list[Profile]:
        if not is_within(self._file, self._folder):
            raise Rejection("linkOutside", PROFILES_FILE, status=409)
        try:
            data = json.loads(self._file.read_bytes())
        except FileNotFoundError:
            return []
        except (ValueError, RecursionError) as error:
            raise InputError(
                Message("is damaged: {0}.", error), file=Path(PROFILES_FILE), remedy="Fix it, or delete it."
            ) from None
        found = data.get("format") if isinstance(data, dict) else None
        if found != PROFILES_FORMAT:
            raise InputError(
                f"has format {found!r}; this release reads format {PROFILES_FORMAT}.",
                file=Path(PROFILES_FILE),
                remedy="Upgrade pytest-ragweights, or delete the file.",
            )
        return list(validate(_Stored, data, lambda _: Location(Path(PROFILES_FILE))).profiles)

    def named(self, name: str, revision: str | None = None) -> Profile:
        """The profile of this name. `revision` is that of the profile which the user saw."""
        profile = next((profile for profile in self.all() if profile.name == name), None)
        if profile is None:
            raise Rejection("noProfile", status=404)
        if revision not in (None, profile.revision):
            raise Rejection("profileChanged", status=409)
        return profile

    def save(self, profile: Profile, replaces: str | None, revision: str | None) -> None:
        with self._lock:
            profiles = self.all()
            if any(other.name == profile.name != replaces for other in profiles):
                raise Rejection("profileExists", status=409)
            if replaces is not None:
                profiles[profiles.index(self.named(replaces, revision))] = profile
            elif len(profiles) < MOST_PROFILES:
                profiles.append(profile)
            else:
                raise Rejection("tooManyProfiles", MOST_PROFILES)
            self._write(profiles)

    def delete(self, name: str, revision: str | None) -> None:
        with self._lock:
            unwanted = self.named(name, revision)
            self._write([profile for profile in self.all() if profile != unwanted])

    def _write(self, profiles: list[Profile]) -> None:
        stored = _Stored(format=PROFILES_FORMAT, profiles=tuple(profiles))
        write_atomically(self._file, stored.model_dump_json(indent=2) + "\n")


def add_profile_routes(router: APIRouter, catalog: Catalog, editor: Editor) -> None:
    profiles = Profiles(catalog.folder)

    @router.get("/profiles")
    def list_profiles() -> list[Json]:
        return [
            dict(profile)
            | {"has_key": bool(os.environ.get(profile.api_key_env or "", "").strip())}
            | {"revision": profile.revision}
            for profile in profiles.all()
        ]

    @router.put("/profiles")
    def save_profile(
        fields: Annotated[Json, Body()], replaces: str | None = None, revision: str | None = None
    ) -> list[Json]:
        profiles.save(checked_profile(fields), replaces, revision)
        return list_profiles()

    @router.delete("/profiles")
    def delete_profile(name: str, revision: str | None = None) -> list[Json]:
        profiles.delete(name, revision)
        return list_profiles()

    @router.post("/profiles/test")
    async def test_profile(name: str, request: Request) -> Json:
        """Try a profile's model. When the page cancels the call, the model's request ends too."""
        from ...models.probe import probe  # brings aiohttp

        profile = profiles.named(name)
        asking = asyncio.create_task(
            probe(profile.model, base_url=profile.base_url, api_key_env=profile.api_key_env)
        )
        leaving = asyncio.create_task(_until_gone(request))
        try:
            await asyncio.wait([asking, leaving], timeout=TEST_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            is_unanswered = asking.cancel()
        hide = key_hider(variables=[profile.api_key_env])
        if is_unanswered:
            late = Rejection("testTimedOut", TEST_SECONDS, status=504)
            return {"ok": False, "message": str(late), "problem": problem_of(late)}
        ok, message = asking.result()
        return {"ok": ok, "message": hide(message), "problem": None if ok else problem_of(message, hide)}

    @router.post("/profiles/apply")
    def apply_profile(
        use: Use, path: str, revision: str, name: str | None = None, profile_revision: str | None = None
    ) -> Saved:
        """Put a profile's model into a scenario.

        With no `name`, it sets what needs no profile. A change that breaks the scenario is taken back.
        """
        profile = None if name is None else profiles.named(name, profile_revision)
        if use == "dataset":  # it may have no dataset yet, and so not be ready
            scenario = generating_scenario(catalog, path)
            return editor.save(scenario.path, revision, dataset_fields(profile), scenario.metrics)
        file, ready = catalog.ready(path)
        saved = editor.save(file, revision, fields_for(profile, use, ready), ready.setup.metric_names)
        # Only the keyless judge and the app's own model can be too little for a scenario.
        if saved.patched and profile is None:
            listing = catalog.listing(path)
            new_fault = listing.ready and not ready.app_problem and listing.ready.app_problem
            if problem := listing.problem or new_fault:
                editor.undo(file, saved.revision)
                raise Rejection("wouldBreak", cause=problem)
        return saved


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def fields_for(profile: Profile | None, use: Use, ready: ScenarioDetails) -> Fields:
    """The scenario's fields that applying a profile sets.

    With no profile, the judge is `lexical` and the app chooses its own model.
    """
    if use == "judge":
        model = profile.model if profile else _KEYLESS
        if (forced := ready.models.forced_judge) not in (None, model):
            raise Rejection("judgeOverridden", str(forced), status=409)
        if profile is None:
            return {"judge_model": model}
        endpoint = {"judge.base_url": profile.base_url, "judge.api_key_env": profile.api_key_env}
        pins = {} if is_same_endpoint(profile.base_url, ready.judge_url) else ready.key_pins
        return {"judge_model": model, **endpoint, **pins}
    if not ready.models.takes_answering_model:
        raise Rejection("takesNoModel")
    return {"app_adapter.static_kwargs.model": profile.model if profile else REMOVED}


def dataset_fields(profile: Profile | None) -> Fields:
    """The fields that a profile sets in a scenario that generates its dataset."""
    if profile is None:
        return {"generation.model": _KEYLESS}
    return {f"generation.{key}": getattr(profile, key) for key in ("model", "base_url", "api_key_env")}
