// @ts-check
// One confirmed verdict for a whole selection, which can be undone.

import { call } from "../lib/api.js";
import { $, $$, attempt, toast } from "../lib/dom.js";
import { selectionOf } from "../lib/filters.js";
import { count } from "../lib/format.js";
import { outbox } from "../lib/state.js";

/** The filters in the address, narrowed to any ticked cases. */
export const selection = () => selectionOf(location.search, $$(".tick :checked").map((box) => box.value));

/** @param {() => Promise<unknown>} onDone is called after the verdicts are given, and after an undo */
export function offerBulkReview(onDone) {
  const dialog = $("#bulk");
  const [verdict, confirm, words] = ["[name=verdict]", "[value=confirm]", "#bulk-preview"].map((part) => $(part, dialog));
  const body = () => ({ selection: selection(), verdict: verdict.value });

  let previewed = "";

  const preview = attempt(async () => {
    const asked = verdict.value;
    confirm.disabled = true;
    words.textContent = "";
    if (!asked) return;
    const { reviewed, skipped, digest } = await call("POST", "batches", { ...body(), preview: true });
    if (asked !== verdict.value) return;
    words.textContent = `This gives your verdict to ${count(reviewed, "mask")}`
      + (skipped ? `, and leaves ${skipped.toLocaleString("en")} as they are.` : ".");
    [confirm.disabled, previewed] = [!reviewed, digest];
  });

  verdict.addEventListener("change", preview);
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.matches("[data-bulk]"))) return;
    verdict.value = dialog.returnValue = "";
    preview();
    dialog.showModal();
  });
  dialog.addEventListener("close", attempt(async () => {
    if (dialog.returnValue !== "confirm") return;
    // Not through the outbox: later on, the selection would hold other masks than were confirmed.
    const batch = await call("POST", "batches", { ...body(), previewed });
    const run = () => outbox.send({ method: "DELETE", path: `batches/${batch.id}` }).then(onDone);
    toast(`Reviewed ${count(batch.reviewed, "mask")}.`, { action: { label: "Undo", run } });
    await onDone();
  }));
}
