// Pages are built from nodes, never from markup, so text from a document can only ever be text.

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
    const box = h("dialog.card", { "aria-label": title, oncancel: () => close() });
    const cancel = h("div", h("button.quiet.small", { onclick: () => close() }, "Cancel", h("kbd", "Esc")));
    document.body.append(fill(box, h("div.stack", h("h2", title), content(close), cancel)));
    box.showModal();
  });
}

export function askText(title, value = "", type = "text") {
  return dialog(title, (close) => {
    const input = h("input", { value, type, required: true, "aria-label": title, onfocus: () => input.select() });
    const onsubmit = (event) => {
      event.preventDefault();
      close(input.value.trim());
    };
    return h("form.row", { onsubmit }, h("div.grow", input), h("button.primary", "Save"));
  });
}

/** Calls `keys[key]` until `signal` aborts, unless the person is typing or a dialog is open. */
export function onKeys(keys, signal) {
  const listener = (event) => {
    const busy = event.target.closest("input, textarea") || document.querySelector("dialog");
    const act = keys[event.key.toLowerCase()];
    if (!act || busy || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  document.addEventListener("keydown", listener, { signal });
}
