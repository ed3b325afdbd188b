"""The flags that several commands share."""

import argparse
from collections.abc import Sequence
from typing import Any

from ..core.scenario import JUDGE_METHODS, JudgeMethod
from ..models.choice import JudgeConfig, checked_method, read_variable
from ..models.spec import Hosted, Keyless
from ..plugin.flags import amount, nonempty, whole_number

MODEL_FLAGS = ("judge-model", "judge-method", "judge-language", "embedding-model")
RUN_FLAGS = ("cache", "concurrency", "max-calls", "max-cost")


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose a scenario's models in its place."""
    for flag in ("judge-model", "embedding-model", "judge-language"):
        parser.add_argument(f"--{flag}", type=nonempty, metavar="NAME", help=f"as pytest's --rag-{flag}")
    add_method_flag(parser, "as pytest's --rag-judge-method")


def add_run_flags(parser: argparse.ArgumentParser, *, budget_of: str) -> None:
    add = parser.add_argument
    add("--cache", choices=("use", "refresh", "off", "only"), help="as pytest's --rag-cache")
    add("--concurrency", type=whole_number(1), metavar="N", help="the most chat requests in flight")
    add("--max-calls", type=whole_number(0), metavar="N", help=f"the budget of requests, for {budget_of}")
    add("--max-cost", type=amount, metavar="USD", help=f"the budget of money, for {budget_of}")


def value_of(args: argparse.Namespace, flag: str) -> Any:
    """None where the command has no such flag."""
    return vars(args).get(flag.replace("-", "_"))


def for_pytest(args: argparse.Namespace, flags: Sequence[str] = (*MODEL_FLAGS, *RUN_FLAGS)) -> list[str]:
    """Those of the flags that were given, as pytest takes them."""
    return [f"--rag-{flag}={value}" for flag in flags if (value := value_of(args, flag)) is not None]


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that name a judge outside any scenario."""
    parser.add_argument("--judge-model", metavar="NAME", help="by default $RAGAS_JUDGE_MODEL")
    parser.add_argument("--base-url", metavar="URL", help="by default $OPENAI_BASE_URL")
    parser.add_argument(
        "--api-key-env",
        metavar="NAME",
        help="the key's variable, needed with --base-url; null for a server that needs none",
    )


def add_method_flag(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("--judge-method", choices=JUDGE_METHODS, help=help)


def flagged_method(args: argparse.Namespace) -> JudgeMethod:
    return checked_method(args.judge_method or read_variable("RAGAS_JUDGE_METHOD"))


def flagged_model(args: argparse.Namespace, key: str) -> Hosted | Keyless | None:
    """The judge_model or embedding_model that the flags name, or else the environment."""
    name = (getattr(args, key) or read_variable(f"RAGAS_{key.upper()}")).strip()
    flags = {"base_url": args.base_url, "api_key_env": args.api_key_env}
    section = {flag: None if value == "null" else value for flag, value in flags.items() if value is not None}
    return JudgeConfig.at(**section).chat_model(name) if name else None
