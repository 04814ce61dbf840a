import { correctAndReload, DONE, get } from "./api.js";
import { counted, h, when } from "./dom.js";
import { empty, entityLink, pagedList, panel } from "./parts.js";

function line(done, seen) {
  const ends = [...new Set([done.source, done.target])].map((id) => done.entities[id]).filter(Boolean).map(entityLink);
  const route = [ends[0], ends[1] && [done.kind === "separate" ? " ≠ " : " → ", ends[1]]];
  const about = [`correction ${done.id}`, done.mentions && counted(done.mentions, "mention"), done.by, when(done.time)];
  const onclick = () => correctAndReload({ kind: "undo", correction: done.id }, seen);
  return h(
    "div.row",
    h("div.grow", h("div", h("b", DONE[done.kind]), " ", route), h("div.fine", about.filter(Boolean).join(" · "))),
    done.undone_by ? h("span.badge", "undone") : done.kind !== "undo" && h("button.small", { onclick }, "Undo"),
  );
}

export async function corrections() {
  const page = await get("corrections");
  const none = empty("No correction yet", h("a", { href: "#/review" }, "The review queue"), " is the quickest way to start.");
  return [h("h1", "Corrections"), page.items.length ? panel("Newest first", pagedList(page, "corrections", {}, line)) : none];
}
