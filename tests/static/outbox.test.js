import "./page.js";

import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";

import { ApiError } from "../../static/lib/api.js";
import { Outbox } from "../../static/lib/outbox.js";

const change = (path) => ({ method: "PUT", path });
const never = () => new Promise(() => {});
beforeEach(() => localStorage.clear());

test("changes go in order, and one that gets no answer is sent again under the same ID", async () => {
  const sent = [];
  const outbox = new Outbox(localStorage, "own.", async ({ path, id }) => {
    if (sent.push([path, id]) < 3) throw new ApiError("down", sent.length === 1 ? 0 : 503);
    return path;
  }, 1);
  const outcomes = await Promise.all([outbox.send(change("a")), outbox.send(change("b"))]);
  assert.deepEqual(outcomes, [{ reply: "a" }, { reply: "b" }]);
  assert.deepEqual(sent.map(([path]) => path), ["a", "a", "a", "b"]);
  assert.equal(new Set(sent.map(([, id]) => id)).size, 2);
  assert.deepEqual([localStorage.length, outbox.failure], [0, null]);
});

test("a refusal is told and dropped, and holds up nothing", async () => {
  const outbox = new Outbox(localStorage, "own.", async ({ path }) => {
    if (path === "a") throw new ApiError("changed", 409);
  });
  const [first, second] = await Promise.all([outbox.send(change("a")), outbox.send(change("b"))]);
  assert.deepEqual([first.error.status, second.error, outbox.waiting], [409, undefined, []]);
});

test("the next page takes over what waits, and builds on it as the same tab", () => {
  const closed = new Outbox(localStorage, "own.", never);
  closed.send(change("a"));
  new Outbox(localStorage, "other person.", never).send(change("x"));
  const next = new Outbox(localStorage, "own.", never);
  next.send(change("b"));
  assert.deepEqual(next.waiting.map(({ path, tab }) => [path, tab]), ["a", "b"].map((path) => [path, closed.waiting[0].tab]));
});
