"""The settings of a run that no scenario holds. `plugin/settings.py` resolves them for every front end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..apps import BUILTIN_APP_TYPES, AppType
from ..core.scenario import FailOn, Scenario
from ..metrics.builtin import BUILTIN_METRICS
from ..metrics.metric import Metric
from ..metrics.thresholds import Layer
from ..models.cache import CACHE_FILE, CACHE_FOLDER, CacheMode
from ..store.baseline_sources import BaselineSource


@dataclass(frozen=True)
class RunOptions:
    """The settings that apply to every scenario of a run, such as flags and hooks give."""

    rootdir: Path
    judge_model: str | None = None
    embedding_model: str | None = None
    judge_language: str | None = None
    judge_method: str | None = None
    concurrency: int | None = None
    cache_mode: CacheMode = "use"
    max_calls: int | None = None
    max_cost: float | None = None
    prompt_folder: Path | None = None
    fail_on: FailOn | None = None  # for every scenario
    default_fail_on: FailOn | None = None  # for those that do not say
    thresholds: Sequence[Layer] = ()  # they beat a scenario's own
    default_thresholds: Callable[[Scenario], Sequence[Layer]] = lambda _: ()  # they yield to its own
    baseline_source: BaselineSource | None = None
    update_baseline: bool = False
    accept_baseline: bool = False
    metrics: Mapping[str, Metric] = field(default_factory=lambda: BUILTIN_METRICS)
    app_types: Mapping[str, AppType] = field(default_factory=lambda: BUILTIN_APP_TYPES)

    @property
    def cache_folder(self) -> Path:
        return self.rootdir / CACHE_FOLDER

    def existing_cache_mode(self) -> CacheMode:
        """The mode for a look at the cache before any run. Opening one that is not there would create it."""
        return self.cache_mode if (self.cache_folder / CACHE_FILE).exists() else "off"
