"""Saving into a scenario's file changes what was asked, and no other byte."""

import random
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_ragweights import load_scenario
from pytest_ragweights.core.errors import InputError
from pytest_ragweights.web.console.editing import Editor, revision_of

save_fields = Editor().save
METRICS = ["faithfulness", "context_recall"]
HEAD = "# 说明\ndataset:   'rows.csv'   # odd spacing\nmetrics: [ faithfulness,context_recall ]\n"
TAIL = "\n# about the gate\nthresholds: {scenario: {weighted_score: 0.80}}\n"
NAMES = [
    *("a.pdf", "007", "no", "null", "1e3", "~", "*.pdf", "a: b", "a #b", "x, y", "{z}", "[1]", "it's", '"q"'),
    *(
        "322_双源CT.pdf",
        "😀.md",
        "back\\slash",
        "- dash",
        "? what",
        "tab\there",
        "line\u2028break",
        "a:",
        "<b>",
    ),
]
LAYOUTS = [
    "",
    "doc_weights:\n",
    "doc_weights: # none yet\n  # old.pdf: 2\n",
    "doc_weights: {}\n",
    "doc_weights: ~\n",
    "doc_weights: {a.pdf: 2, '007': 1.50} # why\n",
    "doc_weights: { a.pdf: 2, '007': 1.50, }\n",
    "doc_weights: {\n  a.pdf: 2,\n  # why\n  '007': 1.50\n}\n",
    'doc_weights: {\n    "a.pdf": 2,\n    "007": 1.50,\n}\n',
    "doc_weights: {a.pdf: 2,\n  '007': 1.50}\n",
    "doc_weights:\n  {a.pdf: 2}\n",
    "doc_weights: # why\n    a.pdf: 2\n\n    # and why\n    007:   1.50\n",
    "'doc_weights':\n  a.pdf:\n    2\n  😀.md: '3'\n",
]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "suite.yaml"


def save(file, text, **fields):
    file.write_bytes(text.encode())
    return save_fields(file, revision_of(file), fields, METRICS)


@pytest.mark.parametrize(
    ("before", "weights", "after"),
    [
        (
            "doc_weights: # why\n    a.pdf: 2   # safety\n    b.pdf: 1.50\n",
            {"a.pdf": 3.0, "b.pdf": 1.5, "说明书.pdf": 0.25},
            "doc_weights: # why\n    a.pdf: 3   # safety\n    b.pdf: 1.50\n    说明书.pdf: 0.25\n",
        ),
        (
            "doc_weights:\n  # safety\n  a.pdf: 2 # goes with its row\n  b.pdf: 3\n",
            {"b.pdf": 3.0},
            "doc_weights:\n  # safety\n  b.pdf: 3\n",
        ),
        (
            "doc_weights: {a.pdf: 2, b.pdf: 3}  # why\n",
            {"b.pdf": 3.0, "007": 0.0},
            'doc_weights: {b.pdf: 3, "007": 0}  # why\n',
        ),
        ("doc_weights: {a.pdf: 2}\n", {}, "doc_weights: {}\n"),
        ("doc_weights:\t\n  a.pdf:\t2\t# why\n", {"a.pdf": 3.0}, "doc_weights:\t\n  a.pdf:\t3\t# why\n"),
        ("doc_weights: # none yet\n", {"*.md": 2.0}, 'doc_weights: # none yet\n  "*.md": 2\n'),
    ],
)
def test_only_the_edited_rows_change(file, before, weights, after):
    saved = save(file, HEAD + before + TAIL, doc_weights=weights, metric_weights={})
    assert file.read_text("utf-8") == HEAD + after + TAIL
    assert saved.patched == {"doc_weights": weights}
    assert saved.revision == revision_of(file)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_names_read_back_from_any_layout(file, layout):
    rng = random.Random(layout)
    for bom, newline, tail in [("", "\n", TAIL), ("\ufeff", "\r\n", TAIL), ("---\n", "\n", "")]:
        text = bom + (HEAD + layout + tail).replace("\n", newline).removesuffix("" if tail else "\n")
        file.write_bytes(text.encode())
        comments = [line[line.index("# ") :] for line in text.splitlines() if "# " in line]
        for _ in range(4):
            kept = {name: w for name, w in load_scenario(file).doc_weights.items() if rng.random() < 0.6}
            new = {
                name: rng.choice([0.0, 2.0, 0.1, 1e-7, 1e22]) for name in rng.sample(NAMES, rng.randrange(3))
            }
            save_fields(file, revision_of(file), {"doc_weights": kept | new}, METRICS)
            assert load_scenario(file).doc_weights == kept | new
            now = file.read_bytes().decode()
            assert now.startswith(bom + HEAD.rstrip().replace("\n", newline))
            assert tail.replace("\n", newline) in now
            assert "\n" not in now.replace(newline, "")
            assert [comment for comment in comments if comment not in now] == []


def test_saving_what_is_there_writes_nothing(file):
    text = HEAD + "metric_weights: {faithfulness: 3.00}\n"
    assert save(file, text, metric_weights={"faithfulness": 3.0}, doc_weights={}).patched == {}
    assert file.read_text("utf-8") == text


def test_a_nested_field_keeps_its_neighbours(file):
    fields = {"judge_model": "qwen3:32b", "judge.base_url": "http://gpu.test/v1", "judge.api_key_env": None}
    save(file, HEAD + "judge_model: 'old' # cheap\njudge:\n  timeout: 30 # slow\n" + TAIL, **fields)
    assert file.read_text("utf-8") == (
        f"{HEAD}judge_model: 'qwen3:32b' # cheap\njudge:\n  timeout: 30 # slow\n"
        f"  base_url: http://gpu.test/v1\n  api_key_env: null\n{TAIL}"
    )


@pytest.mark.parametrize(
    ("text", "fields", "said"),
    [
        ("", {"metric_weights": {"faithfulness": -1.0}}, "faithfulness"),
        ("", {"metric_weights": {"faithfulness": 0.0, "context_recall": 0.0}}, "every metric weighs 0"),
        ("", {"metric_weights": {"faithfulnes": 2.0}}, "Did you mean 'faithfulness'"),
        (
            "metric_weights: &w {faithfulness: 1}\nthresholds: {sample: *w}\n",
            {"metric_weights": {"faithfulness": 0.5}},
            "anchor",
        ),
    ],
)
def test_a_refused_change_leaves_the_file_alone(file, text, fields, said):
    with pytest.raises(InputError, match=said):
        save(file, HEAD + text, **fields)
    assert file.read_text("utf-8") == HEAD + text
    assert list(file.parent.iterdir()) == [file]


def test_of_two_people_who_saw_the_same_text_one_saves(file):
    file.write_text(HEAD, "utf-8")
    seen = revision_of(file)
    with ThreadPoolExecutor(4) as pool:
        tries = {
            weight: pool.submit(save_fields, file, seen, {"doc_weights": {"a.pdf": weight}}, METRICS)
            for weight in (2.0, 3.0, 4.0, 5.0)
        }
    [winner] = [weight for weight, done in tries.items() if not done.exception()]
    assert [done.exception().code for done in tries.values() if done.exception()] == ["stale"] * 3
    assert load_scenario(file).doc_weights == {"a.pdf": winner}


def test_a_link_stays_a_link_and_the_file_keeps_its_mode(file):
    real = file.with_name("real.yaml")
    real.touch(0o640)
    file.symlink_to(real)
    save(file, HEAD, doc_weights={"a.pdf": 2.0})
    assert file.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert load_scenario(real).doc_weights == {"a.pdf": 2}


@pytest.mark.parametrize(
    ("before", "renamed", "weights", "after"),
    [
        (
            "\n  a: 1 # x\n  # y\n  b: 2\n",
            {"a": "b", "b": "a"},
            {"b": 1, "a": 2},
            "\n  b: 1 # x\n  # y\n  a: 2\n",
        ),
        ("\n  a: 1 # x\n  b: 2 # y\n", {"a": "b"}, {"b": 1}, "\n  b: 1 # x\n"),
        ("\n  a: 1 # x\n", {"a": "*.pdf"}, {"*.pdf": 1, "a": 5}, '\n  "*.pdf": 1 # x\n  a: 5\n'),
        (" {'a': 1, b: 2} # x\n", {"a": "手册, v2"}, {"手册, v2": 3, "b": 2}, " {'手册, v2': 3, b: 2} # x\n"),
    ],
)
def test_a_renamed_document_keeps_its_place_and_its_comments(tmp_path, before, renamed, weights, after):
    file, head = tmp_path / "suite.yaml", "dataset: d.csv\nmetrics: [mrr]\ndoc_weights:"
    file.write_text(head + before, "utf-8")
    save_fields(file, revision_of(file), {"doc_weights": weights}, ["mrr"], renamed)
    assert file.read_text("utf-8") == head + after
