"""What `ragweights check` says a run will cost, beside what the run then costs.

    python benchmarks/estimate.py [draws.jsonl]

The fake judge gives speed.py's replies, and bills their tokens and the prompts' as OpenAI counts them.
"""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import tiktoken
from timing import print_head, print_row, write_suite

# isort: split
from speed_replies import drawn_cases, reply_text, short_cases
from support.judge import FakeJudge, Reply, completion
from support.project import SEVEN_METRICS

from pytest_ragweights import load_scenario
from pytest_ragweights.run.estimate import estimate_requests
from pytest_ragweights.run.evaluation import Evaluation
from pytest_ragweights.run.options import RunOptions

SAMPLES = 20
MODELS = {"judge_model": "gpt-6-luna", "embedding_model": "text-embedding-3-small"}


def respond(cases, request):
    if not request.is_chat:
        return None
    text, encode = reply_text(request, cases), tiktoken.get_encoding("o200k_base").encode_ordinary
    read = len(encode(request.prompt + json.dumps(request.body.get("response_format", ""))))
    return Reply(
        completion(text) | {"usage": {"prompt_tokens": read, "completion_tokens": len(encode(text))}}
    )


def main():
    os.environ["JUDGE_KEY"] = "not-a-real-key"
    workloads = {"short": short_cases(SAMPLES, False)}
    if sys.argv[1:]:
        workloads["real length"] = drawn_cases(Path(sys.argv[1]), SAMPLES, False)
    print_head("estimate, over the run's", "tokens in", "tokens out", "cost")
    for name, cases in workloads.items():
        for method in ("ragas", "compact"):
            for metrics in (["faithfulness"], SEVEN_METRICS[:4], SEVEN_METRICS):
                with FakeJudge() as judge, tempfile.TemporaryDirectory() as folder:
                    judge.respond = partial(respond, cases)
                    write_suite(Path(folder), [case.row for case in cases], metrics, judge)
                    options = RunOptions(Path(folder), judge_method=method, **MODELS)
                    plan = Evaluation.plan_file(load_scenario(next(Path(folder).rglob("*.yaml"))), options)
                    [said], used = estimate_requests([plan]), Evaluation.run_alone(plan).usage
                shares = (
                    said.input_tokens / (used.input_tokens + used.embedding_tokens),
                    said.output_tokens / used.output_tokens,
                    said.cost / used.cost,
                )
                print_row(
                    f"{name}, `{method}`, {len(metrics)} metrics", *(f"{share:.2f}" for share in shares)
                )


if __name__ == "__main__":
    main()
