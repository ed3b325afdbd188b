"""The cost of every command and front end, the gain from a second xdist worker, and an app's garbage.

    python benchmarks/scale.py [--only commands|workers|garbage] [--samples N...] [-k REGEX] [--folder PATH]

Use a quiet Linux machine with at least two cores.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

from timing import OURS, PYTEST, Timed, execute, print_head, print_row, write_suite

# isort: split
from support.judge import FakeJudge
from support.project import SEVEN_METRICS, scores_of
from support.workload import workload

from pytest_ragweights.models.cache import CACHE_FILE, CACHE_FOLDER, Cache, cache_key
from pytest_ragweights.models.engine import Engine
from pytest_ragweights.models.hosted.limits import SlotKeeper
from pytest_ragweights.models.scenario_judge import ScenarioJudge
from pytest_ragweights.project.scenario_file import load_scenario
from pytest_ragweights.run.options import RunOptions
from pytest_ragweights.run.plan import make_plan
from pytest_ragweights.store.runs import read_run

JUDGED = 100  # samples that the fake judge really judges
COMMAND = [sys.executable, "-m", "pytest_ragweights"]
FOUR_KEYLESS = ["faithfulness", "context_recall", "context_precision", "factual_correctness"]  # as init's
KEYLESS = {"dataset": "samples.jsonl", "metrics": FOUR_KEYLESS, "judge_model": "lexical"}
KEYLESS_RUN = [*PYTEST, "--rag-scenarios=keyless.yaml", "--rag-cache=off"]
EVALUATE = f"""
from pytest_ragweights import evaluate
evaluate("samples.jsonl", {FOUR_KEYLESS}, judge_model="lexical", cache="off", progress=False)
"""
EMPTY_TESTS = "import pytest\n\n@pytest.mark.parametrize('n', range(%d))\ndef test_empty(n):\n    pass\n"
SPREAD_SAMPLES = 600
BUSY_APP = """
import time

def answer(question):
    until = time.thread_time() + %r
    while time.thread_time() < until:
        sum(range(1000))
    return {"answer": question, "contexts": [question]}
"""
LITTERING_APP = """
def answer(question):
    cycle = [b"x" * 2**21]
    cycle.append(cycle)
    return {"answer": question, "contexts": [question]}
"""


def renamed(text, copy):
    """The text with other pumps in it, so that no two samples share a statement or a cache entry."""
    return re.sub(r"Pump\d+", rf"\g<0>x{copy}", text) if copy else text


def fill_cache(folder, judged_folder):
    """Give each copy of a judged sample the entries that the original has, as judging it would have."""
    with closing(sqlite3.connect(judged_folder / CACHE_FOLDER / CACHE_FILE)) as connection:
        entries = dict(connection.execute("SELECT key, value FROM entries"))
    plan = make_plan(load_scenario(folder / "suite.yaml"), RunOptions(folder))
    judge = ScenarioJudge(Engine(folder, "off", SlotKeeper(None)), plan.judge, plan.metrics)
    keys = [judge.result_key(metric, sample) for sample in plan.dataset.samples for metric in plan.metrics]
    each = JUDGED * len(plan.metrics)
    unread = {key: value for key, value in entries.items() if key.startswith(("reply:", "embedding:"))}
    with closing(Cache(folder / CACHE_FOLDER, "use")) as cache:
        cache.put_all(entries)
        for copy in range(1, len(keys) // each):
            pairs = zip(keys[copy * each : (copy + 1) * each], keys[:each], strict=True)
            results = {new: renamed(entries[old].decode(), copy).encode() for new, old in pairs}
            cache.put_all(results | {cache_key(k.partition(":")[0], k, copy): v for k, v in unread.items()})


def answered_otherwise(row, number):
    return row | {"answer": row["ground_truth"] if number % 2 else row["contexts"][0].partition(". ")[0]}


def copies_of(rows, count):
    return [
        json.loads(renamed(json.dumps(row), copy)) | {"sample_id": f"q{copy}-{number}", "label": number % 2}
        for copy in range(count // JUDGED)
        for number, row in enumerate(rows)
    ]


def prepare(folder, count):
    """A project with a full cache, a baseline, and two runs of each judge. One answer in nine changes."""
    rows, project = workload(JUDGED), folder / str(count)
    versions = [rows, [answered_otherwise(row, number) for number, row in enumerate(rows)]]
    with FakeJudge() as judge:
        for version in versions:
            with tempfile.TemporaryDirectory() as judged:
                write_suite(Path(judged), version, SEVEN_METRICS, judge)
                execute(OURS, judged)
                write_suite(project, copies_of(version, count), SEVEN_METRICS, judge)
                fill_cache(project, Path(judged))
        before, changed = (copies_of(version, count) for version in versions)
        after = [(changed if place % 9 == 0 else before)[place] for place in range(count)]
        # These two ask for second looks at suspect statements.
        for samples, flags in ((before, ["--rag-update-baseline"]), (after, [])):
            write_suite(project, samples, SEVEN_METRICS, judge)
            execute([*PYTEST, "--rag-scenarios=suite.yaml", *flags], project, may_fail=True)
            (project / "keyless.yaml").write_text(json.dumps(KEYLESS))
            execute(KEYLESS_RUN, project, may_fail=True)


def first_runs(project, name):
    return sorted((project / "rag-runs" / name).iterdir())[:2]


def commands(project, count):
    """By its label, a function that runs each command and gives what it cost."""
    before, after = first_runs(project, "suite")
    keyless = first_runs(project, "keyless")
    shutil.copy(project / "suite.yaml", project / "plain.yaml")
    (project / "many.py").write_text(EMPTY_TESTS % count)
    sweep = ["sweep", "plain.yaml", "--set", "metric_weights.faithfulness=1,2", "--cache=only"]
    overruling = ["--metric=faithfulness", "--score=0.5", "--note=read"]
    programs = {
        "pytest, as many empty tests, for scale": [*PYTEST, "many.py"],
        "pytest, cached": [*PYTEST, "--rag-scenarios=plain.yaml", "--rag-cache=only"],
        "pytest, cached, with a baseline": [*PYTEST, "--rag-scenarios=suite.yaml", "--rag-cache=only"],
        "pytest, keyless": KEYLESS_RUN,
        "`evaluate`, keyless": [sys.executable, "-c", EVALUATE],
        "`init`": [*COMMAND, "init", "samples.jsonl", "-o", "scratch/new.yaml"],
        "`check`": [*COMMAND, "check", "suite.yaml"],
        "`compare`, keyless": [*COMMAND, "compare", *keyless],
        "`report`, keyless": [*COMMAND, "report", keyless[1]],
        "`review`, keyless": [*COMMAND, "review", "keyless.yaml"],
        "`compare`": [*COMMAND, "compare", before, after],
        "`report`": [*COMMAND, "report", after],
        "`review`": [*COMMAND, "review", "suite.yaml"],
        "`review`: an overrule": [*COMMAND, "review", "suite.yaml", "q0-1", *overruling],
        "`calibrate`, cached": [*COMMAND, "calibrate", "plain.yaml", "--cache=only"],
        "`sweep` of two variants, cached": [*COMMAND, *sweep],
    }
    queue, row = f"path=suite.yaml&run={after.name}", workload(1)[0]
    call = {"metrics": FOUR_KEYLESS, "judge_model": "lexical", "session_id": "s"} | row
    saving = f"console/review/sample?{queue}&sample=q0-1"
    overrule = {"action": "overrule", "metric": "faithfulness", "score": 0.5, "note": "read"}
    opening = (f"console/review?{queue}", None)
    return {
        label: partial(execute, command, project, may_fail=True) for label, command in programs.items()
    } | {
        "the console: opening the review queue": partial(serve, project, [], opening),
        "the console: saving an agreement": partial(serve, project, [opening], (saving, {"action": "agree"})),
        "the console: saving an overrule": partial(serve, project, [opening], (saving, overrule)),
        "the API: the last call of a session": partial(session_cost, project, call, count),
    }


@contextmanager
def server(project):
    """Yields a function that sends a request, and gives the server's CPU time for it."""
    command = [*COMMAND, "serve", "--port=0"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        url = next(line.split()[1] for line in process.stdout if line.startswith("Console:"))

        def cpu_seconds():
            fields = Path(f"/proc/{process.pid}/stat").read_text().split()
            return sum(map(int, fields[13:17])) / os.sysconf("SC_CLK_TCK")

        def send(route, body):
            started, data = cpu_seconds(), body and json.dumps(body).encode()
            urlopen(Request(url + route, data, {"Content-Type": "application/json"})).read()
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            return Timed("", 0, cpu_seconds() - started, int(peak[1]) / 1024)

        try:
            send("api/sessions", None)
            yield send
        finally:
            process.terminate()


def serve(project, earlier, request):
    with server(project) as send:
        return [send(*each) for each in (*earlier, request)][-1]


def session_cost(project, call, count):
    (project / "scratch").mkdir(exist_ok=True)
    calls = [("api/score", call | {"sample_id": str(number)}) for number in range(count)]
    return serve(project / "scratch", calls[:-1], calls[-1])


def clean(project):
    kept = [*first_runs(project, "suite"), *first_runs(project, "keyless")]
    for run in set(project.glob("rag-runs/*/*/")) - set(kept):
        shutil.rmtree(run)
    shutil.rmtree(project / "scratch", ignore_errors=True)
    for file in project.glob("suite.overrules.*"):
        file.unlink()


def commands_table(folder, counts, wanted):
    for count in counts:
        if not (folder / str(count)).exists():
            prepare(folder, count)
    jobs = {folder / str(count): commands(folder / str(count), count) for count in counts}
    print_head("CPU time and peak memory", *(f"{count:,} samples" for count in counts))
    for label in filter(lambda label: re.search(wanted, label), next(iter(jobs.values()))):
        cells = []
        for project, job in jobs.items():
            cost = job[label]()
            cells.append(
                f"{cost.cpu_seconds:.{1 if cost.cpu_seconds > 0.1 else 2}f} s, {cost.megabytes:.0f} MB"
            )
            clean(project)
        print_row(label, *cells)
    print()


def workers_table(folder, app_seconds):
    rows = [{"question": row["question"]} for row in workload(SPREAD_SAMPLES)]
    adapter = {"type": "python", "target": "busy_app:answer"}
    write_suite(folder, rows, ["faithfulness"], mode="online", app_adapter=adapter, judge_model="lexical")
    (folder / "busy_app.py").write_text(BUSY_APP % app_seconds)
    print_head("workers", "time", "CPU time", "of one worker's time")
    runs, scores = [], []
    for workers in (1, 2):
        runs.append(run := execute([*OURS, "--rag-cache=off", f"-n{workers}"], folder))
        scores.append(scores_of(read_run(max((folder / "rag-runs/suite").iterdir()))))
        share = run.seconds / runs[0].seconds
        print_row(str(workers), f"{run.seconds:.1f} s", f"{run.cpu_seconds:.1f} s", f"{share:.2f}")
    if scores[0] != scores[1]:
        sys.exit("two workers gave other scores than one")
    print()


def garbage_table(folder):
    """The app runs in pytest's process, so Python's collector has to free what it leaves."""
    rows = [{"question": row["question"]} for row in workload(500)]
    adapter = {"type": "python", "target": "littering_app:answer"}
    write_suite(folder, rows, ["faithfulness"], mode="online", app_adapter=adapter, judge_model="lexical")
    (folder / "littering_app.py").write_text(LITTERING_APP)
    run = execute([*OURS, "--rag-cache=off"], folder)
    print_head("run", "CPU time", "peak memory")
    print_row("500 answers that each leave 2 MB", f"{run.cpu_seconds:.1f} s", f"{run.megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=("commands", "workers", "garbage"))
    parser.add_argument("--samples", type=int, nargs="+", default=(100, 10_000), help="multiples of 100")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the commands that match")
    parser.add_argument("--app-seconds", type=float, default=0.05, help="of CPU time for each answer")
    parser.add_argument("--folder", type=Path, help="keeps the projects for the next call")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.only in (None, "commands"):
            folder = (args.folder or Path(scratch) / "cached").resolve()
            folder.mkdir(parents=True, exist_ok=True)
            commands_table(folder, args.samples, args.k)
        if args.only in (None, "workers"):
            workers_table(Path(scratch) / "workers", args.app_seconds)
        if args.only in (None, "garbage"):
            garbage_table(Path(scratch) / "garbage")


if __name__ == "__main__":
    main()
