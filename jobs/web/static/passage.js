// A passage whose names are edited word by word, with the keyboard or the mouse.
import { fill, h } from "./dom.js";
import { overlaps, selectedSpan } from "./spans.js";

// In a script without spaces each character counts as a word. So does each sign.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const WORD = new RegExp(`(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+|\\S\\p{M}*`, "gu");

/** The spans of the words in `points`. No word reaches across one of `cuts`. */
function wordsOf(points, cuts) {
  const edges = [...new Set([0, ...cuts, points.length])].sort((a, b) => a - b);
  return edges.slice(1).flatMap((end, index) => {
    const piece = points.slice(edges[index], end).join("");
    const offset = (unit) => edges[index] + Array.from(piece.slice(0, unit)).length;
    return Array.from(piece.matchAll(WORD), (found) => ({ start: offset(found.index), end: offset(found.index + found[0].length) }));
  });
}

/** Returns the passage's `node`, the `keys` that edit it, and `spans()`, which count in the document. */
export function passageEditor(passage, onChange) {
  const points = Array.from(passage.text);
  const given = passage.spans.map(([start, end]) => ({ start: start - passage.start, end: end - passage.start }));
  const words = wordsOf(points, given.flatMap(({ start, end }) => [start, end]));
  const node = h("div.passage", { dir: "auto", tabindex: 0, role: "group", "aria-label": "Passage", "data-focus": true });
  const slice = (start, end) => points.slice(start, end).join("");
  const covering = (span) => ({ first: words.findIndex((word) => overlaps(word, span)), last: words.findLastIndex((word) => overlaps(word, span)) });
  let names = given.map(covering).filter(({ first }) => first >= 0); // each from its `first` word to its `last`
  let cursor = names[0]?.first ?? 0;
  const nameAt = (index) => names.find(({ first, last }) => first <= index && index <= last);

  function draw() {
    let mark;
    const nodes = words.map((word, index) => {
      const [gap, name] = [slice(words[index - 1]?.end ?? 0, word.start), nameAt(index)];
      const element = h("span.word", { "data-index": index, "aria-current": index === cursor && "true" }, slice(word.start, word.end));
      if (!name) return [gap, element];
      if (index === name.first) return [gap, (mark = h("mark.found", element))];
      return void mark.append(gap, element);
    });
    fill(node, nodes);
  }
  const edit = (change) => (argument) => {
    change(argument);
    names.sort((a, b) => a.first - b.first);
    draw();
    onChange();
  };
  const drop = (name) => (names = names.filter((other) => other !== name));
  const put = (first, last) => (names = [...names.filter((name) => name.last < first || last < name.first), { first, last }]);
  const move = (by) => (cursor = Math.min(words.length - 1, Math.max(0, cursor + by)));
  const right = () => (node.matches(":dir(rtl)") ? -1 : 1);

  /** Makes the word at the cursor a name, or takes it out of its name. */
  function toggle() {
    const name = nameAt(cursor);
    if (!name) return put(cursor, cursor);
    drop(name);
    if (name.first < cursor) put(name.first, cursor - 1);
    if (cursor < name.last) put(cursor + 1, name.last);
  }
  /** Adds the next word on one side to the name at the cursor, with any name that this word belongs to. */
  function extend(by) {
    const { first, last } = nameAt(cursor) ?? { first: cursor, last: cursor };
    cursor = by > 0 ? last : first;
    move(by);
    const joined = nameAt(cursor) ?? { first: cursor, last: cursor };
    put(Math.min(first, joined.first), Math.max(last, joined.last));
  }
  /** Goes to where the next name, or the next run of capitalised words, begins. */
  function jump(by) {
    const isCapital = (index) => index >= 0 && !nameAt(index) && /\p{Lu}/u.test(slice(words[index].start, words[index].end));
    const stops = [...words.keys()].filter((index) => nameAt(index)?.first === index || (isCapital(index) && !isCapital(index - 1)));
    cursor = (by > 0 ? (stops.find((stop) => stop > cursor) ?? stops[0]) : (stops.findLast((stop) => stop < cursor) ?? stops.at(-1))) ?? cursor;
  }
  /** A drag from one element to another makes its words one name. A click marks a word, or drops its name. */
  function point(pressed, released) {
    const [from, to] = [pressed, released].map((element) => Number(element.dataset?.index));
    const selected = selectedSpan(node);
    getSelection().removeAllRanges();
    if (from === to) {
      cursor = to;
      if (nameAt(cursor)) drop(nameAt(cursor));
      else put(cursor, cursor);
    } else if (from >= 0 && to >= 0) put(Math.min(from, to), (cursor = Math.max(from, to)));
    else if (selected) put(covering(selected).first, (cursor = covering(selected).last));
    else if (pressed.matches("mark")) drop(nameAt(Number(pressed.firstChild.dataset.index)));
  }

  node.addEventListener("mousedown", ({ button, target }) => {
    // The button may be let go outside the passage.
    if (button === 0) document.addEventListener("mouseup", edit((event) => point(target, event.target)), { once: true });
  });
  draw();
  const dropAtCursor = edit(() => drop(nameAt(cursor)));
  const keys = {
    arrowright: edit(() => move(right())),
    arrowleft: edit(() => move(-right())),
    arrowdown: edit(() => jump(1)),
    arrowup: edit(() => jump(-1)),
    "shift+arrowright": edit(() => extend(right())),
    "shift+arrowleft": edit(() => extend(-right())),
    " ": edit(toggle),
    x: dropAtCursor,
    delete: dropAtCursor,
  };
  return { node, keys, spans: () => names.map(({ first, last }) => [passage.start + words[first].start, passage.start + words[last].end]) };
}
