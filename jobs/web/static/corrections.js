// The Corrections page, and the sentences that say what a correction or a repair did.
import { correctAndReload } from "./api.js";
import { counted, dotted, h, quoted, when } from "./dom.js";
import { documentLink, empty, entityLink, pagedList, panel, titleOf, typed } from "./parts.js";

/** Links to two entities. Ids tell them apart where their titles do not. */
function linksTo(source, target) {
  const namesakes = source && target && source.id !== target.id && titleOf(source) === titleOf(target);
  return [source, target].map((entity) => (entity ? [entityLink(entity), namesakes && ` (${entity.id})`] : "no entity"));
}

/** 3 mentions of “Oslo”, “OSL” */
function mentionsOf({ mentions, spellings }) {
  const texts = spellings.slice(0, 3).map(quoted).join(", ") + (spellings.length > 3 ? " and others" : "");
  return `${counted(mentions, "mention")}${texts && ` of ${texts}`}`;
}

/** Marked “Zorvex Labs” (ORG) in report-7, in place of “Zorvex” (PER) */
function markedSpan({ marked, target }) {
  if (!marked) return "Marked words that their document no longer has";
  const replaced = marked.replaced.map(([text, type]) => typed({ text, type })).join(", ");
  return [`Marked ${typed(marked)} in `, documentLink(marked.doc_id, { entity: target }), replaced && `, in place of ${replaced}`];
}

/** Answered for SHIP in report-7: “Skarven”, “Aurora” */
function answeredPassage({ answered }) {
  if (!answered) return "Answered on a passage that its document no longer has";
  const { text, start, spans, type, doc_id } = answered;
  const names = spans.map(([left, right]) => quoted(Array.from(text).slice(left - start, right - start).join("")));
  return [`Answered for ${type} in `, documentLink(doc_id), `: ${names.join(", ") || "none"} in `, h("span.soft", quoted(text))];
}

/** What a logged correction did, to what text, from what to what. */
export function describe(done) {
  const [source, target] = linksTo(done.entities[done.source], done.entities[done.target]);
  const mentions = mentionsOf(done);
  const from = done.several_sources ? "several entities" : source;
  const sentence = {
    merge: () => ["Merged ", source, " into ", target, `, moving ${mentions}`],
    fold: () => ["Folded ", source, " into the KB's ", target, `, moving ${mentions}`],
    split: () => [`Split ${mentions} from `, source, " into ", target],
    relink: () => [`Relinked ${mentions} from `, from, " to ", target],
    reject: () => [`Rejected ${mentions}, linked until then to `, from],
    confirm: () => [`Confirmed ${mentions} as `, from],
    separate: () => ["Kept ", source, " apart from ", target],
    rename: () => [
      "Renamed ",
      entityLink({ id: done.source }),
      done.former_title && ` from ${quoted(done.former_title)}`,
      done.title ? ` to ${quoted(done.title)}` : " to a title that has been forgotten since",
    ],
    mark: () => [markedSpan(done), ", and linked to ", target],
    answer: () => answeredPassage(done),
    undo: () => [`Undid correction ${done.undoes.id}: `, h("span.soft", describe(done.undoes))],
  };
  return sentence[done.kind]();
}

function correctionLine(done, { seq }) {
  const onclick = () => correctAndReload({ kind: "undo", correction: done.id }, seq);
  return h(
    "div.row",
    h("div.grow", h("div", describe(done)), h("div.fine", dotted(`correction ${done.id}`, done.by, when(done.time)))),
    done.undone_by ? h("span.badge", "undone") : done.kind !== "undo" && h("button.small", { onclick }, "Undo"),
  );
}

/** A change that no correction made: a repair, or the effect of a command. */
function changeLine(event) {
  const [source, target] = linksTo(event.source, event.target);
  const mentions = mentionsOf(event);
  const sentence = {
    merge: ["Merged ", source, " into ", target, `, moving ${mentions}`],
    fold: ["Folded ", source, " into the KB's ", target, `, moving ${mentions}`],
    split: [`Split ${mentions} from `, source, " into ", target],
    confirm: "Confirmed, since enough documents mention it",
    remove: "Removed",
    forget: `Lost ${mentions} with a forgotten document`,
    update: "Its title or details were updated",
  }[event.kind];
  const moved = event.source?.id !== event.target?.id && [" from ", source, " to ", target];
  const about = dotted(event.by, event.time ? when(event.time) : `batch ${event.batch}`);
  return [h("div", sentence ?? [`${event.kind}: `, mentions, moved]), h("div.fine", about)];
}

/** Makes the lines of an entity's history. A correction has one line, however many changes it made. */
export function historyLines() {
  const shown = new Set();
  return (event, page) => {
    if (!event.logged) return changeLine(event);
    return !shown.has(event.correction) && shown.add(event.correction) && correctionLine(event.logged, page);
  };
}

export async function corrections() {
  const { first, nodes } = await pagedList("corrections", {}, correctionLine);
  const none = empty("No correction yet", h("a", { href: "#/review" }, "The review queue"), " is the quickest way to start.");
  return [h("h1", "Corrections"), first.items.length ? panel("Newest first", nodes) : none];
}
