// @ts-check
// The layer that shows how abnormal the scan looks.

import { casePath, get } from "../lib/api.js";
import { Voxels } from "./voxels.js";

const COLOUR = "#b48cff";

/** The levels lie on top of each other, so the surest parts are the most opaque. @param {string} id @returns {Promise<import("../lib/types.js").Layer[]>} */
export async function loadAbnormal(id) {
  /** @type {{runs: number[][]}[]} */
  const levels = await get(casePath(id, "abnormal"));
  return levels.map(({ runs }) => ({ voxels: new Voxels(runs), colour: COLOUR, fill: 0.16, line: 0.4 }));
}
