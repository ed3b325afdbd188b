"""`ragweights import EXPORT... --into DATASET`: add production questions to a suite."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import InputError, shown
from ..core.scenario import DatasetSource
from ..core.util.text import clip, counted
from ..project.datasets.importing import Imported, import_questions
from ..project.discovery import SUFFIXES
from ..project.scenario_file import load_without_conftests


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "exports", metavar="EXPORT", type=Path, nargs="+", help="files of traces, and of their feedback"
    )
    parser.add_argument(
        "--into",
        metavar="DATASET",
        type=Path,
        required=True,
        help="a CSV, TSV, XLSX or JSON Lines file, or the scenario that names one",
    )
    parser.add_argument("--feedback", choices=("negative",), help="only the answers that users disliked")
    parser.add_argument("--count", type=int, metavar="N", help="at most so many, as varied as they come")
    parser.add_argument(
        "--no-mask", action="store_true", help="keep e-mail addresses, phone and card numbers"
    )


def run(args: argparse.Namespace) -> int:
    if args.count is not None and args.count < 1:
        raise InputError(f"--count: expected a whole number above 0, and found {args.count}.")
    is_scenario = args.into.suffix.lower() in SUFFIXES
    source = load_without_conftests(args.into).dataset if is_scenario else DatasetSource(path=args.into)
    if source.path is None:
        raise InputError("its samples are written in it.", file=args.into, remedy="Name a dataset's file.")
    done = import_questions(
        args.exports, source, only_disliked=bool(args.feedback), count=args.count, masks=not args.no_mask
    )
    if not done.traces:
        raise InputError("no trace of a question was found.", remedy="Name the file of spans or runs too.")
    if done.unreadable and not (done.added or done.known):
        raise InputError(f"no question can be read. The first trace is {done.unreadable[0]}.")
    if args.feedback and not (done.with_feedback or done.unread_feedback):
        raise InputError(
            f"none of the {counted(done.traces, 'trace')} has feedback from a user.",
            remedy="Name the file of Langfuse's scores or Phoenix's annotations too. OTLP holds no feedback.",
        )
    added = f"Added {counted(done.added, 'question')} to {shown(source.path)}"
    print(f"{added}, from {counted(done.traces, 'trace')}", *_details(done, bool(args.feedback)), sep="\n  ")
    return 0


def _details(done: Imported, by_feedback: bool) -> Iterator[str]:
    if done.known:
        yield f"{done.known} skipped, which the dataset has"
    if done.corrected:
        yield f"{done.corrected} with a user's correction as the ground truth: check it before you commit"
    if done.added > done.corrected:
        yield f"{done.added - done.corrected} with no ground truth: write one to have correctness judged"
    if done.masked:
        yield f"{done.masked} with an e-mail address, a phone or a card number masked; names are not masked"
    if done.follow_ups:
        yield f"{done.follow_ups} with earlier turns, which the app must take as `history`"
    if done.unreadable:
        yield f"{counted(len(done.unreadable), 'trace')} left out. The first is {done.unreadable[0]}"
    if by_feedback and done.unread_feedback:
        names = clip(", ".join(done.unread_feedback), 200)
        yield f"feedback that was not read, as its name and value do not say what is bad: {names}"
    if done.added and done.answer_column:
        yield f"the new rows leave {done.answer_column!r} empty, so their scenario needs `mode: online`"
