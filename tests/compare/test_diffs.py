"""What a comparison says of each sample that changed, and when it doubts the ground truth."""

import pytest

from pytest_ragweights.compare.advisor.diagnosis import diagnose
from pytest_ragweights.metrics.language.overlap import added_sentences

DOSE, CAP, BOX = "Take one tablet of 500 mg after meals.", "Clean the cap with vinegar.", "Keep the box dry."
TEXT = f"{DOSE} {CAP} {BOX}"
LEAFLET = {"text": TEXT, "doc_name": "leaflet.md", "chunk_id": "a"}
SHOP = {"text": "The shop opens at nine.", "doc_name": "shop.md", "chunk_id": "b"}
NEWS = {"text": "Winter is near.", "doc_name": "news.md"}
KEYS = {"metrics": ["faithfulness", "factual_correctness"], "judge_model": "lexical"}


def compared(project, before, after):
    """The output of a run in which one of 30 rows changed so, and what its comparison says of that row."""
    usual = {"contexts": [LEAFLET, SHOP], "answer": TEXT, "ground_truth": TEXT}
    rows = [{"sample_id": f"q{n}", "question": f"Dose {n}?", **usual} for n in range(30)]
    project.scenario(rows=[rows[0] | before, *rows[1:]], **KEYS)
    project.run("--rag-update-baseline")
    project.scenario(rows=[rows[0] | after, *rows[1:]], **KEYS)
    result = project.run()
    assert [diff.sample_id for diff in project.last_run().comparison.diffs] == ["q0"]
    return result


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({}, {"answer": f"{DOSE} {CAP}"}, f'Fact no longer stated: "{BOX}"'),
        ({"answer": f"{DOSE} {CAP}"}, {}, f'Fact newly stated: "{BOX}"'),
        ({"answer": TEXT.replace("500", "900")}, {}, 'Wrong statement mended: "*900 mg*"'),
        ({}, {"answer": TEXT.replace("vinegar", "bleach")}, 'Now says: "Clean the cap with bleach."'),
        (
            {},
            {"contexts": [SHOP, LEAFLET]},
            "Passages: shop.md #b moved from rank 2 to 1, leaflet.md #a * 1 to 2",
        ),
        ({}, {"contexts": [NEWS, LEAFLET]}, "Passages: news.md came at rank 1, shop.md #b went from rank 2"),
        ({}, {"contexts": [LEAFLET, SHOP | {"text": "Closed."}]}, "Passages: shop.md #b has another text*"),
    ],
)
def test_a_change_that_fails_nothing_is_said_in_plain_words(project, before, after, said):
    result = compared(project, before, after)

    assert result.ret == 0
    result.stdout.fnmatch_lines([f"*{said}"])
    assert said.split(":")[0] in (project.last_folder() / "summary.md").read_text()


@pytest.mark.parametrize(
    "keys", [{"judge_model": "lexical"}, {"judge_method": "ragas"}, {"judge_method": "compact"}]
)
@pytest.mark.parametrize(
    ("passage", "answer", "is_doubted"),
    [
        ("Returns take 14 days.", "Returns take 14 days.", True),
        ("Returns take 30 days.", "Returns take 14 days.", False),
        ("Shipping is free.", "Shipping is free.", False),
    ],
)
def test_the_ground_truth_is_doubted_only_where_the_answers_passages_contradict_it(
    project, judge, keys, passage, answer, is_doubted
):
    row = {
        "question": "How long?",
        "contexts": [passage],
        "answer": answer,
        "ground_truth": "Returns take 30 days.",
    }
    project.scenario(rows=[row], metrics=["faithfulness", "context_recall", "factual_correctness"], **keys)

    project.run()

    assert (diagnose(project.last_run()).findings[0].clue.cause == "outdated_truth") is is_doubted


@pytest.mark.parametrize(
    ("old", "new"), [("2.5", "25"), ("500", "50"), ("$5", "€5"), ("5", "-5"), ("5", "5%")]
)
def test_a_point_or_a_sign_makes_a_sentence_new(old, new):
    assert added_sentences(f"Hello. It is {old}.", f"HELLO! It is {new}.") == [f"It is {new}."]


def test_past_the_limit_a_reworded_answer_is_counted_but_not_quoted(project, monkeypatch):
    monkeypatch.setattr("pytest_ragweights.compare.diffs._MOST_QUOTED", 6)
    usual = {"contexts": [LEAFLET], "ground_truth": TEXT}
    rows = [{"sample_id": f"q{n:02}", "question": f"Dose {n}?", **usual} for n in range(30)]
    project.scenario(rows=[row | {"answer": TEXT} for row in rows], **KEYS)
    project.run("--rag-update-baseline")
    # The last row alone loses a fact, and the first ten differ only in their punctuation.
    answers = [*[TEXT.replace(".", "!")] * 10, *[TEXT.replace("Keep", "Always keep")] * 19, f"{DOSE} {CAP}"]
    project.scenario(rows=[row | {"answer": said} for row, said in zip(rows, answers, strict=True)], **KEYS)
    project.run()

    diffs = project.last_run().comparison.diffs
    quoted = [diff.sample_id for diff in diffs if diff.sentences_gone or diff.sentences_new]
    assert [diff.sample_id for diff in diffs if diff.is_reworded] == [
        "q29",
        *(f"q{n}" for n in range(10, 29)),
    ]
    assert len(quoted) == 6 and quoted[0] == "q29"
