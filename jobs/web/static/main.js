// Shows the page that the address names. A page is `async ({id, query, signal}) => nodes`.
import { curator, hasToken, setCurator, signOut } from "./api.js";
import { corrections } from "./corrections.js";
import { documents, link } from "./documents.js";
import { askText, fill, h } from "./dom.js";
import { entityList } from "./entities.js";
import { entityPage } from "./entity.js";
import { graph } from "./graph.js";
import { hits } from "./hits.js";
import { overview } from "./overview.js";
import { empty } from "./parts.js";
import { enterPlace, place } from "./place.js";
import { review } from "./review.js";
import { teach } from "./teach.js";

const entities = (route) => (route.id ? entityPage(route) : entityList(route));
const PAGES = { overview, entities, hits, graph, documents, review, teach, corrections, link };
const main = document.querySelector("main");
const [nameButton, signOutButton] = ["curator", "sign-out"].map((id) => document.getElementById(id));
let shown;

async function show() {
  shown?.abort();
  const { signal } = (shown = new AbortController());
  enterPlace();
  const [path, search] = location.hash.slice(2).split("?");
  const [, name, id] = (path || "overview").match(/^([^/]*)\/?(.*)/);
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.page === name ? "page" : null;
  let content;
  try {
    if (!Object.hasOwn(PAGES, name)) throw new Error("There is no such page.");
    const query = Object.fromEntries(new URLSearchParams(search));
    content = await PAGES[name]({ id: decodeURIComponent(id), query, signal });
  } catch (error) {
    content = [empty("This page cannot be shown", error.message), h("div", h("button", { onclick: show }, "Try again"))];
  }
  if (signal.aborted) return;
  fill(main, h("div.stack", content));
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · Streamer`;
  scrollTo(0, place.scroll);
  main.querySelector("[data-focus]")?.focus({ preventScroll: true });
  showUser();
}

function showUser() {
  fill(nameButton, curator() || "Set your name");
  signOutButton.hidden = !hasToken() && !curator();
}

nameButton.addEventListener("click", async () => {
  await askText("The name under which your corrections are logged", { value: curator(), save: setCurator });
  showUser();
});
signOutButton.addEventListener("click", signOut);
addEventListener("hashchange", show);
addEventListener("stale", show);
showUser();
show();
