// @ts-check
// The cases to go through, with the next few loaded and decoded before they are asked for.

import { ApiError, call, get } from "../lib/api.js";
import { config } from "../lib/config.js";
import { selectionOf } from "../lib/filters.js";
import { pictureAddress } from "../lib/look.js";
import { caseOf, loadCase } from "../lib/state.js";

/** @typedef {import("../lib/types.js").CaseView} CaseView */
/** @template T @typedef {{promise: Promise<T>, value?: T, since: number}} Loading */

const AHEAD = 4, PICTURES_KEPT = 16;
const search = new URLSearchParams(location.search);
const fromQueue = search.has("queue");
/** @type {Map<string, Loading<CaseView>>} */
const cases = new Map();
/** By address. @type {Map<string, Loading<HTMLImageElement | null>>} */
const pictures = new Map();
/** @type {Promise<unknown> | null} */
let claiming = null;
let turn = 0;

/** Fixed when the page opens, so that a case does not leave "to review" from under the reader. @type {string[]} */
export const ids = [];

/** Fill the deck, and return the place to start at. */
export async function open() {
  const selection = selectionOf(location.search);
  for (const id of await (fromQueue ? call("POST", "claims", {}) : get("case-ids", selection))) ids.push(id);
  const asked = search.get("at");
  if (asked && !ids.includes(asked)) ids.unshift(asked);
  const resumed = Object.keys(selection).length ? null : config.choices.last_case;
  return Math.max(ids.indexOf(asked ?? resumed), 0);
}

/** From a shared queue, cases are taken a few at a time. @param {number} place */
export function topUp(place) {
  if (!fromQueue || place < ids.length - AHEAD) return null;
  claiming ??= call("POST", "claims", { seen: ids })
    .then((more) => ids.push(...more), () => {})
    .finally(() => { claiming = null; });
  return claiming;
}

/** @template T @param {Map<string, Loading<T>>} store @param {string} key @param {() => Promise<T>} load */
function once(store, key, load) {
  const known = store.get(key);
  if (known) return known;
  /** @type {Loading<T>} */
  const entry = { since: Date.now(), promise: load().then((value) => (entry.value = value)) };
  entry.promise.catch(() => store.get(key) === entry && store.delete(key));
  store.set(key, entry);
  return entry;
}

/** Load a case, unless it is loaded and prepared. `caseOf` then has its latest state. @param {string} id */
export function request(id) {
  if (cases.get(id)?.value && !caseOf(id)?.prepared) cases.delete(id);
  return once(cases, id, () => loadCase(id));
}

export const forgetAll = () => cases.clear();

/** @param {CaseView} view @param {string[]} [hide] */
export function pictureOf(view, hide) {
  const source = view.picture && pictureAddress(view, hide);
  return once(pictures, source ?? view.case, async () => {
    if (!source) return null;
    const image = Object.assign(new Image(), { src: source, alt: `Masks of case ${view.case}` });
    await image.decode().catch(() => { throw new ApiError("the picture could not be loaded", 0); });
    return image;
  });
}

/** One at a time, nearest first, so that the next case is never behind a later one. @param {number} place */
export async function prefetch(place) {
  const mine = ++turn;
  await topUp(place);
  for (const key of [...pictures.keys()].slice(0, -PICTURES_KEPT)) pictures.delete(key);
  for (const id of [...ids.slice(place + 1, place + 1 + AHEAD), ...ids.slice(Math.max(place - 1, 0), place)]) {
    if (mine !== turn) return;
    await request(id).promise.then((view) => pictureOf(caseOf(id) ?? view).promise).catch(() => {});
  }
}
