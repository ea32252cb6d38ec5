// @ts-check
// A lead builds a recipe of repairs, previews it on a few cases, and applies it to the selection.

import { call } from "../lib/api.js";
import { $, $$, attempt, fill, h, table, toast } from "../lib/dom.js";
import { count, millilitres, sentence } from "../lib/format.js";
import { selection } from "./bulk.js";

const dialog = $("#recipe"), steps = $("#recipe-steps"), holder = $("#recipe-preview"), run = $("[value=run]", dialog);
/** The request that was previewed, which is the only one that may be run. @type {object | null} */
let previewed = null;

const request = () => ({
  method: $("[name=method]", dialog).value,
  name: $("[name=name]", dialog).value,
  selection: selection(),
  steps: $$("li", steps).map((step) => ({ action: $("select", step).value, value: $("input", step).disabled ? null : $("input", step).valueAsNumber })),
});

/** @param {Element} step */
function fitAmount(step) {
  const { least, most, usual, unit } = $(":checked", step).dataset;
  Object.assign($("input", step), { min: least, max: most, value: usual, disabled: !usual });
  [$("label", step).hidden, $("span", step).textContent] = [!usual, unit ?? ""];
}

function forgetPreview() {
  [previewed, run.disabled] = [null, true];
  fill(holder);
}

async function preview() {
  const asked = request();
  fill(holder, h("p.quiet.busy", {}, "Trying it on a few cases…"));
  const found = await call("POST", "recipes/preview", asked).catch((error) => ({ error }));
  if (JSON.stringify(asked) !== JSON.stringify(request())) return;
  if (found.error) return fill(holder, h("p.notice.bad", {}, `${sentence(found.error.message)}.`));
  /** @param {any} trial @param {string} name @param {(value: number) => string} format */
  const both = ({ before, after }, name, format) => before?.[name] != null && `${format(before[name])} → ${format(after[name])}`;
  fill(holder,
    h("p", {}, `“${found.name}” would be made in up to ${count(found.cases, "case")}. This is what it does in ${found.trials.length} of them.`),
    table(["Case", "Volume", "Dice", "Left out, because"], found.trials.map((/** @type {any} */ trial) =>
      [trial.case, both(trial, "volume_mm3", millilitres), both(trial, "dice", (dice) => dice.toFixed(2)), trial.why_not])));
  [previewed, run.disabled] = [{ ...asked, name: found.name }, false];
}

/** @type {Record<string, (button: HTMLElement) => unknown>} */
const buttons = {
  add() {
    fitAmount(steps.appendChild($("#recipe-step").content.firstElementChild.cloneNode(true)));
    forgetPreview();
  },
  remove(button) {
    button.parentElement?.remove();
    forgetPreview();
  },
  close: () => dialog.close(),
  async run() {
    run.disabled = true;
    const { method, cases_left: cases } = await call("POST", "recipes", previewed);
    dialog.close();
    const undo = () => call("DELETE", `methods/${encodeURIComponent(method)}`);
    toast(`Repairing ${count(cases, "case")} as “${method}”.`, { action: { label: "Undo", run: undo } });
  },
};

dialog.addEventListener("click", attempt(({ target }) => target.matches("button") && buttons[target.value]?.(target)));
dialog.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.parentElement?.matches("li")) fitAmount(target.parentElement);
  forgetPreview();
});
dialog.addEventListener("submit", attempt((event) => {
  event.preventDefault();
  return preview();
}));
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element && target.matches("[data-recipe]"))) return;
  if (!steps.children.length) buttons.add(dialog);
  forgetPreview();
  dialog.showModal();
});
