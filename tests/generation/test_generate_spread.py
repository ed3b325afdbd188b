"""A first set with no key: how many questions it has, and where they come from."""

# ruff: noqa: F811 - the fixtures are imported
import random
from collections import Counter
from itertools import islice

import pytest
from support.document_files import pdf, word
from support.generating import SUITE, manual, suite  # noqa: F401

from pytest_ragweights import load_scenario
from pytest_ragweights.generation.picking import Shares
from pytest_ragweights.project.datasets import load_dataset


def test_questions_follow_length_and_weight_and_cover_each_document_evenly(suite):
    suite.document("blender.md", manual("blender", 60))
    suite.document("toaster.md", manual("toaster", 20))
    suite.document("old/heater.md", manual("heaters", 20))
    suite.scenario(count=24, keys={"doc_weights": {"kettle.md": 0, "old/*": 2}})
    suite.generate()
    rows = suite.rows()
    assert Counter(row["doc_name"] for row in rows) == {"blender.md": 12, "toaster.md": 4, "old/heater.md": 8}
    parts = [int(row["location"].split()[1]) for row in rows if row["doc_name"] == "blender.md"]
    assert {(part - 1) // 10 for part in parts} == set(range(6))


def test_the_seed_decides_the_set(suite):
    sets = []
    for seed in (1, 2, 1):
        suite.scenario(seed=seed)
        suite.file.unlink(missing_ok=True)
        suite.generate()
        sets.append(suite.file.read_bytes())
    assert sets[0] == sets[2] != sets[1]


def test_shares_are_within_one_of_their_quota_and_a_small_set_is_not_all_from_the_longest():
    choose = random.Random(0)
    for _ in range(50):
        weights = {str(name): choose.uniform(1, 5) for name in range(choose.randint(1, 8))}
        total = choose.randint(40, 200)
        given = Counter(islice(Shares(weights, {}, total), total))
        assert all(abs(given[n] - total * w / sum(weights.values())) < 1 for n, w in weights.items())
    weights = {
        f"{size}{number}": weight for size, weight in (("long", 2), ("short", 1)) for number in range(900)
    }
    assert 70 < sum(name.startswith("short") for name in islice(Shares(weights, {}, 300, 0), 300)) < 130


def test_documents_that_are_too_short_give_what_they_can_and_say_so(suite):
    suite.scenario(count=50)
    assert "give only 36 of 50" in suite.generate("--dry-run")
    assert "give only 36 of 50 questions. They have 36 sentences" in suite.generate()
    assert len({row["quote"] for row in suite.rows()}) == 36
    assert "give only 36 of 50" in suite.generate()


def test_no_text_writes_nothing(suite):
    suite.project.write("scans/a.pdf", pdf(None))
    suite.scenario(sources="../scans")
    said = suite.generate(code=1)
    assert "a.pdf was not read: it is scanned" in said and "none has any text" in said
    assert not suite.file.exists()


def test_a_sentence_that_other_documents_repeat_is_not_asked_about(suite):
    for name in ("kettle", "toaster"):
        suite.document(f"{name}.md", f"{manual(name)}\nCall our hotline within 30 days of buying.")
    suite.scenario(count=50)
    suite.generate()
    assert not any("hotline" in row["quote"] for row in suite.rows())


def test_chinese_questions_come_from_every_format(suite):
    facts = {
        "a.md": "净水器的滤芯每6个月需要更换一次。",
        "a.pdf": "水箱装满之后指示灯会变成蓝色。",
        "a.docx": "整机的保修期限是购买之后3年。",
        "a.html": "清洗外壳时请使用柔软的湿布。",
    }
    encode = {"a.pdf": lambda text: pdf([text]), "a.docx": word}
    for name, fact in facts.items():
        suite.project.write(f"zh/{name}", encode.get(name, str)(fact))
    suite.scenario(sources="../zh", count=4)
    assert "smoke set for the retrieval metrics" in suite.generate()
    assert {row["doc_name"]: row["quote"] for row in suite.rows()} == facts
    assert suite.rows()[-1]["question"] == "空格处应填什么：水箱装满之后指示灯会变成____？"
    assert suite.file.read_bytes().startswith(b"\xef\xbb\xbf")  # for Excel


@pytest.mark.parametrize("dataset", ["questions.csv", "questions.xlsx", "questions.jsonl"])
def test_text_that_looks_like_a_formula_stays_text(suite, dataset):
    fact = '=SUM(A1) adds, in "cells", up to\n255 numbers together.'
    suite.project.write("odd/@sums.txt", fact)
    suite.scenario(dataset, sources="../odd", count=1)
    suite.generate()
    if dataset.endswith(".csv"):
        assert not any(cell.startswith(("=", "@")) for cell in suite.rows()[0].values())
    (sample,) = load_dataset(load_scenario(suite.project.path / SUITE), []).samples
    assert (sample.doc_name, sample.metadata["quote"]) == ("@sums.txt", fact)
    assert "is unchanged" in suite.generate()


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"dataset": "questions.parquet"}, "Name a .csv, .tsv, .xlsx or .jsonl file"),
        ({"sources": "../dcos"}, "generation.sources: dcos does not exist"),
        ({"count": 0}, "generation.count"),
        ({"kinds": ["facts"]}, "fact"),
        ({"model": "local"}, "`local` judges, but cannot write"),
    ],
)
def test_a_bad_setting_is_named(suite, keys, problem):
    suite.scenario(**keys)
    assert problem in suite.generate(code=2)


@pytest.mark.parametrize(
    ("name", "sentence", "answer"),
    [
        ("a.txt", "Dial *228# to see the filter's <days> left.", None),
        ("a.md", "The cabinet measures 30*40*50 cm when closed.", None),
        ("a.md", "The lamp flashes if pressure < 2 bar or flow > 3 litres.", None),
        ("a.md", "It **skips** `*.log` and [`<old>`](a.md) <b>files</b>.", "It skips *.log and <old> files."),
    ],
)
def test_a_look_up_answer_loses_its_markup_and_nothing_else(suite, name, sentence, answer):
    suite.project.write(f"one/{name}", sentence)
    suite.scenario(sources="../one", count=1)
    suite.generate()
    assert suite.rows()[0]["ground_truth"] == (answer or sentence)


def test_a_short_chinese_sentence_with_a_number_in_it_is_asked_about(suite):
    suite.project.write("zh/a.md", "A7滤芯每6个月更换一次。")
    suite.scenario(sources="../zh", count=1)
    suite.generate()
    assert suite.rows()[0]["question"] == "空格处应填什么：A7滤芯每____个月更换一次？"
