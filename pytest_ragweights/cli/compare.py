"""`ragweights compare`: a comparison of any two runs or baselines, or a ranking of more runs."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from ..compare.comparison import compare
from ..compare.findings import comparison_findings
from ..core.baseline import Baseline
from ..core.errors import InputError, shown
from ..core.findings import decide
from ..core.results import Run
from ..core.scenario import RegressionSettings
from ..project.validation import validate
from ..review.comparing import overrules_above, under_same_overrules
from ..store.baseline import BASELINE_SUFFIX, parse_baseline, read_baseline
from ..store.git_files import commit_at, tracked_files
from ..store.runs import RUN_FILE, read_run, read_scores
from ..views.candidates import check_count, rank_stored
from ..views.text.comparison import comparison_markdown, comparison_text
from ..views.text.ranking import conclusions
from .history import baseline_of
from .ranking_output import add_page_flag, check_page, default_page, print_ranking, write_page

_JSON_FORMAT = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "before", type=Path, help="a run's folder, its run.json, a baseline, or git:REF[:PATH]"
    )
    parser.add_argument("after", type=Path, help="the newer one, whose weights and settings apply")
    parser.add_argument(
        "more", type=Path, nargs="*", default=[], help="further runs, to rank all as a sweep does"
    )
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text")
    parser.add_argument("--min-drop", type=float, metavar="X", help="a smaller drop never fails")
    parser.add_argument("--alpha", type=float, metavar="X", help="the chance of a false alarm")
    add_page_flag(parser)
    parser.epilog = (
        "Exits with 1 on a regression between two, or if one of more runs was not wholly scored, "
        "and with 2 if they cannot be compared."
    )


def run(args: argparse.Namespace) -> int:
    check_page(args.html)
    if args.more:
        return _rank(args)
    before, after = _read(args.before, args.after, read_scores), _read(args.after, args.before, read_run)
    settings = _settings(after, args)
    overrules = None
    if isinstance(after, Run):
        overrules = overrules_above(after, args.after)
        [after] = under_same_overrules([after], overrules)
    if args.html:
        write_page(rank_stored(_runs([args.before, args.after]), settings.alpha, overrules), args.html)
    comparison = compare(before, after, settings=settings)
    if args.format == "json":
        fields = {"format": _JSON_FORMAT} | comparison.model_dump(mode="json")
        print(json.dumps(fields, ensure_ascii=False, indent=2))
    else:
        print((comparison_text if args.format == "text" else comparison_markdown)(comparison).rstrip())
    if comparison.overall is None:
        raise InputError(f"{shown(args.before)} and {shown(args.after)} have no scored sample in common.")
    if decide(comparison_findings(comparison)) == "error":
        raise InputError(
            f"{shown(args.before)} and {shown(args.after)} have too little in common to compare."
        )
    return int(comparison.regressed)


def _rank(args: argparse.Namespace) -> int:
    if args.min_drop is not None:
        raise InputError(
            "it applies only when two runs are compared.", place="--min-drop", remedy="Leave it out."
        )
    runs = _runs([args.before, args.after, *args.more])
    last, folder = runs[-1]
    ranked = rank_stored(runs, _settings(last, args).alpha, overrules_above(last, folder))
    # A run that was moved or downloaded has no output folder around it.
    home = folder.parent.parent if folder.parent.name.startswith(last.scenario_name) else Path.cwd()
    print_ranking(ranked, args.format, write_page(ranked, args.html or default_page(home, "compare")))
    if ranked.ranking.not_ranked:
        raise InputError(next(conclusions(ranked.ranking)))
    return int(any(variant.error for variant in ranked.ranking.variants))


def _settings(newest: Baseline | Run, args: argparse.Namespace) -> RegressionSettings:
    flags = {key: value for key in ("min_drop", "alpha") if (value := getattr(args, key)) is not None}
    return validate(RegressionSettings, dict(newest.regression) | flags, lambda _: "")


def _runs(paths: list[Path]) -> list[tuple[Run, Path]]:
    """Each run with its folder."""
    check_count(len(paths))
    for path in paths:
        if _is_ref(path) or (path.exists() and not path.is_dir() and path.name != RUN_FILE):
            remedy = f"Give each run's folder, or its {RUN_FILE}. A baseline can be compared with one other."
            raise InputError("is not a run, and only runs are ranked.", file=path, remedy=remedy)
    return [(read_run(path), (path if path.is_dir() else path.parent).resolve()) for path in paths]


def _is_ref(path: Path) -> bool:
    return str(path).startswith("git:") and not path.exists()


def _ref_and_file(side: Path) -> tuple[str, str]:
    ref, _, file = side.as_posix().removeprefix("git:").partition(":")
    return ref, file


def _baseline_for(side: Path) -> Path | None:
    """The baseline of the scenario that one side is of, if the side tells."""
    if _is_ref(side):
        return baseline_of(Path(file)) if (file := _ref_and_file(side)[1]) else None
    if not (side.is_dir() or side.name == RUN_FILE):
        return side
    name = read_run(side, with_samples=False).scenario_file
    files = (root / name for root in (*side.resolve().parents, Path.cwd()))
    return next((baseline_of(file) for file in files if file.is_file()), None)


def _at_ref(side: Path, other: Path) -> Baseline:
    ref, named = _ref_and_file(side)[0], _baseline_for(side) or _baseline_for(other)
    try:
        files = [named] if named else tracked_files(Path.cwd(), BASELINE_SUFFIX)
        if len(files) != 1:
            raise InputError("it does not say which scenario.", remedy=f"Write git:{ref}:SCENARIO.")
        file = files[0].parent.resolve() / files[0].name
        folder = next(folder for folder in file.parents if folder.is_dir())
        content = commit_at(ref, folder, Path.cwd()).content(file)
        if content is None:
            raise InputError(f"it has no {shown(file)}.", remedy=f"Name the file as git:{ref}:PATH.")
        return parse_baseline(content, file)
    except InputError as error:
        raise error.replace(place=f"git:{ref}") from None


def _read(path: Path, other: Path, read: Callable[[Path], Baseline | Run]) -> Baseline | Run:
    if _is_ref(path):
        return _at_ref(path, other)
    if path.is_dir() or path.name == RUN_FILE:
        return read(path)
    # A pipe, such as <(git show main:suite.baseline.json), has no suffix.
    if path.exists() and path.suffix.lower() not in ("", ".json"):
        raise InputError(f"expected a run's folder, its {RUN_FILE}, or a baseline's .json file.", file=path)
    return read_baseline(path)
