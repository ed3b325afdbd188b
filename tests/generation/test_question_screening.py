"""The rules that drop a question, and those that find a quote."""

import random

import pytest

from pytest_ragweights.generation.documents import find_files, read_documents
from pytest_ragweights.generation.drafts import AskedQuestions, fault_of
from pytest_ragweights.generation.languages import answers_in_kind
from pytest_ragweights.generation.passages import find_quote, passages_of


@pytest.mark.parametrize(
    "question",
    [
        "What does the passage say about descaling?",
        "According to the text, how long is the cord?",
        "According to the document how long does descaling take?",
        "Which colours are listed in this section?",
        "How long is the cord mentioned above?",
        "What does the author recommend for descaling?",
        "Based on the provided context, who pays for shipping?",
        "根据上文，滤芯多久换一次？",
        "文中提到的滤芯多久换一次？",
        "这段话说滤芯多久换一次？",
        "根据文档，保修期是多久？",
        "上述材料中的保修期是多久？",
    ],
)
def test_a_question_that_leans_on_its_passage_is_dropped(question):
    assert fault_of(question, "Twelve weeks.", "") == "leans on the passage"


@pytest.mark.parametrize(
    "question",
    [
        "Who opposed the passage of the Clean Air Act?",
        "How do I change the text size on the display?",
        "Which document do I need for a warranty claim?",
        "What does latency mean in the context of cable modems?",
        "如何上传文件到云盘？",
        "模型的上下文窗口有多大？",
        "日本文化节在哪个月举办？",
        "英文中如何称呼这种滤芯？",
    ],
)
def test_a_question_that_only_shares_a_word_with_those_is_kept(question):
    assert fault_of(question, "Twelve weeks.", "") == ""


@pytest.mark.parametrize(
    ("question", "answer", "key_fact", "is_given_away"),
    [
        ("Does the kettle hold 2 litres?", "Yes, the kettle holds two litres.", "", True),
        ("How big is the 2 litre kettle?", "Its capacity is 2 litres.", "2 litre", True),
        ("滤芯是每六个月更换吗？", "是的，滤芯每六个月更换。", "", True),
        ("How much does the K20 kettle hold?", "The K20 kettle holds 2 litres.", "2", False),
        ("滤芯多久更换一次？", "滤芯每六个月更换一次。", "六个月", False),
    ],
)
def test_a_question_that_holds_its_answer_is_dropped(question, answer, key_fact, is_given_away):
    assert fault_of(question, answer, key_fact) == ("gives away its answer" if is_given_away else "")


def test_a_duplicate_is_known_in_other_words_and_a_neighbour_is_not_taken_for_one():
    asked = AskedQuestions()
    asked.add("How long does kettle 3 take to boil?", "Four minutes.")
    assert asked.has("how long does Kettle 3 take to boil", "Soon.")
    assert asked.has("How long does kettle 3 usually take to boil?", "4 minutes")
    assert not asked.has("How long does kettle 4 take to boil?", "Five minutes.")
    assert not asked.has("How long does kettle 4 take to boil?", "Four minutes.")


@pytest.mark.parametrize(
    ("quote", "text", "found"),
    [
        ("It's 5 kg", "Note. It’s\n**5** kg.", "It’s\n**5** kg"),
        ("重5千克,很轻", "水壶重 5 千克，很轻。", "重 5 千克，很轻"),
        ("It weighs 5", "It weighs 50 kg.", None),
        ("It weighs 5.", "It weighs 5.5 kg.", None),
        ("5 kg is the limit.", "25 kg is the limit.", None),
        ("5 kg is the limit.", "2.5 kg is the limit.", None),
        ("可以水洗。", "外壳不可以水洗。", None),
        ("It weighs 5 kg.", "It never weighs 5 kg.", None),
        ("**", "a ** b", None),
    ],
)
def test_a_quote_stands_whatever_its_layout_but_not_inside_other_words(quote, text, found):
    span = find_quote(quote, text)
    assert (span and text[slice(*span)]) == found


def test_every_sentence_of_any_text_can_be_found_again(tmp_path):
    choose = random.Random(0)
    pieces = [
        "The lid ",
        "locks at 5.",
        "5 kg ",
        "水壶很轻",
        "不",
        "。",
        ". ",
        "\n",
        "\n\n",
        "# ",
        "- ",
        "|",
        "```",
        "a" * 300,
    ]
    for number in range(60):
        text = "".join(choose.choices(pieces, k=60))
        (tmp_path / f"{number}.{choose.choice(['md', 'txt', 'html'])}").write_text(text, encoding="utf-8")
    passages = [
        p for d in read_documents(find_files(["."], tmp_path)).documents.values() for p in passages_of(d)
    ]
    assert len(passages) > 100
    for passage in passages:
        assert len(passage.text) < 2000
        for span in passage.sentences:
            assert find_quote(passage.quote(span).text, passage.document.content.text)


@pytest.mark.parametrize(
    ("question", "language", "answer", "is_kept"),
    [
        ("滤芯多久换一次？", "zh", "Every six months.", False),
        ("滤芯多久换一次？", "zh", "Staff must ask the 前台 before they change it.", False),
        ("滤芯多久换一次？", "zh", "每六个月，用 filter wrench 更换。", True),
        ("水箱有多大？", "zh", "500 ml", True),
        ("用什么命令重启？", "zh", "pumpctl restart", True),
        ("Welche Regel gilt für Gäste?", "other", "Guests must follow the rules.", False),
        ("Wann wird der Filter gewechselt?", "unknown", "Every six months.", False),
        ("Wann wird der Filter gewechselt?", "unknown", "Er wird alle sechs Monate gewechselt.", True),
        ("Wanneer is het zwembad open?", "other", "Het is open in de ochtend of de avond.", True),
        ("When is the filter changed?", "unknown", "Every six months.", True),
        ("When is the filter changed?", "en", "每六个月更换一次。", False),
        ("フィルターの交換はいつですか？", "other", "六箇月毎", True),
    ],
)
def test_an_answer_keeps_to_its_questions_language(question, language, answer, is_kept):
    assert answers_in_kind(answer, question, language, "重启水泵请运行 pumpctl restart 命令。") == is_kept
