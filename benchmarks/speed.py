"""Requests, tokens and time of both judging methods, beside stock RAGAS, DeepEval and promptfoo.

    python benchmarks/speed.py [--draws draws.jsonl] [--deepeval-python PATH] [--promptfoo PATH]

Each tool runs with an empty cache, and then as in a pull request: with that cache, on other answers.
DeepEval goes in an environment of its own. Use a quiet machine: the fake judge shares its cores.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tiktoken
from timing import CONCURRENCY, OURS, execute, print_head, print_row, write_suite

# isort: split
from speed_replies import drawn_cases, reply_text, short_cases
from support.judge import FakeJudge, Reply, completion
from support.project import SEVEN_METRICS, scores_of

from pytest_ragweights.store.runs import read_run

PEERS = Path(__file__).resolve().parent / "peers"
EMBEDDING_SECONDS = 0.1
DEEPEVAL_CONCURRENCY = 80  # it limits cases, not requests: 16 cases, of up to five at once
DEFAULT, COMPACT = "ours, `ragas`", "ours, `compact`"
AS_INIT_WRITES = "ours, `compact`, with no `concurrency`"


class Measured(NamedTuple):
    """The counts are for one sample."""

    requests: float
    prompt_tokens: float
    reply_tokens: float
    seconds: float  # from the first request to the last reply
    whole_seconds: float
    scores: list[dict[str, float]]  # of RAGAS, and of our run with its prompts


def measure(tool, command, metrics, args, *runs):
    """One tool's runs in one folder, which holds its cache. Each of `runs` is a list of cases."""
    encoding, reply_tokens = tiktoken.get_encoding("o200k_base"), []

    def respond(cases, request):
        if not request.is_chat:
            return None
        text = reply_text(request, cases)
        reply_tokens.append(tokens := len(encoding.encode_ordinary(text)))
        return Reply(completion(text), delay=tokens * args.token_seconds)

    with FakeJudge(args.chat_seconds, EMBEDDING_SECONDS) as judge, tempfile.TemporaryDirectory() as name:
        for cases in runs:
            folder, judge.respond = Path(name), partial(respond, cases)
            write_suite(
                folder, [case.row for case in cases], metrics, judge, finds_limit=tool == AS_INIT_WRITES
            )
            timed = execute(command(judge.url), folder)
            if judge.most_in_flight > (DEEPEVAL_CONCURRENCY if tool == "DeepEval" else CONCURRENCY):
                sys.exit(f"{tool} had {judge.most_in_flight} requests in flight")
            # A provider bills the reply's schema as part of the prompt.
            sent = [chat.prompt + json.dumps(chat.body.get("response_format", "")) for chat in judge.chats]
            scores = json.loads(timed.output) if tool == "RAGAS" else []
            yield Measured(
                requests=len(sent) / len(cases),
                prompt_tokens=sum(len(encoding.encode_ordinary(text)) for text in sent) / len(cases),
                reply_tokens=sum(reply_tokens) / len(cases),
                seconds=max(request.ended for request in judge.requests) - judge.requests[0].arrived,
                whole_seconds=timed.seconds,
                scores=scores_of(read_run(max(folder.glob("rag-runs/*/*/")))) if tool == DEFAULT else scores,
            )
            judge.forget()
            reply_tokens.clear()


def tools_for(metrics, args):
    """For each tool, a function from the judge's URL to its command."""
    python, data = sys.executable, "samples.jsonl"
    tools = {"RAGAS": lambda url: [python, PEERS / "run_ragas.py", url, data, *metrics]}
    if len(metrics) == 4 and args.deepeval_python:
        tools["DeepEval"] = lambda url: [args.deepeval_python, PEERS / "run_deepeval.py", url, data]
    if len(metrics) == 4 and args.promptfoo:
        runner = [python, PEERS / "run_promptfoo.py", args.promptfoo]
        tools["promptfoo"] = lambda url: [*runner, url, data, str(CONCURRENCY)]
    tools[DEFAULT] = lambda url: OURS
    tools[COMPACT] = tools[AS_INIT_WRITES] = lambda url: [*OURS, "--rag-judge-method=compact"]
    return {name: tool for name, tool in tools.items() if re.search(args.only, name)}


def print_table(title, cases, metrics, args):
    many, few = args.samples
    columns = ("requests", "prompt tokens", "reply tokens", f"{many} samples")
    print_head(title, *columns, f"whole command, {few} samples", *(f"pull request: {c}" for c in columns))
    figures, scores = {}, {}
    for tool, command in tools_for(metrics, args).items():
        [small] = measure(tool, command, metrics, args, cases(few, False))
        first, second = measure(tool, command, metrics, args, cases(many, False), cases(many, True))
        figures[tool], scores[tool] = (*first[:4], small.whole_seconds, *second[:4]), first.scores
        forms = ("{:.1f}", "{:,.0f}", "{:,.0f}", "{:.1f} s")
        print_row(tool, *map(str.format, (*forms, "{:.1f} s", *forms), figures[tool]))
    peers = [row for tool, row in figures.items() if not tool.startswith("ours")]
    if peers and COMPACT in figures:
        shares = (ours / min(theirs) for ours, *theirs in zip(figures[COMPACT], *peers, strict=True))
        print_row("`compact`, of the best peer's", *(f"{share:.2f}" for share in shares))
    if {"RAGAS", DEFAULT} <= scores.keys():
        pairs = zip(scores[DEFAULT], scores["RAGAS"], strict=True)
        same = sum(all(abs(ours[name] - theirs[name]) < 1e-9 for name in theirs) for ours, theirs in pairs)
        print(f"\n`ragas` gives RAGAS's scores for {same} of {many} samples. It reads refusals otherwise.")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=Path, help="MTRAG turns with answers and their claims")
    parser.add_argument("--deepeval-python", type=os.path.abspath, help="a Python that has DeepEval")
    parser.add_argument("--promptfoo", type=os.path.abspath, help="promptfoo's executable")
    parser.add_argument("--samples", type=int, nargs=2, default=(100, 10), help="a large and a small suite")
    parser.add_argument("--chat-seconds", type=float, default=0.2, help="before a reply's first token")
    parser.add_argument("--token-seconds", type=float, default=0.01, help="for each token of a reply")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the tools that match")
    parser.add_argument("--seven", action="store_true", help="add the short answers under seven metrics")
    args = parser.parse_args()
    print_table("short answers", short_cases, SEVEN_METRICS[:4], args)
    if args.draws:
        print_table("real length", partial(drawn_cases, args.draws), SEVEN_METRICS[:4], args)
    if args.seven:
        print_table("seven metrics", short_cases, SEVEN_METRICS, args)


if __name__ == "__main__":
    main()
