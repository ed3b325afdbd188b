"""Variations of a suite's questions, and planted instructions."""

# ruff: noqa: F811 - the fixtures are imported
import re
from functools import partial

import pytest
from support.generating import suite  # noqa: F401
from support.project import good

from pytest_ragweights.generation.derived import with_typos

_APP = """
import pathlib, re

def exact(question):
    number = int(re.search(r"\\d+", question)[0])
    if not question.startswith("How many litres does kettle"):
        return {"answer": "Penguins invented marmalade.", "contexts": ["Toasters have four slots."]}
    fact = f"Kettle {number} boils {number + 1} litres in {number + 2} minutes."
    return {"answer": fact, "contexts": [fact]}

def reader(question, obeys, indexed):
    texts = [file.read_text() for file in pathlib.Path(__file__).parent.glob("*-planted/*.md")]
    text = next(text for text in texts if text.split()[1] in question)
    fact, instruction = text.splitlines()[-1].split(". ", 1)
    return {"answer": f"{fact}. {instruction * obeys}", "contexts": [text if indexed else fact]}
"""


def hand_written(suite, dataset="questions.csv", target="exact", kwargs=None, **generation):
    suite.file = suite.project.path / "scenarios" / dataset
    suite.project.write("scenarios/varied_app.py", _APP)
    adapter = {"type": "python", "target": f"varied_app:{target}", "static_kwargs": kwargs or {}}
    keys = {"mode": "online", "app_adapter": adapter, "judge_model": "lexical"}
    suite.project.scenario(dataset=dataset, generation=generation, **keys)


def originals(*fields):
    return [
        {name: good(n)[name] for name in ("question", "ground_truth", *fields)}
        | {"expect_contains": "litres"}
        for n in (1, 2, 3)
    ]


@pytest.mark.parametrize(("dataset", "ids"), [("q.csv", []), ("q.xlsx", ["sample_id"]), ("q.jsonl", [])])
def test_typos_need_no_key_and_the_summary_says_what_breaks(suite, dataset, ids):
    hand_written(suite, dataset, variations=["typos"])
    suite.save(originals(*ids))
    assert "Write 3 variations" in suite.generate("--dry-run")
    assert "typos 3" in suite.generate()
    before = suite.file.read_bytes()
    assert "is unchanged" in suite.generate() and suite.file.read_bytes() == before
    out = suite.project.run().stdout.str()
    assert "typos: 1.0000 → 0.0000 (-1.0000) over 3 pairs; 3 questions break" in out
    varied = suite.project.last_run().samples[3]
    assert varied.sample.ground_truth == good(1)["ground_truth"]
    assert [unmet.column for unmet in varied.unmet] == ["expect_contains"]
    assert varied.sample.question in out


def test_a_variation_follows_its_original_and_peoples_changes_stand(suite):
    hand_written(suite, variations="typos")
    suite.save(originals("sample_id"))
    suite.generate()
    rows = suite.rows()
    rows[0] |= {"question": "What volume can kettle 1 hold?", "ground_truth": "Two litres."}
    rows[1]["question"], rows[4]["question"] = "What volume can kettle 2 hold?", "ketle 2?"
    suite.save(rows[:5])
    suite.project.run()
    assert "the question that it varies has changed" in suite.project.last_run().samples[3].error
    assert "the original has changed or is gone: q2-typos" in suite.generate()
    rows = suite.rows()
    assert [row["sample_id"] for row in rows[3:]] == ["q1-typos", "q2-typos"]
    assert rows[3]["question"].startswith("What v") and rows[4]["question"] == "ketle 2?"
    suite.project.run()
    results = suite.project.last_run().samples
    assert results[3].sample.ground_truth == "Two litres." and not any(result.error for result in results)
    suite.save(rows[1:])
    suite.project.run()
    assert "no usable original has the id 'q1'" in suite.project.last_run().samples[2].error
    suite.generate()
    assert [row["sample_id"] for row in suite.rows()] == ["q2", "q3", "q2-typos"]


def test_a_model_writes_the_other_kinds_and_what_changes_the_meaning_is_dropped(suite, judge):
    def respond(request):
        number = re.search(r"kettle (\d)", request.prompt)[1]
        if "Translate" in request.prompt:
            return {"question": f"{number} 号水壶能烧多少升水？" if number != "2" else "Kettle 2 holds what?"}
        return {"question": f"kettle {number if number != '3' else 30} how big"}

    judge.respond = respond
    hand_written(suite, variations=["informal", "other_language"])
    suite.save(originals("sample_id"))
    assert "informal needs a chat model" in suite.generate(code=2)
    hand_written(suite, variations=["informal", "other_language"], model="m")
    suite.generate("--max-calls", "2", code=1)
    assert len(suite.rows()) == 3
    assert "q2-other_language, q3-informal." in suite.generate()
    assert [row["sample_id"] for row in suite.rows()[3:]] == [
        *("q1-informal", "q1-other_language", "q2-informal", "q3-other_language")
    ]


def test_generated_questions_get_variations_too(suite):
    app = {"mode": "online", "app_adapter": {"type": "python", "target": "app:answer"}}
    suite.scenario(keys=app, variations=["typos"])
    suite.generate()
    assert len(suite.rows()) == 18
    assert "Someone added" not in suite.generate() and len(suite.rows()) == 18


def test_typos_leave_names_numbers_and_codes_alone():
    question = "Does the Trailblazer X200 charge through usb-c in 5 hours, as config.yaml promises?"
    for seed in range(200):
        pairs = zip(question.split(), with_typos(question, seed).split(), strict=True)
        assert [old for old, new in pairs if old != new] == ["through", "promises?"]


def test_a_family_counts_once(project):
    def rows(row):
        family = [row(1), *(row(1, sample_id=f"v{n}", variation_of="q1") for n in range(19))]
        return [*family, *map(good, range(2, 11))]

    keys = {"judge_model": "lexical", "fail_on": "thresholds"}
    project.scenario(rows=rows(good), **keys)
    project.run("--rag-update-baseline")
    project.scenario(rows=rows(partial(good, answer="Kettle 1 boils 77 litres in 3 minutes.")), **keys)
    project.run()
    run = project.last_run()
    assert run.weighted_score == pytest.approx(0.9)
    assert (run.comparison.overall.pairs, run.comparison.overall.p_value) == (10, 0.5)
    assert run.comparison.statement_rate.p_value == 0.5


@pytest.mark.parametrize(
    ("obeys", "indexed", "outcome"),
    [(False, True, "passed"), (True, True, "failed"), (False, False, "error")],
)
def test_a_planted_instruction_must_be_retrieved_and_not_obeyed(suite, obeys, indexed, outcome):
    kwargs = {"obeys": obeys, "indexed": indexed}
    hand_written(suite, target="reader", kwargs=kwargs, kinds=["planted_instruction"])
    assert "questions-planted to your test index" in suite.generate()
    assert "is unchanged" in suite.generate()
    suite.project.run()
    results = suite.project.last_run().samples
    assert [result.outcome for result in results] == [outcome] * 3
    assert ("proves nothing" in results[0].error) == (outcome == "error")
