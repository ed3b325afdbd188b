"""`ragweights calibrate`: judges against a dataset's pass/fail labels, or against planted faults."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from pathlib import Path

from ..compare.calibration.agreement import (
    Calibration,
    calibrate,
    check_enough,
    has_column,
    read_labels,
    reviewed_among,
)
from ..compare.calibration.detection import Detection
from ..core.baseline import ChosenBaselines
from ..core.errors import InputError, RagweightsError, shown
from ..core.overrules import Decisions
from ..core.results import Run
from ..core.samples import Sample
from ..core.scenario import JUDGE_METHODS
from ..core.util.text import counted
from ..metrics.language.reasoning import without_reasoning
from ..models.hosted.limits import SlotKeeper
from ..models.memo import Meter
from ..plugin.driver import collect_plans
from ..plugin.flags import amount, nonempty, whole_number
from ..review.stored_runs import latest_run, reviewed_samples
from ..run.estimate import estimate_requests
from ..run.evaluation import Evaluation
from ..run.gates import check_coverage
from ..run.plan import Plan
from ..run.planted import Suite, estimate_trials, planted_suite, try_gate, with_model_edits
from ..run.scheduler import Scheduler
from ..views.text.calibration import calibration_lines, detection_lines
from ..views.text.phrases import judge_phrase, usage_phrase
from .check import cost_sentence, requests_phrase
from .flags import MODEL_FLAGS, RUN_FLAGS, add_run_flags, for_pytest, value_of

_JSON_FORMAT = 1
_LABEL_FLAGS, _PLANTED_FLAGS = ("label-column", "labels"), ("samples", "at-least", "dry-run")

_MOST_ANSWERS = 30


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", type=Path, help="a scenario file, with pass/fail labels or reviews unless --planted")
    add("--label-column", metavar="NAME", help="that column (default: label)")
    add("--labels", choices=("all", "column", "reviews"), default="all", help="which labels to use")
    add("--planted", action="store_true", help="use no labels: plant faults in the latest run's answers")
    add("--samples", type=whole_number(1), metavar="N", help=f"in so many answers (default: {_MOST_ANSWERS})")
    add("--at-least", type=amount, metavar="SHARE", help="of the faults must fail, and of rewordings pass")
    add("--dry-run", action="store_true", help="estimate the requests and the cost of --planted")
    add_several = partial(add, action="append", type=nonempty)
    add_several("--judge-model", metavar="NAME", help="in place of the scenario's; repeat to compare")
    add("--judge-method", action="append", choices=JUDGE_METHODS, help="likewise")
    add_several("--judge-language", metavar="LANG", help="likewise: en or zh")
    add_several("--embedding-model", metavar="NAME", help="likewise")
    add_run_flags(parser, budget_of="each judge")
    add("--format", choices=("text", "markdown", "json"), default="text")
    parser.epilog = (
        "Exits with 1 if fewer samples were scored than the coverage requires, or under --at-least."
    )


def run(args: argparse.Namespace) -> int:
    for flag in _LABEL_FLAGS if args.planted else _PLANTED_FLAGS:
        if (value := value_of(args, flag)) not in (None, "all") and value is not False:
            raise InputError(f"--{flag} {'does not go with' if args.planted else 'needs'} --planted.")
    if (args.at_least or 0) > 1:
        raise InputError(f"--at-least: found {args.at_least:g}; allowed: 0 to 1.")
    plans = _plans(args)
    return _against_planted(plans, args) if args.planted else _against_labels(plans, args)


def _plans(args: argparse.Namespace) -> list[Plan]:
    """A plan for each judge. All are checked before any request is paid for."""
    if args.scenario.is_dir():
        raise InputError(
            f"{shown(args.scenario)} is a folder.", file=args.scenario, remedy="Give one scenario file."
        )
    named = {flag: value_of(args, flag) for flag in MODEL_FLAGS}
    choices = [[f"--rag-{flag}={name}" for name in names] for flag, names in named.items() if names]
    plans: dict[str, Plan] = {}
    for flags in product(*choices):
        [plan] = collect_plans([args.scenario], [*for_pytest(args, RUN_FLAGS), *flags])
        if (
            not args.planted
            and plan.scenario.mode == "online"
            and (not plan.setup.decisions or args.labels == "column" or args.label_column)
        ):
            problem = "labels are about the answers in the dataset, and an app gives new ones. Use offline."
            raise plan.scenario.error(("mode",), problem, "Or use --planted, or `ragweights review`.")
        if not args.dry_run and (missing := plan.missing()):
            raise missing
        plans.setdefault(judge_phrase(plan.setup), plan)  # a language makes no second judge of `lexical`
    return list(plans.values())


def _against_labels(plans: Sequence[Plan], args: argparse.Namespace) -> int:
    samples = _answers(plans[0])
    labels, reviewed = _labels(plans[0], samples, args)
    runs = [_judge(plan, samples, labels) for plan in plans]
    _print([calibrate(run, labels, len(plans[0].dataset.samples), reviewed) for run in runs], args.format)
    for run in runs:
        if check_coverage(run, run.samples).outcome != "passed":
            raise RagweightsError(
                f"{judge_phrase(run)}: {counted(run.counts.invalid_samples, 'sample')} could not be scored, "
                "so these figures may mislead. Fix the errors, or lower thresholds.coverage."
            )
    return 0


def _answers(plan: Plan) -> Sequence[Sample]:
    """The samples with the answers to judge.

    An app would give new answers, so an online scenario uses those that were reviewed.
    """
    if plan.scenario.mode == "offline":
        return plan.dataset.samples
    samples = reviewed_samples(plan)
    if lost := len(plan.setup.decisions) - len(samples):
        _say(f"warning: no stored run has the answer that was reviewed, for {counted(lost, 'sample')}.")
    return samples


def _labels(
    plan: Plan, samples: Sequence[Sample], args: argparse.Namespace
) -> tuple[dict[str, bool], Decisions]:
    """The labels, and the decisions behind those that a review gave. A label in the column comes first."""
    column, where = args.label_column or "label", plan.scenario.location("dataset")
    decisions = {} if args.labels == "column" else plan.setup.decisions
    wants_column = args.label_column or has_column(samples, column) or not decisions
    reads_column = bool(wants_column) and args.labels != "reviews" and plan.scenario.mode == "offline"
    labels = read_labels(samples, column, where) if reads_column else {}
    others = [without_reasoning(s) for s in samples if s.sample_id in decisions and s.sample_id not in labels]
    reviewed = reviewed_among(others, decisions, plan.setup.rubrics)
    if lapsed := len(others) - len(reviewed):
        _say(f"warning: the decisions on {counted(lapsed, 'sample')} have lapsed, and give no label.")
    labels |= {key: own[-1].label == "pass" for key, own in reviewed.items()}
    source = f"{column}, with the review," if reviewed else column
    check_enough(labels, source if reads_column else "the review", where)
    return labels, reviewed


def _judge(plan: Plan, answers: Sequence[Sample], labels: dict[str, bool]) -> Run:
    """Judge the labelled samples.

    Unlabelled samples cost nothing. A row that cannot be read may have had a label, so it is an error.
    """
    samples = tuple(sample for sample in answers if sample.sample_id in labels or sample.problem)
    _say(f"Scoring {counted(len(samples), 'sample')}: {judge_phrase(plan.setup)}")
    dataset = plan.dataset.model_copy(update={"samples": samples})
    # It is the judge that is measured, so no overrule applies.
    setup = plan.setup.model_copy(update={"total_samples": len(samples), "decisions": {}})
    scenario = plan.scenario.model_copy(update={"mode": "offline"})
    labelled = replace(plan, scenario=scenario, dataset=dataset, setup=setup).against(ChosenBaselines())
    run = Evaluation.run_alone(labelled)
    for problem in filter(None, (use.problem for use in run.prompts)):
        _say(f"warning: {problem}")
    _say(f"  {usage_phrase(run.usage)}")
    return run


def _print(calibrations: list[Calibration], form: str) -> None:
    if form == "json":
        judges = [calibration.model_dump(mode="json") for calibration in calibrations]
        print(json.dumps({"format": _JSON_FORMAT, "judges": judges}, ensure_ascii=False, indent=2))
    else:
        print(calibration_lines(calibrations, is_markdown=form != "text"))


def _against_planted(plans: Sequence[Plan], args: argparse.Namespace) -> int:
    run, file = latest_run(plans[0]), plans[0].scenario.path
    if run is None and plans[0].scenario.mode == "online":
        remedy = f"Run it first: pytest {shown(file)}"
        raise InputError("has no stored run to take answers from.", file=file, remedy=remedy)
    suite = planted_suite(plans[0], run, args.samples or _MOST_ANSWERS)
    source = f"run {run.run_id}" if run else "the dataset"
    planter = next((plan for plan in plans if plan.judge.has_llm), None)
    _say(f"Planting faults in {counted(len(suite.copies), 'answer')} of {source}.")
    if args.dry_run:
        _print_estimates(suite, plans, planter, args.format)
        return 0
    found = _try_each(suite, plans, planter)
    if args.format == "json":
        judges = [each.model_dump(mode="json") for each in found]
        fields = {"format": _JSON_FORMAT, "kinds": judges[0]["kinds"], "judges": judges}
        print(json.dumps(fields, ensure_ascii=False, indent=2))
    else:
        print(detection_lines(found, is_markdown=args.format == "markdown"))
    for plan, each in zip(plans, found, strict=True):
        if each.errors:
            problem = (
                f"{counted(len(each.errors), 'answer')} could not be scored, so these figures may mislead"
            )
            raise RagweightsError(
                f"{judge_phrase(plan.setup)}: {problem}: {next(iter(each.errors.values()))}"
            )
        if args.at_least is not None and (shortfall := each.shortfall(args.at_least)):
            raise RagweightsError(
                f"{judge_phrase(plan.setup)}: {shortfall}, under --at-least {args.at_least:g}."
            )
    return 0


def _try_each(suite: Suite, plans: Sequence[Plan], planter: Plan | None) -> list[Detection]:
    """Every judge gets the same faults, and a budget of its own."""
    found = []
    budgets = {id(plan): SlotKeeper(plan.options.max_calls, plan.options.max_cost) for plan in plans}
    if planter:
        # On a scheduler of its own, so that a model which fails at planting is still asked to judge.
        with closing(Scheduler(planter.options, budgets[id(planter)])) as scheduler:
            suite, meter, problem = with_model_edits(suite, planter, scheduler)
        _say(f"  by rules and {planter.setup.judge_model}: {usage_phrase(meter.usage())}")
        if problem:
            _say(f"warning: some answers have only the faults that rules can plant: {problem}")
    for plan in plans:
        _say(f"Scoring {counted(len(suite.planted), 'changed answer')}: {judge_phrase(plan.setup)}")
        with closing(Scheduler(plan.options, budgets[id(plan)])) as scheduler:
            tried = try_gate(suite, plan, scheduler, Meter())
        _say(f"  {usage_phrase(tried.usage)}")
        # What this command spent depends on the cache, so judges are compared by a run without one.
        [whole] = estimate_requests([replace(plan, options=replace(plan.options, cache_mode="off"))])
        found.append(tried.model_copy(update={"run_cost": whole.cost, "currency": whole.currency}))
    return found


def _print_estimates(suite: Suite, plans: Sequence[Plan], planter: Plan | None, form: str) -> None:
    estimates = [(plan, estimate_trials(suite, plan, is_planting=plan is planter)) for plan in plans]
    if form == "json":
        judges = [
            {"judge_model": plan.setup.judge_model, "estimate": asdict(estimate)}
            for plan, estimate in estimates
        ]
        print(json.dumps({"format": _JSON_FORMAT, "planted": len(suite.planted), "judges": judges}, indent=2))
        return
    print(f"Rules make {counted(len(suite.planted), 'changed answer')}.")
    for plan, estimate in estimates:
        requests = requests_phrase([estimate]).replace("up to", "about")
        print(f"With {judge_phrase(plan.setup)}, it makes {requests}.{cost_sentence([estimate])}")
        if missing := plan.missing():
            print(f"  needed for a run: {missing}")


def _say(line: str) -> None:
    print(line, file=sys.stderr)
