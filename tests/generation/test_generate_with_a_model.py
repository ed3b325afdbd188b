"""Writing questions with a chat model: what is kept, what it costs, and what a fault leaves behind."""

# ruff: noqa: F811 - the fixtures are imported
import itertools
import json
import re
from collections import Counter

import pytest
from support.generating import ALL_KINDS, honest, manual, suite, writer  # noqa: F401
from support.judge import KEY, FakeJudge, error


def first_replies(number, change):
    """The first few questions are changed by `change`."""
    counter = itertools.count()

    def respond(request):
        reply = honest(request)
        return reply | change if "question" in reply and next(counter) < number else reply

    return respond


def test_the_cost_is_estimated_and_capped(suite, writer):
    suite.scenario(model="m", count=10)
    assert "Its cost is unknown" in suite.generate("--dry-run")
    assert "its price is unknown" in suite.generate("--max-cost=1", code=2)
    suite.scenario(model="m", count=10, prices={"input": 100, "output": 0})
    assert "It costs about 0.55." in suite.generate("--dry-run")
    assert "the budget of 0.2 (--max-cost) is spent" in suite.generate("--max-cost=0.2", code=1)
    assert 0 < len(writer.chats) < 5


@pytest.mark.parametrize("dataset", ["questions.csv", "questions.xlsx", "questions.jsonl"])
def test_every_kind_is_written_with_its_quotes_and_a_second_run_changes_nothing(suite, writer, dataset):
    suite.scenario(dataset, model="m", count=10, kinds=ALL_KINDS)
    assert "It makes 11 requests to m, and at most 20" in suite.generate("--dry-run")
    assert not writer.requests and not suite.file.exists()

    suite.generate()

    rows = suite.rows()
    assert len(writer.chats) == 11
    assert Counter(row["kind"] for row in rows) == dict.fromkeys(ALL_KINDS, 2)
    assert len({row["sample_id"] for row in rows}) == 10
    for row in rows:
        section = suite.path_of(row["doc_name"]).read_text().split(f"## {row['location']}\n\n")[1]
        assert row["quote"] in section.split("##")[0]
        assert ("quote_2" in row) == (row["kind"] == "two_passages")
        assert ("expect_refusal" in row) == (row["kind"] == "unanswerable")
        assert ("history" in row) == (row["kind"] == "follow_up")
    before = suite.file.read_bytes()
    assert "is unchanged" in suite.generate("--cache", "off")
    assert (len(writer.chats), suite.file.read_bytes()) == (11, before)


def test_a_follow_ups_history_reaches_the_app_with_no_mapping(suite, writer):
    app = {"mode": "online", "app_adapter": {"type": "python", "target": "recording_app:answer"}}
    suite.scenario(model="m", count=1, kinds="follow_up", keys=app)
    suite.project.write(
        "scenarios/recording_app.py",
        "import json, pathlib\n"
        "def answer(question, history):\n"
        "    pathlib.Path('seen').write_text(json.dumps(history))\n"
        "    return {'answer': 'x', 'contexts': []}\n",
    )
    suite.generate()
    suite.project.run()
    assert json.loads((suite.project.path / "seen").read_text()) == json.loads(suite.rows()[0]["history"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"quote": "The kettle is made of solid gold."}, "quote not in the document 3"),
        ({"question": "According to the passage, what is heavy?"}, "leans on the passage 3"),
        ({"question": "Is the lid red?", "answer": "Yes, the lid is red."}, "gives away its answer 3"),
        ({"question": "How heavy is it?"}, "duplicate 2"),
        ({"question": "水壶的盖子有多重？"}, "wrong language 3"),
        ({"answer": "It weighs 7.5 units."}, "has a number that the passage lacks 3"),
        ({"question": "", "answer": "", "quote": ""}, "nothing to ask 3"),
    ],
)
def test_a_bad_question_is_dropped_and_replaced(suite, writer, change, reason):
    suite.scenario(model="m", kinds="fact")
    writer.respond = first_replies(3, change)
    assert f"dropped: {reason}\n" in suite.generate()
    assert Counter(row["doc_name"] for row in suite.rows()).most_common()[-1][1] == 3
    assert len(writer.chats) == 9 + int(reason[-1])


def test_a_model_that_writes_badly_gets_two_requests_a_question_and_the_next_run_goes_on(suite, writer):
    suite.scenario(model="m", kinds="fact", count=4)
    writer.respond = first_replies(7, {"quote": "Nowhere to be found."})
    assert "only 1 of 4 questions" in suite.generate(code=1)
    assert (len(writer.chats), len(suite.rows())) == (8, 1)
    suite.generate()
    assert (len(writer.chats), len(suite.rows())) == (11, 4)


def test_an_unanswerable_question_is_checked_against_other_documents_then_and_later(suite, writer):
    questions = iter(["Which colour is the zeppelin?", "Who designed the gondola?", "Where is the hangar?"])

    def respond(request):
        if "<passage>" in request.prompt:
            return honest(request) | {"question": next(questions)}
        subject = re.search(r"the (\w+)\?", request.prompt)[1]
        is_answered = f"The {subject} is" in request.prompt
        return {"findings": [{"number": 1, "answerable": is_answered}]}

    writer.respond = respond
    suite.scenario(model="m", kinds="unanswerable", count=1, keys={"doc_weights": {"air*": 0}})
    suite.document("airship.md", "The zeppelin is painted a silver colour.")
    assert "the documents answer it 1" in suite.generate(code=1)
    suite.generate("--cache", "off")
    assert [row["question"] for row in suite.rows()] == ["Who designed the gondola?"]
    writer.forget()
    suite.generate("--cache", "off")
    assert not writer.requests

    suite.document("airship2.md", "The gondola is designed by a Danish studio.")
    assert "the documents now answer it" in suite.generate()
    assert [row["question"] for row in suite.rows()] == ["Where is the hangar?"]


def test_a_check_that_leaves_a_question_out_is_asked_again(suite, writer):
    suite.scenario(model="m", kinds="unanswerable", count=2)
    partial = [{"findings": [{"number": 2, "answerable": False}]}]
    writer.respond = lambda r: partial.pop() if partial and "<passage>" not in r.prompt else honest(r)
    assert "4 chat requests, 1 of them retries" in suite.generate()


@pytest.mark.parametrize(
    ("language", "chinese"), [(None, {"滤芯.md"}), ("zh", {"滤芯.md", "a.md"}), ("en", set())]
)
def test_a_question_is_in_its_documents_language_unless_one_is_named(suite, writer, language, chinese):
    suite.project.write("two/滤芯.md", "# 滤芯\n\n净水器的滤芯每六个月需要更换一次。")
    suite.project.write("two/a.md", manual("kettle", 1, 1))
    suite.scenario(model="m", sources="../two", count=2, kinds="fact", language=language)
    suite.generate()
    assert {row["doc_name"] for row in suite.rows() if not row["question"].isascii()} == chinese


def test_a_spent_budget_writes_nothing_and_the_next_run_pays_only_for_the_rest(suite, writer):
    suite.scenario(model="m", kinds="fact", concurrency=2)
    writer.chat_latency = 0.01
    assert "(--max-calls) is spent" in suite.generate("--max-calls", "5", code=1)
    assert not suite.file.exists()
    assert "5 cache hits" in suite.generate()
    assert (len(writer.chats), writer.most_in_flight, len(suite.rows())) == (9, 2, 9)


def test_a_failing_model_leaves_the_dataset_as_it_was(suite, writer):
    suite.scenario(model="m")
    suite.generate()
    before = suite.file.read_bytes()
    suite.document("kettle.md", manual("samovar"))
    for status in (400, 401):
        writer.respond = lambda _, status=status: error(status, f"no thanks, {KEY}")
        said = suite.generate(code=1)
        assert "no thanks" in said and KEY not in said
        assert suite.file.read_bytes() == before


def test_an_edit_that_is_saved_during_the_run_is_not_overwritten(suite, writer):
    suite.scenario(model="m", count=1)
    writer.respond = lambda request: suite.file.write_text("question\nMine?\n") and honest(request)
    assert "changed meanwhile" in suite.generate(code=2)
    assert suite.rows() == [{"question": "Mine?"}]


def test_its_own_endpoint_and_key_are_used_and_are_needed_only_when_it_asks(suite, writer, monkeypatch):
    with FakeJudge() as own:
        own.respond = honest
        suite.scenario(
            model="m", count=1, base_url=own.url, api_key_env="WRITER_KEY", extra_body={"top_k": 3}
        )
        assert "WRITER_KEY is not set" in suite.generate(code=2)
        monkeypatch.setenv("WRITER_KEY", "another-key")
        suite.generate()
    (request,) = own.requests
    assert (request.headers["authorization"], request.body["top_k"]) == ("Bearer another-key", 3)
    assert not writer.requests
    monkeypatch.delenv("WRITER_KEY")
    suite.generate()


def test_naming_a_model_replaces_the_smoke_set(suite, writer):
    suite.generate()
    suite.scenario(model="m", kinds="fact")
    suite.generate()
    assert [row["kind"] for row in suite.rows()] == ["fact"] * 9


GERMAN = "Der Filter hält für gewöhnlich zwölf Monate."
ENGLISH_QUESTION = "How long does the filter last?"


@pytest.mark.parametrize(
    ("text", "language", "wrong", "right"),
    [
        (GERMAN, None, ENGLISH_QUESTION, "Wie lange hält der Filter?"),
        ("Фильтр служит ровно один год.", None, ENGLISH_QUESTION, "Сколько служит фильтр Aqua?"),
        ("この製品の保証期間は三年になります。", None, "保修期限有多久？", "本体保証期間は？"),
        ("The filter lasts for a year.", "German", ENGLISH_QUESTION, "Wie lange hält der Filter?"),
        ("The filter lasts for a year.", "zh-TW", "Wie lange?", "濾芯可以用多久？"),
        (GERMAN, "British English", "滤芯可以用多久？", ENGLISH_QUESTION),
        ("Filter life: twelve months, 5 µm.", None, "滤芯可以用多久？", ENGLISH_QUESTION),
    ],
)
def test_a_question_that_lapses_into_another_language_is_dropped(suite, writer, text, language, wrong, right):
    suite.project.write("one/filter.md", text)
    suite.scenario(model="m", sources="../one", count=1, kinds="fact", language=language)
    writer.respond = lambda request: honest(request) | {"question": wrong}
    assert "dropped: wrong language 1" in suite.generate("--cache", "off", code=1)
    writer.respond = lambda request: honest(request) | {"question": right, "answer": "OK"}
    suite.generate("--cache", "off")
    assert suite.rows()[0]["question"] == right


def test_a_run_that_writes_no_row_leaves_no_ledger(suite, writer):
    suite.scenario(model="m", kinds="fact", count=2)
    writer.respond = lambda request: honest(request) | {"answer": "工作人员必须遵守通常的程序。"}
    said = suite.generate(code=1)
    assert "wrong language 4" in said and "Nothing was written" in said
    assert [path.name for path in suite.file.parent.iterdir()] == ["suite.yaml"]
