"""The four ways in which a metric ends, and what each does to the run."""

import pytest
from support.judge import error
from support.project import SEVEN_METRICS, good, made_up


def results(project):
    return {result.sample.sample_id: result for result in project.last_run().samples}


def reject_kettle(judge, *numbers):
    names = [f"Kettle {number} " for number in numbers]
    judge.respond = lambda request: (
        error(400, "too long") if any(n in request.prompt for n in names) else None
    )


def test_a_judged_metric_keeps_its_evidence(project, judge):
    project.scenario(rows=[good(1, answer="Its lid locks shut. It also sings.")])
    project.run()
    metric = results(project)["q1"].metrics["faithfulness"]
    assert (metric.outcome, metric.value) == ("judged", 0.5)
    assert [(v.statement, v.supported, v.reason) for v in metric.verdicts] == [
        ("Its lid locks shut.", True, "found"),
        ("It also sings.", False, "absent"),
    ]


def test_weights_by_metric_and_by_document(project, judge):
    project.scenario(
        rows=[good(1, doc_name="heavy"), made_up(2), made_up(3, doc_name="ignored")],
        metrics=["faithfulness", "context_recall", "factual_correctness"],
        metric_weights={"faithfulness": 3, "factual_correctness": 0},
        doc_weights={"heavy": 3, "ignored": 0},
    )
    project.run()
    run = project.last_run()
    assert [(r.weighted_score, r.sample_weight) for r in run.samples] == [(1, 3), (0.25, 1), (0.25, 0)]
    assert run.metric_means == {"faithfulness": 0.75, "context_recall": 1, "factual_correctness": 0.75}
    assert run.weighted_score == 3.25 / 4


@pytest.mark.parametrize("contexts", [[], [""], ["  "], None])
def test_a_dead_retriever_fails(project, judge, contexts):
    project.scenario(rows=[good(1, contexts=contexts)], metrics=SEVEN_METRICS)
    project.run().assert_outcomes(failed=2)
    worst = {name: m.value for name, m in results(project)["q1"].metrics.items() if m.outcome == "worst"}
    assert worst == {"faithfulness": 0, "context_recall": 0, "context_precision": 0, "noise_sensitivity": 1}


@pytest.mark.parametrize("model", ["lexical", "fake-chat"])
@pytest.mark.parametrize("answer", ["I'm sorry, I don't know.", "抱歉，我无法回答这个问题。"])
def test_an_app_that_refuses_fails(project, judge, model, answer):
    project.scenario(rows=[good(1, answer=answer, contexts=[answer])], judge_model=model)
    result = project.run()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*the answer makes no claim*"])


@pytest.mark.parametrize("answer", ["Hmm, which kettle do you mean?", "Hmm, kettles. " * 20])
def test_an_answer_in_which_the_judge_finds_no_claim_gets_the_worst_value(project, judge, answer):
    empty = {"statements": [], "claims": []}
    judge.respond = lambda r: empty if "Hmm" in r.prompt and r.kind in ("statements", "claims") else None
    metrics = ["faithfulness", "noise_sensitivity", "factual_correctness"]
    project.scenario(rows=[good(1, answer=answer)], metrics=metrics)
    project.run().assert_outcomes(failed=2)
    assert [m.value for m in results(project)["q1"].metrics.values()] == [0, 1, 0]


def test_an_empty_answer_fails_its_sample_whatever_the_score(project, judge):
    project.scenario(
        rows=[good(1, answer=" ")],
        metrics=["faithfulness", "context_recall"],
        metric_weights={"context_recall": 9},
    )
    result = project.run()
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["the app gave no answer"])


def test_a_metric_that_does_not_apply_is_left_out_and_counted(project, judge):
    project.scenario(rows=[good(1), good(2, ground_truth="")], metrics=["faithfulness", "context_recall"])
    result = project.run()
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*context_recall*does not apply to 1 sample"])
    metric = results(project)["q2"].metrics["context_recall"]
    assert (metric.outcome, metric.value, metric.reason) == (
        "not_applicable",
        None,
        "this row has no ground_truth",
    )


def test_a_row_with_no_value_at_all_lowers_coverage(project, judge):
    project.scenario(rows=[good(1), good(2, ground_truth="")], metrics=["context_recall"])
    project.run().assert_outcomes(passed=1, errors=2)


def test_a_judge_fault_is_an_error_that_stays_out_of_the_means(project, judge):
    judge.respond = lambda r: (
        error(400, "too long") if r.kind == "recall" and "Kettle 2" in r.prompt else None
    )
    project.scenario(rows=[good(1), made_up(2)], metrics=["faithfulness", "context_recall"])
    result = project.run()
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(
        ["context_recall: fake-chat at *: HTTP 400: too long", "1 of 2 samples not scored*"]
    )
    run = project.last_run()
    assert (run.verdict, run.metric_means["faithfulness"], run.counts.invalid_samples) == ("error", 1, 1)


def test_where_a_lowered_coverage_is_met_unscored_samples_are_skips(project, judge):
    reject_kettle(judge, 4)
    project.scenario(rows=map(good, range(1, 5)), thresholds={"coverage": 0.75})
    result = project.run("-rs")
    result.assert_outcomes(passed=4, skipped=1)
    result.stdout.fnmatch_lines(["SKIPPED*not scored*too long"])
    assert project.last_run().verdict == "passed"
    project.run("-k", "q4").assert_outcomes(errors=1)


@pytest.mark.parametrize(("coverage", "lost"), [(0.75, (3, 4)), (0, (1, 2, 3, 4))])
def test_where_it_is_not_met_they_are_errors(project, judge, coverage, lost):
    reject_kettle(judge, *lost)
    project.scenario(rows=map(good, range(1, 5)), thresholds={"coverage": coverage})
    project.run().assert_outcomes(passed=4 - len(lost), errors=len(lost) + 1)


def test_a_threshold_on_a_mean_with_no_value_is_an_error(project, judge):
    project.scenario(
        rows=[good(1), good(2, doc_name="other", ground_truth="")],
        metrics=["faithfulness", "context_recall"],
        thresholds={"docs": {"other": {"context_recall": 0.5}}},
    )
    result = project.run()
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["other: context_recall has no value to check against 0.5*"])


def test_opposite_embeddings_count_as_0(project, judge):
    vectors = [{"index": 0, "embedding": [1.0, 0.0]}, {"index": 1, "embedding": [-1.0, 0.1]}]
    judge.respond = lambda request: {"data": vectors}
    project.scenario(rows=[made_up(1)], metrics=["semantic_similarity"])
    project.run().assert_outcomes(failed=2)
    assert project.last_run().weighted_score == 0


CARRIED = {"metrics": ["faithfulness", "context_recall", "factual_correctness"]}
DEAD_PARTS = {
    "nothing was retrieved for any sample": ({"contexts": []}, {"factual_correctness": 8}),
    "the app refused every question": ({"answer": "I don't know."}, {"context_recall": 8}),
}


@pytest.mark.parametrize("why", DEAD_PARTS)
def test_other_metrics_cannot_carry_a_dead_part_through_the_gate(project, judge, why):
    dead, weights = DEAD_PARTS[why]
    unanswerable = good(3, **dead, ground_truth="I don't know.", doc_name="other")
    rows = [good(1, **dead), good(2, **dead), unanswerable]
    project.scenario(rows=rows, metric_weights=weights, doc_weights={"other": 0}, **CARRIED)
    result = project.run("--rag-sample-threshold=0")
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines([f"faithfulness 0.0000 is below the threshold 0.7 (set by default, *{why})"])
    assert project.last_run().weighted_score == pytest.approx(0.8)
    project.run("--rag-sample-threshold=0", "--rag-threshold=0").assert_outcomes(passed=4)


@pytest.mark.parametrize(("dead", "weights"), DEAD_PARTS.values())
def test_a_part_that_works_for_some_samples_is_left_to_the_thresholds(project, judge, dead, weights):
    project.scenario(rows=[good(1, **dead), good(2, **dead), good(3)], metric_weights=weights, **CARRIED)
    project.run().assert_outcomes(passed=4)
