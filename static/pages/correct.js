// @ts-check
// Correcting a mask in the viewer. The server holds the draft, and each step goes there in turn.

import { ApiError, address, call, casePath, get } from "../lib/api.js";
import { $, $$, attempt, fill, h, toast } from "../lib/dom.js";
import { count, millilitres } from "../lib/format.js";
import { cannotUndo, outbox } from "../lib/state.js";
import { current, follow, openViewer, refresh, setHidden } from "./current.js";
import { difference, paintRuns } from "../viewer/runs.js";
import { close, events, viewer as untypedViewer } from "../viewer/viewer.js";

/** @typedef {import("../lib/types.js").CaseView} CaseView */
/** @typedef {{steps: number, volume_mm3: number | null, runs: number[][], revision: number, stale: boolean}} Draft */
/** @typedef {{action: string} & Record<string, unknown>} Step */

const DRAWING_TOOLS = ["brush", "eraser", "grow"];
/** @type {any} */
const viewer = untypedViewer;

/**
 * The correction that is open. `untouched` holds while this tab has only made its first step.
 * @type {{view: CaseView, draft: Draft, untouched: boolean, bitmap: Uint8Array, proposed: Step | null} | null}
 */
let open = null;

export const isActive = () => open !== null;
const session = () => /** @type {NonNullable<typeof open>} */ (open);
const tool = () => $("#tools :checked").value;
const waiting = () => outbox.waiting.filter((entry) => entry.path.startsWith(casePath(session().view.case, "draft")));

/** @type {import("../lib/types.js").KeyBinding[]} */
export const KEYS = [
  { keys: [..."1234567"], shown: ["1", "7"], words: "Choose a tool", when: isActive, run: (key) => $$("#tools input")[Number(key) - 1].click() },
  { keys: ["Enter"], words: "Remove what is marked", when: () => Boolean(open?.proposed), run: removeMarked },
  { keys: ["Escape"], words: "Leave it", when: () => Boolean(open?.proposed), run: () => show() },
  { keys: ["u"], words: "Undo a step", when: isActive, run: undoStep },
];

/** @param {CaseView} view @param {{mask?: string | null, version?: number}} from */
export async function start(view, { mask, version }) {
  const sources = view.masks.filter((one) => one.status === "ok" && !one.hints.includes("other_grid"));
  await openViewer(viewer.screen ? { voxel: viewer.voxel } : {});
  if (!viewer.screen) return;
  const draft = await get(casePath(view.case, "draft"));
  if (!viewer.screen || current.view?.case !== view.case) return;
  open = { view, draft, untouched: false, bitmap: new Uint8Array(), proposed: null };
  fillPanel(view, sources, version);
  [$("#correcting").hidden, $("#reviewing").hidden] = [false, true];
  setHidden(view.masks.map((one) => one.method));
  show();
  const isNew = !draft.steps && !waiting().length;
  if (draft.stale) toast("Your unsaved correction was made on other images. Start from a mask again, or discard it.", { bad: true });
  if (!isNew && !version) return;
  const canStart = sources.some((one) => one.method === mask);
  if (mask && !canStart) toast("That mask cannot be read, or may be in another space, so you start from nothing.");
  const started = startFrom(version ? `version:${version}` : canStart ? `mask:${mask}` : "nothing");
  open.untouched = isNew;
  await started;
}

/** @param {CaseView} view @param {import("../lib/types.js").MaskRow[]} sources @param {number} [version] */
function fillPanel(view, sources, version) {
  const option = (/** @type {string} */ value, /** @type {string} */ words) => h("option", { value }, words);
  const link = (/** @type {string} */ words, /** @type {string[]} */ ...path) =>
    h("a", { href: address(casePath(view.case, ...path, "file")), download: "" }, words);
  fill($("#start-from"), option("", "your unsaved correction"),
    sources.map((mask) => option(`mask:${mask.method}`, mask.label)),
    version && option(`version:${version}`, `version ${version} of the correction`),
    view.has_expert && option("mask:expert", "the expert's mask"),
    sources.length > 1 && option("majority", "the methods' majority"), option("nothing", "nothing"));
  fill($("#take-away"), "Download", view.has_scan && link("the scan", "scan"), sources.map((mask) => link(mask.label, "masks", mask.method)));
  $("#mirror").disabled = !viewer.space.can_mirror;
}

/** @param {string} choice */
function startFrom(choice) {
  $("#start-from").value = choice;
  $("#start-from").blur();
  const [kind, name] = choice.split(/:(.*)/s);
  if (kind === "version") return take({ action: kind, version: Number(name) });
  return choice && take(kind === "mask" ? { action: "start", mask: name } : { action: kind });
}

/**
 * Queue a change to the draft. The screen is redrawn only when no stroke is still on its way.
 * @param {string} method @param {string[]} path @param {{step?: Step, query?: object, quiet?: boolean}} [options]
 */
async function send(method, path, { step, query, quiet } = {}) {
  const own = session(), { revision } = own.draft, id = own.view.case;
  own.untouched = false;
  const where = casePath(id, "draft", ...path);
  const outcome = await outbox.send(step
    ? { method, path: where, body: { ...step, revision }, quiet }
    : { method, path: where, query: { ...query, revision }, quiet });
  if (outcome.reply?.runs) own.draft = outcome.reply;
  else if (outcome.error) own.draft = await get(casePath(id, "draft"));
  if (open === own && !waiting().length) show();
  return outcome;
}

/** @param {Step} step */
const take = (step) => send("POST", ["steps"], { step });

function undoStep() {
  const steps = waiting().reduce((sum, entry) => sum + (entry.method === "POST" ? 1 : -1), session().draft.steps);
  return steps > 1 ? send("DELETE", ["steps", "last"]) : toast("There is no step to undo.");
}

/** @param {{runs: number[][]} | null} preview */
function show(preview = null) {
  const own = session();
  if (!viewer.screen) return;
  if (!preview) own.proposed = null;
  const size = viewer.space.shape.reduce((/** @type {number} */ a, /** @type {number} */ b) => a * b);
  own.bitmap = paintRuns(new Uint8Array(size), own.draft.runs, 1, viewer.space);
  for (const { body } of waiting()) {
    paintRuns(paintRuns(own.bitmap, body?.add ?? [], 1, viewer.space), body?.erase ?? [], 0, viewer.space);
  }
  viewer.screen.showDraft(preview ? paintRuns(own.bitmap.slice(), preview.runs, 2, viewer.space) : own.bitmap);
  $("#draft-volume").value = own.draft.volume_mm3 === null ? "" : millilitres(own.draft.volume_mm3);
  $("#preview").hidden = !preview;
  $("#save-draft").disabled = Boolean(preview); // what is marked has neither gone nor been kept yet
  takeUpTool();
}

function takeUpTool() {
  for (const input of $$("#tools input")) input.disabled = DRAWING_TOOLS.includes(input.value) && !viewer.screen.canDraw;
  if ($("#tools :checked").disabled) $("#tools input").checked = true;
  for (const label of $$("[data-for]")) {
    label.hidden = !label.dataset.for?.includes(tool());
    $("b", label).textContent = label.control.value + $("b", label).dataset.unit;
  }
  viewer.screen.setPen(tool() === "brush" ? 1 : tool() === "eraser" ? 0 : null, $("#brush-size").valueAsNumber);
}

/** Show what a step would take away, and wait for a yes. @param {Step} step */
async function propose(step) {
  const own = session(), { revision } = own.draft;
  if (waiting().length) return toast("Your last step is still on its way.");
  let preview;
  try {
    preview = await call("POST", casePath(own.view.case, "draft", "preview"), step);
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 422)) throw error;
    return toast(`Nothing marked: ${error.message}.`);
  }
  if (open !== own || waiting().length || own.draft.revision !== revision) return;
  own.proposed = step;
  show(preview);
  const [first, last] = step.slices ?? preview.slices ?? [0, -1];
  $("#preview-words").textContent =
    `${preview.volume_mm3 === null ? "This" : millilitres(preview.volume_mm3)} would go, in pink: ${Math.round(100 * preview.share)}% of the mask, on ${count(last - first + 1, "slice")}.`;
  $("#preview-slices").hidden = step.action !== "island";
  for (const [field, value] of [[$("#first-slice"), first], [$("#last-slice"), last]]) field.value = field.defaultValue = value;
}

/** The marked step, over the slices that have been typed since it was marked. */
function marked() {
  const { proposed } = session(), fields = [$("#first-slice"), $("#last-slice")];
  const typed = fields.some((field) => field.value !== field.defaultValue);
  return proposed && { ...proposed, ...(typed && { slices: fields.map((field) => field.valueAsNumber) }) };
}

function removeMarked() {
  const step = marked();
  session().proposed = null; // at once, so that a second click finds nothing to remove
  return step && take(step);
}

function sendStroke() {
  const drawn = viewer.screen.drawing();
  const change = difference(session().bitmap, drawn, viewer.space);
  session().bitmap = drawn.slice();
  if (change.add.length || change.erase.length) return take({ action: "paint", ...change });
}

/** @param {{replace?: boolean}} [query] */
async function save({ replace = false } = {}) {
  const own = session(), empty = !own.bitmap.includes(1);
  if (empty && !confirm("This correction is empty. Save it as the final mask, to say that the case has no lesion?")) return;
  $("#save-draft").disabled = true;
  const { error } = await send("POST", ["save"], { query: { replace, empty } });
  if (open !== own) return;
  if (!error) cannotUndo(own.view.case, "To take a saved correction back, open the history with h. Press u again to undo what came before.");
  if (!error) return finish("The correction is saved.");
  await refresh();
  if (current.view?.revisions.correction === own.view.revisions.correction && error.status !== 409) return;
  if (current.view?.masks.some((mask) => mask.kind === "correction")) {
    toast("Both versions will be kept in the history.", { action: { label: "Replace it with mine", run: () => open === own && save({ replace: true }) } });
  }
}

async function discard() {
  if (!session().untouched && !confirm("Throw this correction away?")) return;
  const { error } = await send("DELETE", []);
  if (!error) finish("Discarded.");
}

/** @param {string} words */
function finish(words) {
  if (open) open.draft.steps = 0;
  close();
  toast(words);
}

/** @param {{target: HTMLInputElement}} event */
async function bringBack({ target }) {
  const { view, untouched } = session(), file = target.files?.[0];
  if (!file) return;
  try {
    await call("PUT", casePath(view.case, "masks", "corrected", "file"), file, { query: { revision: view.revisions.correction } });
  } finally {
    target.value = "";
  }
  if (untouched) await send("DELETE", [], { quiet: true });
  finish("The correction is saved.");
}

async function leave() {
  const { untouched, draft, view } = session();
  // The revision makes sure that this does not delete what another tab has done since.
  const leaving = untouched && send("DELETE", [], { quiet: true });
  if (!untouched && (draft.steps || waiting().length)) toast("Your steps are kept. Press c in this case to go on with them.");
  [open, $("#correcting").hidden] = [null, true];
  $("#tools input").checked = true;
  follow(view.case);
  setHidden([]);
  await leaving;
  await refresh().catch(() => {});
}

/** @param {CustomEvent<number[]>} event */
function pick({ detail: voxel }) {
  if (["keep", "drop", "island"].includes(tool())) return propose({ action: tool(), voxel });
  if (tool() !== "grow") return;
  viewer.screen.grow($("#tolerance").valueAsNumber / 100, $("#reach").valueAsNumber);
  return sendStroke();
}

/** @param {(event: any) => unknown} handler */
const whileActive = (handler) => attempt((event) => isActive() && !(event.type === "click" && event.detail > 1) && handler(event));

for (const [type, handler] of Object.entries({ stroke: sendStroke, opened: () => show(), pick, closed: leave })) {
  events.addEventListener(type, whileActive(handler));
}

/** @type {Record<string, (event: any) => unknown>} */
const handlers = {
  "#tools change": () => show(),
  "#brush-size input": takeUpTool,
  "#tolerance input": takeUpTool,
  "#reach input": takeUpTool,
  "#start-from change": ({ target }) => startFrom(target.value),
  "#preview-slices change": () => { const step = marked(); return step && propose(step); },
  "#confirm-step click": removeMarked,
  "#cancel-step click": () => show(),
  "#mirror click": () => take({ action: "mirror" }),
  "#undo-step click": undoStep,
  "#discard click": discard,
  "#save-draft click": () => save(),
  "#bring-back change": bringBack,
};
for (const [name, handler] of Object.entries(handlers)) {
  const [selector, type] = name.split(" ");
  $(selector).addEventListener(type, whileActive(handler));
}
