// The page's address, and the drawer in which a sample opens. That has an entry in the browser's history, so that Back closes it.
const drawer = document.body.appendChild(h("dialog.drawer", { "aria-labelledby": "sample-question" }));
let openId = null;
let opener = null;
let isGoingBack = false;

const preset = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

/** The page's address with one choice changed. Null removes it. */
function addressWith(name, value) {
  const presets = new URLSearchParams(location.hash.slice(1));
  if (value === null) presets.delete(name);
  else presets.set(name, value);
  return `#${presets}`;
}

/** Keeps a choice in the address, so that it survives a reload and can be passed on. */
const remember = (name, value) => history.replaceState(history.state, "", addressWith(name, value));

closeOnBackdrop(drawer);
drawer.onclose = () => {
  if (drawer.open) return; // the event comes late, and another sample has been opened
  if (!document.activeElement.closest("#page")) opener?.focus({ preventScroll: true });
  updateHistory();
};

/** Opens `chosen[place]`; the arrows step through `chosen`. `drawn(sample)` gives its badge and its body. */
function openInDrawer(chosen, place, drawn) {
  const sample = chosen[place];
  const step = (by) => chosen[place + by] && openInDrawer(chosen, place + by, drawn);
  const [mark, content] = drawn(sample);
  const button = (label, glyph, onclick, isOff) =>
    h("button.icon", { "aria-label": say(label), title: say(label), "aria-disabled": isOff, onclick }, glyph);
  const focused = [...drawer.querySelectorAll(".drawer-bar button")].indexOf(document.activeElement);
  const body = h(".drawer-body", { tabindex: 0 }, content);
  if (!drawer.open) opener = document.activeElement;
  drawer.replaceChildren(
    h(".drawer-bar",
      mark,
      h("code", sample.id),
      h("small", `${count(place + 1)} / ${count(chosen.length)}`),
      button("previous", "←", () => step(-1), place === 0),
      button("next", "→", () => step(1), place === chosen.length - 1),
      button("close", "✕", () => drawer.close())),
    body);
  drawer.onkeydown = ({ key, altKey, ctrlKey, shiftKey, metaKey }) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by && !altKey && !ctrlKey && !shiftKey && !metaKey) step(by);
  };
  openId = sample.id;
  if (!drawer.open) drawer.showModal();
  (drawer.querySelectorAll(".drawer-bar button")[focused] ?? body).focus();
  updateHistory();
}

/** Makes the history agree with the drawer: one entry while it is open, however many samples it shows. */
function updateHistory() {
  if (isGoingBack) return;
  const hasEntry = history.state?.isDrawer;
  if (drawer.open) {
    if (!hasEntry) remember("sample", null);
    history[hasEntry ? "replaceState" : "pushState"]({ isDrawer: true }, "", addressWith("sample", openId));
  } else if (hasEntry) {
    isGoingBack = true;
    history.back();
  }
}

/** Calls `follow` when the reader, and not the closing drawer, moves through the history. */
function onNavigation(follow) {
  addEventListener("popstate", () => {
    if (!isGoingBack) return follow();
    isGoingBack = false;
    updateHistory();
  });
}

/** Takes the language and the theme from the address, and says whether the page has to be drawn for them. */
function followLooks() {
  const { dataset } = document.documentElement;
  const looks = () => [view.language, dataset.theme].join();
  const before = document.querySelector(".top-bar") && looks();
  if (preset("lang")) speak(preset("lang"));
  if (["light", "dark"].includes(preset("theme"))) dataset.theme = preset("theme");
  return looks() !== before;
}

/** Fills the page. Its top bar leads to each of the `sections`, and `draw` fills it again in another language. */
function showPage(head, sections, jump, draw) {
  const redraw = (language) => {
    remember("lang", language);
    draw();
    document.getElementById(`language-${language}`).focus();
  };
  const jumps = sections.map((section) => h("button", { onclick: () => jump(section) }, say(section.id)));
  document.getElementById("page").replaceChildren(
    h(".top-bar", h("", h("nav", { "aria-label": say("sections") }, jumps), viewSwitches(redraw, (theme) => remember("theme", theme)))),
    h("main", head, sections));
}
