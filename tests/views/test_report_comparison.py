"""What report.html says of a baseline, and of what a run left out."""

# ruff: noqa: F811 - the fixtures are imported
import shutil

import pytest
from support import graded, scripted
from support.browser import chromium, overflows, page  # noqa: F401
from support.project import good
from support.reports import PHONE, in_chinese, listed_ids, open_last, open_sample, text_of

ADDED = "Penguins invented marmalade."


def padded(length, ending):
    return "The kettle is made of steel. " * (length // 29 + 1) + ending


@pytest.mark.parametrize(
    ("version", "length", "now", "english", "chinese"),
    [
        (2, 500, "Its lid is blue.", "Its lid is red. Now", "省略"),
        (2, 500, "Its lid is red.", "The same answer in both", "两次回答相同"),
        (2, 4100, "Its lid is blue.", "The answer changed, but only after this start", "回答有变"),
        (2, 4100, "Its lid is red.", "The same answer in both", "两次回答相同"),
        (1, 500, "Its lid is blue.", "whether the rest changed is not known", "无法得知"),
        (1, 500, "Its lid is red.", "whether the rest changed is not known", "无法得知"),
    ],
)
def test_it_claims_of_two_answers_only_what_is_known(project, page, version, length, now, english, chinese):
    baseline = graded.store(project, graded.graded([0.9], answer=padded(length, "Its lid is red.")))
    if version == 1:
        graded.as_format_1(baseline)
    graded.scenario(project, graded.graded([0.2], answer=padded(length, now)))
    project.run()
    open_last(page, project)
    shown = text_of(page, ".falls")
    assert english in shown and ("The same answer" in shown) == ("The same answer" in english)
    if english.endswith("Now"):
        assert page.locator(".falls :is(del, ins)").all_inner_texts() == ["red", "blue"]
        page.locator(".fold").last.click()
        assert padded(length, now) in text_of(page, ".falls")
    in_chinese(page)
    assert chinese in text_of(page, ".falls")


def test_a_regression_leads_from_the_terminals_cause_to_every_fallen_sample(project, page):
    keys = {"judge_model": "lexical", "metrics": ["faithfulness", "context_recall"]}
    # These lose more score than the change does, and did so in the baseline too.
    weak = [good(n, contexts=["Toasters have slots."], doc_name="toasters.pdf") for n in range(41, 70)]
    graded.store(project, [*map(good, range(41)), *weak], **keys)
    changed = [good(n, answer=f"{good(n)['answer']} {ADDED}") for n in range(41)]
    graded.scenario(project, [*changed, *weak], **keys)
    project.run().stdout.fnmatch_lines(
        [
            "*Regression in document kettles.pdf: 1.0000 → 0.7500 (-0.2500, 41 samples)*",
            "*Likely cause: Unsupported claim.*",
        ]
    )
    open_last(page, project)
    header = text_of(page, ".verdict")
    assert "document kettles.pdf: 1.000 → 0.750 (−0.250, 41 samples)" in header
    assert "Likely cause: Unsupported claim" in header and "Not retrieved" not in header
    assert f'recurs in 41 of the answers that fell: "{ADDED}"' in header
    sections = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert sections.index("baseline") < sections.index("advice")
    page.get_by_role("button", name="Show all 41").click()
    assert page.locator(".falls > li").count() == 41

    page.get_by_role("button", name="See all 41 samples that fell").click()
    page.get_by_role("button", name="Show more").click()
    assert sorted(listed_ids(page)) == sorted(row["sample_id"] for row in changed)
    assert "1.00 → 0.75" in open_sample(page, "q7")
    assert page.locator(".drawer .answers .text").all_inner_texts() == [
        good(7)["answer"],
        changed[7]["answer"],
    ]
    assert page.inner_text(".drawer ins").strip() == ADDED
    page.keyboard.press("Escape")

    page.set_viewport_size(PHONE)
    in_chinese(page)
    assert "可能的原因：" in text_of(page, ".verdict") and "查看全部 41 个下降的样本" in text_of(
        page, ".verdict"
    )
    row = page.locator(".change-table tbody tr", has_text="kettles.pdf")
    assert row.inner_text().split() == ["kettles.pdf", "41", "1.000", "0.750", "−0.250", "显著下降"]
    assert page.locator(".change-table .scroller").evaluate("it => it.scrollWidth === it.clientWidth")
    assert text_of(page, "#documents tbody tr").split()[:2] == ["toasters.pdf", "29"]
    assert not overflows(page)


HALF = {"sample": {"weighted_score": 0.5}, "scenario": {"weighted_score": 0}}


@pytest.mark.parametrize(
    ("grades", "keys", "flags", "english", "chinese"),
    [
        (
            [0.9] * 8,
            {},
            [],
            ["2 failing rows were deleted: q8, q9.", "Removed (2)"],
            "删除了 2 个未通过的样本",
        ),
        (
            [0.9] * 8 + ["x", "x"],
            {"coverage": 0.5},
            [],
            ["Coverage is lowered to 0.5. 2 samples were not scored.", "Unscored on one side or both (2)"],
            "覆盖率要求已降至 0.5",
        ),
        (
            [0.9] * 8 + [0.1] * 2,
            {},
            ["-k", "q1"],
            ["1 of 10 samples ran", "not compared with"],
            "未与基线对比",
        ),
        (
            [0.9] * 8 + [0.1] * 2,
            {},
            ["-k", "not q8 and not q9"],
            ["2 failing samples were deselected or skipped: q8, q9.", "Deselected or skipped 2"],
            "2 个未通过的样本被排除或跳过",
        ),
        (
            [0.9] * 8 + [0.1] * 2,
            {},
            ["--rag-where=grade=0.9"],
            ["Only 8 of the dataset's 10 samples were chosen, where grade=0.9."],
            "只选取了数据集 10 个样本中的 8 个",
        ),
    ],
    ids=["deleted", "coverage", "part", "deselected", "slice"],
)
def test_the_header_says_what_was_left_out(project, page, grades, keys, flags, english, chinese):
    graded.store(project, graded.graded([0.9] * 8 + [0.1] * 2))
    graded.scenario(project, graded.graded(grades), thresholds=HALF | keys)
    assert project.run(*flags).ret == 0
    open_last(page, project)
    header = text_of(page, ".verdict")
    assert [phrase for phrase in english if phrase not in header] == []
    assert page.locator(".verdict .failed").count() == 0
    in_chinese(page)
    assert chinese in text_of(page, ".verdict")


@pytest.mark.parametrize(
    ("rows", "badge", "english", "chinese"),
    [
        (
            graded.graded([0.9] * 10, risk=0.1),
            "Passed",
            "Improved on the baseline: Weighted score 0.700",
            "显著提升",
        ),
        (graded.graded([0.5] * 3, risk=0.1), "Error", "the baseline is stale", "基线已过时"),
        (
            graded.graded([0.5] * 9) + graded.graded([0.5] * 10, risk=0.1)[9:],
            "Error",
            "harm has no value in 9 of the 10 rows",
            "10 行中的 9 行",
        ),
    ],
    ids=["improved", "stale", "metric lost"],
)
def test_each_finding_is_worded(project, page, rows, badge, english, chinese):
    graded.store(project, graded.graded([0.5] * 10, risk=0.1), metrics=["quality", "harm"])
    graded.scenario(project, rows, metrics=["quality", "harm"])
    project.run()
    open_last(page, project)
    assert text_of(page, ".verdict-title .badge") == badge
    assert english in text_of(page, ".reasons") and "pytest's output" not in text_of(page, ".reasons")
    in_chinese(page)
    assert chinese in text_of(page, ".reasons")


def test_an_accepted_change_comes_first(project, page):
    graded.store(project, graded.graded([0.8] * 8))
    shutil.copytree(project.path / "scenarios", project.path / "main/scenarios")
    graded.store(project, graded.graded([0.6] * 8), accept=True)
    assert project.run("--rag-baseline=main", "--rag-accept-baseline").ret == 0
    open_last(page, project)
    assert text_of(page, ".reasons li").startswith("Accepted change from main: Weighted score 0.800 → 0.600")
    sections = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert sections[:3] == ["scores", "accepted", "baseline"]
    assert "Fell since main 0.80 → 0.60" in open_sample(page, "q3")
    page.keyboard.press("Escape")
    in_chinese(page)
    assert text_of(page, ".reasons li").startswith("已接受相对 main 的变化")


def test_a_reference_that_cannot_be_compared_is_in_the_header(project, judge, page):
    rows = [good(n) for n in range(7)]
    project.scenario(rows=rows, judge_model="lexical")
    project.run("--rag-update-baseline")
    shutil.copytree(project.path / "scenarios", project.path / "main/scenarios")
    project.scenario(rows=rows)
    project.run("--rag-update-baseline")
    project.run("--rag-baseline=main", "--rag-accept-baseline")
    open_last(page, project)
    header = text_of(page, ".verdict")
    assert "Not compared with main." in header and "lexical" in header
    in_chinese(page)
    header = text_of(page, ".verdict")
    assert "未与 main 对比" in header


def test_the_apps_figures_are_shown_before_and_after(project, page):
    def scenario(name, tokens):
        reply = {"answer": "Two litres.", "usage": {"total_tokens": tokens}, "cost": tokens / 1e7}
        project.write(f"scenarios/{name}.py", f"def ask(question):\n    return {reply}\n")
        app = {"type": "python", "target": f"{name}:ask"}
        graded.scenario(project, graded.graded([1] * 7), mode="online", app_adapter=app)

    scenario("terse_bot", 120)
    project.run("--rag-update-baseline")
    scenario("wordy_bot", 2400)
    project.run()
    open_last(page, project)
    shown = text_of(page, "#baseline")
    assert "tokens a question 120 → 2,400" in shown and "cost a question 0.000012 → 0.00024" in shown
    in_chinese(page)
    assert "每题 token 数 120 → 2,400" in text_of(page, "#baseline")


def test_redraws_tell_a_fall_from_a_flaky_or_a_weak_sample(project, page):
    scripted.run(project, [0.9] * 8)
    open_last(page, project)
    assert "No baseline yet, so the thresholds decide." in text_of(page, ".caveats")

    scripted.store(project, [0.9] * 6 + [0.3, 0.2])
    result = scripted.run(project, [0.1, [0.1, 0.9], *[0.9] * 4, 0.25, 0.2])
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*1 failed, 2 known, 1 flaky;*"])
    rows = (project.last_folder() / "summary.md").read_text("utf-8").splitlines()
    assert [row.split("|")[1].strip() for row in rows if row.endswith(" known |")] == ["q6", "q7"]
    open_last(page, project)
    header = text_of(page, ".verdict")
    assert "sample q0 (0.90 → 0.10)" in header and "1 sample is flaky" in header
    assert "Failed 1 Known 2 Flaky 1" in header
    assert "2 samples in doubt" in text_of(page, "#details")
    assert "needs ≥ 0.7" in text_of(page, ".card")
    assert "Confirmed · 0.90 → 0.10" in text_of(page, ".falls .badge.failed")
    assert "Flaky · 0.90 → " in text_of(page, ".falls .badge.flaky")
    page.get_by_role("button", name="1 sample is flaky").click()
    assert listed_ids(page) == ["q1"]
    assert "Confirmed worse than the baseline." in open_sample(page, "q0")
    assert "Now, and asked again 0.10 / 0.90" in open_sample(page, "q1")
    page.keyboard.press("Escape")
    in_chinese(page)
    assert "已知问题" in open_sample(page, "q7")


def test_a_newly_unmet_expectation_is_a_fall_at_the_same_score(project, page):
    def rows(ending):
        return [*graded.graded([0.9] * 8)[1:], good(0, grade=0.9, answer=ending, expect_contains="receipt")]

    graded.store(project, rows("Bring the receipt."), fail_on="regression")
    graded.scenario(project, rows("Bring the box."), fail_on="regression")
    assert project.run().ret == 1
    open_last(page, project)
    assert "Likely cause: " in text_of(page, ".verdict")
    page.get_by_role("button", name="See the sample that fell").click()
    assert listed_ids(page) == ["q0"]
    shown = open_sample(page, "q0")
    assert "New since the baseline: expect_contains" in shown and "Bring the receipt." in shown
