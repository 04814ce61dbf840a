// Shows the page that the address names. A page is `async ({id, query, signal}) => nodes`.
import { curator } from "./api.js";
import { corrections } from "./corrections.js";
import { documents, link } from "./documents.js";
import { askText, fill, h } from "./dom.js";
import { entities } from "./entities.js";
import { overview } from "./overview.js";
import { empty } from "./parts.js";
import { review } from "./review.js";

const PAGES = { overview, review, entities, documents, corrections, link };
const main = document.querySelector("main");
let shown;

async function show(event) {
  shown?.abort();
  const { signal } = (shown = new AbortController());
  const [path, search] = location.hash.slice(2).split("?");
  const [, name, id] = (path || "overview").match(/^([^/]*)\/?(.*)/);
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.page === name ? "page" : null;
  let content;
  try {
    if (!Object.hasOwn(PAGES, name)) throw new Error("There is no such page.");
    content = await PAGES[name]({ id: decodeURIComponent(id), query: new URLSearchParams(search), signal });
  } catch (error) {
    content = [empty("This page cannot be shown", error.message), h("div", h("button", { onclick: show }, "Try again"))];
  }
  if (signal.aborted) return;
  fill(main, h("div.stack", content));
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · Streamer`;
  if (event?.type !== "stale") scrollTo(0, 0);
  main.querySelector("[data-focus]")?.focus();
}

const nameButton = document.getElementById("curator");
const showName = () => fill(nameButton, localStorage.getItem("curator") ? curator() : "Set your name");
nameButton.addEventListener("click", async () => {
  const name = await askText("The name under which your corrections are logged", localStorage.getItem("curator") ?? "");
  if (name) localStorage.setItem("curator", name.slice(0, 100));
  showName();
});

addEventListener("hashchange", show);
addEventListener("stale", show);
showName();
show();
