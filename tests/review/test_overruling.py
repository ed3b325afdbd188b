"""Overruling a score or a claim with `ragweights review`, and what every output then shows."""

import csv
import json
import unicodedata
import xml.etree.ElementTree as ET

import pytest
from support import graded
from support.project import SEVEN_METRICS, good, made_up
from support.reviewing import INVENTED, SUITE, decisions, half_right, overrule, overrules_file, review

from pytest_ragweights import evaluate
from pytest_ragweights.metrics.overrules import claims_of

NOTE = "Page 4 <b>says</b> so | 见第 4 页"


def run_suite(project, rows, *args, **keys):
    project.scenario(rows=rows, **{"judge_model": "lexical", **keys})
    return project.run(*args)


def value_of(project, metric="faithfulness", place=0):
    return project.last_run().samples[place].metrics[metric].value


def test_an_overrule_decides_and_every_output_keeps_the_judges_score(project):
    assert run_suite(project, [made_up(1), good(2)], optimization_advisor=True).ret == 1
    said = overrule(project, "q1", 0.9, note=NOTE)
    assert "failed, weighted_score 0.5000; with today's overrules: passed, 0.9500" in said

    result = project.run("--junitxml=junit.xml", "--rag-summary=all.md")
    assert result.ret == 0
    line = f"overruled: q1 faithfulness 0.9000 (judge 0.0000): {NOTE}"
    headline = "passed a smoke check; 1 score overruled"
    for words in (headline, line, "by the judge alone, weighted_score is 0.5000"):
        assert words in result.stdout.str()
    run, folder = project.last_run(), project.last_folder()
    metric = run.samples[0].metrics["faithfulness"]
    assert (metric.value, metric.judge_value, metric.overrule.note) == (0.9, 0, NOTE)
    assert (run.weighted_score, run.judge_weighted_score) == (0.95, 0.5)

    for summary in (folder / "summary.md", project.path / "all.md"):
        text = summary.read_text("utf-8").replace("\\", "")
        assert "1 score overruled" in text and "0.9000 (judge 0.0000)" in text
        assert "<b>" not in summary.read_text("utf-8")
    assert "0.9000 (overruled; judge 0.0000)" in (folder / "summary.md").read_text("utf-8")
    assert "By the judge alone, the weighted score is 0.5" in (folder / "advice.md").read_text("utf-8")
    with (folder / "scores.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["faithfulness"], first["overrule_notes"]) == ("0.9", f"faithfulness: {NOTE}")
    assert json.loads(first["overruled_from"]) == {"faithfulness": 0, "weighted_score": 0}
    assert (first["overruled_metrics"], second["overruled_metrics"]) == ("faithfulness", "")
    cases = {
        case.get("name"): {p.get("name"): p.get("value") for p in case.iter("property")}
        for case in ET.parse(project.path / "junit.xml").iter("testcase")
    }
    assert (cases["q1"]["faithfulness"], cases["q1"]["judge_faithfulness"]) == ("0.9", "0.0")
    assert (cases["gate"]["overruled_scores"], cases["gate"]["judge_weighted_score"]) == ("1", "0.5")
    assert "judge_weighted_score" not in cases["q2"]

    snapshot = folder / "scenario.snapshot.yaml"
    assert f"# {line}" in snapshot.read_text("utf-8")
    assert project.run(snapshot).ret == 0

    assert "withdrew 1 decision" in review(project, "q1", "--withdraw")
    assert project.run().ret == 1
    assert "overrul" not in (project.last_folder() / "scores.csv").read_text("utf-8")


def test_an_overrule_can_fail_what_the_judge_passed(project):
    run_suite(project, [good(1), good(2)])
    review(project, "q1", "--claim", "1", "--unsupported", "--note", "That is last year's kettle.")
    result = project.run()
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["faithfulness*0.0000*overruled (judge 1.0000): That is last*", "*overruled: That is last year's*"]
    )


@pytest.mark.parametrize("claim", ["2", "PENGUINS  invented", INVENTED])
def test_one_claim_is_overruled_and_the_others_stay_the_judges(project, claim):
    run_suite(project, [half_right(1, answer=f"{half_right(1)['answer']} Walruses knit socks.")])
    assert f"2. not supported: {INVENTED}" in review(project, "q1")
    review(project, "q1", "--claim", claim, "--note", "Well known.")
    assert "overruled to supported: Well known." in review(project, "q1")
    project.run()
    metric = project.last_run().samples[0].metrics["faithfulness"]
    assert (metric.value, metric.judge_value) == pytest.approx((2 / 3, 1 / 3))
    assert [(v.supported, v.overrule_note) for v in metric.verdicts] == [
        (True, ""),
        (True, "Well known."),
        (False, ""),
    ]
    review(project, "q1", "--claim", "3", "--note", "So is this.")
    assert [d["score"] for d in decisions(project)] == [1, 1]
    review(project, "q1", "--claim", "2", "--withdraw")
    assert [(d["claim"], d["score"]) for d in decisions(project)] == [("Walruses knit socks.", 0.666667)]
    overrule(project, "q1", 0.25, "--replace")
    assert [(d.get("claim"), d["score"]) for d in decisions(project)] == [(None, 0.25)]


@pytest.mark.parametrize(("method", "repeats"), [("ragas", 2), ("compact", 1)])
def test_each_metric_of_claims_is_worked_out_again_by_its_own_formula(project, judge, method, repeats):
    row = half_right(1, contexts=["Toasters brown bread.", good(1)["contexts"][0]])
    project.scenario(rows=[row], metrics=SEVEN_METRICS, judge_method=method, judge={"repeats": repeats})
    project.run()
    judged = project.last_run().samples[0].metrics
    assert [name for name in judged if not claims_of(name, judged[name])] == [
        "answer_relevancy",
        "semantic_similarity",
    ]
    wanted = {
        "faithfulness": ("2", 0.5, 1),
        "context_recall": ("1", 1, 0),
        "context_precision": ("context 1", 0.5, 1),
        "factual_correctness": ("2", 0.67, 1),
        "noise_sensitivity": ("1", 0, 0.5),
    }
    for name, (claim, _, _) in wanted.items():
        review(project, "q1", "--metric", name, "--claim", claim, "--note", "Checked.")
    project.run()
    run = project.last_run()
    assert {s.metric: (round(s.judge_value, 6), s.value) for s in run.overruled} == {
        name: values[1:] for name, values in wanted.items()
    }
    assert run.usage.chat_requests == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"question": "How much does kettle 1 boil?"}, "the question changed"),
        ({"answer": "Penguins invented toast."}, "the answer changed"),
        ({"contexts": ["Kettles boil water."]}, "the contexts changed"),
        ({"sample_id": "renamed"}, "the dataset has no such sample"),
    ],
)
def test_an_overrule_lapses_visibly_when_what_was_read_changes(project, change, words):
    run_suite(project, [made_up(1)])
    overrule(project, "q1", 1)
    result = run_suite(project, [made_up(1, **change)], "--junitxml=junit.xml")
    assert (result.ret, value_of(project)) == (1, 0)
    assert "failed; 1 overrule lapsed" in result.stdout.str()
    files = [project.last_folder() / name for name in ("summary.md", "scenario.snapshot.yaml")]
    if "sample_id" not in change:
        files += [project.last_folder() / "scores.csv", project.path / "junit.xml"]
        assert f"an overrule lapsed: faithfulness, as {words}" in result.stdout.str()
    for text in (result.stdout.str(), review(project), *(file.read_text("utf-8") for file in files)):
        assert words in text
    assert "removed 1 lapsed decision" in review(project, "--prune")
    assert decisions(project) == []


def test_spacing_and_what_a_metric_does_not_read_leave_an_overrule_standing(project):
    answer = "Penguins invented\ncafé marmalade."
    metrics = ["faithfulness", "context_recall"]
    run_suite(project, [made_up(1, answer=answer)], metrics=metrics)
    for metric in metrics:
        overrule(project, "q1", 0.8, "--metric", metric)
    respaced = unicodedata.normalize("NFD", answer.replace("\n", "\r\n "))
    run_suite(
        project, [made_up(1, answer=respaced, ground_truth="Two litres.", topic="tea")], metrics=metrics
    )
    run = project.last_run()
    assert [score.metric for score in run.overruled] == ["faithfulness"]
    assert [(lapse.metric, lapse.causes) for lapse in run.lapsed] == [("context_recall", ("ground_truth",))]
    review(project, "q1", "--agree")
    assert [d["decision"] for d in decisions(project)] == ["agree", "overrule"]
    project.run()
    assert project.last_run().lapsed == ()


@pytest.mark.parametrize("theirs", [["--score=0.7"], ["--claim=2"], ["--agree"]])
@pytest.mark.parametrize(
    "mine",
    [["--score=1", "--note=Mine."], ["--claim=2", "--note=Mine."], ["--agree", "--metric=faithfulness"]],
)
def test_another_reviewers_decision_is_replaced_only_on_request(project, theirs, mine):
    run_suite(project, [half_right(1)])
    review(project, "q1", *theirs, "--note=Theirs.")
    before = decisions(project)
    refused = project.cli("review", SUITE, "q1", *mine)
    assert refused.code == 2 and 'with the note "Theirs."' in refused.err and "--replace" in refused.err
    assert decisions(project) == before
    assert 'with the note "Theirs."' in review(project, "q1", *mine, "--replace")
    assert [d.get("note") for d in decisions(project)] == ["Mine." if "--note=Mine." in mine else None]


def test_a_decision_under_the_same_note_or_over_a_bare_agreement_needs_no_request(project):
    run_suite(project, [half_right(1)])
    review(project, "q1", "--agree")
    for score in (0.7, 1):
        overrule(project, "q1", score)
    assert [d["score"] for d in decisions(project)] == [1]


def test_a_claim_that_the_judge_words_otherwise_lapses_and_a_selection_lapses_nothing(project):
    run_suite(project, [half_right(1), good(2)])
    review(project, "q1", "--claim", "2", "--note", "Well known.")
    project.run("-k", "q2")
    assert project.last_run().lapsed == ()
    assert "is partial" in project.cli("review", SUITE, "--prune", "--run", project.last_folder()).err
    file = overrules_file(project)
    file.write_text(file.read_text().replace(f'"claim": "{INVENTED}"', '"claim": "Penguins made jam."'))
    project.run()
    assert value_of(project) == 0.5
    assert [lapse.causes for lapse in project.last_run().lapsed] == [("claim",)]


def test_an_overrule_of_a_rubric_lapses_with_its_sentence(project, judge):
    judge.respond = lambda request: {"reason": "It is curt.", "is_met": False}
    project.scenario(rows=[good(1)], metrics=[], rubrics={"polite": "The answer is polite."})
    project.run()
    overrule(project, "q1", 1)
    assert project.run().ret == 0
    project.scenario(rows=[good(1)], metrics=[], rubrics={"polite": "The answer says please."})
    result = project.run()
    assert result.ret == 1 and "q1 polite, as the rubric changed" in result.stdout.str()


def test_an_overrule_never_excuses_an_error(project, judge):
    project.scenario(rows=[made_up(1), good(2)], metrics=["faithfulness", "context_recall"])
    project.run()
    overrule(project, "q1", 1, "--metric", "faithfulness")
    for kind in ("verify", "recall"):
        judge.respond = lambda r, kind=kind: "no idea" if r.kind == kind and "Kettle 1" in r.prompt else None
        assert project.run("--rag-cache=off").ret == 1
        run = project.last_run()
        assert (run.verdict, run.samples[0].weighted_score, run.overruled) == ("error", None, ())
    for flags in (["--score=1", "--metric=faithfulness", "--note=x"], ["--agree"]):
        refused = project.cli("review", SUITE, "q1", *flags)
        assert refused.code == 2 and "which no overrule excuses" in refused.err
    assert "removed 0" in review(project, "--prune")


def test_only_a_judgement_can_be_overruled(project):
    rows = [good(1, answer=""), good(2, contexts=[]), good(3, answer="I don't know."), good(4)]
    run_suite(project, rows)
    for key, words in (("q1", "the app gave no answer"), ("q2", "nothing was retrieved")):
        refused = project.cli("review", SUITE, key, "--score=1", "--note=x")
        assert refused.code == 2 and words in refused.err
    overrule(project, "q3", 1)
    project.run()
    assert [result.outcome for result in project.last_run().samples] == [
        "failed",
        "failed",
        "passed",
        "passed",
    ]
    assert "q3: failed" in review(project, "q3", "--withdraw")


def test_wrong_arguments_are_refused_and_write_nothing(project):
    project.scenario(rows=[half_right(1)], judge_model="lexical", metrics=["faithfulness", "context_recall"])
    assert "has no stored run to review" in project.cli("review", SUITE).err
    project.run()
    one = "q1 --metric=faithfulness"
    for arguments, words in {
        f"{one} --score=1": "needs a note",
        f"{one} --score=1.5 --note=x": "from 0 to 1",
        f"{one} --score=nan --note=x": "from 0 to 1",
        f"{one} --score=1 --note={'x' * 2001}": "the limit is 2,000",
        f"{one} --claim=0 --note=x": "matches 0 claims",
        f"{one} --claim=e --note=x": "matches 2 claims",
        f"{one} --claim=1 --supported --note=x": "nothing to overrule",
        f"{one} --claim=1 --score=1 --note=x": "not with a whole score",
        f"{one} --note=x": "no decision was given",
        "q1 --score=1 --note=x": "Allowed: faithfulness, context_recall",
        "q1 --metric=faithfulnes --score=1 --note=x": "Did you mean 'faithfulness'",
        "q11 --agree": "Did you mean 'q1'",
        "q1 --withdraw": "no such decision",
        "--agree": "no sample was given",
    }.items():
        refused = project.cli("review", SUITE, *arguments.split())
        assert refused.code == 2 and words in refused.err, arguments
    assert not overrules_file(project).exists()


def test_a_row_that_was_edited_since_the_run_gets_a_warning(project):
    run_suite(project, [made_up(1)])
    assert project.cli("review", SUITE, "q1").err == ""
    project.scenario(rows=[good(1)], judge_model="lexical")
    assert "has changed since the run" in project.cli("review", SUITE, "q1", "--agree").err


def test_evaluate_and_a_sweep_apply_overrules_and_the_sweeps_runs_are_not_reviewed(project):
    run_suite(project, [made_up(1), good(2)])
    reviewed = project.last_run().run_id
    overrule(project, "q1", 0.8)
    result = evaluate(
        "scenarios/suite.jsonl",
        ["faithfulness"],
        judge_model="lexical",
        overrules=overrules_file(project),
        progress=False,
    )
    assert (result.passed, result.weighted_score) == (True, 0.9)
    assert "(judge 0.0000): The manual says so." in result._repr_html_()
    swept = project.cli("sweep", SUITE, "--set", "metric_weights.faithfulness=1,2", "--format=json")
    assert [variant["weighted_score"] for variant in json.loads(swept.out)["variants"]] == [0.9, 0.9]
    assert reviewed in review(project)


@pytest.mark.slow
def test_xdists_workers_apply_overrules(project):
    graded.scenario(project, graded.graded([0.2] + [1] * 9), thresholds={"sample": {"weighted_score": 0.7}})
    project.run()
    overrule(project, "q0", 1)
    assert project.run_apart("-n", "2").ret == 0
    assert [(s.sample_id, s.judge_value) for s in project.last_run().overruled] == [("q0", 0.2)]
