"""When the judge changes, the baseline's answers are judged again."""

import json
import re
import shutil

import pytest
from support.git import commit
from support.judge import FakeJudge, error
from support.project import good
from support.shop import ACCEPT, MAIN, RENEW, app, asked, codes, lines_of, questions, shop

METRICS = ["faithfulness", "context_recall", "mrr"]
LOW = {"scenario": {"weighted_score": 0.01}}


def write(project, **keys):
    shop(project, questions(8), metrics=METRICS, thresholds=LOW, **{"judge_method": "compact", **keys})


@pytest.fixture
def stored(project, judge):
    write(project, judge_model="lexical")
    assert project.run(RENEW).ret == 0
    commit(project.path)
    write(project)
    asked(project)
    return project


def forget(project):
    shutil.rmtree(project.path / ".ragweights")


def test_a_baseline_has_each_draws_answer_and_sources_but_no_passage(stored):
    line = lines_of(stored)["q1"]
    assert line["answer"] == "Kettle 1 boils 2 litres in 3 minutes."
    [source] = line["sources"]
    assert (source["doc_name"], source["chunk_id"], len(source["digest"])) == ("kettles.pdf", "k1", 12)
    assert "lid locks" not in (stored.path / "scenarios/suite.baseline.json").read_text()


@pytest.mark.parametrize("flags", [[], [MAIN], ["--rag-cache=off"]])
def test_a_change_of_judge_alone_passes_with_the_passages_of_this_run(stored, flags):
    forget(stored)
    result = stored.run(*flags)
    comparison = stored.last_run().comparison
    assert (result.ret, asked(stored), comparison.delta, comparison.overall.pairs) == (0, 8, 0, 8)
    assert comparison.rejudging.changes == ("judge_model", "judge_method")
    result.stdout.fnmatch_lines(["*judge_model*8 questions were judged again*"])


def test_a_new_judge_does_not_hide_a_broken_retriever(stored):
    app(stored, lost=range(8))
    stored.run(RENEW).stdout.fnmatch_lines(["baseline stored*"])
    assert stored.run(MAIN).ret == 1
    assert [change.delta for change in stored.last_run().comparison.metrics] == [-1] * len(METRICS)
    assert stored.run().ret == 1  # the renewal kept the level, as the new judge scores it


def test_rows_that_cannot_be_recovered_are_an_error_and_the_rest_is_compared(stored):
    forget(stored)
    app(stored, lost=range(8))
    result = stored.run(MAIN)
    result.stdout.fnmatch_lines(["*pull request of its own*--rag-update-baseline --rag-accept-baseline*"])
    run = stored.last_run()
    assert (result.ret, run.verdict, len(run.comparison.rejudging.lost)) == (1, "error", 8)
    assert [(change.name, change.regressed) for change in run.comparison.metrics] == [("mrr", True)]

    before = lines_of(stored)
    result = stored.run(RENEW)
    result.stdout.fnmatch_lines(["suite: error", "*was not written*or add --rag-accept-baseline."])
    assert result.ret == 1 and lines_of(stored) == before
    stored.run(RENEW, ACCEPT)
    assert lines_of(stored)["q1"]["scores"]["mrr"] == 0 and "accepted" not in lines_of(stored)["q1"]


def test_a_judge_at_another_address_judges_both_sides(project, judge, monkeypatch):
    write(project)
    project.run(RENEW)
    with FakeJudge() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        app(project, ending=" Its lid locks shut.")
        assert project.run().ret == 0
        assert project.last_run().comparison.rejudging.changes == ("judge.base_url",)
        assert sum("Kettle 3" in chat.prompt for chat in other.chats) >= 4


def test_a_judge_that_passes_anything_cannot_clear_a_changed_app(project, judge):
    write(project, judge_method="ragas")
    project.run(RENEW)
    write(project, judge_method="ragas", judge_model="lenient")
    judge.respond = lambda request: re.sub(
        r'"(verdict|attributed)": 0', r'"\1": 1', json.dumps(request.honest())
    )
    assert project.run().ret == 0
    app(project, wrong=[1, 2])
    project.run().stdout.fnmatch_lines(["*q1, q2*made up to test it*"])
    assert codes(project) == {"not_rejudged"}


def test_a_judge_that_fails_on_the_old_answers_is_an_error(stored, judge):
    app(stored, wrong=range(8))
    stored.run(RENEW, ACCEPT)
    write(stored, judge_model="another")
    app(stored)
    judge.respond = lambda request: error(400, "no penguins") if "Penguins" in request.prompt else None
    result = stored.run()
    result.stdout.fnmatch_lines(["*no penguins*"])
    assert "not_rejudged" in codes(stored)


def test_scores_of_other_rules_are_judged_again(project):
    write(project, judge_model="lexical")
    project.run(RENEW)
    file = project.path / "scenarios/suite.baseline.json"
    data = json.loads(file.read_bytes().replace(b'"faithfulness": 1.0', b'"faithfulness": 0.0'))
    file.write_text(json.dumps(data | {"rules": data["rules"] + 1}))
    app(project, wrong=range(8))
    assert project.run().ret == 1
    comparison = project.last_run().comparison
    assert (comparison.rejudging.means["faithfulness"], comparison.metrics[0].delta) == ((0, 1), -1)


def test_an_earlier_releases_baseline_only_asks_for_its_renewal(stored):
    file = stored.path / "scenarios/suite.baseline.json"
    write(stored, judge_method="ragas")
    stored.run(RENEW)
    data = json.loads(file.read_bytes())
    data["samples"] = {
        key: {"scores": line["scores"], "doc_name": line["doc_name"], "text_digest": line["digest"]}
        for key, line in data["samples"].items()
    }
    file.write_text(json.dumps(data | {"format": 2}))
    write(stored, judge_method="ragas", judge_model="another")
    stored.run().stdout.fnmatch_lines(["*earlier release*--rag-update-baseline*"])
    assert codes(stored) == {"too_old_to_rejudge"}
    assert stored.run(RENEW).ret == stored.run().ret == 0


def test_a_tools_result_is_recovered_like_a_passage(project, judge):
    step = {"kind": "tool", "name": "stock", "input": {"kettle": 1}, "output": "Seven kettles are in stock."}
    source = (
        f"def ask(question):\n    return dict(answer={step['output']!r}, contexts=['Tea.'], steps=[{step}])"
    )
    project.write("scenarios/agent_app.py", source)
    keys = {"mode": "online", "app_adapter": {"type": "python", "target": "agent_app:ask"}}
    project.scenario(rows=questions(1), judge_model="lexical", **keys)
    project.run(RENEW)
    project.scenario(rows=questions(1), **keys)
    project.run()
    assert project.last_run().comparison.rejudging.means == {"faithfulness": (1, 1)}


def test_an_expected_rubric_is_judged_again_with_its_passages(project, judge):
    def respond(request):
        is_backed = "retrieved_passages" in request.prompt and "Penguins" not in request.prompt
        return {"reason": "See the passages.", "is_met": is_backed}

    judge.respond = respond
    keys = {"metrics": [], "expect": {"rubric": "It says only what the passages say."}}
    project.scenario(rows=[good(1), good(2)], fail_on="regression", **keys)
    assert project.run(RENEW).ret == 0
    rows = [good(1, answer="Penguins invented marmalade."), good(2)]
    project.scenario(rows=rows, fail_on="regression", judge_model="another", **keys)
    assert project.run().ret == 1
    assert [result.outcome for result in project.last_run().samples] == ["failed", "passed"]
