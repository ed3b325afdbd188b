// The parts of a comparison that the report and the console share.
const SHARED_TEXT_SHOWN = 80; // characters on either side of a difference

const regressedBadge = () => badge("failed", say("regression"));
const moved = ({ before, after }, digits = 3) => `${fixed(before, digits)} → ${fixed(after, digits)}`;
const changeTitle = ({ name, doc_name = null }) => (doc_name === null ? metricTitle(name) : doc_name || say("blank"));
const causeWords = (cause) =>
  Object.fromEntries(["title", "meaning", "action", "lever", "statement"].map((part) => [part, sayIfAny(`cause_${cause}_${part}`) || ""]));

const fallBadge = (fall, { tone = "failed", text } = {}) => h(`span.badge.${tone}`, text && `${worded(text)} · `, moved(fall, 2));

/** What became of a sample that fell: its cause, the metrics that got worse, and its answers. */
function fallDetails(fall, earlier, later) {
  const worse = Object.entries(fall.metrics).map(([name, [before, after]]) => `${metricTitle(name)} ${moved({ before, after }, 2)}`);
  const words = fall.cause && causeWords(fall.cause);
  return [
    h("small", worse.join(" · ")),
    words && h("p.fall-cause", h("b", words.title), fall.statement && [" · ", words.statement || say("statement"), say("colon"), fall.statement]),
    changeList(fall),
    answerPair(fall, earlier, later),
  ];
}

/** What changed in a sample, in words. */
const changeList = ({ changes }) => changes.map((change) => h("p.fall-cause.text", worded(change)));

/** Two answers, marked where they differ. `same_answer` is the message for two that read alike. A text that a baseline cut short ends in an ellipsis. */
function answerPair({ answer_before: old, answer_after: now, same_answer }, earlier, later) {
  const side = (label, content) => h("", h("small", label), h("p.text", content.length ? content : say("blank")));
  const isCut = old.endsWith("…") || now.endsWith("…");
  if (same_answer) return h(".pair.answers", side(say(same_answer), markedText(now, [], "")));
  return [
    h(".pair.answers",
      side(earlier, markedText(old, differences(old, now, isCut), "del")),
      side(later, markedText(now, differences(now, old, isCut), "ins"))),
    isCut && h("small", say("onlyTheStart")),
  ];
}

const segments = (text, granularity) => [...new Intl.Segmenter(view.language, { granularity }).segment(text)];

/** The [from, to] stretches of `text` that `other` lacks. Of texts that are cut, only the first is certain. */
function differences(text, other, isCut) {
  const [own, others] = [text, other].map((whole) => segments(whole, "word").map(({ segment }) => segment));
  const most = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < most && own[head] === others[head]) head++;
  while (head + tail < most && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const [from, to] = [head, own.length - tail].map((words) => own.slice(0, words).join("").length);
  const sentences = segments(text, "sentence")
    .filter(({ segment }) => !other.includes(segment.trim()))
    .map(({ index, segment }) => [Math.max(from, index), Math.min(to, index + segment.trimEnd().length)])
    .filter(([start, end]) => start < end);
  // Where no sentence is new, the order changed, or the other text has more at this place.
  return sentences.length ? sentences.slice(0, isCut ? 1 : undefined) : [[from, isCut ? from : to]];
}

/** The text with each stretch in a `tag`, and the long stretches between them folded. */
function markedText(text, stretches, tag) {
  const parts = [];
  let done = 0;
  for (const [from, to] of stretches) {
    parts.push(...folding(text.slice(done, from), done > 0, true), from < to && h(tag, text.slice(from, to)));
    done = to;
  }
  return [...parts, ...folding(text.slice(done), true, false)].filter(Boolean);
}

/** Text that both answers have, with a button in place of all but its start or its end. */
function folding(text, keepsStart, keepsEnd) {
  const letters = [...text];
  const [from, to] = [keepsStart * SHARED_TEXT_SHOWN, letters.length - keepsEnd * SHARED_TEXT_SHOWN];
  if (to - from < 2 * SHARED_TEXT_SHOWN) return [text];
  const onclick = ({ target }) => {
    const whole = h("span", { tabindex: -1 }, letters.slice(from, to).join(""));
    target.replaceWith(whole);
    whole.focus({ preventScroll: true });
  };
  return [letters.slice(0, from).join(""), h("button.fold", { onclick }, say("unfold", to - from)), letters.slice(to).join("")];
}
