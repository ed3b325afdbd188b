// The list of samples, with its search and filters. It draws a page at a time, so its size does not matter.
const PAGE = 25;
const NO_FILTERS = { words: "", subset: null, outcome: null, cause: null, document: null, column: null, value: null };
const EXPECTATION_COLUMNS = new Set(data.groupings.filter(({ isExpectation }) => isExpectation).map(({ column }) => column));
let filters;
let orderBy; // a column's place, or null for the order of a set of falls

const folded = (text) => text.normalize("NFKC").toLowerCase();

/** Each metadata column's values. A list has several. */
const labelsOf = ({ metadata = [], lists = [] }) => new Map([...metadata.map(([column, cell]) => [column, [cell]]), ...lists]);

function searchedText(sample) {
  const { id, question, answer, truth, document, error, history: turns = [] } = sample;
  const labels = [...labelsOf(sample)].flatMap(([column, values]) => (EXPECTATION_COLUMNS.has(column) ? [] : values));
  return folded([id, question, answer, truth, document, error, ...turns.map(([, text]) => texts[text]), ...labels].join("\n"));
}

function matches(sample, words) {
  const { outcome, cause, document, column, value } = filters;
  if (outcome !== null && sample.outcome !== outcome) return false;
  if (cause !== null && causeOf(sample) !== cause) return false;
  if (document !== null && sample.document !== document) return false;
  if (column !== null && !(labelsOf(sample).get(column) ?? [""]).includes(value)) return false;
  return words.every((word) => (sample.searched ??= searchedText(sample)).includes(word));
}

/** Takes the filters and the order from the address, and says whether they have changed. */
function readFilters() {
  const before = JSON.stringify([filters, orderBy]);
  filters = Object.fromEntries(Object.entries(NO_FILTERS).map(([name, none]) => [name, preset(name) ?? none]));
  if (!subsets.has(filters.subset)) filters.subset = null;
  if (!samples.some(({ outcome }) => outcome === filters.outcome)) filters.outcome = null;
  const place = columns.findIndex(({ name }) => name === preset("sort"));
  orderBy = place >= 0 ? place : usualOrder();
  return JSON.stringify([filters, orderBy]) !== before;
}

const usualOrder = () => (listedFalls() ? null : 0);

function rememberFilters() {
  const choices = Object.entries(filters).map(([name, value]) => [name, value === NO_FILTERS[name] ? null : value]);
  for (const [name, value] of [...choices, ["sort", orderBy === usualOrder() ? null : columns[orderBy].name]]) {
    if (preset(name) !== value) remember(name, value);
  }
}

function chosenSamples() {
  const words = folded(filters.words).split(/\s+/).filter(Boolean);
  const chosen = (subsets.get(filters.subset)?.samples ?? samples).filter((sample) => matches(sample, words));
  if (orderBy === null) return chosen;
  const direction = columns[orderBy].lowerIsBetter ? -1 : 1;
  const key = ({ values }) => (values[orderBy] === null ? (orderBy ? 1 : -1) * Number.MAX_SAFE_INTEGER : direction * values[orderBy]);
  return chosen.sort((a, b) => key(a) - key(b));
}

/** The name of the comparison whose falls are listed, if some are. */
const listedFalls = () => comparisons.find(({ name }) => filters.subset?.split(":")[0] === name)?.name;

/** Among falls it is the cause of the fall, which may not be the sample's greatest weakness. */
const causeOf = (sample) => (listedFalls() ? sample.falls[listedFalls()]?.cause || "unexplained" : sample.cause);

function setFilters(chosen) {
  filters = chosen;
  orderBy = listedFalls() ? null : orderBy ?? 0;
  document.getElementById("samples").replaceWith(samplesSection());
}

function showSamples(chosen) {
  setFilters({ ...NO_FILTERS, ...chosen });
  goTo("samples");
}

function samplesSection() {
  const status = h("span", { role: "status" });
  const clear = link(say("clear"), () => showSamples({}));
  const list = h("ul.sample-list");
  const more = h("button.more", say("showMore"));
  const draw = () => {
    const chosen = chosenSamples();
    const addPage = (size) => {
      const start = list.children.length;
      list.append(...chosen.slice(start, start + size).map((_, offset) => sampleRow(chosen, start + offset)));
      more.hidden = list.children.length === chosen.length;
      return list.children[start];
    };
    rememberFilters();
    list.replaceChildren();
    addPage(PAGE);
    more.onclick = () => addPage(4 * PAGE).firstChild.focus();
    status.textContent = chosen.length ? say("matching", chosen.length, samples.length) : say("noMatch");
    clear.hidden = Object.keys(filters).every((name) => filters[name] === NO_FILTERS[name]);
  };
  draw();
  return section("samples", null,
    sampleFilters(draw),
    h("p.toolbar.muted", status, filters.column !== null && h("b", filters.column, " = ", filters.value || say("blank")), clear),
    h(".panel", list, more));
}

function sampleFilters(draw) {
  const set = (name, value) => {
    filters[name] = value;
    draw();
  };
  const filter = (name, label, any, options) =>
    options.length > 0 && select(say(label), [[null, say(any)], ...options], filters[name], (value) => set(name, value));
  const outcomes = new Set(samples.map((sample) => sample.outcome));
  const causes = new Set([...(subsets.get(filters.subset)?.samples ?? samples).map(causeOf), filters.cause].filter(Boolean));
  const orders = [...(listedFalls() ? [[null, say("byFall")]] : []), ...columns.map(({ name }, place) => [place, metricTitle(name)])];
  const sets = [[null, say("anySubset")], ...[...subsets].map(([key, { label }]) => [key, label()])];
  const chooseSet = (subset) => {
    setFilters({ ...filters, subset });
    document.querySelector("#samples select").focus();
  };
  return h(".toolbar",
    h("input", {
      type: "search", placeholder: say("search"), "aria-label": say("search"), value: filters.words,
      oninput: (event) => set("words", event.target.value),
    }),
    subsets.size > 0 && select(say("subset"), sets, filters.subset, chooseSet),
    filter("outcome", "result", "anyResult", [...outcomes].map((outcome) => [outcome, say(outcome)])),
    filter("cause", "cause", "anyCause", [...causes].map((cause) => [cause, causeWords(cause).title])),
    filter("document", "document", "anyDocument", data.documents.map(({ name }) => [name, name || say("blank")])),
    h("label", h("small", say("sortBy")), select(say("sortBy"), orders, orderBy, (place) => {
      orderBy = place;
      draw();
    })));
}

function sampleRow(chosen, place) {
  const sample = chosen[place];
  const fall = sample.falls[listedFalls() ?? "baseline"];
  const cause = causeOf(sample);
  return h("li", h("button.sample", { onclick: () => openSample(chosen, place) },
    heat("span", sample.values[orderBy ?? 0], columns[orderBy ?? 0]),
    h("span.sample-text",
      h("span.clamp", sample.question || sample.error),
      h("small", [sample.id, sample.document, worded(sample.remark ?? "")].filter(Boolean).join(" · "))),
    h("small.sample-cause", cause && causeWords(cause).title),
    fall && h("span.moved", moved(fall, 2)),
    overruleBadges(sample),
    badge(sample.outcome)));
}

const openSample = (chosen, place) => openInDrawer(chosen, place, (sample) => [badge(sample.outcome), sampleBody(sample)]);

/** Opens the sample that the address names, or says that there is none. */
function openLinkedSample(id) {
  document.getElementById("unknown-sample")?.remove();
  if (id === null) return drawer.close();
  const sample = samplesById.get(id);
  if (!sample) return reportUnknownSample(id);
  const listing = chosenSamples();
  const chosen = listing.includes(sample) ? listing : samples;
  // The drawer gives the focus back to where it was, so it first goes to the sample's row.
  if (!drawer.open) (document.querySelectorAll("button.sample")[listing.indexOf(sample)] ?? document.getElementById("samples-heading")).focus();
  return openSample(chosen, chosen.indexOf(sample));
}

function reportUnknownSample(id) {
  const wasRemoved = comparisons.some(({ removed }) => removed.includes(id));
  const why = wasRemoved ? say("sampleRemoved") : run.status !== "complete" && say("sampleMayNotHaveRun");
  const notice = h(".notice.warn", { id: "unknown-sample", role: "alert", tabindex: -1 }, h("p.text", say("unknownSample", id), " ", why));
  opener = notice;
  drawer.close();
  document.querySelector("main").prepend(notice);
  notice.focus();
}
