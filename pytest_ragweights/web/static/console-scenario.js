// One scenario: run it, weigh it, read its history and choose its models.
import { isLatest, jobPanel } from "./console-job.js";
import { modelsSection } from "./console-models.js";
import { action, address, ask, awaitsQuestions, button, fill, judgeName, noteOf, notice, outlet, overruleMarks, questionsLink, rankingAddress, reasonOf, reportAddress, runBadge, runMarks, scenarioFacts, title, when } from "./console-parts.js";
import { reviewLink } from "./console-review.js";
import { hasUnsavedWeights, weightsSection } from "./console-weights.js";
import { fixed, h, metricTitle, part, say, table, trendPlot } from "./shared.js";

export async function scenarioPage({ path }, { signal, redraw }) {
  // The job first: if it ends in between, its run is in the history, and loading that can outlast its id.
  const job = (await ask("GET", "jobs")).find((other) => other.path === path);
  const panel = job && (await jobPanel(job, signal, redraw));
  const scenario = await ask("GET", "scenario", { path }).catch((error) => {
    if (!job?.is_active) throw error;
    return { name: path, error: error.message, problem: { code: error.code }, runs: [] };
  });
  const heading = (...rest) => [
    h("a.link.back", { href: address("") }, say("allScenarios")),
    h(".heading", h("", title(scenario.name), h("p.muted", h("code", path), !scenario.error && ` · ${scenarioFacts(scenario)}`)), rest),
  ];
  const questions = scenario.generation && questionsLink(path, "generatedQuestions");
  if (awaitsQuestions(scenario)) return [heading(questionsLink(path, "generateQuestions")), job?.is_active && panel, h(".panel.empty", h("p", say("noQuestionsYet")))];
  if (scenario.error) {
    const { problem, runs } = scenario;
    return [heading(questions), h("pre.problem", reasonOf(problem)), isLatest(job, runs) && panel, runs.length > 0 && historySection(scenario)];
  }

  const problems = outlet();
  const start = action(problems, async () => {
    if (hasUnsavedWeights(path)) throw new Error(say("saveFirst"));
    await ask("POST", "jobs", { path });
    await redraw({ focus: "cancel" });
  });
  const newest = scenario.runs.find((run) => run.status === "complete" && !run.settings);
  const warnings = [scenario.missing && reasonOf(scenario.missing_reason), ...scenario.notes.map(noteOf)].filter(Boolean);
  return [
    heading(h(".actions", questions, newest && reviewLink(path, newest, "button"), button(say("start"), start, { id: "start", disabled: job?.is_active ? "" : null }, ".primary"))),
    problems,
    h(".notices",
      scenario.app_problem && notice("error", h("b", say("appBroken")), "\n", reasonOf(scenario.app_problem)),
      warnings.map((warning) => notice("warn", warning))),
    isLatest(job, scenario.runs) && panel,
    weightsSection(scenario, signal, redraw),
    historySection(scenario),
    await modelsSection(scenario, redraw),
  ];
}

// Its runs: the trend, each run's report, and the choice of those to compare.

const RUNS_SHOWN_FIRST = 10;
const MOST_COMPARED = 64;

function historySection({ path, name, runs, metrics = [] }) {
  if (!runs.length) return part("history", null, h(".panel.empty", h("p", say("noRuns"))));
  const readable = runs.filter((run) => !run.problem);
  const own = readable.filter((run) => !run.settings); // a sweep's variants are no steps in the scenario's history
  const whole = readable.filter((run) => run.series !== null);
  const chosen = (whole.length > 1 ? whole : readable).slice(0, 2).reverse();
  const compare = button(say("compareTwo"), () => {
    if (chosen.length > 2) return location.assign(rankingAddress(path, chosen));
    const [after, before] = readable.filter((run) => chosen.includes(run));
    location.hash = address("comparison", { path, before: before.id, after: after.id });
  });
  const boxes = new Map();
  const showChoice = () => {
    boxes.forEach((box, run) => (box.checked = chosen.includes(run)));
    compare.textContent = chosen.length > 2 ? say("compareMany", chosen.length) : say("compareTwo");
    compare.disabled = chosen.length < 2;
  };
  const choose = (run) => {
    chosen.includes(run) ? chosen.splice(chosen.indexOf(run), 1) : chosen.push(run);
    if (chosen.length > MOST_COMPARED) chosen.shift();
    showChoice();
  };
  for (const run of readable) {
    boxes.set(run, h("input", { type: "checkbox", id: `run-${run.id}`, "aria-label": say("chooseRun", when(run.started_at, true)), onchange: () => choose(run) }));
  }
  showChoice();

  const rows = runs.map((run) => runRow(path, name, run, boxes.get(run)));
  const body = h("tbody", rows.slice(0, RUNS_SHOWN_FIRST));
  const showAll = button(say("showAll", runs.length), () => {
    fill(body, rows);
    showAll.remove();
    rows[RUNS_SHOWN_FIRST].querySelector("input")?.focus();
  });
  const headings = ["compare", "started", "result", "weighted_score", "samplesPassed", "judge", "commit", "runReport"];
  return part("history", null, h(".panel",
    own.length > 0 && trend(path, own, metrics),
    table(say("history"), headings.map((name) => h("th", { scope: "col" }, say(name))), body),
    h(".actions.foot", compare, runs.length > RUNS_SHOWN_FIRST && showAll)));
}

function trend(path, runs, metrics) {
  const names = ["weighted_score", ...metrics.map(({ name }) => name)];
  const plot = h(".plot");
  const describe = (run, value = null) => ({
    label: when(run.started_at),
    title: `${when(run.started_at, true)} · ${fixed(value)} · ${say(run.verdict)} · ${judgeName(run) ?? say("noJudge")}`,
    border: say("otherJudge"),
    link: { href: reportAddress(path, run.id), tabindex: -1 },
  });
  const draw = () => fill(plot, trendPlot(runs, names[choice.selectedIndex], plot.clientWidth, describe));
  const choice = h("select", { id: "plotted", "data-kept": "", "aria-label": say("plotted"), oninput: draw },
    names.map((name) => h("option", { value: name }, metricTitle(name))));
  new ResizeObserver(draw).observe(plot);
  return h(".trend", h(".actions", choice, h("small", say("trendNote"))), plot);
}

function runRow(path, name, run, box) {
  if (run.problem) return h("tr", h("td"), h("td", run.id), h("td", runBadge(run)), h("td.wide", { colspan: 5 }, reasonOf(run.reason)));
  return h("tr",
    h("td", box),
    h("td", when(run.started_at, true), run.settings && h("small.settings", { title: run.settings }, run.settings)),
    h("td", runBadge(run), run.scenario_name !== name && h("small.run-mark", say("formerName", run.scenario_name)), runMarks(run)),
    h("td", h(run.is_scored ? "b" : "span.muted", fixed(run.weighted_score)), overruleMarks(run)),
    h("td.optional", `${run.counts.passed} / ${run.counts.total_samples}`),
    h("td.optional", judgeName(run) ?? "–"),
    h("td.optional", h("code", run.git_commit?.slice(0, 7) ?? "–")),
    h("td", h("a.link", { href: reportAddress(path, run.id) }, say("openReport")), " · ", reviewLink(path, run)));
}
