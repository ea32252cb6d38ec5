// @ts-check
// Importing ratings: first a preview, then the same request for real.

import { call } from "../lib/api.js";
import { $, attempt, fill, h, table, toast } from "../lib/dom.js";
import { count } from "../lib/format.js";

const form = /** @type {HTMLFormElement} */ ($("#import")), holder = $("#import-preview");

/** @param {boolean} preview */
function send(preview) {
  const { file, ...options } = Object.fromEntries(new FormData(form));
  return call("POST", "imports", file, { query: { ...options, name: /** @type {File} */ (file).name, preview } });
}

const save = attempt(async () => {
  fill(holder);
  const { id, added } = await send(false);
  toast(`Added ${count(added, "review")}.`, { action: { label: "Undo", run: () => call("DELETE", `batches/${id}`) } });
});

form.addEventListener("change", () => fill(holder));
form.addEventListener("submit", attempt(async (/** @type {Event} */ event) => {
  event.preventDefault();
  const { added, skipped, disputes, unused_columns: unused, ratings } = await send(true);
  /** @type {any[]} */
  const skippedFirst = ratings.toSorted((/** @type {any} */ a, /** @type {any} */ b) => Number(!a.skipped) - Number(!b.skipped));
  fill(holder,
    h("p", {}, `${count(added, "review")} would be added, and ${skipped} skipped.`),
    disputes > 0 && h("p.notice", {}, `${count(disputes, "mask")} would become disputed.`),
    unused.length > 0 && h("p.notice", {}, `These columns would not be used: ${unused.join(", ")}.`),
    table(["Line", "Case", "Method", "Verdict", "Reviewer", "Skipped"],
      skippedFirst.slice(0, 500).map((r) => [r.line, r.case, r.method, r.verdict, r.reviewer, r.skipped])),
    added > 0 && h("div.actions", {}, h("button.primary", { onclick: save }, `Add ${count(added, "review")}`)));
}));
