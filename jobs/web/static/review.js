import { correct, get } from "./api.js";
import { counted, fill, h, onKeys, toast } from "./dom.js";
import { badges, empty, entityLink, facts, findEntity, snippet, summary, titleOf } from "./parts.js";

const MOST_SKIPPED = 400;
// These outlive a visit to another page, as when looking an entity up.
const skipped = [];
const answered = [];

function wording({ kind, subject, other, linked }) {
  const name = `“${subject.name}”`;
  if (kind === "entity") return [`Is ${name} an entity that the KB lacks?`, "Yes", "No entity at all"];
  if (kind === "link") return [`Is ${name} this KB entity?`, linked ? "Yes, keep" : "Yes, link", linked ? "No, unlink" : "No"];
  return [`Are ${name} and “${other.name}” the same?`, linked ? "Yes, keep" : "Yes, merge", linked ? "No, split" : "No"];
}

/** `part` is set where the side is only one name's mentions of its entity. */
function side({ name, entity, mentions, examples }, part) {
  const about = part
    ? [h("h2", name), h("div.fine", `${counted(mentions, "mention")}, now linked to `, entityLink(entity))]
    : [
        h("div.row", h("h2", entityLink(entity)), badges(entity)),
        facts(entity),
        entity.description && h("p", entity.description),
        entity.aliases.length && h("p.fine", `Also: ${entity.aliases.slice(0, 8).join("; ")}`),
      ];
  const lines = examples.length ? examples.map((each) => h("li", snippet(each))) : h("li.fine", "No other mention yet.");
  return h(`section.card.side.${part ? "part" : entity.source}`, about, h("ul.lines", lines));
}

export async function review({ signal }) {
  const view = h("div.stack");
  let question, seen, busy;

  async function next() {
    const page = await get("questions", { skip: skipped.slice(-MOST_SKIPPED) });
    [question, seen] = [page.items[0], page.seq];
    fill(view, question ? asking() : finished());
    scrollTo(0, 0);
  }

  /** One step at a time, so that a second key press cannot answer a question that is not on screen yet. */
  const step = (act) => async () => {
    if (busy) return;
    busy = true;
    try {
      if ((await act()) !== false) await next();
    } catch (error) {
      toast(error.message, { error: true });
    } finally {
      busy = false;
    }
  };
  const send = async (correction) => {
    if (!correction) return false;
    const done = await correct(correction, seen, { offerUndo: false });
    if (done) answered.push(done.id);
  };
  const keys = {
    y: step(() => send(question?.yes)),
    n: step(() => send(question?.no)),
    x: step(() => send(question?.reject)),
    s: step(() => Boolean(question && skipped.push(question.id))),
    u: step(async () => {
      if (!answered.length) return false;
      if (await correct({ kind: "undo", correction: answered.at(-1) }, seen)) answered.pop();
    }),
    f: step(async () => {
      if (!question) return false;
      const { subject, linked, reject } = question;
      const found = await findEntity(`What is “${subject.name}”?`, subject.name, subject.entity.id);
      const relink = { kind: "relink", mention_ids: reject.mention_ids, alike: true };
      return send(found && { ...(linked ? relink : { kind: "merge", source: subject.entity.id }), target: found.id });
    }),
  };
  for (const at of [0, 1, 2, 3]) keys[at + 1] = step(() => send(question?.options[at]?.correction));
  const button = (style, key, label, disabled = false) =>
    h(`button${style}`, { onclick: keys[key], disabled, "aria-keyshortcuts": key }, label, h("kbd", key.toUpperCase()));
  const undo = () => button(".quiet", "u", "Undo", !answered.length);

  function asking() {
    const [title, yes, no] = wording(question);
    const { subject, other, options, expected, linked } = question;
    const option = ({ entity }, at) =>
      h("button", { onclick: keys[at + 1], title: entity.description }, h("kbd", `${at + 1}`), summary(entity, titleOf(entity), 60));
    return [
      h("div", h("h1", title), h("p.soft", `${answered.length} answered · this one is expected to put right ${counted(Math.max(0.1, expected), "mention")}`)),
      h("div.sides", side(subject, linked), other && side(other)),
      options.length && h("div", h("h2", `Or is “${subject.name}” one of these?`), h("div.options", options.map(option))),
      h(
        "div.row.answers",
        button(".yes", "y", yes),
        button(".no", "n", no),
        button("", "f", "Find another"),
        question.kind !== "entity" && button("", "x", "No entity"),
        h("span.grow"),
        button(".quiet", "s", "Skip"),
        undo(),
      ),
    ];
  }

  function finished() {
    const again = h("button", { onclick: step(() => void skipped.splice(0)) }, "Ask the skipped ones again");
    return [
      h("h1", "Review"),
      empty("Nothing to ask", "Questions appear when the linker is in doubt about a mention."),
      h("div.row", skipped.length && again, answered.length && undo()),
    ];
  }

  await next();
  onKeys(keys, signal);
  return view;
}
