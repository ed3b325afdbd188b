// The top of the report: the verdict, its reasons, where to look first, and the scores.
function verdictPanel() {
  const started = new Date(run.started_at).toLocaleString(view.language, { dateStyle: "medium", timeStyle: "short" });
  const { headline, caveats, lead } = data;
  const item = (line) => lineItem(line, linked);
  const reasons = h("ul.reasons");
  const more = firstFew(reasons, data.reasons, 6, (line) => item({ ...line, section: "" }));
  return h(`header.panel.verdict.${headline.tone}`,
    h(".verdict-main",
      h("p.eyebrow", say("report"), " · ", started),
      h(".verdict-title", h("h1", run.scenario_name), badge(headline.tone, worded(headline.text))),
      reasons, more,
      caveats.length > 0 && h("ul.reasons.caveats", caveats.map(item))),
    tally(),
    h(".verdict-foot",
      lead.length > 0 && h(".lead", lead.map((line) => h("p.text", linked(worded(line.text), line)))),
      h("p.judge", say("judge"), say("colon"), h("b", run.judge_model ?? say("noJudge")),
        run.keyless_version && [" ", h("span.badge.warn", say("smoke")), " ", say("smokeNote")])));
}

function tally() {
  const { total_samples } = run.counts;
  return h(".tally",
    h("p", h("b", count(total_samples)), " ", say("sampleCount", total_samples)),
    h(".stack", { "aria-hidden": true }, data.tally.map(([name, number]) => h(`i.${name}`, { "--share": number }))),
    h("ul", data.tally.map(([name, number]) => h("li",
      sign(name),
      samples.some(({ outcome }) => outcome === name) ? link(say(name), () => showSamples({ outcome: name })) : say(name),
      h("b", count(number))))));
}

function notices() {
  const notice = (kind, title, ...body) => h(`.notice.${kind}`, h("b", title), h("", body));
  const { invalid_samples } = run.counts;
  const errors = h("ul");
  const more = firstFew(errors, data.errors, 3, ([text, times]) => h("li.text", times > 1 && `${times} × `, text));
  return h(".notices",
    invalid_samples > 0 && notice("error", say("errors", invalid_samples), errors, more),
    data.notes.map((note) => notice("warn", say("note"), h("span.text", note))));
}

// A card for the weighted score, for each metric, and for the run's other figures.

function scoresSection() {
  // Columns, and the rows that the weighted score spans: whichever leaves the fewest gaps.
  const gaps = ([across, down]) => (across - ((columns.length + down - 1) % across)) % across;
  const [across, down] = columns.length <= 4
    ? [columns.length, 1]
    : [[4, 2], [4, 1], [3, 2], [3, 1]].sort((a, b) => gaps(a) - gaps(b))[0];
  return section("scores", say("scoresIntro"), h(".cards", { "--across": across, "--down": down }, columns.map(scoreCard)));
}

function scoreCard(column) {
  const { name, mean, threshold, source, needs, outcome, remarks } = column;
  return h(`article.panel.card.${outcome ?? "unchecked"}`, { "data-metric": name },
    h(".card-head",
      h("h3", { title: name }, metricTitle(name)),
      column.weight !== null && h("small", say("weighs", String(column.weight)))),
    h("small", column.rubric ?? sayIfAny(`metricAsks_${name}`)),
    h(".card-value", { title: source && worded(source) }, h("b", fixed(mean)), outcome ? checkBadge({ tone: outcome, text: needs }) : h("small", worded(needs))),
    h(".gauge", { "aria-hidden": true },
      h("i", { "--share": percent(mean ?? 0) }),
      threshold !== null && h("u", { "--share": percent(threshold) })),
    column.changes.map(({ tone, text, details }) => [
      h("p.delta", h("span", worded(text)), tone === "failed" && regressedBadge()),
      details.map((detail) => h("small", worded(detail))),
    ]),
    remarks.length > 0 && h("small", remarks.map(worded).join(" · ")),
    histogram(column.bins));
}

function figuresSection(name) {
  const card = ({ title, value, remark, budget }) => h(`article.panel.figure.${budget?.tone ?? "unchecked"}`,
    h("h3", worded(title)),
    h("p.figure-value", h("b", worded(value)), budget && checkBadge(budget)),
    remark && h("p.muted.sentence", linked(worded(remark.text), remark)));
  return data.cards[name].length > 0 && section(name, null, h(".figures", data.cards[name].map(card)));
}

function histogram(bins) {
  const edge = (place) => fixed(place / bins.length, 1);
  const labels = bins.map((number, place) => say("bin", number, edge(place), edge(place + 1)));
  const label = say("distribution") + say("colon") + labels.filter((_, place) => bins[place]).join("; ");
  const tallest = Math.max(1, ...bins);
  return h(".histogram", { role: "img", "aria-label": label },
    h(".bars", bins.map((number, place) => h("span", { title: labels[place] },
      number > 0 && h("i", { "--share": percent(number / tallest), "data-count": number })))),
    h(".axis", h("span", "0"), h("span", "0.5"), h("span", "1")));
}
