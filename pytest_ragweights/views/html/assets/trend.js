// A score over a scenario's scored runs, oldest first, as a plot and as a small line. No line joins two judges.
const HEIGHT = 200;
const MARGIN = { left: 44, right: 16, top: 14, bottom: 28 };

function series(runs, name) {
  const valueOf = (run) => (name === "weighted_score" ? run.weighted_score : run.metric_means[name]);
  return runs.filter((run) => typeof run.series === "number" && typeof valueOf(run) === "number")
    .map((run) => ({ run, value: valueOf(run), threshold: name === "weighted_score" ? run.threshold : null }))
    .reverse();
}

/** Tenths that hold every value, and at least two of them, so that noise does not look like a cliff. */
function tenthsAround(values) {
  const high = Math.min(10, Math.max(2, Math.floor(10 * Math.max(...values)) + 1));
  return [Math.max(0, Math.min(high - 2, Math.ceil(10 * Math.min(...values)) - 1)), high];
}

const line = (kind, places) => svg("polyline", { class: kind, points: places.join(" ") });

/** A line for each series of points that one judge scored. */
function courses(points, places) {
  const all = [...new Set(points.map(({ run }) => run.series))];
  return all.map((series) => line("course", places.filter((_, place) => points[place].run.series === series)));
}

/** Its shape tells the verdict too: a run that did not pass is a diamond. */
function dot({ verdict }, [x, y], size) {
  if (verdict === "passed") return svg("circle", { class: "dot passed", cx: x, cy: y, r: size });
  const reach = size * 1.4;
  return svg("path", { class: `dot ${verdict}`, d: `M${x - reach} ${y}L${x} ${y - reach}L${x + reach} ${y}L${x} ${y + reach}Z` });
}

/** `describe(run, value)` gives a point's label on the axis, its title, the words on a border before it, and any link. */
function trendPlot(runs, name, width, describe) {
  const points = series(runs, name);
  if (!points.length) return h("p.muted", say("nothingToPlot"));
  const [low, high] = tenthsAround(points.flatMap(({ value, threshold }) => [value, threshold ?? value]));
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const step = (right - left) / points.length;
  const x = (place) => left + step * (place + 0.5);
  const y = (value) => MARGIN.top + ((high - 10 * value) / (high - low)) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const text = (content, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, content);

  const tenths = Array.from({ length: high - low + 1 }, (_, place) => (low + place) / 10);
  const grid = tenths.filter((_, place) => tenths.length < 8 || place % 2 === 0).flatMap((value) =>
    [line("grid", [[left, y(value)], [right, y(value)]]), text(value.toFixed(1), left - 10, y(value) + 4, "end")]);
  const limits = points.flatMap(({ threshold }, place) =>
    (threshold === null ? [] : [[x(place) - step / 2, y(threshold)], [x(place) + step / 2, y(threshold)]]));
  const { threshold } = points.at(-1);
  const every = Math.ceil(130 / step);
  const dates = points.flatMap(({ run }, place) =>
    (place % every === Math.floor((Math.min(every, points.length) - 1) / 2) && x(place) + 45 < width ? text(describe(run).label, x(place), HEIGHT - 6, "middle") : []));
  // The table below offers the same links to the keyboard.
  const dots = points.map(({ run, value }, place) => svg("a", describe(run).link ?? {},
    svg("title", {}, describe(run, value).title),
    dot(run, [x(place), y(value)], step < 12 ? 3 : 5)));
  const changes = points.flatMap(({ run }, place) => (place && run.series !== points[place - 1].run.series ? [[x(place) - step / 2, run]] : []));
  const borders = changes.flatMap(([at, run], place) => [
    line("border", [[at, MARGIN.top], [at, HEIGHT - MARGIN.bottom]]),
    ...(at - (changes[place - 1]?.[0] ?? -Infinity) > 100 ? [text(describe(run).border, Math.min(at, width - 45), MARGIN.top - 4, "middle")] : []),
  ]);
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": say("trendOf", metricTitle(name)) },
    grid, dates, borders, line("limit", limits),
    threshold === null ? [] : text(say("needs", `≥ ${threshold}`), right, y(threshold) + 15, "end"),
    courses(points, points.map(({ value }, place) => [x(place), y(value)])), dots);
}

function sparkline(runs) {
  const points = series(runs, "weighted_score");
  const frame = { class: "sparkline", width: 120, height: 36, "aria-hidden": true };
  if (points.length < 2) return svg("svg", frame);
  const [low, high] = tenthsAround(points.map(({ value }) => value));
  const places = points.map(({ value }, place) => [6 + (108 * place) / (points.length - 1), 6 + (24 * (high - 10 * value)) / (high - low)]);
  return svg("svg", frame, courses(points, places), dot(points.at(-1).run, places.at(-1), 3.5));
}
