// @ts-check
// One card per mask: its numbers, its hints, and the buttons for a verdict.

import { config, mayReview } from "../lib/config.js";
import { h } from "../lib/dom.js";
import { millilitres, sentence } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { VERDICTS } from "../lib/reviews.js";
import { makeFinal, outbox, review, reviewer } from "../lib/state.js";

/** @typedef {import("../lib/types.js").MaskRow} MaskRow */
/** @typedef {import("../lib/types.js").CaseView} CaseView */
/**
 * What a page adds to its cards.
 * @typedef {object} Page
 * @property {string | null} [selected]
 * @property {string | null} [explaining] The mask whose reasons are numbered for the keys.
 * @property {string[]} [hidden]
 * @property {(mask: MaskRow) => unknown} [toggle]
 * @property {(mask: MaskRow) => unknown} [select]
 * @property {(hint: import("../lib/types.js").Hint) => unknown} [jump]
 * @property {(mask: MaskRow) => unknown} [marked] Is told of the mask that was last reviewed.
 */

/** @param {import("../lib/dom.js").AnyElement} holder @param {CaseView} view @param {Page} page */
export function drawCards(holder, view, page) {
  holder.dataset.case = view.case;
  const [present, absent] = [true, false].map((has) => view.masks.filter((mask) => (mask.has_file || mask.status !== "missing") === has));
  redraw(holder,
    present.map((mask) => card(mask, view, page)),
    !present.length && h("p", {}, "This case has no mask to review."),
    absent.length > 0 && h("p.quiet", {}, `Missing: ${absent.map((mask) => mask.label).join(", ")}`));
}

/** @param {MaskRow} mask @param {CaseView} view @param {Page} page */
function card(mask, view, page) {
  const tag = page.toggle
    ? h("button.tag", { "--ink": mask.colour, "aria-pressed": !page.hidden?.includes(mask.method), title: "Show or hide",
      "aria-label": `${mask.tag}: show ${mask.label}`, onclick: () => page.toggle?.(mask) }, mask.tag)
    : h("span.tag", { "--ink": mask.colour }, mask.tag);
  const select = (/** @type {any} */ { target }) => { if (!target.closest("button, input")) page.select?.(mask); };
  const attributes = { role: "group", "aria-label": mask.label, "data-method": mask.method, "data-key": `${mask.case}/${mask.method}`, onclick: select };
  return h(`div.mask.${page.selected === mask.method ? "selected" : ""}`, attributes,
    h("div.mask-name", {}, tag, h("strong", { title: mask.label }, mask.label), states(mask, view)),
    metrics(mask),
    gain(mask, view),
    mask.problem && h("p.hint", {}, `${sentence(mask.problem)}.`),
    mask.hint_details.map((hint) => h("p", {}, hint.point_mm && page.jump
      ? h("button.plain.hint", { title: "Look there", onclick: () => page.jump?.(hint) }, sentence(hint.reason))
      : h("span.hint", {}, sentence(hint.reason)))),
    mayReview && mask.version && controls(mask, page),
    othersSay(mask));
}

/** @param {MaskRow} mask @param {CaseView} view */
function states(mask, view) {
  const waiting = reviewer.unsaved(mask).length > 0, own = reviewer.own(mask);
  const canBeFinal = mayReview && !config.hidden.length && view.final !== mask.method && mask.verdict === "pass";
  return [
    mask.status !== "ok" && !mask.stale && h("span.chip.flagged", {}, mask.status.replace("_", " ")),
    mask.stale && !own.verdict && h("span.chip.disputed", {}, mask.version ? "changed since its review" : "stale"),
    waiting && outbox.failure && h("span.chip.flagged", {}, "not saved"),
    !waiting && mask.verdict && mask.verdict !== own.verdict && h(`span.chip.${mask.verdict}`, {}, mask.verdict),
    !waiting && mask.decided && h("span.chip", {}, "decided"),
    view.final === mask.method && h("span.chip.approved", {}, "final"),
    canBeFinal && h("button.plain", { onclick: () => makeFinal(view, mask.method) }, "make final"),
  ];
}

/** @param {MaskRow} mask */
function metrics({ dice, hd95_mm: hd95, volume_mm3: volume, lesions, alignment }) {
  const figure = (/** @type {string} */ name, /** @type {string} */ text) => h("span", {}, name, h("b", {}, text));
  return volume != null && h("p.metrics.figure", {},
    dice != null && figure("Dice ", dice.toFixed(2)),
    hd95 != null && figure("HD95 ", `${hd95.toFixed(hd95 < 10 ? 1 : 0)} mm`),
    figure("", millilitres(volume)),
    (lesions ?? 0) > 1 && h("span", {}, h("b", {}, lesions), " clusters"),
    ["resampled", "transformed", "registered"].includes(alignment ?? "") && h("span", {}, alignment));
}

/** Say what a correction or a repair has changed. @param {MaskRow} mask @param {CaseView} view */
function gain({ kind, dice }, view) {
  const [best] = view.masks.filter((one) => ["method", "detected"].includes(one.kind) && one.dice !== null).sort((a, b) => Number(b.dice) - Number(a.dice));
  if (!["correction", "repair"].includes(kind) || dice === null || !best) return null;
  const difference = dice - Number(best.dice);
  return h("p.quiet", {}, `Dice ${difference < 0 ? "−" : "+"}${Math.abs(difference).toFixed(2)} against the best method, ${best.label}`);
}

/** Below the buttons, so that a colleague's verdict that arrives does not move them. @param {MaskRow} mask */
function othersSay(mask) {
  if (mask.opinions.length < (mask.own?.verdict && !reviewer.decides(mask) ? 2 : 1)) return null;
  return mask.opinions.map(({ reviewer: name, verdict, reasons, note }) =>
    h("p.quiet", {}, `${name}: ${[verdict, ...reasons, note].filter(Boolean).join(", ")}`));
}

/** @param {MaskRow} mask @param {Page} page */
function controls(mask, page) {
  const own = reviewer.own(mask);
  /** @param {Partial<import("../lib/types.js").Judgement>} fields */
  function change(fields) {
    page.marked?.(mask);
    review([[mask, fields]]);
  }
  const verdictButtons = VERDICTS.map((verdict) => h(`button.${verdict === mask.suggestion ? "suggested" : ""}`, {
    value: verdict, "data-key": verdict, "aria-pressed": own.verdict === verdict, title: verdict === mask.suggestion && "Suggested",
    onclick(/** @type {MouseEvent} */ { detail: clicks }) {
      if (reviewer.own(mask).verdict !== verdict) change({ verdict });
      else if (clicks < 2) change({ verdict: null }); // a double click gives a verdict, and never withdraws it
    },
  }, sentence(verdict)));
  const reasonButtons = [...new Set([...config.reasons, ...own.reasons])].map((reason) => h("button", {
    "aria-pressed": own.reasons.includes(reason),
    onclick(/** @type {MouseEvent} */ { detail: clicks }) {
      const { reasons } = reviewer.own(mask);
      if (!reasons.includes(reason)) change({ reasons: [...reasons, reason] });
      else if (clicks < 2) change({ reasons: reasons.filter((other) => other !== reason) });
    },
  }, reason));
  const byKeys = page.explaining === mask.method;
  const explains = (own.verdict && own.verdict !== "pass") || own.reasons.length > 0 || byKeys;
  return [
    h("div.verdicts", {}, verdictButtons),
    explains && h(`div.reasons.${byKeys ? "numbered" : ""}`, {}, reasonButtons),
    h("input.note", {
      type: "text", value: own.note, placeholder: "note", maxlength: 2000, autocomplete: "off", "aria-label": `Note on ${mask.label}`,
      // On a change, and not on any blur: a note that was only looked at must not replace a newer one.
      onchange(/** @type {any} */ { target }) {
        if (target.value.trim() !== reviewer.own(mask).note) review([[mask, { note: target.value.trim() }]]);
      },
      onkeydown(/** @type {any} */ { key, target, isComposing }) {
        if (!isComposing && ["Enter", "Escape"].includes(key)) target.blur();
      },
    }),
  ];
}

// A note that is still being typed when the page closes goes into the outbox too.
addEventListener("pagehide", () => document.querySelector(".note:focus")?.dispatchEvent(new Event("change")));
