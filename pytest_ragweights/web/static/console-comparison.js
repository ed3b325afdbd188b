// Two runs side by side, with the regression gate's paired test where it applies.
import { address, ask, judgeName, notice, overruleMarks, reasonOf, reportAddress, runBadge, runMarks, title, when } from "./console-parts.js";
import { changeList, changeTitle, fallBadge, fallDetails, firstFew, fixed, h, lineItem, part, regressedBadge, say, signed, table, worded } from "./shared.js";

const FALLS_SHOWN_FIRST = 20;

export async function comparisonPage({ path, ...runs }) {
  const { name, before, after, means, comparison, reason } = await ask("GET", "comparison", { path, ...runs });
  const isTested = comparison?.scores.length > 0;
  return [
    h("a.link.back", { href: address("scenario", { path }) }, `← ${name}`),
    h(".heading", h("", title(say("comparison")), h("p.muted", say("comparisonIntro")))),
    h(".sides", side("earlier", path, before), side("later", path, after)),
    h(".notices", isTested ? finding(comparison) : notice("warn", h("b", say("notTested")), " ", reason ? reasonOf(reason) : worded(comparison.conclusion.text))),
    comparison?.statements.length > 0 && h("ul.panel.padded.reasons", comparison.statements.map((line) => lineItem(line))),
    comparison?.blame.length > 0 && h(".panel.padded.cause", { id: "cause" }, comparison.blame.map((words) => h("p.text", worded(words)))),
    isTested ? tested(comparison) : part("scores", say("meansAsRecorded"), changeTable("score", means, false)),
    comparison?.remarks.length > 0 && part("remarks", null, h(".panel.padded", comparison.remarks.map((remark) => h("p.text", worded(remark))))),
  ];
}

function side(label, path, run) {
  return h(".panel.side",
    h("p.eyebrow", `${say(label)} · ${when(run.started_at, true)}`),
    h(".score", h("b", fixed(run.weighted_score)), runBadge(run)),
    overruleMarks(run),
    runMarks(run),
    run.figures.map((figure) => h("small.run-mark.sentence", worded(figure))),
    h(".actions",
      h("small", [run.judge_model && say("judgedBy", judgeName(run)), run.git_commit?.slice(0, 7)].filter(Boolean).join(" · ")),
      h("span.gap"),
      h("a.link", { href: reportAddress(path, run.id) }, say("openReport"))));
}

function finding({ conclusion, scores: [overall], sensitivity }) {
  return notice(conclusion.tone, h("b", worded(conclusion.text)), conclusion.details.map((detail) => `\n${worded(detail)}`),
    "\n", [say("samplesCompared", overall.pairs), ...sensitivity.map(worded)].join(" "));
}

function tested({ scores, documents, falls, diffs, fallen, risen }) {
  const list = h("ul.panel.rows");
  const showAll = firstFew(list, falls, FALLS_SHOWN_FIRST, fallRow);
  const others = h("ul.panel.rows");
  const showOthers = firstFew(others, diffs, FALLS_SHOWN_FIRST, (diff) =>
    h("li.fall", h("b", diff.question), h("small", diff.sample_id), changeList(diff)));
  return [
    part("scores", say("sharedSamples"), changeTable("score", scores, true)),
    documents.length > 0 && part("documents", null, changeTable("document", documents, true)),
    falls.length > 0 && part("falls", say("fellAndRose", fallen, risen), list, showAll),
    diffs.length > 0 && part("otherChanges", null, others, showOthers),
  ];
}

function changeTable(subject, changes, isTested) {
  const headings = [subject, "earlier", "later", "change", ...(isTested ? ["interval", "samples"] : [])];
  const heading = (name) => h(name === "interval" ? "th.optional" : "th", { scope: "col" }, say(name));
  const rows = changes.map((change) => h("tr",
    h("th.wide", { scope: "row" }, changeTitle(change)),
    h("td", fixed(change.before)),
    h("td", fixed(change.after)),
    h("td", h("b", change.delta === null ? "–" : signed(change.delta)), change.regressed && [" ", regressedBadge()]),
    isTested && [h("td.muted.optional", change.interval.map(signed).join(" … ")), h("td.muted", String(change.pairs))]));
  return h(".panel.changes", table(say(subject), headings.map(heading), h("tbody", rows)));
}

function fallRow(fall) {
  return h("li.fall",
    h(".fall-head", h("b", fall.question), fallBadge(fall)),
    h("small", [fall.sample_id, fall.doc_name].filter(Boolean).join(" · ")),
    fallDetails(fall, say("earlier"), say("later")));
}
