"""The `lexical` judge: what it catches, what it is documented to miss, and what it says."""

import random

import pytest
from support.project import SEVEN_METRICS, good, made_up, scores_of

from pytest_ragweights.models.keyless.lexical import LexicalChecker
from pytest_ragweights.models.keyless.terms import _NUMBER, _cut, terms_of

VERDICT_METRICS = [name for name in SEVEN_METRICS if name not in ("answer_relevancy", "semantic_similarity")]
check = LexicalChecker().check


def test_numbers_are_found_wherever_their_pattern_matches():
    pieces = "one TWO twenty-one five hundred million none - 5 1,000 2.5 10^3 ٣ 二十 三千 万 点 é İ x . ,"
    pieces, draw = [*pieces.split(), " ", " ", "\n"], random.Random(0)
    for _ in range(2000):
        text = "".join(draw.choices(pieces, k=draw.randrange(9)))
        parts, _ = _cut(text, bool)
        assert "".join(parts) == text and parts[1::2] == [found[0] for found in _NUMBER.finditer(text)], text


@pytest.mark.parametrize(("mode", "hits"), [("use", 4), ("off", 0)])
def test_a_rerun_gives_the_same_verdicts_whether_or_not_they_were_kept(project, mode, hits):
    metrics = ["faithfulness", "context_recall"]
    project.scenario(rows=[good(1), made_up(2)], metrics=metrics, judge_model="lexical")
    project.run(f"--rag-cache={mode}")
    first = [result.metrics for result in project.last_run().samples]
    project.run(f"--rag-cache={mode}")
    assert [result.metrics for result in project.last_run().samples] == first
    assert project.last_run().usage.cache_hits == hits


@pytest.mark.parametrize(
    ("statement", "text"),
    [
        ("The battery charges quickly.", "Quick charging is built into the BATTERIES."),
        ("It costs $1,200.", "It costs 1200 dollars."),
        ("It weighs 2.50 kg.", "It weighs 2.5kg."),
        ("The fee is 0.5 percent.", "The fee is .5 percent."),
        ("It has 1.5 million users.", "It has 1,500,000 users."),
        ("It seats twenty-five.", "It seats 25."),
        ("It opens at 9:00.", "It opens at 9 am."),
        ("It was released on 2021-03-05.", "It was released on March 5th, 2021."),
        ("It takes 3 to 5 days.", "It takes 3-5 days."),
        ("The warranty lasts one year.", "The warranty lasts a year."),
        ("The lid is one of its parts.", "Its parts include the lid."),
        ("保修期为两年。", "整机保修期为2年。"),
        ("售价为3.5万元。", "售价为35000元。"),
        ("折扣为百分之二十。", "折扣为20%。"),
        ("重量为3.5千克。", "重量为三点五千克。"),
        ("二〇二三年发布。", "2023年发布。"),
        ("电压为２２０Ｖ。", "电压为220V。"),
        ("这一年公司发布了新款净水器。", "当年公司发布了新款净水器。"),
        ("Die Batterie hält lange.", "Die Batterie hält sehr lange."),
    ],
)
def test_another_spelling_is_supported(statement, text):
    assert check(statement, text).supported


@pytest.mark.parametrize(
    ("statement", "text", "number"),
    [
        ("The kettle weighs 25 kg.", "The kettle weighs 2.5 kg.", "25"),
        ("The kettle holds 2 litres.", "The kettle holds 12 litres.", "2"),
        ("Store the battery at -5 °C.", "Store the battery at 5 °C.", "-5"),
        ("The late fee is 5 percent.", "The late fee is .5 percent.", "5"),
        ("The app has 3 million users.", "The app has 3 thousand users.", "3 million"),
        ("The warranty lasts one year.", "The warranty lasts two years.", "one"),
        ("Use the charger of model X200.", "Use the charger of model X300.", "200"),
        ("整机的保修期为一年。", "整机的保修期为三年。", "一"),
        ("会员的折扣为百分之三十。", "会员的折扣为20%。", "三十"),
        ("这款净水器售价为3万元。", "这款净水器售价为3元。", "3万"),
    ],
)
def test_another_number_is_rejected_and_named(statement, text, number):
    finding = check(statement, text)
    assert not finding.supported and f"Numbers not found: {number}." in finding.reason


def test_reasons_name_the_missing_words_in_the_judges_language():
    assert check("Penguins polish the lid.", "The lid locks.") == (
        False,
        "The text has only 33% of its words. Words not found: Penguins, polish.",
        None,
    )
    finding = LexicalChecker("zh").check("滤芯可以终身免费更换。", "滤芯可以水洗。")
    assert not finding.supported and "未找到的字词：以终身免费更换。" in finding.reason


@pytest.mark.parametrize("statement", ["Yes.", "It is.", "是的。", "…"])
def test_a_statement_with_nothing_to_check_is_not_supported(statement):
    assert not check(statement, f"{statement} The lid locks.").supported


@pytest.mark.parametrize(
    ("language", "answer", "passage", "reason"),
    [
        ("en", "The lid weighs 5 kg.", "The lid weighs 5 g.", "It says kg where the text says g."),
        ("en", "The lid does not lock.", "The lid locks.", "It negates what the text says."),
        ("en", "The lid locks.", "The lid does not lock.", "The text negates it."),
        ("zh", "壶盖由李四设计。", "壶盖由张三设计。", "该陈述写的是“李四”，文本写的是“张三”。"),
    ],
)
def test_a_sure_contradiction_fails_and_cites_its_sentence(project, language, answer, passage, reason):
    row = good(1, answer=answer, contexts=["Toasters are hot.", f"Hello. {passage}"])
    project.scenario(rows=[row], judge_model="lexical", judge_language=language)
    project.run().assert_outcomes(failed=2)
    [verdict] = project.last_run().samples[0].metrics["faithfulness"].verdicts
    assert (verdict.contradicted, verdict.reason) == (True, reason)
    assert [(cited.context, cited.start, cited.text) for cited in verdict.citations] == [(2, 7, passage)]


def test_the_scores_are_those_of_ragas_with_the_same_verdicts(project):
    conftest = """
from pytest_ragweights import Metric
from pytest_ragweights.metrics.builtin import BUILTIN_METRICS as ours

def pytest_rag_metrics():
    judged = [metric for metric in ours.values() if metric.uses == ("llm",)]
    return [Metric(f"stock_{m.name}", ragas=m.ragas, needs=m.needs, uses=["llm"]) for m in judged]
"""
    project.write("conftest.py", conftest)
    facts = [
        "Otters knit warm scarves.",
        "Bees keep wax cells.",
        "Trams need steel rails.",
        "Ink dries fast.",
    ]
    chance = random.Random(3)

    def some(most):
        return " ".join(chance.sample(facts, chance.randint(1, most)))

    rows = [
        good(n, answer=some(3), ground_truth=some(2), contexts=[some(2) for _ in "abc"]) for n in range(25)
    ]
    names = [*VERDICT_METRICS, "context_utilization"]
    project.scenario(rows=rows, judge_model="lexical", metrics=[*names, *(f"stock_{n}" for n in names)])
    project.run()
    scores = scores_of(project.last_run())
    for name in names:
        assert len({row[name] for row in scores}) > 1
        assert [row[name] for row in scores] == pytest.approx([row[f"stock_{name}"] for row in scores])


def test_a_long_ground_truth_is_met_in_other_words_and_not_by_other_facts(project):
    truth = (
        "Limescale builds up on the heating plate in areas with hard water, which slows the boil and wastes "
        "power. Descale monthly with white vinegar, and rinse the jug twice before you use it again."
    )
    retold = "Hard water leaves limescale, which makes it sluggish. A vinegar soak and a rinse cure that."
    answers = [retold, "The kettle has a blue lamp, and its cord winds into the base."]
    rows = [
        good(n, question="Why is my kettle slow?", ground_truth=truth, answer=a)
        for n, a in enumerate(answers)
    ]
    project.scenario(rows=rows, judge_model="lexical", metrics=["factual_correctness"])
    project.run()
    assert [row["factual_correctness"] for row in scores_of(project.last_run())] == [0.8, 0]


@pytest.mark.slow
def test_ragas_is_not_imported(project):
    project.write("conftest.py", "import sys\ndef pytest_unconfigure():\n    print('ragas' in sys.modules)")
    project.scenario(metrics=VERDICT_METRICS, judge_model="lexical")
    result = project.run_apart()
    assert (result.ret, result.outlines[-1]) == (0, "False")


def test_any_text_supports_itself_and_an_empty_one_supports_nothing():
    pieces = [
        *"07,.:-% 一十两万亿点年第ſİ²٣",
        "百分之",
        "one ",
        "five ",
        "hundred ",
        "and ",
        "9" * 40,
        "lid ",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        text = "kettle " + "".join(chance.choices(pieces, k=chance.randint(0, 12)))
        assert check(text, text).supported, text
        assert not check(text, "").supported, text


@pytest.mark.parametrize(
    ("context", "answer", "is_useful"),
    [
        ("The kettle holds 2 litres.", "It holds 2 litres. It is blue.", True),
        ("The kettle holds a lot.", "The kettle holds 2 litres.", False),
        ("Buy milk in cartons of 2 litres.", "2 litres", False),
        ("The kettle holds much water.", "Yes.", True),
    ],
)
def test_a_useful_context_has_what_the_answer_adds_to_the_question(context, answer, is_useful):
    finding = LexicalChecker().is_useful("How much does the kettle hold?", context, answer)
    assert finding.supported == is_useful


def test_it_serves_the_five_metrics_that_rest_on_verdicts(project):
    half = good(3, answer=f"{good(3)['answer']} {made_up(3)['answer']}")
    project.scenario(rows=[good(1), made_up(2), half], metrics=VERDICT_METRICS, judge_model="lexical")
    result = project.run()
    expected = [(1, 1, 1, 0, 1), (0, 1, 1, 0, 0), (0.5, 1, 1, 0, 0.67)]
    assert scores_of(project.last_run()) == [
        pytest.approx(dict(zip(VERDICT_METRICS, scores, strict=True))) for scores in expected
    ]
    result.stdout.fnmatch_lines(["*judge lexical (a smoke check, not an LLM)*"])


@pytest.mark.parametrize("name", ["lexical", "local"])
def test_answer_relevancy_needs_an_llm(project, name):
    project.scenario(metrics=["answer_relevancy"], judge_model=name, embedding_model="local")
    result = project.run()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([f"*suite.yaml:*answer_relevancy needs an LLM*`{name}`*"])


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("10⁶ litres", "106 litres", False),
        ("10⁶ litres", "10 litres", False),
        ("10⁻³ g", "10³ g", False),
        ("5³ cases", "53 cases", False),
        ("1½ cups", "11/2 cups", False),
        ("10⁶ litres", "10^6 litres", True),
        ("10⁶ litres", "1,000,000 litres", True),
        ("40 m² of CO₂", "40 m2 of CO2", True),
    ],
)
def test_a_raised_digit_is_no_part_of_the_number_before_it(one, other, is_same):
    first, second = terms_of(one), terms_of(other)
    assert (first.numbers.keys() == second.numbers.keys()) == is_same
    assert first.words.keys() == second.words.keys()
