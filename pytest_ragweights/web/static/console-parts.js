// Talking to the server, and the small parts that several pages use.
import { badge, h, hasWords, say, sign, view, withView, worded } from "./shared.js";

const POLL_MILLISECONDS = 400;
const RETRY_MILLISECONDS = 1000;

const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);
export const address = (page, query) => withQuery(`#/${page}`, query);

export const reportAddress = (path, run) => withView(withQuery("console/report.html", { path, run }));
export const rankingAddress = (path, runs) =>
  withView(withQuery("console/ranking/report.html", [["path", path], ...runs.map(({ id }) => ["run", id])]));

/** A problem of the server's. In another language than English, the original follows what can be said of it. */
export function reasonOf({ code, detail, values = [], cause, leads = [say("seeEnglish")] }) {
  const english = typeof detail === "string" ? detail : JSON.stringify(detail);
  if (hasWords(code)) return say(code, ...values) + (cause ? `\n${reasonOf(cause)}` : "");
  return view.language === "en" ? english : [...leads.map(worded), say("englishText", english)].join("\n");
}

/** A warning that the server has in English alone. */
export const noteOf = (note) => reasonOf({ detail: note, leads: [say("noteInEnglish")] });

let isWaitingForServer = false;

/** Fetches, and after a failure waits for the server: `reconnect` is fired on the window when it is back. */
export async function reach(url, options) {
  try {
    return await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    if (!isWaitingForServer) waitForServer();
    throw Object.assign(new Error(say("noServer")), { code: "noServer" });
  }
}

async function waitForServer() {
  isWaitingForServer = true;
  do await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  while (!(await fetch("console/jobs").catch(() => null)));
  isWaitingForServer = false;
  dispatchEvent(new Event("reconnect"));
}

export async function ask(method, route, query, body, signal) {
  const content = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await reach(withQuery(`console/${route}`, query), { method, signal, ...content });
  const reply = await response.json().catch(() => ({ detail: `HTTP ${response.status}` }));
  if (response.status === 401) reply.code = "noToken";
  if (!response.ok) throw Object.assign(new Error(reasonOf(reply)), { code: reply.code });
  return reply;
}

/** Repeats `step` while it returns true and the reader stays on the page. */
export async function poll(signal, step) {
  do await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  while (!signal.aborted && (await step()));
}

/** A handler that shows its failure in `outlet`, and ignores a second press while it works. */
export function action(outlet, work) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy) return;
    const control = event.submitter ?? event.currentTarget;
    isBusy = true;
    control.setAttribute("aria-busy", true);
    outlet.replaceChildren();
    try {
      await work(event);
    } catch (error) {
      outlet.replaceChildren(notice("error", error.message));
    }
    isBusy = false;
    control.removeAttribute("aria-busy");
  };
}

export const fill = (node, ...content) => node.replaceChildren(...h("", content).childNodes);
export const outlet = () => h(".notices", { "aria-live": "polite" });
export const button = (label, onclick, attributes = {}, kind = "") => h(`button.button${kind}`, { type: "button", onclick, ...attributes }, label);
export const title = (text) => h("h1", { tabindex: -1 }, text);

export function notice(tone, ...content) {
  return h(`.notice.${tone}`, tone !== "warn" && sign(tone), h(".text", content));
}

export function when(time, withSeconds = false) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const clock = { hour: "2-digit", minute: "2-digit", second: withSeconds ? "2-digit" : undefined, hourCycle: "h23" };
  return date.toLocaleString(view.language, { year, month: "short", day: "numeric", ...clock });
}

export const runBadge = ({ problem, headline }) => (problem ? badge("error", say("damaged")) : badge(headline.tone, worded(headline.text)));

export const questionsLink = (path, label) => h("a.button", { href: address("questions", { path }) }, say(label));

/** Whether the scenario generates its dataset, and has not done so yet. */
export const awaitsQuestions = ({ generation }) => Boolean(generation) && !generation.has_dataset;

/** Another method is another judge. */
export const judgeName = ({ judge_model, judge_method }) =>
  (judge_model && judge_method === "compact" ? say("compactJudge", judge_model) : judge_model);

export function scenarioFacts(scenario) {
  return [
    say("someSamples", scenario.total_samples),
    say(scenario.mode),
    scenario.judge_model && say("judgedBy", judgeName(scenario)),
    !scenario.metrics.length && say("expectationsAlone"),
    scenario.fail_on === "regression" && say("failsOnRegression"),
  ].filter(Boolean).join(" · ");
}

/** Takes back the last change that the console saved in the scenario's file. */
export function undoButton({ path, undoable }, messages, redraw) {
  const undo = action(messages, async () => {
    await ask("POST", "undo", { path, revision: undoable.revision });
    await redraw({ focus: "start" });
  });
  return button(say("undo"), undo, { id: "undo", title: say("undoFields", undoable.fields.join(say("separator"))) });
}

// What has to be said beside a run's verdict, and beside its score.

export const runMarks = ({ marks = [] }) => marks.map(({ tone, text }) => h(`small.run-mark${tone === "warn" ? ".warn" : ""}`, worded(text)));
export const overruleMarks = ({ overrule_marks = [] }) => overrule_marks.map((mark) => h("small.overrule-mark", worded(mark)));
