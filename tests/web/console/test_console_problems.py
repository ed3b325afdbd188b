"""The Chinese lead of the errors that the console shows, for the messages as they are really raised."""

import ast
import asyncio
from importlib.resources import files

from support.judge import error

from pytest_ragweights.core.errors import InputError, Message
from pytest_ragweights.models.probe import probe
from pytest_ragweights.plugin.driver import collect_scenarios
from pytest_ragweights.views.words import Phrase, has_words, say
from pytest_ragweights.web.console.problems import problem_of
from pytest_ragweights.web.server import listen

SOUND = "dataset: ok.csv\nmetrics: [faithfulness]\n"
HEAD = "question,answer,contexts\n"
DATASETS = {
    "ok.csv": HEAD + "q,a,c\n",
    "unasked.csv": "foo,answer,contexts\nq,a,c\n",
    "empty.csv": HEAD,
    "twice.csv": f"sample_id,{HEAD}1,q,a,c\n1,r,a,c\n",
    "bytes.csv": HEAD.encode() + b"\xff\x81\xff,a,c\n",
    "text.xlsx": "a",
}
SAID = {
    SOUND + "treshold: 1": "第 3 行：treshold：没有这个配置项。是否想写 'thresholds'？",
    SOUND + "x: [": "不是有效的 YAML",
    SOUND + "metrics: [mrr]": "配置项 'metrics' 与第 2 行重复",
    SOUND + "metric_weights: {faithfulness: -1}": "当前为 '-1'，不能小于 0。",
    SOUND + "metric_weights: {faithfulness: a}": "这里需要一个数字",
    SOUND + "metric_weights: {mrr: 1}": "没有运行指标 'mrr'",
    SOUND + "thresholds: {coverage: 7}": "不能大于 1。",
    SOUND + "mode: onlin": "不能使用 'onlin' 这个值。是否想写 'online'？",
    SOUND + "mode: online": "需要配置 app_adapter",
    SOUND + "judge: {api_key_env: sk-abc}": "不要填密钥本身",
    SOUND + "judge: {base_url: foo}": "网址",
    SOUND + "judge_model: big\njudge: {api_key_env: UNSET_KEY}": "环境变量 UNSET_KEY 未设置",
    SOUND: "faithfulness 需要模型",
    SOUND.replace("ness", "nes"): "没有名为 'faithfulnes' 的指标",
    SOUND.replace("faithfulness", "context_recall"): "需要 ground_truth 列",
    SOUND.replace("ok", "lost"): "找不到 lost.csv",
    SOUND.replace("ok", "unasked"): "unasked.csv：没有问题列",
    SOUND.replace("ok", "empty"): "没有任何样本",
    SOUND.replace("ok", "twice"): "第 3 行：编号 '1' 与第 2 行重复",
    SOUND.replace("ok", "bytes"): "第 2 行不是 UTF-8",
    SOUND.replace("ok.csv", "text.xlsx"): "不是 .xlsx 工作簿",
}


def in_chinese(error):
    def revived(value):
        return Phrase(value["key"], *map(revived, value["values"])) if isinstance(value, dict) else value

    return "\n".join(say("{0}", revived(lead), language="zh") for lead in problem_of(error)["leads"])


def test_common_scenario_dataset_and_key_errors(project):
    for name, content in DATASETS.items():
        project.write(name, content)
    expected = {project.write(f"s{n}.yaml", text): said for n, (text, said) in enumerate(SAID.items())}
    collected = collect_scenarios(list(expected))
    assert len(collected) == len(SAID)
    for found in collected:
        assert expected[found.path] in in_chinese(found.cause or found.plan.missing())


def test_common_judge_errors(judge):
    def said(url=judge.url):
        return in_chinese(InputError(asyncio.run(probe("big", base_url=url)).message))

    for status, words in {401: "密钥", 402: "余额", 404: "模型名称", 429: "限流", 500: "HTTP 500"}.items():
        judge.respond = lambda _, status=status: error(status)
        assert words in said()
    with listen("127.0.0.1", 0) as listener:
        closed = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    assert "无法连接" in said(closed)


def test_an_unknown_error_still_says_where(project):
    unknown = InputError("it is odd.", file=project.path / "a.yaml", line=4, place="judge")
    assert in_chinese(unknown) == "a.yaml 第 4 行：judge：出现错误，详见英文说明。"


def test_an_apps_error_stays_itself_whatever_its_words():
    for text in ("the app raised KeyError: 'embedding_model'", "unknown key.", "HTTP 429 in conftest"):
        assert problem_of(text)["detail"] == text
        assert in_chinese(text) == "出现错误，详见英文说明。"


def test_a_key_is_hidden_in_a_messages_values():
    error = InputError(Message("found {0}.", Message("{0}.", "sk-secret")))
    assert "sk-secret" not in str(problem_of(error, lambda text: text.replace("sk-secret", "***")))


def test_each_rejection_of_the_console_has_a_phrase():
    web = files("pytest_ragweights.web")
    sources = [p for p in (web / "console").iterdir() if p.name.endswith(".py")]
    calls = [
        node
        for source in sources
        for node in ast.walk(ast.parse(source.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Rejection"
    ]
    assert len(calls) > 20
    for call in calls:
        assert has_words(call.args[0].value), call.args[0].value
