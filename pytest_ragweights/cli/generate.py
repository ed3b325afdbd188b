"""`ragweights generate SCENARIO`: write the scenario's dataset from its documents, or bring it up to date."""

import argparse
import asyncio
import sys
import time
from pathlib import Path

from ..core.errors import BudgetSpentError, InputError, JudgeError, RagweightsError, shown
from ..generation.audit import audit_dataset
from ..generation.derived import check_derivable, plan_derived, write_derived
from ..generation.update import ClientOptions, update_dataset, writing_model
from ..generation.work import plan_work, planned_counts
from ..models.cache import CACHE_FOLDER
from ..models.hosted.limits import NO_PRICE
from ..plugin.driver import find_project
from ..plugin.flags import amount, whole_number
from ..project.scenario_file import load_without_conftests
from ..run.events import Event
from ..views.text.generation import (
    derivation_lines,
    derivation_plan_lines,
    failure_of,
    outcome_lines,
    plan_lines,
)

_SECONDS_BETWEEN_PROGRESS = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", type=Path, help="one with a `generation` section")
    parser.add_argument(
        "--dry-run", action="store_true", help="show the plan and its requests; change nothing"
    )
    parser.add_argument(
        "--max-calls", type=whole_number(1), metavar="N", help="stop after this many requests"
    )
    parser.add_argument("--max-cost", type=amount, metavar="USD", help="stop before spending more than this")
    parser.add_argument(
        "--concurrency", type=whole_number(1), metavar="N", help="the most requests in flight"
    )
    parser.add_argument(
        "--cache", choices=("use", "refresh", "off"), default="use", help="refresh asks the model anew"
    )
    parser.epilog = "Exits with 1 if the model fails or no question can be written, and with 2 for bad input."
    parser.add_argument("--events", type=Path, help=argparse.SUPPRESS)  # a file of JSON lines


def run(args: argparse.Namespace) -> int:
    if not args.scenario.is_file():
        raise InputError(
            f"{shown(args.scenario)} is not a scenario file.",
            remedy="For a folder of documents, `ragweights init FOLDER` writes one.",
        )
    audit = audit_dataset(load_without_conftests(args.scenario))
    for warning in audit.corpus.warnings:
        print(f"warning: {warning}")
    scenario, is_hosted = audit.scenario, not audit.settings.is_lexical
    check_derivable(scenario)
    # pytest finds the rootdir, and loads the conftest that may set the key.
    cache_folder = find_project([args.scenario]).rootdir / CACHE_FOLDER if is_hosted else None
    if args.dry_run:
        missing = str(writing_model(audit.scenario).missing("generation") or "") if is_hosted else ""
        new = 0
        if audit.settings.sources:
            new = len((work := plan_work(audit)).slots)
            print(*plan_lines(work, planned_counts(work)), sep="\n")
        for line in derivation_plan_lines(derivation := plan_derived(scenario), new):
            print(line)
        if missing and (new or derivation.for_model):
            print(f"needed for a run: {missing}")
        return 0
    options = ClientOptions(cache_folder, args.cache, args.max_calls, args.concurrency, args.max_cost)
    if is_hosted and args.max_cost is not None and writing_model(audit.scenario).cost(1, 1) is None:
        raise audit.scenario.error(("generation", "model"), NO_PRICE)
    failure, unwritten = "", f"{shown(audit.file.path)} was"
    try:
        if audit.settings.sources:
            outcome = asyncio.run(update_dataset(audit, options, _Progress(args.events)))
            for line in outcome_lines(outcome):
                print(line)
            failure, unwritten = failure_of(outcome), "The variations were"
            options = options.after(outcome.usage) if outcome.usage else options
        derivation = plan_derived(scenario)
        asyncio.run(write_derived(derivation, options))
    except JudgeError as error:
        spent = str(error).partition(" Raise")[0].replace("--rag-", "--")
        reason = spent if isinstance(error, BudgetSpentError) else str(error)
        resuming = "" if args.cache == "off" else " Run it again to go on from the replies so far."
        raise RagweightsError(f"{reason}\n{unwritten} not written.{resuming}") from None
    for line in derivation_lines(derivation):
        print(line)
    if failure:
        raise RagweightsError(failure)
    return 0


class _Progress:
    """A line a second, and an event for the console."""

    def __init__(self, events: Path | None) -> None:
        self._events, self._shown_at = events, 0.0

    def __call__(self, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._shown_at >= _SECONDS_BETWEEN_PROGRESS:
            self._shown_at = time.monotonic()
            print(f"writing questions [{done}/{total}]", file=sys.stderr, flush=True)
            if self._events:
                with self._events.open("a", encoding="utf-8") as file:
                    file.write(Event(kind="progress", done=done, total=total).as_line())
