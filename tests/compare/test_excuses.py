"""What a baseline must not excuse, and what must not turn a run red."""

import shutil

import pytest
import yaml
from support import graded
from support.project import good
from support.scripted import calls, run, store

FINE = [0.9] * 20


def rows(count=20, **fields):
    return [good(n, question=f"q{n} is what?", **fields) for n in range(count)]


def outcomes(project):
    return [result.outcome for result in project.last_run().samples]


def red(project):
    return {finding.code for finding in project.last_run().findings if finding.outcome != "passed"}


LEAK = {"rows": rows(expect_not_contains="0.900001")}


def test_what_must_never_happen_fails_on_one_draw(project):
    store(project, FINE, **LEAK)
    assert run(project, [["0.900001", 0.9], *FINE[1:]], **LEAK).ret == 1
    assert outcomes(project)[0] == "failed" and calls(project).total() == 20


def test_it_fails_on_a_draw_that_was_made_for_another_reason(project):
    store(project, FINE, **LEAK)
    result = run(project, [[0.2, "0.900001", 0.9], *FINE[1:]], **LEAK)
    assert result.ret == 1 and outcomes(project)[0] == "failed"
    result.stdout.fnmatch_lines(
        ["new since the baseline, in 1 of 2 draws: expect_not_contains", "  such an answer: 0.900001"]
    )


def test_it_fails_on_a_further_draw_of_the_suite(project):
    store(project, [[0.7, 0.8, 0.9]] * 20, **LEAK)
    assert run(project, [[0.7, 0.9]] * 5 + [[0.8, "0.900001"]] + [0.8] * 14, **LEAK).ret == 1
    assert project.last_run().comparison.fallen_samples == ("q5",)


def test_it_is_known_where_the_baseline_did_the_same(project):
    store(project, [[0.9, "0.900001", "0.900001"], *FINE[1:]], **LEAK)
    assert run(project, ["0.900001", *FINE[1:]], **LEAK).ret == 0
    assert outcomes(project)[0] == "known"


def test_known_failures_excuses_no_new_leak_under_thresholds(project):
    keys = LEAK | {"fail_on": "thresholds", "known_failures": ["q0"]}
    store(project, [0.2, *FINE[1:]], **keys)
    assert run(project, [0.2, *FINE[1:]], **keys).ret == 0
    assert run(project, [0.900001, *FINE[1:]], **keys).ret == 1
    assert outcomes(project)[0] == "failed"


@pytest.mark.parametrize("fail_on", ["regression", "thresholds"])
def test_must_pass_holds_for_every_draw_of_a_baseline(project, fail_on):
    keys = {"must_pass": ["q0"], "fail_on": fail_on, "metrics": ["quality", "faithfulness"]}
    keys |= {"judge_model": "lexical", "metric_weights": {"faithfulness": 0}}
    assert run(project, [[0.9, 0.4], *FINE[1:]], "--rag-update-baseline", **keys).ret == 1
    assert red(project) == {"must_pass"}


def test_must_pass_holds_for_a_draw_that_clears_a_suspect(project):
    store(project, FINE)
    assert run(project, [[0.55, 0.4, 0.9], *FINE[1:]], must_pass=["q0"]).ret == 1
    assert outcomes(project)[0] == "failed"


@pytest.mark.parametrize(("miss", "name"), [("9e-1", "expect_contains"), ("", "questions answered")])
def test_misses_that_come_and_go_are_tested_by_their_rate(project, miss, name):
    keys = {"rows": rows(expect_contains="0.9")}
    store(project, FINE, **keys)
    assert run(project, [[miss, 0.9], *FINE[1:]], **keys).ret == 0
    assert outcomes(project)[0] == "flaky"
    assert run(project, [[miss, 0.9]] * 8 + FINE[8:], **keys).ret == 1
    found = {f.name: f for f in project.last_run().findings if f.code == "misses_rose"}[name]
    assert (found.figures["before"], found.figures["after"]) == pytest.approx((1, 0.6))


def test_misses_at_the_baselines_rate_fail_nothing(project):
    keys = {"rows": rows(expect_contains="0.9")}
    store(project, [[0.9, "9e-1", 0.9]] * 10 + FINE[10:], **keys)
    assert run(project, FINE[:16] + [["9e-1", 0.9]] * 4, **keys).ret == 0


@pytest.mark.parametrize("name", ["weighted_score", "quality"])
def test_a_sample_that_stays_under_a_threshold_that_it_met_fails(project, name):
    keys = {"thresholds": {"sample": {name: 0.85}}}
    store(project, [0.9, 0.9, 0.8, 0.9, *FINE], **keys)
    assert run(project, [0.8, [0.8, 0.8, 0.9], 0.75, 0.8, *FINE], known_failures=["q3"], **keys).ret == 1
    assert outcomes(project)[:5] == ["failed", "flaky", "known", "known", "passed"]
    assert project.last_run().samples[0].change.new_shortfalls == (name,)


@pytest.mark.parametrize(
    ("others", "outcome"), [([], "failed"), ([0.91], "failed"), ([1, 0.81, 1, 0.8] * 3, "flaky")]
)
def test_offline_it_fails_unless_other_samples_move_as_far(project, others, outcome):
    keys = {"fail_on": "regression", "thresholds": {"sample": {"quality": 0.8}}}
    graded.store(project, graded.graded(FINE), **keys)
    graded.scenario(project, graded.graded([0.79, *others, *FINE][:20]), **keys)
    assert (project.run().ret, outcomes(project)[0]) == (int(outcome == "failed"), outcome)


def test_a_bad_baseline_is_red_until_someone_writes_a_lower_threshold(project):
    for args in (["--rag-update-baseline"], []):
        result = run(project, [0.335] * 20, *args)
        result.stdout.fnmatch_lines(["*thresholds: {scenario: {weighted_score: 0.33}}*", "FAILED*::gate*"])
        [finding] = project.last_run().findings
        assert (finding.code, finding.figures["lower"]) == ("baseline_threshold", 0.33)
    assert run(project, [0.335] * 20, thresholds={"scenario": {"weighted_score": 0.33}}).ret == 0
    assert run(project, FINE).ret == 0  # the app was mended


def test_an_app_near_its_threshold_does_not_flap(project):
    store(project, [[0.6, 0.7, 0.83]] * 20)
    assert run(project, [0.6, 0.78] * 10).ret == 0 and project.last_run().weighted_score < 0.7
    run(project, [0.55] * 20)
    assert "mean_threshold" in red(project)


@pytest.mark.parametrize(
    "table", ['{docs: {"kettles.pdf": {quality: %s}}}', '{groups: {"role": {"a": {quality: %s}}}}']
)
def test_a_part_near_its_threshold_does_not_flap(project, table):
    def limit(value):
        return {"rows": rows(role="a"), "groups": ["role"], "thresholds": yaml.safe_load(table % value)}

    store(project, [[0.7, 0.9, 0.8], [0.9, 0.7, 0.8]] * 10, **limit(0.795))
    assert run(project, [[0.69, 0.9], [0.89, 0.7]] * 10, **limit(0.795)).ret == 0
    assert run(project, [0.7] * 20, **limit(0.795)).ret == 1 and "mean_threshold" in red(project)
    result = run(project, [[0.7, 0.9], [0.9, 0.7]] * 10, **limit(0.9))
    result.stdout.fnmatch_lines(["*thresholds: " + table % "0.7*"])


def test_luck_does_not_lift_a_baseline_that_is_under_its_threshold(project):
    store(project, [[0.8, 0.7, 0.57]] * 20)
    assert red(project) == {"baseline_threshold"} and project.last_run().weighted_score > 0.7
    assert run(project, [0.62, 0.8] * 10).ret == 1


def test_a_steady_app_that_slips_under_its_threshold_fails(project):
    store(project, [0.71] * 20)
    assert run(project, [0.695] * 20).ret == 1 and red(project) == {"mean_threshold"}


LUCK = [1, 0.6] * 10


@pytest.mark.parametrize("baseline", [LUCK, [[1, 1, 0.95], [0.6, 0.65, 0.6]] * 10], ids=["cached", "not yet"])
def test_copies_from_an_apps_own_cache_confirm_nothing(project, baseline):
    store(project, baseline)
    assert run(project, [0.6, 1] * 4 + LUCK[8:]).ret == 0
    assert run(project, [0.2] * 20).ret == 1


def test_an_app_that_repeats_itself_only_where_it_is_broken_is_no_cache(project):
    store(project, [[0.6, 1, 0.8]] * 20)
    assert run(project, [0.45, *[[1, 0.6], [0.6, 1]] * 9, 0.8]).ret == 1
    assert outcomes(project)[0] == "failed"


def test_a_steady_apps_one_gain_hides_no_break(project):
    store(project, [1, 0.2, *FINE])
    assert run(project, [0.2, 1, *FINE]).ret == 1


THIN = [good(n, grade=0.9, risk=0.1 if n == 0 else "") for n in range(6)]


@pytest.mark.parametrize("scope", ["scenario", "sample"])
def test_a_threshold_on_a_metric_of_few_rows_is_an_error_unless_it_is_meant(project, scope):
    keys = {"metrics": ["quality", "harm"], "thresholds": {scope: {"harm": 0.5}}}
    graded.scenario(project, THIN, **keys)
    result = project.run()
    result.assert_outcomes(passed=6, errors=1)
    result.stdout.fnmatch_lines(["*applies to only 1 of 6 rows*sparse_metrics: [[]harm]*"])
    assert red(project) == {"thin_threshold"}
    graded.scenario(project, THIN, sparse_metrics=["harm"], **keys)
    assert project.run().ret == 0
    graded.scenario(project, [*THIN, good(7, grade="broken")], sparse_metrics=["harm"], **keys)
    assert project.run().ret == 1 and "coverage" in red(project)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"doc_weights": {"Kettles.pdf": 5}}, "*no sample's doc_name matches 'Kettles.pdf'*kettles.pdf*"),
        ({"doc_weights": {"*.docx": 5}}, "*no sample's doc_name matches '[*].docx'*"),
        ({"sparse_metrics": ["qualty"]}, "*sparse_metrics: there is no metric 'qualty'*quality*"),
    ],
)
def test_a_name_that_matches_nothing_is_an_error(project, keys, message):
    graded.scenario(project, THIN, **keys)
    result = project.run()
    result.stdout.fnmatch_lines([message])
    assert result.ret == 2


ROWS = [good(n) for n in range(4)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, None),
        ({"rows": [*ROWS[:3], good(9)]}, None),
        ({"judge_model": "local"}, None),
        ({"rows": [ROWS[0], good(8), good(9)]}, "stale"),
        ({"rows": [good(n, ground_truth="Another.") for n in range(4)]}, "stale"),
        ({"metrics": ["context_recall"]}, "no metric in common"),
    ],
)
def test_check_foresees_an_error_about_the_baseline(project, keys, message):
    usual = {"rows": ROWS, "judge_model": "lexical"}
    project.scenario(**usual)
    assert project.run("--rag-update-baseline").ret == 0
    project.scenario(**usual | keys)
    checked = project.cli("check")
    assert checked.code == bool(message) and (message or ": ok") in checked.out


def test_check_foresees_a_metric_that_lost_its_rows(project):
    keys = {"metrics": ["quality", "context_recall"], "judge_model": "lexical"}
    graded.store(project, graded.graded([1] * 4), **keys)
    rows = graded.graded([1] * 4)
    graded.scenario(project, [rows[0], *(row | {"ground_truth": ""} for row in rows[1:])], **keys)
    assert "context_recall has no value in 3 of" in project.cli("check").out


@pytest.mark.parametrize("has_cache", [True, False])
def test_check_foresees_passages_that_a_new_judge_cannot_find(project, judge, has_cache):
    project.scenario(rows=ROWS)
    project.run("--rag-update-baseline")
    if not has_cache:
        shutil.rmtree(project.path / ".ragweights")
    project.scenario(rows=ROWS, judge_model="another")
    assert project.cli("check").code == 0
    rechunked = [row | {"contexts": [f"{row['contexts'][0]} It is blue."]} for row in ROWS]
    project.scenario(rows=rechunked, judge_model="another")
    assert project.cli("check").code == project.run().ret == (not has_cache)


def test_check_foresees_lost_passages_that_only_a_rubric_reads(project, judge):
    judge.respond = lambda request: {"reason": "It is polite.", "is_met": True}
    keys = {"metrics": [], "rubrics": {"polite": "The answer is polite."}}
    project.scenario(rows=ROWS, **keys)
    project.run("--rag-update-baseline")
    shutil.rmtree(project.path / ".ragweights")
    rechunked = [row | {"contexts": [f"{row['contexts'][0]} It is blue."]} for row in ROWS]
    project.scenario(rows=rechunked, judge_model="another", **keys)
    assert project.cli("check").code == project.run().ret == 1


def test_check_foresees_an_old_baseline_of_another_judge(project, judge):
    project.scenario(rows=ROWS)
    project.run("--rag-update-baseline")
    graded.as_format_1(project.path / "scenarios/suite.baseline.json")
    assert project.cli("check").code == 0
    checked = project.cli("check", "--judge-model", "another")
    assert checked.code == 1 and "Renew it" in checked.out
