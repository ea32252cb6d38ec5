// @ts-check
// The Cohort page: it follows the verdicts, and takes new atlases.

import { call, watch } from "../lib/api.js";
import { config } from "../lib/config.js";
import { $, attempt, h } from "../lib/dom.js";
import { reloadParts } from "../lib/redraw.js";
import { showOverlap } from "./overlap.js";

/** @param {File} file @returns {Promise<[string, string]>} */
const inBase64 = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve([file.name, String(reader.result).split(",")[1]]);
  reader.onerror = () => reject(reader.error);
  reader.readAsDataURL(file);
});

$("#add-atlas")?.addEventListener("submit", attempt(async (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const form = $("#add-atlas");
  if ($(".busy", form)) return;
  const busy = form.appendChild(h("span.quiet.busy", { role: "status" }, "Reading the atlas…"));
  try {
    const files = Object.fromEntries(await Promise.all([...$("[name=files]", form).files].map(inBase64)));
    const { id } = await call("POST", "atlases", { files, name: $("[name=title]", form).value });
    location.assign(`cohort?atlas=${id}#regions`);
  } finally {
    busy.remove();
  }
}));

if ($("#overlap")) attempt(showOverlap)();
watch(config.revision, async (progress) => {
  const hasFinals = progress.cases - progress.excluded > progress.without_final;
  if (hasFinals !== Boolean($("#overlap"))) return location.reload();
  if (hasFinals) await Promise.all([reloadParts("#live", "#currency"), showOverlap()]);
}, 4);
