"""Runs that must not look greener than they are: lost rows, respaced rows and thresholds on few rows."""

import pytest
from support.graded import as_format_1, graded, scenario, store
from support.project import good, made_up

BOTH = {"metrics": ["quality", "harm"], "metric_weights": {"harm": 9}}


@pytest.mark.parametrize("fail_on", ["thresholds", "regression"])
def test_a_weighted_metric_that_lost_most_of_its_rows_is_an_error(project, fail_on):
    path = store(project, graded([1] * 8, risk=0), fail_on=fail_on, **BOTH)
    scenario(project, graded([1] * 8, risk=0)[:3] + graded([1] * 8)[3:], fail_on=fail_on, **BOTH)
    result = project.run()
    result.assert_outcomes(passed=9, errors=1)
    result.stdout.fnmatch_lines(["Too little compared, since harm has no value in 5 of the 8 rows where*"])
    assert project.last_run().verdict == "error"
    assert project.cli("compare", path, project.last_folder()).code == 2


def test_a_metric_that_weighs_0_may_lose_its_rows(project):
    store(project, graded([1] * 8, risk=0), **BOTH)
    scenario(project, graded([1] * 8), **BOTH | {"metric_weights": {"harm": 0}})
    assert project.run().ret == 0


def test_blanking_most_ground_truths_is_an_error_and_so_is_a_threshold_on_the_rest(project):
    keys = {"judge_model": "lexical", "metrics": ["faithfulness", "context_recall"]}
    keys["thresholds"] = {"scenario": {"context_recall": 0.9}}
    store(project, [good(n) for n in range(8)], **keys)
    assert not project.last_run().notes
    scenario(project, [good(0), *(good(n, ground_truth="") for n in range(1, 8))], **keys)
    result = project.run()
    result.assert_outcomes(passed=8, errors=2)
    result.stdout.fnmatch_lines(["*context_recall has no value in 7 of the 8 rows*the baseline is stale*"])
    thin = project.last_run().findings[0]
    assert (thin.code, thin.name, thin.figures["rows"], thin.figures["all_rows"]) == (
        "thin_threshold",
        "context_recall",
        1,
        8,
    )


@pytest.mark.parametrize("is_old", [False, True], ids=["format 2", "format 1"])
@pytest.mark.parametrize("has_ids", [True, False], ids=["ids", "ids from questions"])
@pytest.mark.parametrize(
    ("question", "old", "new"),
    [
        ("Does kettle {} boil?", "?", " ?"),
        ("水壶{}能烧几升水？", "能", "\u3000能"),
        ("Kettle {}: " + "is it so, and is it true? " * 8, ": ", " :"),
    ],
    ids=["english", "chinese", "long"],
)
def test_spacing_is_no_edit(project, question, old, new, has_ids, is_old):
    rows = [row | {"question": question.format(n)} for n, row in enumerate(graded([1] * 8))]
    rows = rows if has_ids else [{k: v for k, v in row.items() if k != "sample_id"} for row in rows]
    path = store(project, rows)
    if is_old:
        as_format_1(path)
    respaced = [row | {"question": row["question"].replace(old, new), "grade": 0.5} for row in rows[1:]]
    scenario(project, [rows[0], *respaced])
    project.run().assert_outcomes(passed=9, failed=1)
    assert project.last_run().comparison.overall.pairs == 8


@pytest.mark.parametrize("is_old", [False, True], ids=["format 2", "format 1"])
@pytest.mark.parametrize("fail_on", ["thresholds", "regression"])
def test_a_baseline_that_mostly_no_longer_pairs_is_stale(project, fail_on, is_old):
    rows = graded([1] * 8)
    path = store(project, rows, fail_on=fail_on)
    if is_old:
        as_format_1(path)
    reworded = [row | {"question": f"{row['question']} Please."} for row in rows]
    scenario(project, rows[:3] + reworded[3:6], fail_on=fail_on)
    result = project.run()
    result.assert_outcomes(passed=7, errors=1)
    result.stdout.fnmatch_lines(["*the baseline is stale*2 removed; 3 edited", "*--rag-update-baseline."])
    scenario(project, rows[:4] + reworded[4:], fail_on=fail_on)
    assert project.run().ret == 0


@pytest.mark.parametrize("is_new", [False, True])
def test_only_a_sample_that_was_compared_is_said_not_to_have_fallen(project, is_new):
    keys = {"judge_model": "lexical", "fail_on": "thresholds"}
    rows = [*map(good, range(10)), made_up(10)]
    project.scenario(rows=rows[:10] if is_new else rows, **keys)
    project.run("--rag-update-baseline")
    project.scenario(rows=rows, **keys)
    said = project.run().stdout.str()

    assert ": 1 sample" in said and (": 1 sample, with no fall since the baseline" in said) != is_new
