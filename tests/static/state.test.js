import { tick } from "./page.js";

import assert from "node:assert/strict";
import { test } from "node:test";

import { Reviewer } from "../../static/lib/reviews.js";
import { caseOf, exclude, keep, loadCase, outbox, putOff, review, reviewer, undo } from "../../static/lib/state.js";

const mask = { case: "a", method: "m", version: "v", revision: 3, decision_revision: 0, shortcut: "pass", own: { verdict: "poor", reasons: [], note: "n" } };
const view = { case: "a", prepared: true, later: false, excluded: null, revisions: { later: 1, exclusion: 2 }, masks: [mask] };
const requests = [];
globalThis.fetch = (url, { body }) => new Promise((resolve) =>
  requests.push({ url, body: body && JSON.parse(body), answer: (json) => resolve({ ok: true, json: async () => json }) }));

async function answerAll() {
  const bodies = [];
  while (requests.length) {
    bodies.push(requests[0].body);
    requests.shift().answer(view);
    await tick();
  }
  return bodies;
}

test("a change shows at once, and sends its one field with the revision that it was made on", async () => {
  keep(view);
  review([[mask, { note: "new" }]]);
  assert.deepEqual(reviewer.own(mask), { verdict: "poor", reasons: [], note: "new" });
  assert.deepEqual(await answerAll(), [{ reviews: [{ case: "a", method: "m", version: "v", decision: false, revision: 3, note: "new" }] }]);
});

test("undo takes back the last action, whatever its kind", async () => {
  review([[mask, { verdict: "pass" }]]);
  putOff(view, true);
  exclude(view, { reason: "bad scan" });
  const state = () => [reviewer.own(mask).verdict, caseOf("a").later, caseOf("a").excluded];
  assert.deepEqual([state(), undo() && state(), undo() && state(), undo() && state()], [
    ["pass", true, "bad scan"], ["pass", true, null], ["pass", false, null], ["poor", false, null],
  ]);
  assert.equal((await answerAll()).length, 6);
  assert.deepEqual(outbox.waiting, []);
});

test("a case that was asked for before a change does not replace the answer to it", async () => {
  const loading = loadCase("a");
  keep({ ...view, later: true });
  requests.shift().answer(view);
  assert.equal((await loading).later, true);
});

test("a lead settles a dispute between others, and takes no shortcut in it", () => {
  const lead = new Reviewer(() => [], { leads: true, settlesDisputes: false });
  const [theirs, own] = [null, mask.own].map((own) => ({ ...mask, verdict: "disputed", own }));
  assert.deepEqual([lead.decides(theirs), lead.awaits(theirs), lead.shortcut(theirs)], [true, true, null]);
  assert.deepEqual([lead.decides(own), reviewer.decides(theirs)], [false, false]);
});
