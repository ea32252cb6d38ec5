// @ts-check
// The Study page's series: a lead changes roles and names, sees what comes of it, and agrees.

import { call } from "../lib/api.js";
import { $, $$, attempt, fill, h, table } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** @typedef {import("../lib/dom.js").AnyElement} AnyElement */

/** @type {Record<string, string>} */
const EFFECTS = {
  "mask gone": "The mask is no longer reviewed.",
  "other mask": "Another file becomes the mask, so its reviews become stale.",
  "other expert": "The expert's mask changes, so the reviews become stale. You can then carry them forward.",
  "other scan": "Another scan is shown. The reviews still count.",
};

const form = $("#roles"), holder = $("#roles-preview");
let latest = 0;

/** @param {AnyElement} row */
const fieldsOf = (row) => ({ role: $("select", row), name: $("input", row) });

function changes() {
  return $$("tr[data-series]", form).flatMap((row) => {
    const { role, name } = fieldsOf(row);
    const renamed = name.value !== name.defaultValue;
    const changed = renamed || role.value !== row.dataset.role || row.dataset.answered;
    return changed ? [{ series: row.dataset.series, role: role.value, name: renamed ? name.value : "" }] : [];
  });
}

/** @param {{changes?: object[], afresh?: boolean}} wanted */
async function preview(wanted) {
  const turn = ++latest;
  if (!wanted.afresh && !wanted.changes?.length) return fill(holder);
  fill(holder, h("p.quiet.busy", {}, "Working out the cases…"));
  const found = await call("PATCH", "roles", { ...wanted, preview: true }).catch((error) => ({ error }));
  if (turn !== latest) return;
  const cancel = h("button", { type: "reset" }, "Cancel");
  if (found.error) return fill(holder, h("p.notice.bad", {}, `That cannot be done: ${found.error.message}.`), h("div.actions", {}, cancel));

  const { cases, ...slots } = found.counts;
  const apply = attempt(async (/** @type {Event} */ event) => {
    /** @type {AnyElement} */ (event.target).disabled = true;
    await call("PATCH", "roles", { ...wanted, agreed: found.touched_count > 0, revision: Number(form.dataset.revision) });
    location.reload();
  });
  const open = found.series.filter((/** @type {any} */ row) => row.question).length;
  fill(holder,
    h("h3", {}, "What would come of it"),
    h("p", {}, `${count(cases, "case")}: ${Object.entries(slots).map(([slot, n]) => `${slot} ${n.toLocaleString("en")}`).join(", ")}.`,
      open > 0 && ` ${count(open, "question")} would still be open.`),
    found.problems.map((/** @type {string} */ problem) => h("p.notice.bad", {}, problem)),
    table(["Case", ...Object.keys(slots)], Object.entries(found.examples).map(([id, files]) =>
      [id, ...Object.keys(slots).map((slot) => files[slot]?.join(", ") ?? "–")])),
    found.touched_count > 0 && [
      h("p.notice", {}, `This touches ${count(found.touched_count, "review")}. All of them are kept, and count again if you change this back.`),
      table(["Case", "Method", "What happens"], found.touched.map((/** @type {any} */ one) => [one.case, one.method, EFFECTS[one.effect]])),
    ],
    h("div.actions", {}, cancel, h("button.primary", { type: "button", onclick: apply }, "Apply")));
  holder.scrollIntoView({ block: "nearest" });
}

form.addEventListener("change", () => preview({ changes: changes() }));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => {
  for (const row of $$("tr[data-answered]", form)) delete row.dataset.answered;
  preview({});
});
form.addEventListener("click", (event) => {
  const button = /** @type {AnyElement} */ (event.target);
  if (button.id === "afresh") preview({ afresh: true });
  const row = /** @type {AnyElement} */ (button.closest("tr"));
  if (!button.dataset.answer) return;
  fieldsOf(row).role.value = button.dataset.answer;
  row.dataset.answered = "true";
  preview({ changes: changes() });
});
// A file that is not an image has no picture.
form.addEventListener("error", (event) => { /** @type {AnyElement} */ (event.target).hidden = true; }, true);
