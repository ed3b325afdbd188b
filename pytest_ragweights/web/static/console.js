// The frame around every page: the address, the language and the theme.
import { comparisonPage } from "./console-comparison.js";
import { listPage } from "./console-list.js";
import { address, notice } from "./console-parts.js";
import { profilesPage } from "./console-profiles.js";
import { questionsPage } from "./console-questions.js";
import { reviewPage } from "./console-review.js";
import { scenarioPage } from "./console-scenario.js";
import { sessionsPage } from "./console-sessions.js";
import { h, say, speak, viewSwitches, withView } from "./shared.js";

const PAGES = new Map(Object.entries({
  "": listPage, scenario: scenarioPage, comparison: comparisonPage, profiles: profilesPage, questions: questionsPage,
  review: reviewPage,
  sessions: sessionsPage,
}));
const root = document.documentElement;
const main = document.querySelector("main");
let visit = new AbortController();

/** A page is an async function of the address's query and of the visit: {signal, redraw}. */
async function drawPage({ isNew = false, focus } = {}) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  drawBar(["profiles", "sessions"].includes(name) ? name : "");
  if (isNew) main.replaceChildren(h("p.loading", { role: "status" }, say("loading")));
  let content;
  try {
    content = await (PAGES.get(name) ?? listPage)(Object.fromEntries(new URLSearchParams(query)), { signal, redraw: drawPage });
  } catch (error) {
    content = [h("h1", { tabindex: -1 }, say("cannotShow")), h(".notices", notice("error", error.message))];
  }
  if (signal.aborted) return;
  const focused = focus ?? document.activeElement.id;
  const choices = isNew ? [] : [...main.querySelectorAll("[data-kept]")];
  main.replaceChildren(h("", content));
  choices.forEach(restore);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · ragweights`;
  if (isNew) scrollTo(0, 0);
  (isNew ? heading : document.getElementById(focused))?.focus({ preventScroll: true });
}

/** Gives a control that was drawn again, as in another language, the choice that was made in it. */
function restore({ id, value, checked, type }) {
  const control = document.getElementById(id);
  const state = type === "checkbox" ? { checked } : { value };
  if (!control || Object.entries(state).every(([name, old]) => control[name] === old)) return;
  if (control.options && ![...control.options].some((option) => option.value === value)) return;
  Object.assign(control, state).dispatchEvent(new Event("input"));
}

function drawBar(current) {
  const tab = (page, label) => h("a", { href: address(page), "aria-current": page === current ? "page" : null }, say(label));
  document.querySelector(".top-bar").replaceChildren(h("",
    h("b.brand", "ragweights"),
    h("nav", tab("", "scenarios"), tab("profiles", "profiles"), tab("sessions", "api")),
    viewSwitches(keepLanguage, keepTheme)));
}

function keepTheme(theme) {
  localStorage.ragweightsTheme = theme;
  for (const link of main.querySelectorAll("a[href^='console/report.html']")) link.setAttribute("href", withView(link.getAttribute("href")));
}

function keepLanguage(language) {
  localStorage.ragweightsLanguage = language;
  drawPage({ focus: `language-${language}` });
}

speak(localStorage.ragweightsLanguage, navigator.language);
if (localStorage.ragweightsTheme) root.dataset.theme = localStorage.ragweightsTheme;
addEventListener("reconnect", () => drawPage());
addEventListener("hashchange", () => drawPage({ isNew: true }));
drawPage({ isNew: true });
