// Calls the HTTP API, and makes corrections.
import { askText, counted, dialog, h, toast } from "./dom.js";

const LARGE = 20; // a change of more mentions than this has to be confirmed
let askingForToken;

// Each tab keeps the name that its header shows. A new tab starts with the name that was set last.
let name = sessionStorage.getItem("curator") ?? localStorage.getItem("curator") ?? "";
sessionStorage.setItem("curator", name);
export const curator = () => name;
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

export function setCurator(given) {
  name = Array.from(given).slice(0, 100).join("");
  for (const storage of [sessionStorage, localStorage]) storage.setItem("curator", name);
}

export function signOut() {
  sessionStorage.clear();
  localStorage.removeItem("curator");
  location.reload();
}

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. It stops when its ingestion ends; `streamer serve` starts one.");
  });
  if (response.status === 401) {
    askingForToken ??= askText(token ? "That token is wrong. Try again" : "This server needs its token", { type: "password" });
    const given = await askingForToken;
    askingForToken = undefined;
    if (given) {
      sessionStorage.setItem("token", given.replace(/[^ -~]/g, "?"));
      return call(path, options);
    }
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw new Error(detail.map?.((problem) => `${problem.loc.at(-1)}: ${problem.msg}`).join("; ") ?? detail);
}

/** Values that are empty or null are left out, and a list repeats its name. */
function withQuery(path, query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((item) => [name, item]));
  return `${path}?${new URLSearchParams(pairs.filter(([, value]) => value !== ""))}`;
}

export const get = async (path, query = {}) => (await call(withQuery(path, query))).json();
export const post = async (path, body) => (await call(path, { method: "POST", body: JSON.stringify(body) })).json();
export const remove = (path, query) => call(withQuery(path, query), { method: "DELETE" });

/** Saves a response as a file. A plain link would not carry the token. */
export async function download(path, query, fileName) {
  const href = URL.createObjectURL(await (await call(withQuery(path, query))).blob());
  h("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const DONE = {
  merge: "Merged", fold: "Folded into the KB", split: "Split off", relink: "Relinked", reject: "Rejected",
  confirm: "Confirmed", separate: "Kept apart", rename: "Renamed", mark: "Marked", undo: "Undone",
};

/** Resolves to whether a change may go ahead. A large one shows its count first: "Reject 503 mentions?" */
export async function mayChange(verb, count, ...detail) {
  if (count <= LARGE) return true;
  const action = `${verb} ${counted(count, "mention")}`;
  const agree = (close) => h("div", h("button.primary", { onclick: () => close(true) }, action));
  return Boolean(await dialog(`${action}?`, (close) => [h("p", detail, " It can be undone."), agree(close)]));
}

/** Makes a correction and says what it did. Resolves to its receipt, and throws if it is refused. */
export async function submit(correction, seen, { offerUndo = true } = {}) {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  const slow = setTimeout(() => toast("Waiting for the workspace, which may be in the middle of a batch…"), 1200);
  try {
    const done = await post("corrections", { correction, seen, by: name || "web" });
    const onclick = () => correctAndReload({ kind: "undo", correction: done.id }, done.seq);
    const action = offerUndo && done.kind !== "undo" && h("button.small", { onclick }, "Undo");
    const size = done.mentions && done.kind !== "separate" ? `: ${counted(done.mentions, "mention")}` : "";
    toast(`${DONE[done.kind]}${size}`, { action });
    return done;
  } finally {
    clearTimeout(slow);
    main.ariaBusy = "false";
  }
}

export const showError = (error) => toast(error.message, { error: true });
export const reload = () => dispatchEvent(new Event("stale"));

/** As `submit`, but a refusal is shown and resolves to undefined. */
export const correct = (...request) => submit(...request).catch(showError);

/** It also reloads after a refusal, since a conflict means that the page is out of date. */
export async function correctAndReload(correction, seen) {
  await correct(correction, seen);
  reload();
}
