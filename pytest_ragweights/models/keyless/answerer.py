"""`lexical` and `local` as judges, for which sentences stand in for claims.

Built-in metrics read `KeylessFacts`. The RAGAS metrics that users plug in ask `KeylessAnswerer`.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from msgspec.structs import replace
from pydantic import BaseModel

from ...core.errors import JudgeStoppedError
from ...core.results import Verdict
from ...core.samples import Sample
from ...metrics.facts import Against, Agreement, Reading, Subject
from ...metrics.judge import NoClaimError
from ...metrics.language.claims import split_claims
from ...metrics.language.sentences import HAN
from ...metrics.language.short_answers import is_own_claim
from ..memo import Requester
from ..question import Question, Task
from .lexical import Finding, LexicalChecker
from .local import LocalChecker

NEEDS_AN_LLM = "this metric needs an LLM, which lexical and local are not. Name one as judge_model."
_WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\W{HAN}]+")
_LONGEST_BRIEF_TRUTH = 25  # words


@dataclass(frozen=True)
class KeylessFacts:
    """Implements `metrics.facts.Facts`."""

    checker: LexicalChecker
    sample: Sample

    async def reading(self) -> Reading:
        raise JudgeStoppedError(NEEDS_AN_LLM)

    async def embed(self, *texts: str) -> list[list[float]]:
        raise JudgeStoppedError(NEEDS_AN_LLM)  # only for answer_relevancy

    async def support(self, subject: Subject) -> list[Verdict]:
        return await self._check(subject, "contexts", self.sample.context_texts)

    async def support_by_context(self, subject: Subject) -> list[Verdict]:
        return [
            replace(verdict, against="context", context=number, contradicted=False, citations=())
            for number, context in enumerate(self.sample.context_texts, 1)
            for verdict in await self._check(subject, "contexts", [context])
        ]

    async def usefulness(self, subject: Subject) -> list[Verdict]:
        question, text = self.sample.question, getattr(self.sample, subject)
        verdict = partial(Verdict, subject="context", against=subject, statement="")
        findings = (self.checker.is_useful(question, context, text) for context in self.sample.context_texts)
        return [verdict(supported=f.supported, reason=f.reason, context=n) for n, f in enumerate(findings, 1)]

    async def agreement(self) -> Agreement:
        answer, truth = self.sample.answer, self.sample.ground_truth
        of_answer = await self._check("answer", "ground_truth", [truth])
        of_truth = await self._check("ground_truth", "answer", [answer])
        if len(_WORD.findall(truth)) > _LONGEST_BRIEF_TRUTH:
            of_answer, of_truth = self._retold(of_answer, truth), self._retold(of_truth, answer)
        stated = next((verdict for verdict in of_truth if verdict.supported), None)
        if stated and not any(verdict.supported for verdict in of_answer):
            # A ground truth such as "9 minutes" covers no whole sentence, so it backs the one that has it.
            best = max(of_answer, key=lambda claim: _shared_length(stated.statement, claim.statement))
            backed = replace(best, supported=True, reason=stated.reason)
            of_answer = [backed if v is best and not v.contradicted else v for v in of_answer]
        return Agreement(of_answer, of_truth)

    def _retold(self, verdicts: Sequence[Verdict], text: str) -> list[Verdict]:
        """Two long texts word and group the same facts differently, so less of a sentence has to recur."""
        question = self.sample.question
        return [
            verdict
            if verdict.supported or verdict.contradicted
            else replace(verdict, supported=self.checker.is_retold(question, verdict.statement, text))
            for verdict in verdicts
        ]

    async def _check(self, subject: Subject, against: Against, texts: Sequence[str]) -> list[Verdict]:
        text = getattr(self.sample, subject)
        claims = split_claims(text) or ([text.strip()] if subject != "answer" or is_own_claim(text) else [])
        if not claims:
            raise NoClaimError
        findings = await self.checker.supports(claims, texts)
        return [_verdict(subject, against, *pair) for pair in zip(claims, findings, strict=True)]


def _verdict(subject: Subject, against: Against, claim: str, finding: Finding) -> Verdict:
    cited = finding.contradicts
    return Verdict(
        subject=subject,
        against=against,
        statement=claim,
        supported=finding.supported,
        contradicted=bool(cited),
        reason=finding.reason,
        citations=(cited if against == "contexts" else replace(cited, context=None),) if cited else (),
    )


def _shared_length(phrase: str, sentence: str) -> int:
    return SequenceMatcher(None, sentence.casefold(), phrase.casefold()).find_longest_match().size


class KeylessAnswerer:
    def __init__(self, checker: LexicalChecker | LocalChecker) -> None:
        self.checker = checker

    async def answer(self, question: Question, model: type[BaseModel], requester: Requester) -> bytes:
        return json.dumps(await self._reply(question)).encode()

    async def _reply(self, question: Question) -> dict[str, Any]:
        asked: Any = question.data
        match question.task:
            case Task.LIST_STATEMENTS:
                return {"statements": split_claims(asked.answer if hasattr(asked, "answer") else asked.text)}
            case Task.LIST_CLAIMS:
                return {"claims": split_claims(asked.response)}
            case Task.VERIFY:
                return {"statements": await self._verdicts(asked.statements, asked.context, "verdict")}
            case Task.RECALL:
                statements = split_claims(asked.answer) or [asked.answer]
                return {"classifications": await self._verdicts(statements, asked.context, "attributed")}
            case Task.USEFULNESS:
                finding = self.checker.is_useful(asked.question, asked.context, asked.answer)
                return {"reason": finding.reason, "verdict": int(finding.supported)}
        raise JudgeStoppedError(NEEDS_AN_LLM)

    async def _verdicts(self, statements: list[str], context: str, field: str) -> list[dict[str, Any]]:
        findings = await self.checker.supports(statements, [context])
        return [
            {"statement": statement, "reason": finding.reason, field: int(finding.supported)}
            for statement, finding in zip(statements, findings, strict=True)
        ]
