// @ts-check
// The one way in which pages read cases and change them.

import { call, casePath, get } from "./api.js";
import { config } from "./config.js";
import { toast } from "./dom.js";
import { Outbox } from "./outbox.js";
import { Reviewer } from "./reviews.js";

/** @typedef {import("./types.js").CaseView} CaseView */
/** @typedef {import("./types.js").MaskRow} MaskRow */
/** @typedef {import("./types.js").Judgement} Judgement */

const PATIENCE_MS = 30_000;

export const outbox = new Outbox(localStorage, `${config.storage}.outbox.`, ({ method, path, body, query, id, tab }) =>
  call(method, path, body, { query, headers: { "idempotency-key": id, "x-lesionqc": tab }, signal: AbortSignal.timeout(PATIENCE_MS) }));

export const reviewer = new Reviewer(
  () => outbox.waiting.flatMap((entry) => entry.body?.reviews ?? []),
  { leads: config.role === "lead", settlesDisputes: new URLSearchParams(location.search).get("show") === "disputed" },
);

/** Fires "case" with the ID of one that may look different now, and "refused". */
export const changes = new EventTarget();
/** @type {Map<string, CaseView>} */
const saved = new Map();
/** @type {{case: string, run: () => void}[]} */
const undoable = [];

/** @param {string} id */
const announce = (id) => changes.dispatchEvent(new CustomEvent("case", { detail: id }));

/** Return a case as it will be once the waiting changes are saved. @param {string} id @returns {CaseView | undefined} */
export function caseOf(id) {
  const view = saved.get(id);
  return view && Object.assign({}, view, ...outbox.waiting.filter((entry) => entry.case === id).map((entry) => entry.shows));
}

/** @param {string} id @returns {Promise<CaseView>} */
export async function loadCase(id) {
  const before = saved.get(id);
  const view = await get(casePath(id), { wait: true, palette: config.choices.look.palette });
  // If the answer to a change came meanwhile, it is the newer of the two.
  if (saved.get(id) === before || !saved.get(id)?.prepared) keep(view);
  return /** @type {CaseView} */ (caseOf(id));
}

/** @param {CaseView} view */
export function keep(view) {
  saved.set(view.case, view);
  announce(view.case);
}

/** Change single fields of some reviews of one case. One undo takes them all back. @param {[MaskRow, Partial<Judgement>][]} given */
export function review(given) {
  if (!given.length) return;
  const made = given.map(([mask, fields]) => ({ mask, made: reviewer.change(mask, fields) }));
  const id = given[0][0].case;
  sendReviews(id, made.map(({ made: [change] }) => change));
  undoable.push({ case: id, run: () => sendReviews(id, made.map(({ mask, made: [change, before] }) => {
    const now = saved.get(id)?.masks.find((one) => one.method === mask.method) ?? mask;
    return { ...reviewer.change(now, before, change.decision)[0], version: mask.version };
  })) });
}

/** @param {string} id @param {import("./reviews.js").ReviewChange[]} reviews */
function sendReviews(id, reviews) {
  outbox.send({ method: "PATCH", path: "reviews", body: { reviews }, case: id });
  announce(id);
}

/** @param {CaseView} view @param {boolean} later */
export const putOff = (view, later) => changeCase(view.case, "later", [{ later }, { later }], [{ later: view.later }, { later: view.later }]);

/** @param {CaseView} view @param {{reason: string | null, note?: string}} body */
export const exclude = (view, body) =>
  changeCase(view.case, "exclusion", [body, { excluded: body.reason }], [{ reason: view.excluded }, { excluded: view.excluded }]);

/** @param {CaseView} view @param {string} method */
export const makeFinal = (view, method) => changeCase(view.case, "final", [{ method }, { final: method }]);

/**
 * @typedef {[body: object, shows: Record<string, unknown>]} CaseChange
 * @param {string} id
 * @param {"later" | "exclusion" | "final"} record
 * @param {CaseChange} change
 * @param {CaseChange} [reverse]
 */
function changeCase(id, record, [body, shows], reverse) {
  const revision = saved.get(id)?.revisions[record];
  outbox.send({ method: "PUT", path: casePath(id, record), body: { ...body, revision }, case: id, shows });
  if (reverse) undoable.push({ case: id, run: () => changeCase(id, record, reverse) });
  announce(id);
}

/** Take back the last thing done on this page, and return its case. */
export function undo() {
  const last = undoable.pop();
  last?.run();
  return last?.case;
}

outbox.addEventListener("answered", (event) => {
  const { entry, reply, error } = /** @type {CustomEvent} */ (event).detail;
  const causes = error ? [error.message] : (reply?.refused ?? []).map((/** @type {any} */ one) => one.detail);
  for (const cause of entry.quiet ? [] : causes) toast(`Not saved: ${cause}.`, { bad: true });
  if (causes.length && !entry.quiet) changes.dispatchEvent(new Event("refused"));
  for (const view of reply?.cases?.[0]?.masks ? reply.cases : reply?.masks ? [reply] : []) keep(view);
  if (error && saved.has(entry.case)) loadCase(entry.case).catch(() => announce(entry.case));
});
addEventListener("online", () => outbox.flush());
