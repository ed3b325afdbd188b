"""A pytest run as one variant of `ragweights sweep`, which asks for it with the hidden flag --rag-variant."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pytest

from ..core.errors import InputError
from ..core.frozen import Frozen
from ..core.ranking import settings_text
from ..core.util.text import clip
from ..models.hosted.limits import Expected, Grant, Release, SlotKeeper
from ..project.scenario_file import build_scenario
from ..project.sweep_settings import values_of, with_settings
from ..project.yaml_file import read_yaml
from ..run.events import Event
from ..run.options import RunOptions
from ..run.plan import Plan, make_plan
from .recorder import log_event
from .xdist.channel import controller_for

ARGUMENTS_KEY = "app_adapter.static_kwargs"


class VariantRequest(Frozen):
    """What the sweep asks of a run. --rag-variant holds it, as JSON."""

    scenario: Path
    settings: dict[str, str]
    spent: int = 0  # of --rag-max-calls, by the variants before this one
    paid: float = 0  # likewise, of --rag-max-cost


def variant_of(config: pytest.Config) -> "VariantRun | None":
    plugin: VariantRun | None = config.pluginmanager.get_plugin("ragweights-variant")
    return plugin


class VariantRun:
    """Runs the whole of one scenario, in one process and with no baseline, whatever `addopts` says."""

    def __init__(self, config: pytest.Config) -> None:
        self._order = order = VariantRequest.model_validate_json(config.option.rag_variant)
        self._plan: Plan | None = None
        self._config = config
        budgets = config.option.rag_max_calls, config.option.rag_max_cost
        self._keeper = SlotKeeper(*budgets, spent=order.spent, paid=order.paid)
        self.replies = self._keeper.replies
        self._has_problem = False
        config.args[:] = [str(order.scenario)]
        vars(config.option).update(
            rag_scenarios=[str(order.scenario)],
            rag_update_baseline=False,
            rag_baseline=None,
            rag_accept_baseline=False,
            rag_fail_on="thresholds",
            rag_where=[],
            keyword="",
            markexpr="",
            deselect=None,
            maxfail=0,
            xmlpath=None,
            dist="no",
            tx=[],
        )
        if budgets != (None, None):
            controller_for(config).slots = self

    def request(self, pool: str, limit: int, grant: Grant, expected: Expected | None = None) -> Release:
        """Log each request before it is sent, so that the sweep's budget holds even after a crash."""

        def logged(denial: str) -> None:
            if not denial:
                log_event(self._config, Event(kind="request"))
            grant(denial)

        return self._keeper.request(pool, limit, logged, expected)

    def plan(self, file: Path, options: RunOptions) -> Plan:
        """The file's plan with the variant's settings, which its run is to record."""
        scenario = build_scenario(with_settings(read_yaml(file), self._order.settings), file, options.metrics)
        plan = make_plan(scenario, options)
        settings = values_of(self._order.settings)
        note = f"A sweep made this run, with {clip(settings_text(settings), 600)}."
        setup = plan.setup.model_copy(update={"settings": settings, "notes": (*plan.setup.notes, note)})
        self._plan = replace(plan, setup=setup)
        return self._plan

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._log_problem(report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and report.when == "setup" and not self._has_problem:
            crash = getattr(report.longrepr, "reprcrash", None)
            self._log_problem(crash.message if crash else report.longreprtext)

    def pytest_collection_finish(self) -> None:
        """Check the app's arguments, since a wrong key among them shows only once the app is imported."""
        is_wanted = self._config.option.rag_events and (self._has_problem or self._config.option.collectonly)
        if is_wanted and self._plan and sets_an_argument(self._plan, self._order.settings):
            try:
                self._plan.open_app()
            except InputError as error:
                self._log_problem(error.detail, error.place)

    def _log_problem(self, problem: str, place: str = "") -> None:
        self._has_problem = True
        log_event(self._config, Event(kind="problem", problem=problem, place=place))


def sets_an_argument(plan: Plan, keys: Collection[str]) -> bool:
    """Whether the keys name an argument of a Python app that all variants share."""
    app = plan.scenario.app_adapter
    is_shared = app is not None and app.type == "python" and "app_adapter.target" not in keys
    return is_shared and any(key.startswith(f"{ARGUMENTS_KEY}.") for key in keys)
