"""`ragweights prompts`: build, check, show or copy the judge's prompts."""

import argparse
import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from ..core.errors import InputError, JudgeError, JudgeStoppedError, MissingKeyError, shown, suggest
from ..core.util.files import write_atomically
from ..core.util.text import counted
from ..metrics.builtin import BUILTIN_METRICS
from ..models.client import ModelClient, open_llm
from ..models.compact.prompts import SHIPPED, CompactFile, Wording, load_prompts, source_hash, user_file
from ..models.compact.questions import STEPS, Step, preview, steps_of
from ..models.engine import ChatModel
from ..models.prompts import PROMPT_ATTRS, PromptSet, resolve_language
from ..models.prompts.folders import (
    COMPACT_FILE,
    ENGLISH,
    PROMPTS,
    PromptName,
    language_folders,
    language_tag,
    languages,
    prompts_of,
)
from ..plugin.driver import find_project
from .flags import add_judge_flags, add_method_flag, flagged_method, flagged_model

_TRANSLATE = (
    "Translate each of these texts into the language whose BCP 47 tag is {language}. They instruct a model "
    "that replies in JSON, so where one names a key (claims, question, evasive, useful, other_claims, "
    "answer_claims, reference_claims), a label (supported, contradicted, unsupported, none), or true or "
    "false, leave that word in English. Give the translations in the same order.\n\n{texts}"
)


class _Texts(BaseModel):
    texts: list[str]


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    parsers = {}
    for name, action, summary in (
        ("build", _build, "translate the prompts with your judge, into your prompt folder"),
        ("check", _check, "fail if a prompt's file is stale, missing or corrupt"),
        ("show", _show, "print a prompt as the judge gets it"),
        ("copy", _copy, "copy a prompt into your prompt folder, to edit it"),
    ):
        parsers[name] = actions.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(action=action)
        add_method_flag(parsers[name], "whose prompts; by default $RAGAS_JUDGE_METHOD, else ragas")
        parsers[name].add_argument(
            "--prompt-dir", type=Path, metavar="FOLDER", help="by default the ini key rag_prompt_dir"
        )

    build = parsers["build"]
    build.add_argument("language", metavar="LANG", help="a language tag, such as ja or pt-BR")
    add_judge_flags(build)
    build.add_argument("--force", action="store_true", help="also rebuild the files that are up to date")
    parsers["check"].add_argument("--language", metavar="LANG", help="by default every language")
    for name in ("show", "copy"):
        parsers[name].add_argument("metric", nargs="?", metavar="METRIC", help="optional for compact")
        parsers[name].add_argument("attr", nargs="?", metavar="ATTR", help="by default each of its prompts")
        parsers[name].add_argument(
            "--language", metavar="LANG", help="by default $RAGAS_JUDGE_LANGUAGE, else en"
        )


def run(args: argparse.Namespace) -> int:
    return int(args.action(args, args.prompt_dir or find_project().prompt_folder))


def _check(args: argparse.Namespace, folder: Path | None) -> int:
    problems, is_compact = 0, flagged_method(args) == "compact"
    for name in [args.language] if args.language else languages(folder):
        language = resolve_language(name, folder)
        if not is_compact:
            prompt_set = PromptSet(language, folder)
            faults = [problem for prompt in PROMPTS if (problem := prompt_set.prompt(prompt).problem)]
            print(f"{language}: {len(PROMPTS) - len(faults)} of {len(PROMPTS)} prompts are up to date")
            for fault in faults:
                print(f"  {fault}")
            problems += len(faults)
        if is_compact or user_file(language, folder):
            problem = _compact_problem(language, folder)
            print(f"{language}: {problem or 'the compact prompts are up to date'}")
            problems += bool(problem)
    return 1 if problems else 0


def _compact_problem(language: str, folder: Path | None) -> str:
    try:
        return load_prompts(language, folder).problem
    except InputError as error:
        return " ".join(str(error).splitlines())


def _show(args: argparse.Namespace, folder: Path | None) -> int:
    if flagged_method(args) == "compact":
        return _show_compact(args, folder)
    names = _chosen_prompts(args)
    prompt_set = PromptSet(_chosen_language(args, folder), folder)
    for name in names:
        prompt = prompt_set.prompt(name)
        if prompt.problem:
            print(f"warning: {prompt.problem}", file=sys.stderr)
        if len(names) > 1:
            print(f"===== {name.metric} {name.attr} =====")
        print(prompt.preview())
    return 0


def _show_compact(args: argparse.Namespace, folder: Path | None) -> int:
    steps = _chosen_steps(args.metric, args.attr)
    prompts = load_prompts(_chosen_language(args, folder), folder)
    if prompts.problem:
        print(f"warning: {prompts.problem}", file=sys.stderr)
    for step in steps:
        if len(steps) > 1:
            print(f"===== {step} =====")
        print(preview(prompts.wording, step))
    return 0


def _copy(args: argparse.Namespace, folder: Path | None) -> int:
    is_compact = flagged_method(args) == "compact"
    names = [] if is_compact else _chosen_prompts(args)
    folder = _writable(folder)
    language = _chosen_language(args, folder)
    texts, shipped = {}, PromptSet(language, None)
    if is_compact:
        _chosen_steps(args.metric, args.attr)  # refuses a name that is wrong
        texts[COMPACT_FILE] = _compact_file(SHIPPED.get(language, SHIPPED[ENGLISH]))
    for name in names:
        prompt = shipped.prompt(name)
        file = prompt.file or prompt.stock.as_file().model_copy(update={"language": language})
        texts[name.file_name] = file.to_text()
    files = {_path(folder, language, name): text for name, text in texts.items()}
    if taken := next((path for path in files if path.exists()), None):
        raise InputError(
            f"{shown(taken)} is already there.", file=taken, remedy="Edit it, or delete it first."
        )
    for path, text in files.items():
        _write(path, text)
    return 0


def _build(args: argparse.Namespace, folder: Path | None) -> int:
    language = language_tag(args.language)
    if language is None:
        raise InputError(f"found the language {args.language!r}; expected a tag such as ja or pt-BR.")
    if language == ENGLISH:
        raise InputError("RAGAS's prompts are in English. To edit one, use `ragweights prompts copy`.")
    folder = _writable(folder)
    if flagged_method(args) == "compact":
        return _build_compact(args, folder, language)
    current = PromptSet(language, folder)
    paths = {name: _path(folder, language, name.file_name) for name in PROMPTS}
    for name in PROMPTS:
        if not args.force and paths[name].exists() and current.prompt(name).status == "applied":
            print(f"kept {shown(paths.pop(name))}: it is up to date")
    failures = asyncio.run(_translate(_translating_model(args), language, paths)) if paths else 0
    if failures:
        raise JudgeError(
            f"{counted(failures, 'prompt')} could not be built, and no file was changed for them. "
            "Run the command again, perhaps with a stronger --judge-model."
        )
    return 0


def _build_compact(args: argparse.Namespace, folder: Path, language: str) -> int:
    path = _path(folder, language, COMPACT_FILE)
    if not args.force and path.exists() and not _compact_problem(language, folder):
        print(f"kept {shown(path)}: it is up to date")
    else:
        model = _translating_model(args)
        wording = _translate_compact(model, language)
        _write(path, _compact_file(wording, f"model-written: translated by {model.name}"))
    return 0


def _translating_model(args: argparse.Namespace) -> ChatModel:
    model = flagged_model(args, "judge_model")
    if model is None or model.is_keyless:
        raise InputError("translating needs an LLM. Name one with --judge-model or RAGAS_JUDGE_MODEL.")
    if problem := model.missing("judge"):
        remedy = "Set the key, and name its variable with --api-key-env."
        raise problem.replace(remedy=remedy) if isinstance(problem, MissingKeyError) else problem
    return model


async def _translate(model: ChatModel, language: str, paths: dict[PromptName, Path]) -> int:
    from ..models.prompts.translation import Translator

    failures = 0
    async with open_llm(model) as llm:
        translator = Translator(language, llm, written_by=f"model-written: translated by {model.name}")
        for name, path in paths.items():
            try:
                _write(path, (await translator.translate(name)).to_text())
            except JudgeStoppedError:
                raise
            except JudgeError as error:
                print(f"failed {shown(path)}: {error}", file=sys.stderr)
                failures += 1
    return failures


def _translate_compact(model: ChatModel, language: str) -> Wording:
    """The English wording in another language. Raises JudgeError unless every line was translated."""
    english = [line for _, text in SHIPPED[ENGLISH] for line in ([text] if isinstance(text, str) else text)]
    texts = _Texts(texts=english).model_dump_json(indent=2)

    async def ask() -> _Texts:
        async with ModelClient(model) as client:
            return await client.ask(_TRANSLATE.format(language=language, texts=texts), _Texts)

    found = asyncio.run(ask()).texts
    distinct = {text.strip() for text in found} - {"", *english}
    if not len(english) == len(found) == len(distinct):
        raise JudgeError(
            f"{model.name} did not translate each of the {len(english)} lines, so no file was changed. "
            "Run the command again, perhaps with a stronger --judge-model."
        )
    table = dict(zip(english, found, strict=True))
    return Wording.model_validate(
        {
            name: table[text] if isinstance(text, str) else [table[line] for line in text]
            for name, text in SHIPPED[ENGLISH]
        }
    )


def _compact_file(wording: Wording, written_by: str = "") -> str:
    file = CompactFile(source_hash=source_hash(), written_by=written_by, prompts=wording)
    return file.model_dump_json(indent=2) + "\n"


def _chosen_prompts(args: argparse.Namespace) -> list[PromptName]:
    if args.metric is None:
        raise InputError(f"name a metric: one of {', '.join(PROMPT_ATTRS)}.")
    names = prompts_of(args.metric)
    if not names:
        raise InputError(f"there are no prompts for {args.metric!r}. {suggest(args.metric, PROMPT_ATTRS)}")
    if args.attr and args.attr not in names:
        raise InputError(f"{args.metric} has no prompt {args.attr!r}. {suggest(args.attr, names)}")
    return [names[args.attr]] if args.attr else list(names.values())


def _chosen_steps(metric: str | None, attr: str | None) -> Sequence[Step]:
    """The compact prompts that a metric uses, or all of them."""
    steps = {name: steps_of(found.facts) for name, found in BUILTIN_METRICS.items() if found.facts}
    if metric and metric not in steps:
        raise InputError(f"there are no prompts for {metric!r}.", remedy=suggest(metric, steps))
    names = steps[metric] if metric else STEPS
    if attr and attr not in names:
        raise InputError(f"{metric} has no compact prompt {attr!r}.", remedy=suggest(attr, names))
    return [name for name in names if attr in (None, name)]


def _chosen_language(args: argparse.Namespace, folder: Path | None) -> str:
    return resolve_language(args.language or os.environ.get("RAGAS_JUDGE_LANGUAGE") or ENGLISH, folder)


def _writable(folder: Path | None) -> Path:
    if folder is None:
        raise InputError(
            "no prompt folder is named. Add `rag_prompt_dir = prompts` to pytest's ini file, "
            "or pass --prompt-dir."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"the prompt folder {shown(folder)} cannot be made: {error.strerror}.") from None
    return folder


def _path(folder: Path, language: str, file_name: str) -> Path:
    return language_folders(folder).get(language, folder / language) / file_name


def _write(path: Path, text: str) -> None:
    note = ""
    try:
        if path.exists():  # it may hold a team's own edits
            backup = shutil.copyfile(path, path.with_suffix(".json.bak"))
            note = f" (the old one is {backup.name})"
        write_atomically(path, text)
    except OSError as error:
        raise InputError(f"{shown(path)} cannot be written: {error.strerror}.", file=path) from None
    print(f"wrote {shown(path)}{note}", flush=True)
