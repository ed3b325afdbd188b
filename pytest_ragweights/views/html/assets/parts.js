// The small parts that the report and the console are made of. Text enters a page only through `h`.

/** h("td.number", {title: "…", onclick}, child, [children]). Absent children and attributes are skipped. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of rest.flat(Infinity)) if (child) node.append(child);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

const fixed = (value, digits = 3) => (value === null ? "–" : value.toFixed(digits));
const signed = (value) => (Math.abs(value) < 0.0005 ? "±" : value < 0 ? "−" : "+") + fixed(Math.abs(value));
const percent = (share) => `${100 * Math.max(0, Math.min(1, share))}%`;
const metricTitle = (name) => (hasWords(`metric_${name}`) ? say(`metric_${name}`) : name);
const sayIfAny = (key, ...values) => hasWords(key) && say(key, ...values);

const sign = (outcome) => h(`span.sign.${outcome}`, { "aria-hidden": true });
const badge = (outcome, label = say(outcome)) => h(`span.badge.${outcome}`, sign(outcome), label);
const link = (label, onclick) => h("button.link", { type: "button", onclick }, label);

/** A report's address, with the reader's language and theme. */
function withView(report) {
  const { theme } = document.documentElement.dataset;
  return `${report.split("#")[0]}#${new URLSearchParams({ lang: view.language, ...(theme && { theme }) })}`;
}

/** The top bar's choices of language and theme. Each function hears of a choice once it is made. */
function viewSwitches(onLanguage, onTheme) {
  const { dataset } = document.documentElement;
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const choose = (code) => {
    speak(code);
    onLanguage(code);
  };
  const languages = LANGUAGES.map((code) =>
    h("button", { id: `language-${code}`, lang: code, "aria-pressed": code === view.language, onclick: () => choose(code) }, languageName(code)));
  const onclick = ({ target }) => {
    onTheme((dataset.theme = isDark() ? "light" : "dark"));
    target.setAttribute("aria-pressed", isDark());
  };
  return [
    h(".switch", { role: "group", "aria-label": say("language") }, languages),
    h("button.icon.theme", { onclick, title: say("darkTheme"), "aria-label": say("darkTheme"), "aria-pressed": isDark() }),
  ];
}

const HEAT_STEPS = [0.5, 0.7, 0.8, 0.9];

/** The classes that colour a score, by how good it is rather than how high. */
function shade(score, { lowerIsBetter } = {}) {
  const goodness = lowerIsBetter ? 1 - score : score;
  return score === null ? "heat" : `heat.heat-${HEAT_STEPS.filter((step) => goodness + 1e-9 >= step).length}`;
}

const heat = (tag, score, column) => h(`${tag}.${shade(score, column)}`, fixed(score, 2));

function part(name, intro, ...content) {
  return h("section", { id: name, "aria-label": say(name) }, h("h2", say(name)), intro && h("p.intro", intro), content);
}

function table(label, headings, body) {
  const scroller = { tabindex: 0, role: "group", "aria-label": label };
  return h(".scroller", scroller, h("table", h("thead", h("tr", headings)), body));
}

function select(label, options, chosen, choose) {
  const items = options.map(([value, text]) => h("option", { selected: value === chosen ? "" : null }, text));
  const onchange = (event) => choose(options[event.target.selectedIndex][0]);
  return h("select", { "aria-label": label, onchange }, items);
}

/** Draws the first few items into `parent`, and returns the button that draws the rest, if there are any. */
function firstFew(parent, items, wanted, draw) {
  const few = items.length <= wanted + 2 ? items.length : wanted; // the button itself takes a row or two
  const add = (some) => some.forEach((item) => parent.append(draw(item)));
  add(items.slice(0, few));
  const onclick = (event) => {
    add(items.slice(few));
    const next = parent.children[few];
    (next.querySelector("button") ?? Object.assign(next, { tabIndex: -1 })).focus();
    event.target.remove();
  };
  return items.length > few && h("button.more", { onclick }, say("showAll", items.length));
}

/** A drag that selects text and ends outside the dialog is a click on it too, and must not close it. */
function closeOnBackdrop(dialog) {
  let isOutside = false;
  dialog.onpointerdown = ({ target }) => void (isOutside = target === dialog);
  dialog.onpointerup = ({ target }) => void (isOutside &&= target === dialog);
  dialog.onclick = ({ target }) => void (isOutside && target === dialog && dialog.close());
}

// A screen reader gets in words what the colour and the sign say.
const checkBadge = ({ tone, text }) => badge(tone, [h("span.unseen", say(tone), " "), worded(text)]);

/** A Line of the view. `wrap` may make a link of its words. */
const lineItem = (line, wrap = (words) => words) => h("li", sign(line.tone),
  h("span", wrap(worded(line.text), line), line.details?.map((detail) => h("span.culprit", worded(detail)))));

const overruledBadge = (judgeSaid) => h("span.badge.overruled", judgeSaid ? say("overruledFrom", judgeSaid) : say("overruledBadge"));
const lapsedBadge = () => h("span.badge.warn", say("lapsedBadge"));

/** Each fact is [label, value], as the view words them. */
const factList = (facts) => h("dl.facts", facts.map(([label, value]) => [h("dt", worded(label)), h("dd", worded(value))]));

/** The turns before a question, each as [role, text]. */
const conversation = (turns) => h("details.aside", { open: "" }, h("summary", h("h3", say("conversation"))),
  h("ul.contexts", turns.map(([role, text]) => h(`li.passage.turn-${role}`, h("small", h("b", say(`turn_${role}`))), h("p.text", text)))));
