"""Finding the form of structured output that an endpoint takes."""

from collections import Counter
from typing import Literal

import pytest
from pydantic import BaseModel, Field
from support.judge import Reply, error
from support.project import SEVEN_METRICS, good

from pytest_ragweights.models.hosted import endpoint
from pytest_ragweights.models.hosted.parameters import strict_schema

NO_JSON_MODE = Reply({"code": 20024, "message": "Json mode is not supported for this model."}, 400)
# What each refuses, and the form that is left.
ENDPOINTS = {
    "Anthropic": (
        {"json_object": error(400, "response_format.type: should be 'json_schema'")},
        "json_schema",
    ),
    "DeepSeek": ({"json_schema": error(400, "This response_format type is unavailable now")}, "json_object"),
    "SiliconFlow": ({"json_schema": NO_JSON_MODE, "json_object": NO_JSON_MODE}, "text"),
    "one that gives no reason": ({"json_schema": error(400, "参数有误", code="1210")}, "json_object"),
}


def form(request):
    return request.body.get("response_format", {}).get("type", "text")


@pytest.fixture(autouse=True)
def _whatever_the_machines_load(monkeypatch, no_backoff):
    monkeypatch.setattr(endpoint, "HEAD_START_SECONDS", 30)


@pytest.mark.parametrize("name", ENDPOINTS)
def test_the_form_is_found_once_a_run_and_the_cache_does_not_depend_on_it(project, judge, name):
    refusals, taken = ENDPOINTS[name]
    judge.respond = lambda request: refusals.get(form(request))
    project.scenario(rows=map(good, range(8)))
    project.scenario("other", rows=[good(9)])
    project.run().assert_outcomes(passed=11)
    forms = Counter(map(form, judge.chats))
    assert forms.pop(taken) == 18 and set(forms.values()) <= {1}
    judge.forget()
    project.run().assert_outcomes(passed=11)
    assert not judge.requests


@pytest.mark.parametrize("reply", [error(500), "Here is my view, in prose."])
def test_a_schema_that_breaks_a_gateway_or_is_ignored_gives_way_to_json_mode(project, judge, reply):
    judge.respond = lambda request: reply if form(request) == "json_schema" else None
    project.scenario(rows=[good(1)])
    project.run().assert_outcomes(passed=2)
    assert list(map(form, judge.chats)) == ["json_schema"] * 2 + ["json_object"] * 2


@pytest.mark.parametrize("status", [500, 502, 503, 504])
def test_json_mode_gets_a_second_chance_where_the_schema_always_fails(project, judge, status):
    bad_replies = ["Here is my view, in prose."]

    def respond(request):
        if form(request) == "json_schema":
            return error(status)
        return bad_replies.pop() if bad_replies else None

    judge.respond = respond
    project.scenario(rows=[good(1)])
    project.run().assert_outcomes(passed=2)
    assert not bad_replies


def test_one_rejected_sample_does_not_cost_the_others_their_schema(project, judge):
    judge.respond = lambda request: error(400, "No.") if "Kettle 1" in request.prompt else None
    project.scenario(judge={"concurrency": 1})
    project.run().assert_outcomes(passed=1, errors=2)
    assert {form(request) for request in judge.chats if request.status == 200} == {"json_schema"}


def test_a_form_in_extra_body_is_kept_and_its_refusal_stops_the_judge(project, judge):
    judge.respond = lambda _: NO_JSON_MODE
    project.scenario(judge={"concurrency": 1, "extra_body": {"response_format": {"type": "json_object"}}})
    project.run().stdout.fnmatch_lines(["*Change that parameter in extra_body*"])
    assert list(map(form, judge.chats)) == ["json_object"]


def assert_strict(schema):
    assert set(schema) <= {"type", "enum", "description", "anyOf", "items", "properties", "required"} | {
        "additionalProperties"
    }
    if schema.get("type") == "object":
        assert (schema["required"], schema["additionalProperties"]) == (list(schema["properties"]), False)
    for part in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")):
        if part:
            assert_strict(part)


def test_every_built_in_question_has_a_strict_schema(project, judge):
    project.scenario(rows=[good(1)], metrics=SEVEN_METRICS)
    project.run().assert_outcomes(passed=2)
    for request in judge.chats:
        sent = request.body["response_format"]["json_schema"]
        assert sent["strict"] is True and sent["schema"]["type"] == "object"
        assert_strict(sent["schema"])
        assert ("'enum': [0, 1]" in str(sent)) == (request.kind not in ("statements", "claims"))


class Part(BaseModel):
    title: str = Field("", pattern="^a", description="Its name.")


class Whole(BaseModel):
    first: Part
    parts: list[Part] | None = None
    mark: int = Field(ge=0)
    kind: Literal["one"]


class Tree(BaseModel):
    children: list["Tree"]


class Free(BaseModel):
    marks: dict[str, int]


def test_a_users_model_is_made_strict_where_it_can_be():
    schema = strict_schema(Whole)
    assert_strict(schema)
    assert schema["properties"]["first"]["properties"] == {
        "title": {"type": "string", "description": "Its name."}
    }
    assert schema["properties"]["kind"]["enum"] == ["one"]
    assert strict_schema(Tree) is None and strict_schema(Free) is None
