// @ts-check
// What a form sends to the REST API.

import { $$ } from "./dom.js";

/**
 * Return a form's body: what it holds now or, with `asLoaded`, what it held at first.
 * Checkboxes with `data-list` make a list, and so do the lines of a text area.
 * @param {import("./dom.js").AnyElement} form
 * @returns {Record<string, any>}
 */
export function bodyOf(form, asLoaded = false) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of $$("[name]:enabled", form)) {
    const { name, type, dataset } = field;
    const checked = asLoaded ? field.defaultChecked : field.checked;
    const first = field.options ? (field.querySelector("[selected]") ?? field.options[0]).value : field.defaultValue;
    /** @type {string} */
    const value = asLoaded ? first : field.value;
    if ("list" in dataset) body[name] = [...(body[name] ?? []), ...(checked ? [value] : [])];
    else if (type === "checkbox") body[name] = checked;
    else if (type === "number") body[name] = Number(value);
    else if (type === "textarea") body[name] = value.split("\n").map((line) => line.trim()).filter(Boolean);
    else if (value || !("optional" in dataset)) body[name] = value;
  }
  return body;
}

/** Return only the fields that were changed. @param {import("./dom.js").AnyElement} form */
export function changesOf(form) {
  const before = bodyOf(form, true);
  return Object.fromEntries(Object.entries(bodyOf(form)).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])));
}
