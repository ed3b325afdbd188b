"""`ragweights schema`: the JSON Schema of a scenario file, for editors."""

import argparse
import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core.core_schema import StringSchema

from ..apps import BUILTIN_APP_TYPES
from ..core.results import WEIGHTED_SCORE
from ..core.scenario import Scenario
from ..metrics.builtin import BUILTIN_METRICS
from ..project.scenario_file import MAY_BE_EMPTY

# The draft that every editor knows.
_DIALECT = "http://json-schema.org/draft-07/schema#"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save it, and begin each scenario with: # yaml-language-server: $schema=PATH"


def run(args: argparse.Namespace) -> int:
    print(json.dumps(_scenario_schema(), indent=2))
    return 0


class _ForYaml(GenerateJsonSchema):
    def str_schema(self, schema: StringSchema) -> JsonSchemaValue:
        """An editor reads an id such as 007 as a number. The scenario's reader keeps it as text."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _scenario_schema() -> dict[str, Any]:
    adapters = {name: app.options for name, app in BUILTIN_APP_TYPES.items() if app.options}
    roots: list[type[BaseModel]] = [Scenario, *adapters.values()]
    _, generated = models_json_schema(
        [(model, "validation") for model in roots],
        ref_template="#/definitions/{model}",
        schema_generator=_ForYaml,
    )
    models = generated["$defs"]
    _offer_metrics(models)
    _offer_adapters(models["AppSettings"], {name: models.pop(m.__name__) for name, m in adapters.items()})
    for model in models.values():
        for key in model["properties"].keys() & MAY_BE_EMPTY:
            model["properties"][key] = _or_empty(model["properties"][key])
    scenario = models.pop("Scenario")
    return {"$schema": _DIALECT, **scenario, "definitions": models}


def _offer_metrics(models: dict[str, Any]) -> None:
    """Suggest the built-in metrics' names to editors.

    Other names stay valid, since a conftest may add them.
    """
    scenario, limits = models["Scenario"]["properties"], models["ThresholdTable"]["properties"]
    scenario["metrics"] |= {"items": _one_of_or_any([*BUILTIN_METRICS]), "uniqueItems": True}
    weights = scenario["metric_weights"]
    weights["properties"] = dict.fromkeys(BUILTIN_METRICS, weights["additionalProperties"])
    parts = limits["docs"], limits["groups"]["additionalProperties"]
    for table in (limits["sample"], limits["scenario"], *(part["additionalProperties"] for part in parts)):
        table["properties"] = dict.fromkeys((WEIGHTED_SCORE, *BUILTIN_METRICS), table["additionalProperties"])


def _offer_adapters(section: dict[str, Any], adapters: dict[str, Any]) -> None:
    common = section["properties"]
    common["type"] = {"description": common["type"]["description"], **_one_of_or_any([*adapters])}
    section["allOf"] = [
        {
            "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
            "then": options | {"properties": dict.fromkeys(common, True) | _optional_tables(options)},
        }
        for name, options in adapters.items()
    ]


def _optional_tables(model: dict[str, Any]) -> dict[str, Any]:
    fields = model["properties"].items()
    return {key: _or_empty(field) if field.get("default") == {} else field for key, field in fields}


def _one_of_or_any(names: list[str]) -> dict[str, Any]:
    return {"anyOf": [{"enum": names}, {"type": "string"}]}


def _or_empty(field: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [field, {"type": "null"}]}
