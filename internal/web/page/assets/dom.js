// The page is updated in place, so that a click or a selection survives a refresh, and only through
// textContent, so that what a peer wrote stays text.

export const $ = (selector, root = document) => root.querySelector(selector);

// fill sets the text of root's data-field elements. A value may be [text, tone].
export function fill(root, values) {
  for (const [field, value] of Object.entries(values)) {
    write($(`[data-field="${field}"]`, root), ...(Array.isArray(value) ? value : [value]));
  }
}

export function write(element, text, tone) {
  if (element.textContent !== (text || "")) element.textContent = text || "";
  if (tone !== undefined) element.dataset.tone = tone;
}

// sync gives parent one copy of a template for each item, in order, and shows the item in it.
export function sync(parent, templateID, items, keyOf, show) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const key = keyOf(item);
    const child = old.get(key) ?? $(`template#${templateID}`).content.firstElementChild.cloneNode(true);
    old.delete(key);
    child.dataset.key = key;
    return child;
  });
  for (const child of old.values()) {
    child.dispose?.();
    child.remove();
  }
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
    show(child, items[i]);
  });
}

// ask shows a dialog and resolves to whether it was confirmed.
export function ask(dialog, values) {
  fill(dialog, values);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export const count = (n) => n.toLocaleString("en-US");

export function duration(ns) {
  const seconds = ns / 1e9;
  if (seconds < 1) return `${Math.round(ns / 1e6)} ms`;
  if (seconds < 120) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${+(seconds / 3600).toFixed(1)} h`;
}
