// @ts-check
// Redrawing that keeps the elements that are there, so that no click, focus or typing is lost.

import { $, h, handlersOf } from "./dom.js";

/** @typedef {import("./dom.js").AnyElement} AnyElement */

/** Redraws that wait for a press to end, as they might move what is being pressed. @type {Map<Node, Node>} */
const postponed = new Map();
let pressed = false;

document.addEventListener("pointerdown", ({ target }) => {
  pressed = target instanceof Element && Boolean(target.closest("button, a, summary, label, input:not([type=range])"));
}, true);
for (const type of ["pointerup", "pointercancel"]) {
  // In a timeout, because the click comes after the release.
  document.addEventListener(type, () => setTimeout(() => {
    pressed = false;
    for (const [holder, wanted] of postponed) patchChildren(holder, wanted);
    postponed.clear();
  }), true);
}

/**
 * Give an element these children, by changing as little as possible.
 * Those with a `data-key` or an `id` are matched by it, and others by their tag and first class.
 * @param {AnyElement} holder
 * @param {import("./dom.js").Child[]} children
 */
export function redraw(holder, ...children) {
  const wanted = h("div", {}, children);
  postponed.delete(holder);
  if (pressed) postponed.set(holder, wanted);
  else patchChildren(holder, wanted);
}

/** Redraw parts of the page as the server would send them now. @param {string[]} selectors */
export async function reloadParts(...selectors) {
  const reply = await fetch(location.href);
  if (!reply.ok) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const selector of selectors) {
    const [old, part] = [$(selector), $(selector, fresh)];
    if (!old !== !part) return location.reload();
    if (old) redraw(old, [...part.childNodes]);
  }
}

/** @param {Node} node */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? (node.id || node.classList[0])}`;
}

/** @param {Node} holder @param {Node} wanted */
function patchChildren(holder, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of holder.childNodes) spare.set(keyOf(child), [...spare.get(keyOf(child)) ?? [], child]);
  const children = [...wanted.childNodes].map((next) => {
    const old = spare.get(keyOf(next))?.shift();
    if (old) patch(old, next);
    return old ?? next;
  });
  // First, so that no element that stays has to be moved, which would take its focus.
  for (const unused of [...spare.values()].flat()) unused.remove();
  children.forEach((child, place) => {
    if (holder.childNodes[place] !== child) holder.insertBefore(child, holder.childNodes[place] ?? null);
  });
}

/** @param {any} old @param {any} next */
function patch(old, next) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  const element = /** @type {AnyElement} */ (old);
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // what a reader opened stays open
    if (name === "style") element.style.cssText = next.style.cssText; // the page's policy forbids the attribute
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of handlersOf.get(old) ?? []) element[name] = null;
  for (const name of handlersOf.get(next) ?? []) element[name] = next[name];
  handlersOf.set(old, handlersOf.get(next) ?? []);
  if (old.matches("input[type=text]") && old !== document.activeElement) element.value = next.value;
  patchChildren(old, next);
}
