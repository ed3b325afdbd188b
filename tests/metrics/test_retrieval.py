"""hit_rate, mrr and ndcg."""

import math
import random

import pytest
from sklearn.metrics import ndcg_score
from support.project import good, scores_of

from pytest_ragweights import Context, Sample
from pytest_ragweights.metrics.builtin.sources import hit_rate, mrr, ndcg

ALL = ["hit_rate", "mrr", "ndcg"]
SECOND = 1 / math.log2(3)


def from_documents(number, *names, **fields):
    return good(number, contexts=[{"text": "A passage.", "doc_name": name} for name in names], **fields)


def from_chunks(number, *ids, **fields):
    contexts = [{"text": "A passage.", "doc_name": "kettles.pdf", "chunk_id": id_} for id_ in ids]
    return good(number, contexts=contexts, **fields)


def test_scores_by_document_and_by_chunk(project):
    cases = [
        (from_documents(1, "kettles.pdf", "kettles.pdf"), (1, 1, 1)),
        (from_documents(2, "a.pdf", "kettles.pdf", "kettles.pdf"), (1, 0.5, SECOND)),
        (from_documents(3, "a.pdf", ""), (0, 0, 0)),
        (from_documents(4), (0, 0, 0)),
        (from_chunks(5, "b", "a", source_chunk_ids=["a", "b", "a"]), (1, 1, 1)),
        (from_chunks(6, "a", "a", source_chunk_ids=["a", "b"]), (1, 1, 1 / (1 + SECOND))),
        (from_chunks(7, "x", "007", source_chunk_ids=["007"]), (1, 0.5, SECOND)),
        (from_chunks(8, "7", source_chunk_ids=["007"]), (0, 0, 0)),
        (
            good(9, contexts=[{"text": " ", "doc_name": "kettles.pdf"}, {"text": "A", "doc_name": "a"}]),
            (0, 0, 0),
        ),
    ]
    project.scenario(rows=[row for row, _ in cases], metrics=ALL)
    project.run()
    assert scores_of(project.last_run()) == [pytest.approx(dict(zip(ALL, s, strict=True))) for _, s in cases]


@pytest.mark.parametrize(
    ("retrieved", "expected", "score"),
    [
        ("/srv/docs/kettles.pdf", "kettles.pdf", 1),
        ("C:\\docs\\v2\\kettles.pdf", "v2/kettles.pdf", 1),
        ("cafe\u0301.pdf", "caf\u00e9.pdf", 1),
        ("docs/old-kettles.pdf", "kettles.pdf", 0),
        ("v1/kettles.pdf", "v2/kettles.pdf", 0),
        ("kettles.pdf", "v2/kettles.pdf", 0),
    ],
)
def test_a_path_matches_the_name_that_it_ends_in(retrieved, expected, score):
    contexts = [Context(text="A", doc_name=retrieved)]
    assert hit_rate(Sample(sample_id="q", question="?", doc_name=expected, contexts=contexts))[0] == score


def test_ndcg_is_scikit_learns_and_dropping_the_last_passage_never_helps():
    chance, pool = random.Random(5), list("abcdefghij")
    for _ in range(200):
        ranking, expected = chance.sample(pool, len(pool)), chance.sample(pool, chance.randint(1, 4))
        contexts = [Context(text="A", chunk_id=id_) for id_ in ranking]
        top = [
            Sample(sample_id="q", question="?", source_chunk_ids=expected, contexts=contexts[:k])
            for k in range(1, len(pool) + 1)
        ]
        k = chance.randint(len(expected), len(pool))
        theirs = ndcg_score([[id_ in expected for id_ in ranking]], [range(len(pool), 0, -1)], k=k)
        assert ndcg(top[k - 1])[0] == pytest.approx(theirs)
        for metric in (hit_rate, mrr, ndcg):
            scores = [metric(sample)[0] for sample in top]
            assert scores == sorted(scores)


@pytest.mark.slow
def test_they_need_no_key_no_model_and_no_ragas(project):
    project.write("conftest.py", "import sys\nsys.modules.update(ragas=None, openai=None, torch=None)")
    project.scenario(rows=[from_documents(1, "kettles.pdf")], metrics=ALL)
    project.run_apart().assert_outcomes(passed=2)


def test_they_take_weights_and_thresholds_and_a_miss_says_what_came(project):
    rows = [from_documents(1, "kettles.pdf"), from_documents(2, "a.pdf", "lids.pdf", doc_name="lids.pdf")]
    weights = {"metric_weights": {"mrr": 3}, "doc_weights": {"lids.pdf": 3}}
    thresholds = {"sample": {"mrr": 0.6}, "scenario": {"weighted_score": 0.72}}
    project.scenario(rows=rows, metrics=["hit_rate", "mrr"], thresholds=thresholds, **weights)
    result = project.run()
    result.assert_outcomes(passed=1, failed=2)
    assert project.last_run().weighted_score == pytest.approx((1 + 3 * (1 + 3 * 0.5) / 4) / 4)
    result.stdout.fnmatch_lines(["mrr * 0.5000 * 3  expected lids.pdf; retrieved a.pdf, lids.pdf"])


def test_falling_back_from_chunks_to_documents_is_stated(project):
    project.scenario(rows=[from_documents(1, "kettles.pdf", source_chunk_ids=["a"])], metrics=["mrr"])
    project.run().assert_outcomes(passed=2)
    assert project.last_run().samples[0].metrics["mrr"].reason == "by document, as no context has a chunk_id"


def test_a_row_with_no_source_does_not_apply_and_one_with_unnamed_contexts_is_an_error(project):
    rows = [from_documents(1, "kettles.pdf"), good(2, doc_name=""), good(3)]
    project.scenario(rows=rows, metrics=["hit_rate", "faithfulness"], judge_model="lexical")
    project.run().assert_outcomes(passed=2, errors=2)
    found = [result.metrics["hit_rate"] for result in project.last_run().samples]
    assert [metric.outcome for metric in found] == ["judged", "not_applicable", "error"]
    assert "the contexts do not say where they came from" in found[2].reason


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (good(1), "*mrr needs to know where each context came from*"),
        (from_documents(1, "a.pdf", doc_name=""), "*mrr needs doc_name or source_chunk_ids*"),
    ],
)
def test_a_dataset_that_cannot_be_traced_is_a_collection_error(project, row, message):
    project.scenario(rows=[row], metrics=["mrr"])
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([message])
