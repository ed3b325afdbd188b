// The weights panel: a row for each metric and document, beside what the latest run would come to.
import { action, ask, button, fill, notice, outlet, overruleMarks, reasonOf, runBadge, runMarks, undoButton, when } from "./console-parts.js";
import { badge, fixed, h, lineItem, metricTitle, part, say, signed } from "./shared.js";

const PAUSE_MILLISECONDS = 120;
const SLIDER_END = 5;

// Unsaved edits by scenario, so that they outlive a change of page or language.
const drafts = new Map();
let savedJustNow;

export const hasUnsavedWeights = (path) => drafts.has(path);
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

const nameOf = (row) => row.name.trim().normalize();
const isWeight = (text) => text !== "" && Number.isFinite(Number(text)) && Number(text) >= 0;
const pairs = (rows) => rows.filter(nameOf).map((row) => [nameOf(row), isWeight(row.weight) ? Number(row.weight) : null]);
const asText = (draft) => JSON.stringify([pairs(draft.metrics), pairs(draft.documents)]);
const asBody = (draft) => ({
  metric_weights: Object.fromEntries(pairs(draft.metrics)),
  doc_weights: Object.fromEntries(pairs(draft.documents)),
  renamed: Object.fromEntries(draft.documents.filter((row) => row.savedName && nameOf(row)).map((row) => [row.savedName, nameOf(row)])),
});

function savedDraft({ metrics, doc_weights, revision }) {
  const rows = (some) => some.map(([name, weight]) => ({ name, savedName: name, weight: String(weight) }));
  const draft = { revision, metrics: rows(metrics.map(({ name, weight }) => [name, weight])), documents: rows(doc_weights) };
  return { ...draft, origin: asText(draft) };
}

function problemOf({ metrics, documents }) {
  if (![...metrics, ...documents].every((row) => isWeight(row.weight))) return say("badWeight");
  if (metrics.length && !metrics.some((row) => Number(row.weight))) return say("noMetricCounts");
  if (documents.some((row) => !nameOf(row) && Number(row.weight) !== 1)) return say("unnamedDocument");
  const repeated = pairs(documents).map(([name]) => name).find((name, place, names) => names.indexOf(name) < place);
  return repeated && say("repeatedDocument", repeated);
}

export function weightsSection(scenario, signal, redraw) {
  const { path } = scenario;
  const saved = savedDraft(scenario);
  const draft = drafts.get(path) ?? saved;
  // The file may have changed elsewhere, as when a profile is applied, and its weights not.
  if (draft.origin === saved.origin) draft.revision = saved.revision;

  const messages = outlet();
  const result = h(".panel.preview", { id: "preview", "aria-live": "polite" });
  const lowerIsBetter = scenario.metrics.filter((metric) => !metric.higher_is_better).map(({ name }) => name);
  const rubrics = new Map(Object.entries(scenario.rubrics));
  const metricRows = draft.metrics.map((row, place) => metricRow(row, `metric-${place}`, changed, lowerIsBetter.includes(row.name), rubrics.get(row.name)));
  const documentList = h(".weight-rows");
  const offers = h("datalist", { id: "documents-offered" });
  const save = h("button.button.primary", { id: "save" }, say("save"));
  const discard = button(say("discard"), () => drafts.delete(path) && redraw({ focus: "metric-0" }));
  const undo = scenario.undoable?.fields.every((field) => field.endsWith("_weights")) && undoButton(scenario, messages, redraw);
  const unsaved = h("small", say("unsaved"));
  const add = button(say("addDocument"), () => {
    draft.documents.push({ name: "", weight: "1" });
    drawDocuments();
    documentList.lastChild.querySelector("input").focus();
  }, { id: "add-document" });
  let documentRows, timer, inFlight, asked = 0;

  function drawDocuments() {
    documentRows = draft.documents.map((row, place) => documentRow(row, `document-${place}`, changed, () => {
      draft.documents.splice(place, 1);
      drawDocuments();
      add.focus();
    }));
    fill(documentList, documentRows.map(({ node }) => node));
    changed();
  }

  function changed() {
    const isEdited = asText(draft) !== draft.origin;
    isEdited ? drafts.set(path, draft) : drafts.delete(path);
    unsaved.hidden = discard.hidden = !isEdited;
    if (undo) undo.hidden = isEdited;
    const listed = new Set(draft.documents.map(nameOf));
    fill(offers, scenario.documents.filter(([name]) => !listed.has(name))
      .map(([name, samples]) => h("option", { value: name }, say("someSamples", samples))));
    const problem = problemOf(draft);
    const total = draft.metrics.reduce((sum, row) => sum + Number(row.weight), 0);
    metricRows.forEach((row) => row.showShare(problem ? null : total));
    showProblem(problem);
    clearTimeout(timer);
    asked += 1;
    if (!problem) timer = setTimeout(recompute, asked > 1 ? PAUSE_MILLISECONDS : 0, asked);
  }

  function showProblem(problem) {
    save.disabled = Boolean(problem) || !drafts.has(path);
    if (problem || drafts.has(path)) fill(messages, problem && notice("failed", problem));
    result.setAttribute("aria-busy", !problem);
    if (problem) fill(result, h("p.muted", say("mendWeights")));
  }

  async function recompute(turn) {
    await inFlight; // a large run takes a while, and each keystroke would add to the server's work
    if (signal.aborted || turn !== asked) return;
    inFlight = ask("POST", "preview", { path }, asBody(draft)).catch((error) => ({ fault: error.message }));
    const reply = await inFlight;
    if (turn !== asked) return;
    if (reply.problem) return showProblem(reasonOf(reply.problem));
    if (reply.fault) {
      fill(result, h("h3", say("weighted_score")), h(".notices", notice("error", reply.fault)));
      return result.setAttribute("aria-busy", false);
    }
    const counts = new Map(Object.entries(reply.samples_by_entry));
    const means = new Map(Object.entries(reply.outcome?.metric_means ?? {}));
    documentRows.forEach((row) => row.showSamples(counts));
    metricRows.forEach((row) => row.showMean(means));
    fill(result, previewContent(reply));
    result.setAttribute("aria-busy", false);
  }

  const onsubmit = action(messages, async () => {
    const origin = asText(draft);
    const names = draft.documents.map((row) => [row, nameOf(row)]);
    const { patched, revision } = await ask("PUT", "weights", { path, revision: draft.revision }, asBody(draft));
    // The form stays open until the page is drawn again. What is typed meanwhile edits the saved file.
    Object.assign(draft, { origin, revision });
    for (const [row, name] of names) row.savedName = name;
    changed();
    savedJustNow = say("savedFields", Object.keys(patched).join(say("separator")), path);
    await redraw({ focus: "start" });
  });
  if (savedJustNow) fill(messages, notice("passed", savedJustNow));
  savedJustNow = undefined;
  drawDocuments();
  if (draft.origin !== saved.origin) fill(messages, notice("warn", say("stale")));

  const hasDocuments = scenario.documents.length > 0 || draft.documents.length > 0;
  return part("weights", say("weightsIntro"), h(".weights",
    h("form.panel.editor", { onsubmit, novalidate: "" },
      metricRows.length
        ? h(".weight-head", h("h3", say("metrics")), h("small", say("weight")), h("small", say("shareAndMean")))
        : h("p.muted.no-metrics", say("noMetricsToWeigh")),
      h(".weight-rows", metricRows.map(({ node }) => node)),
      h(".weight-head", h("h3", say("documents")), h("small", say(hasDocuments ? "othersWeighOne" : "noDocuments"))),
      documentList,
      offers,
      h(".actions", hasDocuments && add, h("span.gap"), unsaved, undo, discard, save),
      messages),
    result));
}

/** A number to type and a slider to drag, which follow each other. */
function weightControls(row, id, label, changed) {
  const box = h("input.weight", { id, type: "number", min: 0, step: "any", "aria-label": label, value: row.weight });
  // The box serves the keyboard and screen readers alone.
  const range = { type: "range", min: 0, max: Math.max(SLIDER_END, Number(row.weight) || 0), step: 0.25, value: row.weight };
  const slider = h("input", { ...range, tabindex: -1, "aria-hidden": true });
  const follow = (other) => ({ target }) => {
    if (Number(target.value) > Number(slider.max)) slider.max = target.value;
    other.value = row.weight = target.value;
    box.setAttribute("aria-invalid", !isWeight(row.weight));
    changed();
  };
  box.oninput = follow(slider);
  slider.oninput = follow(box);
  return [slider, box];
}

function metricRow(row, id, changed, isLowerBetter, rubric) {
  const share = h("span");
  const mean = h("span");
  const name = metricTitle(row.name);
  return {
    node: h(".weight-row",
      h("label", { for: id, title: row.name }, name, isLowerBetter && h("small", say("lowerIsBetter")), rubric && h("small", rubric)),
      weightControls(row, id, say("weightOf", name), changed),
      h("small.effect", share, mean)),
    showShare: (total) => (share.textContent = total ? `${Math.round((100 * Number(row.weight)) / total)}%` : "–"),
    showMean: (means) => (mean.textContent = fixed(means.get(row.name) ?? null)),
  };
}

function documentRow(row, id, changed, remove) {
  const samples = h("span");
  const name = h("input", { id: `${id}-name`, list: "documents-offered", value: row.name, autocomplete: "off", placeholder: say("nameOrPattern"), "aria-label": say("document") });
  const [slider, box] = weightControls(row, id, "", changed);
  const cross = h("button.icon", { type: "button", onclick: remove }, "✕");
  const label = () => {
    box.setAttribute("aria-label", say("weightOf", nameOf(row) || say("document")));
    cross.setAttribute("aria-label", say("removeNamed", nameOf(row) || say("document")));
  };
  name.oninput = () => {
    row.name = name.value;
    label();
    changed();
  };
  label();
  return {
    node: h(".weight-row", name, slider, box, h("small.effect", samples, cross)),
    showSamples(counts) {
      const count = counts.get(nameOf(row));
      samples.textContent = count === undefined ? "" : count ? say("someSamples", count) : say("matchesNothing");
      samples.className = count === 0 ? "unmatched" : "";
    },
  };
}

// What the latest run comes to under the weights being edited. The server does all the arithmetic.

function previewContent({ outcome, run_problem }) {
  if (run_problem) return [h("h3", say("weighted_score")), h(".notices", notice("error", reasonOf(run_problem)))];
  if (!outcome) return [h("h3", say("weighted_score")), h("p.muted", say("runOnce"))];
  const { recorded, weighted_score: score, threshold, is_short: isShort, unconfirmed, first_error } = outcome;
  const delta = score === null || recorded.weighted_score === null ? 0 : score - recorded.weighted_score;
  const changes = outcome.changes.map((kind) => say(`changed_${kind}`)).join(say("separator"));
  return h(outcome.is_outdated ? ".outdated" : "",
    h("h3", say("weighted_score")),
    h(".notices", outcome.is_outdated && notice("warn", say("outdated", changes))),
    h(".score", h("b", fixed(score)), Math.abs(delta) >= 0.0005 && h("span.muted", signed(delta)),
      outcome.is_outdated ? h("span.badge.warn", say("outOfDate")) : runBadge(outcome)),
    h(`.meter.${isShort ? "failed" : "passed"}`, h("i", { "--share": `${100 * (score ?? 0)}%` }), threshold !== null && h("u", { "--share": `${100 * threshold}%` })),
    h("p", h("small", threshold === null ? say(outcome.fails_on_regression ? "heldToBaseline" : "noThreshold") : say("needs", `≥ ${threshold}`))),
    overruleMarks(outcome),
    runMarks(outcome),
    h("ul.reasons", [
      ...outcome.reasons,
      unconfirmed > 0 && { tone: "warn", text: say("wouldBeAskedAgain", unconfirmed) },
      first_error && { tone: "error", text: reasonOf(first_error) },
    ].map((line) => line && lineItem(line))),
    outcome.flipped > 0 && h("p.flips",
      h("small", say("flipped", outcome.flipped)),
      outcome.flips.map((flip) => badge(flip.outcome, flip.id))),
    h(".notices", !outcome.is_newest && notice("warn", say("laterRunErred"))),
    h("p.footnote",
      say("recorded", when(recorded.started_at), fixed(recorded.weighted_score), say(recorded.verdict)),
      outcome.is_smoke_check && [h("br"), say("smokeCheck")]));
}
