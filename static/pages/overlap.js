// @ts-check
// The lesion overlap in three planes, and the cases that hold the place under the cross.

import { address, get } from "../lib/api.js";
import { $, $$, attempt, fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";

const MOST_LISTED = 30;
/** For each plane, the axes that run across and up its picture. The nose is on the left. */
const PLANES = [{ across: 1, up: 2, backwards: true }, { across: 0, up: 2 }, { across: 0, up: 1 }];

/** @type {{cases: number, most: number, peak_mm: number[], least_mm: number[], greatest_mm: number[], version: string}} */
let overlap;
/** @type {number[]} */
let place;
let settling = 0;

const axisOf = (/** @type {HTMLElement} */ figure) => "xyz".indexOf(figure.dataset.axis ?? "");
const length = (/** @type {number} */ axis) => overlap.greatest_mm[axis] - overlap.least_mm[axis] + 1;
const share = (/** @type {number} */ axis) => (place[axis] - overlap.least_mm[axis] + 0.5) / length(axis);
const signed = (/** @type {number} */ mm) => String(mm).replace("-", "−");

export async function showOverlap() {
  const before = overlap;
  overlap = await get("cohort/overlap");
  if (before?.version === overlap.version) return;
  if (!before?.most) place = overlap.peak_mm;
  $("#most").textContent = `${Math.max(overlap.most, 2)} cases`;
  moveTo({});
}

/** @param {Record<number, number>} changes Millimetres, by axis. */
function moveTo(changes) {
  if (!overlap) return;
  place = place.map((mm, axis) => Math.min(Math.max(changes[axis] ?? mm, overlap.least_mm[axis]), overlap.greatest_mm[axis]));
  for (const figure of $$("#overlap figure")) {
    const axis = axisOf(figure), { across, up, backwards } = PLANES[axis];
    Object.assign($("input", figure), { min: overlap.least_mm[axis], max: overlap.greatest_mm[axis], value: place[axis] });
    $("output", figure).textContent = `${figure.dataset.axis} = ${signed(place[axis])}`;
    Object.assign($(".cross", figure).style, { left: `${100 * (backwards ? 1 - share(across) : share(across))}%`, top: `${100 * (1 - share(up))}%` });
    drawSlice(figure);
  }
  clearTimeout(settling);
  $("#cases-here").classList.add("quiet");
  settling = setTimeout(attempt(listCases), 150);
}

/** Only one picture is on its way at a time, so a slow link skips slices and never falls behind. @param {HTMLElement} figure */
function drawSlice(figure) {
  const image = $("img", figure);
  const wanted = address("cohort/overlap.png", { axis: figure.dataset.axis, mm: place[axisOf(figure)], v: overlap.version });
  if (!image.complete || image.getAttribute("src") === wanted) return;
  image.onload = () => drawSlice(figure);
  image.src = wanted;
}

async function listCases() {
  const asked = place, [x, y, z] = place;
  /** @type {string[]} */
  const cases = await get("cohort/voxel", { x, y, z });
  if (asked !== place) return;
  const group = `cohort|voxel|${asked}`;
  const link = (/** @type {string} */ page, /** @type {Record<string, string>} */ query, /** @type {string} */ words) =>
    h("a", { href: `${page}?${new URLSearchParams({ group, ...query })}` }, words);
  fill($("#cases-here"), `At (${asked.map(signed).join(", ")}) mm: `,
    cases.length ? [link("gallery", {}, `${cases.length} of ${count(overlap.cases, "case")}`), ". "] : "no lesion.",
    cases.slice(0, MOST_LISTED).map((id) => [link("review", { at: id }, id), " "]),
    cases.length > MOST_LISTED && "…",
  ).classList.remove("quiet");
}

for (const figure of $$("#overlap figure")) {
  const axis = axisOf(figure), { across, up, backwards } = PLANES[axis], image = $("img", figure);
  $("input", figure).oninput = (/** @type {any} */ { target }) => moveTo({ [axis]: target.valueAsNumber });
  image.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (place) moveTo({ [axis]: place[axis] - 2 * Math.sign(event.deltaY) });
  }, { passive: false });
  image.onclick = ({ offsetX, offsetY }) => {
    const right = offsetX / image.clientWidth, mm = (/** @type {number} */ along, /** @type {number} */ part) => overlap.least_mm[along] + Math.floor(part * length(along));
    if (overlap) moveTo({ [across]: mm(across, backwards ? 1 - right : right), [up]: mm(up, 1 - offsetY / image.clientHeight) });
  };
}
