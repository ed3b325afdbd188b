"""What a run prints and writes."""

import csv
import json
import re

import pytest
import yaml
from support.judge import KEY, error
from support.project import good, made_up
from wcwidth import wcswidth

from pytest_ragweights import InputError
from pytest_ragweights.store.runs import read_run

ALWAYS = {"scores.csv", "run.json", "scenario.snapshot.yaml", "evidence.jsonl", "report.html"}


def text_of(project, name):
    return (project.last_folder() / name).read_text(encoding="utf-8-sig")


@pytest.fixture
def weighted(project, judge):
    rows = [good(1, difficulty="easy"), made_up(2, doc_name="水壶说明书.pdf", ground_truth="")]
    metrics = ["faithfulness", "context_recall"]
    project.scenario(
        rows=rows, metrics=metrics, metric_weights={"faithfulness": 3}, doc_weights={"kettles.pdf": 4}
    )
    return project


def test_the_results_are_written_even_with_no_summary(weighted):
    assert "weighted_score" not in weighted.run("--no-summary").stdout.str()
    assert {path.name for path in weighted.last_folder().iterdir()} == ALWAYS
    weighted.run()
    assert {path.name for path in weighted.last_folder().iterdir()} == ALWAYS | {"summary.md"}


def test_the_terminal_table_is_aligned_with_chinese_names(weighted):
    result = weighted.run()
    lines = result.stdout.get_lines_after("suite: failed")
    ends = {wcswidth(found[0]) for line in lines[:7] if (found := re.match(r".*?\d\.\d{4}", line))}
    assert len(ends) == 1 and any("水壶说明书.pdf" in line for line in lines[:7])
    result.stdout.fnmatch_lines([f"  files: rag-runs/suite/{weighted.last_run().run_id}"])


def test_scores_csv(weighted):
    weighted.run()
    first, second = csv.DictReader(text_of(weighted, "scores.csv").splitlines())
    assert ",".join(first) == (
        "sample_id,question,contexts,answer,ground_truth,doc_name,difficulty,faithfulness,context_recall,"
        "weighted_score,sample_weight,error,judge_model,embedding_model,run_id"
    )
    assert (float(first["sample_weight"]), second["context_recall"], second["judge_model"]) == (
        4,
        "",
        "fake-chat",
    )


def test_summary_md(weighted):
    weighted.run()
    pytest.LineMatcher(text_of(weighted, "summary.md").splitlines()).fnmatch_lines(
        [
            "# suite",
            f"- run_id: `{weighted.last_run().run_id}`",
            "- mode: `offline`",
            "- total_samples: `2`",
            "- valid_samples: `2`",
            "- invalid_samples: `0`",
            "- judge_model: `fake-chat`",
            "- embedding_model: `n/a`",
            "## Metric Means",
            "- faithfulness: `0.8000`  (w=3.00)",
            "- context_recall: `1.0000`  (w=1.00)",
            "- **weighted_score: `0.8000`**",
            "## Gate",
            "## Per-sample Scores",
        ]
    )


def test_users_text_stays_text_in_markdown(project, judge):
    project.scenario(rows=[made_up(1, sample_id="a|b", doc_name="<img src=x> [l](http://x) @team\n# big")])
    project.run("--rag-summary", "out/all.md")
    for text in (text_of(project, "summary.md"), (project.path / "out/all.md").read_text(encoding="utf-8")):
        assert r"| a\|b | &lt;img src=x&gt; \[l\](http\://x) @&#8203;team \# big |" in text
        assert "(w=" not in text


def test_the_overall_summary_of_a_broken_scenario_is_an_error(project, judge):
    project.scenario(metrics=["nonsense"])
    project.run("--rag-summary", "all.md")
    assert "RAG evaluation: error" in (project.path / "all.md").read_text(encoding="utf-8").splitlines()[0]


def test_run_json(weighted):
    for arguments in (
        ["init", "-q"],
        ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "--allow-empty", "-m."],
    ):
        weighted.pytester.run("git", *arguments)
    weighted.run()
    data = json.loads(text_of(weighted, "run.json"))
    assert (data["format"], data["status"], data["verdict"]) == (3, "complete", "failed")
    assert (data["weighted_score"], data["metric_means"]) == (0.8, {"faithfulness": 0.8, "context_recall": 1})
    assert (data["counts"]["failed"], data["usage"]["chat_requests"]) == (1, 5)
    assert data["git_commit"] == weighted.pytester.run("git", "rev-parse", "HEAD").outlines[0]
    assert "ragas" in data["versions"]


def test_the_snapshot_is_the_resolved_scenario_and_runs_again(weighted, judge):
    weighted.run("--rag-threshold=0.25", "--rag-judge-model=chosen")
    snapshot = weighted.last_folder() / "scenario.snapshot.yaml"
    data = yaml.safe_load(snapshot.read_bytes())
    assert (data["judge_model"], data["judge"]["base_url"]) == ("chosen", judge.url)
    assert data["thresholds"]["scenario"] == {"weighted_score": 0.25}
    weighted.run(snapshot).assert_outcomes(passed=2, failed=1)
    assert weighted.last_run().usage.chat_requests == 0


def test_output_dir_starts_at_the_scenario(project, judge):
    project.scenario(output_dir="../out", scenario_name="手册")
    project.run()
    assert len(list(project.path.glob("out/手册/*/run.json"))) == 1


def test_a_key_that_the_server_quotes_back_is_stored_nowhere(project, judge):
    def quote_the_key(request):
        if "Kettle 2" in request.prompt:
            return error(400, f"bad request with {KEY}")
        if request.kind == "verify":
            return {"statements": [{"statement": "s", "reason": f"you sent {KEY}", "verdict": 0}]}

    judge.respond = quote_the_key
    project.scenario()
    result = project.run("--junitxml=out.xml", "--rag-summary=all.md", "--showlocals", "--log-level=DEBUG")
    assert result.stdout.str().count("[key]") >= 2 and KEY not in result.stdout.str()
    assert not [
        path for path in project.path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("run.json", lambda text: text.replace('"format": 3', '"format": 4'), "has format 4"),
        ("run.json", lambda text: text[:100], "is damaged"),
        ("evidence.jsonl", lambda text: text.splitlines()[0], "has 1 of 2 samples"),
    ],
)
def test_a_stored_run_opens_whole_or_not_at_all(weighted, name, damage, message):
    weighted.run()
    (weighted.last_folder() / name).write_text(damage(text_of(weighted, name)), encoding="utf-8")
    with pytest.raises(InputError, match=f"{name}: {message}"):
        read_run(weighted.last_folder())


def test_the_overall_summary_names_a_scenario_that_did_not_run(project, judge):
    project.scenario("first")
    project.scenario("last", rows=[made_up(1)])
    project.write("test_plain.py", "def test_plain():\n    assert False\n")
    project.run("scenarios/first.yaml", "test_plain.py", "scenarios/last.yaml", "-x", "--rag-summary=all.md")
    lines = (project.path / "all.md").read_text(encoding="utf-8").splitlines()
    assert lines[0].endswith("failed (partial run)") and "- Not run: scenarios/last.yaml" in lines
    project.run("scenarios/first.yaml", "--rag-summary=all.md")
    assert "partial" not in (project.path / "all.md").read_text(encoding="utf-8")


def test_a_run_reads_the_same_without_the_digests_and_clues_that_it_stores(weighted):
    weighted.run()
    file, stored = weighted.last_folder() / "evidence.jsonl", weighted.last_run()
    lines = [json.loads(line) for line in text_of(weighted, "evidence.jsonl").splitlines()]
    report = text_of(weighted, "report.html")
    assert [line.get("clue", {}).get("cause") for line in lines] == [None, "unsupported"]
    assert lines[0]["metrics"]["faithfulness"]["verdicts"][0].keys() >= {"reason", "context", "repeat"}

    bare = ({key: line[key] for key in line.keys() - {"digests", "clue"}} for line in lines)
    file.write_text("".join(json.dumps(line) + "\n" for line in bare))
    weighted.cli("report", str(file.parent))

    assert [r.digests for r in weighted.last_run().samples] == [r.digests for r in stored.samples]
    assert text_of(weighted, "report.html") == report


@pytest.mark.parametrize(
    ("reason", "kept"),
    [
        ('"cut \\ud83d"', "cut \ufffd"),
        ('numpy.str_("plain")', "plain"),
        ('"as " + os.environ["SHOP_TOKEN"]', "as ${SHOP_TOKEN}"),
        ('"as\\n" + os.environ["SHOP_PASSWORD"]', "as\n${SHOP_PASSWORD}"),
    ],
)
def test_any_reason_of_a_custom_metric_is_stored_without_its_secrets(project, monkeypatch, reason, kept):
    monkeypatch.setenv("SHOP_TOKEN", "k3Xw9Qp7Lm2Vb8Zt")
    monkeypatch.setenv("SHOP_PASSWORD", 'k4"Xw\\9Qp7Lm2Vb8')
    project.write(
        "conftest.py",
        "import os, numpy\nfrom pytest_ragweights import Metric\n"
        "def pytest_rag_metrics():\n"
        f"    return [Metric('own', needs=['answer'], score=lambda sample: (1, {reason}))]\n",
    )
    project.scenario(rows=[good(1)], metrics=["own"])

    assert project.run().ret == 0
    assert project.last_run().samples[0].metrics["own"].reason == kept
