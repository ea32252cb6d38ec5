// Looking closer: NiiVue's three linked planes, or plain slices where that cannot or should not run.
// Both show a box of the case's grid. Voxels here are the case's; the two views count from the box.

import { casePath, get } from "../lib/api.js";
import { config } from "../lib/config.js";
import { $, attempt, toast } from "../lib/dom.js";
import { remember } from "../lib/look.js";
import { SliceView } from "./slice_view.js";
import { VolumeView, hasWebGL } from "./volume_view.js";

/** Fires "pick" with a voxel, "stroke", "opened" and "closed". */
export const events = new EventTarget();
export const viewer = { view: null, space: null, voxel: null, hidden: [], screen: null };

const plain = $("#plain-slices");
const screens = {};
let turn = 0;

plain.checked = Boolean(config.choices.plain_slices);

export const isOpen = () => !$("#viewer").hidden;

const apply = (matrix, point) => matrix.slice(0, 3).map((row) => row[3] + point.reduce((sum, at, n) => sum + at * row[n], 0));
const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

/** `where` may have a `voxel`, or a point in `mm`. */
export async function open(view, hidden, where = {}) {
  const mine = ++turn;
  if (!(isOpen() && viewer.screen && viewer.view === view)) {
    Object.assign(viewer, { view, hidden, screen: null });
    $("#viewer-help").textContent = "Loading…";
    [$("#viewer").hidden, $("#picture").hidden, $("#volume").hidden, $("#slices").hidden] = [false, true, true, true];
    try {
      const space = await get(casePath(view.case, "space"));
      const screen = mine === turn && await loadScreen(view, space);
      if (mine !== turn) return;
      Object.assign(viewer, { space, screen });
    } catch (error) {
      close();
      throw error;
    }
    $("#viewer-help").textContent = viewer.screen.help + (viewer.space.oriented ? "" : " Left and right are not known.");
    restyle(viewer.hidden);
    tell("opened");
  }
  moveTo(where.voxel ?? (where.mm ? apply(viewer.space.to_voxel, where.mm) : viewer.space.focus));
}

async function loadScreen(view, space) {
  const handlers = {
    moved(local) {
      viewer.voxel = local.map((at, axis) => at + space.start[axis]);
      const mm = apply(space.to_world, viewer.voxel).map((at) => Math.round(at));
      $("#where").value = `x ${mm[0]}, y ${mm[1]}, z ${mm[2]} mm · slice ${viewer.voxel[2]}`;
    },
    picked: () => tell("pick", viewer.voxel),
    drew: () => tell("stroke"),
  };
  if (!hasWebGL()) plain.checked = plain.disabled = true;
  if (!plain.checked) {
    try {
      $("#volume").hidden = false;
      screens.volume ??= new VolumeView($("#volume canvas"));
      return await screens.volume.load(view, space, handlers);
    } catch (error) {
      console.warn(error);
      toast("The 3D viewer could not start, so these are plain slices.");
      $("#volume").hidden = plain.checked = true;
    }
  }
  $("#slices").hidden = false;
  return new SliceView($("#slices"), view, space, handlers);
}

export function close() {
  turn++;
  if (!isOpen()) return;
  [$("#viewer").hidden, $("#picture").hidden, viewer.screen] = [true, false, null];
  tell("closed");
}

export function moveTo(voxel) {
  const { start, shape } = viewer.space;
  viewer.screen.moveTo(voxel.map((at, axis) => Math.max(0, Math.min(Math.round(at) - start[axis], shape[axis] - 1))));
}

export function step(slices) {
  if (viewer.screen) moveTo(viewer.voxel.with(2, viewer.voxel[2] + slices));
}

export function restyle(hidden) {
  viewer.hidden = hidden;
  viewer.screen?.restyle(hidden);
}

$("#close-viewer").addEventListener("click", close);
plain.addEventListener("change", attempt(() => {
  remember({ plain_slices: plain.checked });
  plain.blur();
  viewer.screen = null;
  return open(viewer.view, viewer.hidden, { voxel: viewer.voxel });
}));
