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
/** @typedef {{case: string, run?: () => unknown, advice?: string}} Undo */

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
/** @type {Undo[]} */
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
  const made = given.map(([mask, fields]) => reviewer.change(mask, fields));
  const id = given[0][0].case;
  // The undo names the revision that this change was made on, so it overwrites nothing from elsewhere.
  const run = () => sendReviews(id, made.map(([change, before]) => ({ ...change, ...before })));
  remember({ case: id, run }, sendReviews(id, made.map(([change]) => change)), made.length);
}

/** Let `undo` take a change back, unless all of its parts are refused. @param {Undo} step @param {Promise<import("./outbox.js").Outcome>} sent */
function remember(step, sent, parts = 1) {
  undoable.push(step);
  sent.then(({ reply, error }) => {
    if ((error || reply?.refused?.length === parts) && undoable.includes(step)) undoable.splice(undoable.indexOf(step), 1);
  });
}

/** Note something that `undo` cannot take back, so that it does not skip to an earlier thing unasked. @param {string} id @param {string} advice */
export function cannotUndo(id, advice) {
  undoable.push({ case: id, advice });
}

/** @param {string} id @param {import("./reviews.js").ReviewChange[]} reviews */
function sendReviews(id, reviews) {
  const sent = outbox.send({ method: "PATCH", path: "reviews", body: { reviews }, case: id });
  announce(id);
  return sent;
}

/** @param {CaseView} view @param {boolean} later */
export const putOff = (view, later) => changeCase(view.case, "later", [{ later }, { later }], [{ later: view.later }, { later: view.later }]);

/** @param {CaseView} view @param {{reason: string | null, note?: string}} body */
export const exclude = (view, body) =>
  changeCase(view.case, "exclusion", [body, { excluded: body.reason }], [{ reason: view.excluded, note: view.exclusion_note }, { excluded: view.excluded }]);

/** @param {CaseView} view @param {boolean} rejected */
export function rejectRegistration(view, rejected) {
  const placement = rejected ? "rejected" : view.fit?.problem ? "poor" : "placed";
  changeCase(view.case, "registration", [{ rejected }, { placement }], [{ rejected: !rejected }, { placement: view.placement }]);
}

/** @param {CaseView} view @param {string} method */
export function makeFinal(view, method) {
  const canBeChosen = view.masks.some((mask) => mask.method === view.final && mask.verdict === "pass");
  changeCase(view.case, "final", [{ method }, { final: method }], [{ method: canBeChosen ? view.final : null }, { final: view.final }]);
}

/**
 * @typedef {[body: object, shows: Record<string, unknown>]} CaseChange
 * @param {string} id
 * @param {"later" | "exclusion" | "final" | "registration"} record
 * @param {CaseChange} change
 * @param {CaseChange} reverse
 */
function changeCase(id, record, change, reverse) {
  const revision = saved.get(id)?.revisions[record];
  const send = (/** @type {CaseChange} */ [body, shows]) => {
    const sent = outbox.send({ method: "PUT", path: casePath(id, record), body: { ...body, revision }, case: id, shows });
    announce(id);
    return sent;
  };
  remember({ case: id, run: () => send(reverse) }, send(change));
}

/** Take back the last thing done on this page, and return what that was. */
export function undo() {
  const last = undoable.pop();
  last?.run?.();
  return last;
}

outbox.addEventListener("stuck", (event) => {
  const { entry, error } = /** @type {CustomEvent} */ (event).detail;
  changes.dispatchEvent(new Event("refused"));
  if (saved.has(entry.case)) announce(entry.case);
  toast(`A change${entry.case ? ` to ${entry.case}` : ""} is not saved: ${error.message}.`, { bad: true, action: { label: "Try again", run: () => outbox.send(entry) } });
});
outbox.addEventListener("answered", (event) => {
  const { entry, reply, error } = /** @type {CustomEvent} */ (event).detail;
  const causes = error ? [error.message] : (reply?.refused ?? []).map((/** @type {any} */ one) => one.detail);
  for (const cause of entry.quiet ? [] : causes) toast(`Not saved: ${cause}.`, { bad: true });
  if (causes.length && !entry.quiet) changes.dispatchEvent(new Event("refused"));
  for (const view of reply?.cases?.[0]?.masks ? reply.cases : reply?.masks ? [reply] : []) keep(view);
  if (error && saved.has(entry.case)) loadCase(entry.case).catch(() => announce(entry.case));
});
addEventListener("online", () => outbox.flush());
