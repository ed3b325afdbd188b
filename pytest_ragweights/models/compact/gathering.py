"""Gathering a sample's facts from the judge, at most two requests deep.

    split the answer ─────────┬─> verify its claims, and the ground truth's sentences, against the contexts
    split the ground truth ───┴─> compare the two texts' claims

Which requests go depends on the sample and the scenario's metrics, and never on what the cache holds.
"""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace
from pydantic import BaseModel

from ...core.results import Verdict
from ...core.samples import Sample
from ...core.util.awaiting import together
from ...metrics.facts import Against, Agreement, Fact, Reading, Subject
from ...metrics.judge import NoClaimError
from ...metrics.language.citations import without_citations
from ...metrics.language.sentences import HAN, plain_line, split_sentences
from ...metrics.language.short_answers import is_own_claim, states_something
from ..embeddings import Vector
from ..judgement import Judgement
from ..question import Question, untagged
from .numbering import Sentences, number_contexts, number_text
from .prompts import Wording
from .questions import compare_question, sentences_to_split, split_question, verify_question
from .replies import Claim, CrossCheck, DoubleVerification, Label, Ruling, Split, Verification, most_claims

_FEWEST_WORDS_KEPT = 0.25


@dataclass(frozen=True)
class FactGatherer:
    """Implements `metrics.facts.Facts`. The cache makes one request of those that several metrics ask."""

    wording: Wording
    verifies_both: bool  # the answer and the ground truth, which then share a request
    judgement: Judgement
    sample: Sample

    async def reading(self) -> Reading:
        reply = await self._split(self.sample.answer)
        return Reading(reply.question, reply.evasive)

    async def support(self, subject: Subject) -> list[Verdict]:
        return (await self._support(subject))[0]

    async def support_by_context(self, subject: Subject) -> list[Verdict]:
        verdicts, useful = await self._support(subject)
        found = []
        for number, is_useful in enumerate(useful, 1):
            for verdict in verdicts:
                # A context is relevant if it backs a sentence of the ground truth, or a part of one.
                is_backed = verdict.supported or (subject == "ground_truth" and is_useful)
                cited = tuple(c for c in verdict.citations if c.context == number and is_backed)
                alone = replace(verdict, against="context", context=number, contradicted=False, reason="")
                found.append(replace(alone, supported=bool(cited), citations=cited))
        return found

    async def usefulness(self, subject: Subject) -> list[Verdict]:
        verdicts, useful = await self._support(subject)
        cited = dict.fromkeys(c for verdict in verdicts if verdict.supported for c in verdict.citations)
        return [
            Verdict(
                subject="context",
                against=subject,
                statement="",
                supported=is_useful,
                context=number,
                citations=tuple(citation for citation in cited if citation.context == number),
            )
            for number, is_useful in enumerate(useful, 1)
        ]

    async def agreement(self) -> Agreement:
        sample = self.sample
        answer_claims, truth_claims = await together(*map(self._claims, (sample.answer, sample.ground_truth)))
        if not answer_claims:
            raise NoClaimError
        if all(claim.is_doubtful for claim in truth_claims):
            truth_claims = _sentences_of(sample.ground_truth)
        # The numbers run on, so that a claim which cites its own text is caught.
        truth = number_text(sample.ground_truth)
        answer = number_text(sample.answer, len(truth) + 1)
        question = compare_question(
            self.wording,
            sample.question_in_context,
            truth=truth,
            truth_claims=truth_claims,
            answer=answer,
            answer_claims=answer_claims,
        )
        reply = await self.judgement.reply(question, CrossCheck)
        return Agreement(
            _verdicts(answer_claims, [reply.answer_claims], truth, "answer", "ground_truth"),
            _verdicts(truth_claims, [reply.reference_claims], answer, "ground_truth", "answer"),
        )

    async def embed(self, *texts: str) -> list[Vector]:
        return await self.judgement.embed(*texts)

    async def _split(self, text: str) -> Split:
        return await self.judgement.reply(split_question(self.wording, text), Split)

    async def _claims(self, text: str) -> list[Claim]:
        reply = await self._split(text)
        if not any(reply.claims.values()) and (reply.evasive or is_own_claim(text)):
            return [] if reply.evasive else [c for c in _sentences_of(text) if states_something(c.text)]
        return list(_accounted_for(sentences_to_split(text), reply.claims))

    async def _support(self, subject: Subject) -> tuple[list[Verdict], list[bool]]:
        """The verdicts on that text's claims, and whether each context is useful for it."""
        sample, both = self.sample, self.verifies_both
        of_answer = await self._claims(sample.answer) if both or subject == "answer" else []
        of_truth = _sentences_of(sample.ground_truth) if both or subject == "ground_truth" else []
        claims = of_answer if subject == "answer" else of_truth
        if not claims:
            raise NoClaimError
        groups = [group for group in (of_answer, of_truth) if group]
        parts = number_contexts(tuple(sample.context_texts))
        questions = (verify_question(self.wording, sample.question_in_context, p, *groups) for p in parts)
        model = DoubleVerification if len(groups) == 2 else Verification
        replies = await together(*(self.judgement.reply(question, model) for question in questions))
        prefix = "" if claims is groups[0] else "other_"
        sentences = {number: sentence for part in parts for number, sentence in part.items()}
        rulings = [getattr(reply, f"{prefix}verdicts") for reply in replies]
        verdicts = _verdicts(claims, rulings, sentences, subject, "contexts")
        listed = {context for reply in replies for context in getattr(reply, f"{prefix}useful")}
        cited = {cited.context for verdict in verdicts if verdict.supported for cited in verdict.citations}
        return verdicts, [n in listed or n in cited for n in range(1, len(sample.context_texts) + 1)]


def planned_requests(
    wording: Wording, both: bool, fact: Fact, sample: Sample
) -> tuple[list[tuple[Question, type[BaseModel]]], list[Hashable]]:
    """The requests behind a fact: those that wait for no other, each with the form of its reply, and a name
    for each of the rest, made of what will go into it.
    """
    question, answer, truth = sample.question_in_context, sample.answer, sample.ground_truth
    contexts = tuple(sample.context_texts)
    if fact == "truth_support" and not both:
        asked = (
            verify_question(wording, question, p, _sentences_of(truth)) for p in number_contexts(contexts)
        )
        return [(question, Verification) for question in asked], []
    later: list[Hashable] = [(fact, question, answer, truth)] if fact == "agreement" else []
    if fact in ("answer_support", "truth_support"):
        later = [
            (question, answer, both and truth, tuple((s.context, s.text) for s in part.values()))
            for part in number_contexts(contexts)
        ]
    texts = [answer, truth] if fact == "agreement" else [answer]
    return [(split_question(wording, text), Split) for text in texts], later


def _accounted_for(sentences: Sentences, found: Mapping[int, Sequence[str]]) -> Iterator[Claim]:
    """The claims that the judge found, and each sentence of which it left out a number, or most words,
    or whose list of claims a schema may have ended early.

    Such a sentence goes unjudged only if a second request agrees that it states nothing.
    """
    every_claim = " ".join(claim for claims in found.values() for claim in claims)
    figures, stems = _figures(every_claim), _stems(every_claim)
    seen: set[str] = set()
    for number, sentence in sentences.items():
        claims = [c for c in dict.fromkeys(map(untagged, found.get(number, ()))) if c not in seen]
        seen.update(claims)
        yield from map(Claim, claims)
        plain = plain_line(without_citations(sentence.text))
        own = _stems(plain)
        is_kept = claims and len(own & stems) >= _FEWEST_WORDS_KEPT * len(own)
        is_full = len(claims) == most_claims(sentence.text)
        if (
            is_full or _figures(plain) - figures or (not is_kept and states_something(plain))
        ) and plain not in seen:
            seen.add(plain)
            yield Claim(plain, is_doubtful=True)


def _figures(text: str) -> set[str]:
    return set(re.findall(r"\d+", re.sub(r"(?<=\d),(?=\d{3})", "", text)))


def _stems(text: str) -> set[str]:
    """Each Chinese character, and the start of each word that is not short."""
    return {word[:4] for word in re.findall(rf"[{HAN}]|[^\W\d{HAN}]{{4,}}", text.casefold())}


def _sentences_of(text: str) -> list[Claim]:
    return [Claim(sentence) for sentence in split_sentences(text) or [text.strip()]]


def _verdicts(
    claims: Sequence[Claim],
    by_part: Sequence[Mapping[int, Ruling]],
    sentences: Sentences,
    subject: Subject,
    against: Against,
) -> list[Verdict]:
    """One verdict for each claim: the strongest that any part of the text gave."""
    verdicts = []
    for number, claim in enumerate(claims, 1):
        label = max((part[number].label for part in by_part), key=get_args(Label).index)
        chosen = [part[number] for part in by_part if part[number].label == label]
        cited = dict.fromkeys(sentence for ruling in chosen for sentence in ruling.sentences)
        verdict = Verdict(
            subject=subject,
            against=against,
            statement=claim.text,
            supported=label == "supported",
            contradicted=label == "contradicted",
            reason=max(chosen, key=lambda ruling: bool(ruling.sentences)).reason,
            citations=tuple(sentences[sentence] for sentence in cited),
        )
        verdicts += [] if label == "none" else [verdict]
    if not verdicts:
        raise NoClaimError
    return verdicts
