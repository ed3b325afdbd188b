"""Whether an answer matches a pattern or fits a JSON Schema, under limits of size and time.

Patterns use the `regex` package, since Python's `re` cannot be interrupted.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...core.expectations import Found
from ...core.util.text import clip

MATCH_SECONDS = 1
_LONGEST_PATTERN = 5_000
# The `regex` package writes out each repeat that is required, so nested counts multiply its memory.
_LARGEST_EXPANSION = 100_000
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(\d+)[\d,\s]*\}|.", re.DOTALL)

_EXAMPLE = '{"type": "object", "required": ["price"]}'


def read_pattern(text: str) -> Any:
    import regex

    if len(text) > _LONGEST_PATTERN:
        raise ValueError(f"the pattern has {len(text):,} characters, and the limit is {_LONGEST_PATTERN:,}")
    if _expansion(text) > _LARGEST_EXPANSION:
        raise ValueError(f"its repeats multiply to more than {_LARGEST_EXPANSION:,}, which is the limit")
    try:
        return regex.compile(text)
    except (regex.error, OverflowError, RecursionError, KeyError) as error:
        raise ValueError(f"{clip(text, 60)!r} is not a regular expression: {error}") from None


def is_found(pattern: Any, text: str) -> bool:
    """Whether the pattern matches anywhere in the text. Raises TimeoutError after MATCH_SECONDS."""
    return pattern.search(text, timeout=MATCH_SECONDS, concurrent=True) is not None


def _expansion(text: str) -> int:
    groups, last = [0], 0
    for token in _TOKEN.finditer(text):
        if token[0] == "(":
            groups.append(0)
        elif token[1]:
            repeated = last * max(int(token[1][:12]), 1)
            groups[-1] += repeated - last
            last = repeated
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


def read_schema(cell: str) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError, validators

    if not cell.startswith("{"):
        raise ValueError(f"found {clip(cell, 60)!r}; expected true, or a JSON Schema such as {_EXAMPLE}")
    try:
        schema: dict[str, Any] = _parsed(cell)
    except ValueError as error:
        raise ValueError(f"the schema is not JSON: {error}") from None
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("the schema's $schema is not text")
    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(
            f"it is no valid JSON Schema: {error.json_path}: {clip(error.message, 200)}"
        ) from None
    except RecursionError:
        raise ValueError("the schema is nested too deeply") from None
    if schema and not schema.keys() & kind.VALIDATORS.keys():
        raise ValueError(
            f"it has no keyword of JSON Schema, so any JSON would fit. Write one like {_EXAMPLE}"
        )
    _check_parts(schema)
    return schema


def why_not_json(answer: str, schema: dict[str, Any] | None) -> Found | None:
    """Why the answer is not JSON that fits, if so. Raises TimeoutError for a pattern that is too slow."""
    try:
        value = _parsed(answer.strip().removeprefix("\ufeff"))
    except ValueError as error:
        is_fenced = answer.lstrip().startswith("```")
        return Found("fenced") if is_fenced else Found("not_json", str(error))
    if not schema:
        return None
    from jsonschema.exceptions import best_match

    misfit = best_match(_validator(schema).iter_errors(value))
    return Found("misfit", f"{misfit.json_path}: {clip(misfit.message, 300)}") if misfit else None


def _parsed(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is no JSON value")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _validator(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry

    def pattern(_: Any, text: str, instance: object, __: object) -> Iterator[Exception]:
        if isinstance(instance, str) and not is_found(read_pattern(text), instance):
            yield ValidationError(f"{instance!r} does not match {text!r}")

    def by_pattern(validator: Any, schemas: Any, instance: object, _: object) -> Iterator[Exception]:
        for text, inner in schemas.items():
            for key, value in _matching(text, instance).items():
                yield from validator.descend(value, inner, path=key, schema_path=text)

    def additional(validator: Any, inner: object, instance: object, outer: Any) -> Any:
        matched = [key for text in outer.get("patternProperties", ()) for key in _matching(text, instance)]
        known = {"properties": dict.fromkeys([*outer.get("properties", ()), *matched], True)}
        return stock.VALIDATORS["additionalProperties"](validator, inner, instance, known)

    # The stock forms of these keywords search with `re`, which has no time limit.
    stock = validators.validator_for(schema, Draft202012Validator)
    timed = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
    kind = validators.extend(stock, timed)
    # With `$schema`, a reference to the root would use the stock class. An empty registry fetches nothing.
    return kind({key: value for key, value in schema.items() if key != "$schema"}, registry=Registry())


def _matching(text: str, instance: object) -> dict[str, Any]:
    pattern, members = read_pattern(text), instance.items() if isinstance(instance, dict) else ()
    return {key: value for key, value in members if is_found(pattern, key)}


def _check_parts(schema: dict[str, Any]) -> None:
    """Refuse a reference that leads outside, and a pattern that cannot be held to the limits."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    root = specification_with(schema.get("$schema", ""), DRAFT202012).create_resource(schema)
    waiting = [(root, Registry().resolver_with_root(root))]
    keywords: set[str] = set()
    while waiting:
        part, resolver = waiting.pop()
        waiting += [(inner, resolver.in_subresource(inner)) for inner in part.subresources()]
        contents = part.contents if isinstance(part.contents, dict) else {}
        keywords.update(contents)
        for text in (contents.get("pattern", ""), *contents.get("patternProperties", ())):
            read_pattern(text)
        if isinstance(reference := contents.get("$ref"), str):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(
                    f"its $ref {clip(reference, 80)!r} is not in the schema, and no file or URL is read"
                ) from None
    if {"patternProperties", "unevaluatedProperties"} <= keywords:
        raise ValueError(
            "with unevaluatedProperties, its patternProperties would have no time limit. "
            "Use additionalProperties"
        )
