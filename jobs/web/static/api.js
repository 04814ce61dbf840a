import { askText, counted, h, toast } from "./dom.js";

let askingForToken;

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. It stops when its ingestion ends; `streamer serve` starts one.");
  });
  if (response.status === 401) {
    askingForToken ??= askText(token ? "That token is wrong. Try again" : "This server needs its token", "", "password");
    const given = await askingForToken;
    askingForToken = undefined;
    if (given) {
      sessionStorage.setItem("token", given.replace(/[^ -~]/g, "?"));
      return call(path, options);
    }
  }
  const body = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  if (!response.ok) throw new Error(body.detail.map?.((each) => each.msg).join("; ") ?? body.detail);
  return body;
}

export function get(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
  return call(`${path}?${new URLSearchParams(pairs)}`);
}

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });
export const curator = () => localStorage.getItem("curator") || "web";

export const DONE = {
  merge: "Merged", fold: "Folded into the KB", split: "Split", relink: "Relinked", reject: "Rejected",
  confirm: "Confirmed", separate: "Kept apart", rename: "Renamed", undo: "Undone",
};

/** Makes a correction and says how it went. Resolves to its receipt, or to undefined if it was refused. */
export async function correct(correction, seen, { offerUndo = true } = {}) {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  const slow = setTimeout(() => toast("Waiting for the running batch to finish…"), 1200);
  try {
    const done = await post("corrections", { correction, seen, by: curator() });
    const onclick = () => correctAndReload({ kind: "undo", correction: done.id }, done.seq);
    const action = offerUndo && done.kind !== "undo" && h("button.small", { onclick }, "Undo");
    toast(`${DONE[done.kind]}${done.mentions ? `: ${counted(done.mentions, "mention")}` : ""}`, { action });
    return done;
  } catch (error) {
    toast(error.message, { error: true });
  } finally {
    clearTimeout(slow);
    main.ariaBusy = "false";
  }
}

/** Also after a refusal, since a conflict means that the page is out of date. */
export async function correctAndReload(correction, seen) {
  await correct(correction, seen);
  dispatchEvent(new Event("stale"));
}
