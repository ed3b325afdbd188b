"""The pytest plugin. Every pytest run imports this, so the working parts load only when asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from . import flags, hookspecs, summary_file
from .pytest_internals import early_options

if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

    from ..apps import AppType
    from ..metrics.metric import Metric
    from .fixture import RagJudge

running_tests: dict[pytest.Config, pytest.Item] = {}  # for `evaluate` in a test, which takes its settings


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    flags.add_options(parser)
    if config := pluginmanager.get_plugin("pytestconfig"):
        summary_file.invalidate_earlier_summary(config)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """Make --rag-scenarios a path argument early enough for its conftests to load."""
    if any(str(arg).startswith(("--rag-scenarios", "@")) for arg in args):
        options = early_options(early_config)
        args[:0] = options.rag_scenarios
        options.file_or_dir[:0] = options.rag_scenarios


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    return (yield from summary_file.summarise_command(config))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    running_tests[item.config] = item


def pytest_unconfigure(config: pytest.Config) -> None:
    running_tests.pop(config, None)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rag: an item of a pytest-ragweights scenario.")
    if flags.may_select_scenarios(config):
        from .selection import activate

        activate(config)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Set up a worker under xdist, even with no scenario.

    Any test may use `rag_judge`, and so the shared limits.
    """
    from .xdist.channel import connect_worker

    connect_worker(node)


def pytest_rag_metrics() -> list[Metric]:
    from ..metrics.builtin import BUILTIN_METRICS

    return list(BUILTIN_METRICS.values())


def pytest_rag_adapters() -> list[AppType]:
    from ..apps import BUILTIN_APP_TYPES

    return list(BUILTIN_APP_TYPES.values())


@pytest.fixture
def rag_judge(request: pytest.FixtureRequest) -> Iterator[RagJudge]:
    """Judge one answer inside an ordinary test: `check`, `score`, and their async forms."""
    from .fixture import RagJudge
    from .safe_reports import guard_reports

    guard_reports(request.config)
    judge = RagJudge(request.node)
    yield judge
    judge.close()
