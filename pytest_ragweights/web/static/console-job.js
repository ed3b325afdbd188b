// A run or a generation that the console started: its progress, its log, and the way to stop it.
import { action, ask, button, fill, notice, outlet, poll, reportAddress, runBadge } from "./console-parts.js";
import { badge, h, say } from "./shared.js";

/** Whether the job is the scenario's latest word. A later run from the command line overtakes it. */
export const isLatest = (job, runs) => Boolean(job) && (job.is_active || (job.kind === "run" && job.newest_run === (runs.find((run) => !run.settings)?.id ?? null)));

/** Its run's headline, and how its process stands unless that says it all. */
export function jobBadges(job) {
  const { state, is_active, headline, exit_code } = job;
  if (is_active) return h("span.badge.active", h("i.spinner"), say(state));
  if (state === "finished") return headline ? runBadge(job) : badge("passed", say("generated"));
  if (state !== "error") return h("span.badge.warn", say(state));
  return [headline && runBadge(job), badge("error", exit_code ? say("exitedWith", exit_code) : say("error"))];
}

export async function jobPanel({ id, path, kind, is_active }, signal, redraw) {
  const isRun = kind === "run";
  const logName = say(isRun ? "log" : "generationLog");
  const problems = outlet();
  const state = h("span.actions", { role: "status" });
  const count = h("span.muted");
  const bar = h("progress", { "aria-label": say("progress") });
  const dropped = h("small");
  const log = h("pre.log", { tabindex: 0, role: "group", "aria-label": logName });
  let job = { seen: 0 };

  async function update() {
    const previous = job;
    job = await ask("GET", `jobs/${id}`, { seen: job.seen });
    if (job.state !== previous.state) fill(state, jobBadges(job));
    count.textContent = job.total ? (isRun ? say("itemsDone", job.done, job.total) : say("questionsDone", job.done, job.total)) : "";
    if (job.total) Object.assign(bar, { max: job.total, value: job.done });
    dropped.textContent = job.dropped ? say("linesDropped", job.dropped) : "";
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
    log.append(...job.lines.map((line) => `${line}\n`));
    while (log.childNodes.length > job.seen - job.dropped) log.firstChild.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  await update();
  if (is_active) {
    poll(signal, async () => {
      try {
        await update();
      } catch (error) {
        // The page is drawn again when the server is back.
        if (error.code === "noJob" && !signal.aborted) redraw();
        else fill(problems, notice("error", error.message));
        return false;
      }
      if (!job.is_active && !signal.aborted) redraw(document.activeElement.id === "cancel" ? { focus: "start" } : {});
      return job.is_active;
    });
  }
  const cancel = action(problems, () => ask("POST", `jobs/${id}/cancel`));
  // It has a size only once it is on the page and open.
  new ResizeObserver(() => (log.scrollTop = log.scrollHeight)).observe(log);
  return h(`.panel.job.job-${kind}`, { id: "job" },
    h(".job-head",
      state,
      count,
      is_active && [bar, button(say("cancel"), cancel, { id: "cancel" })],
      !is_active && job.run && h("a.link", { href: reportAddress(path, job.run) }, say("openReport"))),
    problems,
    h("details", { open: is_active || !isRun || [job.state, job.verdict].includes("error") ? "" : null }, h("summary", logName), dropped, log));
}
