// What several pages show.
import { get } from "./api.js";
import { counted, dialog, fill, h, percent, toast } from "./dom.js";

export const isLive = (entity) => ["provisional", "confirmed"].includes(entity.status);
export const titleOf = (entity) => entity.title || entity.id;
export const tone = (id) => (id === null ? "none" : id.startsWith("new:") ? "new" : "kb");
export const entityLink = (entity) => h("a", { href: `#/entities/${encodeURIComponent(entity.id)}` }, titleOf(entity));
export const empty = (title, ...advice) => h("div.card.empty", h("h2", title), h("p.soft", advice));
export const panel = (title, ...content) => h("section.card", h("h2", title), content);

export function documentLink(id, mention) {
  return h("a", { href: `#/documents/${encodeURIComponent(id)}${mention ? `?mention=${mention}` : ""}` }, id);
}

export function badges(entity) {
  const source = h(`span.badge.${entity.source}`, entity.source === "kb" ? "KB" : "new");
  const status = entity.status !== "confirmed" && h("span.badge", entity.status);
  return [source, status, entity.vouched && isLive(entity) && h("span.badge.good", "reviewed")];
}

export function facts(entity) {
  const size = `${counted(entity.mentions, "mention")} in ${counted(entity.documents, "document")}`;
  return h("div.fine", [entity.id, entity.type, entity.mentions && size].filter(Boolean).join(" · "));
}

export function summary(entity, name = entityLink(entity), room = 140) {
  const { description } = entity;
  const brief = description.length > room ? `${description.slice(0, room).replace(/\s\S*$/, "")}…` : description;
  return h("div.grow", h("div.row", h("b", name), badges(entity)), brief && h("div.fine", brief), facts(entity));
}

export function snippet(mention) {
  const sureness = mention.correction ? "decided by a person" : `${percent(mention.confidence)} sure`;
  return h(
    "div.grow",
    h("div", { dir: "auto" }, mention.before, h(`mark.${tone(mention.entity_id)}`, mention.text), mention.after),
    h("div.fine", documentLink(mention.doc_id, mention.mention_id), ` · ${sureness}`),
  );
}

/** A list that begins with `page`, and fetches the next from `path` when asked. */
export function pagedList(page, path, query, line) {
  const list = h("ul.lines");
  const add = (more) => {
    page = more;
    list.append(...more.items.map((item) => line(item, more.seq)).filter(Boolean).map((each) => h("li", each)));
    button.hidden = more.next === null;
    button.disabled = false;
  };
  const onclick = () => {
    button.disabled = true;
    get(path, { ...query, cursor: page.next }).then(add, (error) => toast(error.message, { error: true }));
  };
  const button = h("button.small", { onclick }, "Show more");
  add(page);
  return [list, button];
}

/** An input that calls `show(page, text)` with the entities found; an answer that a later one overtook is dropped. */
export function searchBox(text, show) {
  let latest;
  const oninput = () => {
    const q = input.value;
    latest = get("entities", { q });
    const asked = latest;
    asked.then((page) => asked === latest && show(page, q), (error) => toast(error.message, { error: true }));
  };
  const label = "Search by name or id";
  const input = h("input", { type: "search", value: text, placeholder: label, "aria-label": label, oninput });
  return input;
}

/** Resolves to the entity that the person picks, or to undefined. */
export function findEntity(title, text, except) {
  return dialog(title, (close) => {
    const choices = h("div.choices");
    const input = searchBox(text, (page) => {
      const found = page.items.filter((each) => each.id !== except && isLive(each));
      const buttons = found.map((each) => h("button", { onclick: () => close(each) }, summary(each, titleOf(each))));
      fill(choices, buttons.length ? buttons : h("p.soft", "No other entity has such a name."));
    });
    input.addEventListener("focus", () => input.select(), { once: true });
    input.dispatchEvent(new Event("input"));
    const onkeydown = (event) => {
      const stops = [input, ...choices.querySelectorAll("button")];
      const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === input && 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      stops[stops.indexOf(event.target) + step]?.focus();
    };
    return h("div.stack", { onkeydown }, input, choices);
  });
}
