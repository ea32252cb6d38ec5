// @ts-check
// How this person likes to look at cases. It is remembered with their account.

import { address, casePath } from "./api.js";
import { config } from "./config.js";
import { outbox } from "./state.js";

/** @type {Record<string, any>} */
export const look = config.choices.look;

/** @param {Record<string, unknown>} choices */
export const remember = (choices) => outbox.send({ method: "PATCH", path: "choices", body: choices, quiet: true });

/** @param {Record<string, unknown>} change */
export function changeLook(change) {
  Object.assign(look, change);
  return remember({ look: change });
}

/** Return the one or two scans to show. A choice that this case lacks falls away. @param {import("./types.js").CaseView} view */
export function scansOf({ scans }) {
  const first = scans.includes(look.scan) ? look.scan : scans[0] ?? "";
  return scans.includes(look.beside) && look.beside !== first ? [first, look.beside] : [first];
}

/** @param {import("./types.js").CaseView} view @param {string[]} hide */
export const pictureAddress = (view, hide = [], overrides = {}) =>
  address(casePath(view.case, "overlay.jpg"), { ...look, ...overrides, hide, v: view.picture });
