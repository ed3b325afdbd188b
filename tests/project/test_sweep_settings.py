from pathlib import Path

import pytest

from pytest_ragweights import InputError
from pytest_ragweights.project.sweep_settings import combinations, values_of, variables_of, with_settings
from pytest_ragweights.project.yaml_file import parse_yaml, typed


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("1, 2.5,true,null", [1, 2.5, True, None]),
        ("no,007,'3',it's,''", ["no", "007", "3", "it's", ""]),
        ("[a,b],[a],{x: 1, y: [2,3]}", [["a", "b"], ["a"], {"x": 1, "y": [2, 3]}]),
        ('"Be brief, and kind",简短', ["Be brief, and kind", "简短"]),
        ("http://h:80/a?b=c,${URL}", ["http://h:80/a?b=c", "${URL}"]),
    ],
)
def test_values_are_read_as_yaml(written, values):
    assert [values_of(settings)["a.b"] for settings in combinations([f"a.b={written}"])] == values


def test_a_variable_gets_its_text_as_typed():
    found = combinations(["env.MODEL=4.10,4.1,True,[1],null"])
    assert [variables_of(settings)["MODEL"] for settings in found] == ["4.10", "4.1", "True", "[1]", None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["top_k"], "Write KEY=V1,V2"),
        (["a..b=1"], "Write KEY=V1,V2"),
        (["a=1,"], "a value is missing"),
        (["a=1,2,1"], "a value is repeated"),
        (["a=1，2"], "full-width comma"),
        (["a=1,[2,3"], "value 2 is not valid YAML"),
        (["a=1", "a.b=2"], "a is set already"),
        (["env.A-B=1"], "no variable's name"),
        ([f"k{n}=1,2" for n in range(40)], "1,099,511,627,776 combinations, and the limit is 64"),
    ],
)
def test_a_slip_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        combinations(arguments)


@pytest.mark.parametrize(
    ("scenario", "key", "expected"),
    [
        ("a: {b: 1, c: 2}", "a.b", {"a": {"b": 9, "c": 2}}),
        ("a:", "a.b.c", {"a": {"b": {"c": 9}}}),
        ("a: [x, {y: 1}]", "a.1.y", {"a": ["x", {"y": 9}]}),
        ("a: &same {k: 1}\nb: *same", "a.k", {"a": {"k": 9}, "b": {"k": 1}}),
        ("a: {x.y: 1}", "a.x.y", {"a": {"x.y": 9}}),
        ("{}", "doc_weights.v1.2.pdf", {"doc_weights": {"v1.2.pdf": 9}}),
        ("{}", "thresholds.docs.a.md.mrr", {"thresholds": {"docs": {"a.md": {"mrr": 9}}}}),
        ("dataset: q.xlsx", "dataset.sheet", {"dataset": {"path": "q.xlsx", "sheet": 9}}),
    ],
)
def test_a_key_is_a_dotted_path(scenario, key, expected):
    document = parse_yaml(scenario.encode(), Path("suite.yaml"))
    assert typed(with_settings(document, {key: "9"}).data) == expected
