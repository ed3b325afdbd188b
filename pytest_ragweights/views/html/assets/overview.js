// The top of the report: the verdict, its reasons, and where to look first.
function verdictPanel() {
  const started = new Date(run.started_at).toLocaleString(view.language, { dateStyle: "medium", timeStyle: "short" });
  const { headline, caveats, lead } = data;
  const item = (line) => lineItem(line, linked);
  const reasons = h("ul.reasons");
  const more = firstFew(reasons, data.reasons, 6, (line) => item({ ...line, section: "" }));
  return h(`header.panel.verdict.${headline.tone}`,
    h(".verdict-main",
      h("p.eyebrow", say("report"), " · ", started),
      h(".verdict-title", h("h1", run.scenario_name), badge(headline.tone, worded(headline.text))),
      reasons, more,
      caveats.length > 0 && h("ul.reasons.caveats", caveats.map(item))),
    tally(),
    h(".verdict-foot",
      lead.length > 0 && h(".lead", lead.map((line) => h("p.text", linked(worded(line.text), line)))),
      h("p.judge", say("judge"), say("colon"), h("b", run.judge_model ?? say("noJudge")),
        run.keyless_version && [" ", h("span.badge.warn", say("smoke")), " ", say("smokeNote")])));
}

function tally() {
  const { total_samples } = run.counts;
  return h(".tally",
    h("p", h("b", count(total_samples)), " ", say("sampleCount", total_samples)),
    h(".stack", { "aria-hidden": true }, data.tally.map(([name, number]) => h(`i.${name}`, { "--share": number }))),
    h("ul", data.tally.map(([name, number]) => h("li",
      sign(name),
      samples.some(({ outcome }) => outcome === name) ? link(say(name), () => showSamples({ outcome: name })) : say(name),
      h("b", count(number))))));
}

function notices() {
  const notice = (kind, title, ...body) => h(`.notice.${kind}`, h("b", title), h("", body));
  const { invalid_samples } = run.counts;
  const errors = h("ul");
  const more = firstFew(errors, data.errors, 3, ([text, times]) => h("li.text", times > 1 && `${times} × `, text));
  return h(".notices",
    invalid_samples > 0 && notice("error", say("errors", invalid_samples), errors, more),
    data.notes.map((note) => notice("warn", say("note"), h("span.text", note))));
}
