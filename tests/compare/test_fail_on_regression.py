"""`fail_on: regression`: what is red, what is excused, and what is asked again."""

import json

import pytest
from support import graded
from support.judge import error
from support.project import good
from support.scripted import calls, run, scenario, store

WEAK = [0.2, 0.3, 0.6, 0.6, 0.9, 0.9]  # under both default thresholds
FINE = [0.9] * 20
LOW = {"thresholds": {"scenario": {"weighted_score": 0.1}}}


def statuses(project):
    return [result.change.status for result in project.last_run().samples]


def test_without_a_baseline_the_thresholds_decide_and_the_headlines_say_so(project):
    result = run(project, WEAK, "--rag-summary=summary.md")
    result.assert_outcomes(passed=4, failed=3)
    advice = "no baseline yet, so the thresholds decide: store one with --rag-update-baseline"
    assert f"suite: failed ({advice})" in result.stdout.lines
    assert advice in (project.path / "summary.md").read_text(encoding="utf-8").splitlines()[4]


def test_a_steady_apps_baseline_keeps_two_draws_and_weak_samples_are_excused_with_no_list(project):
    run(project, WEAK, "--rag-update-baseline", **LOW).assert_outcomes(passed=5, xfailed=2)
    assert set(calls(project).values()) == {2}
    stored = json.loads((project.path / "scenarios/suite.baseline.json").read_bytes())
    assert [draw["scores"] for draw in stored["samples"]["q1"]["draws"]] == [{"quality": 0.3}]
    run(project, WEAK, **LOW).assert_outcomes(passed=6, xfailed=2)
    assert set(calls(project).values()) == {1}
    assert project.last_run().verdict == "passed"


@pytest.mark.parametrize(
    ("own", "ini", "flag", "expected"),
    [
        (None, "", None, "regression"),
        (None, "thresholds", None, "thresholds"),
        (None, "regression", None, "regression"),
        ("thresholds", "regression", None, "thresholds"),
        ("thresholds", "", "regression", "regression"),
        ("regression", "regression", "thresholds", "thresholds"),
    ],
)
def test_the_flag_beats_the_scenario_which_beats_the_ini_key(project, own, ini, flag, expected):
    project.write("pytest.ini", f"[pytest]\nrag_fail_on = {ini}\n")
    result = run(
        project, WEAK, "--rag-update-baseline", *[f"--rag-fail-on={flag}"] * bool(flag), fail_on=own, **LOW
    )
    assert project.last_run().fail_on == expected
    assert (result.ret, calls(project)["q0"]) == ((0, 2) if expected == "regression" else (1, 1))


HOOK = "def pytest_rag_thresholds(config, scenario):\n    return {'sample': {'quality': 0.4}}\n"


@pytest.mark.parametrize("place", ["nowhere", "scenario", "ini", "flag", "conftest"])
def test_a_sample_threshold_that_someone_set_keeps_failing_samples(project, place):
    store(project, [0.2, *FINE], fail_on=None)
    own = {"thresholds": {"sample": {"weighted_score": 0.5}}} if place == "scenario" else {}
    project.write("pytest.ini", "[pytest]\n" + "rag_sample_threshold = 0.5\n" * (place == "ini"))
    project.write("scenarios/conftest.py", HOOK * (place == "conftest"))
    args = ["--rag-sample-threshold=0.5"] * (place == "flag")
    assert run(project, [0.2, *FINE], *args, fail_on=None, **own).ret == (place != "nowhere")
    assert run(project, [0.2, *FINE], *args, **own).ret == 0


@pytest.mark.parametrize(
    ("keys", "ini", "message"),
    [
        ({"fail_on": "regresion"}, "", "*suite.yaml:*fail_on*regression*"),
        ({}, "rag_fail_on = regresion", "*rag_fail_on in pytest.ini: found 'regresion'*regression*"),
        ({"must_pass": ["q01"]}, "", "*suite.yaml:*must_pass: no sample has the id 'q01'*"),
        ({"must_pass": ["q1"], "known_failures": ["q1"]}, "", "*'q1' is in known_failures too*"),
        ({"regression": {"draws": 0}}, "", "*regression.draws*"),
        ({"regression": {"sample_drop": 0}}, "", "*regression.sample_drop*"),
    ],
)
def test_a_bad_setting_stops_the_run_before_any_question(project, keys, ini, message):
    project.write("pytest.ini", f"[pytest]\n{ini}\n")
    result = run(project, WEAK, **keys)
    pytest.LineMatcher(result.outlines + result.errlines).fnmatch_lines([message])
    assert result.ret > 1 and not calls(project)


@pytest.mark.parametrize("scope", ["session", "function"])
def test_a_sample_that_stays_low_fails_though_it_meets_its_threshold(project, scope):
    store(project, FINE)
    result = run(project, [0.55, *FINE[1:]], scope=scope, known_failures=["q0"])
    result.assert_outcomes(passed=20, failed=2)
    result.stdout.fnmatch_lines(
        [
            "weighted_score fell from 0.9000 in the baseline to 0.5500, in each of 9 draws*",
            "before:   0.9",
            "*baseline: Regression in sample q0 (0.90 → 0.55)*",
            "*asked again: 1 sample in doubt (8 questions)",
        ]
    )
    assert calls(project).most_common(2)[1][1] == 1


def test_the_list_of_flaky_samples_says_which_of_them_count_as_passed(project):
    store(project, [1] * 50)
    result = run(project, [[0, 1], [0.6, 1], *[1] * 48])
    result.stdout.fnmatch_lines(
        ["*49 passed, 1 flaky*", "*flaky: q0 (*now 0.00 / 1.00), q1 (*now 0.60 / 1.00; counts as passed)"]
    )


def test_a_sample_that_recovers_is_flaky_and_its_rechecks_stay_out_of_the_means(project):
    store(project, [0.9] * 50)
    result = run(project, [[0, 0, 1], *[0.9] * 49])
    result.assert_outcomes(passed=51, xfailed=1)
    result.stdout.fnmatch_lines(["*flaky: q0 (was 0.90, now 0.00 / 0.00 / 1.00)"])
    stored = project.last_run()
    assert [stored.weighted_score, stored.comparison.overall.after] == pytest.approx([0.9 * 49 / 50] * 2)
    assert calls(project).total() == 52


def test_a_fall_smaller_than_sample_drop_is_not_asked_again(project):
    store(project, [0.8] * 20)
    run(project, [0.55, *[0.8] * 19]).assert_outcomes(passed=22)
    assert calls(project).total() == 20
    assert run(project, [0.55, *[0.8] * 19], regression={"sample_drop": 0.2}).ret == 1


def test_a_sample_that_was_flaky_in_the_baseline_takes_more_draws(project):
    store(project, [[1, 0, 1], *FINE[1:]])
    assert run(project, [[0] * 8 + [1], *FINE[1:]], "-k", "q0").ret == 0
    assert run(project, [0, *FINE[1:]], "-k", "q0").ret == 1


def test_many_samples_that_fall_together_need_few_draws(project):
    store(project, FINE)
    run(project, [0.1] * 20).assert_outcomes(failed=22)
    assert set(calls(project).values()) == {3}


def test_new_edited_and_must_pass_rows_are_held_to_the_sample_thresholds(project):
    store(project, [0.2, 0.2, 0.2, 0.9, 0.9])
    rows = [good(n, question=f"q{n} is what?") for n in range(6)]
    rows[1]["ground_truth"] = "Something else."
    result = run(project, [0.2, 0.2, 0.2, 0.9, 0.9, 0.2], rows=rows, must_pass=["q2", "q3"], **LOW)
    result.assert_outcomes(passed=4, failed=3, xfailed=1)
    result.stdout.fnmatch_lines(["FAILED*::q1 *", "FAILED*::q2 *", "FAILED*::q5 *"])
    result.stdout.fnmatch_lines(["the baseline has no score for this row*", "it is listed in must_pass*"])


@pytest.mark.parametrize(
    ("args", "keys"),
    [
        (["--rag-threshold=0.7"], {}),
        ([], {"thresholds": {"scenario": {"quality": 0.7}}}),
        ([], {"thresholds": {"docs": {"kettles.pdf": {"weighted_score": 0.7}}}}),
    ],
)
def test_a_threshold_on_the_means_applies_where_someone_set_it(project, args, keys):
    store(project, WEAK)
    run(project, WEAK, *args, **keys).stdout.fnmatch_lines(["FAILED*::gate*"])


def test_a_dead_retriever_fails_even_where_the_baseline_had_it(project):
    keys = {"judge_model": "lexical", "metrics": ["context_recall", "factual_correctness"]}
    project.scenario(rows=[good(n, contexts=[]) for n in range(3)], fail_on="regression", **keys)
    for args in (["--rag-update-baseline"], []):
        project.run(*args).stdout.fnmatch_lines(["*nothing was retrieved for any sample*", "FAILED*::gate*"])


def test_an_app_that_answers_nothing_fails_even_where_the_baseline_had_it(project):
    for args in (["--rag-update-baseline"], []):
        result = run(project, [""] * 3, *args)
        result.stdout.fnmatch_lines(["*the app answered no question*", "FAILED*::gate*"])


def test_an_empty_answer_is_excused_only_where_the_baseline_had_it(project):
    store(project, ["", 0.1, 0.1, *FINE])
    result = run(project, ["", "", ["", 0.1], *FINE])
    assert statuses(project)[:3] == ["held", "fell", "flaky"]
    result.stdout.fnmatch_lines(["new since the baseline, in each of 9 draws: an empty answer"])


def test_an_unclear_drop_has_the_suite_drawn_again(project):
    store(project, [[0.7, 0.8, 0.9]] * 6)
    result = run(project, [[0.7, 0.9]] * 3 + [0.8] * 3)
    result.stdout.fnmatch_lines(["*asked again: the whole suite 1 more time, as its drop was unclear (6 q*"])
    assert result.ret == 0 and project.last_run().comparison.delta == 0
    assert run(project, [0.65] * 3 + [0.8] * 3).ret == 1
    assert project.last_run().comparison.draws == (3, 4) and set(calls(project).values()) == {4}


def test_a_clear_drop_is_red_at_once(project):
    store(project, FINE)
    run(project, [0.85] * 20).assert_outcomes(passed=21, failed=1)
    assert calls(project).total() == 20


def test_a_steady_apps_drop_is_no_noise_however_few_samples_it_is_in(project):
    store(project, [0.9] * 4)
    run(project, [0.7, 0.9, 0.9, 0.9]).assert_outcomes(passed=5, failed=1)


@pytest.mark.parametrize("rest", [0.9, [0.9, 0.89, 0.91]], ids=["steady", "jitter"])
def test_the_interval_of_a_drop_in_few_samples_agrees_with_its_p_value(project, rest):
    store(project, [0.9] * 3 + [rest] * 17)
    assert run(project, [0.65] * 3 + [rest] * 17).ret == 1
    overall = project.last_run().comparison.overall
    assert overall.regressed and overall.interval[0] <= overall.delta <= overall.interval[1] < 0


def test_a_suspect_that_cannot_be_asked_again_is_an_error_but_one_fault_is_retried(project):
    store(project, FINE)
    result = run(project, [[0, "error"], [0.55, "error", 0.9], *FINE[2:]], "-k", "q0 or q1")
    result.assert_outcomes(passed=11, errors=1)
    result.stdout.fnmatch_lines(["could not be asked again: the app raised RuntimeError*"])


def test_a_suite_that_cannot_be_asked_again_is_an_error(project):
    store(project, [[0.7, 0.8, 0.9]] * 6)
    result = run(project, [[0.7, "error"]] * 3 + [0.8] * 3)
    result.assert_outcomes(passed=7, errors=1)
    result.stdout.fnmatch_lines(["not compared with the baseline: the change (-0.0500) is unclear*is down"])


def test_a_baseline_of_format_1_is_one_draw(project):
    graded.as_format_1(store(project, [0.2, *FINE]))
    run(project, [0.2, *FINE]).assert_outcomes(passed=22, xfailed=1)
    assert run(project, [0.2, 0, *FINE[1:]]).ret == 1
    assert project.last_run().comparison.draws == (1, 1) and statuses(project)[:3] == ["held", "fell", "held"]


def test_a_baseline_that_cannot_be_compared_excuses_nothing(project):
    path = store(project, WEAK)
    path.write_text(path.read_text().replace('"lower_is_better": []', '"lower_is_better": ["quality"]'))
    run(project, WEAK, **LOW).assert_outcomes(passed=5, failed=2, errors=1)


def test_compare_gives_the_verdict_that_pytest_gave(project):
    path = store(project, [0.9] * 50)
    for first, code in (([0, 0.9], 0), (0, 1)):
        assert run(project, [first, *[0.9] * 49]).ret == code
        assert project.cli("compare", path, project.last_folder()).code == code


def test_a_redraw_gets_a_verdict_of_its_own_and_stays_within_the_budget(project, judge):
    keys = {"metrics": ["faithfulness"], "regression": {"draws": 2}}
    store(project, ["The kettle boils two litres."], **keys)
    assert len(judge.chats) == 4
    judge.forget()
    assert run(project, ["The kettle boils two litres."], "--rag-update-baseline", **keys).ret == 0
    assert not judge.chats
    result = run(project, ["Penguins invented marmalade."], "--rag-max-calls=5", **keys)
    assert len(judge.chats) == 5 and project.last_run().verdict == "error"
    result.stdout.fnmatch_lines(["could not be asked again: the budget of 5 requests (--rag-max-calls)*"])
    judge.respond = lambda request: error(401)
    lowered = {"thresholds": {"coverage": 0}}
    assert run(project, ["Penguins invented marmalade."], **keys, **lowered).ret == 1


@pytest.mark.slow
def test_under_xdist_the_redraws_reach_the_baseline_and_the_run(project):
    scenario(project, [0.2, *FINE])
    project.run_apart("-n", "2", "--rag-update-baseline").assert_outcomes(passed=21, xfailed=1)
    scenario(project, [0.2, 0, [0, 0.9], *FINE[2:]])
    project.run_apart("-n", "2").assert_outcomes(passed=19, failed=2, xfailed=2)
    assert statuses(project)[:3] == ["held", "fell", "flaky"]
    assert len(project.last_run().samples[1].change.before) == 2


NOISE = [0.25, -0.25, 0.2, -0.2, 0.15, -0.15] * 3


@pytest.mark.parametrize(
    ("moves", "status", "code"),
    [
        ([-0.3], "fell", 1),  # nothing else moved
        ([-0.7, 0.2], "fell", 1),  # one other moved, far less
        ([-0.2, -0.2, -0.2], "held", 1),  # too few to be significant, but nothing rose
        ([-0.2], "held", 0),  # under sample_drop, and the mean under min_drop
        ([-0.3, *NOISE], "noise", 0),
        ([-0.7, *(move / 2 for move in NOISE)], "fell", 1),
        ([-0.7, -0.7, -0.7, *[0.01, -0.01] * 8], "fell", 1),  # large falls do not hide each other in jitter
    ],
)
def test_offline_the_suites_own_noise_sets_the_bar(project, moves, status, code):
    keys = {"fail_on": "regression", **LOW}
    graded.store(project, graded.graded([0.7] * 20), **keys)
    grades = [round(0.7 + move, 3) for move in moves]
    graded.scenario(project, graded.graded(grades + [0.7] * (20 - len(grades))), **keys)
    assert (project.run().ret, statuses(project)[0]) == (code, status)


def test_offline_a_drop_where_nothing_else_moved_has_no_doubt_in_its_interval(project):
    graded.store(project, graded.graded([0.7] * 4), fail_on="regression")
    graded.scenario(project, graded.graded([0.5, 0.7, 0.7, 0.7]), fail_on="regression")
    assert project.run().ret == 1
    overall = project.last_run().comparison.overall
    assert (overall.p_value, *overall.interval) == pytest.approx((0, -0.05, -0.05))


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(0.7, 0.7, "fell"), (0, 0, "noise"), (0.2, 0.9, "noise")],
    ids=["the only low ones", "others were as low before", "others rose as far"],
)
def test_offline_samples_that_collapse_together_do_not_hide_each_other(project, before, after, status):
    graded.store(project, graded.graded([0.9] * 3 + [0.7] * 18 + [before] * 2), fail_on="regression")
    grades = [0, 0, 0, *(round(0.7 + move, 3) for move in NOISE), after, after]
    graded.scenario(project, graded.graded(grades), fail_on="regression")
    project.run()
    assert statuses(project)[:3] == [status] * 3
