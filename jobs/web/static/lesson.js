// One lesson of the teaching queue. Answers are saved in the background, so the next passage comes at once.
import { curator, get, post, showError } from "./api.js";
import { counted, dotted, fill, h, onKeys, quoted, toast } from "./dom.js";
import { documentLink, empty } from "./parts.js";
import { passageEditor } from "./passage.js";
import { trainingPanel } from "./training.js";

const MOST_SKIPPED = 400;
const LOGGED = 200; // the latest corrections, among which Back looks for an answer
const EDITING = [
  [["←", "→"], "word"],
  [["↑", "↓"], "name or capital"],
  [["Space"], "mark or unmark the word"],
  [["Shift ←", "Shift →"], "add the next word"],
  [["X"], "drop the name"],
];
const EDITING_KEYS = ["arrowleft", "arrowright", "arrowup", "arrowdown", "shift+arrowleft", "shift+arrowright", " ", "x", "delete"];

let saving = Promise.resolve(); // the answers on their way, in order
const unsaved = new Set(); // their passages' ids
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

export async function lessonPage({ id: type, signal }) {
  let lesson = (await get("lessons")).items.find((own) => own.type === type);
  if (!lesson) return [h("h1", "Teach a type"), empty(`There is no lesson for ${quoted(type)}`, h("a", { href: "#/teach" }, "Begin one"))];
  const [progress, view, accept] = [h("div.grow"), h("div.stack"), h("span")];
  const training = await trainingPanel(type, () => saving, signal);
  const skipped = JSON.parse(sessionStorage.getItem(`skipped ${type}`)) ?? [];
  const storeSkipped = () => sessionStorage.setItem(`skipped ${type}`, JSON.stringify(skipped));
  const steps = []; // of this visit: the passages that were skipped or answered
  const returned = []; // those to show before any offer
  let [offers, shown, editor, problem] = [[], undefined, undefined, undefined];
  let [fetching, stale, undoing] = [false, false, false];
  const by = () => curator() || "web";

  /** Fetches offers, one request at a time. A reply that an answer has overtaken still serves until the next. */
  async function refresh() {
    stale = true;
    if (fetching) return;
    fetching = true;
    while (stale && !signal.aborted) {
      [stale, problem] = [false, undefined];
      const [skip, known] = [[...skipped.slice(-MOST_SKIPPED), ...[...unsaved].slice(-50), shown?.id ?? ""], new Set(steps)];
      try {
        const page = await get("passages", { type, skip });
        const gone = new Set([...unsaved, ...steps.filter((step) => !known.has(step)).map((step) => step.id), shown?.id]);
        offers = page.items.filter(({ id }) => !gone.has(id)).map((item) => ({ ...item, seen: page.seq }));
        stale ||= page.items.length > 0 && !offers.length;
        lesson = page.lesson;
      } catch (error) {
        problem = error.message;
      }
      showProgress();
      if (!shown && offers.length) next();
    }
    fetching = false;
    if (!shown) next();
  }

  function next() {
    shown = returned.pop() ?? offers.shift();
    offers = offers.filter(({ id }) => id !== shown?.id);
    editor = shown && passageEditor(shown, showCount);
    fill(view, shown ? asking() : waiting());
    if (shown) showCount();
    if (!document.querySelector("dialog")) editor?.node.focus({ preventScroll: true });
  }

  function answer(spans) {
    const passage = { ...shown, spans };
    const { id, doc_id, start, end, seen } = passage;
    steps.push(passage);
    unsaved.add(id);
    saving = saving.then(async () => {
      try {
        await post("corrections", { correction: { kind: "answer", doc_id, start, end, type, spans }, seen, by: by() });
      } catch (error) {
        steps.splice(steps.indexOf(passage), 1);
        toast(`The answer on ${doc_id} was not saved: ${error.message}`, { error: true });
      }
      unsaved.delete(id);
      refresh();
    });
    next();
    showProgress();
  }

  function skip() {
    steps.push({ ...shown, wasSkipped: true });
    skipped.push(shown.id);
    storeSkipped();
    refresh();
    next();
  }

  /** Undoes the person's latest answer that still stands, also one from before a reload. Resolves to its passage. */
  async function undoAnswer() {
    const { items, seq } = await get("corrections", { limit: LOGGED });
    const last = items.find((done) => done.answered?.type === type && !done.undone_by && done.by === by());
    if (!last) return void toast("No answer of yours is left to undo.");
    const done = await post("corrections", { correction: { kind: "undo", correction: last.id }, seen: seq, by: by() });
    return { ...last.answered, seen: done.seq };
  }

  async function back() {
    undoing = true;
    view.ariaBusy = "true";
    await saving;
    const step = steps.at(-1);
    const passage = step?.wasSkipped ? step : await undoAnswer().catch(showError);
    [undoing, view.ariaBusy] = [false, "false"];
    if (!passage) return;
    steps.pop();
    if (skipped.at(-1) === passage.id) skipped.pop();
    storeSkipped();
    if (shown) returned.push({ ...shown, spans: editor.spans() });
    returned.push({ ...passage, wasSkipped: false });
    next();
    refresh();
  }

  const onShown = (act) => () => shown && !undoing && act();
  const keys = {
    ...Object.fromEntries(EDITING_KEYS.map((key) => [key, onShown(() => editor.keys[key]())])),
    enter: onShown(() => answer(editor.spans())),
    n: onShown(() => answer([])),
    s: onShown(skip),
    u: () => undoing || back(),
    t: training.start,
  };
  [keys.y, keys.backspace] = [keys.enter, keys.u];
  const button = (style, key, label, sign = key.toUpperCase()) => h(`button${style}`, { onclick: keys[key], "aria-keyshortcuts": key }, label, h("kbd", sign));

  function showCount() {
    const count = editor.spans().length;
    fill(accept, count ? `Accept ${counted(count, "name")}` : "Accept with no name");
  }

  function showProgress() {
    const { passages, names, advised, trainable } = lesson;
    const advice = passages < advised ? `about ${advised} are advisable` : "enough to train";
    const counts = dotted(`${counted(passages, "passage")} answered, with ${counted(names, "name")}`, advice, unsaved.size && `saving ${unsaved.size}…`);
    fill(progress, h("p.soft.counts", counts), h("progress", { value: passages, max: advised, "aria-label": "Passages answered" }));
    training.advise(trainable && passages >= advised);
  }

  function asking() {
    const legend = EDITING.map(([signs, effect]) => h("span", signs.map((sign) => [h("kbd", sign), " "]), effect));
    return [
      h("section.card", h("div.row.spread.fine", h("span", `Mark every ${type} in this passage`), documentLink(shown.doc_id)), editor.node),
      h("div.row", button(".yes", "enter", accept, "↵"), button(".no", "n", "None here"), h("span.grow"), button(".quiet", "s", "Skip"), button(".quiet", "u", "Back")),
      h("div.fine.legend", legend, h("span.wide", "With the mouse: select words to mark them, and click a name to drop it.")),
    ];
  }

  function waiting() {
    if (fetching || unsaved.size) return empty("Choosing passages…", "The first ones take some seconds.");
    const again = (label, forgotten) => {
      const onclick = () => {
        skipped.splice(0, forgotten);
        storeSkipped();
        refresh();
        next();
      };
      return h("button", { onclick }, label);
    };
    return [
      problem ? empty("No passage can be offered", problem) : empty("No passage is left", "More come as documents are ingested."),
      h("div.row", again("Look again", 0), skipped.length && again("Offer the skipped ones again", Infinity), button(".quiet", "u", "Back")),
    ];
  }

  showProgress();
  refresh();
  next();
  onKeys(keys, signal);
  return h("div.stack.lesson", h("div", h("h1", `Teach ${type}`), h("div.row.standing", progress, training.button)), view, training.node);
}
