"""A scenario made ready to run: its dataset read, its models chosen and its thresholds merged."""

import hashlib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..apps import App, Inputs, check_app, open_app
from ..core.baseline import Baseline, ChosenBaselines
from ..core.errors import InputError, Message, MissingModelError, shown
from ..core.expectations import JUDGED_EXPECTATIONS, WITHOUT_ANSWER, ExpectationName
from ..core.findings import Finding
from ..core.overrules import by_sample
from ..core.results import DEFAULT_SOURCE, MetricInfo, Setup
from ..core.samples import Dataset, Sample
from ..core.scenario import Scenario
from ..metrics.budgets import budgets_of
from ..metrics.expectations.columns import expectation_of
from ..metrics.expectations.reading import ExpectationReader
from ..metrics.language.refusals import is_refusal
from ..metrics.language.sentences import is_mostly_chinese
from ..metrics.metric import Metric
from ..metrics.outcomes import APP_PARTS
from ..metrics.rubric import Rubric
from ..metrics.thresholds import Layer, merge_thresholds
from ..metrics.weights import resolve_weight
from ..models.choice import JudgeConfig, checked_method, choose, keyless_model, where_chosen
from ..models.compact.prompts import load_prompts
from ..models.hosted.limits import NO_PRICE
from ..models.hosted.remote import Remote
from ..models.prompts import resolve_language
from ..models.spec import JudgeSpec
from ..project.datasets import load_dataset
from ..project.datasets.columns import roles_among
from ..project.overrules_file import orphan_warnings, overrules_path, read_decisions
from ..project.scenario_file import build_scenario
from ..project.yaml_file import Document
from .fit import check_expectations, check_expectations_judge, check_fit
from .options import RunOptions

CHINESE_DATA_NOTE = (
    "The data is mostly Chinese, but the judge gets English prompts. "
    "Set `judge_language: zh`, or pass --rag-judge-language zh."
)
_LANGUAGE_SAMPLES = 200


@dataclass(frozen=True)
class Goalposts:
    """What a branch has changed since the source that --rag-baseline names, and nobody has accepted."""

    findings: tuple[Finding, ...] = ()  # those that need no draw
    plan: "Plan | None" = None  # the source's rows, judged as it judges them, if that differs
    moved: tuple[str, ...] = ()  # the keys that differ
    asked: frozenset[str] = frozenset()  # the rows of that plan which this one lacks


@dataclass(frozen=True)
class Plan:
    scenario: Scenario  # with the models and the language that were chosen
    dataset: Dataset
    metrics: tuple[Metric, ...]
    judge: JudgeSpec
    setup: Setup
    options: RunOptions
    warnings: tuple[str, ...]
    expectations: ExpectationReader
    expected: frozenset[ExpectationName]  # the kinds that some row has
    # Some row says whether to decline, by its column or its ground truth, and an LLM can read the answers.
    asks_about_refusals: bool = False
    folder_name: str = ""  # of its runs, where that is not the scenario's name
    baselines: ChosenBaselines = field(default_factory=ChosenBaselines)
    baseline: Baseline | None = None  # the deciding one; under --rag-where, its part for these rows
    baseline_warnings: tuple[str, ...] = ()
    goalposts: Goalposts | None = None
    origin: Path | None = None  # where that source has this scenario's baseline, or would have it

    def against(self, baselines: ChosenBaselines) -> "Plan":
        use = "stored" if self.options.update_baseline else "compared" if baselines.deciding else "none"
        scenario, sources = self.scenario, [limit.source for limit in self.setup.thresholds.sample.values()]
        if use != "none" and "fail_on" not in scenario.model_fields_set and sources == [DEFAULT_SOURCE]:
            scenario = scenario.model_copy(update={"fail_on": "regression"})
        digest = baselines.deciding._digest if baselines.deciding else ""
        update = {"baseline_use": use, "baseline_digest": digest, "fail_on": scenario.fail_on}
        setup = self.setup.model_copy(update=update)
        return replace(self, scenario=scenario, setup=setup, baselines=baselines, baseline=baselines.deciding)

    @property
    def output_dir(self) -> Path:
        return self.scenario.output_dir_in(self.options.rootdir)

    @property
    def needs(self) -> set[str]:
        """The parts of a sample that the metrics and expectations read."""
        needs = {need for metric in self.metrics for need in metric.needs}
        return needs | {"answer"} if self.expected - WITHOUT_ANSWER else needs

    @property
    def expects_refusals(self) -> bool:
        return "refusal" in self.expected

    def open_app(self) -> App:
        """Import the app of an online scenario, and read its variables."""
        options, needs = self.options, self.needs
        return open_app(self.scenario, options.app_types, options.rootdir, needs, _app_inputs(self.dataset))

    @property
    def runs_folder(self) -> Path:
        return self.output_dir / (self.folder_name or self.scenario.scenario_name)

    def missing(self) -> InputError | None:
        """What this machine lacks to run it. Listing and checking scenarios need no judge and no key."""
        for use, model, key, section, how in (
            ("llm", self.judge.llm, "judge_model", "judge", "a chat model, or `lexical` for a smoke check"),
            ("embeddings", self.judge.embedder, "embedding_model", "embeddings", "a hosted one, or `local`"),
        ):
            users = [metric.name for metric in self.metrics if use in metric.uses]
            judged = [f"expect_{name}" for name in JUDGED_EXPECTATIONS if name in self.expected]
            users += judged if use == "llm" else []
            problem: InputError | None = None
            if users and model is None:
                if use == "llm" and (judged or self.scenario.rubrics):
                    how = "a chat model"
                problem = MissingModelError(
                    Message("none is named, and {0} needs one.", users[0]),
                    remedy=f"Name {how}: in the scenario, with --rag-{key.replace('_', '-')}, "
                    f"or in RAGAS_{key.upper()}.",
                )
            elif model and self.options.cache_mode != "only":
                problem, written = model.missing(section), int(use == "llm")
                if not problem and self.options.max_cost is not None and model.cost(1, written) is None:
                    remedy = f"For example, `{section}: {{prices: {{input: 0.1, output: 0.5}}}}`."
                    if isinstance(model, Remote) and not model.takes_list_price:
                        remedy += " No list price is added to the other model's `prices`."
                    problem = InputError(f"{model.name}: {NO_PRICE}", remedy=remedy)
            if problem:
                return problem.replace(**self.scenario.location(key)._asdict(), place=key)
        return None


def make_plan(
    scenario: Scenario,
    options: RunOptions,
    *,
    dataset: Dataset | None = None,
    overrules: Path | None = None,
    judges_refusals: bool | None = None,
    is_open_ended: bool = False,
) -> Plan:
    """Read a scenario's dataset, check all of its input, and choose its models and thresholds.

    `overrules` is a file of reviewers' decisions, in place of the one beside the scenario.
    `judges_refusals` takes an LLM that is named even if no metric needs it. By default `expect_refusal` does.
    With `is_open_ended`, more rows will come, so what these lack is no fault of the dataset.
    """
    rubrics = {name: Rubric.of(name, sentence) for name, sentence in scenario.rubrics.items()}
    if taken := sorted(rubrics.keys() & options.metrics.keys()):
        raise scenario.error(("rubrics", taken[0]), "a metric has this name.", remedy="Choose another.")
    known = {**options.metrics, **rubrics}
    metrics = tuple(known[name] for name in scenario.metrics)
    if dataset is None:
        dataset = load_dataset(scenario, known)
        if scenario.generation and scenario.dataset.path:
            from ..generation.stale_rows import with_stale_rows

            dataset = with_stale_rows(scenario, dataset)
    expectations = ExpectationReader(scenario, {need for metric in metrics for need in metric.needs})
    expected = check_expectations(scenario, dataset, expectations)
    if judges_refusals is None:
        judges_refusals = "refusal" in expected
    scenario, judge = _choose_judge(scenario, metrics, options, expected, judges_refusals)
    check_expectations_judge(scenario, expected, judge)
    if scenario.mode == "online":
        check_app(scenario, options.app_types, _app_inputs(dataset))
    own_mode = scenario.fail_on if "fail_on" in scenario.model_fields_set else options.default_fail_on
    if chosen_mode := options.fail_on or own_mode:
        scenario = scenario.model_copy(update={"fail_on": chosen_mode})
    misfits = [] if is_open_ended else check_fit(scenario, dataset, metrics)
    warnings = [*misfits, *orphan_warnings(scenario.path)]
    own = Layer(scenario.thresholds, lambda keys: scenario.place("thresholds", *keys))
    layers = [*options.thresholds, own, *options.default_thresholds(scenario)]
    groups = tuple(
        dict.fromkeys([*scenario.groups, *(name for layer in layers for name in layer.table.groups)])
    )
    thresholds = merge_thresholds(
        layers,
        scenario.metrics,
        [metric.name for metric in metrics if not metric.higher_is_better],
        {name for s in dataset.samples for name in (s.doc_name, *s.groups(groups))},
    )
    setup = Setup(
        scenario_name=scenario.scenario_name,
        scenario_file=scenario.file_in(options.rootdir),
        mode=scenario.mode,
        judge_model=scenario.judge_model,
        embedding_model=scenario.embedding_model,
        judge_language=judge.language,
        judge_method=judge.method,
        keyless_version=judge.llm.identity if judge.llm and judge.is_keyless else None,
        judge_parameters=judge.llm.parameters_digest if judge.llm else "",
        embedding_parameters=judge.embedder.parameters_digest if judge.embedder else "",
        endpoints={
            key: hashlib.sha256(model.base_url.rstrip("/").encode()).hexdigest()[:12]
            for key, model in judge.models.items()
            if model.base_url
        },
        repeats=judge.repeats,
        metrics=tuple(
            MetricInfo(
                name=metric.name,
                weight=resolve_weight(scenario.metric_weights, metric.name),
                higher_is_better=metric.higher_is_better,
            )
            for metric in metrics
        ),
        rubrics=scenario.rubrics,
        metric_weights=scenario.metric_weights,
        doc_weights=scenario.doc_weights,
        groups=groups,
        thresholds=thresholds,
        budgets=budgets_of(scenario),
        known_failures=frozenset(scenario.known_failures),
        sparse_metrics=frozenset(scenario.sparse_metrics),
        fail_on=scenario.fail_on,
        must_pass=frozenset(scenario.must_pass),
        regression=scenario.regression,
        optimization_advisor=scenario.optimization_advisor,
        total_samples=len(dataset.samples),
        decisions=by_sample(read_decisions(overrules or overrules_path(scenario.path))),
        notes=(*warnings, *([CHINESE_DATA_NOTE] if _wants_chinese(judge, dataset) else [])),
    )
    asks = judge.has_llm and (
        "refusal" in expected or any(is_refusal(s.ground_truth) for s in dataset.samples)
    )
    return Plan(
        scenario, dataset, metrics, judge, setup, options, tuple(warnings), expectations, expected, asks
    )


def plan_for_sample(
    name: str, sample: Sample, settings: Mapping[str, Any], options: RunOptions, **how: Any
) -> Plan:
    """A plan for one answer that no file holds. `settings` has a scenario's keys; errors name `name`."""
    document = Document({**settings, "dataset": []}, {})
    scenario = build_scenario(document, Path(name), options.metrics)
    dataset = Dataset(samples=(sample,), columns={part: part for part in APP_PARTS})
    plan = make_plan(scenario, options, dataset=dataset, **how)
    if problem := plan.missing():
        raise problem
    return plan


def _app_inputs(dataset: Dataset) -> Inputs:
    inputs = Inputs.of(dataset)
    in_roles = {*dataset.columns.values(), *(name for name in inputs.columns if roles_among([name], {}))}
    return replace(
        inputs,
        withheld=in_roles
        | {name for name in inputs.columns if name.startswith("expect_") or expectation_of(name)},
    )


def _choose_judge(
    scenario: Scenario,
    metrics: Sequence[Metric],
    options: RunOptions,
    expected: Collection[ExpectationName],
    judges_refusals: bool,
) -> tuple[Scenario, JudgeSpec]:
    language = choose(scenario, "judge_language", options.judge_language)
    try:
        language = resolve_language(language or "en", options.prompt_folder)
    except InputError as error:
        raise where_chosen(error, scenario, "judge_language", options.judge_language) from None
    uses = {use for metric in metrics for use in metric.uses}
    uses |= {"llm" for name in JUDGED_EXPECTATIONS if name in expected}
    llm_name = choose(scenario, "judge_model", options.judge_model)
    if "llm" not in uses and not (judges_refusals and llm_name and not keyless_model(llm_name, [])):
        llm_name = None
    embedder_name = choose(scenario, "embedding_model", options.embedding_model)
    embedder_name = embedder_name if "embeddings" in uses else None

    config = JudgeConfig.of(scenario, options.concurrency, options.rootdir)
    llm = config.chat_model(llm_name) if llm_name else None
    embedder = config.embedding_model(embedder_name) if embedder_name else None
    if embedder and embedder.name == "lexical" and (problem := embedder.missing("embeddings")):
        raise where_chosen(problem, scenario, "embedding_model", options.embedding_model)
    is_keyless = bool(llm and llm.is_keyless)
    for index, metric in enumerate(metrics):
        if is_keyless and metric.needs_chat_model:
            raise scenario.error(
                ("metrics", index),
                Message("{0} needs an LLM, and the judge is `{1}`.", metric.name, llm_name),
                remedy="Name a chat model as judge_model, or remove the metric.",
            )
    chosen = {"judge_model": llm_name, "embedding_model": embedder_name, "judge_language": language}
    method = checked_method(choose(scenario, "judge_method", options.judge_method))
    # `lexical` and `local` make no request to save, so a smoke check of a compact scenario just works.
    chosen["judge_method"] = method = "ragas" if is_keyless else method
    if method == "compact":
        try:
            load_prompts(language, options.prompt_folder)
        except InputError as error:
            raise scenario.error(("judge_method",), " ".join(str(error).splitlines())) from None
    repeats = scenario.judge.repeats if llm and not is_keyless else 1
    return scenario.model_copy(update=chosen), JudgeSpec(llm, embedder, language, repeats, method)


def _wants_chinese(judge: JudgeSpec, dataset: Dataset) -> bool:
    if not judge.has_llm or judge.language != "en":
        return False
    samples = dataset.samples[:: max(1, len(dataset.samples) // _LANGUAGE_SAMPLES)]
    return 2 * sum(is_mostly_chinese(f"{s.question} {s.answer}") for s in samples) > len(samples)


def check_folder_name(plan: Plan) -> None:
    """Raise if the file system's encoding cannot spell the folder of the scenario's runs."""
    folder = plan.runs_folder
    try:
        os.fsencode(folder)
    except UnicodeEncodeError as error:
        problem = f"this locale ({error.encoding}) cannot name the folder {shown(folder)}. Set PYTHONUTF8=1."
        raise plan.scenario.error(("scenario_name",), problem) from None


def check_output_dir(plan: Plan) -> None:
    """Raise if the run could not be stored, before any verdict is paid for."""
    check_folder_name(plan)
    folder = plan.runs_folder
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        problem = f"{shown(existing)} is not a folder that can be written to."
        raise plan.scenario.error(("output_dir",), problem, "Choose another.")
