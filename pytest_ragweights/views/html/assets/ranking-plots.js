// The variants that the page holds, and the plots of their scores.
const data = JSON.parse(document.getElementById("data").textContent);
const { ranking, keys, samples, texts } = data;
const variants = ranking.variants.map((variant, place) => ({
  ...variant, ...data.variants[place], place, number: place + 1, values: data.values[place], report: data.reports[place],
}));
const scored = variants.filter(({ standing }) => standing !== "failed");
speak(data.language);

const TONES = { best: "passed", tied: "passed", worse: "failed", unranked: "unchecked", failed: "error" };
const scoreOf = (variant) => variant.paired_score ?? variant.weighted_score;
const digits = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 12 });
const duration = (seconds) => (seconds >= 1 ? say("seconds", digits(seconds)) : say("milliseconds", digits(1000 * seconds)));

const PLOT = { width: 360, height: 230, left: 44, right: 14, top: 14, bottom: 28, dot: 9 };

/** Round values that span these, and at least `least`, so that a sliver of a difference does not fill the plot. */
function ticksFor(values, least, most = Infinity) {
  const top = Math.max(...values);
  const low = Math.max(0, Math.min(...values, top - least));
  const high = Math.min(most, Math.max(top, low + least));
  const unit = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= (high - low) / 4 - 1e-12);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

const shareOf = (value, ticks) => (value - ticks[0]) / (ticks.at(-1) - ticks[0]);

/** Each dot with the nearest free place, so that none hides another. The earlier keep their own. */
function apart(dots) {
  const { width, height, left, bottom, dot } = PLOT;
  const gap = 2 * dot + 1;
  const steps = Array.from({ length: 25 }, (_, index) => (index - 12) * gap);
  // Sideways first, since the height is the score.
  const moves = steps.flatMap((dx) => steps.map((dy) => [dx, dy])).sort((a, b) => Math.hypot(a[0], 4 * a[1]) - Math.hypot(b[0], 4 * b[1]));
  const taken = [];
  const isFree = ([x, y]) => x >= left && x <= width - dot && y >= dot && y <= height - bottom
    && taken.every((other) => Math.hypot(other[0] - x, other[1] - y) >= 2 * dot);
  return dots.map(([variant, x, y]) => {
    taken.push(moves.map(([dx, dy]) => [x + dx, y + dy]).find(isFree) ?? [x, y]);
    return { variant, own: [x, y], at: taken.at(-1) };
  });
}

/** `dots` are [variant, x], `labels` [text, x] and `line` [score, x], with each x from 0 to 1. */
function plot(title, dots, labels, line = []) {
  const { width, height, left, right, top, bottom, dot } = PLOT;
  const ticks = ticksFor(scored.map(scoreOf), 0.05, 1);
  const x = (share) => left + share * (width - left - right);
  const y = (score) => height - bottom - dot - shareOf(score, ticks) * (height - top - bottom - dot);
  const room = Math.max(3, Math.floor(44 / labels.length));
  const cut = (text) => (text.length > room + 1 ? `${text.slice(0, room)}…` : text);
  const placed = apart(dots.map(([variant, share]) => [variant, x(share), y(scoreOf(variant))]).sort(([a], [b]) => a.place - b.place));
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    ticks.flatMap((tick) => [
      svg("line", { x1: left, x2: width - right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, fixed(tick, 2)),
    ]),
    labels.map(([text, share]) => svg("text", { x: x(share), y: height - 8, "text-anchor": "middle" }, cut(text), svg("title", {}, text))),
    svg("polyline", { points: line.map(([score, share]) => `${x(share)},${y(score)}`).join(" ") }),
    placed.map(({ own: [x1, y1], at: [x2, y2] }) => svg("line", { class: "leader", x1, y1, x2, y2 })),
    placed.toReversed().map(({ variant, at }) => svg("g",
      { class: `dot ${TONES[variant.standing]} is-${variant.standing}`, transform: `translate(${at})` },
      svg("title", {}, `${variant.name}: ${fixed(scoreOf(variant))}`),
      svg("circle", { r: dot }),
      svg("text", { y: 3.5, "text-anchor": "middle" }, variant.number))));
  return h("figure.panel.plot", h("figcaption", title), picture);
}

function settingPlot({ name }, at) {
  const valueOf = (variant) => variant.values[at] ?? "–";
  const values = [...new Set(scored.map(valueOf))];
  values.sort((a, b) => (values.every((value) => isFinite(value)) ? a - b : a.localeCompare(b, "en", { numeric: true })));
  if (values.length < 2) return null;
  const middle = (index) => (index + 0.5) / values.length;
  const groups = values.map((value) => scored.filter((variant) => valueOf(variant) === value));
  const dots = groups.flatMap((group, index) => {
    const spacing = Math.min(0.066, 0.8 / values.length / group.length);
    return group.map((variant, nth) => [variant, middle(index) + spacing * (nth - (group.length - 1) / 2)]);
  });
  const means = groups.map((group, index) => [group.reduce((sum, v) => sum + scoreOf(v), 0) / group.length, middle(index)]);
  return plot(say("scoreAgainst", name), dots, values.map((value, index) => [value, middle(index)]), means);
}

function latencyPlot() {
  const timed = scored.filter((variant) => variant.latency_p50 !== null);
  if (timed.length < 2) return null;
  const seconds = timed.map((variant) => variant.latency_p50);
  const ticks = ticksFor(seconds, Math.max(...seconds, 1e-6) / 4);
  const x = (value) => 0.06 + 0.86 * shareOf(value, ticks);
  const labelled = ticks.filter((_, index) => ticks.length < 5 || index % 2 === 0);
  return plot(say("scoreAgainstLatency"), timed.map((v) => [v, x(v.latency_p50)]), labelled.map((tick) => [duration(tick), x(tick)]));
}

function plotsPart() {
  const plots = ranking.not_ranked ? [] : [...keys.map(settingPlot), latencyPlot()].filter(Boolean);
  return plots.length > 0 && part("plotsPart", say("plotsIntro"), h(".plots", plots));
}
