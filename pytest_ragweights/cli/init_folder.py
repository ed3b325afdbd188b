"""`ragweights init FOLDER`: a scenario for a folder of documents, and a first set of questions."""

import argparse
import asyncio
import os
import shlex
import textwrap
from pathlib import Path
from typing import Any

from ..core.errors import InputError, shown
from ..core.util.files import save_file
from ..generation import STAND_IN
from ..generation.audit import Audit, audit_dataset
from ..generation.update import ClientOptions, update_dataset
from ..generation.work import plan_work
from ..generation.writing import write_lexically
from ..metrics.builtin import BUILTIN_METRICS
from ..models.choice import EXAMPLE_MODEL
from ..project.datasets import load_dataset
from ..views.text.generation import outcome_lines
from .app_probe import adapter_for, needed_keys
from .init_scenario import as_yaml, checked_scenario, judge_lines, next_steps, on_one_line, refuse_existing

_USUAL_COUNT = 50
_SCENARIO = """\
# `ragweights generate` writes this file from the documents, and updates it when they change.
dataset: {dataset}
generation:
  sources: [{source}]
  count: {count}
  # `lexical` needs no key, and makes look-up questions: a smoke set for the retrieval metrics.
  # For real questions, set OPENAI_API_KEY, name a chat model such as {model}, and generate again.
  model: lexical
  # kinds: [fact, paraphrase, two_passages, follow_up, unanswerable]

mode: online
app_adapter:
{app}
  # The function takes a question, and returns {{"answer": text, "contexts": [{{"text": …, "doc_name": …}}]}}.
  # The types: python, fixture, http, openai, dify, ragflow.

{judge}metrics: [quote_recall, hit_rate, mrr, context_recall]
# hit_rate and mrr need each context's doc_name. If your contexts are plain text, remove them.
# With real questions and a chat model as judge_model, add faithfulness and factual_correctness.
"""
_STAND_IN_APP = """\
  type: python
  # A keyword search stands in for your app. Put yours here, such as myapp.rag:answer, without static_kwargs.
  target: {target}
  static_kwargs: {{folder: {folder}}}"""


def run(args: argparse.Namespace, file: Path) -> int:
    folder: Path = args.dataset.resolve()
    _check(args, file)
    if args.app:
        app = _adapter_lines(adapter_for(args.app))
    else:
        name = _relative(folder, Path.cwd()).replace("${", "$${")
        app = _STAND_IN_APP.format(target=STAND_IN, folder=on_one_line(name))

    def text(count: int) -> str:
        names = {"dataset": file.with_suffix(".csv").name, "source": _relative(folder, file.parent)}
        return _SCENARIO.format(
            count=count,
            judge=judge_lines(args.judge_model),
            model=EXAMPLE_MODEL,
            app=app,
            **{key: on_one_line(name) for key, name in names.items()},
        )

    audit = audit_dataset(checked_scenario(text(_USUAL_COUNT), file))
    for warning in audit.corpus.warnings:
        print(f"warning: {warning}")
    count = _count_for(audit)
    if not count:
        raise InputError(
            "no document in it has a sentence to ask about.",
            file=args.dataset,
            remedy="Give a folder of Markdown, text, PDF, DOCX or HTML files, or a dataset's file.",
        )
    audit.settings = audit.settings.model_copy(update={"count": count})
    save_file(file, text(count))
    print(f"Wrote {shown(file)}")
    outcome = asyncio.run(update_dataset(audit, ClientOptions(), lambda *_: None))
    print(*outcome_lines(outcome), sep="\n")
    if args.app:
        scenario = checked_scenario(text(count), file)
        keys, seen = needed_keys(scenario, load_dataset(scenario, BUILTIN_METRICS))
        app = _adapter_lines(adapter_for(args.app) | keys)
        save_file(file, text(count))
        print(*seen, sep="\n")
    else:
        print("A keyword search stands in for your app. To test yours, name it in app_adapter, or use --app.")
    print(*next_steps(args, file), sep="\n")
    print(f"When the documents change:\n  ragweights generate {shlex.quote(shown(file))}")
    return 0


def _check(args: argparse.Namespace, file: Path) -> None:
    if args.column or args.sheet or args.encoding:
        raise InputError("--column, --sheet and --encoding are for a dataset's file, and this is a folder.")
    for path in (file, file.with_suffix(".csv")):
        refuse_existing(path)


def _adapter_lines(adapter: dict[str, Any]) -> str:
    return textwrap.indent(as_yaml(adapter), "  ").rstrip()


def _count_for(audit: Audit) -> int:
    """How many questions to ask for: at most half of what the documents give, so that a stale row can be
    replaced.
    """
    settings = audit.settings
    audit.settings = settings.model_copy(update={"count": 2 * _USUAL_COUNT})
    possible = len(write_lexically(plan_work(audit)).drafts)
    audit.settings = settings
    return max(possible // 2, min(possible, len(audit.corpus.weights), _USUAL_COUNT))


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()
