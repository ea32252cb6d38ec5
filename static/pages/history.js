// @ts-check
// A case's history, and the versions of its correction.

import { address, casePath, get } from "../lib/api.js";
import { mayReview } from "../lib/config.js";
import { $, attempt, fill, h, table } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { loadCase, outbox } from "../lib/state.js";

/** @typedef {import("../lib/types.js").CaseView} CaseView */

/** @param {CaseView} view @param {(version: number) => unknown} onView */
export async function showHistory(view, onView) {
  const [{ reviews, events }, corrections] = await Promise.all([
    get(casePath(view.case, "history")),
    get(casePath(view.case, "corrections")).catch(() => ({ versions: [] })), // a case without a readable image has none
  ]);
  const label = (/** @type {string} */ method) => view.masks.find((mask) => mask.method === method)?.label ?? method;
  /** @type {string[][]} */
  const rows = [
    ...reviews.map((/** @type {any} */ r) => [r.reviewed_at, r.reviewer, label(r.method), r.verdict ?? "no verdict",
      [r.stale && "stale", r.decision && "decision", r.origin, ...r.reasons, r.note].filter(Boolean).join(", ")]),
    ...events.map((/** @type {any} */ event) => [event.when, event.who, "", "", event.what]),
  ].sort(([a], [b]) => a.localeCompare(b)).reverse();
  fill($("#history-rows"),
    rows.length
      ? table(["When", "Who", "Mask", "Verdict", "Details"], rows.map(([stamp, ...rest]) => [when(stamp), ...rest]))
      : h("p.quiet", {}, "Nobody has reviewed this case yet."),
    corrections.versions.length > 0 && [h("h3", {}, "Versions of the correction"), versions(view, corrections, onView)]);
  $("#history").showModal();
}

/** @param {CaseView} view @param {{revision: number, versions: any[]}} corrections @param {(version: number) => unknown} onView */
function versions(view, { revision, versions: all }, onView) {
  /** @param {string} words @param {() => unknown} run */
  const button = (words, run) => mayReview && h("button", { onclick: attempt(() => { $("#history").close(); return run(); }) }, words);
  /** @param {string} method @param {(string | number)[]} path */
  const send = (method, ...path) => outbox.send({ method, path: casePath(view.case, ...path), query: { revision }, case: view.case })
    .then(() => loadCase(view.case));
  return table(["Version", "When", "Who", "Made", "State", "Actions"], all.filter((one) => !one.withdrawal).reverse().map((one) => [
    one.id, when(one.created_at), one.author, one.origin,
    [one.current && "current", one.waits_for_lead && "waits for a lead", one.stale && "made on other images"].filter(Boolean).join(", "),
    h("span.tools", {},
      button("View", () => onView(one.id)),
      (!one.current || one.stale) && button("Restore", () => send("POST", "corrections", one.id, "restore")),
      one.current && button("Withdraw", () => send("DELETE", "masks", "corrected", "file")),
      h("a.button", { href: address(casePath(view.case, "corrections", one.id, "file")), download: "" }, "Download")),
  ]));
}
