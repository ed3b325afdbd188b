// The scores by document and by metadata, and the run's own details.
const FEW_ROWS = 12;

function documentsSection() {
  if (!data.documents.length) return null;
  const show = (name) => showSamples({ document: name });
  return section("documents", say("documentsIntro"), heatMap(say("document"), data.documents, show));
}

function groupsSection() {
  if (!data.groupings.length) return null;
  const holder = h("");
  const draw = (place) => {
    const { column, rows, total } = data.groupings[place];
    holder.replaceChildren(h("",
      heatMap(column, rows, (value) => showSamples({ column, value })),
      total > rows.length && h("p.footnote", say("largestGroups", rows.length, total))));
  };
  const chosen = Math.max(0, data.groupings.findIndex(({ column }) => column === preset("groupBy")));
  const choose = (place) => {
    remember("groupBy", data.groupings[place].column);
    draw(place);
  };
  draw(chosen);
  const options = data.groupings.map(({ column }, place) => [place, column]);
  return section("groups", say("documentsIntro"),
    h("label.toolbar", say("groupBy"), select(say("groupBy"), options, chosen, choose)), holder);
}

function heatMap(title, rows, show) {
  const cell = ({ means, limits }, place) => {
    const node = heat("td", means[place], columns[place]);
    if (limits?.[place]) node.append(h("small.limit", checkBadge(limits[place])));
    return node;
  };
  const hasWeights = rows.some((row) => (row.weight ?? 1) !== 1);
  const hasCosts = rows.some((row) => row.cause);
  const drawRow = (row) => h("tr",
    h("th", { scope: "row" }, link(row.name || say("blank"), () => show(row.name))),
    h("td.number.muted", count(row.samples)),
    hasWeights && h("td.number.muted", String(row.weight)),
    columns.map((_, place) => cell(row, place)),
    hasCosts && [h("td.number", fixed(row.cost)), h("td.main-cause", row.cause && [causeWords(row.cause).title, h("small", causeWords(row.cause).action)])]);
  const body = h("tbody");
  const more = h("span");
  const fill = (sorted) => {
    const isWhole = body.children.length === rows.length;
    body.replaceChildren();
    more.replaceChildren(firstFew(body, sorted, isWhole ? rows.length : FEW_ROWS, drawRow) || "");
  };
  const sorting = (selector, label, key, first) => sortingHeading(selector, label, first, (order) => fill(sortedBy(rows, key, order)));
  const scoreHeadings = columns.map((column, place) =>
    sorting("th.metric", metricTitle(column.name), (row) => row.means[place], column.lowerIsBetter ? "descending" : "ascending"));
  const costHeading = hasCosts && sorting("th.number", say("cost"), (row) => row.cost ?? 0, "descending");
  const headings = [
    sorting("th", title, (row) => row.name, "ascending"),
    sorting("th.number", say("scored"), (row) => row.samples, "descending"),
    hasWeights && sorting("th.number", say("weight"), (row) => row.weight, "descending"),
    scoreHeadings,
    hasCosts && [costHeading, h("th", say("mainCause"))],
  ];
  // The rows come by lost score, and by weighted score where none is lost.
  (costHeading || scoreHeadings[0]).setAttribute("aria-sort", hasCosts ? "descending" : "ascending");
  fill(rows);
  const steps = [`< ${HEAT_STEPS[0]}`, ...HEAT_STEPS.map((step) => `≥ ${step}`)];
  const reversed = columns.filter((column) => column.lowerIsBetter).map((column) => metricTitle(column.name));
  return h(".panel.heat-map", table(title, headings, body), h(".panel-foot", more, h(".legend",
    reversed.length > 0 && h("small", reversed.join(say("separator")), say("colon"), say("lowerIsBetter")),
    steps.map((step, place) => h(`span.heat.heat-${place}`, step)))));
}

/** A column's heading that sorts its table: in the `first` order, and the other way when pressed again. */
function sortingHeading(selector, label, first, sort) {
  const onclick = () => {
    const order = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")] ?? first;
    heading.parentNode.querySelector("[aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    sort(order);
  };
  const heading = h(selector, { scope: "col" }, h("button", { onclick }, label));
  return heading;
}

/** A row with no value comes last either way. */
function sortedBy(rows, key, order) {
  const names = new Intl.Collator(view.language, { numeric: true });
  const compare = (a, b) => (typeof a === "string" ? names.compare(a, b) : a - b) * (order === "ascending" ? 1 : -1);
  return rows.toSorted((a, b) => (key(a) === null) - (key(b) === null) || compare(key(a), key(b)));
}

const detailsSection = () =>
  section("details", null, h(".panel.run-details", data.details.map(([title, facts]) => h("", h("h3", worded(title)), factList(facts)))));
