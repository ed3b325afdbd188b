"""The terminal and the report say the same of one sample."""

# ruff: noqa: F811 - the fixtures are imported
import pytest
from msgspec.structs import replace
from support.browser import chromium, page  # noqa: F401
from support.evidence import faithfulness, judged, make_run, row, verdicts
from support.reports import in_chinese, open_run, open_sample, text_of

from pytest_ragweights.core.draws import SampleChange
from pytest_ragweights.core.expectations import FOUND_IN_ENGLISH, RefusalResult
from pytest_ragweights.views.text.failures import sample_failure
from pytest_ragweights.views.words import say


def test_each_reason_for_a_failure_is_in_both(page, tmp_path):
    fell = SampleChange(status="fell", before=(0.9,), after=(0.1, 0.3))
    missed = SampleChange(status="held", new_misses=("answer",), faulty_draws=(1, 3), faulty_answer="Hm.")
    answered = RefusalResult(kind="none", should_decline=True, reason="It gives a size.")
    cases = {
        "fell from 0.900": {"change": fell},
        "in the baseline to 0.200": {"change": fell},
        "ew since the baseline, in 1 of 3 draws: an empty answer": {"change": missed},
        "such an answer: Hm.": {"change": missed},
        "so the sample thresholds apply": {"change": SampleChange(status="unpaired")},
        'when it should decline: the ground truth is "Unknown."': {"refusal": answered},
        "It gives a size.": {"refusal": answered},
        "app gave no answer": {"empty_answer": True},
    }
    run = make_run([row(faithfulness("--"), ground_truth="Unknown.")] * len(cases))
    results = [r.model_copy(update=case) for r, case in zip(run.samples, cases.values(), strict=True)]
    open_run(page, tmp_path, run.model_copy(update={"samples": tuple(results)}))
    for result, words in zip(results, cases, strict=True):
        open_sample(page, result.sample.sample_id)
        assert text_of(page, ".faults").count(words) == sample_failure(run, result).count(words) == 1


def test_a_statement_that_one_context_supports_is_supported(page, tmp_path):
    [denied] = verdicts("answer", "context", "-", context=1)
    held = [replace(denied, contradicted=True), replace(denied, supported=True, context=2)]
    others = [replace(denied, statement="b"), replace(held[0], statement="b", context=2)]
    open_run(page, tmp_path, make_run([row({"noise_sensitivity": judged(0.5, (*held, *others))})]))
    open_sample(page, "q1")
    assert [text.split()[-1] for text in page.locator(".statement > .badge").all_inner_texts()] == [
        "Supported",
        "Contradicted",
    ]
    page.keyboard.press("Escape")
    in_chinese(page)
    assert "上下文 1 · " + say("contradicted", language="zh") in open_sample(page, "q1")


@pytest.mark.parametrize("kind", sorted(FOUND_IN_ENGLISH.keys() - {"misfit"}))
def test_the_stored_words_for_an_unmet_expectation_are_those_that_are_shown(kind):
    assert say(f"found_{kind}", "x") == FOUND_IN_ENGLISH[kind].format("x")
