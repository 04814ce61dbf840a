import { annotated } from "./annotated.js";
import { correctAndReload, get, post } from "./api.js";
import { counted, fill, h } from "./dom.js";
import { documentLink, empty, findEntity, pagedList, panel, titleOf } from "./parts.js";

const about = ({ time, batch }, ...more) => h("div.fine", [time, `batch ${batch}`, ...more].filter(Boolean).join(" · "));

export const documents = (route) => (route.id ? documentPage(route) : listPage());

async function listPage() {
  const page = await get("documents");
  const line = (each) => [h("div.row", h("b", documentLink(each.id)), about(each)), h("div.soft", each.opening)];
  const input = h("input", { placeholder: "Open a document by its id", "aria-label": "Document id", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `#/documents/${encodeURIComponent(input.value)}`;
  };
  const heading = h("h1", "Documents");
  if (!page.items.length) return [heading, empty("No document yet", "They appear here batch by batch.")];
  return [heading, h("form", { onsubmit }, input), panel("Newest first", pagedList(page, "documents", {}, line))];
}

async function documentPage({ id, query, signal }) {
  const path = `documents/${encodeURIComponent(id)}`;
  const found = await get(path);
  while (found.next !== null) {
    const more = await get(path, { cursor: found.next });
    found.mentions.push(...more.mentions);
    Object.assign(found, { entities: { ...found.entities, ...more.entities }, next: more.next });
  }
  const alike = h("input", { type: "checkbox" });
  const decide = (mention, kind, fields) =>
    correctAndReload({ kind, mention_ids: [mention.mention_id], alike: alike.checked, ...fields }, found.seq);
  const button = (label, onclick, more = {}) => h("button.small", { onclick, ...more }, label);
  const relink = async (mention) => {
    const entity = await findEntity(`What is “${mention.text}”?`, mention.name, mention.entity_id);
    if (entity) decide(mention, "relink", { target: entity.id });
  };
  const tools = {
    chosen: ({ mention_id }) => signal.aborted || history.replaceState(null, "", `#/${path}?mention=${mention_id}`),
    offer: (mention, entity) =>
      button("Link", () => decide(mention, "relink", { target: entity.id }), { "aria-label": `Link to ${titleOf(entity)}` }),
    actions: (mention) => [
      h(
        "div.row",
        button("Confirm", () => decide(mention, "confirm")),
        button("Relink to…", () => relink(mention)),
        button("New entity", () => decide(mention, "relink", { target: "new:" })),
        mention.entity_id && button("No entity", () => decide(mention, "reject")),
      ),
      h("label.pick.fine", alike, "Also in other places: every mention of this name that has this entity"),
    ],
  };
  const heading = h("div", h("h1", found.id), about(found, counted(found.mentions.length, "mention")));
  return [heading, annotated(found, signal, tools, Number(query.get("mention")))];
}

let draft = "";

export async function link({ signal }) {
  const box = h("textarea", { rows: 6, required: true, "aria-label": "Text", placeholder: "Paste a text", "data-focus": true }, draft);
  const [result, button] = [h("div"), h("button.primary", "Link", h("kbd", "Ctrl ↵"))];
  let shown;
  signal.addEventListener("abort", () => shown?.abort());
  const onsubmit = async (event) => {
    event.preventDefault();
    shown?.abort();
    shown = new AbortController();
    [draft, button.disabled] = [box.value, true];
    fill(result, h("p.soft", "Linking… The first text waits for the models to load."));
    try {
      fill(result, annotated(await post("link", { text: draft }), shown.signal));
      box.blur();
    } catch (error) {
      fill(result, empty("The text was not linked", error.message));
    }
    button.disabled = false;
  };
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && button.click();
  const note = h("span.fine", "It is linked as the next batch would be. Nothing is stored.");
  return [h("h1", "Try a text"), h("form.stack", { onsubmit, onkeydown }, box, h("div.row", button, note)), result];
}
