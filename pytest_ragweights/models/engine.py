"""What a run's scenarios share: the cache, the endpoints and the prompts. It lives on one event loop."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ..core.errors import InputError, JudgeStoppedError
from ..core.util.threads import in_daemon_thread
from .cache import Cache, CacheMode, cache_key
from .compact.prompts import CompactPrompts, load_prompts
from .embeddings import EmbedBatch, Embedder
from .hosted.limits import Caps, Slots
from .hosted.remote import Api, Remote
from .memo import Memo
from .prompts import PromptSet
from .question import Answerer

if TYPE_CHECKING:
    from .hosted.endpoint import Endpoint, Transport


class Model(Protocol):
    """A model that has been chosen. `spec.py` has the kinds."""

    @property
    def name(self) -> str: ...

    @property
    def is_keyless(self) -> bool:
        """Whether it is `lexical` or `local`, which take no request, cost nothing and never vary."""

    @property
    def identity(self) -> Any:
        """All that shapes its replies, for the cache's keys."""

    @property
    def parameters_digest(self) -> str:
        """What to store in place of its parameters, which may hold a secret. It is empty without any."""

    @property
    def base_url(self) -> str:
        """Empty for a model that is behind no endpoint."""

    @property
    def concurrency(self) -> int: ...

    @property
    def settings(self) -> dict[str, Any]:
        """The keys of a `judge` section that were resolved for it."""

    def cost(self, read: float, written: float) -> float | None:
        """Of one request with these tokens, or None if the price is unknown."""

    def missing(self, section: str) -> InputError | None:
        """What this machine lacks to use it, as the model of this section of a scenario."""


class ChatModel(Model, Protocol):
    def answerer(self, engine: "Engine", language: str) -> Answerer: ...


class EmbeddingModel(Model, Protocol):
    def embed_batch(self, engine: "Engine") -> EmbedBatch: ...


class Engine:
    """Creates the endpoints, embedders and prompts of a run, and shares them among its scenarios."""

    def __init__(
        self,
        cache_folder: Path,
        cache_mode: CacheMode,
        slots: Slots,
        *,
        prompt_folder: Path | None = None,
        one_chat_pool: bool = False,
        cache: Cache | None = None,
        retries: bool = True,
        caps: Caps | None = None,
    ) -> None:
        """With `one_chat_pool` the concurrency holds for the whole run, and otherwise for each endpoint."""
        self.cache = cache or Cache(cache_folder, cache_mode)
        self.memo = Memo(self.cache)
        self._retries, self._caps = retries, caps or Caps()
        self._sends_nothing = cache_mode == "only"
        self.slots = slots
        self._prompt_folder = prompt_folder
        self._one_chat_pool = one_chat_pool
        self._prompts: dict[str, PromptSet] = {}
        self.endpoints: dict[str, Endpoint] = {}
        self._embedders: list[tuple[EmbeddingModel, Embedder]] = []
        self._ragas_import: asyncio.Future[None] | None = None

    async def import_ragas(self) -> None:
        """Import RAGAS in a thread, so that the loop meanwhile serves cached samples and the app."""
        if self._ragas_import is None:
            self._ragas_import = asyncio.ensure_future(in_daemon_thread(_import_heavy_modules))
        await asyncio.shield(self._ragas_import)

    def prompts(self, language: str) -> PromptSet:
        if language not in self._prompts:
            self._prompts[language] = PromptSet(language, self._prompt_folder)
        return self._prompts[language]

    def compact_prompts(self, language: str) -> CompactPrompts:
        return load_prompts(language, self._prompt_folder)

    def embedder(self, model: EmbeddingModel) -> Embedder:
        embedder = next((its for known, its in self._embedders if known == model), None)
        if embedder is None:
            embedder = Embedder(model.identity, model.embed_batch(self), self.memo)
            self._embedders.append((model, embedder))
        return embedder

    async def close(self) -> None:
        for endpoint in self.endpoints.values():
            await endpoint.close()
        await self.memo.close()

    def endpoint(self, model: Remote, api: Api, transport: "Callable[[Api], Transport]") -> "Endpoint":
        if self._sends_nothing:
            raise JudgeStoppedError(
                "the verdict is not in the cache, and --rag-cache only sends no request. "
                "Run once with the judge's key and --rag-cache use."
            )
        from .hosted.endpoint import Endpoint

        # It depends on the API key, so that one scenario's wrong key stops no other, and so is never stored.
        name = cache_key(api, model.identity, model.key, model.timeout, model.concurrency, repr(model.prices))
        if name not in self.endpoints:
            place = model.base_url.rstrip("/") or model.name
            pool = api if api == "chat" and self._one_chat_pool else f"{api} {place}"
            self.endpoints[name] = Endpoint(
                model, api, transport(api), self.slots, pool, retries=self._retries, caps=self._caps
            )
        return self.endpoints[name]


def _import_heavy_modules() -> None:
    for name in (".ragas_adapter", ".hosted.chat"):
        import_module(name, __package__)
