// @ts-check
// Looking closer: three linked planes, and a second scan beside the first. Voxels are the case's.

import { casePath, get } from "../lib/api.js";
import { $, fill, toast } from "../lib/dom.js";
import { look, scansOf } from "../lib/look.js";
import { loadAbnormal } from "./abnormal.js";
import { HELP, listen } from "./gestures.js";
import { Pane } from "./pane.js";
import { Slabs } from "./slabs.js";
import { Voxels } from "./voxels.js";

/** @typedef {import("../lib/types.js").CaseView} CaseView */
/** @typedef {import("../lib/types.js").Layer} Layer */

const SMALL_MM = 10; // a lesion that reaches less far opens enlarged

/** Fires "pick" with a voxel, "drawn" with a path, "opened", "rescanned" and "closed". */
export const events = new EventTarget();
/** What the correction tools add to the picture. @type {{layers: Layer[], strokes: import("../lib/types.js").Stroke[], isHidden: boolean}} */
export const extras = { layers: [], strokes: [], isHidden: false };
/** What is on the screen. It is null while the viewer is closed or loading. @type {import("../lib/types.js").ViewerState | null} */
export let state = null;

/** @type {CaseView | null} */
let view = null;
/** @type {Pane[]} */
export let panes = [];
/** @type {string[]} */
let hidden = [];
/** @type {{voxel: number[], reach_mm: number}[] | null} */
let clusters = null;
/** @type {Layer[]} */
let abnormal = [];
let turn = 0, frame = 0, mainAxis = 2, cluster = -1;

export const isOpen = () => !$("#viewer").hidden;
/** @param {number[][]} matrix @param {number[]} point */
const apply = (matrix, point) => matrix.slice(0, 3).map((row) => row[3] + point.reduce((sum, at, n) => sum + at * row[n], 0));
const tell = (/** @type {string} */ name, /** @type {unknown} */ detail = null) => events.dispatchEvent(new CustomEvent(name, { detail }));

/** @param {CaseView} wanted @param {string[]} hide @param {{voxel?: number[] | null, mm?: number[] | null}} where */
export async function open(wanted, hide, where = {}) {
  hidden = hide;
  if (!(state && view?.case === wanted.case) && !await load(wanted)) return;
  if (!state) return;
  const { to_voxel: toVoxel, focus, reach_mm: reach } = state.space;
  if (where.voxel || where.mm) moveTo(where.voxel ?? apply(toVoxel, where.mm ?? []));
  else zoomTo(state, focus, reach < SMALL_MM ? Math.max(reach, 22) : Infinity);
}

/** Return false if something else was opened meanwhile. @param {CaseView} wanted */
async function load(wanted) {
  const mine = ++turn;
  [view, state, clusters, cluster, panes, abnormal] = [wanted, null, null, -1, [], []];
  [$("#viewer").hidden, $("#picture").hidden, $("#viewer-help").textContent] = [false, true, "Loading…"];
  fill($("#panes"));
  const space = await get(casePath(wanted.case, "space")).catch((error) => { close(); throw error; });
  if (mine !== turn) return false;
  /** @type {Map<string, Voxels>} */
  const masks = new Map();
  const own = state = {
    space,
    slabs: new Slabs(wanted.case, space, redraw),
    voxel: space.focus,
    centre: space.start.map((/** @type {number} */ at, /** @type {number} */ axis) => at + space.shape[axis] / 2),
    zoom: 1,
    window: { width: 1, level: 0.5 },
    tool: /** @type {import("../lib/types.js").Tool} */ ({ kind: "pick" }),
    cursor: /** @type {number[] | null} */ (null),
    drawn: /** @type {import("../lib/types.js").Stroke | null} */ (null),
    layers: () => (extras.isHidden ? [] : [...abnormal, ...maskLayers(masks), ...extras.layers]),
    strokes: strokes,
  };
  $("#viewer-help").textContent = HELP + (space.oriented ? "" : " · Left and right are not known");
  restyle(hidden);
  await Promise.all(space.masks.map(async (/** @type {string} */ name) => masks.set(name, new Voxels((await get(casePath(wanted.case, "runs", name))).runs))));
  if (state === own) tell("opened");
  return state === own;
}

/** @param {Map<string, Voxels>} masks @returns {Layer[]} */
function maskLayers(masks) {
  return (state?.space.masks ?? []).flatMap((name) => {
    const voxels = masks.get(name), colour = view?.masks.find((mask) => mask.method === name)?.colour ?? "#ffffff";
    // The expert's line is the widest, so that it shows to both sides of one that lies on it.
    return voxels && !hidden.includes(name) ? [{ voxels, colour, fill: look.style === "outline" ? 0 : 0.6 * look.opacity, line: name === "expert" ? 2.2 : 1.3 }] : [];
  });
}

function strokes() {
  const { cursor, drawn, tool } = state ?? {};
  const ball = cursor && tool?.kind === "ball" && { path: [cursor], radiusMM: tool.radiusMM, colour: tool.colour ?? "white", isCursor: true };
  return [...extras.strokes, ...(drawn ? [drawn] : []), ...(ball ? [ball] : [])];
}

export function close() {
  turn++;
  if (!isOpen()) return;
  [$("#viewer").hidden, $("#picture").hidden, state, panes] = [true, false, null, []];
  tell("closed");
}

export function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    for (const pane of panes) pane.draw();
  });
}

/** @param {number[]} place */
export function moveTo(place) {
  if (!state) return;
  const { start, shape, to_world: toWorld } = state.space, before = state.voxel;
  const voxel = state.voxel = place.map((at, axis) => Math.max(start[axis], Math.min(Math.round(at), start[axis] + shape[axis] - 1)));
  // Zoomed in, the other planes follow a step through the slices.
  const stepped = [0, 1, 2].filter((axis) => voxel[axis] !== before[axis]);
  if (state.zoom > 1 && stepped.length === 1 && stepped[0] === mainAxis) state.centre[mainAxis] = voxel[mainAxis] + 0.5;
  const mm = apply(toWorld, voxel).map(Math.round);
  $("#where").value = `x ${mm[0]}, y ${mm[1]}, z ${mm[2]} mm · slice ${voxel[2]}`;
  redraw();
}

/** @param {number} slices */
export function step(slices) {
  if (state) moveTo(state.voxel.with(mainAxis, state.voxel[mainAxis] + slices));
}

/** Go to the next or the previous cluster, and zoom to fit it. @param {number} way */
export async function toCluster(way) {
  const own = state;
  if (!(own && view)) return;
  const all = clusters ?? await get(casePath(view.case, "clusters"));
  if (state !== own) return;
  if (!all.length) return toast("No mask marks anything in this case.");
  [clusters, cluster] = [all, (Math.max(cluster, way < 0 ? 0 : -1) + way + all.length) % all.length];
  const { voxel, reach_mm: reach } = all[cluster];
  zoomTo(own, voxel, reach);
  toast(`Cluster ${cluster + 1} of ${all.length}`);
}

/** @param {import("../lib/types.js").ViewerState} own @param {number[]} voxel @param {number} reach in millimetres */
function zoomTo(own, voxel, reach) {
  own.zoom = Math.max(1, own.space.shape[1] * own.space.spacing[1] / Math.max(60, 4 * reach));
  own.centre = voxel.map((at, axis) => (own.zoom > 1 ? at + 0.5 : own.space.start[axis] + own.space.shape[axis] / 2));
  moveTo(voxel);
}

/** Show how abnormal the scan looks, or stop showing it. */
export async function toggleAbnormal() {
  const own = state;
  if (!(own && view)) return;
  if (!abnormal.length) toast("Violet shows what looks abnormal. The first time in a case can take a few seconds.");
  const layers = abnormal.length ? [] : await loadAbnormal(view.case);
  if (state === own) abnormal = layers;
  redraw();
}

export function nextPlane() {
  mainAxis = (mainAxis + 2) % 3;
  restyle(hidden);
}

/** @param {string[]} hide */
export function restyle(hide) {
  hidden = hide;
  const own = state;
  if (!(own && view)) return;
  const scans = scansOf(view), others = [2, 1, 0].filter((axis) => axis !== mainAxis);
  /** @type {[number, string][]} */
  const wanted = [...scans.map((scan) => /** @type {[number, string]} */ ([mainAxis, scan])), ...others.map((axis) => /** @type {[number, string]} */ ([axis, scans[0]]))];
  if (String(wanted) !== String(panes.map((pane) => [pane.axis, pane.scan]))) {
    panes = wanted.map(([axis, scan]) => new Pane(own, axis, scan));
    for (const pane of panes) listen(pane, { moveTo, redraw, tell });
    own.window = { width: 1, level: 0.5 };
    fill($("#panes"), panes.map((pane) => pane.element)).classList.toggle("two", scans.length > 1);
    tell("rescanned");
  }
  redraw();
}

$("#close-viewer").addEventListener("click", close);
new ResizeObserver(redraw).observe($("#panes"));
