"""Asking the live app under test."""

from ..core.user_code import NoAnswerInTimeError
from .adapters import dify, http, openai, python, ragflow
from .app import App, check_app, open_app
from .app_type import AppType
from .inputs import Inputs

__all__ = ["BUILTIN_APP_TYPES", "App", "AppType", "Inputs", "NoAnswerInTimeError", "check_app", "open_app"]

_BUILTIN = (
    AppType("python", python.build, python.PythonOptions),
    AppType("fixture", python.fixture_name, python.FixtureOptions),
    AppType("http", http.build, http.HttpOptions),
    AppType("openai", openai.build, openai.OpenAIOptions),
    AppType("dify", dify.build, dify.DifyOptions),
    AppType("ragflow", ragflow.build, ragflow.RagflowOptions),
)
BUILTIN_APP_TYPES = {app_type.name: app_type for app_type in _BUILTIN}
