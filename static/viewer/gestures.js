// @ts-check
// What the pointer does on a plane. The wheel goes through slices, as in the field's other viewers.

/** @typedef {import("./pane.js").Pane} Pane */
/**
 * @typedef {object} Actions
 * @property {(voxel: number[]) => void} moveTo
 * @property {() => void} redraw
 * @property {(name: string, detail: unknown) => void} tell
 */

export const HELP = "Wheel: slices · Ctrl+wheel: zoom · Shift+drag: pan · Right-drag: window";
const NOTCH = 40; // a touchpad sends a notch of the wheel in many small parts
const clamp = (/** @type {number} */ value, /** @type {number} */ low, /** @type {number} */ high) => Math.min(Math.max(value, low), high);

/** @param {Pane} pane @param {Actions} actions */
export function listen(pane, actions) {
  const { element, state } = pane;
  /** @type {{move: (event: PointerEvent) => void, end?: () => void} | null} */
  let drag = null;
  let turned = 0;

  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return zoomAt(pane, event, actions);
    turned += (event.deltaY || event.deltaX) * (event.deltaMode ? NOTCH : 1);
    if (Math.abs(turned) < NOTCH || drag) return;
    actions.moveTo(state.voxel.with(pane.axis, state.voxel[pane.axis] - Math.sign(turned) * (event.shiftKey ? 5 : 1)));
    turned = 0;
  }, { passive: false });
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    element.setPointerCapture(event.pointerId);
    if (event.button === 2) drag = windowing(pane, event);
    else if (event.button === 1 || event.shiftKey) drag = panning(pane, event);
    else drag = state.tool.kind === "pick" ? picking(pane, actions) : drawing(pane, actions);
    drag.move(event);
    actions.redraw();
  });
  element.addEventListener("pointermove", (event) => {
    state.cursor = pane.placeOf(event);
    drag?.move(event);
    if (drag || state.tool.kind === "ball") actions.redraw();
  });
  element.addEventListener("pointerleave", () => {
    state.cursor = null;
    actions.redraw();
  });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, () => {
      drag?.end?.();
      drag = null;
      actions.redraw();
    });
  }
}

/** The place under the pointer stays under it. @param {Pane} pane @param {WheelEvent} event @param {Actions} actions */
function zoomAt(pane, event, { redraw }) {
  const { state } = pane, zoom = clamp(state.zoom * Math.exp(-clamp(event.deltaY * (event.deltaMode ? NOTCH : 1), -60, 60) / 250), 1, 24);
  const { start, shape } = state.space, fixed = pane.placeOf(event);
  state.centre = state.centre.map((at, axis) => (zoom === 1 ? start[axis] + shape[axis] / 2 : fixed[axis] + 0.5 + (at - fixed[axis] - 0.5) * state.zoom / zoom));
  state.zoom = zoom;
  redraw();
}

/** @param {Pane} pane @param {PointerEvent} first */
function panning(pane, first) {
  const held = pane.placeOf(first);
  return { move(/** @type {PointerEvent} */ event) {
    const now = pane.placeOf(event);
    pane.state.centre = pane.state.centre.map((at, axis) => at + held[axis] - now[axis]);
  } };
}

/** Across changes the width, and up and down the level. @param {Pane} pane @param {PointerEvent} first */
function windowing({ state }, first) {
  const { width, level } = state.window;
  return { move(/** @type {PointerEvent} */ event) {
    state.window = {
      width: clamp(width * Math.exp((event.clientX - first.clientX) / 250), 0.08, 2),
      level: clamp(level + (event.clientY - first.clientY) / 600, 0.05, 0.95),
    };
  } };
}

/** @param {Pane} pane @param {Actions} actions */
const picking = (pane, { moveTo, tell }) => ({
  move: (/** @type {PointerEvent} */ event) => moveTo(pane.placeOf(event)),
  end: () => tell("pick", { voxel: pane.state.voxel, scan: pane.scan }),
});

/** @param {Pane} pane @param {Actions} actions */
function drawing(pane, { tell }) {
  const { state } = pane, { radiusMM, colour = "white" } = state.tool;
  /** @type {number[][]} */
  const path = [];
  return {
    move(/** @type {PointerEvent} */ event) {
      const place = pane.placeOf(event), last = path.at(-1);
      if (!last || place.some((at, axis) => Math.abs(at - last[axis]) >= 0.5)) path.push(place);
      state.drawn = { path, radiusMM, colour };
    },
    end() {
      state.drawn = null;
      tell("drawn", { path, axis: pane.axis });
    },
  };
}
