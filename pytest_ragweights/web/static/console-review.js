// The review queue: a run's samples, led by those where a review could change the verdict.
import { address, ask, button, fill, notice, outlet, reportAddress, runBadge, title, when } from "./console-parts.js";
import { badge, firstFew, fixed, h, lineItem, metricTitle, say, worded } from "./shared.js";

const ROWS_AT_ONCE = 100;
const MOST_REMOVED = 50;
const LONGEST_NOTE = 2000;
const KEYS = [["A", "keyAgree"], ["O", "keyOverrule"], ["1–9", "keyMetric"], ["C", "keyClaim"], ["U", "keyUndo"], ["J K", "keyMove"]];

export const reviewLink = (path, run, kind = "link") => h(`a.${kind}`, { href: address("review", { path, run: run.id }) }, say("review"));

/** A value that the browser keeps over a reload or a restart of the server. */
function kept(storage, name, empty) {
  const get = () => JSON.parse(storage.getItem(name)) ?? empty;
  return { get, change: (changed) => storage.setItem(name, JSON.stringify(changed(get()))) };
}

export async function reviewPage({ path, run, sample: wanted }, { signal, redraw }) {
  const { name, file, recorded, now, unjudged, queue, changes, is_overtaken, stray_lapses } = await ask("GET", "review", { path, run });
  const removed = kept(localStorage, `ragweightsRemoved ${path}`, []); // decisions that can be restored
  const agreed = []; // the places in the queue
  const afterwards = []; // what was asked for during a request
  const standing = h(".panel.review-standing", { id: "standing", "aria-live": "polite" });
  const list = h("ol.review-queue", { "aria-label": say("reviewQueue") });
  const holder = h(".review-holder");
  const problems = outlet();
  let place = Math.max(0, queue.findIndex(({ id }) => id === wanted));
  let panel;
  let shown;
  let latest = now;
  let isBusy = false;

  /** One request at a time. Keys that are pressed meanwhile wait for it, as they are meant for what it shows. */
  async function working(work) {
    if (isBusy) return;
    isBusy = true;
    holder.setAttribute("aria-busy", true);
    problems.replaceChildren();
    try {
      await work();
    } catch (error) {
      afterwards.length = 0;
      problems.replaceChildren(notice("error", error.message));
      problems.scrollIntoView({ block: "nearest" });
    }
    isBusy = false;
    holder.removeAttribute("aria-busy");
    while (afterwards.length && !isBusy && !signal.aborted) afterwards.shift()();
  }

  function replay(event) {
    const form = holder.querySelector("form");
    if (form) typeInto(form, event);
    else press(event.key.toLowerCase());
  }

  async function open(next) {
    if (!queue[next]) return;
    const sample = await ask("GET", "review/sample", { path, run, sample: queue[next].id });
    if (signal.aborted) return;
    place = next;
    history.replaceState(null, "", address("review", { path, run, sample: sample.sample_id }));
    show(sample);
    if (holder.getBoundingClientRect().top < 0) holder.scrollIntoView();
  }

  const go = (next) => (isBusy ? afterwards.push(() => go(next)) : working(() => open(next)));

  async function send(sample, choice) {
    const reply = await ask("POST", "review/sample", { path, run, sample }, choice);
    const others = (all) => all.filter((old) => ![choice.decision, ...reply.removed].some((d) => JSON.stringify(d) === JSON.stringify(old)));
    removed.change((all) => [...reply.removed, ...others(all)].slice(0, MOST_REMOVED));
    return reply;
  }

  const draftsOf = (id) => kept(sessionStorage, `ragweightsDrafts ${JSON.stringify([path, run, id])}`, {});
  const decide = (choice, focus) => working(() => record(choice, focus));

  async function record({ row, ...choice }, focus) {
    const { id } = queue[place];
    const reply = await send(id, { revision: shown.revision, ...choice }).catch(async (error) => {
      if (error.code === "reviewConflict") await showOthersReview(id);
      throw error;
    });
    // The other drafts were begun on what this reviewer has just changed.
    draftsOf(id).change(({ [row]: _, ...others }) => renewed(others, reply.sample.revision));
    if (reply.now.verdict !== latest.verdict || reply.now.weighted_score !== latest.weighted_score) await renewReasons();
    latest = reply.now;
    show(reply.sample, focus);
    if (choice.action !== "agree") return;
    agreed.push(place);
    await open(queue.findIndex((entry, at) => at > place && entry.progress === "open"));
  }

  const renewed = (drafts, revision) => Object.fromEntries(Object.entries(drafts).map(([row, draft]) => [row, { ...draft, revision }]));

  async function showOthersReview(id) {
    const sample = await ask("GET", "review/sample", { path, run, sample: id });
    draftsOf(id).change((drafts) => renewed(drafts, sample.revision));
    await renewReasons();
    show(sample);
  }

  /** Takes back the agreement on this sample, or else the last one, which moved on to here. No overrule goes. */
  const undo = () => working(async () => {
    const last = agreed.at(-1);
    if (!shown.has_agreement && last !== undefined) await open(last);
    if (agreed.at(-1) === place) agreed.pop();
    if (shown.has_agreement) await record({ action: "withdraw_agreement" });
  });

  function strays() {
    const change = (sample, choice) => working(() => send(sample, choice).then(() => redraw()));
    const revisionOf = (id) => stray_lapses.find(({ lapse }) => lapse.sample_id === id)?.revision;
    const lapses = h(".notices");
    const more = firstFew(lapses, stray_lapses, 3, (stray) => lapseNotice(stray, (choice) => change(stray.lapse.sample_id, { revision: stray.revision, ...choice }), true));
    return h(".notices", { id: "strays" },
      stray_lapses.length > 0 && [lapses, more],
      removed.get().filter(({ sample_id }) => !queue.some(({ id }) => id === sample_id)).slice(0, 3).map((old) =>
        removedNotice(old, (choice) => change(old.sample_id, { revision: revisionOf(old.sample_id), ...choice }), true)));
  }

  /** Other samples may matter to the new verdict. The order stays, so that the reviewer keeps their place. */
  async function renewReasons() {
    const fresh = await ask("GET", "review", { path, run });
    const reasons = new Map(fresh.queue.map(({ id, reason }) => [id, reason]));
    latest = fresh.now;
    for (const entry of queue) entry.reason = reasons.get(entry.id);
  }

  function show(sample, focus) {
    const { sample_id: id, score, progress, lapsed } = (shown = sample);
    const { reason } = Object.assign(queue[place], { score, progress, has_lapsed: lapsed.length > 0 });
    const restorable = removed.get().filter(({ sample_id }) => sample_id === id);
    panel = samplePanel(sample, { reason, decide, undo, restorable, drafts: draftsOf(id) });
    holder.replaceChildren(panel.node);
    drawQueue();
    drawStanding();
    panel.focus(focus);
  }

  function drawQueue(most = Math.max(ROWS_AT_ONCE, list.querySelectorAll(".review-entry").length, place + 10)) {
    const rows = queue.slice(0, most).map((entry, at) => h("li", queueRow(entry, at === place, () => go(at))));
    fill(list, rows, queue.length > most && h("li", button(say("moreSamples", queue.length - most), () => drawQueue(most + 10 * ROWS_AT_ONCE))));
    const { offsetTop, offsetHeight } = rows[place];
    list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
  }

  function drawStanding() {
    const waiting = queue.filter(({ progress }) => progress === "open");
    const figure = (label, state, isOutdated) => h("", h("small", say(label)),
      h("p.actions", h("b", fixed(state.weighted_score)), isOutdated ? h("span.badge.warn", say("outOfDate")) : runBadge(state)));
    fill(standing,
      figure("asRecorded", recorded),
      figure("withOverrules", latest, changes.length > 0),
      h(".gap",
        h("p", say("reviewedOf", queue.length - waiting.length, queue.length), " · ", say("stillDecisive", waiting.filter(({ reason }) => reason).length)),
        h("small", [...latest.overrule_marks.map(worded), unjudged && say("cannotReview", unjudged)].filter(Boolean).join(" · "))));
  }

  function press(key) {
    const step = { j: 1, k: -1 }[key];
    if (step) go(place + step);
    return Boolean(step) || panel.press(key);
  }

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!panel || event.ctrlKey || event.metaKey || event.altKey) return;
    if (isBusy && !/^f\d/.test(key)) {
      if (!event.repeat) afterwards.push(() => replay(event));
      return event.preventDefault();
    }
    if (holder.querySelector("form")) return;
    if (event.repeat && !"jk".includes(key)) return; // a key that is held down must not agree with samples unread
    if (press(key)) event.preventDefault();
  }, { signal });

  if (queue.length) await open(place);
  else drawStanding();
  return [
    h("a.link.back", { href: address("scenario", { path }) }, `← ${name}`),
    h(".heading",
      h("", title(say("reviewTitle")), h("p.muted", when(recorded.started_at, true), " · ", say("savedIn"), " ", h("code", file))),
      h("a.button", { href: reportAddress(path, run) }, say("openReport"))),
    standing,
    h(".notices", { id: "outdated" },
      changes.length > 0 && notice("warn", say("reviewOutdated", changes.map((kind) => say(`changed_${kind}`)).join(say("separator")))),
      is_overtaken && notice("warn", say("reviewOvertaken"))),
    strays(),
    queue.length > 0 && h("p.review-keys", KEYS.map(([keys, label]) => h("span", keys.split(" ").map((key) => h("kbd", key)), say(label)))),
    problems,
    queue.length ? h(".review", h(".panel.review-side", list), holder) : h("section", h(".panel.empty", h("p", say("nothingToReview")))),
  ];
}

/** Does in a form what the key would have done, had the form been open when it was pressed. */
function typeInto(form, { key, shiftKey }) {
  const fields = [...form.querySelectorAll("input")];
  const next = fields[fields.indexOf(document.activeElement) + (shiftKey ? -1 : 1)];
  if ([...key].length === 1) document.execCommand("insertText", false, key);
  else if (key === "Backspace") document.execCommand("delete");
  else if (key === "Tab" && next) {
    next.focus();
    next.select();
  } else if (key === "Enter") form.requestSubmit();
  else form.onkeydown({ key });
}

function queueRow({ id, question, score, reason, has_lapsed, progress }, isCurrent, onclick) {
  return h("button.review-entry", { type: "button", onclick, "aria-current": isCurrent ? "true" : null, "data-progress": progress },
    h("span.clamp", question),
    h("b", fixed(score, 2)),
    h("small", id),
    h("span.actions",
      progress === "open" ? reason && h("small.review-reason", say(`why_${reason}`)) : h("span.badge.active", say(`progress_${progress}`)),
      has_lapsed && h("span.badge.warn", say("lapsedBadge"))));
}

// One sample under review: its texts, each score and claim, and the form that overrules one.

const goodness = ({ value, lowerIsBetter }) => (lowerIsBetter ? 1 - value : value);
// The best score, unless the judge gave that.
const likelyScore = (metric) => Number((goodness(metric) < 1) !== metric.lowerIsBetter);

const noticeWith = (id, words, label, onclick) =>
  notice("warn", id && [h("code", id), " "], words, " ", h("button.link", { type: "button", onclick }, say(label)));

const lapseNotice = ({ lapse, text }, decide, isNamed) =>
  noticeWith(isNamed && lapse.sample_id, [h("b", say("lapsedBadge")), " ", worded(text)], "withdraw", () => decide({ action: "withdraw", lapse }));

function removedNotice(decision, decide, isNamed) {
  const { sample_id, metric, claim, score, note } = decision;
  const words = say("removedDecision", `${metricTitle(metric)} · ${claim || fixed(score, 2)}`, note);
  return noticeWith(isNamed && sample_id, words, "restoreDecision", () => decide({ action: "restore", decision }));
}

/**
 * `decide(choice, focus)` records a choice. `drafts` keeps the forms that are not saved, by row.
 * `press(key)` says whether the key is one of the panel's.
 */
function samplePanel(sample, { reason, decide, undo, restorable, drafts }) {
  const review = { decide, drafts, revision: sample.revision };
  const passage = (label, text) => h("", h("h3", label), h("p.text.review-passage", text || h("span.muted", say("blank"))));
  const agree = () => decide({ action: "agree" });
  const heading = h("h2.text", { tabindex: -1 }, sample.question);
  const node = h("article.panel.review-sample", { "aria-label": sample.sample_id },
    h(".actions",
      h("code", sample.sample_id),
      sample.doc_name && h("small", sample.doc_name),
      sample.progress === "open" && reason && h("span.badge.warn", say(`why_${reason}`)),
      sample.progress !== "open" && h("span.badge.active", say(`progress_${sample.progress}`)),
      h("span.gap"),
      sample.has_agreement && button(say("undo"), undo),
      button(say(sample.progress === "overruled" ? "agreeWithRest" : "agree"), agree, { "aria-keyshortcuts": "A" }, ".primary")),
    sample.history.map(([role, text]) => h("p.muted.text", h("b", say(`turn_${role}`), say("colon")), text)),
    heading,
    sample.faults.length > 0 && h("ul.reasons.faults", sample.faults.map((line) => lineItem(line))),
    sample.lapsed.map((lapse) => lapseNotice(lapse, decide)),
    restorable.map((decision) => removedNotice(decision, decide)),
    h(".pair", passage(say("answer"), sample.answer), sample.ground_truth && passage(say("truth"), sample.ground_truth)),
    h(".review-evidence",
      h("", sample.metrics.map((metric, at) => metricBlock(metric, at, review))),
      h(".review-contexts", sample.contexts.map((text, at) => passage(say("context", at + 1), text)))));

  const starterOf = (at) => node.querySelector(`#overrule-${at}`);
  function press(key) {
    const claims = [...node.querySelectorAll(".review-claim .overrule")];
    const reviewable = sample.metrics.filter((metric) => metric.can_overrule);
    const weakest = reviewable.toSorted((a, b) => goodness(a) - goodness(b))[0];
    const chosen = document.activeElement.closest(".review-sample .overrule");
    const work = /^[1-9]$/.test(key) ? () => starterOf(key - 1)?.click() : {
      a: agree,
      u: undo,
      o: () => (chosen ?? starterOf(sample.metrics.indexOf(weakest))).click(),
      c: () => claims[(claims.indexOf(chosen) + 1) % claims.length]?.focus(),
    }[key];
    work?.();
    return Boolean(work);
  }
  function focus(id) {
    const unsaved = node.querySelector(`#${Object.keys(drafts.get()).at(-1)}`);
    if (unsaved) unsaved.click();
    else (document.getElementById(id) ?? heading).focus({ preventScroll: true });
  }
  return { node, press, focus };
}

function metricBlock(metric, at, review) {
  const { name, value, judge_value, reason, decision, claims } = metric;
  const field = () => h("label", say("yourScore"), h("input", {
    name: "score", type: "number", min: 0, max: 1, step: "any", required: "",
    value: decision?.decision === "overrule" ? value : likelyScore(metric),
  }));
  return h(".review-metric", { "data-metric": name },
    h(".review-row",
      h(".actions",
        metric.can_overrule && at < 9 && h("kbd", String(at + 1)),
        h("h3", metricTitle(name)),
        h("b.review-score", fixed(value, 2)),
        judge_value !== null && h("span.badge.active", say("overruledFrom", fixed(judge_value, 2))),
        decision?.decision === "agree" && h("span.badge.quiet", say("progress_agreed")),
        metric.lowerIsBetter && h("small", say("lowerIsBetter")),
        metric.can_overrule && controls(`overrule-${at}`, metricTitle(name), { metric: name }, decision, field, review)),
      reason && h("small.text", worded(reason)),
      decision?.note && h("p.text.review-note", decision.note)),
    [...Map.groupBy(claims, ({ rulings }) => worded(rulings[0].heading))].map(([heading, group]) => [
      h("h4", heading),
      group.map((claim) => claimRow(name, claim, `claim-${at}-${claims.indexOf(claim)}`, review)),
    ]));
}

function claimRow(metric, claim, id, review) {
  const { key, text, rulings: [judged], words, reason, decision } = claim;
  const verdict = (isSupported) => badge(isSupported ? "passed" : "failed", worded(words[Number(isSupported)]));
  const choice = { metric, claim: key, supported: decision?.supported ?? judged.tone !== "passed" };
  const field = () => h("p.actions", say("yourVerdict"), verdict(choice.supported));
  return h(".review-row.review-claim",
    h("p.text", worded(text)),
    h(".actions",
      verdict(decision?.supported ?? judged.tone === "passed"),
      decision && h("span.badge.active", say("overruledFrom", judged.word)),
      controls(id, worded(text), choice, decision, field, review)),
    reason && h("small.text", reason),
    decision && h("p.text.review-note", decision.note));
}

/** The buttons that open a row's form, and that withdraw its decision. */
function controls(id, subject, choice, decision, field, { decide, drafts, revision }) {
  const start = h("button.link.overrule", { type: "button", id, "aria-label": say("overruleNamed", subject) }, say(decision?.decision === "overrule" ? "editOverrule" : "overrule"));
  start.onclick = () => {
    const draft = drafts.get()[id];
    // A draft is saved over what its writer saw, and not over what has come since.
    const seen = draft?.revision ?? revision;
    const note = h("input", { id: "review-note", name: "note", required: "", pattern: ".*\\S.*", maxlength: LONGEST_NOTE, autocomplete: "off", value: draft?.note ?? decision?.note });
    const close = () => {
      drafts.change(({ [id]: _, ...others }) => others);
      form.remove();
      start.focus();
    };
    const form = h("form.review-form", {
      oninput: () => drafts.change((all) => ({ ...all, [id]: { note: note.value, score: form.elements.score?.value, revision: seen } })),
      onkeydown: ({ key, isComposing }) => {
        if (key === "Escape" && !isComposing) close();
      },
      onsubmit: (event) => {
        event.preventDefault();
        decide({ action: "overrule", row: id, revision: seen, ...choice, note: note.value, score: form.elements.score?.valueAsNumber }, choice.claim && id);
      },
    }, field(), h("label.gap", say("yourNote"), note), h(".actions", h("button.button.primary", say("saveOverrule")), button(say("cancel"), close)));
    start.closest(".review-sample").querySelector("form")?.remove();
    start.closest(".review-row").append(form);
    if (draft?.score !== undefined) form.elements.score.value = draft.score;
    const first = draft ? note : form.querySelector("input");
    first.focus();
    if (draft) note.setSelectionRange(note.value.length, note.value.length);
    else first.select();
  };
  const withdraw = () => decide({ action: "withdraw", metric: choice.metric, claim: choice.claim }, id);
  return h("span.actions.review-controls", decision && h("button.link", { type: "button", onclick: withdraw }, say("withdraw")), start);
}
