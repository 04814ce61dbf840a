import { correctAndReload, get } from "./api.js";
import { askText, counted, fill, h, number, percent, when } from "./dom.js";
import {
  badges, empty, entityLink, facts, findEntity, isLive, pagedList, panel, searchBox, snippet, summary, titleOf,
} from "./parts.js";

export const entities = ({ id, query }) => (id ? entityPage(id) : searchPage(query.get("q") ?? ""));

async function searchPage(text) {
  const results = h("div");
  const show = (page, q) => {
    const list = pagedList(page, "entities", { q }, (entity) => summary(entity));
    const none = q ? empty("No entity has such a name") : empty("The NEW-KB is empty", "Search finds the KB's entities too.");
    fill(results, page.items.length ? panel(q ? "Best matches" : "The NEW-KB, newest first", list) : none);
  };
  show(await get("entities", { q: text }), text);
  const input = searchBox(text, show);
  input.dataset.focus = "";
  input.addEventListener("input", () => history.replaceState(null, "", `#/entities?${new URLSearchParams({ q: input.value })}`));
  return [h("h1", "Entities"), input, results];
}

async function entityPage(id) {
  const entity = await get(`entities/${encodeURIComponent(id)}`);
  const query = { entity: entity.id };
  const [mentions, events] = await Promise.all([get("mentions", query), get("history", query)]);
  const decide = (correction) => correctAndReload(correction, entity.seq);
  const heading = h(
    "div",
    entity.redirects.length && h("p.soft", `${entity.redirects.join(" → ")} now leads to`),
    h("div.row", h("h1", titleOf(entity)), badges(entity)),
    facts(entity),
    entity.description && h("p", entity.description),
    entity.aliases.length && h("p.fine", `Also: ${entity.aliases.join("; ")}`),
  );
  const listed = (title, lines) => lines.length && panel(title, h("ul.lines", lines));
  const aside = h(
    "div.stack",
    listed("Spellings", entity.spellings.map((each) => spellingLine(entity, each, decide))),
    events.items.length && panel("History", pagedList(events, "history", query, eventLines(decide))),
    listed("Near neighbours", entity.neighbours.map((each) => neighbourLine(entity, each, decide))),
  );
  const held = mentions.items.length ? mentionsPanel(entity, mentions, decide) : empty("No mentions");
  return [heading, isLive(entity) && actions(entity, decide), h("div.columns", held, aside)];
}

function actions(entity, decide) {
  const { id } = entity;
  const merge = async () => {
    const found = await findEntity(`Merge “${titleOf(entity)}” into…`, entity.title, id);
    if (found) decide({ kind: "merge", source: id, target: found.id });
  };
  const rename = async () => {
    const title = await askText("Title", entity.title);
    if (title && title !== entity.title) decide({ kind: "rename", entity: id, title });
  };
  return h(
    "div.row",
    entity.source === "new" && h("button.primary", { onclick: merge }, "Merge into…"),
    entity.mentions && h("button", { onclick: () => decide({ kind: "confirm", entity: id }) }, "Confirm"),
    h("button", { onclick: rename }, "Rename"),
    entity.source === "new" && h("button", { onclick: () => decide({ kind: "reject", entity: id }) }, "Not an entity"),
  );
}

function mentionsPanel(entity, page, decide) {
  const chosen = new Set();
  const bar = h("div.row.answers.card", { hidden: true });
  const act = (kind, fields) => decide({ kind, mention_ids: [...chosen], ...fields });
  const relink = async () => {
    const found = await findEntity("Relink to…", page.items[0].text, entity.id);
    if (found) act("relink", { target: found.id });
  };
  const toggle = (id, on) => {
    chosen[on ? "add" : "delete"](id);
    const whole = entity.source === "new" && chosen.size === entity.mentions;
    fill(
      bar,
      h("b.grow", `${chosen.size} selected`),
      h("button.primary", { onclick: () => act("split", { entity: entity.id }), disabled: whole }, "Split off"),
      h("button", { onclick: relink }, "Relink to…"),
      h("button", { onclick: () => act("reject") }, "Reject"),
    ).hidden = !chosen.size;
  };
  const line = (mention) => {
    const onchange = (event) => toggle(mention.mention_id, event.target.checked);
    return h("label.pick", h("input", { type: "checkbox", onchange }), snippet(mention));
  };
  const hint = h("p.fine", "Tick those that are not this entity.");
  return h("div.stack", panel("Mentions", hint, pagedList(page, "mentions", { entity: entity.id }, line)), bar);
}

function spellingLine(entity, { text, mentions }, decide) {
  const onclick = () => decide({ kind: "split", entity: entity.id, spellings: [text] });
  const divisible = entity.source === "kb" || mentions < entity.mentions;
  const split = divisible && h("button.small", { onclick, "aria-label": `Split off ${text}` }, "Split");
  return h("li.row", h("span.grow", text), h("span.fine", number(mentions)), split);
}

function neighbourLine(entity, { entity: other, chance }, decide) {
  // A background entity keeps its id, and otherwise the larger does.
  const absorbs = entity.source === "kb" || (other.source === "new" && other.mentions <= entity.mentions);
  const [source, target] = absorbs ? [other, entity] : [entity, other];
  const onclick = () => decide({ kind: "merge", source: source.id, target: target.id });
  const label = { onclick, "aria-label": `Merge with ${titleOf(other)}` };
  const merge = source.source === "new" && isLive(entity) && h("button.small", label, "Merge");
  return h("li.row", summary(other, entityLink(other), 60), chance !== null && h("span.fine", percent(chance)), merge);
}

/** One correction can make many changes; they show as one line for each pair of entities. */
function eventLines(decide) {
  const shown = new Map();
  return (event) => {
    const { kind, source, target, correction } = event;
    const key = JSON.stringify([correction ?? `change ${event.seq}`, source?.id, target?.id]);
    const known = shown.has(key);
    if (!known) shown.set(key, { size: h("span.fine"), mentions: 0 });
    const line = shown.get(key);
    line.mentions += event.mentions;
    fill(line.size, line.mentions && ` ${counted(line.mentions, "mention")}`);
    if (known) return null;
    const end = (each) => (each ? entityLink(each) : "no entity");
    const route = source?.id !== target?.id && [" ", end(source), " → ", end(target)];
    const undoable = correction && !event.undone_by && kind !== "undo";
    return h(
      "div.row",
      h(
        "div.grow",
        h("div", h("b", kind), route, line.size),
        h("div.fine", `${event.by} · ${event.time ? when(event.time) : `batch ${event.batch}`}`),
      ),
      event.undone_by && h("span.badge", "undone"),
      undoable && h("button.small", { onclick: () => decide({ kind: "undo", correction }) }, "Undo"),
    );
  };
}
