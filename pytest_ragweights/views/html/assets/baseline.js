// The run against its baselines: what changed, why, and every sample that fell.
const isWorse = comparisons.some(({ regressed }) => regressed);

const baselineSections = () => comparisons.map(baselineSection);

function baselineSection(comparison) {
  const { name, source, isProvisional, sensitivity, scores, causes, remarks } = comparison;
  const intro = [
    source && say("against", source),
    say(name === "accepted" ? "acceptedIntro" : isProvisional ? "provisionalIntro" : "baselineIntro"),
    ...sensitivity.map(worded),
  ];
  return section(name, intro.filter(Boolean).join(" "),
    scores.length > 0 && changeTable(comparison),
    causes.length > 0 && [h("h3", say("fallCauses")), fallCauses(name, causes)],
    fallList(name, comparison),
    diffList(comparison),
    remarks.map((remark) => h("p.footnote", worded(remark))));
}

function changeTable({ name, scores, documents }) {
  const body = h("tbody");
  const rows = [...scores, ...documents];
  const few = scores.length + documents.filter((change) => change.regressed).length + 3;
  const reach = rows.reduce((most, { delta, interval }) => Math.max(most, ...[delta, ...interval].map(Math.abs)), 0.05);
  const more = firstFew(body, rows, few, (change) => h("tr",
    h("th", { scope: "row" },
      change.doc_name === null
        ? changeTitle(change)
        : link(changeTitle(change), () => showSamples(change.is_group ? { column: change.doc_name.split("=")[0], value: change.doc_name.replace(/.*?=/, "") } : { document: change.doc_name }))),
    h("td.number.muted", count(change.pairs)),
    h("td.number", fixed(change.before)),
    h("td.number", fixed(change.after)),
    h("td.number", h("b", signed(change.delta))),
    h("td.number.muted.optional", change.interval.includes(null) ? "–" : change.interval.map(signed).join(" … ")),
    h("td.optional", intervalPlot(change, reach)),
    h("td.finding", change.regressed ? regressedBadge() : change.remark && h("small", worded(change.remark)))));
  const headings = [
    h("th", say("score")),
    ["samples", "before", "after", "change"].map((key) => h("th.number", say(key))),
    h("th.number.optional", say("interval")),
    h("td.optional"),
    h("th.finding", say("result")),
  ];
  return [h(".panel.change-table", table(say(name), headings, body), more), h("p.footnote", say("sharedBudget"))];
}

/** The change as a dot on its interval, with no change in the middle and `reach` at either end. */
function intervalPlot({ delta, interval: [low, high], regressed }, reach) {
  const at = (value) => percent(0.5 + value / reach / 2);
  return h(`.interval.${regressed ? "failed" : "unchecked"}`,
    { "aria-hidden": true, "--from": at(low ?? -reach), "--at": at(delta), "--to": at(high ?? reach) }, h("i"), h("u"));
}

function fallCauses(name, causes) {
  const total = causes.reduce((sum, { cost }) => sum + cost, 0);
  return h(".panel.causes", causes.map(({ cause, cost, weak }, place) =>
    causeEntry({ cause, cost, weak }, place, total,
      h("dt", say("samples")),
      h("dd", link(say("seeSamples", weak), () => showSamples({ subset: `${name}:${cause}` }))))));
}

/** What asking again made of a fall from the baseline. */
const fallMark = (name, sample) => (name === "baseline" ? sample.fallMark : undefined);

function fallList(name, comparison) {
  const fallen = subsets.get(name)?.samples;
  if (!fallen) return null;
  const list = h("ul.falls");
  const more = firstFew(list, fallen, 3, (sample) => {
    const fall = sample.falls[name];
    return h("li.fall",
      h(".fall-head", link(sample.question || sample.id, () => openSample(fallen, fallen.indexOf(sample))), fall && fallBadge(fall, fallMark(name, sample))),
      h("small", [sample.id, sample.document].filter(Boolean).join(" · ")),
      fallMark(name, sample)?.details.map((words) => h("p.fall-cause.sentence", worded(words))),
      fall && fallDetails(fall, say("before"), say("after")));
  });
  const others = fallen.length - comparison.fallen;
  return [
    h("h3", say("falls")),
    h("p.toolbar.muted",
      h("span", say("fellAndRose", comparison.fallen, comparison.risen), others > 0 && [" ", say("fellOtherwise", others)]),
      link(say("listFallen"), () => showSamples({ subset: name }))),
    h(".panel", list, more),
  ];
}

/** The samples that changed and did not fall. */
function diffList({ diffs }) {
  if (!diffs.length) return null;
  const changed = diffs.map((diff) => samplesById.get(diff.sample_id));
  const list = h("ul.falls");
  const more = firstFew(list, diffs, 3, (diff) => h("li.fall",
    h(".fall-head", link(diff.question || diff.sample_id, () => openSample(changed, diffs.indexOf(diff)))),
    h("small", diff.sample_id),
    changeList(diff)));
  return [h("h3", say("otherChanges")), h(".panel.diffs", list, more)];
}
