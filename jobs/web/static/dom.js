// Builds DOM nodes, dialogs and toasts. Nothing is built from markup, so text from a document stays text.

/** `h("a.quiet", {href, onclick}, "text", node, [more])`. Children that are null, false, 0 or "" are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

function build(element, classes, children) {
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) nodes.append(child);
  element.replaceChildren(nodes);
  return element;
}

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** Shows a stored date as exactly as it is known: a day, a month or a year. */
export function day(date) {
  const parts = [{ year: "numeric" }, { year: "numeric", month: "short" }][date.split("-").length - 1] ?? { dateStyle: "medium" };
  return new Date(date.slice(0, 10)).toLocaleDateString([], { ...parts, timeZone: "UTC" });
}

export const period = (first, last) => [...new Set([day(first), day(last)])].join(" to ");
export const quoted = (text) => `“${text}”`;
export const dotted = (...parts) => parts.filter(Boolean).flatMap((part, index) => (index ? [" · ", part] : [part]));
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

let toastTimer;

export function toast(message, { error = false, action } = {}) {
  const box = fill(document.getElementById("toast"), h("span", message), action);
  box.className = error ? "error" : "";
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), error ? 12000 : 7000);
}

/** Shows what `content(close)` builds. Resolves to what `close` is given, or to undefined if it is dismissed. */
export function dialog(title, content) {
  return new Promise((resolve) => {
    const close = (value) => {
      box.close();
      box.remove();
      resolve(value);
    };
    // A search box would take the first Esc to clear itself.
    const onkeydown = (event) => {
      if (event.key !== "Escape" || event.isComposing) return;
      event.preventDefault();
      close();
    };
    const box = h("dialog.card", { "aria-label": title, oncancel: () => close(), onkeydown });
    const cancel = h("div", h("button.quiet.small", { onclick: () => close() }, "Cancel", h("kbd", "Esc")));
    document.body.append(fill(box, h("div.stack", h("h2", title), content(close), cancel)));
    box.showModal();
  });
}

/** Resolves to the text that was typed. If `save(text)` throws, the dialog stays open with the text and the reason. */
export function askText(title, { value = "", type = "text", save } = {}) {
  return dialog(title, (close) => {
    const input = h("input", { value, type, required: true, "aria-label": title, onfocus: () => input.select() });
    const [button, problem] = [h("button.primary", "Save"), h("p.problem", { role: "alert", hidden: true })];
    const onsubmit = async (event) => {
      event.preventDefault();
      const text = input.value.trim();
      button.disabled = true;
      try {
        await save?.(text);
        close(text);
      } catch (error) {
        fill(problem, error.message).hidden = false;
        button.disabled = false;
      }
    };
    return [h("form.row", { onsubmit }, h("div.grow", input), button), problem];
  });
}

/** Calls `keys[key]` until `signal` aborts, unless the person is typing or a dialog is open. Only arrows repeat. */
export function onKeys(keys, signal) {
  const listener = (event) => {
    const busy = event.target.closest("input:not([type=checkbox]), textarea, select") || document.querySelector("dialog");
    const key = event.key.toLowerCase();
    const act = (event.shiftKey && keys[`shift+${key}`]) || keys[key];
    const presses = ["enter", " "].includes(key) && event.target.closest("a, button");
    const repeats = event.repeat && !key.startsWith("arrow");
    if (!act || busy || presses || repeats || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  document.addEventListener("keydown", listener, { signal });
}
