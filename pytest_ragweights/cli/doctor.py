"""`ragweights doctor`: one request to each model and traced app, and what to do if it fails."""

import argparse
import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..core.errors import InputError, NoScenarioError, first_few, shown
from ..models.compact.prompts import ENGLISH, Wording, load_prompts
from ..models.engine import ChatModel, EmbeddingModel
from ..models.hosted.remote import Api
from ..models.probe import ProbeResult, probe_chat, probe_embeddings
from ..plugin.driver import Collected, collect_scenarios
from ..run.plan import Plan
from .app_probe import check_traces
from .flags import (
    add_judge_flags,
    add_method_flag,
    flagged_method,
    flagged_model,
    for_pytest,
)

_MOST_USERS_LISTED = 3
_ROLES: dict[Api, tuple[str, str, str]] = {
    "chat": ("judge", "judge_model", "llm"),
    "embedding": ("embeddings", "embedding_model", "embeddings"),
}


@dataclass(frozen=True)
class _Target:
    api: Api
    # The one that `api` is about is None where it is needed and none is named.
    llm: ChatModel | None = None
    embedder: EmbeddingModel | None = None
    compact: Wording | None = None  # the prompts to try, under that method


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="SCENARIO",
        help="files or folders; by default the project's scenarios, and without any the environment's models",
    )
    add_judge_flags(parser)
    add_method_flag(parser, "as if the run had --rag-judge-method")
    parser.add_argument("--embedding-model", metavar="NAME", help="by default $RAGAS_EMBEDDING_MODEL")
    parser.epilog = "Exits with 1 if a model or a scenario cannot be used, and with 2 if no model is named."


def run(args: argparse.Namespace) -> int:
    traces: list[tuple[bool, list[str]]] = []

    def try_traces(plan: Plan) -> None:  # while the project's import path is in force
        if plan.scenario.mode == "online" and plan.scenario.app_adapter and plan.scenario.app_adapter.traces:
            traces.append(check_traces(plan))

    collected = _scenarios(args, try_traces)
    for found in collected:
        if found.error:
            print(f"{shown(found.path)}: FAILED: {found.error}")
    needs = list(_needed_by(collected)) if collected else _named(args)
    if not needs and not any(found.error for found in collected):
        print("No metric of these scenarios needs a model.")
    is_well = asyncio.run(_examine(needs))
    for _, lines in traces:
        print(*lines, sep="\n")
    return int(not (is_well and all(ok for ok, _ in traces)) or any(found.error for found in collected))


def _scenarios(args: argparse.Namespace, on_plan: Callable[[Plan], None]) -> list[Collected]:
    if args.base_url is not None or args.api_key_env is not None:
        if args.paths:
            raise InputError("a scenario names its own endpoint. Leave out --base-url and --api-key-env.")
        return []
    try:
        return collect_scenarios(args.paths, for_pytest(args), on_plan=on_plan)
    except NoScenarioError:
        return []


def _needed_by(collected: Sequence[Collected]) -> Iterator[tuple[_Target, str]]:
    for plan in (found.plan for found in collected if found.plan):
        judge, compact = plan.judge, None
        if judge.method == "compact":
            compact = load_prompts(judge.language, plan.options.prompt_folder).wording
        for target in (
            _Target("chat", judge.llm, compact=compact),
            _Target("embedding", embedder=judge.embedder),
        ):
            if any(_ROLES[target.api][2] in metric.uses for metric in plan.metrics):
                yield target, shown(plan.scenario.path)


def _named(args: argparse.Namespace) -> list[tuple[_Target, str]]:
    models = {api: flagged_model(args, key) for api, (_, key, _) in _ROLES.items()}
    if not any(models.values()):
        raise InputError(
            "no model is named. Give a scenario, pass --judge-model or --embedding-model, "
            "or set RAGAS_JUDGE_MODEL."
        )
    compact = ENGLISH if flagged_method(args) == "compact" else None
    targets = (
        _Target("chat", models["chat"], compact=compact),
        _Target("embedding", None, models["embedding"]),
    )
    return [(target, "") for target in targets if models[target.api]]


async def _examine(needs: Sequence[tuple[_Target, str]]) -> bool:
    """Try the models. One that several scenarios share is tried once."""
    targets: list[_Target] = []
    for target, _ in needs:
        if target not in targets:
            targets.append(target)
    probes = [asyncio.create_task(_probe(target)) for target in targets]
    for target, probe in zip(targets, probes, strict=True):
        ok, message = await probe
        print(f"{_ROLES[target.api][0]}: {'ok' if ok else 'FAILED'}: {message}", flush=True)
        if users := [user for needed, user in needs if needed == target and user]:
            print(f"  for {first_few(users, _MOST_USERS_LISTED)}")
    return all(probe.result().ok for probe in probes)


async def _probe(target: _Target) -> ProbeResult:
    if target.llm:
        return await probe_chat(target.llm, target.compact)
    if target.embedder:
        return await probe_embeddings(target.embedder)
    key = _ROLES[target.api][1]
    return ProbeResult(False, f"none is named. Set {key} in the scenario, or RAGAS_{key.upper()}.")
