// The run that the page holds, and the parts that only the report uses.
const data = JSON.parse(document.getElementById("data").textContent);
const { run, columns, samples, texts, comparisons } = data;
speak(data.language);

const isScored = run.counts.valid_samples > 0;
const samplesById = new Map(samples.map((sample) => [sample.id, Object.assign(sample, { falls: {} })]));
for (const { name, falls } of comparisons) {
  for (const fall of falls) if (samplesById.has(fall.sample_id)) samplesById.get(fall.sample_id).falls[name] = fall;
}
/** The sets of samples that the view points to, by key. The list of samples can be narrowed to each. */
const subsets = new Map(data.subsets.map(([key, label, ids]) => [key, { label: () => worded(label), samples: ids.map((id) => samplesById.get(id)) }]));

/** A line's words as a link to its samples or its section, if it has either. */
function linked(words, { subset, section: name }) {
  if (subsets.has(subset)) return link(words, () => showSamples({ subset }));
  return name ? link(words, () => goTo(name)) : words;
}

function section(name, intro, ...content) {
  const heading = h("h2", { id: `${name}-heading`, tabindex: -1 }, say(name));
  return h("section", { id: name, "aria-labelledby": heading.id }, heading, intro && h("p.intro", intro), content);
}

function goTo(name) {
  document.getElementById(name).scrollIntoView();
  document.getElementById(`${name}-heading`).focus({ preventScroll: true });
}
