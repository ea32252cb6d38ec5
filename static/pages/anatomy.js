// @ts-check
// The foot of the review panel: the case's registration, and the regions that its masks lie in.

import { address, casePath, get } from "../lib/api.js";
import { config, mayReview } from "../lib/config.js";
import { $, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { caseOf, rejectRegistration } from "../lib/state.js";

/** @typedef {import("../lib/types.js").CaseView} CaseView */

const LINGER_MS = 300; // a case that is only passed through costs no request
const WORDS = { placed: "done", waiting: "not done yet", poor: "poor", rejected: "rejected", impossible: "not possible" };

/** @type {{key: string, found: {method: string, label: string, regions: Record<string, number> | null}[]}} */
let regions = { key: "", found: [] };
let lingering = 0;
/** @type {[CaseView, string | null]} */
let latest;

/** @param {CaseView} view @param {string | null} selected */
export function drawAnatomy(view, selected) {
  latest = [view, selected];
  const key = `${view.case} ${view.picture} ${view.placement}`;
  if (regions.key !== key) {
    const mine = regions = { key, found: [] };
    clearTimeout(lingering);
    if (config.hasAtlas && view.placement === "placed") {
      lingering = setTimeout(async () => {
        mine.found = await get(casePath(view.case, "regions")).catch(() => []);
        if (regions === mine) drawAnatomy(...latest);
      }, LINGER_MS);
    }
  }
  const { fit } = view, canCheck = view.has_scan && view.placement !== "impossible";
  const shown = regions.found.filter((one) => ["expert", selected].includes(one.method) && Object.keys(one.regions ?? {}).length);
  redraw($("#anatomy"),
    view.has_scan && h("p.quiet", {}, `Registration: ${WORDS[view.placement]}${fit?.score == null || view.placement === "waiting" ? "" : `, fit ${fit.score.toFixed(2)}`}. `,
      canCheck ? h("button.plain", { onclick: () => checkRegistration(view.case) }, "Check it") : `${sentence(fit?.problem ?? "")}.`),
    canCheck && h("p.quiet", {}, view.no_opinion ? `No second opinion or detection: ${view.no_opinion}.` : h("button.plain", { value: "abnormal", title: "Key ;" }, "Show what looks abnormal")),
    shown.map(({ label, regions: shares }) => h("p.quiet", {}, h("strong", {}, `${label}: `),
      Object.entries(shares ?? {}).map(([name, share]) => `${name} ${Math.round(100 * share)}%`).join(", "))));
}

/** @param {string} id */
function checkRegistration(id) {
  const dialog = $("#registration"), wasRejected = caseOf(id)?.placement === "rejected", problem = caseOf(id)?.fit?.problem;
  const say = (/** @type {string} */ words) => { $(".hint", dialog).textContent = words; };
  const button = $("[value=change]", dialog);
  const image = h("img", {
    alt: "The scan under the template's outlines", width: 1536, height: 840, src: address(casePath(id, "registration.jpg")),
    onload() {
      say(problem ? `${sentence(problem)}.` : "");
      button.disabled = false;
    },
    onerror: () => say("This scan has no registration to show."),
  });
  say("Registering the scan…");
  $("img", dialog).replaceWith(image);
  Object.assign(button, { hidden: !mayReview, disabled: true, textContent: wasRejected ? "Take the rejection back" : "Reject it" });
  dialog.returnValue = "";
  dialog.onclose = () => {
    const view = caseOf(id);
    if (view && dialog.returnValue === "change") rejectRegistration(view, !wasRejected);
  };
  dialog.showModal();
}
