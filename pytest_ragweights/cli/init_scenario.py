"""What `init` does for a dataset and a folder alike: the scenario's text, its judge and the next steps."""

import argparse
import os
import shlex
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import yaml

from ..apps import BUILTIN_APP_TYPES, check_app
from ..core.errors import InputError, shown
from ..core.scenario import Scenario
from ..core.util.files import save_file
from ..metrics.builtin import BUILTIN_METRICS
from ..models.choice import EXAMPLE_MODEL, keyless_model
from ..project.scenario_file import build_scenario
from ..project.yaml_file import parse_yaml

_KEYLESS = """# This judge needs no key, and is only a smoke check.
# To judge with an LLM, set OPENAI_API_KEY and put a chat model here, such as {model}.
"""
_ENDPOINT = "# For a provider other than OpenAI, add `judge: {base_url: URL, api_key_env: VARIABLE}`.\n"


def as_yaml(keys: dict[str, Any]) -> str:
    return yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=10**6)


def on_one_line(value: object) -> str:
    """The value as YAML that fits in a list or a mapping on one line."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**6).strip()[1:-1]


def checked_scenario(text: str, file: Path) -> Scenario:
    """The scenario that the file would hold. Raises InputError."""
    scenario = build_scenario(parse_yaml(text.encode(), file), file, BUILTIN_METRICS)
    check_app(scenario, BUILTIN_APP_TYPES)
    return scenario


def refuse_existing(file: Path) -> None:
    if os.path.lexists(file):
        raise InputError(f"{shown(file)} exists, and is left as it is. Name a new file with --output.")


def judge_lines(model: str | None) -> str:
    """A keyless judge ignores the method, which is there for the LLM that will replace it."""
    keys = {"judge_model": model or "lexical", "judge_method": "compact"}
    note = _KEYLESS.format(model=EXAMPLE_MODEL) if _is_keyless(model) else ""
    return note + _ENDPOINT + as_yaml(keys)


def replace_judge(file: Path, model: str) -> bool:
    """Name the model in a scenario whose judge is still as a plain `init` wrote it. No other line changes."""
    plain, content = judge_lines(None).encode(), file.read_bytes()
    if plain in content:
        save_file(file, content.replace(plain, judge_lines(model).encode(), 1))
    return plain in content


def next_steps(args: argparse.Namespace, file: Path, is_judged: bool = True) -> list[str]:
    """What a run will take or, with no judge named, the command that names one; then the command to run."""
    run = f"Run it:\n  pytest --rag-scenarios {shlex.quote(shown(file))}"
    if is_judged and args.judge_model is None:
        output = ["-o", str(args.output)] if args.output else []
        command = shlex.join(
            ["ragweights", "init", str(args.dataset), *output, "--judge-model", EXAMPLE_MODEL]
        )
        offer = "The judge is `lexical`, a smoke check that needs no key. To judge releases, name an LLM:"
        return [f"{offer}\n  {command}", *_quicker_start(), run]
    return [*([] if _is_keyless(args.judge_model) else _what_a_run_takes(file)), *_quicker_start(), run]


def _quicker_start() -> list[str]:
    """The line that turns langsmith's pytest plugin off, if the project's pytest would load it."""
    from ..plugin.pytest_internals import project_settings

    try:
        _, keys, file = project_settings(Path.cwd())
    except InputError:  # the first run will say what is wrong with the file
        return []
    options = f"{keys.get('addopts', '')} {os.environ.get('PYTEST_ADDOPTS', '')}"
    is_off = "no:langsmith_plugin" in options or "--disable-plugin-autoload" in options
    is_found = entry_points(group="pytest11", name="langsmith_plugin")
    if is_off or not is_found or os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        return []
    why = "RAGAS installs langsmith, whose plugin slows every start of pytest. To turn it off,"
    if file and "addopts" in keys:
        return [f"{why} add to addopts in {shown(file)}:\n  -p no:langsmith_plugin"]
    file = file or Path("pytest.ini").resolve()
    table = "[tool.pytest.ini_options]" if file.name == "pyproject.toml" else "[pytest]"
    table = "[tool:pytest]" if file.suffix == ".cfg" else table
    value = '["-p", "no:langsmith_plugin"]' if file.suffix == ".toml" else "-p no:langsmith_plugin"
    place = f"add to pytest's settings in {shown(file)}:" if keys else f"put in {shown(file)}:\n  {table}"
    return [f"{why} {place}\n  addopts = {value}"]


def _what_a_run_takes(file: Path) -> list[str]:
    from .check import check_scenarios, cost_sentence, estimate_line  # they start pytest

    [report] = check_scenarios([file], [])
    if report.estimate is None:
        return [report.error or ""]
    takes = f"With {report.judge_model}, {estimate_line(report, report.estimate)}."
    takes += cost_sentence([report.estimate])
    return [takes, f"Needed for a run: {report.missing}"] if report.missing else [takes]


def _is_keyless(model: str | None) -> bool:
    return not model or keyless_model(model, []) is not None
