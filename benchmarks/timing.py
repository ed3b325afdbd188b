"""What speed.py and scale.py share: writing a suite, and timing a command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))

CONCURRENCY = 64
INI = "[pytest]\nasyncio_default_fixture_loop_scope = function\n"  # or pytest-asyncio warns
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:langsmith_plugin"]
OURS = [*PYTEST, "--rag-scenarios=suite.yaml", "--rag-threshold=0", "--rag-sample-threshold=0"]

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Timed(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def execute(command, folder, may_fail=False, **variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS), "RAGAS_DO_NOT_TRACK": "true", **variables}
    environment["JUDGE_KEY"] = "not-a-real-key"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    launched = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    done = subprocess.run(launched, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode not in (0, 5, int(may_fail)):  # 5 is pytest's for an empty run
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-5000:]}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Timed(output, *map(float, figures.split()))


def write_suite(folder, rows, metrics, judge=None, *, finds_limit=False, **keys):
    folder.mkdir(exist_ok=True)
    (folder / "pytest.ini").write_text(INI)
    (folder / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    scenario = {"dataset": "samples.jsonl", "metrics": metrics, **keys}
    if judge:
        scenario |= {"judge_model": "fake-chat", "embedding_model": "fake-embed"}
        # With a key, as a provider that bills its tokens has.
        scenario["judge"] = {"base_url": judge.url, "api_key_env": "JUDGE_KEY"}
        scenario["judge"] |= {} if finds_limit else {"concurrency": CONCURRENCY}
    (folder / "suite.yaml").write_text(json.dumps(scenario))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
