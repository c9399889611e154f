// The page is updated in place, so that a click or a selection survives a refresh, and only through
// textContent, so that what a peer wrote stays text.

export const $ = (selector, root = document) => root.querySelector(selector);

export const copy = (templateID) => $(`template#${templateID}`).content.firstElementChild.cloneNode(true);

// fill sets the text of root's data-field elements. A value may be [text, tone].
export function fill(root, values) {
  for (const [field, value] of Object.entries(values)) {
    write($(`[data-field="${field}"]`, root), ...(Array.isArray(value) ? value : [value]));
  }
}

export function write(element, text, tone) {
  if (element.textContent !== (text || "")) element.textContent = text || "";
  if (tone !== undefined && element.dataset.tone !== tone) element.dataset.tone = tone;
}

// sync gives parent one copy of a template for each item, in order and after any other children, and
// shows the item in it.
export function sync(parent, templateID, items, keyOf, show) {
  const old = new Map([...parent.querySelectorAll(":scope > [data-key]")].map((child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const key = keyOf(item);
    const child = old.get(key) ?? copy(templateID);
    old.delete(key);
    child.dataset.key = key;
    return child;
  });
  for (const child of old.values()) {
    for (const element of [child, ...child.querySelectorAll("figure")]) element.chart?.destroy();
    child.remove();
  }
  let place = $(":scope > [data-key]", parent);
  children.forEach((child, i) => {
    if (child === place) place = place.nextElementSibling;
    else parent.insertBefore(child, place);
    show(child, items[i]);
  });
}

// ask shows a dialog and resolves to whether it was confirmed.
export function ask(dialog, values) {
  fill(dialog, values);
  dialog.showModal();
  return new Promise((resolve) => {
    $(".back", dialog).onclick = () => dialog.close();
    dialog.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      resolve(true);
    };
    // This event comes a frame late, when the dialog may already be asking the next question.
    dialog.onclose = () => {
      if (!dialog.open) resolve(false);
    };
  });
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
