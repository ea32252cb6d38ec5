// Masks travel as runs of voxels along x: [x, y, z, length], on the case's grid.
// In the viewer they are bitmaps of its box, with x running fastest.

export function paintRuns(bitmap, runs, value, { start, shape }) {
  for (const [x, y, z, length] of runs) {
    const [row, plane] = [y - start[1], z - start[2]];
    if (row < 0 || row >= shape[1] || plane < 0 || plane >= shape[2]) continue;
    const base = shape[0] * (row + shape[1] * plane);
    const [from, to] = [x, x + length].map((at) => Math.max(0, Math.min(at - start[0], shape[0])));
    bitmap.fill(value, base + from, base + to);
  }
  return bitmap;
}

/** The runs that `after` has gained and lost. */
export function difference(before, after, { start, shape }) {
  const change = { add: [], erase: [] };
  for (let index = 0; index < before.length; index++) {
    if (!before[index] === !after[index]) continue;
    const runs = after[index] ? change.add : change.erase, last = runs.at(-1), row = Math.floor(index / shape[0]);
    const [x, y, z] = [index % shape[0], row % shape[1], Math.floor(row / shape[1])].map((at, axis) => at + start[axis]);
    if (last && last[0] + last[3] === x && last[1] === y && last[2] === z) last[3]++;
    else runs.push([x, y, z, 1]);
  }
  return change;
}
