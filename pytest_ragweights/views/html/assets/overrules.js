// The report's list of overruled scores and lapsed overrules.
const overrulesOf = Map.groupBy(data.overrules, ({ id }) => id);

function overrulesSection() {
  if (!data.overrules.length) return null;
  const concerned = samples.filter(({ id }) => overrulesOf.has(id));
  const list = h("ul.overrules");
  const more = firstFew(list, data.overrules, 8, (entry) => {
    const place = concerned.findIndex(({ id }) => id === entry.id);
    return h("li",
      h(".overrule-head",
        place < 0 ? h("code", entry.id) : [link(concerned[place].question, () => openSample(concerned, place)), h("small", entry.id)],
        entry.hasLapsed ? lapsedBadge() : [h("b", metricTitle(entry.metric), " ", fixed(entry.value, 2)), overruledBadge(fixed(entry.judge_value, 2))]),
      h("p.text", worded(entry.text)));
  });
  return section("overrules", say("overrulesIntro"), h(".panel", list, more));
}

/** For a sample's row in a list. */
function overruleBadges({ id }) {
  const own = overrulesOf.get(id) ?? [];
  return [own.some(({ hasLapsed }) => !hasLapsed) && overruledBadge(), own.some(({ hasLapsed }) => hasLapsed) && lapsedBadge()];
}
