"""The command line's flags and the ini keys."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest


def add_options(parser: pytest.Parser) -> None:
    add = parser.getgroup("ragweights", "RAG scenarios").addoption
    add(
        "--rag-scenarios",
        action="append",
        type=nonempty,
        default=[],
        metavar="PATH",
        help="a scenario file or folder; repeatable",
    )
    add(
        "--rag-judge-model",
        type=nonempty,
        metavar="NAME",
        help="every scenario's judge: a chat model, lexical or local",
    )
    add(
        "--rag-embedding-model",
        type=nonempty,
        metavar="NAME",
        help="every scenario's embedding model, or local",
    )
    add(
        "--rag-judge-language",
        type=nonempty,
        metavar="LANG",
        help="the language of the judge's prompts: en or zh",
    )
    add(
        "--rag-judge-method",
        choices=("ragas", "compact"),
        help="RAGAS's own prompts, or compact ones that take a fifth of the requests",
    )
    add("--rag-threshold", type=_share, metavar="X", help="the lowest weighted_score of a scenario")
    add("--rag-sample-threshold", type=_share, metavar="X", help="the lowest weighted_score of a sample")
    add(
        "--rag-summary",
        type=summary_name,
        metavar="FILE",
        help="write one Markdown summary of all scenarios",
    )
    add(
        "--rag-concurrency",
        type=whole_number(1),
        metavar="N",
        help="the most chat requests in flight, for the whole run",
    )
    add(
        "--rag-cache",
        choices=("use", "refresh", "off", "only"),
        help="use (default); refresh: judge again; off; only: send nothing, and need no key",
    )
    add(
        "--rag-max-calls",
        type=whole_number(0),
        metavar="N",
        help="the run's budget of chat and embedding requests",
    )
    add(
        "--rag-max-cost",
        type=amount,
        metavar="USD",
        help="the run's budget of money for those requests; every model needs a price",
    )
    add(
        "--rag-update-baseline",
        action="store_true",
        default=None,
        help="store this run as each scenario's baseline",
    )
    add(
        "--rag-fail-on",
        choices=("thresholds", "regression"),
        help="thresholds (default); regression: with a baseline, fail only on what got worse than it",
    )
    add(
        "--rag-where",
        action="append",
        type=_condition,
        metavar="COLUMN=VALUE",
        help="run only the rows with this value; repeat it for another value, or for a further column",
    )
    add(
        "--rag-baseline",
        type=_baseline_source,
        metavar="git:REF|PATH",
        help="compare with the baselines at this git ref, or in this file or folder",
    )
    add(
        "--rag-accept-baseline",
        action="store_true",
        default=None,
        help="with --rag-update-baseline, set the accepted level anew; with --rag-baseline, let each "
        "scenario's own baseline decide, and only show the change",
    )
    add("--rag-variant", help=argparse.SUPPRESS)  # for `ragweights sweep` alone
    add("--rag-events", help=argparse.SUPPRESS)  # a file of JSON lines, for a sweep and the console
    parser.addini("rag_scenarios", "scenario files or folders, run when no path is given", type="paths")
    parser.addini("rag_threshold", "the lowest weighted_score of a scenario", type="float", default=None)
    parser.addini("rag_sample_threshold", "the lowest weighted_score of a sample", type="float", default=None)
    parser.addini(
        "rag_thresholds", "thresholds, one a line, such as: scenario.faithfulness = 0.9", type="linelist"
    )
    parser.addini("rag_fail_on", "thresholds or regression, for scenarios that have no fail_on")
    parser.addini("rag_prompt_dir", "a folder of your own judge prompts, from the rootdir")


def other_flags(config: pytest.Config) -> list[str]:
    """The --rag-* flags in force, but for --rag-scenarios."""
    given = [
        name for name, value in vars(config.option).items() if name.startswith("rag_") and value is not None
    ]
    ours = (
        *("judge", "embedding", "threshold", "sample", "summary", "concurrency", "cache", "max"),
        *("update", "baseline", "accept"),
    )
    return [f"--{name.replace('_', '-')}" for name in given if name.split("_")[1] in (*ours, "where", "fail")]


def may_select_scenarios(config: pytest.Config) -> bool:
    if config.option.help:
        return False
    names_yaml = any(arg.partition("::")[0].lower().endswith((".yaml", ".yml")) for arg in config.args)
    return bool(
        config.option.rag_scenarios or config.getini("rag_scenarios") or names_yaml or other_flags(config)
    )


def nonempty(text: str) -> str:
    # An unset shell variable must not quietly mean "the scenario's own".
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return text.strip()


def summary_name(text: str) -> str:
    """Check the value of --rag-summary.

    A test or a scenario is refused: with the name left out, the next argument would be overwritten.
    """
    name = nonempty(text)
    if Path(name).is_dir() or name.partition("::")[0].lower().endswith((".yaml", ".yml", ".py")):
        raise argparse.ArgumentTypeError(f"found {name!r}; expected a file to write, such as summary.md")
    return name


def _condition(text: str) -> tuple[str, str]:
    column, _, value = (part.strip() for part in text.partition("="))
    if not column or not value:  # an unset shell variable must not choose the rows whose cell is empty
        raise argparse.ArgumentTypeError(f"found {text!r}; expected COLUMN=VALUE, such as smoke=yes")
    return column, value


def _baseline_source(text: str) -> str:
    if nonempty(text) == "git:":
        raise argparse.ArgumentTypeError("found 'git:' with no ref; expected one such as git:origin/main")
    return text.strip()


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"found {text!r}; expected a number from 0 to 1")


def amount(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < float("inf"):
            return float(text)
    raise argparse.ArgumentTypeError(f"found {text!r}; expected an amount, such as 2.50")


def whole_number(lowest: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"found {text!r}; expected a whole number, at least {lowest}")
        return int(text)

    return read
