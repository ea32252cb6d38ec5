// Three planes as pictures drawn by the server: no WebGL, and little to download.

import { address, casePath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { look } from "../lib/look.js";

const PLANES = { 2: "Axial", 1: "Coronal", 0: "Sagittal" };
const DRAFT_COLOURS = [null, [77, 216, 255], [255, 60, 200]];

export class SliceView {
  help = "Scroll over a plane, drag its slider, or click.";
  canDraw = false;

  constructor(holder, view, space, handlers) {
    Object.assign(this, { view, space, handlers, hidden: [], draft: null, voxel: null });
    this.planes = [2, 1, 0].map((axis) => this.#plane(axis));
    fill(holder, this.planes.map((plane) => plane.element));
  }

  restyle(hidden) {
    this.hidden = hidden;
    this.#draw();
  }

  moveTo(voxel) {
    this.voxel = voxel.map((at, axis) => Math.max(0, Math.min(at, this.space.shape[axis] - 1)));
    this.handlers.moved(this.voxel);
    this.#draw();
  }

  showDraft(bitmap) {
    this.draft = bitmap;
    this.#draw();
  }

  setPen() {}

  #plane(axis) {
    const { shape, spacing } = this.space;
    const [across, up] = [0, 1, 2].filter((other) => other !== axis);
    const plane = { axis, across, up };
    const goTo = (index) => this.moveTo(this.voxel.with(axis, index));
    const loaded = () => { plane.busy = false; this.#request(plane); };
    plane.image = h("img", { alt: `${PLANES[axis]} slice`, onload: loaded, onerror: loaded });
    plane.canvas = h("canvas", { width: shape[across], height: shape[up], onclick: (event) => this.#click(plane, event) });
    plane.canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey) return;
      event.preventDefault();
      goTo(this.voxel[axis] - Math.sign(event.deltaY));
    }, { passive: false });
    plane.slider = h("input", {
      type: "range", min: 0, max: shape[axis] - 1, "aria-label": `${PLANES[axis]} slice`,
      oninput: ({ target }) => goTo(target.valueAsNumber),
    });
    const aspect = (shape[across] * spacing[across]) / (shape[up] * spacing[up]);
    plane.element = h("div.plane", { "--aspect": aspect }, h("div", {}, plane.image, plane.canvas), plane.slider);
    return plane;
  }

  /** Between voxels and the picture's cells, either way. The nose points left, and up is up. */
  #turned({ axis, across, up }, [column, row]) {
    const backwards = axis === 0 || look.sides === "radiological";
    return [backwards ? this.space.shape[across] - 1 - column : column, this.space.shape[up] - 1 - row];
  }

  #click(plane, { offsetX, offsetY, target }) {
    const cell = [offsetX * target.width / target.clientWidth, offsetY * target.height / target.clientHeight];
    const [column, row] = this.#turned(plane, cell.map(Math.floor));
    this.moveTo(this.voxel.with(plane.across, column).with(plane.up, row));
    this.handlers.picked();
  }

  #draw() {
    for (const plane of this.voxel ? this.planes : []) {
      plane.slider.value = this.voxel[plane.axis];
      this.#request(plane);
      this.#drawOver(plane);
    }
  }

  /** One picture at a time, and then the latest wanted: a slow link skips slices, and never lags. */
  #request(plane) {
    const index = this.voxel[plane.axis] + this.space.start[plane.axis];
    const source = address(casePath(this.view.case, "slices", plane.axis, index), { ...look, hide: this.hidden, v: this.view.picture });
    if (plane.busy || source === plane.source) return;
    Object.assign(plane, { busy: true, source });
    plane.image.src = source;
  }

  #drawOver(plane) {
    const { canvas, across, up } = plane;
    const [nx, ny] = this.space.shape, pen = canvas.getContext("2d");
    const pixels = pen.createImageData(canvas.width, canvas.height), voxel = [...this.voxel];
    for (voxel[up] = 0; this.draft && voxel[up] < canvas.height; voxel[up]++) {
      for (voxel[across] = 0; voxel[across] < canvas.width; voxel[across]++) {
        const colour = DRAFT_COLOURS[this.draft[voxel[0] + nx * (voxel[1] + ny * voxel[2])]];
        if (!colour) continue;
        const [column, row] = this.#turned(plane, [voxel[across], voxel[up]]);
        pixels.data.set([...colour, 200 * look.opacity], 4 * (row * canvas.width + column));
      }
    }
    pen.putImageData(pixels, 0, 0);
    const [column, row] = this.#turned(plane, [this.voxel[across], this.voxel[up]]);
    pen.fillStyle = "#7cc4ffb0";
    for (const gap of [-7, 3]) {
      pen.fillRect(column + gap, row, 5, 1);
      pen.fillRect(column, row + gap, 1, 5);
    }
  }
}
