// @ts-check
// A mask in the browser: a bitmap of the box around its runs, and its outline on any slice.

/** The axes that run across and up a slice. @param {number} axis */
export const inPlane = (axis) => [0, 1, 2].filter((other) => other !== axis);

export class Voxels {
  /** @param {number[][]} runs Each is x, y, z and a length along x. */
  constructor(runs) {
    this.start = [Infinity, Infinity, Infinity];
    this.stop = [-Infinity, -Infinity, -Infinity];
    for (const run of runs) {
      for (const axis of [0, 1, 2]) {
        this.start[axis] = Math.min(this.start[axis], run[axis]);
        this.stop[axis] = Math.max(this.stop[axis], run[axis] + (axis ? 1 : run[3]));
      }
    }
    const [nx, ny, nz] = runs.length ? this.stop.map((end, axis) => end - this.start[axis]) : [0, 0, 0];
    this.strides = [1, nx, nx * ny];
    this.bits = new Uint8Array(nx * ny * nz);
    for (const [x, y, z, length] of runs) {
      const first = x - this.start[0] + nx * (y - this.start[1] + ny * (z - this.start[2]));
      this.bits.fill(1, first, first + length);
    }
  }

  get isEmpty() {
    return !this.bits.length;
  }

  /**
   * Return what the mask covers on a slice, in voxels across and up: its rows as [x, y, length],
   * and the edges of its outline as [x1, y1, x2, y2].
   * @param {number} axis
   * @param {number} index
   */
  slice(axis, index) {
    /** @type {{rows: number[][], edges: number[][]}} */
    const found = { rows: [], edges: [] };
    const { start, stop, strides, bits } = this, [across, up] = inPlane(axis);
    if (!(index >= start[axis] && index < stop[axis])) return found;
    const base = (index - start[axis]) * strides[axis];
    const has = (/** @type {number} */ x, /** @type {number} */ y) =>
      x >= start[across] && x < stop[across] && y >= start[up] && y < stop[up]
      && bits[base + (x - start[across]) * strides[across] + (y - start[up]) * strides[up]] === 1;
    for (let y = start[up]; y < stop[up]; y++) {
      for (let x = start[across]; x < stop[across]; x++) {
        if (!has(x, y)) continue;
        if (has(x - 1, y)) found.rows[found.rows.length - 1][2]++;
        else {
          found.rows.push([x, y, 1]);
          found.edges.push([x, y, x, y + 1]);
        }
        if (!has(x + 1, y)) found.edges.push([x + 1, y, x + 1, y + 1]);
        if (!has(x, y - 1)) found.edges.push([x, y, x + 1, y]);
        if (!has(x, y + 1)) found.edges.push([x, y + 1, x + 1, y + 1]);
      }
    }
    return found;
  }
}
