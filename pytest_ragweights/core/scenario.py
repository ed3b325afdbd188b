"""A scenario, as its YAML file states it. The descriptions become the editors' JSON Schema."""

import os
import re
from collections.abc import Mapping
from operator import not_
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    WithJsonSchema,
    model_serializer,
    model_validator,
)

from .errors import InputError, Location, Message, error_at
from .expectations import EXPECT_SCHEMA, ExpectationName
from .frozen import Frozen
from .samples import PLANTED_KIND, DocName

KeyPath = tuple[str | int, ...]


def _variable_name(name: str) -> str:
    # Some providers' keys are valid names, but they are long and not in capitals.
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or (len(name) > 30 and not name.isupper()):
        raise ValueError(
            Message("give the name of an environment variable, such as OPENAI_API_KEY, never the key")
        )
    return name


def _endpoint(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(Message("expected a URL such as https://api.openai.com/v1"))
    if parts.username or parts.password or set(parse_qs(parts.query)) - {"api-version"}:
        raise ValueError("a URL may hold no password and no query but api-version; use api_key_env for a key")
    return url


def _without_key(body: dict[str, Any]) -> dict[str, Any]:
    if any(re.fullmatch(r"api[-_]?key|authorization", name, re.IGNORECASE) for name in body):
        raise ValueError("a key here would be copied into every run's snapshot; use api_key_env")
    return body


def _folder_name(name: str) -> str:
    if not name.strip(". ") or re.search(r'[/\\:*?"<>|\x00-\x1f]', name) or len(name.encode()) > 200:
        raise ValueError('it names a folder, so it is at most 200 bytes, with none of / \\ : * ? " < > |')
    return name


def _dataset_form(value: Any) -> Any:
    if isinstance(value, str | Path):
        return {"path": value}
    return {"samples": value} if isinstance(value, list) else value


Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, le=86_400, allow_inf_nan=False)]
Concurrency = Annotated[int, Field(ge=1, le=1024)]
Name = Annotated[str, Field(min_length=1)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
EndpointUrl = Annotated[str, AfterValidator(_endpoint)]
FailOn = Literal["thresholds", "regression"]
JudgeMethod = Literal["ragas", "compact"]
JUDGE_METHODS: tuple[JudgeMethod, ...] = ("ragas", "compact")
Role = Literal[
    "sample_id",
    "question",
    "history",
    "contexts",
    "answer",
    "ground_truth",
    "doc_name",
    "source_chunk_ids",
    "retrieved_doc_names",
    "retrieved_chunk_ids",
    "steps",
]


class Section(Frozen):
    model_config = ConfigDict(extra="forbid")


class DatasetSource(Section):
    path: Path | None = Field(None, description="A CSV, TSV, XLSX, JSON, JSON Lines or Parquet file.")
    samples: tuple[dict[str, Any], ...] | None = Field(None, description="Samples, in place of a file.")
    columns: dict[Role, Name] = Field({}, description="The column, or dotted JSON path, for each role.")
    sheet: Name | None = Field(None, description="The sheet of a workbook.")
    encoding: Name = Field("utf-8", description="The encoding of a text file, such as gb18030.")
    row_per_context: bool = Field(
        False, description="Rows with the same question are one sample, and each holds one of its contexts."
    )


class ThresholdTable(Section):
    sample: dict[str, Share] = Field({}, description="For each sample: weighted_score, or a metric.")
    scenario: dict[str, Share] = Field({}, description="For the means over all samples.")
    docs: dict[DocName, dict[str, Share]] = Field({}, description="For the means over one document.")
    groups: dict[Name, dict[DocName, dict[str, Share]]] = Field(
        {}, exclude_if=not_, description="For the means over the rows with one value in a column."
    )
    coverage: Share | None = Field(None, description="The share of the dataset's rows that must be scored.")


class RegressionSettings(Section):
    min_drop: Share = Field(0.02, description="A smaller drop never fails.")
    alpha: float = Field(0.05, gt=0, lt=1, description="The chance of a false alarm, over all the tests.")
    sample_drop: float = Field(
        0.3, gt=0, le=1, description="With fail_on: regression, a sample fails if it falls by this much."
    )
    draws: int = Field(
        3, ge=1, le=10, description="With fail_on: regression, an online baseline's draws per sample."
    )


class Budgets(Section):
    """Caps on what the app under test may spend, in online mode."""

    latency_p50: Seconds | None = Field(None, description="The most seconds that the median answer takes.")
    latency_p95: Seconds | None = Field(None, description="The most seconds at the 95th percentile.")
    tokens: Weight | None = Field(None, description="The most tokens a question, on average.")
    cost: Weight | None = Field(None, description="The most money a question, on average.")


class Prices(Section):
    input: Weight = Field(description="The price of a million input tokens.")
    output: Weight | None = Field(None, description="Of a million output tokens, which a chat model needs.")
    cached_input: Weight | None = Field(None, description="Of a million that the provider had cached.")


class EndpointSettings(Section):
    base_url: EndpointUrl | None = Field(None, description="An OpenAI-compatible endpoint.")
    api_key_env: VariableName | None = Field(
        "OPENAI_API_KEY",
        description="The variable that holds the key, or null for none. The default goes only to OpenAI or "
        "OPENAI_BASE_URL.",
    )
    extra_body: Annotated[dict[str, Any], AfterValidator(_without_key)] = Field(
        {}, description="Added to each request; null removes a parameter."
    )
    prices: Prices | None = Field(
        None, description="In place of the model's list prices, which are in dollars."
    )

    @model_serializer(mode="wrap")
    def _without_unnamed_key(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Written out and read again, the default would count as named for this endpoint."""
        is_named = "api_key_env" in self.model_fields_set
        return {key: value for key, value in dump(self).items() if is_named or key != "api_key_env"}


class JudgeSettings(EndpointSettings):
    concurrency: Concurrency = Field(
        16, description="The most chat requests in flight. Left out, it starts here and finds the limit."
    )
    timeout: Seconds = Field(120, description="Seconds to wait for one reply.")
    repeats: int = Field(1, ge=1, le=100, description="Independent judgements to average.")


QuestionKind = Literal[
    "fact", "paraphrase", "two_passages", "follow_up", "unanswerable", "planted_instruction"
]
VariationKind = Literal["typos", "informal", "paraphrase", "other_language"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_shares(value: Any) -> Any:
    names = _as_list(value)
    return dict.fromkeys(map(str, names), 1) if isinstance(names, list | tuple) else value


def _with_a_share(shares: dict[str, float]) -> dict[str, float]:
    if not any(shares.values()):
        raise ValueError("name at least one kind, with a share above 0")
    return shares


class GenerationSettings(EndpointSettings):
    """How `ragweights generate` writes the dataset. With no endpoint of its own, it uses the judge's."""

    sources: Annotated[
        tuple[Name, ...],
        Field(min_length=1),
        BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
    ] = Field((), exclude_if=not_, description="The documents: files, folders or globs.")
    count: int = Field(0, ge=1, le=10_000, exclude_if=not_, description="The number of questions from them.")
    model: Name = Field("lexical", description="A chat model, or lexical for a smoke set that needs no key.")
    variations: Annotated[
        tuple[VariationKind, ...],
        BeforeValidator(_as_list, json_schema_input_type=VariationKind | list[VariationKind]),
    ] = Field((), description="The other ways in which to ask each question of the dataset.")
    kinds: Annotated[
        dict[QuestionKind, Weight],
        AfterValidator(_with_a_share),
        BeforeValidator(
            _as_shares,
            json_schema_input_type=QuestionKind | list[QuestionKind] | dict[QuestionKind, Weight],
        ),
    ] = Field(
        {"fact": 4, "paraphrase": 3, "two_passages": 2, "unanswerable": 1},
        description="The kinds of question: a list for equal shares, or each with its share.",
    )
    language: Name | None = Field(None, description="Such as en or zh. By default, each document's own.")
    seed: int = Field(0, description="Another seed picks other passages.")
    concurrency: Concurrency = Field(16, description="The most requests in flight.")
    timeout: Seconds = Field(120, description="Seconds to wait for one reply.")

    @model_validator(mode="after")
    def _has_what_questions_need(self) -> Self:
        given = self.model_fields_set
        if self.sources or self.count or not ("variations" in given or (self.plants and not self.shares)):
            if lacking := [key for key in ("sources", "count", "model") if key not in given]:
                raise ValueError(f"questions from documents need {' and '.join(lacking)}")
            if not (self.shares or self.is_lexical):
                raise ValueError("name another kind besides planted_instruction, or remove sources and count")
        return self

    @property
    def is_lexical(self) -> bool:
        return self.model.casefold() == "lexical"

    @property
    def plants(self) -> bool:
        return bool(self.kinds.get("planted_instruction"))

    @property
    def shares(self) -> dict[str, float]:
        """Of the kinds that are written from the documents."""
        return {kind: share for kind, share in self.kinds.items() if share and kind != PLANTED_KIND}


class AppSettings(Frozen):
    """The keys that every adapter has. The rest, in `model_extra`, belong to its type."""

    model_config = ConfigDict(extra="allow")

    type: Name = Field(
        description="python, fixture, http, openai, dify, ragflow, or a type that a hook adds."
    )
    concurrency: Concurrency = Field(4, description="The most questions that the app gets at once.")
    timeout: Seconds = Field(60, description="Seconds to wait for one answer.")
    traces: bool | Annotated[int, Field(ge=1024, le=65535)] = Field(
        False,
        exclude_if=not_,
        description="Read contexts and steps from the app's spans. A number is the port that they come to.",
    )


class Scenario(Section):
    """A pytest-ragweights scenario. Paths are relative to its file."""

    scenario_name: Annotated[str, AfterValidator(_folder_name)] = Field(
        "", description="The name in reports; by default the file's."
    )
    mode: Literal["offline", "online"] = Field(
        "offline", description="offline: the dataset has the answers. online: app_adapter produces them."
    )
    dataset: Annotated[
        DatasetSource,
        BeforeValidator(_dataset_form, json_schema_input_type=str | DatasetSource | list[dict[str, Any]]),
    ] = Field(description="A file, a file with options, or a list of samples.")
    app_adapter: AppSettings | None = Field(None, description="How to ask the app, in online mode.")
    judge_model: Name | None = Field(
        None, description="A chat model, python:MODULE:FUNCTION, lexical, local or local:NAME."
    )
    embedding_model: Name | None = Field(
        None, description="An embedding model, python:MODULE:FUNCTION, local or local:NAME."
    )
    judge_language: Name | None = Field(None, description="The language of the judge's prompts: en or zh.")
    judge_method: JudgeMethod | None = Field(
        None, description="ragas, the default, sends RAGAS's prompts. compact takes a fifth of the requests."
    )
    metrics: tuple[str, ...] = Field((), description="The metrics to score. Expectations alone need none.")
    rubrics: dict[Name, Name] = Field(
        {}, description="More metrics: by name, a sentence that the LLM judge holds each answer to."
    )
    expect: Annotated[dict[ExpectationName, Any], WithJsonSchema(EXPECT_SCHEMA)] = Field(
        {}, description="What every answer must meet. A row's own expect_ column wins."
    )
    metric_weights: dict[str, Weight] = Field({}, description="Unlisted metrics weigh 1.")
    doc_weights: dict[DocName, Weight] = Field({}, description="By doc_name or glob. Others weigh 1.")
    groups: Annotated[tuple[Name, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])] = (
        Field((), description="Columns whose values are summed up and tested as documents are.")
    )
    output_dir: Path | None = Field(None, description="By default rag-runs, in pytest's rootdir.")
    optimization_advisor: bool = Field(False, description="Write advice.md.")
    thresholds: ThresholdTable = Field(default_factory=ThresholdTable)
    budgets: Budgets = Field(default_factory=Budgets)
    known_failures: tuple[str, ...] = Field((), description="Ids of samples that are expected to fail.")
    sparse_metrics: tuple[str, ...] = Field(
        (),
        description="Metrics that may have a threshold though they apply to few rows.",
    )
    fail_on: FailOn = Field(
        "thresholds",
        description="By default regression, where there is a baseline and nobody set a sample threshold.",
    )
    must_pass: tuple[str, ...] = Field(
        (), description="Ids of samples that fail_on: regression still holds to the sample thresholds."
    )
    regression: RegressionSettings = Field(default_factory=RegressionSettings)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)
    embeddings: EndpointSettings = Field(
        default_factory=EndpointSettings, description="By default, the judge's endpoint."
    )
    generation: GenerationSettings | None = Field(None, description="Write the dataset from documents.")

    _path: Path = PrivateAttr(Path("scenario"))
    _lines: Mapping[KeyPath, int] = PrivateAttr({})

    @property
    def path(self) -> Path:
        """The file that it was read from."""
        return self._path

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.groups, *self.thresholds.groups)))

    def place(self, *keys: str | int) -> str:
        """`file:line` of a key, or of the nearest one around it."""
        return str(self.location(*keys))

    def file_in(self, rootdir: Path) -> str:
        return Path(os.path.relpath(self.path, rootdir)).as_posix()

    def output_dir_in(self, rootdir: Path) -> Path:
        return self.output_dir or rootdir / "rag-runs"

    def location(self, *keys: str | int) -> Location:
        return place_of(self._path, self._lines, keys)

    def error(self, keys: KeyPath, problem: str, remedy: str = "") -> InputError:
        return error_at(self.location(*keys), dotted(keys), problem, remedy)


def place_of(path: Path, lines: Mapping[KeyPath, int], keys: KeyPath) -> Location:
    while keys and keys not in lines:
        keys = keys[:-1]
    return Location(path, lines[keys] if keys else None)


def dotted(keys: KeyPath) -> str:
    return ".".join(key for key in keys if isinstance(key, str))
