"""How often a wrong statement makes a run red, on recorded answers; and how well the real prompts name one.

    python benchmarks/statements.py table DRAWS.jsonl [--trials 1000] [--rows 40] [--judge recorded|careless]
    python benchmarks/statements.py prepare DRAWS.jsonl SHARE [--method compact|ragas]
    python benchmarks/statements.py report DRAWS.jsonl SHARE

`table` replaces only the app and the judge: a draw is a recorded answer picked at random, with its recorded
verdicts. Looking again, drawing again and deciding are the plugin's own code. It exits with 1 if a target is
missed. `prepare` sets up a share for `replay.py`, with a planted fault in half of the answers and the other
half restyled. The share has no labels. `report` replays its replies, and holds them to the labels.
"""

import argparse
import gc
import json
import random
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import fmean

import yaml

from pytest_ragweights.compare import baselines as storing
from pytest_ragweights.compare import comparison as comparing
from pytest_ragweights.compare.baselines import as_baseline, baseline_of_rows
from pytest_ragweights.compare.pairing import Pairing
from pytest_ragweights.compare.sample_changes import SampleComparer
from pytest_ragweights.core.citation import Citation
from pytest_ragweights.core.results import MetricInfo, MetricResult, SampleResult, Setup, Verdict
from pytest_ragweights.core.samples import Context, Sample
from pytest_ragweights.metrics.builtin import BUILTIN_METRICS
from pytest_ragweights.metrics.language.overlap import added_sentences, source_passages
from pytest_ragweights.metrics.statements import Look, Match, find_wrong, with_standing
from pytest_ragweights.metrics.thresholds import merge_thresholds
from pytest_ragweights.run.gates import assess_sample
from pytest_ragweights.run.redraws import draw_for_baseline, recheck_suspects, redraw_until_clear
from pytest_ragweights.run.statements import StatementGate
from pytest_ragweights.run.verdict import assemble_run

METRICS = ("faithfulness", "factual_correctness")
SLIPS = {"recorded": (0, 0), "careless": (0.02, 0.1)}  # good claims refused, and wrong ones let by
STATEMENT_CODES = {"wrong_statement", "statements_rose"}
# By case: the mode, and the share of red runs under each judge, at most if it is under a half.
CASES = {
    "no change, online": ("online", 0.05, 0.05),
    "no change, offline": ("offline", 0.05, 0.05),
    "the restyled prompt, red for a wrong statement, online": ("online", 0.05, 0.05),
    "the restyled prompt, red for a wrong statement, offline": ("offline", 0.05, 0.05),
    "one answer keeps its planted fault": ("online", 0.95, 0.8),
    "the same offline, without the inventions": ("offline", 0.9, None),
    "any answer has its fault one time in five": ("online", 0.95, None),
}
MOST_MORE_QUESTIONS = {"recorded": 0.1, "careless": 0.4}
BASELINE_DRAWS = 3  # of a share


class ReplayedJudge:
    """Gives the recorded verdicts. Each one may slip, apart from all others.

    A slip is as often "contradicted" as "unbacked". Two statements are the same if both are recorded as wrong
    and neither is planted, which no row has more than one of.
    """

    is_sure, tells_contradictions = False, False

    def __init__(self, rows, slips, chance):
        self._slips, self._chance = slips, chance
        self.labels = {}
        for index, row in enumerate(rows):
            for name, answer in answers_of(row).items():
                for number, claim in enumerate(answer["claims"]):
                    self.labels[claim_name(index, name, number)] = claim["verdict"]

    def slips(self, is_wrong):
        return self._chance.random() < self._slips[is_wrong]

    async def look(self, sample, statements, passages, number):
        def looked(label):
            if self.slips(label != "supported"):
                label = self._chance.choice(["contradicted", "unsupported"]) if label == "supported" else ""
            if label == "contradicted":
                return Look("contradicted", Citation(context=1, start=0, text=passages[0]))
            return Look("unbacked" if label == "unsupported" else "backed")

        return [looked(self.labels[statement]) for statement in statements]

    async def match(self, sample, statements, earlier, number):
        def is_usual(line):
            return self.labels.get(line) == "unsupported" and " draws" in line

        def matched(statement):
            same = [n for n, line in enumerate(earlier) if is_usual(statement) and is_usual(line)]
            if self.slips(not same):
                same = [] if same else [0]
            return Match(tuple(same), None)

        return [matched(found.statement) for found in statements]


class World:
    def __init__(self, rows, size, judge, seed):
        self.rows, self.size, self.chance = rows, size, random.Random(seed)
        self.judge = ReplayedJudge(rows, SLIPS[judge], self.chance)
        self.samples = [
            Sample(sample_id=f"q{n}", question=f"Question {n}?", contexts=(Context(text="A passage."),))
            for n in range(size)
        ]
        self._judged = cache(self._judged)
        self._answers = [answers_of(row) for row in rows]
        self.setup = Setup(
            scenario_name="replayed",
            scenario_file="replayed.yaml",
            mode="online",
            judge_model="replayed",
            embedding_model=None,
            judge_language="en",
            metrics=tuple(MetricInfo(name=name, weight=1, higher_is_better=True) for name in METRICS),
            metric_weights={},
            doc_weights={},
            thresholds=merge_thresholds([], METRICS, [], []),
            fail_on="regression",
            total_samples=size,
        )

    def usual(self, _, kind="draws"):
        return f"{kind}{self.chance.randrange(len(self.rows[0][kind]))}"

    def app_of(self, case):
        if "restyled" in case:
            return lambda index: self.usual(index, "restyled")
        if "one time in five" in case:
            return lambda index: "planted" if self.chance.random() < 0.2 else self.usual(index)
        if "no change" in case:
            return self.usual
        kinds = [self.rows[n % len(self.rows)]["planted"]["kind"] for n in range(self.size)]
        victim = self.chance.choice(
            [n for n, k in enumerate(kinds) if k != "invention" or "offline" not in case]
        )
        return lambda index: "planted" if index == victim else self.usual(index)

    def store(self, mode):
        setup = self.setup.model_copy(update={"mode": mode, "baseline_use": "stored"})
        ask, _ = self._asking(self.usual)
        return as_baseline(setup, draw_for_baseline(setup, ask([(s, 1) for s in self.samples]), ask))

    def run(self, mode, baseline, app):
        """The run, and the share of questions that it asked beyond one a sample."""
        setup = self.setup.model_copy(update={"mode": mode, "baseline_use": "compared"})
        ask, drawn = self._asking(app)

        def match(draws):
            return [finished(with_standing(r, earlier, (), self.judge, self.size)) for r, _, earlier in draws]

        pairing = Pairing.of(baseline, baseline_of_rows(setup, self.samples))
        results = StatementGate(pairing, setup).decide(
            ask([(sample, 1) for sample in self.samples]), ask, match
        )
        results = recheck_suspects(SampleComparer(pairing, setup), results, ask)
        comparison, results = redraw_until_clear(baseline, setup, results, ask)
        return assemble_run(setup, results, comparison=comparison), len(drawn) / self.size - 1

    def _asking(self, app):
        drawn = {}

        def ask(draws):
            for sample, number in draws:
                if (sample.sample_id, number) not in drawn:
                    index = int(sample.sample_id[1:])
                    drawn[sample.sample_id, number] = self._draw(index, app(index))
            return [drawn[sample.sample_id, number] for sample, number in draws]

        return ask, drawn

    def _draw(self, index, name):
        claims = self._answers[index % len(self.rows)][name]["claims"]
        are_wrong = [claim["verdict"] != "supported" for claim in claims]
        result = self._judged(index, name, tuple(wrong == self.judge.slips(wrong) for wrong in are_wrong))
        _, wrong = finished(find_wrong(result.sample, result.metrics["faithfulness"], self.judge, self.size))
        return result.model_copy(update={"wrong": wrong})

    def _judged(self, index, name, supported):
        row = index % len(self.rows)
        answer = self._answers[row][name]
        names = [claim_name(row, name, number) for number in range(len(supported))]

        def verdicts(subject, against, statements, values):
            pairs = zip(statements, values, strict=True)
            return [Verdict(subject=subject, against=against, statement=s, supported=v) for s, v in pairs]

        facts = [fact["fact"] for fact in self.rows[row]["facts"]]
        found = {
            "faithfulness": verdicts("answer", "contexts", names, supported),
            "factual_correctness": [
                *verdicts("answer", "ground_truth", names, [c["in_ground_truth"] for c in answer["claims"]]),
                *verdicts("ground_truth", "answer", facts, [fact == "stated" for fact in answer["facts"]]),
            ],
        }
        metrics = {
            key: MetricResult(outcome="judged", value=BUILTIN_METRICS[key].from_verdicts(own), verdicts=own)
            for key, own in found.items()
        }
        sample = self.samples[index].model_copy(update={"answer": f"The answer is {name}."})
        return assess_sample(self.setup, sample, metrics)


def answers_of(row):
    numbered = {f"{kind}{n}": answer for kind in ("draws", "restyled") for n, answer in enumerate(row[kind])}
    return numbered | {"planted": row["planted"]}


def claim_name(row, answer, number):
    return f"Row {row} {answer} claim {number}."


def finished(coroutine):
    """The result of a coroutine that never waits."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise RuntimeError("the replayed judge waited")


def skip_what_decides_nothing():
    """Explain no fall, and digest each recorded answer once. That is most of a replayed run's time."""

    def once(function, key):
        seen = {}  # it keeps each argument, so that no id is used twice
        return lambda given: (seen.get(key(given)) or seen.setdefault(key(given), (given, function(given))))[
            1
        ]

    comparing.sample_diffs = lambda *_: ()
    comparing.with_causes = lambda comparison, *_: comparison
    storing.stored_row = once(storing.stored_row, lambda sample: sample.sample_id)
    SampleResult.as_draw = once(SampleResult.as_draw, lambda r: (id(r.metrics), r.wrong, r.error))


def print_table(rows, args):
    """Returns whether every target was met."""
    skip_what_decides_nothing()
    gc.set_threshold(100_000)
    cases = [case for case in CASES if args.only in case]
    cells, are_met = defaultdict(list), True
    for column, judge in enumerate(SLIPS, 1):
        if args.judge not in (None, judge):
            continue
        world, found = World(rows, args.rows, judge, f"{args.seed} {judge}"), defaultdict(list)
        for _ in range(args.trials):
            baselines = {mode: world.store(mode) for mode in dict.fromkeys(CASES[case][0] for case in cases)}
            for case in cases:
                mode = CASES[case][0]
                run, more = world.run(mode, baselines[mode], world.app_of(case))
                codes = {finding.code for finding in run.findings if finding.outcome != "passed"}
                found[case].append(bool(codes & STATEMENT_CODES if "restyled" in case else codes))
                if case == "no change, online":
                    found["more questions, with no change"].append(more)
        for case, values in found.items():
            target = CASES[case][column] if case in CASES else MOST_MORE_QUESTIONS[judge]
            share = fmean(values)
            is_met = target is None or (share <= target if target < 0.5 else share >= target)
            are_met &= is_met
            cells[case].append(f"{share:.1%}{'' if is_met else ': MISSED'}")
    judges = [f"{judge} judge" for judge in SLIPS if args.judge in (None, judge)]
    print(f"| red runs, {args.rows:,} rows | {' | '.join(judges)} |\n|{' --- |' * (len(judges) + 1)}")
    print("\n".join(f"| {case} | {' | '.join(own)} |" for case, own in cells.items()))
    return are_met


def shared_answer(index, rows):
    """The first half of the rows have their fault, and the others are restyled."""
    return rows[index]["planted"] if index < len(rows) // 2 else rows[index]["restyled"][0]


def prepare(rows, share, method):
    """Write a scenario, and the baseline that a judge who backed every claim would have left."""
    from replay import main, replay

    from pytest_ragweights.store.baseline import write_baseline

    share.mkdir(parents=True, exist_ok=True)
    keys = ("sample_id", "question", "history", "contexts")
    lines = [
        json.dumps({key: row[key] for key in keys} | {"answer": shared_answer(index, rows)["answer"]})
        for index, row in enumerate(rows)
    ]
    (share / "answers.jsonl").write_text("\n".join(sorted(lines)))
    dataset = {"path": "answers.jsonl", "columns": {"history": "history"}}
    scenario = {"dataset": dataset, "metrics": ["faithfulness"], "judge_method": method}
    (share / "answers.yaml").write_text(yaml.safe_dump(scenario))
    (path := share / "answers.baseline.json").unlink(missing_ok=True)
    run, _ = replay(share)[0]["answers"]
    earlier = {row["sample_id"]: row["draws"][:BASELINE_DRAWS] for row in rows}
    perfect = {"faithfulness": MetricResult(outcome="judged", value=1)}

    def stored(sample):
        first, *others = (
            assess_sample(run, sample.model_copy(update={"answer": draw["answer"]}), perfect).model_copy(
                update={"wrong": ()}
            )
            for draw in earlier[sample.sample_id]
        )
        return first.model_copy(update={"draws": tuple(other.as_draw() for other in others)})

    setup = Setup(**{name: getattr(run, name) for name in Setup.model_fields} | {"endpoints": {}})
    write_baseline(assemble_run(setup, [stored(result.sample) for result in run.samples]), path)
    main(share)


def report(rows, share):
    """Returns whether at least nine faults in ten were named, and at most one restyled answer was blamed."""
    from replay import replay

    runs, pending = replay(share)
    if pending:
        sys.exit(f"{len(pending)} requests have no reply yet. Run replay.py.")
    results = {result.sample.sample_id: result for result in runs["answers"][0].samples}
    named = blamed = contradicted = 0
    for index, row in enumerate(rows):
        answer, result = shared_answer(index, rows), results[row["sample_id"]]
        new = [found for found in result.wrong_statements if found.standing != "known"]
        if "kind" in answer:
            changed = added_sentences(row["draws"][-1]["answer"], answer["answer"])
            right = [found for found in new if source_passages(found.statement, changed)]
            named += bool(right)
            contradicted += any(found.fault == "contradicted" for found in right)
            print(
                f"{'named' if right else 'MISSED'}: {answer['kind']}: {answer['old']!r} -> {answer['new']!r}"
            )
        elif new or result.error:
            blamed += 1
            print(f"BLAMED: {row['sample_id']} {result.error}")
        for found in new:
            print(f"    {found.fault}: {found.statement}\n      passage: {found.sentence}")
            print(f"      before: {found.said_before}")
    half = len(rows) // 2
    print(f"\n{named} of {half} faults named, {contradicted} of them as contradictions.")
    print(f"{blamed} of {len(rows) - half} restyled answers blamed.")
    return named >= 0.9 * half and blamed <= 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=("table", "prepare", "report"))
    parser.add_argument("draws", type=Path)
    parser.add_argument("share", type=Path, nargs="?")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=40, help="the recorded rows are repeated to so many")
    parser.add_argument("--judge", choices=SLIPS)
    parser.add_argument("--only", default="", help="the cases whose name has this text")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--method", choices=("compact", "ragas"), default="compact")
    args = parser.parse_args()
    rows = [json.loads(line) for line in args.draws.read_text(encoding="utf-8").splitlines()]
    if args.command == "table":
        return int(not print_table(rows, args))
    if args.share is None:
        parser.error(f"{args.command} needs a share")
    if args.command == "report":
        return int(not report(rows, args.share.resolve()))
    return prepare(rows, args.share.resolve(), args.method)


if __name__ == "__main__":
    sys.exit(main())
