"""The `local` judge and embeddings: small models on the CPU. Importing this does not import torch."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from ...core.errors import JudgeError, JudgeStoppedError
from ...metrics.language.sentences import is_mostly_chinese, split_sentences
from .lexical import Finding, LexicalChecker, overlap
from .local_models import EmbeddingModel, EntailmentModel, Inference
from .terms import terms_of

DEFAULT_ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
DEFAULT_EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LIKELY = 0.5
_LONGEST_SHORT_ANSWER = 4  # words

_entailment_models: "dict[str, Batcher[tuple[str, str], Inference]]" = {}
_embedding_models: "dict[str, Batcher[str, list[float]]]" = {}

In = TypeVar("In")
Out = TypeVar("Out")

_MOST_AT_ONCE = 16


class Batcher(Generic[In, Out]):
    """One queue in front of a model, shared by every caller on every event loop.

    It loads the model on first use, then gives it whatever has queued up, always on one thread.
    """

    def __init__(self, load: Callable[[], Callable[[list[In]], list[Out]]]) -> None:
        self._load = load
        self._model: Callable[[list[In]], list[Out]] | None = None
        self._queue: deque[tuple[In, Future[Out]]] = deque()
        self._lock = threading.Lock()
        self._is_working = False

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    async def run(self, inputs: Sequence[In]) -> list[Out]:
        jobs: list[tuple[In, Future[Out]]] = [(value, Future()) for value in inputs]
        with self._lock:
            self._queue.extend(jobs)
            if jobs and not self._is_working:
                self._is_working = True
                # A daemon, so that a download that hangs cannot keep the process from ending.
                threading.Thread(target=self._work, daemon=True, name="ragweights-model").start()
        return await asyncio.gather(*(asyncio.wrap_future(future) for _, future in jobs))

    def _work(self) -> None:
        try:
            model = self._model = self._model or self._load()
        except Exception as error:
            # Everyone who waits hears of it. A later caller tries again: the network may be back.
            while jobs := self._take():
                for _, future in jobs:
                    future.set_exception(JudgeStoppedError(str(error)))
            return
        while jobs := self._take():
            self._answer(model, jobs)

    def _take(self) -> list[tuple[In, Future[Out]]]:
        jobs: list[tuple[In, Future[Out]]] = []
        with self._lock:
            while self._queue and len(jobs) < _MOST_AT_ONCE:
                job = self._queue.popleft()
                if job[1].set_running_or_notify_cancel():
                    jobs.append(job)
            self._is_working = bool(jobs)
        return jobs

    def _answer(self, model: Callable[[list[In]], list[Out]], jobs: list[tuple[In, Future[Out]]]) -> None:
        try:
            answers = list(zip(jobs, model([value for value, _ in jobs]), strict=True))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0][1].set_exception(
                    JudgeError(f"The local model failed: {type(error).__name__}: {error}")
                )
            else:  # One bad input must not spoil its neighbours.
                for job in jobs:
                    self._answer(model, [job])
        else:
            for (_, future), answer in answers:
                future.set_result(answer)


class LocalChecker(LexicalChecker):
    def __init__(self, model: str | None, language: str = "en") -> None:
        super().__init__(language)
        name = model or DEFAULT_ENTAILMENT_MODEL
        self._model = _entailment_models.setdefault(name, Batcher(lambda: EntailmentModel(name)))
        self._is_english_only = model is None

    async def supports(self, statements: Sequence[str], texts: Sequence[str]) -> list[Finding]:
        # All at once, so that the model gets them in one batch.
        return await asyncio.gather(*(self._support(statement, texts) for statement in statements))

    async def _weigh(self, statement: str, texts: Sequence[str]) -> Finding:
        lexical, context = self.check(statement, *texts), "\n".join(texts)
        if self._is_english_only and is_mostly_chinese(statement):
            return lexical._replace(
                reason=self._reasons.join(lexical.reason, self._reasons.say("english_only"))
            )
        shared = overlap(terms_of(statement), *texts)
        if not shared.size or shared.missing_numbers:
            return lexical
        # Part of a sentence is no copy: "It is not true that ..." holds its own opposite.
        if statement in split_sentences(context) or (
            lexical.supported and _is_short_answer(statement, context)
        ):
            if not self._model.is_loaded:  # A misspelt model must not pass on copied answers.
                await self._model.run([("Yes.", "Yes.")])
            return Finding(True, self._reasons.say("copied"))
        [inference] = await self._model.run([(context, statement)])
        if inference.entailment >= _LIKELY:
            return Finding(True, self._reasons.say("entailed", **inference._asdict()))
        finding = "contradicted" if inference.contradiction >= _LIKELY else "not_entailed"
        return Finding(False, self._reasons.say(finding, **inference._asdict()))


def _is_short_answer(statement: str, context: str) -> bool:
    """Whether a text is a bare phrase such as "Alice Moreau".

    It claims nothing that a model could weigh, so it is only looked for.
    """
    return (
        len(statement.split()) <= _LONGEST_SHORT_ANSWER and statement[-1].isalnum() and statement in context
    )


class LocalEmbedder:
    def __init__(self, model: str | None) -> None:
        name = model or DEFAULT_EMBEDDING_MODEL
        self._model = _embedding_models.setdefault(name, Batcher(lambda: EmbeddingModel(name)))

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return await self._model.run(texts)
