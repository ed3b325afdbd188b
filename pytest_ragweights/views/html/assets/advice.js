// The advisor's causes, by lost score.
function adviceSection() {
  const { causes, cost, blindSpots } = data.advice;
  const intro = causes.length ? [say("adviceIntro", fixed(cost)), isWorse && [" ", say("oldWeaknessesToo")]] : say("noWeak");
  return section("advice", intro,
    causes.length > 0 && h(".panel.causes", causes.map((cause, place) => causeEntry(cause, place, cost, causeSamples(cause)))),
    blindSpots.map((spot) => h("p.footnote", say(`advice_blindSpot_${spot}`))));
}

/** `total` is what all the causes lost. `facts` are further terms and descriptions. */
function causeEntry({ cause, cost, weak }, place, total, ...facts) {
  const words = causeWords(cause);
  return h("details.cause", { open: place === 0 ? "" : null },
    h("summary",
      h("span.rank", String(place + 1)),
      h("span.cause-name", h("b", words.title), h("small", words.meaning)),
      h("span.gauge", { "aria-hidden": true }, h("i", { "--share": percent(cost / (total || 1)) })),
      h("span.cause-cost", h("b", say("cost"), " ", fixed(cost)), h("small", count(weak), " ", say("sampleCount", weak)))),
    h("dl.facts", h("dt", say("lever")), h("dd.lever", words.lever), facts));
}

function causeSamples({ cause, weak, documents, examples }) {
  const example = (sample, at, all) => h("li",
    link(sample.question || sample.id, () => openSample(all, at)),
    h("small.clamp", clueText(sample.clue) || (sample.answer && say("answer") + say("colon") + sample.answer)));
  return [
    documents.length > 0 && [
      h("dt", say("where")),
      h("dd.links", documents.map((name) => link(name || say("blank"), () => showSamples({ cause, document: name })))),
    ],
    h("dt", say("examples")),
    h("dd",
      h("ul.examples", examples.map((index) => samples[index]).map(example)),
      h("button.more", { onclick: () => showSamples({ cause }) }, say("seeSamples", weak))),
  ];
}
