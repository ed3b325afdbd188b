"""Deciding whether an answer declines, and holding it to its expectations."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ..core.expectations import ABOUT_ACTIONS, JUDGED_EXPECTATIONS, ExpectationResult, Found, RefusalResult
from ..core.samples import Sample
from ..core.util.awaiting import together
from ..metrics.expectations.actions import check_actions
from ..metrics.expectations.checks import check_answer, check_latency, stored_latency
from ..metrics.expectations.reading import Expectation, Expected
from ..metrics.expectations.texts import quoted
from ..metrics.language.refusals import Refusal, declines_with_referral, find_refusal, is_refusal
from ..metrics.refusal_reading import RefusalVerdict, as_result, may_decline, refusal_prompt
from ..metrics.rubric import RubricVerdict, fact_prompt, rubric_prompt
from ..models.scenario_judge import ScenarioJudge

if TYPE_CHECKING:
    from .plan import Plan

_REFUSALS = {"whole": "declined", "partial": "declined_in_part", "none": "answered"}


def should_decline(plan: "Plan", sample: Sample, expected: Expected) -> bool:
    """Whether the app should decline this question.

    A row's own word comes first, then its ground truth, and then the scenario's `expect:`.
    """
    told = expected.get("refusal")
    if told and (told.value.held or told.set_by == "row"):
        return bool(told.value.held)
    # A scenario that tests only the retriever may have no answer to read.
    has_answer = told or sample.answer.strip() or "answer" in plan.needs
    return bool(has_answer) and is_refusal(sample.ground_truth)


async def read_refusal(
    plan: "Plan", sample: Sample, expected: Expected, judge: ScenarioJudge, order: int
) -> RefusalResult | None:
    """Whether the answer declines, or None for a plain answer to a plain row.

    Raises JudgeError where the judge fails.
    """
    by_rules = refusal_by_rules(plan, sample, expected)
    if _is_worth_asking(plan, sample, expected, by_rules):
        prompt = refusal_prompt(sample, plan.judge.language)
        found = as_result(
            await judge.ask(prompt, RefusalVerdict, order), sample.answer, find_refusal(sample.answer)
        )
        return found.model_copy(update={"should_decline": bool(by_rules and by_rules.should_decline)})
    return by_rules


def refusal_by_rules(plan: "Plan", sample: Sample, expected: Expected) -> RefusalResult | None:
    should, by_rules = should_decline(plan, sample, expected), find_refusal(sample.answer)
    if should and by_rules.kind == "partial" and declines_with_referral(sample.answer):
        by_rules = Refusal("whole", "")  # on other rows, the number is a claim to judge
    if by_rules.kind == "none" and not should and "refusal" not in expected:
        return None
    is_cut = by_rules.kind == "partial"
    return RefusalResult(kind=by_rules.kind, should_decline=should, rest=by_rules.rest if is_cut else "")


def as_claims(sample: Sample, refusal: RefusalResult | None) -> Sample:
    """The sample for the built-in metrics: without the part that declines, and with the judge's finding."""
    if refusal is None:
        return sample
    if refusal.decided_by == "judge":
        sample = sample.model_copy(update={"declines": refusal.declined})
    if not refusal.rest:
        return sample
    # Or the answer would seem to leave out what the ground truth declines too.
    truth = find_refusal(sample.ground_truth).rest or sample.ground_truth
    return sample.model_copy(update={"answer": refusal.rest, "ground_truth": truth})


async def check_expectation(
    expectation: Expectation,
    sample: Sample,
    refusal: RefusalResult | None,
    judge: ScenarioJudge,
    order: int,
) -> ExpectationResult:
    """Check one expectation. Raises JudgeError where the judge fails."""
    if expectation.name == "max_latency":
        seconds = stored_latency(sample) if sample.latency is None else sample.latency
        return check_latency(expectation, seconds)
    if expectation.name in ABOUT_ACTIONS:
        try:
            instead, texts = check_actions(expectation.name, expectation.value.held, sample)
        except ValueError as error:
            return expectation.ended("error", str(error))
        return expectation.ended("unmet", instead, texts) if instead else expectation.ended("met")
    if not sample.answer.strip():
        return expectation.ended("unmet", Found("no_answer"))
    if expectation.name == "refusal":
        assert refusal
        if expectation.set_by == "scenario" and refusal.should_decline:
            expectation = expectation._replace(value=expectation.value._replace(shown="true"))
        found = Found(_REFUSALS[refusal.kind], refusal.reason)
        return expectation.ended("met" if refusal.declined == refusal.should_decline else "unmet", found)
    if expectation.name in JUDGED_EXPECTATIONS:
        prompts = _prompts(expectation, sample, judge.language)
        verdicts = await together(*(_by_majority(prompt, judge, order) for prompt in prompts))
        if expectation.name == "rubric":
            return expectation.ended("met" if verdicts[0].is_met else "unmet", verdicts[0].reason)
        lacking = tuple(
            f for f, verdict in zip(expectation.value.held, verdicts, strict=True) if not verdict.is_met
        )
        found = Found("lacks", quoted(lacking))
        return expectation.ended("unmet", found, lacking) if lacking else expectation.ended("met")
    if expectation.name in ("matches", "json"):  # a slow pattern must not hold up other samples' requests
        return await asyncio.to_thread(check_answer, expectation, sample)
    return check_answer(expectation, sample)


def planned_questions(plan: "Plan", sample: Sample) -> Iterator[tuple[str, type[BaseModel]]]:
    """The most that a sample asks of an LLM beside its metrics. An app's answer may turn out to decline."""
    expected = plan.expectations.of(sample)
    is_open = plan.scenario.mode == "online" and plan.asks_about_refusals
    if is_open or _is_worth_asking(plan, sample, expected, refusal_by_rules(plan, sample, expected)):
        yield refusal_prompt(sample, plan.judge.language), RefusalVerdict
    for name in expected.keys() & JUDGED_EXPECTATIONS if sample.answer.strip() else ():
        yield from (
            (prompt, RubricVerdict) for prompt in _prompts(expected[name], sample, plan.judge.language)
        )


def _prompts(expectation: Expectation, sample: Sample, language: str) -> list[str]:
    if expectation.name == "rubric":
        return [rubric_prompt(expectation.value.held, sample, language)]
    return [fact_prompt(fact, sample, language) for fact in expectation.value.held]


async def _by_majority(prompt: str, judge: ScenarioJudge, order: int) -> RubricVerdict:
    verdicts = await judge.ask(prompt, RubricVerdict, order)
    is_met = 2 * sum(verdict.is_met for verdict in verdicts) > len(verdicts)
    return next(verdict for verdict in verdicts if verdict.is_met == is_met)


def _is_worth_asking(
    plan: "Plan", sample: Sample, expected: Expected, by_rules: RefusalResult | None
) -> bool:
    """Whether to ask an LLM if the answer declines. A suite that says nothing of refusals never does."""
    if not plan.asks_about_refusals or not sample.answer.strip():
        return False
    if "refusal" in expected:
        return True
    if by_rules is None:
        return may_decline(sample.answer)
    # The rules miss some refusals, but hardly ever see one that is not there.
    return plan.expects_refusals or not by_rules.declined
