// One sample, opened. views/sample_view.py says what it shows, and html/sample_data.py how that is packed.
const sampleBody = (sample) => [sampleHead(sample), sampleChanges(sample), sampleCause(sample), sampleTexts(sample),
  sampleExpectations(sample), sampleEvidence(sample), sampleSteps(sample), sampleContexts(sample)];

const wordsAt = (place) => worded(texts[place]);
const dotted = (places = []) => places.map(wordsAt).join(" · ");
const clueText = (clue = []) => clue.map(worded).join(" · ");

function sampleHead({ id, question, document, tags = [], metadata = [], error, faults, notices = [] }) {
  const labels = [document, ...tags.map(wordsAt), ...metadata.map((pair) => pair.join(say("colon")))];
  return [
    h("h2.text", { id: "sample-question" }, question || id),
    h("p.tags", labels.filter(Boolean).map((label) => h("span", label))),
    error && h(".notice.error", h("b", say("error")), h("span.text", error)),
    faults && h("ul.reasons.faults", faults.map(([tone, text, ...details]) => lineItem({ tone, text, details }))),
    notices.map(({ tone, brief, text, details }) =>
      h(`.notice.${tone}`, h("b", worded(brief)), h("", [text, ...details].map((words) => h("p.text", worded(words)))))),
  ];
}

/** Its earlier score and answer, and what asking it again showed. */
function sampleChanges(sample) {
  const { id, falls, standing, draws } = sample;
  const panel = (...content) => h(".panel.fall.sample-change", content);
  return [
    Object.entries(falls).map(([name, fall]) =>
      panel(h(".fall-head", h("b", subsets.get(name).label()), fallBadge(fall, fallMark(name, sample))), fallDetails(fall, say("before"), say("after")))),
    comparisons.flatMap(({ diffs }) => diffs.filter((diff) => diff.sample_id === id)).map((diff) => panel(changeList(diff))),
    (standing || draws) && panel(h("b.sentence", dotted(standing)), draws && factList(draws.map(([label, text]) => [texts[label], text]))),
  ];
}

function sampleCause({ cause, clue, hidesCause }) {
  if (!cause || hidesCause) return null;
  const { title, meaning, lever } = causeWords(cause);
  return h(".notice.warn", h("b", title), h("", h("p", clueText(clue) || meaning), h("small", say("lever"), say("colon"), lever)));
}

function sampleTexts(sample) {
  const { history: turns, reasoning, answer, truth } = sample;
  const passage = (label, source, text) =>
    h("", h("h3", say(label)), h("p.text.passage", text ? citedText(sample, source, text) : h("span.muted", say("blank"))));
  return [
    turns && conversation(turns.map(([role, text]) => [role, texts[text]])),
    h(".pair", passage("answer", "answer", answer), truth && passage("truth", "ground_truth", truth)),
    reasoning && h("details.aside", h("summary", h("h3", say("reasoning"))), h("p.text.passage", reasoning)),
  ];
}

function sampleExpectations({ expectations }) {
  const entry = ([tone, outcome, column, source, wanted, found]) => h(".statement",
    badge(tone, worded(outcome)),
    h("", h("p.text.sentence", worded(wanted)), found && h("small.text.sentence", worded(found)), h("small", column, " ", worded(source))));
  return expectations && [h("h3", say("expectations")), h(".panel.verdicts.expectations", expectations.map(entry))];
}

function sampleEvidence({ values, scoredBy, metrics, contexts }) {
  const score = (name, value) => [heat("span", value, columns.find((column) => column.name === name)), h("b", metricTitle(name))];
  const entries = metrics.map(([name, value, isOpen, remarks, verdicts]) => {
    const head = [score(texts[name], value), h("small.text", dotted(remarks))];
    if (!verdicts.length) return h(".metric-row", head);
    return h("details", { open: isOpen ? "" : null, "data-metric": texts[name] },
      h("summary.metric-row", head), h(".verdicts", verdictLists(verdicts.map(unpacked), contexts)));
  });
  return [
    h("h3", say(run.judge_model ? "evidence" : "scores")),
    h(".panel.evidence", h(".metric-row", score(columns[0].name, values[0]), scoredBy && h("small", worded(scoredBy))), entries),
  ];
}

/** A verdict, with the fields of its Ruling. A citation's `source` is a context's number, `answer` or `ground_truth`. */
function unpacked([kind, statement, reason, cited = [], note]) {
  const ruling = data.rulings[kind];
  const citations = cited.map(([context, start, text]) => ({ source: context || ruling.against, start, text: texts[text] }));
  return { ...ruling, statement: texts[statement], reason: texts[reason], note: texts[note], citations };
}

function verdictLists(verdicts, contexts) {
  const entriesOf = (list) => [...Map.groupBy(list, (verdict) => (verdict.held_to ? verdict.statement : verdict)).values()];
  return [...Map.groupBy(verdicts, ({ heading }) => worded(heading))].map(([heading, list]) =>
    [h("h4", heading), entriesOf(list).map((entry) => verdictEntry(entry, contexts))]);
}

function verdictEntry(verdicts, contexts) {
  const [{ tone, word, passage, statement }] = verdicts.toSorted((a, b) => b.rank - a.rank);
  const findings = verdicts.map((verdict) => [
    verdict.note && h("p.text", overruledBadge(worded(verdict.opposite)), " ", verdict.note),
    h("small.text", verdict.held_to && h("b", say("context", verdict.held_to), " · ", worded(verdict.word), " "), verdict.reason),
    verdict.citations.map((citation) => quotation(citation, verdict.tone)),
  ]);
  const subject = passage
    ? h("p.clamp", h("b", say("context", passage), " "), texts[contexts.find(([number]) => number === passage)?.[1]])
    : h("p.text", statement);
  return h(".statement", badge(tone, worded(word)), h("", subject, findings));
}

function quotation({ source, start, text }, tone) {
  const show = () => {
    const mark = drawer.querySelector(`[data-cited="${source}-${start}"]`);
    mark?.scrollIntoView({ block: "center" });
    mark?.focus({ preventScroll: true });
  };
  const place = typeof source === "number" ? say("context", source) : say(`the_${source}`);
  return h(`p.citation.${tone}`, link(place, show), say(tone === "passed" ? "colon" : "saysInstead"), h("q", text));
}

/** The text of one source, with a mark around each sentence that any verdict cites. */
function citedText({ metrics }, source, text) {
  const cited = metrics.flatMap((metric) => metric.at(-1)).flatMap((verdict) => unpacked(verdict).citations);
  const places = cited.filter((citation) => citation.source === source).map(({ start, text: sentence }) => {
    // `start` counts code points. Of a partial refusal the judge read only a part, so there it is off.
    const stated = [...text].slice(0, start).join("").length;
    return { start, sentence, at: text.startsWith(sentence, stated) ? stated : text.indexOf(sentence) };
  });
  const parts = [];
  let done = 0;
  for (const { at, start, sentence } of places.sort((a, b) => a.at - b.at)) {
    if (at < done) continue;
    parts.push(text.slice(done, at), h("mark", { "data-cited": `${source}-${start}`, tabindex: -1 }, sentence));
    done = at + sentence.length;
  }
  return [...parts, text.slice(done)];
}

function sampleSteps({ steps, moreSteps }) {
  const part = (label, text) => texts[text] && h("p.text", h("span.muted", say(label), say("colon")), texts[text]);
  const entry = ([name, figures, input, output, error], place) => h("li.passage",
    h("small.text", h("b", `${place + 1}. ${texts[name]}`), ` · ${dotted(figures)}`),
    part("stepInput", input), part("stepOutput", output), part("error", error));
  return steps && h("details.aside", { open: "" }, h("summary", h("h3", say("appSteps"))),
    h("ul.contexts", steps.map(entry)), moreSteps && h("small", say("moreSteps", moreSteps)));
}

function sampleContexts(sample) {
  const items = sample.contexts.map(([number, text, ...source]) => h("li.passage",
    h("small", number && h("b", say("context", number), " "), source.filter(Boolean).join(" · ")),
    number && h("p.text", citedText(sample, number, texts[text]))));
  return [h("h3", say("contexts")), items.length ? h("ul.contexts", items) : h("p.muted", say("blank"))];
}
