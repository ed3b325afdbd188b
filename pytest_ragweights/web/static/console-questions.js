// The questions generated from a scenario's documents: write them, and read each beside its quote.
import { jobPanel } from "./console-job.js";
import { modelsSection } from "./console-models.js";
import { action, address, ask, button, fill, noteOf, notice, outlet, reasonOf, title } from "./console-parts.js";
import { h, part, say, sayIfAny, worded } from "./shared.js";

const ROWS_AT_ONCE = 100;

export async function questionsPage({ path }, { signal, redraw }) {
  const job = (await ask("GET", "jobs")).find((other) => other.path === path);
  const panel = job && (job.is_active || job.kind === "generation") && (await jobPanel(job, signal, redraw));
  const set = await ask("GET", "generation", { path });
  const { generation, rows } = set;
  const problems = outlet();
  const start = action(problems, async () => {
    await ask("POST", "jobs/generation", { path });
    await redraw({ focus: "cancel" });
  });
  const warnings = [generation?.missing && reasonOf(generation.missing), ...set.notices.map(worded), ...set.warnings.map(noteOf)];
  return [
    h("a.link.back", { href: address("scenario", { path }) }, `← ${set.name}`),
    h(".heading",
      h("", title(say("generatedQuestions")), h("p.muted", h("code", set.dataset), ` · ${say("someQuestions", rows.length)} · ${say("someDocuments", set.documents)}`)),
      button(say(rows.length ? "updateQuestions" : "generate"), start, { id: "start", disabled: job?.is_active ? "" : null }, ".primary")),
    problems,
    h(".notices", warnings.filter(Boolean).map((warning) => notice("warn", warning))),
    panel,
    await modelsSection({ path, revision: set.revision, undoable: set.undoable, generation }, redraw),
    rows.length ? rowsSection(rows) : h("section", h(".panel.empty", h("p", say("noQuestionsYet")))),
  ];
}

function rowsSection(rows) {
  const list = h("ul.panel.rows");
  const more = h(".actions.more-questions");
  const search = h("input", { type: "search", id: "find-question", "data-kept": "", "aria-label": say("findQuestion"), placeholder: say("findQuestion"), oninput: () => draw(ROWS_AT_ONCE) });
  const ordered = [...rows.filter((row) => row.stale), ...rows.filter((row) => !row.stale)];

  function draw(most) {
    const wanted = search.value.trim().toLowerCase();
    const words = (row) => [row.sample_id, row.question, row.ground_truth, row.doc_name, kindName(row.kind), ...row.quotes.map(({ text }) => text)];
    const found = ordered.filter((row) => words(row).join("\n").toLowerCase().includes(wanted));
    fill(list, found.length ? found.slice(0, most).map(questionRow) : h("li.muted", say("noQuestionFound")));
    fill(more, found.length > most && button(say("moreQuestions", found.length - most), () => draw(most + 10 * ROWS_AT_ONCE)));
  }

  draw(ROWS_AT_ONCE);
  return part("questionRows", say("questionRowsIntro"), search, list, more);
}

const kindName = (kind) => sayIfAny(`questionKind_${kind}`) || kind;

function questionRow({ sample_id, question, ground_truth, doc_name, kind, quotes, history, origin, stale }) {
  const [asked, answered] = history;
  const place = (location) => location.replace(/^(page|line) (\d+)$/, (_, unit, number) => say(`at_${unit}`, number));
  return h("li.generated",
    h(".actions",
      kind && h("span.badge.quiet", kindName(kind)),
      stale && h("span.badge.warn", say(`stale_${stale}`)),
      origin !== "generated" && h("span.badge.active", say(`origin_${origin}`)),
      h("span.gap"),
      h("code.muted", sample_id)),
    h("",
      asked && h("p.muted", say("askedBefore", asked), h("br"), say("answeredBefore", answered)),
      h("h3", question),
      h("p", ground_truth)),
    h("", quotes.length
      ? quotes.map(({ text, location }) => h("figure", h("blockquote", text), h("figcaption", [doc_name, place(location)].filter(Boolean).join(" · "))))
      : h("small", doc_name)));
}
