"""The advisor's rules where the evidence is thin or points two ways."""

import random

import pytest
from support.evidence import correctness, faithfulness, judged, make_run, precision, recall, row, verdicts

from pytest_ragweights.compare.advisor.diagnosis import diagnose
from pytest_ragweights.core.results import MetricResult
from pytest_ragweights.views.text.advice import advice_headline, render_advice

NOTHING_RETRIEVED = MetricResult(outcome="worst", value=0, missing="contexts")
NO_ANSWER = MetricResult(outcome="worst", value=0, missing="answer")


def relevancy(value, direct="+"):
    return {"answer_relevancy": judged(value, verdicts("question", "answer", direct))}


def causes(*rows, **settings):
    return [finding.clue.cause for finding in diagnose(make_run(rows, **settings)).findings]


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        pytest.param(recall("--") | faithfulness("--"), "not_retrieved", id="invented for want of contexts"),
        pytest.param(recall("+++-") | faithfulness("--"), "unsupported", id="invented despite contexts"),
        pytest.param(precision("--") | faithfulness("-"), "not_retrieved", id="no useful context"),
        pytest.param({"faithfulness": NOTHING_RETRIEVED}, "not_retrieved", id="a dead retriever"),
        pytest.param(recall("+") | {"faithfulness": NO_ANSWER}, "refusal", id="an empty answer"),
        pytest.param(recall("+") | relevancy(0, "-"), "refusal", id="evasive by the judge's word"),
        pytest.param(recall("+") | relevancy(0.1), "not_used", id="beside the question"),
        pytest.param(recall("++-") | correctness("+", "++-"), "not_retrieved", id="omits what it never saw"),
        pytest.param(faithfulness("++") | correctness("+-", "+"), "misled", id="adds a context's claim"),
        pytest.param(faithfulness("+-") | correctness("+-", "+"), "unsupported", id="adds its own claim"),
        pytest.param(faithfulness("+") | correctness("-", "+"), "unexplained", id="only wordier"),
        pytest.param(recall("+") | precision("--"), "unexplained", id="verdicts that disagree"),
        pytest.param(correctness("+", "+--"), "unexplained", id="retrieval unseen"),
        pytest.param(
            {"context_precision": judged(0.2, verdicts("context", "ground_truth", "++"))},
            "unexplained",
            id="lowered by a reviewer, with every context useful",
        ),
        pytest.param({"politeness": judged(0.2)}, "unexplained", id="a custom metric"),
    ],
)
def test_cause(metrics, expected):
    assert causes(row(metrics)) == [expected]


def test_the_right_source_behind_a_wrong_one_is_ranked_low():
    contexts = [{"text": "a", "doc_name": "other.pdf"}, {"text": "b", "doc_name": "own.pdf"}]
    run = make_run([row({"hit_rate": judged(1), "mrr": judged(0.5)}, contexts=contexts, doc_name="own.pdf")])
    assert "Useful passage at rank 2" in render_advice(run)


def test_a_question_with_no_answer_blames_neither_retrieval_nor_a_refusal():
    declines = "I don't know."
    assert causes(row(recall("-") | relevancy(0, "-"), answer=declines, ground_truth=declines)) == [
        "unexplained"
    ]
    assert causes(row(recall("-") | faithfulness("-"), ground_truth=declines)) == ["unsupported"]


def test_relevancy_is_read_on_the_scale_of_its_own_run():
    def rows(*values):
        return [row(recall("+") | faithfulness("+") | relevancy(value)) for value in values]

    assert causes(*rows(0.4, 0.45, 0.5, 0.55)) == []
    assert causes(*rows(0.4, 0.85, 0.9, 0.95)) == ["not_used"]


def test_a_document_that_weighs_nothing_costs_nothing_and_its_failure_is_still_explained():
    rows = [row(faithfulness("-"), doc_name="draft"), row(faithfulness("++-"), doc_name="manual")]
    documents = diagnose(make_run(rows, doc_weights={"draft": 0})).documents
    assert [(d.name, d.cost) for d in documents] == [("manual", pytest.approx(1 / 3)), ("draft", 0)]


def test_only_columns_of_categories_become_groups():
    rows = [
        row(
            faithfulness("-"), metadata={"kind": kind, "note": f"{n}", "all": "x", "input.faithfulness": kind}
        )
        for n, kind in enumerate("aab")
    ]
    assert [group.name for group in diagnose(make_run(rows)).groups] == [("kind", "a"), ("kind", "b")]


def test_a_cost_is_what_mending_those_samples_gains():
    rng = random.Random(0)

    def marks():
        return "".join(rng.choices("++-", k=3))

    settings = {"doc_weights": {"a": 5, "b": 0.5}, "metric_weights": {"faithfulness": 3}}
    rows = [row(faithfulness(marks()) | recall(marks()) | precision(marks()), doc_name=d) for d in "abc" * 20]
    run = make_run(rows, **settings)
    perfect = faithfulness("+") | recall("+") | precision("+")
    losses = [*diagnose(run).causes, *diagnose(run).documents]
    assert len(losses) == 6
    for loss in losses:
        weak = {finding.result.sample.sample_id for finding in loss.findings}
        mended = [(perfect if f"q{n}" in weak else m, fields) for n, (m, fields) in enumerate(rows, 1)]
        assert make_run(mended, **settings).weighted_score - run.weighted_score == pytest.approx(loss.cost)


def test_advice_says_what_its_metrics_cannot_see():
    text = render_advice(make_run([row(faithfulness("+"))]))
    assert "no scored sample is weak" in text
    assert "Add context_recall or hit_rate" in text
    assert "Add faithfulness" not in text


def test_a_run_with_no_score_is_not_called_healthy():
    run = make_run([row({"faithfulness": MetricResult(outcome="error", reason="timed out")})])
    assert "nothing to diagnose" in render_advice(run)
    assert advice_headline(run) == ""
