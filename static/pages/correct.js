// @ts-check
// The panel for correcting a mask in the viewer.

import { address, call, casePath, get } from "../lib/api.js";
import { $, $$, attempt, fill, h, toast } from "../lib/dom.js";
import { count, millilitres, sentence } from "../lib/format.js";
import { cannotUndo } from "../lib/state.js";
import * as viewer from "../viewer/viewer.js";
import { current, follow, openViewer, refresh, setHidden } from "./current.js";
import { Draft } from "./draft.js";
import * as tools from "./tools.js";

/** @typedef {import("../lib/types.js").CaseView} CaseView */
/** @typedef {import("./draft.js").Step} Step */
/** @typedef {import("./draft.js").Measures} Measures */

const { COLOURS } = tools;
const TAKEN_AT_ONCE = ["brush", "eraser", "outline", "region"]; // the others are previewed first

/** @type {Draft | null} */
let open = null;
/** @type {import("../viewer/voxels.js").Voxels | null} */
let candidates = null;
let isSaving = false, candidatesTurn = 0;

export const isActive = () => open !== null;
const draft = () => /** @type {Draft} */ (open);

/** @type {import("../lib/types.js").KeyBinding[]} */
export const KEYS = [
  { keys: [..."1234567890"], shown: ["1", "0"], words: "Choose a tool", when: isActive, run: (key) => $$("#tools input")[(Number(key) + 9) % 10].click() },
  { keys: ["-", "+", "="], shown: ["−", "+"], words: "Brush size, or a repair's amount", when: isActive, repeats: true, run: nudge },
  { keys: ["n"], words: "Preview trimming what looks normal", when: isActive, run: () => chooseRepair("trim") },
  { keys: ["m"], words: "Preview adding what was missed", when: isActive, run: () => chooseRepair("add_missed") },
  { keys: ["Enter"], words: "Apply what is previewed", when: () => Boolean(open?.proposed || open?.isPreviewing), run: applyProposed },
  { keys: ["Escape"], words: "Leave it", when: () => Boolean(open?.proposed || open?.isPreviewing), run: () => draft().cancel() },
  { keys: ["u"], words: "Undo a step", when: isActive, run: undoStep },
];

/** @param {CaseView} view @param {{mask?: string | null, version?: number}} from */
export async function start(view, { mask, version }) {
  const sources = view.masks.filter((one) => one.status === "ok" && !one.hints.includes("other_grid"));
  const [stored] = await Promise.all([get(casePath(view.case, "draft")), openViewer({ voxel: viewer.state?.voxel })]);
  if (!viewer.state || current.view?.case !== view.case) return;
  const own = open = new Draft(view, stored);
  own.addEventListener("change", () => open === own && show());
  fillPanel(view, sources);
  tools.offerTools(view, viewer.state.space);
  [$("#correcting").hidden, $("#reviewing").hidden, candidates] = [false, true, null];
  setHidden(view.masks.map((one) => one.method));
  show();
  if (stored.stale && own.holdsWork) toast("Your unsaved correction was made on other images. Start from a mask again, or discard it.", { bad: true });
  const canStart = sources.some((one) => one.method === mask);
  if (mask && !canStart && !own.holdsWork) toast("That mask cannot be read, or may be in another space, so you start from nothing.");
  if (!own.holdsWork) await startFrom(canStart ? `mask:${mask}` : "nothing");
  if (version && open === own) await propose({ action: "version", version });
}

/** @param {CaseView} view @param {import("../lib/types.js").MaskRow[]} sources */
function fillPanel(view, sources) {
  const option = (/** @type {string} */ value, /** @type {string} */ words) => h("option", { value }, words);
  const link = (/** @type {string} */ words, /** @type {string[]} */ ...path) =>
    h("a", { href: address(casePath(view.case, ...path, "file")), download: "" }, words);
  fill($("#start-from"), option("", "your unsaved correction"),
    sources.map((mask) => option(`mask:${mask.method}`, mask.label)),
    view.has_expert && option("mask:expert", "the expert's mask"), option("nothing", "nothing"));
  fill($("#take-away"), "Download", view.has_scan && link("the scan", "scan"), sources.map((mask) => link(mask.label, "masks", mask.method)));
}

/** @param {string} choice */
function startFrom(choice) {
  $("#start-from").value = choice;
  $("#start-from").blur();
  const [kind, mask] = choice.split(/:(.*)/s), tentative = !draft().holdsWork;
  return choice && draft().take(kind === "mask" ? { action: "start", mask, tentative } : { action: kind, tentative });
}

function show() {
  const { voxels, proposed, stored, unsent, isPreviewing } = draft();
  if (!viewer.state) return;
  viewer.state.tool = tools.pointerTool();
  viewer.extras.layers = [
    ...(candidates && tools.tool() === "candidate" ? [{ voxels: candidates, colour: COLOURS.candidates, line: 1 }] : []),
    { voxels, colour: COLOURS.draft, fill: 0.12 },
    ...(proposed ? [{ voxels: proposed.removed, colour: COLOURS.removed, fill: 0.35 }, { voxels: proposed.added, colour: COLOURS.added, fill: 0.35 }] : []),
  ];
  viewer.extras.strokes = unsent.flatMap(tools.strokeOf);
  viewer.redraw();
  $("#draft-volume").value = stored.volume_mm3 === null ? "" : millilitres(stored.volume_mm3);
  $("#draft-change").textContent = stored.steps > 1 ? `Since you began: ${change(stored.at_first, stored)}` : stored.dice === null ? "" : `Dice ${stored.dice.toFixed(2)}`;
  $("#draft-change").hidden = stored.volume_mm3 === null;
  $("#preview").hidden = !proposed;
  $("#preview").ariaBusy = String(isPreviewing);
  $("#save-draft").disabled = Boolean(proposed) || isSaving; // what is previewed has neither been applied nor left yet
  if (proposed) describe(proposed);
  else if (!isPreviewing) $("#repair").value = "";
  if (!$("#repair").value) tools.fitSlider();
  tools.showControls();
}

/** @param {Measures} before @param {Measures} after */
function change(before, after) {
  const dice = before.dice !== null && after.dice !== null && `Dice ${before.dice.toFixed(2)} → ${after.dice.toFixed(2)}`;
  return [`${millilitres(before.volume_mm3 ?? 0)} → ${millilitres(after.volume_mm3 ?? 0)}`, dice].filter(Boolean).join(", ");
}

/** @param {NonNullable<Draft["proposed"]>} proposed */
function describe({ step, preview, removed, added }) {
  const [first, last] = (step.action === "island" && step.slices) || preview.slices || [0, -1];
  const gone = `${preview.volume_mm3 === null ? "This" : millilitres(preview.volume_mm3)} would go, in pink: ${Math.round(100 * preview.share)}% of the mask, on ${count(last - first + 1, "slice")}.`;
  $("#preview-words").textContent = [
    step.version && `Version ${step.version}, against this mask.`,
    !removed.isEmpty && gone,
    !added.isEmpty && "What is green would be added.",
    removed.isEmpty && added.isEmpty ? "This would change nothing." : preview.after.volume_mm3 !== null && `${change(draft().stored, preview.after)}.`,
  ].filter(Boolean).join(" ");
  $("#preview-slices").hidden = step.action !== "island";
  for (const [field, value] of [[$("#first-slice"), first], [$("#last-slice"), last]]) {
    if (field.defaultValue !== String(value)) field.value = field.defaultValue = value;
  }
}

/** @param {Step | null} step */
async function propose(step) {
  const refusal = step ? await draft().propose(step) : draft().cancel();
  if (refusal) toast(`${sentence(refusal)}.`);
}

/** @param {Step | null} step */
function use(step) {
  if (step && !isSaving) return TAKEN_AT_ONCE.includes(step.action) ? draft().take(step) : propose(step);
}

/** The previewed step, over the slices that have been typed since. */
function proposedStep() {
  const step = draft().proposed?.step, fields = [$("#first-slice"), $("#last-slice")];
  const typed = step?.action === "island" && fields.some((field) => field.value !== field.defaultValue);
  return step ? { ...step, ...(typed && { slices: fields.map((field) => field.valueAsNumber) }) } : null;
}

async function applyProposed() {
  const own = draft();
  while (own.isPreviewing) await new Promise((resolve) => own.addEventListener("change", resolve, { once: true }));
  const step = open === own && proposedStep();
  return step && own.take(step);
}

/** @param {string} action */
function chooseRepair(action) {
  $("#repair").value = action;
  $("#repair").dispatchEvent(new Event("change"));
}

function undoStep() {
  if (!draft().undo()) toast("There is no step to undo.");
}

/** @param {string} key */
function nudge(key) {
  const slider = $$("#correcting label:not([hidden]) [type=range]").at($("#repair").value ? -1 : 0);
  slider?.stepUp(key === "-" ? -1 : 1);
  slider?.dispatchEvent(new Event("input"));
}

async function showCandidates() {
  const mine = ++candidatesTurn;
  show();
  if (tools.tool() !== "candidate") return;
  await new Promise((resolve) => setTimeout(resolve, 60)); // a slider that is still moving asks again
  const isWanted = () => mine === candidatesTurn && isActive();
  candidates = (isWanted() && await tools.loadCandidates(draft().view, isWanted)) || candidates;
  if (open) show();
}

/** @param {{replace?: boolean}} [query] */
async function save({ replace = false } = {}) {
  const own = draft(), empty = own.voxels.isEmpty && !own.waiting.length;
  if (empty && !confirm("This correction is empty. Save it as the final mask, to say that the case has no lesion?")) return;
  isSaving = true;
  const { error } = await own.send("POST", ["save"], { query: { replace, empty } }).finally(() => { isSaving = false; });
  if (open !== own) return;
  if (!error) return finishSaved();
  show();
  await refresh();
  if (current.view?.revisions.correction === own.view.revisions.correction && error.status !== 409) return;
  if (current.view?.masks.some((mask) => mask.kind === "correction")) {
    toast("Both versions will be kept in the history.", { action: { label: "Replace it with mine", run: () => open === own && save({ replace: true }) } });
  }
}

function finishSaved() {
  cannotUndo(draft().view.case, "To take a saved correction back, open the history with h. Press u again to undo what came before.");
  for (const refusal of $$("#toasts .bad")) refusal.remove();
  finish("The correction is saved.");
}

async function discard() {
  if (!draft().holdsWork) return finish("Nothing was changed.");
  if (confirm("Throw this correction away?") && !(await draft().send("DELETE", [])).error) finish("Discarded.");
}

/** @param {string} words */
function finish(words) {
  viewer.close();
  toast(words);
}

/** @param {{target: HTMLInputElement}} event */
async function bringBack({ target }) {
  const { view } = draft(), file = target.files?.[0];
  if (!file) return;
  try {
    await call("PUT", casePath(view.case, "masks", "corrected", "file"), file, { query: { revision: view.revisions.correction } });
  } finally {
    target.value = "";
  }
  finishSaved();
}

async function leave() {
  const { holdsWork, view } = draft();
  if (holdsWork) toast("Your steps are kept. Press c in this case to go on with them.");
  [open, $("#correcting").hidden, viewer.extras.layers, viewer.extras.strokes] = [null, true, [], []];
  follow(view.case);
  setHidden([]);
  await refresh().catch(() => {});
}

/** @param {(event: any) => unknown} handler */
const whileActive = (handler) => attempt((event) => isActive() && !(event.type === "click" && event.detail > 1) && handler(event));

viewer.events.addEventListener("pick", whileActive(({ detail }) => use(tools.stepOfClick(detail.voxel, detail.scan))));
viewer.events.addEventListener("drawn", whileActive(({ detail }) => viewer.state && use(tools.stepOfPath(detail.path, detail.axis, viewer.state.space))));
viewer.events.addEventListener("rescanned", whileActive(showCandidates));
viewer.events.addEventListener("closed", whileActive(leave));

/** @type {Record<string, (event: any) => unknown>} */
const handlers = {
  "#tools change": () => { draft().cancel(); return showCandidates(); },
  "#brush-size input": show,
  "#tolerance input": show,
  "#reach input": show,
  "#lasso-mode change": ({ target }) => { target.blur(); show(); },
  "#level input": showCandidates,
  "#bright change": showCandidates,
  "#repair change": ({ target }) => { target.blur(); tools.fitSlider(); return propose(tools.stepOfRepair()); },
  "#repair-amount input": () => { tools.showControls(); return propose(tools.stepOfRepair()); },
  "#start-from change": ({ target }) => startFrom(target.value),
  "#preview-slices change": () => propose(proposedStep()),
  "#confirm-step click": applyProposed,
  "#cancel-step click": () => draft().cancel(),
  "#undo-step click": undoStep,
  "#discard click": discard,
  "#save-draft click": () => save(),
  "#bring-back change": bringBack,
};
for (const [name, handler] of Object.entries(handlers)) {
  const [selector, type] = name.split(" ");
  $(selector).addEventListener(type, whileActive(handler));
}
