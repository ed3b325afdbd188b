// The grid of samples by variants, and the drawer that shows one sample's answers side by side.
const ROWS_SHOWN_FIRST = 30;

drawer.classList.add("side-by-side");

function gridPart() {
  if (!samples.length) return null;
  const holder = h(".panel.grid");
  const draw = (query) => {
    const has = (text) => text.toLowerCase().includes(query.trim().toLowerCase());
    const found = samples.filter((s) => [s.id, s.question, s.doc_name, ...s.history.map(([, text]) => text)].some(has) || s.cells.some((cell) => cell && has(texts[cell.answer])));
    const body = h("tbody");
    const more = firstFew(body, found, ROWS_SHOWN_FIRST, (sample) => gridRow(found, sample));
    const headings = scored.map((variant) => h("th.metric", { scope: "col" },
      h("b", `#${variant.number}`), variant.values.map((value, at) => value !== null && h("small", { title: `${keys[at].key}=${value}` },
        isFinite(value) && h("span", `${keys[at].name}=`), h("span", value)))));
    const grid = table(say("gridPart"), [h("th", { scope: "col" }, say("gridQuestion")), headings], body);
    holder.replaceChildren(...[found.length ? grid : h("p.panel-foot", say("gridNoMatch")), more].filter(Boolean));
  };
  const oninput = ({ target }) => {
    remember("words", target.value || null);
    draw(target.value);
  };
  draw(preset("words") ?? "");
  return part("gridPart", say("gridIntro"),
    h(".toolbar", h("input", { type: "search", placeholder: say("search"), "aria-label": say("search"), value: preset("words"), oninput })),
    holder,
    data.sample_count > samples.length && h("p.footnote", say("gridCut", samples.length, data.sample_count)));
}

function gridRow(list, sample) {
  const cells = scored.map((variant) => {
    const cell = sample.cells[variant.place];
    if (!cell) return h("td.heat", { title: say("gridAbsent") }, "–");
    const text = cell.score === null ? say("gridNoScore") : fixed(cell.score, 2);
    return h(`td.${shade(cell.score)}`, h("button", {
      type: "button", "aria-label": `${sample.id}, #${variant.number}: ${text}`, onclick: () => openAnswers(list, list.indexOf(sample), variant),
    }, text, cell.overruled.length > 0 && h("small", say("overruledMark"))));
  });
  return h("tr", h("th", { scope: "row" }, h("span.clamp", sample.question), h("small", sample.id)), cells);
}

/** The best variant comes first, then the chosen one, then the rest. */
function openAnswers(list, at, chosen = scored[0]) {
  const shown = [...new Set([scored[0], chosen, ...scored])];
  openInDrawer(list, at, (sample) => [null, [
    h("h2.text", { id: "sample-question" }, sample.question),
    sample.history.length > 0 && conversation(sample.history),
    sample.ground_truth && h("p.text.truth", h("small", say("truth")), " ", sample.ground_truth),
    h(".answers", shown.map((variant) => answerCard(sample, variant, variant === chosen, shown))),
  ]]);
}

function answerCard(sample, variant, isChosen, shown) {
  const cell = sample.cells[variant.place];
  const head = h(".fall-head", h("h3", variant.name), cell && heat("span", cell.score));
  if (!cell) return h("article.panel", head, h("p.muted", say("gridAbsent")));
  const first = shown.find(({ place }) => sample.cells[place]?.answer === cell.answer);
  const metrics = Object.entries(cell.metrics).filter(([, value]) => value !== null);
  return h(`article.panel${isChosen ? ".chosen" : ""}`, head,
    cell.error && h(".notice.error", h("p.text", cell.error)),
    h("p.text", texts[cell.answer] || say("blank")),
    first !== variant && h("small", say("gridSameAs", first.number)),
    cell.overruled.map(([name, own, note]) => h(".notice.warn", h("b", say("gridOverruled", metricTitle(name), fixed(own, 2))), h("p.text", note))),
    cell.unmet.map((name) => h("p", badge("failed", `${say("unmetColumn")}: ${name}`))),
    h(".tags", metrics.map(([name, value]) => h("span", `${metricTitle(name)} ${fixed(value, 2)}`)),
      cell.latency && h("span", worded(cell.latency))),
    cell.contexts.length > 0 && h("details", h("summary", say("gridContexts", cell.contexts.length)),
      h("ul.contexts", cell.contexts.map(([source, text]) => h("li.passage", h("small", texts[source]), h("p.text", texts[text]))))));
}
