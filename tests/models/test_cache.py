"""A rerun pays only for what changed."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.judge import FakeJudge
from support.project import SEVEN_METRICS, good, made_up, scores_of
from support.workload import workload

from pytest_ragweights.models.cache import Cache

CACHE = ".ragweights/cache-v1.sqlite"
ROWS = [good(1), made_up(2)]


@pytest.fixture
def warm(project, judge):
    project.scenario(rows=ROWS, metrics=SEVEN_METRICS)
    project.run()
    judge.forget()
    return project


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_new_weights_and_thresholds_need_no_request_and_no_heavy_import(project, judge, language):
    project.write("conftest.py", "import sys\ndef pytest_unconfigure():\n    print('\\n', *sys.modules)\n")
    same = {"rows": ROWS, "metrics": SEVEN_METRICS, "judge_language": language, "optimization_advisor": True}
    project.scenario(**same)
    project.run("--rag-update-baseline", "--rag-threshold=0", "--rag-sample-threshold=0")
    before = project.last_run()
    judge.forget()
    project.scenario(
        **same, metric_weights={"faithfulness": 9}, thresholds={"sample": {"weighted_score": 0.1}}
    )
    modules = set(project.run_apart().outlines[-1].split())
    after = project.last_run()
    # Fourteen scores, and the second look at the made-up claim.
    assert judge.requests == [] and after.usage.cache_hits == 15 and after.comparison
    assert [r.metrics for r in after.samples] == [r.metrics for r in before.samples]
    assert after.weighted_score != before.weighted_score and after.prompts == before.prompts
    assert "pytest_ragweights.run.scheduler" in modules
    assert not modules & {"ragas", "torch", "openai", "pandas", "scipy", "aiohttp"}


def test_a_changed_answer_rejudges_only_what_depends_on_it(warm, judge):
    warm.scenario(rows=[good(1), good(2, answer="Walruses hum.")], metrics=SEVEN_METRICS)
    warm.run()
    assert judge.chats and all("Walruses" in request.prompt for request in judge.chats)
    assert all("Walruses" in text for request in judge.embeddings for text in request.texts)


@pytest.mark.parametrize(
    ("change", "chats", "embeds"),
    [
        ({"judge_model": "other"}, True, False),
        ({"embedding_model": "other"}, False, True),
        ({"judge_language": "zh"}, True, False),
        ({"judge": {"extra_body": {"seed": 1}}}, True, False),
        ({"embeddings": {"extra_body": {"dimensions": 64}}}, False, True),
        (
            {"judge": {"timeout": 7, "concurrency": 2, "api_key_env": None, "prices": {"input": 1}}},
            False,
            False,
        ),
        ({"scenario_name": "renamed", "doc_weights": {"kettles.pdf": 2}}, False, False),
    ],
)
def test_the_key_holds_what_shapes_a_verdict_and_nothing_else(warm, judge, change, chats, embeds):
    rows = [row | {"sample_id": f"new-{row['sample_id']}", "note": "metadata"} for row in ROWS[::-1]]
    warm.scenario(rows=rows, metrics=SEVEN_METRICS, **change)
    warm.run().assert_outcomes(passed=1, failed=2)
    assert (bool(judge.chats), bool(judge.embeddings)) == (chats, embeds)


def test_another_endpoint_is_another_judge(warm):
    with FakeJudge() as other:
        warm.scenario(rows=ROWS, metrics=SEVEN_METRICS, judge={"base_url": other.url})
        warm.run()
    assert other.chats and other.embeddings


def test_refresh_judges_again_and_off_leaves_the_cache_alone(project, judge):
    project.scenario(rows=[good(1)])
    project.run("--rag-cache=off")
    assert not (project.path / ".ragweights").exists()
    project.run().assert_outcomes(passed=2)
    rejection = {"statements": [{"statement": "s", "reason": "r", "verdict": 0}]}
    judge.respond = lambda request: rejection if request.kind == "verify" else None
    project.run("--rag-cache=off").assert_outcomes(failed=2)
    project.run().assert_outcomes(passed=2)
    project.run("--rag-cache=refresh").assert_outcomes(failed=2)
    judge.respond = lambda request: None
    project.run().assert_outcomes(failed=2)


def test_only_needs_no_key_and_a_miss_is_an_error(warm, judge, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    warm.run("--rag-cache=only").assert_outcomes(passed=1, failed=2)
    warm.scenario(rows=[good(1), good(3)], metrics=SEVEN_METRICS, thresholds={"coverage": 0.5})
    result = warm.run("--rag-cache=only")
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(["*not in the cache*"])
    assert judge.requests == []


def test_a_bad_reply_is_never_kept(project, judge):
    judge.respond = lambda request: {"statements": []} if request.kind == "verify" else None
    project.scenario(rows=[good(1)])
    project.run().assert_outcomes(errors=2)
    judge.respond = lambda request: None
    judge.forget()
    project.run().assert_outcomes(passed=2)
    assert [request.kind for request in judge.chats] == ["verify"]


def flip_verdicts(path):
    path.write_bytes(path.read_bytes().replace(b'"value":0.0', b'"value":1.0').replace(b'":0}', b'":1}'))


def scatter_noise(path, seed):
    rng, data = random.Random(seed), bytearray(path.read_bytes())
    for _ in range(200):
        data[rng.randrange(len(data))] = rng.randrange(256)
    path.write_bytes(data)


def change_the_table(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("DROP TABLE entries; CREATE TABLE entries (other)")


DAMAGE = {
    "not a database": lambda path: path.write_bytes(b"<html>" * 1000),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "verdicts flipped": flip_verdicts,
    "another table": change_the_table,
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    **{f"noise {seed}": lambda path, seed=seed: scatter_noise(path, seed) for seed in range(5)},
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_corrupt_cache_costs_only_requests(warm, judge, damage):
    before = scores_of(warm.last_run())
    damage(warm.path / CACHE)
    warm.run().assert_outcomes(passed=1, failed=2)
    assert scores_of(warm.last_run()) == before
    assert judge.requests


def test_parallel_jobs_share_one_file(tmp_path):
    def job(number):
        with closing(Cache(tmp_path / "shared", "use")) as cache:
            for index in range(200):
                cache.put(f"reply:{number}-{index}", b"x" * index)
                cache.get(f"reply:{number - 1}-{index}")
            return cache.problem

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(job, range(4))) == [""] * 4
    with closing(Cache(tmp_path / "shared", "use")) as cache:
        assert all(cache.get(f"reply:{n}-{index}") == b"x" * index for n in range(4) for index in range(200))


def test_the_cache_stays_out_of_git(project, judge):
    project.scenario(rows=workload(1))
    project.run()
    assert (project.path / ".ragweights/.gitignore").read_text() == "*\n"
