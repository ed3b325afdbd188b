"""A sample, a dataset of them, and its columns by name, for an app's placeholders and `--rag-where`."""

from collections.abc import Callable, Iterable
from operator import attrgetter, not_
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field

from .app_usage import AppUsage
from .frozen import Frozen
from .steps import Step, as_text
from .turns import Turn, in_context
from .util.dotted_paths import cell_items
from .util.text import clip, normal_name

_LONGEST_PHRASE = 20  # a context this short may stand in a tool's result by chance

DocName = Annotated[str, AfterValidator(normal_name)]

# scores.csv: SAMPLE_COLUMNS, any SOURCE_COLUMNS in use, the metadata, the metrics, RESULT_COLUMNS.
SAMPLE_COLUMNS = ("sample_id", "question", "contexts", "answer", "ground_truth", "doc_name")
SOURCE_COLUMNS = ("source_chunk_ids", "retrieved_doc_names", "retrieved_chunk_ids")
LATENCY_COLUMN = "app_latency"  # only in online mode
HISTORY_COLUMN = "question_history"
# These stand only where some sample has a value for them.
OCCASIONAL_COLUMNS = (
    *("app_input_tokens", "app_output_tokens", "app_tokens", "app_cost", "app_currency"),
    *("app_reasoning", HISTORY_COLUMN, "app_declined", "unmet_expectations"),
    *("overruled_metrics", "overruled_from", "overrule_notes", "overrules_lapsed"),
)
RESULT_COLUMNS = (
    *("weighted_score", "sample_weight", "error", "judge_model", "embedding_model", "run_id"),
    LATENCY_COLUMN,
    *OCCASIONAL_COLUMNS,
)
VARIATION, VARIATION_OF = "variation", "variation_of"  # the columns of a variation's kind, and its original
PLANTED_KIND = "planted_instruction"


_TEXT_ROLES = ("sample_id", "question", "answer", "ground_truth", "doc_name")


class Context(Frozen):
    """One retrieved passage, and where it came from if that is known."""

    text: str
    doc_name: DocName = ""
    chunk_id: str = ""


class Sample(Frozen):
    """One question, with its ground truth and all that the app said to it in one draw.

    A text or list that is absent is empty. What may be unknown is None.
    """

    sample_id: str
    question: str
    contexts: tuple[Context, ...] = ()
    answer: str = ""
    ground_truth: str = ""
    doc_name: DocName = ""
    source_chunk_ids: tuple[str, ...] = ()
    metadata: dict[str, str] = Field(default_factory=dict)
    # Why the row cannot be used, with its file and row number. Such a row is an error, never dropped.
    problem: str = ""
    # The seconds that the app took, and what it spent. They are stored in the SampleResult.
    latency: float | None = Field(None, exclude=True)
    usage: AppUsage | None = Field(None, exclude=True)
    marked_answer: str = Field("", exclude=True)  # with the citation marks that an adapter took out
    # Whether the answer declines, where an LLM was asked. Otherwise the rules say.
    declines: bool | None = Field(None, exclude=True)
    # Those below are not written where empty, so that other samples keep their keys in the cache.
    history: tuple[Turn, ...] = Field((), exclude_if=not_)  # the turns before the question, oldest first
    reasoning: str = Field("", exclude_if=not_)  # what the app thought before it answered; never judged
    steps: tuple[Step, ...] | None = Field(None, exclude_if=lambda steps: steps is None)  # in order
    extra: dict[str, Any] = Field(default_factory=dict, exclude_if=not_)  # whatever else it returned, as JSON
    digest: str = Field(
        "", exclude_if=not_
    )  # of the row as it was written, where a secret in it is now hidden

    @property
    def question_in_context(self) -> str:
        """The question as a judge reads it: after the last turns, if it is part of a conversation."""
        return in_context(self.history, self.question)

    @property
    def variation_of(self) -> str:
        return normal_name(self.metadata.get(VARIATION_OF, "").strip())

    @property
    def family(self) -> str:
        """The id that an original and its variations share, under which they count once."""
        return self.variation_of or self.sample_id

    @property
    def is_planted(self) -> bool:
        return self.metadata.get("kind") == PLANTED_KIND

    def groups(self, columns: Iterable[str]) -> tuple[str, ...]:
        """Its groups, each as COLUMN=VALUE. An empty cell is in none, and a list in several."""
        cells = ((name, self.metadata.get(name, self.metadata.get(f"input.{name}", ""))) for name in columns)
        values = ((name, normal_name(item.strip())) for name, cell in cells for item in cell_items(cell))
        return tuple(dict.fromkeys(f"{name}={value}" for name, value in values if value))

    @property
    def passages(self) -> list[Context]:
        """The contexts that count as retrieved. One with no text does not, whatever its label says."""
        return [context for context in self.contexts if context.text.strip()]

    @property
    def context_texts(self) -> list[str]:
        """The passages that a judge can read."""
        return [context.text for context in self.passages]

    @property
    def tool_results(self) -> tuple[Context, ...]:
        """What the tools returned beyond the contexts, each as a passage that is named after its tool."""
        found = []
        for step in self.steps or ():
            result = whole = step.tool_result.strip()
            for text in self.context_texts if result else ():
                result = result.replace(text, "") if len(text) > _LONGEST_PHRASE else result
            if result.strip() and not any(text.endswith(f"): {whole}") for text in self.context_texts):
                call = f"{step.name}({clip(as_text(step.input), 200)})"
                found.append(Context(text=f"{call}: {result.strip()}", doc_name=step.name))
        return tuple(dict.fromkeys(found))

    def with_tool_results(self) -> Self:
        """The sample with all that may back its answer as contexts. The retrieved ones keep their numbers."""
        results = self.tool_results
        return (
            self.model_copy(update={"contexts": (*self.contexts, *results), "steps": None})
            if results
            else self
        )


class Dataset(Frozen):
    samples: tuple[Sample, ...]
    # The column that fills each role that the file has, such as {"answer": "response"}.
    columns: dict[str, str]
    notes: tuple[str, ...] = ()  # warnings about how the file was read
    row_numbers: tuple[int, ...] = ()  # of each sample, as the file was read


ColumnReader = Callable[[Sample], str]


def column_readers(dataset: Dataset) -> dict[str, ColumnReader]:
    """For each column, a function that gives a sample's cell. A role also has its name in the file."""
    roles = [role for role in _TEXT_ROLES if role in dataset.columns or role in ("sample_id", "question")]
    readers: dict[str, ColumnReader] = {role: attrgetter(role) for role in roles}
    readers |= {dataset.columns[role]: readers[role] for role in roles if role in dataset.columns}
    names = dict.fromkeys(name for sample in dataset.samples for name in sample.metadata)
    readers |= {name: _metadata_reader(name) for name in names}
    for name in names:  # a column that has the name of a result is carried as `input.NAME`
        readers.setdefault(name.removeprefix("input."), readers[name])
    return readers


def _metadata_reader(name: str) -> ColumnReader:
    return lambda sample: sample.metadata.get(name, "")
