// @ts-check
// One plane of the viewer: where voxels lie on it, and drawing the scan, the masks and the cross.

import { h } from "../lib/dom.js";
import { look } from "../lib/look.js";
import { inPlane } from "./voxels.js";

/** @typedef {import("../lib/types.js").ViewerState} ViewerState */
/** @typedef {import("../lib/types.js").Layer} Layer */

const NAMES = ["Sagittal", "Coronal", "Axial"];
const CROSS = "#7cc4ffb0", CROSS_GAP = 14, CROSS_ARM = 26; // in pixels; the gap leaves the lesion in view

export class Pane {
  /** @param {ViewerState} state @param {number} axis @param {string} scan */
  constructor(state, axis, scan) {
    this.state = state;
    this.axis = axis;
    this.scan = scan;
    this.across = inPlane(axis)[0];
    this.up = inPlane(axis)[1];
    this.grey = /** @type {HTMLCanvasElement} */ (/** @type {unknown} */ (h("canvas.grey")));
    this.over = /** @type {HTMLCanvasElement} */ (/** @type {unknown} */ (h("canvas")));
    this.caption = h("span.caption");
    this.element = h("div.pane", { role: "img", "aria-label": `${NAMES[axis]} slice ${scan}`.trim(), "data-axis": axis }, this.grey, this.over, this.caption);
  }

  /** From voxels across and up, counted from their corners, to CSS pixels. The nose points left. */
  get matrix() {
    const { space: { shape, spacing }, zoom, centre } = this.state, { across, up } = this;
    const [width, height] = [this.element.clientWidth, this.element.clientHeight];
    const scale = zoom * Math.min(width / (shape[across] * spacing[across]), height / (shape[up] * spacing[up]));
    return new DOMMatrix().translate(width / 2, height / 2)
      .scale(scale * spacing[across] * (this.#runsBackwards ? -1 : 1), -scale * spacing[up])
      .translate(-centre[across], -centre[up]);
  }

  get #runsBackwards() {
    return this.axis === 0 || look.sides === "radiological";
  }

  /** Return the place under the pointer, in voxels whose centres are whole numbers. @param {{clientX: number, clientY: number}} pointer */
  placeOf({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    const { x, y } = this.matrix.inverse().transformPoint({ x: clientX - left, y: clientY - top });
    return this.state.voxel.with(this.across, x - 0.5).with(this.up, y - 0.5);
  }

  draw() {
    const { state, matrix } = this, index = state.voxel[this.axis];
    const isLoaded = this.#drawScan(matrix, index), pen = this.#cleared(this.over);
    for (const layer of state.layers()) this.#drawLayer(pen, matrix, layer, index);
    for (const stroke of state.strokes()) this.#drawStroke(pen, matrix, stroke, index);
    this.#drawMarks(pen, matrix);
    this.element.ariaBusy = String(!isLoaded);
    this.caption.textContent = [NAMES[this.axis], this.scan.toUpperCase(), !isLoaded && "loading…"].filter(Boolean).join(" · ");
  }

  /** @param {HTMLCanvasElement} canvas */
  #cleared(canvas) {
    [canvas.width, canvas.height] = [this.element.clientWidth, this.element.clientHeight].map((length) => Math.round(length * devicePixelRatio));
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }

  /** @param {DOMMatrix} matrix @param {number} index */
  #drawScan(matrix, index) {
    const { space: { start, shape }, slabs, window: { width, level } } = this.state, { across, up } = this;
    const pen = this.#cleared(this.grey), found = slabs.find(this.scan, this.axis, index);
    if (!found) return false;
    pen.setTransform(pen.getTransform().multiply(matrix));
    pen.drawImage(found.image, 0, found.place * shape[up], shape[across], shape[up], start[across], start[up], shape[across], shape[up]);
    // Together these put `level` at mid-grey, and stretch `width` from black to white.
    this.grey.style.filter = `brightness(${0.5 / level}) contrast(${2 * level * look.contrast / width})`;
    return true;
  }

  /** @param {CanvasRenderingContext2D} pen @param {DOMMatrix} matrix @param {Layer} layer @param {number} index */
  #drawLayer(pen, matrix, { voxels, colour, fill = 0, line = 1.5 }, index) {
    const { rows, edges } = voxels.slice(this.axis, index);
    const [area, outline] = [new Path2D(), new Path2D()];
    for (const [x, y, length] of fill ? rows : []) area.rect(x, y, length, 1);
    for (const [x1, y1, x2, y2] of edges) {
      outline.moveTo(x1, y1);
      outline.lineTo(x2, y2);
    }
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: line, lineCap: "square", globalAlpha: fill });
    pen.fill(placed(area, matrix));
    pen.globalAlpha = Math.min(2 * look.opacity, 1);
    pen.stroke(placed(outline, matrix));
    pen.globalAlpha = 1;
  }

  /**
   * Draw what is still being drawn, or is on its way to the server.
   * @param {CanvasRenderingContext2D} pen @param {DOMMatrix} matrix @param {import("../lib/types.js").Stroke} stroke @param {number} index
   */
  #drawStroke(pen, matrix, { path, radiusMM, colour, isCursor }, index) {
    const { spacing } = this.state.space, away = (path[0][this.axis] - index) * spacing[this.axis];
    const isFlat = path.every((point) => point[this.axis] === path[0][this.axis]);
    if (!isFlat || Math.abs(away) > (radiusMM ?? 0)) return;
    const radius = Math.sqrt((radiusMM ?? 0) ** 2 - away ** 2) * Math.abs(matrix.a) / spacing[this.across];
    const points = path.map((point) => matrix.transformPoint({ x: point[this.across] + 0.5, y: point[this.up] + 0.5 }));
    const isLine = isCursor || radiusMM === undefined;
    Object.assign(pen, { strokeStyle: colour, lineCap: "round", lineJoin: "round", lineWidth: isLine ? 1.5 : Math.max(2 * radius, 2), globalAlpha: isLine ? 1 : 0.5 });
    pen.beginPath();
    if (isCursor) pen.arc(points[0].x, points[0].y, Math.max(radius, 2), 0, 2 * Math.PI);
    else for (const { x, y } of [points[0], ...points]) pen.lineTo(x, y + 0.01);
    if (radiusMM === undefined) pen.closePath();
    pen.stroke();
    pen.globalAlpha = 1;
  }

  /** The cross, and the letters for the sides. @param {CanvasRenderingContext2D} pen @param {DOMMatrix} matrix */
  #drawMarks(pen, matrix) {
    const { voxel, space } = this.state, [width, height] = [this.element.clientWidth, this.element.clientHeight];
    const { x, y } = matrix.transformPoint({ x: voxel[this.across] + 0.5, y: voxel[this.up] + 0.5 });
    pen.fillStyle = CROSS;
    for (const offset of [-CROSS_GAP - CROSS_ARM, CROSS_GAP]) {
      pen.fillRect(x + offset, y, CROSS_ARM, 1);
      pen.fillRect(x, y + offset, 1, CROSS_ARM);
    }
    const sides = this.axis === 0 ? "AP" : this.#runsBackwards ? "RL" : "LR";
    Object.assign(pen, { fillStyle: "#e8ecf2", font: "16px system-ui" });
    if (space.oriented) [6, width - 17].forEach((left, side) => pen.fillText(sides[side], left, height / 2));
  }
}

/** Move a path before it is drawn, so that its line keeps its width at any zoom. @param {Path2D} path @param {DOMMatrix} matrix */
function placed(path, matrix) {
  const moved = new Path2D();
  moved.addPath(path, matrix);
  return moved;
}
