// The sessions of the scoring API.
import { action, button, outlet, reach, title, when } from "./console-parts.js";
import { h, say, withView } from "./shared.js";

async function askApi(method, route) {
  const response = await reach(`api/${route}`, { method });
  if (!response.ok) throw new Error(say(response.status === 404 ? "noSession" : "sessionsFault", response.status));
  return response;
}

export async function sessionsPage(_, { redraw }) {
  const sessions = await (await askApi("GET", "sessions")).json();
  return [
    h(".heading",
      h("", title(say("apiSessions")), h("p.muted", say("apiSessionsIntro"))),
      h("a.button", { href: "docs" }, say("apiDocs"))),
    sessions.length
      ? h("ul.panel.rows", sessions.map((session) => sessionRow(session, redraw)))
      : h(".panel.empty", h("p", say("noSessions"))),
  ];
}

function sessionRow({ session_id: id, started_at: started, samples }, redraw) {
  const route = `sessions/${encodeURIComponent(id)}`;
  const problems = outlet();
  const remove = action(problems, async () => {
    if (confirm(say("deleteSessionAsk", id))) await askApi("DELETE", `${route}?whole=true`).then(() => redraw());
  });
  return h("li.scenario",
    h(".names",
      h("h2", h("a", { href: withView(`api/${route}/report.html`) }, id)),
      h("small", say("someSamples", samples), " · ", when(started))),
    button(say("delete"), remove, { "aria-label": say("deleteSessionNamed", id) }),
    problems);
}
