// @ts-check
// The correction tools: from a click, a stroke or a control to a step.

import { casePath, get } from "../lib/api.js";
import { $, $$, fill, h } from "../lib/dom.js";
import { scansOf } from "../lib/look.js";
import { Voxels, inPlane } from "../viewer/voxels.js";

/** @typedef {import("./draft.js").Step} Step */
/** @typedef {import("../lib/types.js").CaseView} CaseView */
/** @typedef {import("../lib/types.js").Space} Space */

export const COLOURS = { draft: "#4dd8ff", removed: "#ff3cc8", added: "#7dff6b", candidates: "#ffd24d" };
const BRIGHT_LESIONS = ["dwi", "flair", "t2"];

let drawnAxis = 2;
/** The threshold behind the clusters that are on the screen, which is what a click means. @type {object | null} */
let shownCut = null;

/** @returns {string} */
export const tool = () => $("#tools :checked").value;
const amount = (/** @type {string} */ id) => $(`#${id}`).valueAsNumber;

/** @returns {import("../lib/types.js").Tool} */
export function pointerTool() {
  if (tool() === "lasso") return { kind: "lasso", colour: $("#lasso-mode").value === "outline" ? COLOURS.added : COLOURS.removed };
  if (!["brush", "eraser"].includes(tool())) return { kind: "pick" };
  return { kind: "ball", radiusMM: amount("brush-size") / 2, colour: tool() === "brush" ? COLOURS.draft : COLOURS.removed };
}

/** @param {number[]} voxel @param {string} scan @returns {Step | null} */
export function stepOfClick(voxel, scan) {
  if (tool() === "region") return { action: "region", voxel, scan, value: amount("tolerance") * 2.55, radius_mm: amount("reach") };
  if (tool() === "candidate") return shownCut && { action: "candidate", voxel, ...shownCut };
  return tool() === "move" ? null : { action: tool(), voxel };
}

/** @param {number[][]} path @param {number} axis @param {Space} space @returns {Step | null} */
export function stepOfPath(path, axis, space) {
  drawnAxis = axis;
  if (tool() !== "lasso") return { action: tool(), path: path.map((point) => point.map((at) => Math.max(Math.round(at), 0))), radius_mm: amount("brush-size") / 2 };
  if (path.length < 3) return null;
  const mode = $("#lasso-mode").value, index = path[0][axis];
  const reach = mode === "outline" ? 0 : Math.round(Number(mode) / space.spacing[axis]);
  return {
    action: mode === "outline" ? "outline" : "cut",
    axis,
    outline: path.map((point) => inPlane(axis).map((other) => Math.round(point[other] * 10) / 10)),
    ...(mode !== "all" && { slices: [Math.max(index - reach, 0), index + reach] }),
  };
}

/** How a step that was drawn looks until the server has taken it. @param {Step} step @returns {import("../lib/types.js").Stroke[]} */
export function strokeOf({ action, path, radius_mm: radiusMM, outline, axis, slices }) {
  const colour = ["brush", "outline"].includes(action) ? COLOURS.draft : COLOURS.removed;
  if (path) return [{ path, radiusMM, colour }];
  const index = slices ? (slices[0] + slices[1]) / 2 : 0;
  return outline ? [{ path: outline.map((/** @type {number[]} */ point) => point.toSpliced(axis, 0, index)), colour }] : [];
}

/** @returns {Step | null} */
export function stepOfRepair() {
  const [action, mask = ""] = $("#repair").value.split(/:(.*)/s);
  return action ? { action, mask, axis: drawnAxis, ...(!$("#repair-slider").hidden && { value: amount("repair-amount") }) } : null;
}

/** Give the slider the range of the repair that was chosen. */
export function fitSlider() {
  const { least, most, step, usual, unit } = $("#repair :checked").dataset;
  $("#repair-slider").hidden = !usual;
  Object.assign($("#repair-amount"), { min: least, max: most, step }).value = usual;
  $("b", $("#repair-slider")).dataset.unit = ` ${unit}`;
}

/** @param {CaseView} view @param {Space} space */
export function offerTools(view, space) {
  const usual = $("#threshold-range").dataset, named = (/** @type {string} */ name) => view.masks.find((mask) => mask.method === name)?.label;
  const thresholds = space.with_probabilities.map((name) => h("option", { value: `threshold:${name}` }, `Threshold the map of ${named(name)}`));
  for (const option of thresholds) Object.assign(option.dataset, usual);
  fill($("#thresholds"), thresholds).hidden = !thresholds.length;
  for (const option of $$("#repair :is([value=mirror], [value=keep_left], [value=keep_right])")) option.disabled = !space.can_mirror;
  for (const option of $$("#repair [data-starts]")) option.disabled = view.masks.filter((mask) => ["method", "detected"].includes(mask.kind) && mask.version).length < 2;
  $("#bright").checked = BRIGHT_LESIONS.includes(scansOf(view)[0]);
  $("#level").value = $("#bright").checked ? 200 : 90;
  $("#tools input").checked = true;
  shownCut = null;
}

/** Show the controls of the tool in use, each with its value. */
export function showControls() {
  for (const label of $$("[data-for]")) label.hidden = !label.dataset.for?.split(" ").includes(tool());
  for (const value of $$("#correcting label b")) value.textContent = /** @type {any} */ (value.closest("label")).control.value + value.dataset.unit;
}

/**
 * The parts of the scan among which a person picks lesions, as in Clusterize.
 * @param {CaseView} view
 * @param {() => boolean} isWanted
 */
export async function loadCandidates(view, isWanted) {
  const cut = { scan: scansOf(view)[0], value: amount("level"), bright: $("#bright").checked };
  const { runs } = await get(casePath(view.case, "candidates"), cut);
  if (isWanted()) shownCut = cut;
  return isWanted() && new Voxels(runs);
}
