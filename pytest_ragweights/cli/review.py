"""`ragweights review`: read a stored run's samples, and agree with the judge or overrule it."""

import argparse
import shlex
import sys
from pathlib import Path

from ..core.errors import InputError, shown
from ..core.overrules import by_sample, reading_of, same_spacing
from ..core.results import Run, SampleResult
from ..core.scenario import Scenario
from ..core.util.text import clip, counted
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.language.reasoning import without_reasoning
from ..metrics.overrules import ClaimKey
from ..plugin.driver import find_project
from ..project.datasets import load_dataset
from ..project.overrules_file import overrules_path, read_decisions
from ..project.scenario_file import load_without_conftests
from ..review.deciding import SampleReview, find_sample, has_sample, prune, reviewable_metrics
from ..review.standing import under_decisions
from ..review.stored_runs import run_to_review
from ..store.baseline import baseline_path
from ..store.runs import read_run
from ..views.sample_view import overrule_phrase
from ..views.text.markup import number
from ..views.text.review import outcome_line, queue_lines, sample_lines, standing_line


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", type=Path, help="a scenario file. Alone, it lists the samples to review")
    add("sample", nargs="?", help="a sample's id. With no decision, it shows the sample and its claims")
    add("--run", dest="stored", type=Path, metavar="RUN", help="the run's folder (default: the newest)")
    add("--all", action="store_true", help="list every sample, reviewed or not")
    add("--metric", metavar="NAME", help="the metric to decide; needed if the sample has several")
    add("--note", default="", metavar="TEXT", help="why; an overrule needs one")
    add("--claim", metavar="N|TEXT", help="overrule one claim: its number, or a part of its text")
    add("--replace", action="store_true", help="let the decision replace one that has another note")
    one = parser.add_mutually_exclusive_group().add_argument
    one("--score", type=float, metavar="X", help="overrule the metric with this score, from 0 to 1")
    one("--supported", action="store_const", const=True, help="the verdict on --claim (default: reversed)")
    one("--unsupported", dest="supported", action="store_const", const=False, help="likewise")
    one("--agree", action="store_true", help="agree with the judge on --metric, or on all that are undecided")
    one("--withdraw", action="store_true", help="remove the decisions on the sample, --metric or --claim")
    one("--prune", action="store_true", help="remove every decision that has lapsed")
    parser.epilog = 'Example: ragweights review scenarios/faq.yaml q7 --score 1 --note "Page 4 says so."'


def run(args: argparse.Namespace) -> int:
    is_deciding = _is_deciding(args)
    scenario, rootdir = _scenario(args.scenario)
    path = overrules_path(scenario.path)
    if args.stored:
        stored = _named_run(args.stored, scenario, rootdir)
    else:
        stored = run_to_review(scenario, rootdir, args.sample)
    if args.prune:
        print(f"{shown(path)}: removed {counted(prune(stored, path), 'lapsed decision')}")
    elif is_deciding:
        review = SampleReview(stored, args.sample, path, may_replace=args.replace)
        print(f"{shown(path)}: {_decide(args, stored, review, path)}")
        for old in review.removed:
            print(f'  removed: {old.metric} {old.score:g}, with the note "{old.note}"')
        if not has_sample(stored, args.sample):
            return 0
    now = under_decisions(stored, by_sample(read_decisions(path)), baseline_path(scenario.path))
    if args.sample is None:
        lines = [standing_line(stored, now), *queue_lines(now, is_whole=args.all)]
        lines += ["", f"To read one: ragweights review {shlex.quote(str(args.scenario))} SAMPLE"]
    else:
        result = find_sample(now, args.sample)
        _warn_if_edited(scenario, result)
        lines = _decided_lines(result) if is_deciding else [*sample_lines(now, result), ""]
        lines.append(standing_line(stored, now))
    print("\n".join(lines))
    return 0


def _is_deciding(args: argparse.Namespace) -> bool:
    """Whether the flags record a decision. Raises for a flag that would be ignored."""
    has_claim = args.claim is not None
    is_deciding = bool(args.score is not None or has_claim or args.agree or args.withdraw)
    if args.supported is not None and not has_claim:
        raise InputError("--supported and --unsupported are verdicts on a claim.", remedy="Add --claim N.")
    if has_claim and (args.score is not None or args.agree):
        raise InputError(
            "--claim goes with --supported, --unsupported or --withdraw, not with a whole score."
        )
    if args.prune and (args.sample is not None or has_claim):
        raise InputError("--prune is for the whole scenario.", remedy="For one sample, use --withdraw.")
    if not is_deciding and (args.note or args.metric or args.replace):
        raise InputError("no decision was given.", remedy="Add --score X, --claim N, --agree or --withdraw.")
    if is_deciding and args.sample is None:
        raise InputError("no sample was given.", remedy="Put its id after the scenario.")
    return is_deciding


def _scenario(file: Path) -> tuple[Scenario, Path]:
    """The scenario and pytest's rootdir. Its plan would take reading the dataset and the baseline."""
    if file.is_dir():
        remedy = "Give one scenario file. To review a run other than its newest, add --run FOLDER."
        raise InputError(f"{shown(file)} is a folder.", file=file, remedy=remedy)
    rootdir = find_project([file]).rootdir
    return load_without_conftests(file), rootdir


def _named_run(path: Path, scenario: Scenario, rootdir: Path) -> Run:
    stored, own = read_run(path), scenario.file_in(rootdir)
    if stored.scenario_name != scenario.scenario_name and stored.scenario_file != own:
        raise InputError(f"is a run of {stored.scenario_file}, not of {own}.", file=path)
    return stored


def _decide(args: argparse.Namespace, stored: Run, review: SampleReview, path: Path) -> str:
    is_gone = args.withdraw and args.claim is None and not has_sample(stored, args.sample)
    if is_gone and (count := review.withdraw(args.metric or None, lapsed=True)):
        return f"withdrew {counted(count, 'decision')}"
    result = find_sample(stored, args.sample)
    is_of_sample = args.claim is None and args.score is None
    metric = args.metric or ("" if is_of_sample else _only_metric(result))
    claim = None if args.claim is None else _claim(review, metric, args.claim)
    if args.withdraw:
        if not (count := review.withdraw(metric or None, claim, lapsed=True)):
            raise InputError("has no such decision to withdraw.", file=path)
        return f"withdrew {counted(count, 'decision')}"
    if args.agree:
        review.agree(metric or None, args.note)
        return "agreed with the judge"
    if claim:
        review.overrule_claim(metric, claim, args.note, args.supported)
        return f'overruled the judge on "{clip(claim[1], 200)}"'
    review.overrule_score(metric, args.score, args.note)
    return f"overruled the judge on {metric}"


def _only_metric(result: SampleResult) -> str:
    names = reviewable_metrics(result) or list(result.metrics)[:1]  # whose error will say why
    if len(names) != 1:
        raise InputError("say which metric, with --metric.", remedy=f"Allowed: {', '.join(names) or 'none'}.")
    return names[0]


def _claim(review: SampleReview, metric: str, given: str) -> ClaimKey:
    keys = list(review.claims(metric))
    if not keys:
        raise InputError(
            f"this score of {metric} does not follow from claims.",
            remedy="Overrule all of it, with --score X.",
        )
    text = same_spacing(given).casefold()
    if text.isdecimal():
        found = keys[int(text) - 1 : int(text)]
    else:
        found = [k for k in keys if text == k[1].casefold()] or [
            k for k in keys if text and text in k[1].casefold()
        ]
    if len(found) != 1:
        listed = "".join(f"\n  {place}. {clip(key[1], 200)}" for place, key in enumerate(keys, 1))
        raise InputError(
            f"{clip(given, 80)!r} matches {counted(len(found), 'claim')} of {metric}.",
            place="--claim",
            remedy=f"Give one of these numbers:{listed}",
        )
    return found[0]


def _decided_lines(result: SampleResult) -> list[str]:
    """The lines that confirm a decision.

    They show the answer, since an app's may differ from the one that the reviewer last saw.
    """
    overruled = ((name, metric) for name, metric in result.metrics.items() if metric.overrule)
    return [
        outcome_line(result),
        f"  answer: {clip(result.sample.answer, 300)}",
        *(f"  {name} {number(metric.value)}  {overrule_phrase(metric)}" for name, metric in overruled),
    ]


def _warn_if_edited(scenario: Scenario, result: SampleResult) -> None:
    try:
        dataset = load_dataset(scenario, {*BUILTIN_METRICS, *scenario.metrics})
    except InputError as error:  # the run has all that is reviewed, and a decision is already stored
        print(f"warning: whether this row has changed since the run is not known: {error}", file=sys.stderr)
        return
    rows = [row for row in dataset.samples if row.sample_id == result.sample.sample_id]
    is_offline = scenario.mode == "offline"
    if not rows or (is_offline and reading_of(without_reasoning(rows[0])) != result.digests.reading):
        print(
            "warning: this row has changed since the run, so a decision on it lapses. Run it again.",
            file=sys.stderr,
        )
