// @ts-check
// The case list. It follows the study, and its downloads follow its ticks.

import { address, watch } from "../lib/api.js";
import { config } from "../lib/config.js";
import { $, $$ } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { reloadParts } from "../lib/redraw.js";
import { offerBulkReview, selection } from "./bulk.js";

function followTicks() {
  const ticked = $$(".tick :checked").length;
  if ($("#ticked")) $("#ticked").textContent = ticked ? `, ${count(ticked, "case")} ticked` : "";
  for (const link of $$("[data-format]")) link.href = address("masks", { ...selection(), format: link.dataset.format });
}

const reload = (/** @type {string[]} */ ...parts) => reloadParts("#summary", ...parts).then(followTicks);

let isBehind = false;

offerBulkReview(() => reload("#listing"));
document.addEventListener("change", followTicks);
document.addEventListener("pointerdown", followTicks);
addEventListener("pageshow", () => setTimeout(followTicks));
// A ticked case must not leave the list from under its tick.
watch(config.revision, async () => {
  isBehind = Boolean($(".tick :checked, dialog[open]"));
  await (isBehind ? reload() : reload("#listing"));
}, config.preparing ? 1 : 3);
for (const type of ["change", "close"]) {
  document.addEventListener(type, () => {
    if (isBehind && !$(".tick :checked, dialog[open]")) reload("#listing").then(() => { isBehind = false; });
  }, true);
}
