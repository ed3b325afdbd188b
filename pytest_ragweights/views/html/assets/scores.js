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
