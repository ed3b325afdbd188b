// Puts the page of a sweep together. The address presets it: #lang=zh&theme=dark&sample=q017.
function conclusionPanel() {
  const { tone, brief, details } = data.conclusion;
  return h(`.panel.conclusion.${tone}`,
    h("p.eyebrow", `${ranking.scenario_name} · ${say("variantsCompared", variants.length)}`),
    h("h1", worded(brief)),
    [...details, ...data.tie_breaks].map((sentence) => h("p.sentence", worded(sentence))));
}

const rankingNotices = () => h(".notices", data.warnings.map(({ tone, text }) => h(`.notice.${tone}`, h("p.text", worded(text)))));

function reportLink({ report, number, run_id }) {
  return h("b", report ? h("a.link", { href: withView(report), title: say("ownReport", run_id) }, `#${number}`) : `#${number}`);
}

function rankingPart() {
  const cell = (variant, [name, , cells]) =>
    h("td.number", h(name === "weighted_score" ? "b" : "span", worded(cells[variant.place]) || "–"), Object.hasOwn(variant.remarks, name) && variant.remarks[name].map((words) => h("small", worded(words))));
  const settings = (variant) => keys.map(({ key, name }, at) =>
    variant.values[at] !== null && h("span.clamp", { title: `${key}=${variant.values[at]}` }, h("span.muted", `${name} `), variant.values[at]));
  const rows = variants.map((variant) => h("tr",
    h("th", { scope: "row" }, h(".variant", reportLink(variant), h("", variant.values.some((v) => v !== null) ? settings(variant) : variant.run_id))),
    h("td", h(`span.badge.${TONES[variant.standing]}.is-${variant.standing}`, say(`standing_${variant.standing}`))),
    data.columns.map((column) => cell(variant, column)),
    h("td.number", variant.verdict ? say(variant.verdict) : "–")));
  const headings = [
    ...["variant", "standing"].map((name) => h("th", { scope: "col" }, say(name))),
    ...[...data.columns.map(([, title]) => worded(title)), say("result")].map((title) => h("th.figure", { scope: "col" }, title)),
  ];
  return part("rankingPart", !ranking.not_ranked && say("rankingIntro"),
    h(".panel.ranking", table(say("rankingPart"), headings, h("tbody", rows))),
    data.method.map((words) => h("p.footnote", worded(words))));
}

function drawPage() {
  document.title = `${ranking.scenario_name} · ${say("variantsCompared", variants.length)}`;
  const parts = [rankingPart(), plotsPart(), gridPart()].filter(Boolean);
  showPage([conclusionPanel(), rankingNotices()], parts, (section) => section.scrollIntoView(), drawPage);
}

function followAddress() {
  if (followLooks()) drawPage(); // which loses the reader's place
  const place = samples.findIndex(({ id }) => id === preset("sample"));
  if (place < 0) drawer.close();
  else openAnswers(samples, place);
}

onNavigation(followAddress);
followAddress();
