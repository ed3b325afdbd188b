"""The order of the review queue, and calibrating against its decisions."""

import json
import os

from support import graded
from support.project import good, made_up
from support.reviewing import SUITE, decisions, overrule, review

from pytest_ragweights.review.queue import review_queue


def queue_of(project, rows, **keys):
    graded.scenario(project, rows, **keys)
    project.run()
    return [(entry.result.sample.sample_id, entry.reason) for entry in review_queue(project.last_run())]


def limits(sample, scenario):
    return {"sample": {"weighted_score": sample}, "scenario": {"weighted_score": scenario}}


def test_a_red_run_leads_with_the_failures_that_a_review_could_clear(project):
    rows = graded.graded([1, 0.1, 0.75, 0.6, 0, 0.2, 1])
    rows[5] |= {"expect_contains": "teapot"}
    rows[6] |= {"answer": ""}
    assert queue_of(project, rows, thresholds=limits(0.7, 0), known_failures=["q4"]) == [
        *[("q3", "fails"), ("q1", "fails")],
        *[("q4", None), ("q5", None), ("q2", None), ("q0", None)],
    ]
    review(project, "q3", "--agree")
    listed = review(project)
    assert "5 samples to review, of which 1 could change the verdict; 1 reviewed" in listed
    assert "q3" not in listed and "fails its threshold, agreed" in review(project, "--all")


def test_a_failed_gate_leads_with_the_samples_that_weigh_on_it_most(project):
    rows = [good(1, grade=0.1), good(2, grade=0.6, doc_name="heavy.pdf"), good(3, grade=1)]
    assert queue_of(project, rows, thresholds=limits(0, 0.9), doc_weights={"heavy.pdf": 5}) == [
        ("q2", "lowers_gate"),
        ("q1", "lowers_gate"),
        ("q3", None),
    ]


def test_a_green_run_leads_with_its_narrow_passes(project):
    rows = [
        good(1, grade=0.9),
        good(2, grade=1, doc_name="heavy.pdf"),
        good(3, grade=0.78),
        good(4, grade=0.7),
    ]
    assert queue_of(project, rows, thresholds=limits(0.7, 0.6), doc_weights={"heavy.pdf": 5}) == [
        *[("q4", "nearly_fails"), ("q3", "nearly_fails")],
        *[("q2", "carries_gate"), ("q1", None)],
    ]


def test_calibrate_measures_the_judges_own_scores_against_the_decisions(project):
    project.scenario(rows=[*map(good, (1, 2, 3)), *map(made_up, (4, 5, 6, 7))], judge_model="lexical")
    project.run()
    review(project, "q1", "--agree")
    assert "the review has 1 pass and 0 fail labels" in project.cli("calibrate", SUITE).err
    for key in ("q2", "q4", "q5"):
        review(project, key, "--agree")
    overrule(project, "q6", 1)
    assert [d["label"] for d in decisions(project)] == ["pass", "pass", "fail", "fail", "pass"]
    [found] = json.loads(project.cli("calibrate", SUITE, "--format=json").out)["judges"]
    assert [found[key] for key in ("passes", "fails", "from_reviews", "unlabelled")] == [3, 2, 5, 2]
    assert [round(s["current"]["balanced_accuracy"]["value"], 3) for s in found["scores"]] == [0.833, 0.833]
    assert "not a random sample" in found["caution"]
    for form in ("text", "markdown"):
        assert "which are not a random sample" in project.cli("calibrate", SUITE, "--format", form).out

    labelled = [good(1, label="fail"), good(2), good(3, label="pass"), made_up(4, answer="Otters sing.")]
    labelled += [made_up(5), made_up(6), made_up(7, label="fail"), good(8, label="pass")]
    project.scenario(rows=labelled, judge_model="lexical")
    for labels, wanted in {"all": [4, 3, 3], "column": [2, 2, 0]}.items():
        command = project.cli("calibrate", SUITE, "--format=json", "--labels", labels)
        [found] = json.loads(command.out)["judges"]
        assert [found[key] for key in ("passes", "fails", "from_reviews")] == wanted
        assert ("1 sample have lapsed" in command.err) == bool(found["caution"]) == (labels == "all")


def test_calibrate_judges_the_answers_of_an_app_that_were_reviewed(project):
    rows = [good(1), good(2), made_up(3), made_up(4)]
    replies = {row["question"]: {"answer": row["answer"], "contexts": row["contexts"]} for row in rows}
    project.write("scenarios/tea_app.py", f"def answer(question):\n    return {replies!r}[question]\n")
    adapter = {"type": "python", "target": "tea_app:answer"}
    asked = [{key: row[key] for key in ("sample_id", "question")} for row in rows]
    project.scenario(rows=asked, judge_model="lexical", mode="online", app_adapter=adapter)
    project.run()
    for row in rows:
        review(project, row["sample_id"], "--agree")
    project.write("scenarios/tea_app.py", "raise SystemExit\n")
    [found] = json.loads(project.cli("calibrate", SUITE, "--format=json").out)["judges"]
    assert (found["from_reviews"], found["scores"][0]["auc"]["value"]) == (4, 1)


def test_the_queue_follows_the_baselines_content_and_needs_no_dataset(project):
    def run(first, *flags):
        rows = graded.graded([first, 0.2, 0.9, 0.9])
        graded.scenario(project, rows, thresholds={"scenario": {"weighted_score": 0}})
        project.run(*flags)

    file = project.path / "scenarios/suite.baseline.json"
    run(0.2, "--rag-update-baseline")
    low = file.read_text()
    run(1, "--rag-update-baseline")
    run(0.2)
    listed = review(project)
    assert ": failed, " in listed and "behind the regression" in listed and "with today's" not in listed

    file.write_text(file.read_text() + "\n")  # the same scores, which now have to be compared again
    assert review(project) == listed
    file.write_text(low)
    os.utime(file, (0, 0))
    assert "with today's overrules and baseline: passed" in review(project)
    project.write(SUITE, "dataset: moved.jsonl\nmetrics: [faithfulness]\n")
    assert "4 samples to review" in review(project)
    agreed = project.cli("review", SUITE, "q1", "--agree")
    assert agreed.code == 0 and "moved.jsonl does not exist" in agreed.err and decisions(project)


def test_a_moved_file_keeps_its_runs_and_a_namesakes_are_never_taken(project):
    def rows_of(folder):
        listed = project.cli("review", f"scenarios/{folder}/suite.yaml", "--all").out
        return [key for key in ("q7", "q8") if f"\n{key} " in listed]

    def move(old, new):
        (project.path / "scenarios" / old).rename(project.path / "scenarios" / new)

    for folder, number in (("a", 7), ("b", 8), ("a", 7), ("c", 8)):
        project.run(
            project.scenario(rows=[made_up(number)], folder=f"scenarios/{folder}", judge_model="lexical")
        )
    move("c", "gone")
    assert (rows_of("a"), rows_of("b"), rows_of("gone")) == (["q7"], ["q8"], [])
    move("a", "moved")
    assert (rows_of("moved"), rows_of("b")) == (["q7"], ["q8"])
