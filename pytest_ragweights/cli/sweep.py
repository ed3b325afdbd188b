"""`ragweights sweep`: run a scenario with every combination of some settings, and rank the runs."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..compare.baselines import as_baseline, differences
from ..compare.ranking import Candidate, rank
from ..core.errors import InputError
from ..core.ranking import settings_text
from ..core.util.text import clip, counted
from ..core.util.threads import interrupt_on_sigterm
from ..project.discovery import SUFFIXES
from ..project.sweep_settings import MAX_VARIANTS, Settings, combinations, values_of, variables_of
from ..run.estimate import ASSUMED_CONTEXTS, estimate_requests, total_cost
from ..run.events import total_usage
from ..run.plan import Plan
from ..views.text.markup import escape, number
from ..views.text.phrases import usage_phrase
from .check import cost_sentence, requests_phrase
from .flags import add_model_flags, add_run_flags, for_pytest
from .ranking_output import add_page_flag, check_page, default_page, print_ranking, write_page
from .variants import Variants, check_variable_names

_JSON_FORMAT = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", type=Path, help="a scenario file")
    add(
        "--set",
        action="append",
        required=True,
        metavar="KEY=V1,V2",
        help="a dotted path in the scenario, or env.NAME, with its values as YAML; repeat for more keys, "
        f"up to {MAX_VARIANTS} combinations",
    )
    add("--dry-run", action="store_true", help="check the variants and estimate their requests")
    add("--format", choices=("text", "markdown", "json"), default="text")
    add_page_flag(parser)
    add_model_flags(parser)
    add_run_flags(parser, budget_of="all variants")
    parser.epilog = "Exits with 1 if a variant could not be scored, and with 2 if the sweep is refused."


def run(args: argparse.Namespace) -> int:
    if not args.scenario.is_file() or args.scenario.suffix.lower() not in SUFFIXES:
        problem = "is no scenario file." if args.scenario.exists() else "does not exist."
        raise InputError(problem, file=args.scenario, remedy="Give one scenario's .yaml file.")
    check_page(args.html)
    all_settings = combinations(args.set)
    with TemporaryDirectory() as scratch, ExitStack() as cleanups:
        interrupt_on_sigterm(cleanups.callback)  # so that a cancelled CI job leaves no variant running
        variants = Variants(args.scenario, for_pytest(args), Path(scratch))
        plans = [variants.plan(settings) for settings in all_settings]
        unseen = check_variable_names(variables_of(all_settings[0]), args.scenario, plans[0].options.rootdir)
        for warning in (*unseen, *_warnings(plans)):
            print(f"warning: {warning}", file=sys.stderr)
        if args.dry_run:
            variants.check_arguments(plans[0], all_settings[0])
            _print_estimate(plans, args.format)
            return 0
        if missing := next(filter(None, (plan.missing() for plan in plans)), None):
            raise missing
        candidates, is_interrupted = _run_all(variants, all_settings)
    last = plans[-1]
    ranked = rank(last.setup.scenario_name, candidates, last.setup.regression.alpha)
    page = write_page(ranked, args.html or default_page(last.output_dir, "sweep"))
    print_ranking(ranked, args.format, page)
    return 130 if is_interrupted else int(any(found.error for found in candidates))


def _warnings(plans: Sequence[Plan]) -> Iterator[str]:
    yield from dict.fromkeys(warning for plan in plans for warning in plan.warnings)
    *others, last = (as_baseline(plan.setup, ()) for plan in plans)
    if found := next((text for other in others for text in differences(other, last)), None):
        yield f"the variants will not be ranked: {found}. `ragweights calibrate` compares judges."


def _run_all(variants: Variants, all_settings: Sequence[Settings]) -> tuple[list[Candidate], bool]:
    """Run the variants one after another, so that they do not slow each other.

    After Ctrl-C, the finished ones still count.
    """
    done: list[Candidate] = []
    try:
        for place, settings in enumerate(all_settings, 1):
            label = clip(settings_text(values_of(settings)), 200)
            print(f"[{place}/{len(all_settings)}] {label} ...", end=" ", file=sys.stderr, flush=True)
            try:
                done.append(variants.run(settings))
            finally:
                print(_outcome(done[-1]) if len(done) == place else "stopped", file=sys.stderr)
    except KeyboardInterrupt:
        rest = all_settings[len(done) :]
        return [*done, *(Candidate(values_of(s), error="the sweep was interrupted.") for s in rest)], True
    print(f"{usage_phrase(total_usage(found.run.usage for found in done if found.run))}\n", file=sys.stderr)
    return done, False


def _outcome(found: Candidate) -> str:
    return number(found.run.weighted_score) if found.run and not found.error else "failed"


def _print_estimate(plans: Sequence[Plan], form: str) -> None:
    # An estimate takes an app's answers for the same where the scenario's file is. Each variant has its own.
    apart = [
        replace(plan, setup=plan.setup.model_copy(update={"scenario_file": str(place)}))
        for place, plan in enumerate(plans)
    ]
    estimates = estimate_requests(apart)
    questions = sum(plan.setup.total_samples for plan in plans if plan.scenario.mode == "online")
    missing = next((str(problem) for plan in plans if (problem := plan.missing())), None)
    if form == "json":
        fields = {
            "format": _JSON_FORMAT,
            "variants": [
                {"settings": plan.setup.settings, "estimate": asdict(estimate)}
                for plan, estimate in zip(plans, estimates, strict=True)
            ],
            "app_questions": questions,
            "chat_requests": sum(estimate.chat_requests for estimate in estimates),
            "embedding_requests": sum(estimate.embedding_requests for estimate in estimates),
            "cost": total_cost(estimates),
            "missing": missing,
        }
        print(json.dumps(fields, ensure_ascii=False, indent=2))
        return
    lines = [
        f"{clip(settings_text(plan.setup.settings), 200)}: {requests_phrase([estimate])}"
        for plan, estimate in zip(plans, estimates, strict=True)
    ]
    asks = f"asks the app {counted(questions, 'question')} and " if questions else ""
    has_requests = any(estimate.chat_requests or estimate.embedding_requests for estimate in estimates)
    basis = (
        f", if every answer is new and has {ASSUMED_CONTEXTS} contexts" if questions and has_requests else ""
    )
    lines.append(
        f"A sweep of {counted(len(plans), 'variant')} {asks}makes {requests_phrase(estimates)}{basis}."
        f"{cost_sentence(estimates)}"
    )
    lines += [f"needed for a run: {missing}"] if missing else []
    print("\n".join(lines if form == "text" else [f"- {escape(line)}" for line in lines]))
