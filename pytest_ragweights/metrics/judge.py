"""What a metric may ask of the scenario's judge. The `models` package implements these protocols."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from ..core.results import MetricResult
from ..core.samples import Sample
from .facts import Facts

if TYPE_CHECKING:
    from .metric import Metric

M = TypeVar("M", bound=BaseModel)


class Judge(Protocol):
    """The scenario's models. Every request is cached, retried, and counted against the run's limits."""

    @property
    def language(self) -> str:
        """The scenario's `judge_language`, such as `en` or `zh`."""

    async def ask(self, prompt: str, model: type[M]) -> M:
        """The chat model's reply to `prompt`, as an instance of the pydantic `model`.

        A reply that `model` rejects is asked for again. If the judge fails, the sample is an error.
        """

    async def embed(self, *texts: str) -> list[list[float]]:
        """The embedding model's vector for each text."""


class FullJudge(Judge, Protocol):
    """The judge as `Metric.measure` gets it. A user's `score` function gets only a `Judge`."""

    async def score_with_ragas(self, metric: "Metric", sample: Sample) -> MetricResult:
        """Run `metric.prefetch`, and then the RAGAS class that `metric.ragas` names."""

    def facts(self, sample: Sample) -> Facts | None:
        """The sample's facts if the method is compact or the judge is keyless, and otherwise None."""


class RagasPrompts(Protocol):
    """Asks a RAGAS metric's prompts exactly as RAGAS will, so that it finds the replies waiting."""

    @property
    def metric(self) -> Any:
        """RAGAS's metric object, whose attributes are the prompts."""

    async def ask(self, prompt: Any, **inputs: Any) -> Any:
        """The reply to one of the prompts."""

    async def split_answer(self, prompt: Any, answer: str, /, **inputs: Any) -> list[str]:
        """The answer's statements. Raises NoClaimError if it has none."""

    async def split_ground_truth(self, prompt: Any, truth: str, /, **inputs: Any) -> list[str]:
        """The ground truth's statements, of which there is at least one."""

    async def embed(self, *texts: str) -> list[list[float]]:
        """The embedding model's vector for each text."""


class NoClaimError(Exception):
    """The answer holds no statement to judge."""


class Requests(NamedTuple):
    """The requests for one score. Each is named by what goes into it, so that shared ones count once."""

    chats: Sequence[Hashable] = ()
    texts: Sequence[str] = ()  # to embed
    written_texts: Sequence[Hashable] = ()  # to embed, once the chat model has written them
