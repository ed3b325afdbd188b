"""What each release stored opens whole. `pin.py` wrote the files in v1/ and v2/, which are never edited."""

import csv
import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml
from support.judge import Reply
from support.project import good
from support.released import at_the_pinned_address, losses
from support.server import serve  # noqa: F401

from pytest_ragweights import load_scenario
from pytest_ragweights.core.findings import decide
from pytest_ragweights.generation.ledger import read_ledger
from pytest_ragweights.models.prompts.folders import PromptName
from pytest_ragweights.models.prompts.prompt_file import parse
from pytest_ragweights.project.overrules_file import read_decisions
from pytest_ragweights.store.baseline import read_baseline
from pytest_ragweights.store.runs import read_run

V1, V2 = (Path(__file__).with_name(name) for name in ("v1", "v2"))
BY_RAGAS = ("hosted", "chinese")  # stock prompts, whose scores no release has changed
PROMPT = "prompts/zh/faithfulness__nli_statement_prompt.json"


def each(names, later=()):
    """A test for each of the names in both releases, and for those that only the second has."""
    cases = [(release, name) for release in (V1, V2) for name in (*names, *(later if release == V2 else ()))]
    return pytest.mark.parametrize(("release", "name"), cases, ids=[f"{r.name}-{name}" for r, name in cases])


each_run = each((*BY_RAGAS, "lexical", "fallen"), ("reviewed", "talker"))
second_release = pytest.mark.parametrize("release", [V2], ids=["v2"])


@pytest.fixture(params=[V1, V2], ids=["v1", "v2"])
def release(request):
    return request.param


def stored(release, name):
    """A pinned JSON file, without the format's number, which a migration may raise."""
    data = json.loads((release / name).read_bytes())
    del data["format"]
    return data


def evidence(release, name):
    """A run's samples. One that was expected to fail is now `known` or `flaky`, in place of a flag."""
    results = [*map(json.loads, (release / "runs" / name / "evidence.jsonl").read_bytes().splitlines())]
    for result in results:
        if result.pop("known_failure") and result["outcome"] == "failed":
            result["outcome"] = "known"
    return results


def scores_csv(folder):
    with (folder / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        return [{k: v for k, v in row.items() if k != "run_id"} for row in csv.DictReader(file)]


def rounded(data):
    """For scores that are worked out again: a cosine's last bit depends on the order of its sum."""
    return json.loads(re.sub(r"\d\.\d{13,}", lambda number: f"{float(number[0]):.12f}", json.dumps(data)))


def values(results):
    return [
        {name: metric["value"] and round(metric["value"], 12) for name, metric in result["metrics"].items()}
        for result in results
    ]


@pytest.fixture
def judge(judge, monkeypatch):
    return at_the_pinned_address(judge, monkeypatch)


@pytest.fixture
def old(project, release):
    """A project as the release left it, but for the cache and the API's store."""
    project.write("pytest.ini", "[pytest]\nrag_prompt_dir = prompts\n")
    for folder in ("scenarios", "online", "prompts"):
        shutil.copytree(release / folder, project.path / folder)
    for name in (folder.name for folder in (release / "runs").iterdir()):
        run_id = stored(release, f"runs/{name}/run.json")["run_id"]
        shutil.copytree(release / "runs" / name, project.path / "rag-runs" / name / run_id)
    return project


def old_folder(project, release, name):
    return project.path / "rag-runs" / name / stored(release, f"runs/{name}/run.json")["run_id"]


def run_anew(project, name, *args):
    """The result, and the folder that this run wrote."""
    before = set((project.path / "rag-runs" / name).iterdir())
    result = project.run(*args)
    [folder] = set((project.path / "rag-runs" / name).iterdir()) - before
    return result, folder


@each_run
def test_a_run_keeps_every_value(old, release, name):
    run = read_run(old_folder(old, release, name)).model_dump(mode="json")
    was = stored(release, f"runs/{name}/run.json") | {"samples": evidence(release, name)}
    assert sorted(was.pop("known_failures")) == sorted(run["known_failures"])  # a set, written in any order
    assert losses(was, run) == []
    assert (run["format"], f"v{run['rules']}") == (3, release.name)
    assert decide(read_run(old_folder(old, release, name)).findings) == was["verdict"]


@each_run
def test_a_run_gets_a_report_and_is_left_as_it_was(old, release, name):
    folder = old_folder(old, release, name)
    assert old.cli("report", folder).code == 0
    page = (folder / "report.html").read_text(encoding="utf-8")
    for result in evidence(release, name):
        question = result["sample"]["question"]
        assert question in page or json.dumps(question) in page
    for file in (release / "runs" / name).iterdir():
        assert (folder / file.name).read_bytes() == file.read_bytes()


@each_run
def test_a_snapshot_keeps_every_value(old, release, name):
    file = old_folder(old, release, name) / "scenario.snapshot.yaml"
    written, scenario = yaml.safe_load(file.read_bytes()), load_scenario(file)
    assert scenario.dataset.path.samefile(file.parent / written["dataset"].pop("path"))
    assert scenario.output_dir.samefile(file.parent / written.pop("output_dir"))
    assert losses(written, scenario.model_dump(mode="json")) == []


@each(BY_RAGAS)
def test_a_snapshot_runs_and_gives_its_runs_scores(old, release, judge, name):
    result, folder = run_anew(old, name, old_folder(old, release, name) / "scenario.snapshot.yaml")
    assert result.ret == 0
    assert values(read_run(folder).model_dump()["samples"]) == values(evidence(release, name))


@each_run
def test_a_baseline_keeps_every_value(old, release, name):
    file = f"{'online' if name == 'fallen' else 'scenarios'}/{name}.baseline.json"
    was, baseline = stored(release, file), read_baseline(old.path / file)
    for line in was["samples"].values():  # one digest is left of three
        line["digest"] = line.pop("text_digest", "")
        line.pop("answer_digest", None)
    assert losses(was, baseline.model_dump(mode="json")) == []
    assert (baseline.format, f"v{baseline.rules}") == (3, release.name)


def test_a_baseline_still_catches_a_fall(old, release, judge):
    result, folder = run_anew(old, "fallen", "online/fallen.yaml")
    comparison = read_run(folder).comparison
    assert (result.ret, comparison.regressed, comparison.delta) == (1, True, -1)
    assert [fall.sample_id for fall in comparison.falls] == [f"q{number}" for number in range(1, 8)]


def test_a_baseline_and_a_run_compare_as_they_did(old, release):
    compared = old.cli(
        "compare", "online/fallen.baseline.json", old_folder(old, release, "fallen"), "--format=json"
    )
    was = stored(release, "runs/fallen/run.json")["comparison"]
    facts = {key: was[key] for key in ("regressed", "delta", "falls", "cause", "fallen", "risen", "unscored")}
    assert (compared.code, losses(facts, json.loads(compared.out))) == (1, [])


@each(BY_RAGAS)
def test_the_cache_answers_a_run_with_no_request_and_the_baseline_accepts_it(old, release, judge, name):
    old.write(".ragweights/cache-v1.sqlite", (release / "cache-v1.sqlite").read_bytes())
    result, folder = run_anew(old, name, f"scenarios/{name}.yaml")
    assert (result.ret, judge.requests) == (0, [])

    run, was = read_run(folder).model_dump(mode="json"), stored(release, f"runs/{name}/run.json")
    facts = {key: was[key] for key in ("weighted_score", "metric_means", "documents", "counts", "verdict")}
    results = [{key: value for key, value in r.items() if key != "change"} for r in evidence(release, name)]
    assert losses(rounded(facts | {"samples": results}), rounded(run)) == []
    assert losses(rounded(scores_csv(release / "runs" / name)), rounded(scores_csv(folder))) == []
    assert losses({"baseline_error": "", "comparison": {"regressed": False, "delta": 0}}, run) == []
    assert run["comparison"]["lacks_statements"]


@each(["lexical"], ["reviewed"])
def test_scores_that_other_rules_touch_wait_for_a_renewal(old, release, judge, name):
    file = f"scenarios/{name}.yaml"
    result, folder = run_anew(old, name, file)
    comparison = read_run(folder).comparison
    untouched = ["mrr"] if name == "lexical" else []
    assert [change.name for change in comparison.metrics] == untouched
    assert [*comparison.metrics_rescored, *untouched] == read_run(folder).metric_names
    assert comparison.other_rules and not comparison.regressed
    result.stdout.fnmatch_lines(["*earlier release's rules*--rag-update-baseline*"])
    assert result.ret == 0 and "::regression: " not in result.stdout.str()  # no warning, for `-W error`

    old.run(file, "--rag-update-baseline")
    comparison = read_run(run_anew(old, name, file)[1]).comparison
    assert (comparison.other_rules, comparison.metrics_rescored, comparison.delta) == (False, (), 0)


@pytest.mark.parametrize("release", [V1], ids=["v1"])
def test_the_first_releases_baseline_does_not_bring_back_its_rules(old, release, judge):
    rows = [good(number) for number in range(1, 9)]
    rows[0]["answer"] = f"<think>{rows[0]['answer']}</think>"
    rows[1]["answer"] = f"<think>Penguins invented marmalade. Otters knit.</think>{rows[1]['answer']}"
    old.scenario("fallen", rows, "online")
    _, folder = run_anew(old, "fallen", "online/fallen.yaml")
    assert [result.outcome for result in read_run(folder).samples] == ["failed", *["passed"] * 7]


@second_release
def test_a_baseline_with_draws_a_conversation_and_a_refusal_pairs_every_row(old, release, judge):
    result, folder = run_anew(old, "talker", "scenarios/talker.yaml")
    comparison = read_run(folder).comparison
    assert (result.ret, comparison.overall.pairs, comparison.draws[0]) == (0, 4, 3)


@second_release
@pytest.mark.parametrize(
    "name", ["scenarios/reviewed.overrules.json", "runs/reviewed/scenario.snapshot.overrules.json"]
)
def test_overrules_keep_every_value(release, name):
    decisions = [decision.model_dump(mode="json") for decision in read_decisions(release / name)]
    assert losses(stored(release, name)["decisions"], decisions) == []


@second_release
def test_an_overrule_and_the_compact_prompts_still_apply(old, release, judge):
    _, folder = run_anew(old, "reviewed", "scenarios/reviewed.yaml")
    assert [(score.sample_id, score.value) for score in read_run(folder).overruled] == [("q2", 1)]
    prompts, sent = stored(release, "prompts/en/compact.json")["prompts"], [c.prompt for c in judge.chats]
    texts = [*prompts["split"], *prompts["verify"], *prompts["verdict"]]
    assert [text for text in texts if not any(text in prompt for prompt in sent)] == []


@second_release
def test_the_second_cache_answers_what_ragas_asks(old, release, judge):
    old.write(".ragweights/cache-v1.sqlite", (release / "cache-v1.compact.sqlite").read_bytes())
    result, folder = run_anew(old, "talker", "scenarios/talker.yaml", "--rag-cache=only")
    assert (result.ret, judge.requests) == (0, [])
    assert values(read_run(folder).model_dump()["samples"]) == values(evidence(release, "talker"))


@second_release
def test_a_ledger_keeps_every_value_and_its_dataset_is_left_as_people_edited_it(project, release, judge):
    shutil.copytree(release / "generated", project.path, dirs_exist_ok=True)
    dataset = project.path / "scenarios/questions.csv"
    was = stored(release, "generated/scenarios/questions.csv.generated.json")
    assert losses(was, read_ledger(dataset).model_dump(mode="json")) == []
    assert project.cli("generate", "scenarios/suite.yaml").code == 0
    assert (dataset.read_bytes(), judge.requests) == (
        (release / "generated/scenarios/questions.csv").read_bytes(),
        [],
    )


def test_every_text_of_a_prompt_file_reaches_the_judge(old, release, judge):
    file = stored(release, PROMPT)

    def spoil_the_first_try(request):
        if request.kind == "verify" and file["repair"]["not_json"] not in request.prompt:
            return "No JSON."

    judge.respond = spoil_the_first_try
    result, folder = run_anew(old, "chinese", "scenarios/chinese.yaml")
    assert result.ret == 0
    uses = read_run(folder).model_dump(mode="json")["prompts"]
    assert losses(stored(release, "runs/chinese/run.json")["prompts"], uses) == []

    [example] = file["examples"]
    texts = [
        file["instruction"],
        file["repair"]["not_json"],
        example["input"]["context"],
        *(verdict[key] for verdict in example["output"]["statements"] for key in ("statement", "reason")),
        *file["descriptions"].values(),
        *(text.replace("{number}", "1") for text in file["frame"].values()),
    ]
    sent = [request.prompt for request in judge.chats if request.kind == "verify"][-1]
    assert [text for text in texts if text not in sent] == []


def test_a_prompt_file_keeps_every_value(old, release):
    name = PromptName("faithfulness", "nli_statement_prompt")
    file = parse((release / PROMPT).read_text(encoding="utf-8"), name, "zh", PROMPT)
    assert losses(stored(release, PROMPT), file.model_dump(mode="json")) == []
    assert old.cli("prompts", "check", "--language=zh").code == 0


def test_the_profiles_keep_every_value_also_when_another_is_saved(project, release, serve):  # noqa: F811
    file = Path(shutil.copy(release / "ragweights-profiles.json", project.path))
    profiles, server = stored(release, file.name)["profiles"], serve()
    assert losses(profiles, server.get("/console/profiles").json) == []

    another = profiles[1] | {"name": "Another"}
    assert server.request("PUT", "/console/profiles", another).status == 200
    assert losses([*profiles, another], json.loads(file.read_bytes())["profiles"]) == []


@pytest.fixture
def api(project, release):
    """What the API answered for the pinned store. Its jobs have just ended, as old ones are deleted."""
    file = project.write("rag-runs/api.sqlite", (release / "api.sqlite").read_bytes())
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE jobs SET ended_at = ? WHERE ended_at IS NOT NULL", (time.time(),))
    return json.loads((release / "api-replies.json").read_bytes())


def test_the_apis_store_gives_every_reply_that_it_gave(api, project, release, judge, serve):  # noqa: F811
    judge.respond = lambda request: Reply(delay=600)
    server = serve()
    assert losses(api["replies"], {path: server.get(path).json for path in api["replies"]}) == []
    assert server.get(api["pending"]).json["status"] == "pending"
    with closing(sqlite3.connect(project.path / "rag-runs/api.sqlite")) as database:
        rules = database.execute("SELECT DISTINCT json_extract(head, '$.setup.rules') FROM sessions")
        assert [f"v{number}" for (number,) in rules] == [release.name]


@pytest.mark.parametrize("has_twin", [False, True])
def test_a_session_whose_id_was_stored_decomposed_goes_on(api, project, judge, serve, has_twin):  # noqa: F811
    with closing(sqlite3.connect(project.path / "rag-runs/api.sqlite")) as database, database:
        if has_twin:
            twin = "INSERT INTO sessions SELECT ?, head, 0, 0 FROM sessions WHERE session_id = 'day'"
            database.execute(twin, ["한"])
        old = ["\u1112\u1161\u11ab"]
        for table in ("sessions", "samples"):
            database.execute(f"UPDATE {table} SET session_id = ? WHERE session_id = 'day'", old)
        database.execute("UPDATE jobs SET work = replace(work, '\"day\"', json_quote(?))", old)
    server = serve()
    name = server.ended(api["pending"])["result"]["session_id"]
    assert re.fullmatch(r"한-\d" if has_twin else "한", name)
    assert server.get(f"/api/sessions/{quote(name)}").json["counts"]["valid_samples"] == 2
    assert {name, "한"} <= {session["session_id"] for session in server.get("/api/sessions").json}


def test_the_apis_pending_job_is_finished_and_its_session_goes_on(api, judge, serve):  # noqa: F811
    server = serve()
    scores = server.ended(api["pending"])["result"]["scores"]
    assert scores == {"faithfulness": 0, "context_recall": 1}
    body = good(7, session_id="day", metrics=list(scores))
    assert server.post("/api/score", body).status == 200
    session = server.get("/api/sessions/day").json
    assert session["counts"]["valid_samples"] == 3
    assert session["metric_means"] == pytest.approx({"faithfulness": 2 / 3, "context_recall": 1})
