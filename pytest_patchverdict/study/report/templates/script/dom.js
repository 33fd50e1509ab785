// Making elements. A case's text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

/** Make an element from "tag.class.class". Children that are null, false or "" are left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export function button(selector, onclick, ...children) {
  return Object.assign(element(selector, ...children), { type: "button", onclick });
}

const DOUBLE_TAP_MS = 400;
let lastClickAt = -Infinity;
addEventListener("click", ({ timeStamp }) => (lastClickAt = timeStamp));

/** Whether this click ends a double click, wherever that began. Not every browser counts taps. */
export function isSecondClick({ detail, timeStamp }) {
  const isTap = detail > 0 && matchMedia("(pointer: coarse)").matches;
  return detail > 1 || (isTap && timeStamp - lastClickAt < DOUBLE_TAP_MS);
}

/** A bar of parts, each given as its tone and its share. */
export function bar(...parts) {
  const filled = parts.map(([tone, share]) => {
    const part = element(`span.${tone}`);
    part.style.width = `${100 * share}%`;
    return part;
  });
  return element("span.bar", filled);
}

/** Unlike `disabled`, this lets the control keep the focus. */
export function setUsable(control, isUsable) {
  control.ariaDisabled = String(!isUsable);
}

export const remark = (text) => element("p.muted", text);

let messageTimer;

/** Tell the reader what just happened. A problem stays up for longer. */
export function say(text, isProblem = false) {
  byId("message").textContent = text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => fill(byId("message")), isProblem ? 15000 : 3000);
}
