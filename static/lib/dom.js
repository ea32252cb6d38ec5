// @ts-check
// Building parts of a page, and messages. Text only ever goes in as text.

import { ApiError } from "./api.js";
import { sentence } from "./format.js";

/** @typedef {HTMLElement & Record<string, any>} AnyElement */
/** @typedef {unknown} Child An element or text. Lists are spread; false, null and "" are left out. */

/** @type {(selector: string, root?: ParentNode) => AnyElement} */
export const $ = (selector, root = document) => /** @type {AnyElement} */ (root.querySelector(selector));

/** @type {(selector: string, root?: ParentNode) => AnyElement[]} */
export const $$ = (selector, root = document) => /** @type {AnyElement[]} */ ([...root.querySelectorAll(selector)]);

/** The names of each element's handlers, so that a redraw can hand them on. @type {WeakMap<Node, string[]>} */
export const handlersOf = new WeakMap();

/**
 * Make an element: h("button.primary", {onclick}, "Save").
 * @param {string} selector
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = /** @type {AnyElement} */ (document.createElement(tag));
  element.classList.add(...classes.filter(Boolean));
  handlersOf.set(element, Object.keys(attributes).filter((name) => name.startsWith("on")));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * Replace an element's children. Where someone may be clicking or typing, use `redraw`.
 * @param {AnyElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {Node[]} */ (children.flat(3).filter((child) => child || child === 0)));
  return element;
}

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const head = h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text))));
  const body = h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))));
  return h("div.scroll.tall", { tabindex: 0 }, h("table", {}, head, body));
}

/**
 * Show a message. One that is `bad`, or has an action, stays until it is dismissed.
 * @param {string} text
 * @param {{bad?: boolean, action?: {label: string, run: () => unknown}}} [options]
 */
export function toast(text, { bad = false, action } = {}) {
  for (const old of $$("#toasts .notice")) if (old.matches(".brief") || old.firstChild?.textContent === text) old.remove();
  const close = () => notice.remove();
  const act = attempt(() => {
    close();
    return action?.run();
  });
  const notice = h(`div.notice.${bad ? "bad" : action ? "" : "brief"}`, {},
    h("span", {}, text),
    action && h("button", { onclick: act }, action.label),
    (bad || action) && h("button", { onclick: close }, "Dismiss"));
  $("#toasts").append(notice);
  if (!bad && !action) setTimeout(close, 4000);
}

/**
 * Wrap a handler, so that its failure is shown and not swallowed.
 * @param {(...args: any[]) => unknown} handler
 */
export function attempt(handler) {
  return async (/** @type {any[]} */ ...args) => {
    try {
      return await handler(...args);
    } catch (error) {
      toast(sentence(error instanceof Error ? error.message : String(error)), { bad: true });
      if (!(error instanceof ApiError)) throw error;
    }
  };
}
