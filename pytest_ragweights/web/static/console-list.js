// The scenarios of the served folder.
import { isLatest, jobBadges } from "./console-job.js";
import { action, address, ask, awaitsQuestions, button, fill, notice, outlet, overruleMarks, poll, questionsLink, reasonOf, runBadge, runMarks, scenarioFacts, title, when } from "./console-parts.js";
import { hasUnsavedWeights } from "./console-weights.js";
import { badge, fixed, h, say, sparkline } from "./shared.js";

export async function listPage(_, { signal, redraw }) {
  const [{ folder, scenarios }, jobs] = await Promise.all([ask("GET", "scenarios"), ask("GET", "jobs")]);
  const states = (some) => some.map((job) => job.id + job.state).join();
  const problems = outlet();
  if (jobs.some((job) => job.is_active)) {
    poll(signal, async () => {
      const now = await ask("GET", "jobs").catch((error) => fill(problems, notice("error", error.message)));
      if (now && states(now) !== states(jobs) && !signal.aborted) redraw();
      return now && states(now) === states(jobs);
    });
  }
  // A file can be deleted, or mangled past being a scenario, while it runs.
  const strays = jobs.filter((job) => job.is_active && !scenarios.some(({ path }) => path === job.path))
    .map(({ path }) => ({ path, name: path, problem: { code: "noScenario" } }));
  const checkAgain = action(problems, () => ask("GET", "scenarios", { afresh: true }).then(() => redraw()));
  const rows = [...scenarios, ...strays].map((scenario, place) =>
    scenarioRow(scenario, jobs.find((job) => job.path === scenario.path), `run-${place}`, redraw));
  return [
    h(".heading",
      h("", title(say("scenarios")), h("p.muted", say("scenariosIn", scenarios.length, folder))),
      button(say("checkAgain"), checkAgain, { id: "check-again" })),
    problems,
    rows.length
      ? h("ul.panel.rows", rows)
      : h(".panel.empty", h("p", say("noScenarios")), h("code", "ragweights init DATASET_OR_FOLDER")),
  ];
}

function scenarioRow(scenario, job, id, redraw) {
  const { path, name, problem, missing_reason, app_problem, runs } = scenario;
  const problems = outlet();
  const start = action(problems, async () => {
    if (hasUnsavedWeights(path) && !confirm(say("runWithSaved", name))) return;
    await ask("POST", "jobs", { path });
    await redraw();
  });
  const stop = action(problems, () => ask("POST", `jobs/${job.id}/cancel`));
  const cancel = job?.is_active && button(say("cancel"), stop, { id, "aria-label": say("cancelNamed", name) });
  const names = h(".names",
    h("h2", h("a", { href: address("scenario", { path }) }, name)),
    h("code.muted", path),
    !problem && h("small", scenarioFacts(scenario)),
    hasUnsavedWeights(path) && h("span.badge.warn", say("unsavedWeights")));
  if (awaitsQuestions(scenario)) {
    return h("li.scenario", names, h(".latest", cancel ? jobBadges(job) : h("span.muted", say("noQuestions"))), questionsLink(path, "generateQuestions"));
  }
  if (problem) {
    return h("li.scenario", names, badge("error", say("broken")), cancel && [h(".latest", jobBadges(job)), cancel], h("pre.problem", reasonOf(problem)), problems);
  }
  const run = button(say("start"), start, { id, "aria-label": say("startNamed", name) });
  return h("li.scenario",
    names,
    !app_problem && sparkline(runs),
    app_problem && !cancel ? badge("error", say("appBroken")) : latestResult(job, runs),
    cancel || run,
    app_problem && h("pre.problem", reasonOf(app_problem)),
    missing_reason && h(".notices", notice("warn", reasonOf(missing_reason))),
    problems);
}

/** The badge, score and time of one event. pytest can end before it stores a run, or fail after one that passed. */
function latestResult(job, runs) {
  const [latest] = runs;
  const isNews = isLatest(job, runs);
  if (!isNews && !latest) return h(".latest", h("span.muted", say("neverRun")));
  const run = !isNews || (!job.is_active && job.run === latest?.id) ? latest : null;
  const time = run ? run.started_at : !job.is_active && job.started_at;
  return h(".latest",
    run?.is_scored && h("b", fixed(run.weighted_score)),
    isNews ? jobBadges(job) : runBadge(run),
    time && h("small", when(time)),
    run && [runMarks(run), overruleMarks(run)]);
}
